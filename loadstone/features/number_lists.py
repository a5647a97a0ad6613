"""Python's lists of plain numbers as arrays, several times faster than by a converter that also refuses other types.

marshal checks the type of each item and packs it in one pass, so its output is read as an array.
"""

import marshal
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.features.buffers import as_arrow
from loadstone.features.nested import Lengths, lists_of

# marshal writes a list's head, and each of these, as a tag and then a fixed number of bytes.
_MARSHALLED = {
    int: (b"i", np.dtype([("tag", "u1"), ("number", "<i4")]), np.int64),
    float: (b"g", np.dtype([("tag", "u1"), ("number", "<f8")]), np.float64),
}


def from_numbers(values: Sequence[Any]) -> pa.Array | None:
    """Integers of 32 bits alone, or floats alone."""
    if type(values) is not list or not values or type(values[0]) not in _MARSHALLED:
        return None
    tag, packed, kind = _MARSHALLED[type(values[0])]
    try:
        data = marshal.dumps(values, 2)
    except ValueError:
        return None
    if data[5 :: packed.itemsize] != tag * len(values):
        return None
    return as_arrow(np.frombuffer(data, packed, offset=5)["number"].astype(kind))


def from_integer_lists(values: Sequence[Any], lengths: Lengths) -> pa.Array | None:
    """Lists of integers of 32 bits, such as token ids and their masks."""
    if not (values[0] and type(values[0][0]) is int):
        return None
    try:
        data = marshal.dumps(list(values), 2)
    except ValueError:
        return None
    if len(data) != 5 * (1 + len(values) + lengths.sum()):
        return None
    records = np.frombuffer(data, _MARSHALLED[int][1])
    is_item = records["tag"] == ord("i")
    heads = np.cumsum(lengths + 1) - lengths
    if np.count_nonzero(is_item) != lengths.sum() or not np.isin(records["tag"][heads], tuple(b"[(")).all():
        return None
    return lists_of(as_arrow(records["number"].astype(np.int64)[is_item]), lengths, None)
