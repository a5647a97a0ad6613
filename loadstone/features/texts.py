"""Small vectorised steps on arrays of text. They avoid `pa.array` and `to_numpy`, which would import pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def as_arrow(values: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """Numbers or booleans as an Arrow array."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    validity = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(data)])


def as_numpy(array: pa.Array, dtype: Any) -> np.ndarray:
    """The values of a fixed-width array, without a copy. Those under nulls are arbitrary."""
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array), array.offset * np.dtype(dtype).itemsize)


def as_texts(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(
        pa.string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    )


def spans(array: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of a string array's cells, and the offsets of the cells in them."""
    _, offsets, data = array.buffers()
    offsets = np.frombuffer(offsets, np.int32, len(array) + 1, array.offset * 4)
    codes = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return codes, offsets - offsets[0] if offsets[0] else offsets


def _bits(array: pa.Array, buffer: int) -> np.ndarray:
    packed = np.frombuffer(array.buffers()[buffer] or b"", np.uint8)
    return np.unpackbits(packed, count=array.offset + len(array), bitorder="little")[array.offset :].view(bool)


def is_valid(array: pa.Array) -> np.ndarray:
    return _bits(array, 0) if array.null_count else np.ones(len(array), bool)


def is_true(array: pa.Array) -> np.ndarray:
    """A boolean array as a mask, with false for null."""
    return np.asarray(_bits(array, 1) & is_valid(array))


def is_in(array: pa.Array, words: Sequence[str]) -> np.ndarray:
    return is_true(pc.is_in(array, as_texts(words)))


def matches(array: pa.Array, pattern: str) -> np.ndarray:
    """Which cells match all of `pattern`."""
    return is_true(pc.match_substring_regex(array, f"^(?:{pattern})$"))


def blank(array: pa.Array) -> np.ndarray:
    """Which cells are null or only spaces."""
    return np.asarray(is_true(pc.utf8_is_space(array)) | ~is_valid(array))


def nulled(array: pa.Array, mask: np.ndarray) -> pa.Array:
    return pc.if_else(as_arrow(mask), pa.nulls(len(array), array.type), array) if mask.any() else array


def present(array: pa.Array, missing: Sequence[str]) -> pa.Array:
    """The cells without spaces around them, and null for those that are empty or say that a value is missing."""
    array = pc.utf8_trim_whitespace(array)
    return nulled(array, is_in(array, ["", *missing]))


def first_value(array: pa.Array) -> str:
    """The first cell that is not null. There must be one."""
    return str(array[int(is_valid(array).argmax()) if array.null_count else 0].as_py())
