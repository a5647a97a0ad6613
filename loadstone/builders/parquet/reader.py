"""Read a Parquet file on several threads, in memory that does not depend on the size of its row groups."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate, chain, islice, repeat, takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from loadstone.builders.base import Chunk
from loadstone.builders.common.columnar import (
    CHUNK_BYTES,
    Opener,
    explained,
    features_in,
    gathered,
    no_rows,
    random_access,
)
from loadstone.builders.common.partitions import partition_values
from loadstone.builders.common.places import counted
from loadstone.builders.parquet.filters import bind, never_matches_nan
from loadstone.errors import UsageError, suggest
from loadstone.features.convert import convert_table, match_names
from loadstone.features.offsets import rebased
from loadstone.fetch.file import File
from loadstone.threads import ordered_map

# How many chunks of its row groups a thread decodes ahead of their turn.
CHUNKS_AHEAD = 4
THREADED_BYTES = 4 << 20
# A file tells only the encoded size of a row group, and one stored value may stand for any number of long ones.
# So a group's first rows are read on their own to learn the decoded size, and batches never get very long.
FIRST_ROWS = 128
MAX_ROWS = 1 << 16
# In a group this large, a run of long rows could fill the memory within one batch, so batches are kept shorter.
HUGE_GROUP_BYTES = 256 << 20
HUGE_GROUP_BATCH_BYTES = 512 << 10
REMOTE_READ_BYTES = 1 << 20

_NANOSECOND_RANGE_IN_SECONDS = 2**63 // 10**9


def read_parquet(file: File, wanted: Iterable[str] | None, **options: Any) -> Iterator[Chunk]:
    """A file's rows in order, and always at least one chunk, which gives the types."""
    with explained(file, "Parquet"), random_access(file) as opener:
        yield from _Reader(file, opener, wanted, **options).chunks()


