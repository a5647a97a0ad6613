"""The length of each row, for grouping, token budgets and packing."""

import numpy as np
import pyarrow as pa

from loadstone.dataset.formats.runs import Layout
from loadstone.dataset.views.table import Indices
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError
from loadstone.features import Features
from loadstone.features.buffers import numbers_of
from loadstone.features.dtypes import is_list, is_text


def token_column(features: Features) -> str | None:
    """`input_ids`, or else the first list of numbers, preferably one whose length varies."""
    layouts = {field.name: Layout.of(field.type) for field in features.type}
    lists = {name: layout for name, layout in layouts.items() if layout and (layout.ragged or layout.shape)}
    return min(lists, key=lambda name: (name != "input_ids", not lists[name].ragged), default=None)


def row_lengths(view: View, name: str) -> Indices:
    """The sizes of a column's lists or texts, which are not read, or its integers."""
    import pyarrow.compute as pc

    [(table, rows)] = view.project([name]).groups
    kind = table.schema.types[0]
    if not (is_list(kind) or is_text(kind) or pa.types.is_integer(kind)):
        raise UsageError(f"length_column must hold lists, text or integers, but {name!r} holds {kind}.")
    column = table.read(rows if isinstance(rows, range) else range(len(table))).column(0)
    if not pa.types.is_integer(kind):
        column = pc.list_value_length(column) if is_list(kind) else pc.binary_length(column)
    lengths = numbers_of(column.cast(pa.int64()).fill_null(0).combine_chunks())
    return np.asarray(lengths if isinstance(rows, range) else lengths[rows])
