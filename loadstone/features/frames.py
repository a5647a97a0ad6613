"""pandas' values as Arrow's. Arrow guesses the type of a column of objects, and so would turn True into 1.0."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.errors import DataError, UsageError, brief
from loadstone.features.encode import from_values
from loadstone.features.nested import fields_of
from loadstone.features.types import Feature


def from_series(series: Any, wanted: Feature | None) -> pa.Array | pa.ChunkedArray:
    """In pandas, NaN stands for a missing value."""
    if not _holds_objects(series.dtype):
        try:
            return pa.array(series.copy())
        except pa.ArrowException:  # Such as categories of mixed types.
            series = series.astype(object)
    cells = series.to_numpy(copy=True)
    cells[np.asarray(series.isna())] = None
    values = cells.tolist()
    array = from_values(values, wanted)
    # Within lists and dicts, it is a number wherever it stands among numbers.
    return from_values(_without_nan(values)) if wanted is None and "arrow.json" in str(array.type) else array


def from_frame(frame: Any, wanted: Mapping[str, Feature] | None, preserve_index: bool | None) -> pa.Table:
    if not hasattr(frame, "isetitem"):
        raise UsageError(f"Expected a pandas DataFrame, not {brief(type(frame).__name__)}.")
    objects = {at: frame.iloc[:, at] for at, dtype in enumerate(frame.dtypes) if _holds_objects(dtype)}
    plain = frame.copy()  # Arrow would share its numbers, which may be changed later.
    plain.index = frame.index.copy(deep=True)
    for at in objects:
        plain.isetitem(at, False)
    try:
        table = pa.Table.from_pandas(plain, preserve_index=preserve_index)
    except (pa.ArrowException, ValueError) as error:
        raise DataError(f"Cannot store this DataFrame: {'; '.join(map(str, error.args))}.") from None
    names = table.column_names
    named = {names[at]: series for at, series in objects.items()}
    exact = fields_of(named, lambda name: from_series(named[name], (wanted or {}).get(name)))
    return pa.table([exact.get(name, column) for name, column in zip(names, table.columns, strict=True)], names)


def _holds_objects(dtype: Any) -> bool:
    return isinstance(dtype, np.dtypes.ObjectDType)


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_without_nan, value))
    return None if isinstance(value, float) and value != value else value
