"""A Plan's source as streams of tables, one for each part. Nothing is kept, and a finished cache is read if there."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial, reduce
from itertools import chain
from typing import Any, TypeAlias

import pyarrow as pa

from loadstone.builders.base import Chunk
from loadstone.builders.lookup import builder_class
from loadstone.errors import DataError
from loadstone.features import Features
from loadstone.features.infer import observe, settled, unify, widens_exactly
from loadstone.fetch.fetcher import Fetcher
from loadstone.plan import Plan, Resource, redact
from loadstone.prepare.build import Prepared, Preparer, check_rows
from loadstone.prepare.reading import PartReader
from loadstone.prepare.stream_types import admitting
from loadstone.store.entries import Entry, open_entry
from loadstone.store.files import MappedFile

Typed: TypeAlias = tuple[pa.Table, Features]

HEAD_BYTES = 1 << 20
"""Undeclared types are settled over about this much of the first part."""


class SourceStream:
    """`new_fetcher` is called for each reading of a part, as a fetcher keeps to one version of a file."""

    def __init__(self, plan: Plan, name: str, new_fetcher: Callable[[], Fetcher], reuse: bool = True) -> None:
        self.plan, self.name, self.source = plan, name, plan.sources[name]
        self._new_fetcher, self._reuse = new_fetcher, reuse
        self._counts: dict[int, int] = {}
        self._types: Features | None = None
        """Those that were not declared, once the head has been read."""
        self._spelt = Features()
        """The columns of text or JSON that the builder must be told not to read as something narrower."""

    @cached_property
    def _cached(self) -> Prepared | None:
        try:
            return _Finder(self.plan, self._new_fetcher()).whole(self.name) if self._reuse else None
        except _NotCachedError:
            return None

    @property
    def is_cached(self) -> bool:
        return self._cached is not None

    @property
    def features(self) -> Features:
        if self.plan.features or self._cached:
            return (self._cached or self.plan).features or Features()
        for part in range(len(self.source.parts)):
            if not self._types:
                next(self._fresh(part, 0, set()), None)
        return settled(self._types or {})

    def describe(self, part: int) -> str:
        return ", ".join(redact(each.resource.location) for each in self.source.parts[part].inputs)

    def locked_rows(self, part: int) -> int | None:
        parts = self.source.parts
        return self.source.rows if len(parts) == 1 and parts[0].rows is None else parts[part].rows

    def count(self, part: int) -> int:
        """A part's rows, for which it is read unless the lock or the cache knows."""
        if (rows := self._counts.get(part, self.locked_rows(part))) is None:
            rows = self._counts[part] = sum(table.num_rows for table, _ in self.read(part, set()))
        return rows

    def read(self, part: int, unchecked: set[str]) -> Iterator[Typed]:
        """A part's rows. Its name is in `unchecked` for as long as they come from a server, and its end has not."""
        if cached := self._cached:
            cache = self._new_fetcher().cache
            files = (MappedFile(cache, file) for file in cached.parts[part])
            return ((pa.table(f.batch(at)), cached.features) for f in files for at in range(len(f.batch_rows)))
        if part and not self.plan.features and not self._types:
            _ = self.features  # Every worker, and every order of the parts, takes its types from the same rows.
        return self._fresh(part, sum(map(self.count, range(part))) if self.source.columns.row_number else 0, unchecked)

    def _fresh(self, part: int, first_row: int, unchecked: set[str]) -> Iterator[Typed]:
        done = 0
        while True:
            fetcher, position = self._new_fetcher(), 0
            try:
                for table, features in self._typed(fetcher, part, first_row):
                    if fetcher.streamed:
                        unchecked.add(self.describe(part))
                    if (position := position + table.num_rows) > done:
                        table, done = table.slice(table.num_rows - (position - done)), position
                        yield table, features
                break
            except _ReadAgainError:
                continue
        for file in fetcher.streamed:
            file.finish()
        check_rows(self.plan, self.name, done, self.locked_rows(part))
        self._counts[part] = done
        unchecked.discard(self.describe(part))

    def _typed(self, fetcher: Fetcher, part: int, first_row: int) -> Iterator[Typed]:
        declared, spelt = self.plan.features, self._spelt
        reader = PartReader(builder_class(self.plan.builder), self.source, declared or spelt or None)
        chunks = reader.chunks(fetcher.stream_files(self.source.parts[part].inputs), first_row)
        if not declared and not self._types:
            head = _head(chunks, reader)
            self._types = _types_of(head, reader)
            chunks = chain(head, chunks)
        for chunk in chunks:
            if chunk.table.num_rows:
                features = declared or self._admit(chunk, spelt)
                yield reader.convert(chunk, features), features

    def _admit(self, chunk: Chunk, spelt: Features) -> Features:
        own = observe(chunk.table, chunk.features)
        self._types = admitting(self._types or Features(), own, chunk.file.name)
        features = settled(self._types)
        if lost := [name for name in own if name not in spelt and not widens_exactly(own[name], features[name])]:
            self._spelt = Features(self._spelt | {name: features[name] for name in lost})
            raise _ReadAgainError
        return features


class _ReadAgainError(Exception):
    """The builder has read some text as numbers, and so lost its spelling."""


def _head(chunks: Iterator[Chunk], reader: PartReader) -> list[Chunk]:
    head, size = [], 0
    for chunk in chunks:
        head.append(chunk)
        size += chunk.table.nbytes
        if size >= HEAD_BYTES or reader.builder.uniform or reader.builder.known_features():
            break
    return head


def _types_of(head: list[Chunk], reader: PartReader) -> Features:
    try:
        each = (observe(chunk.table, chunk.features) for chunk in head)
        types = reduce(partial(unify, mixed=reader.builder.mixed), each, Features())
    except DataError as error:
        raise DataError(f"{head[-1].file.name}: {error}") from None
    return types or reader.builder.known_features() or types


class _NotCachedError(Exception):
    pass


class _Finder(Preparer):
    """A preparer that gives up where it would have to download, hash or parse a file."""

    def whole(self, name: str) -> Prepared:
        return self.prepare({name: range(len(self.plan.sources[name].parts))})[name]

    def _identify(self, resources: Iterable[Resource]) -> None:
        wanted = list(dict.fromkeys(resources))
        if not self.fetcher.can_identify_quickly(wanted):
            raise _NotCachedError
        found: list[Any] = self.fetcher.identify(wanted)
        if None in found:
            raise _NotCachedError
        self.identities.update(zip(wanted, found, strict=True))

    def _build(self, keys: Mapping[str, Mapping[int, str]]) -> dict[str, Entry]:
        if not all(open_entry(self.fetcher.cache, key) for parts in keys.values() for key in parts.values()):
            raise _NotCachedError
        return super()._build(keys)
