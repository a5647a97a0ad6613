"""A Plan's source as streams of tables, one for each shard. Nothing is kept, and a finished cache is read if there."""

from __future__ import annotations

import os
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from loadstone.builders.base import Chunk
from loadstone.builders.lookup import builder_class
from loadstone.errors import DataError
from loadstone.features import Feature, Features, Json
from loadstone.features.codes import without_codes
from loadstone.features.infer import observe, settled, unify, widens_exactly
from loadstone.fetch.fetcher import Fetcher
from loadstone.plan import Input, Plan, Resource, redact
from loadstone.prepare import sections
from loadstone.prepare.build import Prepared, Preparer, check_rows
from loadstone.prepare.reading import PartReader
from loadstone.prepare.stream_types import admitting
from loadstone.store.entries import Entry, open_entry
from loadstone.store.files import MappedFile
from loadstone.store.records import key_of

if TYPE_CHECKING:
    from loadstone.fetch.streaming import Streamed

type Typed = tuple[pa.Table, Features]
type Heads = dict[tuple[Input, ...], tuple[PartReader, list[Chunk]]]
"""The local files that one pass has read whole to settle the types, and has yet to give."""

HEAD_BYTES = 1 << 20
"""Undeclared types are settled over about this much of the first part."""


class Shard(NamedTuple):
    inputs: tuple[Input, ...]
    rows: int | None
    """The count in the lock."""
    part: int | None
    """Which of the source's parts this is, unless it is less than one."""
    section: range | None = None


class _Plain(NamedTuple):
    """A chunk that had the stream's very types. No value in another like it needs a look."""

    schema: pa.Schema
    known: Mapping[str, Feature] | None
    features: Features


@dataclass
class Version:
    """Holds the readings of a shard to one version of its first remote file, where no lock does."""

    mark: str | None = None

    def check(self, file: Streamed) -> None:
        mark = None if file.expected else key_of(file.version, file.size, zlib.crc32(file.head))
        if mark and self.mark not in (None, mark):
            raise DataError(
                f"{file.origin.name} has changed since the stream's earlier rows were read, so rows would be lost or "
                "repeated. Start the stream over."
            )
        self.mark = mark


