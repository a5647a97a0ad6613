"""Media that were given as paths: their files go into the cache, and a change to one is noticed."""

import os
from collections.abc import Iterator

import pyarrow as pa

from loadstone.dataset.views.view import View
from loadstone.features import Features
from loadstone.features.convert import convert_table
from loadstone.features.embed import paths_in
from loadstone.features.media import has_media
from loadstone.features.misfit import Misfit
from loadstone.fetch import local
from loadstone.plan import Resource
from loadstone.store.cache import Cache
from loadstone.store.entries import Entry, open_or_build
from loadstone.store.records import key_of
from loadstone.store.switch import is_caching_enabled
from loadstone.store.writer import Writer
from loadstone.version import __version__

# A path says nothing of its file's size.
ROWS_AT_ONCE = 64
_CLOCK_TICK = 50_000_000


def embedded(source: View, features: Features, cache: Cache | None) -> View | None:
    """The view in these features, or None if it names no file."""
    if not (paths := dict.fromkeys(_paths(source, features))):
        return None
    cache = cache or Cache.at()
    # A missing file changes the key, and is then reported with its row.
    files = [Resource(os.path.abspath(path)) for path in paths if os.path.isfile(path)]
    seen = dict(zip(files, local.examine(cache, files), strict=True))
    digests = [(file.location, state.digest) for file, state in seen.items()]
    key = key_of(__version__, "embed", source.fingerprint, repr(features), digests)

    def build() -> Entry:
        with Writer(cache, key) as writer:
            for table in _converted(source, features):
                writer.write(table, features)
            for file, state in seen.items():
                local.check_unchanged(file, state)
            return Entry(features, writer.finish(features), {"kind": "cast", "origin": next(iter(paths))})

    return View.of(features, open_or_build(cache, key, build, rebuild=not is_caching_enabled()).mapped(cache))


def file_stamps(view: View, read_since: int | None = None) -> str | None:
    """A hash of the state of the files that a view's media name. None if one changed after they were first read."""
    media = Features({name: feature for name, feature in view.features.items() if has_media(feature)})
    paths = dict.fromkeys(_paths(view.project(list(media)), media, embedded=True))
    stamps = [(os.path.abspath(path), local.stamp_of(path)) for path in paths if os.path.isfile(path)]
    if read_since and any(changed_at > read_since - _CLOCK_TICK for _, (_, _, changed_at, _) in stamps):
        return None
    return key_of(stamps)


def _paths(source: View, features: Features, embedded: bool = False) -> Iterator[str]:
    for table in map(source.read, source.spans()):
        for name, feature in features.items():
            yield from (path for chunk in table[name].chunks for path in paths_in(chunk, feature, embedded))


def _converted(source: View, features: Features) -> Iterator[pa.Table]:
    for start in range(0, len(source), ROWS_AT_ONCE):
        try:
            yield convert_table(source.read(range(start, min(start + ROWS_AT_ONCE, len(source)))), features)
        except Misfit as misfit:
            raise misfit.at(start + misfit.row) from None
