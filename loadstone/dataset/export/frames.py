"""Rows as Python values, as frames and as an Arrow stream. Json is parsed, and nothing else is decoded."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from loadstone.collector import collector_paused
from loadstone.dataset.arguments import at_least
from loadstone.dataset.views.many_rows import to_columns, to_rows, to_values
from loadstone.dataset.views.view import View
from loadstone.errors import DataError
from loadstone.extras import require
from loadstone.features import Features, feature_of
from loadstone.features.buffers import numbers_of
from loadstone.features.types import decoder_of
from loadstone.threads import ordered_map

DEFAULT_BATCH_ROWS = 1000


def tables_of(view: View) -> Iterator[pa.Table]:
    """All rows. Those that must be gathered come in pieces, from several threads."""
    if not len(view) or all(isinstance(rows, range) for _, rows in view.groups):
        return iter([view.read()])
    rows, size = range(len(view)), view.read_size
    return ordered_map(view.read, (rows[start : start + size] for start in rows[::size]))


def reader(view: View) -> pa.RecordBatchReader:
    if all(isinstance(rows, range) for _, rows in view.groups):
        return view.read().replace_schema_metadata(view.features.arrow_schema.metadata).to_reader()
    batches = (batch for span in view.spans() for batch in view.read(span).to_batches())
    return pa.RecordBatchReader.from_batches(view.features.arrow_schema, batches)


def converted(view: View, convert: Callable[[pa.Table], Any], batched: bool, batch_size: int | None) -> Any:
    if not batched:
        return convert(pa.concat_tables(tables_of(view)) if view.features else view.read())
    size = DEFAULT_BATCH_ROWS if batch_size is None else at_least(1, "batch_size", batch_size)
    return map(convert, view.batches(size))


def _stored(schema: Any) -> Features:
    return Features({field.name: feature_of(field.type) for field in schema})


@collector_paused()
def to_list(view: View) -> list[dict[str, Any]]:
    return list(to_rows(tables_of(view), _stored(view.features.type)))


def to_dict(table: pa.Table) -> dict[str, list[Any]]:
    return to_columns(table, _stored(table.schema))


@collector_paused()
def to_pandas(table: pa.Table) -> Any:
    pandas = require("pandas")
    columns = zip(table.column_names, table.columns, strict=True)
    exact = {name: values for name, column in columns if (values := _exact(column, pandas)) is not None}
    plain = table.select([name for name in table.column_names if name not in exact]) if exact else table
    frame = plain.to_pandas(integer_object_nulls=True, split_blocks=False)
    return pandas.concat([frame, pandas.DataFrame(exact, copy=False)], axis=1)[table.column_names] if exact else frame


def to_pandas_column(column: pa.ChunkedArray, pandas: Any) -> Any:
    """One column of `to_pandas`, as a Series or as one of pandas' own arrays."""
    values = _exact(column, pandas)
    return column.to_pandas(integer_object_nulls=True) if values is None else values


def _exact(column: pa.ChunkedArray, pandas: Any) -> Any:
    """The column in a type that keeps its values, where Arrow's usual choice would not. Otherwise None."""
    if pa.types.is_integer(column.type):
        if not column.null_count:
            return None
        array = column.combine_chunks()
        return pandas.arrays.IntegerArray(numbers_of(array).copy(), numbers_of(array.is_null()))
    if decoder_of(feature := feature_of(column.type)):
        return pandas.Series(to_values(column, feature), dtype=object)
    return pandas.arrays.ArrowExtensionArray(column) if _is_blurred(column) else None


def _is_blurred(column: pa.ChunkedArray, nested: bool = False) -> bool:
    """Whether NumPy's and Python's types would merge NaN with null, or drop nanoseconds or a time zone."""
    import pyarrow.compute as pc

    kind = column.type
    if pa.types.is_struct(kind):
        return any(_is_blurred(field, True) for field in column.flatten())
    if pa.types.is_nested(kind):
        return _is_blurred(pc.list_flatten(column), True)
    if pa.types.is_floating(kind):
        return bool(column.null_count and (nested or pc.any(pc.is_nan(column.cast(pa.float64()))).as_py()))
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        return nested and (kind.unit == "ns" or bool(getattr(kind, "tz", None)))
    return bool(kind == pa.time64("ns"))


def to_polars(table: pa.Table, schema_overrides: Mapping[str, Any] | None, rechunk: bool) -> Any:
    polars = require("polars")
    for field in table.schema:
        if "decimal256" in str(field.type):
            raise DataError(f"Polars has no type for the column {field.name!r}, {field.type}. Cast it to a string.")

    def frame(part: pa.Table) -> Any:
        return polars.from_arrow(part, schema_overrides=schema_overrides, rechunk=False)

    whole = frame(table)
    return whole.rechunk() if rechunk else whole


def sql_frame(view: View) -> Any:
    """Values that database drivers lack types for are text, as in CSV."""
    from loadstone.dataset.export.spelling import plain_texts

    table = pa.concat_tables(tables_of(view))
    for at, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        kind, types = field.type, pa.types
        exotic = types.is_nested(kind) or types.is_decimal(kind) or types.is_time(kind) or isinstance(kind, pa.JsonType)
        if exotic or (types.is_timestamp(kind) and kind.unit == "ns"):
            texts = pa.chunked_array(list(map(plain_texts, column.chunks)), pa.large_string())
            table = table.set_column(at, field.name, texts)
        elif types.is_duration(kind):
            table = table.set_column(at, field.name, column.cast(pa.int64()))
    return to_pandas(table)
