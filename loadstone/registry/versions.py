"""From `name` or `name@version` to a spec, through the folders and the registries in their order."""

import re
from collections.abc import Iterator
from itertools import islice

from loadstone.errors import NotFoundError, some
from loadstone.plan import is_url
from loadstone.registry.find import in_folder, places, require_folder
from loadstone.store.cache import Cache
from loadstone.store.records import hash_file


def find_named(reference: str, cache: Cache, refresh: bool = False) -> str | None:
    """The first spec that fits. What the registries said before holds, unless nothing fits or `refresh` is set."""
    name, pinned, version = reference.partition("@")
    offered = {}
    for again in [True] if refresh else [False, True]:
        for file in _candidates(name, reference, cache, again):
            if not pinned or (found := _version_of(file, cache)) == version:
                return file
            offered[found] = file
    if offered:
        raise NotFoundError(
            f"There is no version {version!r} of {name}, only {some(offered)}. To pin another, add a registry that "
            f"has it to LOADSTONE_PATH, or keep its spec and lock in a folder {reference}/ there."
        )
    return None


def _candidates(name: str, reference: str, cache: Cache, refresh: bool) -> Iterator[str]:
    pinned = name != reference
    stems = [f"{reference}/{name}", name] if pinned else [name]
    for place in places():
        for stem in stems:
            if not is_url(place):
                yield from filter(None, [in_folder(require_folder(place), stem)])
            elif re.fullmatch(r"\w[\w.-]*(@[\w.+-]+)?", reference):
                from loadstone.registry.remote.copies import Registry

                # A version that was seen once can still be pinned after the registry has moved on.
                yield from filter(None, islice(Registry(place, cache).specs(stem, refresh), None if pinned else 1))


def _version_of(file: str, cache: Cache) -> str:
    """Remembered, so that a warm load needs no YAML parser."""
    key = f"version-{hash_file(file)}"
    if (version := cache.read("specs", key)) is None:
        from loadstone.registry.catalog import heading

        cache.remember("specs", key, version := heading(file)["version"])
    return str(version)