class _Reader:
    def __init__(
        self,
        file: File,
        opener: Opener,
        wanted: Iterable[str] | None,
        columns: Sequence[str] | None = None,
        filters: Any = None,
        partitions: Mapping[str, str] | None = None,
    ) -> None:
        self.file = file
        self.opener = opener
        self.metadata = None
        self.int96_unit = "ns"
        opened = self._open()
        self.metadata = opened.metadata
        if _overflows_nanoseconds(opener(), opened):
            self.int96_unit = "us"
            opened = self._open()
        stored = opened.schema_arrow
        self.constants = partition_values(
            file, {n: kind for n, kind in (partitions or {}).items() if n not in stored.names}
        )
        schema = pa.schema([*stored, *((name, value.type) for name, value in self.constants.items())], stored.metadata)
        shown = self.constants if wanted is None else match_names(self.constants, wanted).values()
        self.columns = columns or [*stored.names, *shown]
        for name in self.columns if columns else ():
            if name not in schema.names:
                raise UsageError(f"{file.name} has no column {name!r}. {suggest(name, schema.names)}")
        self.schema = no_rows(schema).select(self.columns).schema if columns or self.constants else schema
        self.features = features_in(file, self.schema)
        self.filter = _Filter(file, filters, schema) if filters else None
        self.needed = columns and list({*columns, *(self.filter.columns if self.filter else ())} - {*self.constants})
        groups = [self.metadata.row_group(index) for index in range(self.metadata.num_row_groups)]
        self.sizes = [group.total_byte_size for group in groups]
        self.starts = [0, *accumulate(group.num_rows for group in groups)]

    def chunks(self) -> Iterator[Chunk]:
        groups: Sequence[int] = range(len(self.sizes))
        if self.filter:
            groups = self.filter.row_groups(self.opener(), self.constants)
        section = self.file.section
        runs = list(self._runs([group for group in groups if section is None or group in section]))

        def begin(run: list[int]) -> Iterator[Chunk]:
            size = self.sizes[run[0]]
            if len(runs) > 1 and size <= CHUNKS_AHEAD * CHUNK_BYTES:
                rest = self._read(run, threaded=False)
                return chain(list(islice(rest, 2 * CHUNKS_AHEAD)), rest)
            # With no other run to work on, or too much to hold, the threads share out the columns instead.
            rest = self._read(run, threaded=size > THREADED_BYTES)
            return _ahead(rest) if size > CHUNK_BYTES else rest

        if self.file.local_path:
            every: Iterator[Chunk] = chain.from_iterable(ordered_map(begin, runs))
        else:  # Threads would take turns at one connection, and each jump would cost a request.
            every = _ahead(chain.from_iterable(self._read(run, threaded=False) for run in runs))
        chunks = (chunk for chunk in every if chunk.table.num_rows)
        yield next(chunks, None) or Chunk(no_rows(self.schema), self.file, None, self.features)
        yield from chunks

    def _runs(self, groups: Sequence[int]) -> Iterator[list[int]]:
        """Neighbouring row groups, as many as it takes to be worth a thread."""
        run: list[int] = []
        size = 0
        for group in groups:
            if run and (size + self.sizes[group] > CHUNK_BYTES // 2 or group != run[-1] + 1):
                yield run
                run, size = [], 0
            run.append(group)
            size += self.sizes[group]
        if run:
            yield run

    def _open(self) -> pq.ParquetFile:
        return pq.ParquetFile(
            self.opener(),
            metadata=self.metadata,
            pre_buffer=False,
            buffer_size=1 << 16 if self.file.local_path else REMOTE_READ_BYTES,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit=self.int96_unit,
        )

    def _read(self, run: list[int], threaded: bool) -> Iterator[Chunk]:
        before = self.starts[run[0]]
        for table in gathered(self._batches(run, threaded)):
            for name, value in self.constants.items():
                table = table.append_column(name, pa.repeat(value, table.num_rows))
            chunk = Chunk(table.select(self.columns), self.file, counted("row", before), self.features)
            yield _only(chunk, self.filter.matches(table), before) if self.filter else chunk
            before += table.num_rows
        if before != self.starts[run[-1] + 1]:
            raise pa.ArrowInvalid("it has fewer rows than its footer says")

    def _batches(self, run: list[int], threaded: bool) -> Iterator[pa.RecordBatch]:
        opened, rows = self._open(), FIRST_ROWS
        for group in run:
            size = self.sizes[group]
            budget = HUGE_GROUP_BATCH_BYTES if size > HUGE_GROUP_BYTES else CHUNK_BYTES * 3 // 4
            limit = min(MAX_ROWS, 1 + budget * (self.starts[group + 1] - self.starts[group]) // (size + 1))
            for batch in opened.iter_batches(min(rows, limit), [group], self.needed, threaded):
                rows = 1 + budget * batch.num_rows // (batch.nbytes + 1)
                opened.reader.set_batch_size(min(rows, limit))
                yield batch


class _Filter:
    """The `filters` option, applied to one file."""

    def __init__(self, file: File, filters: Any, schema: pa.Schema) -> None:
        self.schema = schema
        try:
            self.expression, self.columns = bind(filters, schema)
            self.features = features_in(file, no_rows(schema).select(self.columns).schema)
            self.matches(no_rows(schema))
        except (pa.ArrowException, TypeError) as error:
            reason = str(error).partition("\n")[0]
            raise UsageError(f"filters cannot be applied to {file.name}: {reason}") from None
        # Statistics leave NaN out, so they would rule out groups whose NaNs match.
        self.can_skip = never_matches_nan(filters) or "'float" not in repr(self.features)

    def row_groups(self, source: pa.NativeFile, constants: Mapping[str, pa.Scalar]) -> list[int]:
        """Those whose folder and statistics allow a match."""
        from pyarrow.dataset import ParquetFileFormat, field, scalar

        known = scalar(True)
        for name, value in constants.items():
            known &= field(name) == value if value.is_valid else field(name).is_null()
        fragment = ParquetFileFormat().make_fragment(source, partition_expression=known)
        with suppress(pa.ArrowNotImplementedError):  # Some types can be compared only once they are converted.
            if self.can_skip:
                return [part.row_groups[0].id for part in fragment.split_by_row_group(self.expression, self.schema)]
        return [group.id for group in fragment.row_groups]

    def matches(self, table: pa.Table) -> np.ndarray[Any, Any]:
        numbers = pa.array(np.arange(table.num_rows))
        plain = convert_table(table.select(self.columns), self.features)
        numbered = pa.table([*plain.columns, numbers], [*plain.column_names, "\0"])
        return np.sort(np.asarray(numbered.filter(self.expression).column("\0")))


def _only(chunk: Chunk, rows: np.ndarray[Any, Any], before: int) -> Chunk:
    table = rebased(convert_table(chunk.table, chunk.features or {})).take(rows)
    return chunk._replace(table=table, locate=lambda row, _: f"row {before + rows[row] + 1}")


def _ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """The same chunks, each decoded while the one before is stored."""
    return filter(None, takewhile(bool, ordered_map(lambda _: next(chunks, None), repeat(None), threads=1)))


def _overflows_nanoseconds(source: pa.NativeFile, opened: pq.ParquetFile) -> bool:
    """Whether Spark's old timestamps reach years such as 9999, which Arrow would wrap around without a word."""
    schema = opened.schema
    leaves = [index for index in range(len(schema)) if schema.column(index).physical_type == "INT96"]
    if not leaves:
        return False
    import pyarrow.compute as pc

    reader = pq.ParquetFile(source, pre_buffer=False, buffer_size=1 << 16, coerce_int96_timestamp_unit="s").reader
    for batch in reader.iter_batches(MAX_ROWS, range(reader.num_row_groups), leaves):
        for times in chain.from_iterable(map(_leaves, batch.columns)):
            if (pc.max(pc.abs(times.view(pa.int64()))).as_py() or 0) >= _NANOSECOND_RANGE_IN_SECONDS:
                return True
    return False


def _leaves(array: pa.Array) -> Iterator[pa.Array]:
    if pa.types.is_timestamp(array.type):
        yield array
    else:
        for child in array.flatten() if pa.types.is_struct(array.type) else [array.values]:
            yield from _leaves(child)
