"""Between Arrow and NumPy, through the arrays' own buffers.

`pa.array` and `to_numpy` would import pandas. That, or pyarrow.compute, takes longer than all else in a cache hit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa


def as_arrow(values: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """Numbers or booleans as an Arrow array."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(data)])


def as_numpy(array: pa.Array, dtype: Any) -> np.ndarray:
    """The values of a fixed-width array, without a copy. Those under nulls are arbitrary."""
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def numbers_of(array: pa.Array) -> np.ndarray:
    """An array of numbers or booleans in NumPy, read-only, with anything in place of nulls."""
    if array.type == pa.bool_():
        return _bits(array, 1)
    dtype = array.type.to_pandas_dtype()
    return as_numpy(array, dtype) if len(array) else np.empty(0, dtype)


def is_valid(array: pa.Array) -> np.ndarray:
    """An array of the null type has no bits to tell it."""
    return _bits(array, 0) if 0 < array.null_count < len(array) else np.full(len(array), not array.null_count)


def is_true(array: pa.Array) -> np.ndarray:
    """A boolean array as a mask, with false for null."""
    return np.asarray(_bits(array, 1) & is_valid(array))


def _bits(array: pa.Array, buffer: int) -> np.ndarray:
    byte, bit = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)[byte:]
    return np.unpackbits(packed, count=bit + len(array), bitorder="little")[bit:].view(bool)


def as_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    return texts_in(b"".join(encoded), np.cumsum([0, *map(len, encoded)], dtype=np.int32))


def texts_in(data: bytes | bytearray | memoryview, offsets: np.ndarray) -> pa.Array:
    """The strings between 32-bit offsets into UTF-8 bytes, without a copy."""
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def spans(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of a string array's cells, and the offsets of the cells in them."""
    _, offsets, data = array.buffers()
    offsets = np.frombuffer(offsets, np.int32, len(array) + 1, array.offset * 4)
    codes = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return codes, offsets - offsets[0] if offsets[0] else offsets


def without_columns(rows: int) -> pa.Table:
    """A table with no columns keeps its row count only when it is selected from one that has some."""
    return pa.table({"": pa.nulls(rows)}).select([])
