"""Find rows of numbers in a column's own buffers, at a cost that does not grow with the number of its blocks."""

from bisect import bisect_right
from math import prod
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from loadstone.dataset.formats.runs import Array, Layout, Runs
from loadstone.dataset.views.table import Indices, Rows, as_indices, pick
from loadstone.dataset.views.view import View
from loadstone.errors import DataError
from loadstone.features.buffers import numbers_of


class _Arrays:
    """Arrays of one dtype, wherever they lie, as one array indexed by address. The gaps in it must never be read.

    `memory` holds on to the arrays, and each of those to its file's mapping, whatever else lets go of it.
    """

    def __init__(self, count: int) -> None:
        self.memory: Array = np.empty(0)
        self.floors, self.ceilings = np.zeros((2, count), np.int64)
        """Where each array begins and ends in `memory`."""
        self._arrays: dict[int, Array] = {}
        self._addresses = np.zeros((2, count), np.int64)

    def add(self, arrays: dict[int, Array]) -> None:
        for at, array in arrays.items():
            array = self._arrays[at] = np.require(array if len(array) else np.zeros(1, array.dtype), requirements="A")
            self._addresses[:, at] = array.ctypes.data, array.ctypes.data + array.nbytes
        low, high = int(self._addresses[self._addresses > 0].min()), int(self._addresses.max())
        self.memory = np.frombuffer(pa.foreign_buffer(low, high - low, self._arrays), array.dtype)
        self.floors, self.ceilings = (self._addresses - low) // array.itemsize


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
        table = view.groups[0].table
        layout = None if table.has_many_files else Layout.of(table.schema.types[0])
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

    def locate(self, rows: Rows) -> tuple[Indices, Indices]:
        """The block of each row, and its place there. The columns of one group can share this."""
        stored = as_indices(pick(self._rows, rows))
        blocks = self._starts.searchsorted(stored, "right") - 1
        return blocks, stored - self._starts[blocks]

    def runs(self, blocks: Indices, places: Indices) -> Runs | None:
        items, offsets, layout = self._items, self._offsets, self._layout
        with self._placing:
            if self._unplaced and not self._place(self._unplaced.intersection(np.unique(blocks).tolist())):
                return None
            if layout.ragged:
                places = offsets.floors[blocks] + places
                places, ends = offsets.memory[places], offsets.memory[1:][places]
                lengths = np.subtract(ends, places, dtype=np.int64)
            else:
                lengths = np.ones(len(blocks), np.int64)
            floors = items.floors[blocks]
            starts = floors + (places * np.int64(prod(layout.shape)) if layout.shape else places)
            return Runs(items.memory, starts, lengths, floors, items.ceilings[blocks], layout)

    def _place(self, wanted: set[int]) -> bool:
        if blocks := {at: block for at in wanted if (block := self._open(at))}:
            for at, block in blocks.items():
                _check(block, self._table.blocks[at].stop - self._table.blocks[at].start)
            self._items.add({at: block.items.reshape(-1) for at, block in blocks.items()})
            if self._layout.ragged:
                self._offsets.add({at: np.asarray(block.offsets) for at, block in blocks.items()})
            self._unplaced.difference_update(blocks)
        return len(blocks) == len(wanted)

    def _open(self, at: int) -> _Block | None:
        if at not in self._blocks:
            self._blocks[at] = _block_of(self._table.batch(at).column(0), self._layout)
        return self._blocks[at]


def _check(block: _Block, rows: int) -> None:
    """Arrow does not check a file's lengths and offsets, and a wrong one would be an address that is not ours."""
    items, ends = block
    if (len(items) if ends is None else len(ends) - 1) != rows:
        raise DataError("A file of this dataset is damaged: it has fewer rows than it should. Make the dataset again.")
    if ends is not None and (ends[0] < 0 or ends[-1] > len(items) or (ends[1:] < ends[:-1]).any()):
        raise DataError("A column of lists is damaged: its offsets lie outside its values. Make the dataset again.")


def _block_of(array: pa.Array, layout: Layout) -> _Block | None:
    offsets = None
    if layout.ragged and not array.null_count:
        offsets, array = numbers_of(array.offsets), array.values
    while isinstance(array, pa.FixedSizeListArray) and not array.null_count:
        size = array.type.list_size
        array = array.values.slice(array.offset * size, len(array) * size)
    return None if array.null_count else _Block(numbers_of(array).reshape(-1, *layout.shape), offsets)


class Columns:
    """The columns of a view, each by itself."""

    def __init__(self, view: View) -> None:
        self.views = {name: view.project([name]) for name in view.features}
        self._groups = [
            {name: numbers for name in table.schema.names if (numbers := Numbers.of(self.views[name]))}
            for table, _ in view.groups
        ]

    def runs(self, rows: Rows) -> dict[str, Runs]:
        """These rows of each column that can be read without Arrow."""
        found: dict[str, Runs] = {}
        for group in filter(None, self._groups if len(rows) else ()):
            located = next(iter(group.values())).locate(rows)
            found |= {name: runs for name, numbers in group.items() if (runs := numbers.runs(*located))}
        return found
