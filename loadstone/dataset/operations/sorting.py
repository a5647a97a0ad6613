"""The stable order of a table's rows.

Arrow compares rows one pair at a time. NumPy sorts plain integers ten times as fast, so the leading bits of each key
are packed with the row's number and sorted as one, and only the rows that stay tied are left to Arrow.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.operations.distinct import bounds
from loadstone.dataset.views.table import Indices
from loadstone.errors import UsageError
from loadstone.features.buffers import as_arrow, numbers_of
from loadstone.features.dtypes import is_bytes, is_text

type Words = np.ndarray[Any, np.dtype[np.uint64]]

PLACEMENTS = {"at_end": "at_end", "at_start": "at_start", "last": "at_end", "first": "at_start"}
PREFIX_BYTES = 24
FEW_ROWS = 1000


def sort_order(table: pa.Table, reverse: bool | Sequence[bool] = False, null_placement: str = "at_end") -> Indices:
    reverses = list(reverse) if isinstance(reverse, Sequence) else [reverse] * table.num_columns
    if len(reverses) != table.num_columns or not reverses:
        raise UsageError("Name at least one column to sort by, and give reverse= one value, or one for each column.")
    if (placement := PLACEMENTS.get(null_placement)) is None:
        raise UsageError(f"null_placement is 'at_end' or 'at_start', not {null_placement!r}.")
    for field in table.schema:
        if pa.types.is_nested(field.type) or isinstance(field.type, pa.BaseExtensionType):
            raise UsageError(f"The values of {field.name!r} have no order. Map them to a plain column, and use that.")
    if table.num_columns == 1 and (labels := _labels(table.column(0))) is not None:
        return np.argsort(~labels if reverses[0] else labels, kind="stable")
    ties = _Ties(table.num_rows)
    for column, down in zip(table.columns, reverses, strict=True):
        if len(ties.places) < FEW_ROWS or not ties.split_by(column, down, placement):
            ties.settle(table, [("descending" if down else "ascending", placement) for down in reverses])
            break
    return ties.order


def _labels(column: pa.ChunkedArray) -> np.ndarray[Any, Any] | None:
    """Integers of a narrow range, moved into a type so small that NumPy sorts it by counting."""
    if not pa.types.is_integer(column.type) or column.null_count or not len(column):
        return None
    low, high = bounds(column)
    if high - low >= 1 << 16:
        return None
    small = np.min_scalar_type(high - low)
    labels = np.concatenate([numbers_of(chunk).astype(small) for chunk in column.chunks])
    labels -= np.array(low).astype(small)  # Both wrap around alike.
    return labels


def run_starts(table: pa.Table) -> Indices:
    """The first row of each run of equal rows."""
    starts = np.arange(table.num_rows) == 0
    for column in table.columns if table.num_rows else ():
        before, after = column[:-1], column[1:]
        if pa.types.is_nested(column.type) or isinstance(column.type, pa.JsonType) or column.type == pa.float16():
            starts[1:] |= np.fromiter(map(pa.Scalar.equals, before, after, strict=True), bool) == 0
        elif not pa.types.is_null(column.type):
            starts[1:] |= np.asarray(
                pc.coalesce(pc.not_equal(before, after), pc.xor(before.is_null(), after.is_null()))
            )
    return np.flatnonzero(starts)


class _Ties:
    """An order that is final but for `places`, where rows of one of `groups` are equal so far."""

    def __init__(self, length: int) -> None:
        self.order = np.arange(length)
        self.places = np.arange(length)
        self.groups: np.ndarray[Any, Any] = np.zeros(length, np.uint64)

    def split_by(self, column: pa.ChunkedArray, reverse: bool, placement: str) -> bool:
        """Order the tied rows by a column. True if those that stay tied are really equal in it."""
        array, exact = _comparable(column)
        if array is None:
            return False
        for words in _ranks_of_missing(array, placement):
            self._split(words)
        for words in _words(array):
            self._split(~words if reverse else words)
        return exact

    def _split(self, words: Words) -> None:
        words = words - words.min()
        bits = int(words.max()).bit_length()
        while bits and len(self.places):
            rows, row_bits = self.order[self.places], len(self.places).bit_length()
            taken = min(bits, 64 - row_bits - int(self.groups[-1]).bit_length())
            bits -= taken
            packed = words[rows] >> bits & (1 << taken) - 1 | self.groups << taken
            packed <<= row_bits
            packed |= np.arange(len(rows), dtype=np.uint64)
            packed.sort()
            self.order[self.places] = rows[(packed & (1 << row_bits) - 1).view(np.int64)]
            packed >>= row_bits
            first = np.concatenate([[True], packed[1:] != packed[:-1], [True]])
            tied = ~(first[:-1] & first[1:])
            # Cast beforehand, since a cumsum that casts holds the GIL throughout.
            self.places, self.groups = self.places[tied], first[:-1][tied].astype(np.uint64).cumsum()

    def settle(self, table: pa.Table, orders: Sequence[tuple[str, str]]) -> None:
        rows = self.order[self.places]
        tied = pa.Table.from_arrays(table.columns, [f"key{at}" for at in range(table.num_columns)]).take(as_arrow(rows))
        keys = [(name, *order) for name, order in zip(tied.column_names, orders, strict=True)]
        self.order[self.places] = rows[np.asarray(pc.sort_indices(tied, keys))]


def _comparable(column: pa.ChunkedArray) -> tuple[pa.Array | None, bool]:
    """Numbers or short bytes in the order of a column's values, and whether they tell all of those apart."""
    kind = column.type
    if pa.types.is_floating(kind):
        return column.cast(pa.float64()).combine_chunks(), True
    if pa.types.is_boolean(kind):
        return column.cast(pa.uint8()).combine_chunks(), True
    if pa.types.is_integer(kind):
        return column.combine_chunks(), True
    if pa.types.is_temporal(kind):
        return column.combine_chunks().view(pa.int64() if kind.bit_width == 64 else pa.int32()), True
    if not (is_text(kind) or is_bytes(kind)):
        return None, False
    if len(pc.unique(column[:FEW_ROWS])) < FEW_ROWS // 2:  # Labels, which no prefix tells from their own copies.
        coded = column.dictionary_encode().combine_chunks()
        return pc.rank(coded.dictionary).take(coded.indices), True
    heads = pc.binary_slice(column.cast(pa.large_binary()), 0, PREFIX_BYTES).combine_chunks()
    return pc.ascii_rpad(heads.view(pa.large_string()), PREFIX_BYTES, "\0").view(pa.large_binary()), False


def _ranks_of_missing(array: pa.Array, placement: str) -> Iterator[Words]:
    """Whichever way the values run, NaN lies between them and the nulls."""
    if array.null_count or pa.types.is_floating(array.type):
        ranks = np.asarray(array.is_null(nan_is_null=True)).astype(np.uint64) + np.asarray(array.is_null())
        yield ranks if placement == "at_end" else 2 - ranks


def _words(array: pa.Array) -> Iterator[Words]:
    """Unsigned integers that order the values, the weightiest first."""
    if is_bytes(array.type):
        filled = array.fill_null(bytes(PREFIX_BYTES))
        data = np.frombuffer(filled.buffers()[2], ">u8", len(array) * PREFIX_BYTES // 8)
        yield from (words.astype(np.uint64) for words in data.reshape(len(array), -1).T)
        return
    values = np.asarray(array.fill_null(0))
    if values.dtype.kind == "f":
        bits = (np.where(np.isnan(values), 0, values) + 0.0).view(np.int64)  # Adding turns -0.0 into 0.0.
        values = bits ^ (bits >> 63 & np.iinfo(np.int64).max)
    yield values.astype(np.uint64) ^ np.uint64((values.dtype.kind == "i") << 63)
