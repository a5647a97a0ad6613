"""Join pieces into the result. Its bytes depend on its values alone, and so do the cache keys of later transforms."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.mapping.job import Job
from loadstone.dataset.mapping.pieces import Piece
from loadstone.dataset.mapping.settling import conform
from loadstone.features import Features
from loadstone.features.dtypes import is_bytes, is_list, is_text
from loadstone.features.misfit import Misfit
from loadstone.store.files import ArrowFile
from loadstone.store.writer import Writer

BATCH_BYTES = 16 << 20
SHARD_ROWS = 1 << 22


class Assembler:
    def __init__(self, job: Job, pieces: list[Piece], features: Features, key: str, durable: bool) -> None:
        self._view, self._cache = job.view, job.cache
        self._pieces, self._features, self._key, self._durable = pieces, features, key, durable
        self._starts = list(accumulate((piece.length for piece in pieces), initial=0))
        self.length = self._starts[-1]

    def shards(self) -> list[range]:
        """The rows of the result in ranges that can be written apart."""
        rows = range(self.length if self._features else 0)
        return [rows[start : start + SHARD_ROWS] for start in rows[::SHARD_ROWS]]

    def __call__(self, shard: range) -> list[ArrowFile]:
        with Writer(self._cache, f"{self._key}.{shard.start}", self._durable) as writer:
            for batch in self.batches(shard):
                writer.write(pa.Table.from_batches([batch]), self._features)
            return writer.finish(self._features)

    def batches(self, shard: range) -> Iterator[pa.RecordBatch]:
        return _evenly(batch for table in self._tables(shard) for batch in table.to_batches())

    def _tables(self, shard: range) -> Iterator[pa.Table]:
        at = bisect_right(self._starts, shard.start) - 1
        while self._starts[at] < shard.stop:
            piece, first = self._pieces[at], self._starts[at]
            rows, table = range(piece.length)[max(0, shard.start - first) : shard.stop - first], piece.table()
            # Only what comes from the input may be of any size.
            whole = self._features.keys() <= piece.outline.features.keys()
            size = max(1, len(rows)) if whole else self._view.read_size
            for start in range(0, len(rows), size):
                part = rows[start : start + size]
                columns = {name: table.column(name).slice(part.start, len(part)) for name in table.column_names}
                read = partial(self._read, piece.rows[part.start : part.stop])
                try:
                    yield conform(piece.outline.names, columns, len(part), read, self._features)
                except Misfit as misfit:
                    raise misfit.at(first + part.start + misfit.row) from None
            at += 1

    def _read(self, rows: range, name: str) -> pa.ChunkedArray | None:
        return self._view.project([name]).read(rows).column(0) if name in self._view.features else None


def _evenly(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The same rows, cut wherever their running size passes a multiple of BATCH_BYTES."""
    held: list[pa.RecordBatch] = []
    filled = 0
    for batch in filter(len, batches):
        sizes = sum(map(_sizes, batch.columns), 1)
        total = int(sizes.sum()) if isinstance(sizes, np.ndarray) else sizes * len(batch)
        start = 0
        if filled + total >= BATCH_BYTES:
            laps = (filled + np.cumsum(np.broadcast_to(sizes, len(batch)))) // BATCH_BYTES
            for stop in (np.flatnonzero(np.diff(laps, prepend=0)) + 1).tolist():
                yield pa.concat_batches([*held, batch.slice(start, stop - start)])
                held, start = [], stop
        if start < len(batch):
            held.append(batch.slice(start))
        filled = (filled + total) % BATCH_BYTES
    if held:
        yield pa.concat_batches(held)


def _sizes(array: pa.Array) -> Any:
    """Roughly the bytes in each row, or one number for all, whatever the buffers that hold them."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _sizes(array.storage)
    if pa.types.is_struct(kind):
        return sum(map(_sizes, array.flatten()))
    if is_text(kind) or is_bytes(kind):
        return _counts(pc.binary_length(array))
    if not is_list(kind):
        return kind.bit_width // 8 if pa.types.is_primitive(kind) or pa.types.is_decimal(kind) else 0
    lengths, items = _counts(pc.list_value_length(array)), _sizes(array.flatten())
    if not isinstance(items, np.ndarray):
        return lengths * items
    return np.diff(np.concatenate([[0], np.cumsum(items)])[np.cumsum(lengths)], prepend=0)


def _counts(counts: pa.Array) -> Any:
    return np.from_dlpack(counts.fill_null(0) if counts.null_count else counts).astype(np.int64)
