"""Small vectorised steps on arrays of text."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.features.buffers import as_arrow, as_texts, is_true, is_valid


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
