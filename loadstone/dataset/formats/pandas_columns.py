"""Arrow's columns as pandas' arrays, in types that keep their values."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.views.many_rows import to_values
from loadstone.extras import require
from loadstone.features import Feature, arrow_type
from loadstone.features.buffers import as_numpy, is_valid
from loadstone.features.dtypes import is_list, is_number, is_text
from loadstone.features.types import decoder_of

pandas = require("pandas")

# Going through a Series takes a while, and gains only by sharing the texts that repeat.
_MANY_ROWS = 4096


def converter_of(feature: Feature) -> Callable[[pa.ChunkedArray], Any]:
    """What makes an array, of NumPy's or of pandas' own, from a column."""
    if decoder_of(feature):
        return lambda column: np.fromiter(to_values(column, feature), object, len(column))
    return _converter_of_type(arrow_type(feature))


@cache
def _converter_of_type(kind: pa.DataType) -> Callable[[pa.ChunkedArray], Any]:
    if is_text(kind) and hasattr(text := pandas.Series([""]).dtype, "__from_arrow__"):
        return text.__from_arrow__  # type: ignore[no-any-return]
    if is_number(kind):
        return partial(_numbers, np.dtype(kind.to_pandas_dtype()))
    return partial(_nested, "string" in str(kind)) if pa.types.is_nested(kind) and _is_plain(kind) else _others


def _numbers(dtype: np.dtype, column: pa.ChunkedArray) -> Any:
    chunks = column.chunks
    numbers = np.concatenate([as_numpy(chunk, dtype) for chunk in chunks if len(chunk)] or [np.empty(0, dtype)])
    if not column.null_count:
        return numbers
    missing = ~np.concatenate(list(map(is_valid, chunks)))
    if numbers.dtype.kind != "f":
        return pandas.arrays.IntegerArray(numbers, missing)
    if (np.isnan(numbers) > missing).any():
        return pandas.arrays.ArrowExtensionArray(column)
    np.putmask(numbers, missing, np.nan)
    return numbers


def _nested(has_texts: bool, column: pa.ChunkedArray) -> Any:
    is_quick = (len(column) < _MANY_ROWS or not has_texts) and all(map(_lacks_no_number, column.chunks))
    return column.to_numpy() if is_quick else _others(column)


def _others(column: pa.ChunkedArray) -> Any:
    if _is_blurred(column):
        return pandas.arrays.ArrowExtensionArray(column)
    series = column.to_pandas(integer_object_nulls=True)
    is_numpy = isinstance(series.dtype, np.dtype) and series.dtype.kind not in "mM"
    return np.require(series.array, requirements="W") if is_numpy else series.array


def _is_plain(kind: pa.DataType) -> bool:
    """Whether it is made of text, numbers and booleans alone."""
    if pa.types.is_nested(kind):
        return all(_is_plain(kind.field(at).type) for at in range(kind.num_fields))
    return is_text(kind) or is_number(kind) or kind in (pa.bool_(), pa.null())


def _lacks_no_number(array: pa.Array) -> bool:
    """Whether no number or boolean in it is null."""
    if is_list(kind := array.type):
        return _lacks_no_number(array.values)
    if isinstance(kind, pa.StructType):
        return all(map(_lacks_no_number, array.flatten()))
    return not array.null_count or is_text(kind)


def _is_blurred(column: pa.ChunkedArray, nested: bool = False) -> bool:
    """Whether NumPy's and Python's types would merge NaN with null, or drop nanoseconds or a time zone."""
    kind = column.type
    if pa.types.is_struct(kind):
        return any(_is_blurred(field, True) for field in column.flatten())
    if pa.types.is_nested(kind):
        return _is_blurred(pc.list_flatten(column), True)
    if pa.types.is_floating(kind):
        return bool(column.null_count)
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return nested and (kind.unit == "ns" or bool(getattr(kind, "tz", None)))
    return bool(kind == pa.time64("ns"))
