"""Filter by a pyarrow expression, reading only the columns that it names."""

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import acero

from loadstone.dataset.operations.derived import computed
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, some


def verdicts(view: View, expression: pc.Expression) -> pa.ChunkedArray:
    empty = view.read(range(0))
    try:
        kind = _evaluate(empty, expression).schema.types[0]
    except pa.ArrowException as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(f"Cannot filter by {expression} over the columns {some(view.features)}: {reason}") from None
    if kind != pa.bool_():
        raise UsageError(f"The expression {expression} gives {kind}, and filter needs booleans. Compare it to a value.")
    tables = computed(view.project(_needed(empty, expression)), lambda table: _evaluate(table, expression))
    chunks = [chunk.fill_null(False) for table in tables for chunk in table.column(0).chunks]
    return pa.chunked_array(chunks, pa.bool_())


def _needed(empty: pa.Table, expression: pc.Expression) -> list[str]:
    """An expression does not list its fields, so each column in its text is tried for whether it can be left out."""
    text, names = str(expression), list(empty.column_names)
    mentioned = empty.select([name for name in names if name in text])
    if "FieldPath(" in text or not _binds(mentioned, expression):
        return names
    return [name for name in mentioned.column_names if not _binds(mentioned.drop_columns(name), expression)]


def _evaluate(table: pa.Table, expression: pc.Expression) -> pa.Table:
    steps = [
        acero.Declaration("table_source", acero.TableSourceNodeOptions(table)),
        acero.Declaration("project", acero.ProjectNodeOptions([expression])),
    ]
    return acero.Declaration.from_sequence(steps).to_table(use_threads=False)


def _binds(table: pa.Table, expression: pc.Expression) -> bool:
    try:
        _evaluate(table, expression)
    except pa.ArrowInvalid:
        return False
    return True
