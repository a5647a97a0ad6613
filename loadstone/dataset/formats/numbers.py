"""Find rows of numbers in a column's own buffers, at a cost that does not grow with the number of its blocks."""

from __future__ import annotations

from bisect import bisect_right
from math import prod
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from loadstone.dataset.formats.runs import Array, Layout, Runs, numbers_of
from loadstone.dataset.table import Indices, Rows, as_indices, pick
from loadstone.dataset.view import View


class _Arrays:
    """Arrays of one dtype, wherever they lie, as one array indexed by address. The gaps in it must never be read."""

    def __init__(self, count: int) -> None:
        self.floors, self.ceilings = np.zeros((2, count), np.int64)
        self._kept: list[Array] = []
        self._origin, self._end = 0, 0
        self._memory: Array = np.empty(0)

    def add(self, at: int, array: Array) -> None:
        array = np.require(array if len(array) else np.zeros(1, array.dtype), requirements="A")
        size = array.itemsize
        floor = self.floors[at] = array.ctypes.data // size
        self.ceilings[at] = floor + len(array)
        self._kept.append(array)
        self._origin, self._end = min(self._origin or floor, floor), max(self._end, floor + len(array))
        span = pa.foreign_buffer(self._origin * size, (self._end - self._origin) * size, self._kept)
        self._memory = np.frombuffer(span, array.dtype)

    def bounds(self, chosen: Indices) -> tuple[Array, Indices, Indices]:
        """The one array, and where each of the chosen ones begins and ends in it."""
        return self._memory, self.floors[chosen] - self._origin, self.ceilings[chosen] - self._origin


class _Block(NamedTuple):
    items: Array
    offsets: Array | None


class Numbers:
    """One column. Its methods return None for rows whose block has nulls, which only Arrow can tell apart."""

    def __init__(self, view: View, layout: Layout) -> None:
        [(self._table, self._rows)] = view.groups
        self._layout = layout
        self._starts = np.array(self._table.starts)
        self._blocks: dict[int, _Block | None] = {}
        count = len(self._table.blocks)
        self._items, self._offsets = _Arrays(count), _Arrays(count)
        self._unplaced = set(range(count))
        self._placing = Lock()

    @classmethod
    def of(cls, view: View) -> Numbers | None:
        """For a view of one column, if it has the type for it."""
        layout = Layout.of(view.groups[0].table.schema.types[0])
        return cls(view, layout) if layout and layout.leaf != pa.bool_() else None

    def row(self, index: int) -> Array | None:
        """One row, read-only."""
        index, starts = self._rows[index], self._table.starts
        at = bisect_right(starts, index) - 1
        if (block := self._blocks.get(at) or self._open(at)) is None:
            return None
        index -= starts[at]
        items, offsets = block
        return items[index, ...] if offsets is None else items[offsets[index] : offsets[index + 1]]

    def runs(self, rows: Rows) -> Runs | None:
        stored = as_indices(pick(self._rows, rows))
        blocks = self._starts.searchsorted(stored, "right") - 1
        with self._placing:
            if self._unplaced and not all(map(self._place, self._unplaced.intersection(np.unique(blocks).tolist()))):
                return None
            memory, floors, ceilings = self._items.bounds(blocks)
            offsets, places, _ = self._offsets.bounds(blocks)
        firsts = stored - self._starts[blocks]
        if self._layout.ragged:
            places += firsts
            firsts = offsets[places].astype(np.int64)
            lengths = offsets[places + 1] - firsts
        else:
            lengths = np.ones(len(stored), np.int64)
        return Runs(memory, floors + firsts * prod(self._layout.shape), lengths, floors, ceilings, self._layout)

    def _place(self, at: int) -> bool:
        if (block := self._open(at)) is None:
            return False
        self._items.add(at, block.items.reshape(-1))
        if block.offsets is not None:
            self._offsets.add(at, block.offsets)
        self._unplaced.remove(at)
        return True

    def _open(self, at: int) -> _Block | None:
        if at not in self._blocks:
            self._blocks[at] = _block_of(self._table.batch(at).column(0), self._layout)
        return self._blocks[at]


def _block_of(array: pa.Array, layout: Layout) -> _Block | None:
    offsets = None
    if layout.ragged and not array.null_count:
        offsets, array = numbers_of(array.offsets), array.values
    while isinstance(array, pa.FixedSizeListArray) and not array.null_count:
        size = array.type.list_size
        array = array.values.slice(array.offset * size, len(array) * size)
    return None if array.null_count else _Block(numbers_of(array).reshape(-1, *layout.shape), offsets)