class SourceStream:
    """`new_fetcher` is called for each reading of a shard, as a fetcher keeps to one version of a file."""

    def __init__(self, plan: Plan, name: str, new_fetcher: Callable[[], Fetcher], reuse: bool = True) -> None:
        self.plan, self.name, self.source = plan, name, plan.sources[name]
        self._new_fetcher, self._reuse = new_fetcher, reuse
        self._counts: dict[int, int] = {}
        self._types = Features()
        """Those that were not declared, once the head has been read."""
        self._spelt = Features()
        """The columns of text or JSON that the builder must be told not to read as something narrower."""
        self._plain: _Plain | None = None

    @cached_property
    def shards(self) -> list[Shard]:
        """The parts; but small files that make one part only to save work in the cache are a shard each, and so
        are the sections of a huge local file."""
        parts, together = self.source.parts, builder_class(self.plan.builder).together
        shards = []
        for at, (inputs, rows) in enumerate(parts):
            rows = self.source.rows if len(parts) == 1 and rows is None else rows
            files = _by_file(inputs)
            if together or rows is not None:
                shards.append(Shard(inputs, rows, at))
            elif len(files) > 1:
                shards += [Shard(run, None, None) for run in files]
            else:
                shards += [Shard(inputs, None, None, cut) for cut in self._sections(inputs)] or [
                    Shard(inputs, None, at)
                ]
        return shards

    def _sections(self, inputs: Sequence[Input]) -> Sequence[range]:
        kind = builder_class(self.plan.builder)
        if not (sections.can_cut(kind, inputs) and os.path.isfile(path := inputs[0].resource.location)):
            return []
        files = partial(self._new_fetcher().stream_files, inputs)
        return sections.sections_of(kind(self.source.options), path, files, sections.SECTION_BYTES)

    @cached_property
    def cached(self) -> Prepared | None:
        """The whole source, if the cache has it."""
        try:
            return _Finder(self.plan, self._new_fetcher()).whole(self.name) if self._reuse else None
        except _NotCachedError:
            return None

    @property
    def _final(self) -> Features | None:
        return self.plan.features or (self.cached.features if self.cached else None)

    @property
    def features(self) -> Features:
        self._read_head({})
        return self._declared or self._final or settled(self._types)

    def _read_head(self, heads: Heads) -> None:
        parts, kind = iter(self.source.parts), builder_class(self.plan.builder)
        while not (self._final or self._types) and (part := next(parts, None)):
            runs = [part.inputs] if kind.together else _by_file(part.inputs)
            self._settle(self._reader(), chain.from_iterable(self._noted(run, heads) for run in runs))

    def _noted(self, inputs: tuple[Input, ...], heads: Heads) -> Iterator[Chunk]:
        reader, chunks = self._open(fetcher := self._new_fetcher(), inputs, 0)
        kept = []
        for chunk in chunks:
            kept.append(chunk)
            yield chunk
        if not (fetcher.streamed or self.source.columns.row_number):
            heads[inputs] = reader, kept

    @cached_property
    def _declared(self) -> Features | None:
        """As the rows have them once they are read."""
        return self.plan.features and without_codes(self.plan.features)

    def count(self, at: int) -> int:
        """A shard's rows, for which it is read unless the lock knows."""
        if (rows := self._counts.get(at, self.shards[at].rows)) is None:
            rows = self._counts[at] = sum(table.num_rows for table, _ in self.read(at, [], Version(), {}))
        return rows

    def read(self, at: int, unchecked: list[str], version: Version, heads: Heads) -> Iterator[Typed]:
        """A shard's rows. Its name is in `unchecked` for as long as they come from a server, and its end has not."""
        part = self.shards[at].part
        if part is not None and (cached := self.cached):
            files = map(partial(MappedFile, self._new_fetcher().cache), cached.parts[part])
            return ((pa.table(f.batch(n)), cached.features) for f in files for n in range(len(f.batch_rows)))
        if part != 0:
            self._read_head(heads)  # Every worker, and every order of the shards, takes its types from the same rows.
        first_row = sum(map(self.count, range(at))) if self.source.columns.row_number else 0
        return self._fresh(at, first_row, unchecked, version, heads)

    def _fresh(self, at: int, first_row: int, unchecked: list[str], version: Version, heads: Heads) -> Iterator[Typed]:
        inputs, locked_rows, _, section = self.shards[at]
        name, done, is_remote = redact(inputs[0].resource.location), 0, False
        while True:
            fetcher, position = self._new_fetcher(), 0
            head = heads.pop(inputs, None) if section is None and not self._spelt else None
            reader, chunks = head or self._open(fetcher, inputs, first_row, section)
            with suppress(_ReadAgainError):
                for table, features in self._typed(reader, iter(chunks)):
                    if fetcher.streamed and not position:
                        version.check(fetcher.streamed[0])
                    if fetcher.streamed and not is_remote:
                        unchecked.append(name)
                        is_remote = True
                    if (position := position + table.num_rows) > done:
                        table, done = table.slice(table.num_rows - (position - done)), position
                        yield table, self._declared or features
                break
        for file in fetcher.streamed:
            file.finish()
        check_rows(self.plan, self.name, done, locked_rows)
        self._counts[at] = done
        if is_remote:
            unchecked.remove(name)

    def _open(
        self, fetcher: Fetcher, inputs: Sequence[Input], first_row: int, section: range | None = None
    ) -> tuple[PartReader, Iterator[Chunk]]:
        reader = self._reader()
        return reader, reader.chunks(sections.narrowed(fetcher.stream_files(inputs), section), first_row)

    def _reader(self) -> PartReader:
        return PartReader(builder_class(self.plan.builder), self.source, self._final or self._spelt or None)

    def _settle(self, reader: PartReader, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
        """Take the types from the first of these chunks, and give all of them back."""
        head, types, size = deque[Chunk](), Features(), 0
        for chunk in chunks:
            head.append(chunk)
            try:
                types = unify(types, observe(chunk.table, chunk.features), reader.builder.mixed)
            except DataError as error:
                raise DataError(f"{chunk.file.name}: {error}") from None
            if (size := size + chunk.table.nbytes) >= HEAD_BYTES or reader.builder.uniform:
                break
        self._types = types or reader.builder.known_features() or types
        return chain((head.popleft() for _ in range(len(head))), chunks)

    def _typed(self, reader: PartReader, chunks: Iterator[Chunk]) -> Iterator[Typed]:
        final, spelt = self._final, self._spelt
        for chunk in chunks if final or self._types else self._settle(reader, chunks):
            if chunk.table.num_rows:
                features = final or self._admit(chunk, spelt, reader.builder.mixed)
                yield reader.convert(chunk, features), features

    def _admit(self, chunk: Chunk, spelt: Features, mixed: Feature | None) -> Features:
        if (last := self._plain) and last.schema.equals(chunk.table.schema) and last.known == chunk.features:
            return last.features
        own, self._plain = observe(chunk.table, chunk.features), None
        self._types = admitting(self._types, own, chunk.file.name, mixed or Json())
        features = settled(self._types)
        if lost := [name for name in own if name not in spelt and not widens_exactly(own[name], features[name])]:
            self._spelt = Features(self._spelt | {name: features[name] for name in lost})
            raise _ReadAgainError
        if settled(own) == features:
            self._plain = _Plain(chunk.table.schema, chunk.features, features)
        return features


def _by_file(inputs: Sequence[Input]) -> list[tuple[Input, ...]]:
    return [tuple(run) for _, run in groupby(inputs, lambda each: each.resource)]


class _ReadAgainError(Exception):
    """The builder has read some text as numbers, and so lost its spelling."""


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
