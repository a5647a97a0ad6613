"""Rows as Python values, as frames and as an Arrow stream. Json is parsed, and nothing else is decoded."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from loadstone.collector import collector_paused
from loadstone.dataset.arguments import at_least
from loadstone.dataset.formats.base import Formatter
from loadstone.dataset.formats.frames import PandasFormatter
from loadstone.dataset.views.many_rows import to_rows
from loadstone.dataset.views.view import View
from loadstone.features import Features, Value, arrow_type, feature_of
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


def _stored(view: View) -> Features:
    each = view.features.items()
    return Features({name: own if type(own) is Value else feature_of(arrow_type(own)) for name, own in each})


@collector_paused()
def to_list(view: View) -> list[dict[str, Any]]:
    return list(to_rows(tables_of(view), _stored(view)))


def dict_maker(view: View) -> Callable[[pa.Table], Any]:
    return Formatter(_stored(view)).batch


def pandas_maker(view: View) -> Callable[[pa.Table], Any]:
    return PandasFormatter(_stored(view)).batch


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
    return PandasFormatter(Features.from_arrow_schema(table.schema)).batch(table)
