"""Take lists and structs apart and put them together, keeping track of which row a bad value is in."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.features.misfit import Misfit

Lengths = np.ndarray[Any, np.dtype[np.int64]]


def nulls_of(array: pa.Array) -> pa.Array | None:
    return array.is_null() if array.null_count else None


def lists_of(items: pa.Array, lengths: Lengths, nulls: pa.Array | None, large: bool = False) -> pa.Array:
    large = large or len(items) >= 2**31
    offsets = np.zeros(len(lengths) + 1, np.int64 if large else np.int32)
    np.cumsum(lengths, out=offsets[1:])
    kind, offset_type = (pa.LargeListArray, pa.int64()) if large else (pa.ListArray, pa.int32())
    return kind.from_arrays(
        pa.Array.from_buffers(offset_type, len(offsets), [None, pa.py_buffer(offsets)]), items, mask=nulls
    )


def entries_of(maps: pa.Array) -> pa.Array:
    """Maps as lists of their keys and values. A cast would break any lists of nulls in them."""
    entries = pa.StructArray.from_arrays(maps.values.flatten(), ["key", "value"])
    return pa.Array.from_buffers(pa.list_(entries.type), len(maps), maps.buffers()[:2], -1, maps.offset, [entries])


def struct_of(names: Iterable[str], field: Callable[[str], pa.Array], rows: int, nulls: pa.Array | None) -> pa.Array:
    fields = fields_of(names, field)
    if not fields:
        return pa.array([{}] * rows, pa.struct([]), mask=nulls)
    return pa.StructArray.from_arrays(list(fields.values()), list(fields), mask=nulls)


def fields_of(names: Iterable[str], field: Callable[[str], pa.Array]) -> dict[str, pa.Array]:
    """Make the array of each field or column, naming it in any Misfit."""
    fields = {}
    for name in names:
        try:
            fields[name] = field(name)
        except Misfit as misfit:
            raise misfit.inside(name) from None
    return fields


@contextmanager
def rows_of_items(lengths: Lengths) -> Iterator[None]:
    """Move a Misfit among the items of lists to the row of its list."""
    try:
        yield
    except Misfit as misfit:
        raise misfit.at(int(np.searchsorted(np.cumsum(lengths), misfit.row, "right"))) from None
