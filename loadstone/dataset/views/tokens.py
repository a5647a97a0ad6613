"""Convert lists of token ids to Python. Most of the cost is making integers, so these are made once and shared."""

from functools import cache
from itertools import chain, pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

MAX_ID = 1 << 18
# With fewer ids, or shorter lists, the set-up costs more than it saves.
MIN_IDS = 4096
MIN_LIST_LENGTH = 16


def to_pylist(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """The same as `column.to_pylist()`."""
    if not (isinstance(column.type, pa.ListType) and pa.types.is_integer(column.type.value_type)):
        return column.to_pylist()  # type: ignore[no-any-return]
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    return list(chain.from_iterable(_shared(chunk) or chunk.to_pylist() for chunk in chunks))


def _shared(lists: pa.ListArray) -> list[list[int]] | None:
    if lists.null_count or not len(lists):
        return None
    ends = np.from_dlpack(lists.offsets)
    items = lists.values[int(ends[0]) : int(ends[-1])]
    if len(items) < max(MIN_IDS, MIN_LIST_LENGTH * len(lists)) or lists.values.null_count:
        return None
    ids: np.ndarray[Any, Any] = np.from_dlpack(items)
    if ids.min() < 0 or (largest := int(ids.max())) >= MAX_ID:
        return None
    objects = _integers(largest.bit_length()).at(ids)
    return [objects[start:stop].tolist() for start, stop in pairwise((ends - ends[0]).tolist())]


class _Integers:
    """The integers below a power of two. Taking their addresses spares two of the three counts of each reference."""

    def __init__(self, bits: int) -> None:
        self._objects = np.arange(1 << bits).astype(object)
        self._addresses = np.frombuffer(self._objects.tobytes(), np.intp)

    def at(self, ids: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        """A read-only array of objects, which keeps them alive through its base."""
        addresses = self._addresses.take(ids)
        layout = {"version": 3, "shape": ids.shape, "typestr": "|O", "data": (addresses.ctypes.data, True)}
        return np.asarray(SimpleNamespace(__array_interface__=layout, owners=(self, addresses)))


_integers = cache(_Integers)
