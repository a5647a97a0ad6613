"""Record batches that lie in files or in memory, seen as one table. Nothing is read until rows are asked for."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import xxhash

from loadstone.dataset.views.packed_lists import is_packable, packed, unpacked
from loadstone.features.buffers import as_arrow
from loadstone.features.offsets import rebased
from loadstone.store.files import hold_files
from loadstone.store.mappings import FILES_AT_ONCE, when_crowded

type Indices = np.ndarray[Any, np.dtype[np.int64]]
type Rows = range | Indices
"""Row numbers, all within bounds. A range always has a step of 1."""

# Well below the 2 GB that one Arrow array of text can hold.
GATHER_BYTES = 64 << 20
_PACKED_ROWS = 2048
# Taking from a block costs as much as slicing this many rows from it, one by one.
_SLICED_PER_BLOCK = 8
# More than a few blocks this small take longer to pass over than to copy.
FEW_BLOCKS = 16
SMALL_BLOCK_ROWS = 256
_SMALL_BLOCK_BYTES = 64 << 10


class Segment(Protocol):
    """Immutable batches of one schema: an Arrow file, or a table in memory."""

    @property
    def batch_rows(self) -> Sequence[int]: ...

    @property
    def digest(self) -> str:
        """A hash that differs whenever the values do."""

    @property
    def path(self) -> str | None: ...

    def batch(self, index: int) -> pa.RecordBatch: ...


class InMemory:
    path = None
    _shared: object = None

    def __init__(self, batches: Iterable[pa.RecordBatch]) -> None:
        self._batches = list(batches)
        self.batch_rows = [batch.num_rows for batch in self._batches]

    @cached_property
    def digest(self) -> str:
        hasher = xxhash.xxh3_128()
        for batch in self._batches:
            hasher.update(batch.schema.serialize())
            hasher.update(batch.serialize())
        return hasher.hexdigest()

    def batch(self, index: int) -> pa.RecordBatch:
        return self._batches[index]

    def __reduce__(self) -> tuple[Any, ...]:
        from loadstone.dataset.views.sharing import SharedBatches, worth_sharing

        if not worth_sharing(self._batches):
            return InMemory, (self._batches,)
        self._shared = self._shared or SharedBatches(self._batches)
        return InMemory, (self._shared,)


class Block(NamedTuple):
    """Some columns and a run of rows of one batch."""

    segment: Segment
    batch: int
    columns: tuple[int, ...]
    start: int
    stop: int


class Table:
    def __init__(self, schema: pa.Schema, blocks: Iterable[Block]) -> None:
        self.schema = schema
        self.blocks = [block for block in blocks if block.start < block.stop]
        self.starts = list(accumulate((block.stop - block.start for block in self.blocks), initial=0))
        """The first row of each block, and then the number of rows."""
        self._batches: dict[int, pa.RecordBatch] = {}
        self._packed: dict[int, pa.RecordBatch | None] = {}

    @classmethod
    def of(cls, schema: pa.Schema, segments: Iterable[Segment]) -> Table:
        every = tuple(range(len(schema)))
        return cls(
            schema,
            (Block(part, index, every, 0, rows) for part in segments for index, rows in enumerate(part.batch_rows)),
        )

    def __len__(self) -> int:
        return self.starts[-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.schema, self.blocks)

    @cached_property
    def has_many_files(self) -> bool:
        """Whether it has too many to keep them all mapped."""
        return len(self.blocks) > FILES_AT_ONCE and len({id(block.segment) for block in self.blocks}) > FILES_AT_ONCE

    def _forget(self) -> None:
        self._batches, self._packed = {}, {}

    def project(self, names: Sequence[str], new_names: Sequence[str] | None = None) -> Table:
        """These columns in this order, perhaps under other names."""
        new_names = names if new_names is None else new_names
        if len(names) == len(self.schema) and list(names) == list(new_names) == self.schema.names:
            return self
        places = [self.schema.get_field_index(name) for name in names]
        schema = pa.schema(self.schema.field(at).with_name(name) for at, name in zip(places, new_names, strict=True))
        # By identity, since hashing would take time for each column that is not kept.
        distinct = {id(block.columns): block.columns for block in self.blocks}
        kept = {key: tuple(old[at] for at in places) for key, old in distinct.items()}
        return Table(schema, (Block(b.segment, b.batch, kept[id(b.columns)], b.start, b.stop) for b in self.blocks))

    def slice(self, rows: range) -> Table:
        blocks = []
        for at, start, stop in self._runs(rows):
            block = self.blocks[at]
            blocks.append(block._replace(start=block.start + start, stop=block.start + stop))
        return Table(self.schema, blocks)

    def compacted(self) -> Table:
        """The same rows, with each long run of small blocks in memory joined."""

        def is_small(at: int) -> bool:
            segment, _, _, start, stop = self.blocks[at]
            in_memory = isinstance(segment, InMemory)
            return in_memory and stop - start < SMALL_BLOCK_ROWS and self.batch(at).nbytes < _SMALL_BLOCK_BYTES

        if len(self.blocks) <= FEW_BLOCKS:
            return self
        blocks, step = [], GATHER_BYTES // _SMALL_BLOCK_BYTES
        for small, found in groupby(range(len(self.blocks)), is_small):
            run = list(found)
            if small and len(run) > FEW_BLOCKS:
                batches = list(map(self.batch, run))
                joined = InMemory(pa.concat_batches(batches[at : at + step]) for at in range(0, len(run), step))
                blocks += Table.of(self.schema, [joined]).blocks
            else:
                blocks += self.blocks[run[0] : run[-1] + 1]
        return Table(self.schema, blocks)

    def batch(self, at: int) -> pa.RecordBatch:
        """One block's rows, without a copy."""
        if (batch := self._batches.get(at)) is None:
            block = self.blocks[at]
            batch = block.segment.batch(block.batch).select(block.columns).slice(block.start, block.stop - block.start)
            if not batch.schema.equals(self.schema):
                batch = pa.record_batch(batch.columns, self.schema)
            if not self._batches:
                when_crowded(self, Table._forget)
            self._batches[at] = batch = rebased(batch)
        return batch

    def row(self, index: int) -> pa.RecordBatch:
        at = bisect_right(self.starts, index) - 1
        return self.batch(at).slice(index - self.starts[at], 1)

    @cached_property
    def row_bytes(self) -> float:
        """The average size of a row, judged from a few blocks."""
        sample = [self.batch(at) for at in range(0, len(self.blocks), len(self.blocks) // 3 + 1)]
        return float(sum(batch.nbytes for batch in sample) / max(1, sum(map(len, sample))))

    def read(self, rows: Rows) -> pa.Table:
        """These rows. A range is never copied."""
        if isinstance(rows, range):
            batches = [self.batch(at).slice(start, stop - start) for at, start, stop in self._runs(rows)]
        else:
            step = max(1, int(GATHER_BYTES / (self.row_bytes + 1)))
            batches = [batch for at in range(0, len(rows), step) for batch in self._gather(rows[at : at + step])]
        return pa.Table.from_batches(batches, self.schema)

    def _runs(self, rows: range) -> Iterator[tuple[int, int, int]]:
        """Each block that has some of these rows, with their bounds within it."""
        starts = self.starts
        at = bisect_right(starts, rows.start) - 1
        while rows and starts[at] < rows.stop:
            yield at, max(rows.start - starts[at], 0), min(rows.stop, starts[at + 1]) - starts[at]
            at += 1

    @cached_property
    def _start_array(self) -> Indices:
        return np.array(self.starts, np.int64)

    def _gather(self, rows: Indices) -> list[pa.RecordBatch]:
        try:
            return self._take(rows)
        except pa.ArrowInvalid, pa.ArrowCapacityError:  # These rows are far larger than the average.
            if len(rows) < 2:
                raise
        half = len(rows) // 2
        return self._gather(rows[:half]) + self._gather(rows[half:])

    def _take(self, rows: Indices) -> list[pa.RecordBatch]:
        """Take within each block, since Arrow would first join a whole chunked column, and then restore the order."""
        if len(rows) <= _SLICED_PER_BLOCK * len(self.blocks):
            if len(rows) > FILES_AT_ONCE and self.has_many_files:  # Each slice keeps its file mapped.
                firsts = range(0, len(rows), FILES_AT_ONCE)
                return [batch for at in firsts for batch in self._take(rows[at : at + FILES_AT_ONCE])]
            return [pa.concat_batches(list(map(self.row, rows.tolist())))]
        is_grouped = len(self.blocks) == 1 or (rows[1:] >= rows[:-1]).all()
        order = None if is_grouped else np.argsort(rows)
        ascending = rows if order is None else rows[order]
        # The bounds of a single block lie outside its rows, so those need not be in order.
        cuts = np.searchsorted(ascending, self._start_array)
        counts = np.diff(cuts)
        local = as_arrow(ascending - np.repeat(self._start_array[:-1], counts))
        touched = np.flatnonzero(counts).tolist()
        packs = self._packs(touched) if len(rows) >= _PACKED_ROWS and not self.has_many_files else None
        batches = zip(touched, packs or map(self.batch, touched), strict=True)
        pieces = [batch.take(local.slice(cuts[at], counts[at])) for at, batch in batches]
        if order is not None:
            places = np.empty_like(order)
            places[order] = np.arange(len(order))
            pieces = [(pieces[0] if len(pieces) == 1 else pa.concat_batches(pieces)).take(as_arrow(places))]
        return [unpacked(piece, self.schema) for piece in pieces] if packs else pieces

    def _packs(self, blocks: list[int]) -> list[pa.RecordBatch] | None:
        """These blocks with their lists of numbers as bytes, if there are such lists and all can be."""
        if not any(map(is_packable, self.schema.types)):
            return None
        known = self._packed
        for at in blocks:
            if at not in known:
                known[at] = packed(self.batch(at))
            if known[at] is None:
                return None
        return [known[at] for at in blocks]


def _unpickled(schema: pa.Schema, blocks: list[Block]) -> Table:
    hold_files(block.segment for block in blocks)  # The process that pickled it may end first.
    return Table(schema, blocks)


def as_indices(rows: Rows) -> Indices:
    return np.arange(rows.start, rows.stop, rows.step, dtype=np.int64) if isinstance(rows, range) else rows


def pick(rows: Rows, chosen: Rows) -> Rows:
    """`rows[chosen]`."""
    if isinstance(chosen, range):
        return rows[chosen.start : chosen.stop]
    if isinstance(rows, range):
        return chosen + rows.start if rows.start else chosen
    return rows[chosen]
