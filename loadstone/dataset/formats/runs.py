"""Rows of numbers, each a run of items in one flat array, and the ways to copy them out together."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loadstone.dataset.views.table import Indices
from loadstone.features.dtypes import is_number

type Array = np.ndarray[Any, Any]

# From this many items on, a slice for each run costs less than an index for each item.
_LONG_RUN = 48
# `memory` may span the address space, and NumPy refuses windows on it whose sizes add up to 2**63 bytes.
_WIDEST_WINDOW = 1 << 14


class Layout(NamedTuple):
    """A type whose rows are runs: a number, an array of a fixed shape, or a list of either."""

    ragged: bool
    shape: tuple[int, ...]
    """Of a row, or of each item of a row that is a list."""
    leaf: pa.DataType

    @classmethod
    def of(cls, kind: pa.DataType) -> Layout | None:
        if ragged := isinstance(kind, pa.ListType | pa.LargeListType):
            kind = kind.value_type
        shape = []
        while isinstance(kind, pa.FixedSizeListType) and kind.list_size:
            shape.append(kind.list_size)
            kind = kind.value_type
        return cls(ragged, tuple(shape), kind) if is_number(kind) or kind == pa.bool_() else None


class Runs(NamedTuple):
    """Row `i` is `lengths[i]` items from `memory[starts[i]]` on. Every method returns a copy."""

    memory: Array
    """Only `memory[floors[i] : ceilings[i]]`, around each row, may be read."""
    starts: Indices
    lengths: Indices
    floors: Indices
    ceilings: Indices
    layout: Layout

    @classmethod
    def of(cls, items: Array, lengths: Indices) -> Runs:
        """Lists whose items lie end to end."""
        layout = Layout(True, items.shape[1:], pa.null())
        starts = (lengths.cumsum() - lengths) * prod(layout.shape)
        return cls(items.reshape(-1), starts, lengths, np.zeros_like(starts), np.full_like(starts, items.size), layout)

    def part(self, start: int, stop: int) -> Runs:
        memory, starts, lengths, floors, ceilings, layout = self
        rows = slice(start, stop)
        return Runs(memory, starts[rows], lengths[rows], floors[rows], ceilings[rows], layout)

    def stacked(self) -> Array | None:
        """All rows in one array, if their lengths are equal."""
        if not self.layout.ragged:
            return self.windows(self.starts, 1)[:, 0] if self.layout.shape else self.memory[self.starts]
        length = int(self.lengths[0])
        return self.windows(self.starts, length) if (self.lengths == length).all() else None

    def joined(self) -> Array:
        """The items of all rows, end to end."""
        sizes = self.lengths * prod(self.layout.shape)
        ends = sizes.cumsum()
        if len(ends) and ends[-1] >= _LONG_RUN * len(ends):
            return self._copied(self.starts, sizes).reshape(-1, *self.layout.shape)
        places = (self.starts + sizes - ends).repeat(sizes)
        places += np.arange(len(places))
        joined: Array = self.memory[places].reshape(int(self.lengths.sum()), *self.layout.shape)
        return joined

    def _copied(self, firsts: Indices, sizes: Indices | int) -> Array:
        """Runs end to end, with a slice for each."""
        memory = self.memory.data
        runs = [memory[start:stop] for start, stop in zip(firsts.tolist(), (firsts + sizes).tolist(), strict=True)]
        return np.frombuffer(bytearray().join(runs), self.memory.dtype)

    def widened(self, real: Array, left: bool) -> Array:
        """All rows in one array. `real` is true at the places of their items; any numbers may be at the others."""
        width, size = real.shape[1], prod(self.layout.shape)
        firsts = self.starts + (self.lengths - width) * size if left else self.starts
        if (firsts >= self.floors if left else firsts + width * size <= self.ceilings).all():
            return self.windows(firsts, width)
        rows = np.zeros((*real.shape, *self.layout.shape), self.memory.dtype)
        rows[real] = self.joined()
        return rows

    def windows(self, firsts: Indices, width: int) -> Array:
        """`width` items from each place. Indexing overlapping windows copies a row at a time, not an item."""
        memory, size = self.memory, width * prod(self.layout.shape)
        if not size:
            return np.empty((len(firsts), width, *self.layout.shape), memory.dtype)
        if size > _WIDEST_WINDOW:
            return self._copied(firsts, size).reshape(-1, width, *self.layout.shape)
        windows: Array = np.ndarray((len(memory) - size + 1, size), memory.dtype, memory, 0, memory.strides * 2)
        rows: Array = windows[firsts].reshape(-1, width, *self.layout.shape)
        return rows
