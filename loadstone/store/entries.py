"""Entries: the rows kept under a key. An entry is a manifest that lists Arrow files; renaming it is the commit."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from loadstone.features import Features
from loadstone.logging import get_logger
from loadstone.store.cache import Cache
from loadstone.store.files import ArrowFile, MappedFile, checked
from loadstone.store.leases import hold

SHELF = "entries"


class Entry(NamedTuple):
    features: Features
    files: Sequence[ArrowFile]
    about: Mapping[str, Any]
    """JSON values that say what this is and what it came from. `kind` is always there; see docs/cache.md."""

    @property
    def rows(self) -> int:
        return sum(sum(file.batch_rows) for file in self.files)

    def mapped(self, cache: Cache) -> list[MappedFile]:
        return [MappedFile(cache, file) for file in self.files]


def _manifest(entry: Entry) -> dict[str, Any]:
    return {"about": entry.about, "features": entry.features.to_dict(), "files": [f._asdict() for f in entry.files]}


def commit(cache: Cache, key: str, entry: Entry, optional: bool = False) -> None:
    """`optional` is for an entry that only saves time, and so may be lost to a read-only or full cache."""
    hold(cache, (file.hash for file in entry.files))
    (cache.remember if optional else cache.write)(SHELF, key, _manifest(entry))


def open_entry(cache: Cache, key: str) -> Entry | None:
    """The entry under `key`, unless it is missing or damaged. This takes no lock and needs no write access."""
    if (manifest := cache.read(SHELF, key)) is None:
        return None
    listed = [ArrowFile(**file) for file in manifest["files"]]
    hold(cache, (file.hash for file in listed))
    files = [current for file in listed if (current := checked(cache, file))]
    if len(files) < len(listed):
        return None
    entry = Entry(Features.from_dict(manifest["features"]), files, manifest["about"])
    if files != listed:
        commit(cache, key, entry, optional=True)
    with suppress(OSError):
        os.utime(cache.path(SHELF, f"{key}.json"))  # The manifest's mtime is the entry's last use.
    get_logger().info("Found the %s %s in the cache", entry.about["kind"], key)
    return entry


def open_or_build(cache: Cache, key: str, build: Callable[[], Entry], rebuild: bool = False) -> Entry:
    """The entry under `key`. Of the processes that lack it at the same time, one builds it and the others wait."""
    if not rebuild and (entry := open_entry(cache, key)):
        return entry
    with cache.lock(key):
        if not rebuild and (entry := open_entry(cache, key)):
            return entry
        entry = build()
        get_logger().info("Built the %s %s", entry.about["kind"], key)
        commit(cache, key, entry)
        return entry
