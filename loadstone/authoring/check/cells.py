"""Whole Arrow arrays as NumPy arrays: a hash of each cell, and whether it is blank."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from loadstone.features.dtypes import is_bytes, is_list, is_text
from loadstone.features.nested import entries_of

type Hashes = NDArray[np.uint64]
type Mask = NDArray[np.bool_]

_NULL = np.uint64(0x6C62272E07BB0142)


def hashes(array: pa.Array) -> Hashes:
    """64 bits for each cell, which are equal where the values are, whatever their type and layout."""
    array = _plain(array)
    found = _hashes_of_values(array)
    return np.where(_as_numpy(array.is_null()), _NULL, found) if array.null_count else found


def combined(columns: Iterable[Hashes], length: int) -> Hashes:
    """One hash for each row of some columns, which depends on their order."""
    total = np.zeros(length, np.uint64)
    for column in columns:
        total = _mixed(total) + column
    return total


def blanks(array: pa.Array) -> Mask:
    """Where there is null, NaN, white space or an empty list."""
    array = _plain(array)
    if is_text(array.type):
        blank = pc.or_(pc.equal(pc.binary_length(array), 0), pc.utf8_is_space(array))
    elif is_bytes(array.type):
        blank = pc.equal(pc.binary_length(array), 0)
    elif is_list(array.type):
        blank = pc.equal(pc.list_value_length(array), 0)
    else:
        blank = array.is_null(nan_is_null=True)
    return _as_numpy(blank.fill_null(True))


def _plain(array: pa.Array) -> pa.Array:
    """The same values, in one of the layouts that every kernel takes."""
    kind = array.type
    if isinstance(array, pa.ExtensionArray):
        return _plain(array.storage)
    if pa.types.is_dictionary(kind):
        return _plain(array.dictionary_decode())
    if pa.types.is_map(kind):
        return entries_of(array)
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        return array.cast(pa.large_string() if pa.types.is_string_view(kind) else pa.large_binary())
    return array


def _hashes_of_values(array: pa.Array) -> Hashes:
    kind = array.type
    if array.null_count == len(array):
        return np.zeros(len(array), np.uint64)
    if pa.types.is_struct(kind):
        return combined(map(hashes, array.flatten()), len(array))
    if is_list(kind):
        return _hashes_of_lists(array)
    if pa.types.is_boolean(kind):
        return _hashes_of_values(array.cast(pa.uint8()))
    if pa.types.is_primitive(kind) and kind.byte_width <= 8:
        bits = np.frombuffer(array.buffers()[1], f"u{kind.byte_width}", len(array), array.offset * kind.byte_width)
        return _mixed(bits.astype(np.uint64))
    content = (array if is_bytes(kind) or is_text(kind) else array.cast(pa.string())).cast(pa.large_binary())
    return np.fromiter(map(xxh3_64_intdigest, _as_numpy(content.fill_null(b""))), np.uint64, len(array))


def _hashes_of_lists(array: pa.Array) -> Hashes:
    """Each item is mixed with its position, so that a plain sum tells [a, b] from [b, a]."""
    lengths = _as_numpy(pc.list_value_length(array).fill_null(0)).astype(np.int64)
    ends = lengths.cumsum()
    positions = np.arange(ends[-1]) - np.repeat(ends - lengths, lengths)
    sums = np.zeros(ends[-1] + 1, np.uint64)
    _mixed(hashes(array.flatten()) + positions.view(np.uint64)).cumsum(out=sums[1:])
    totals: Hashes = sums[ends] - sums[ends - lengths]
    return totals


def _mixed(values: Hashes) -> Hashes:
    """SplitMix64's step."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    return values ^ (values >> np.uint64(31))


def _as_numpy(array: pa.Array) -> NDArray[Any]:
    values: NDArray[Any] = array.to_numpy(zero_copy_only=False)
    return values
