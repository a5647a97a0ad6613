"""Apply a function to one run of rows, with no thought of caches or tasks. Streams share this with datasets."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.mapping.call import TABLE_FORMATS, Call, Called, call_on, name_rows
from loadstone.dataset.mapping.lazy import Input
from loadstone.dataset.mapping.merge import BadResult, Produced, merge
from loadstone.dataset.mapping.settling import conform, outline, settle
from loadstone.errors import brief
from loadstone.features import Features

__all__ = ["Call", "filter_table", "map_table", "mask", "produce"]

Mask = np.ndarray[tuple[int, ...], np.dtype[np.bool_]]


def map_table(
    call: Call, table: pa.Table, features: Features, first_index: int = 0, rank: int | None = None
) -> tuple[pa.Table, Features, dict[str, list[Any]]]:
    """The result for a table, its types, and those of its columns that are at hand as Python values.

    The table may hold many batches: only its last may be short.
    """
    called = call_on(call, _input(table, features, first_index), rank, watch=True)
    produced = merge(call, called)
    called.cells.release()
    result = settle(call, features, [outline(call, features, produced)]).features

    def read(name: str) -> pa.ChunkedArray | None:
        return table.column(name) if name in features else None

    cells = called.cells
    passed = (produced.names or ()) if cells.watch and call.format.type is None and not call.batch_size else ()
    same = [
        name for name in passed if name in cells and name not in produced.columns and result[name] == features[name]
    ]
    converted = {name: cells[name] for name in same}
    return conform(produced.names, produced.columns, produced.length, read, result), result, converted


def filter_table(
    call: Call, table: pa.Table, features: Features, first_index: int = 0, rank: int | None = None
) -> Mask:
    """Which rows of a table to keep."""
    return mask(call, _input(table, features, first_index), rank)


def _input(table: pa.Table, features: Features, first_index: int) -> Input:
    return Input(features, range(first_index, first_index + table.num_rows), table.column)


def produce(call: Call, source: Input, rank: int | None) -> Produced:
    """The columns that a function of `map` makes or changes."""
    called = call_on(call, source, rank, watch=True)
    produced = merge(call, called)
    called.cells.release()
    return produced


def mask(call: Call, source: Input, rank: int | None) -> Mask:
    """The verdict of a function of `filter` on each row."""
    called = call_on(call, source, rank, watch=False)
    called.cells.release()
    if call.batch_size is None and call.format.type not in TABLE_FORMATS:
        return np.fromiter(called.results, bool, len(called.results))
    return np.concatenate([np.zeros(0, bool), *(_verdicts(called, at) for at in range(len(called.results)))])


def _verdicts(called: Called, at: int) -> Mask:
    result, rows = called.results[at], called.rows(at)
    if isinstance(result, pa.Scalar):
        result = result.as_py()
    if called.cells.batch_size is None and not hasattr(result, "__len__"):
        result = [result]
    if isinstance(result, str | bytes | dict) or not hasattr(result, "__len__") or len(result) != len(rows):
        raise BadResult(
            f"The function returned {brief(result)} for {name_rows(rows)}. It must return {len(rows)} booleans, "
            "one for each row."
        )
    if hasattr(result, "__arrow_c_stream__") or isinstance(result, pa.Array):
        return np.asarray(pa.chunked_array(result).cast(pa.bool_()).fill_null(False))
    if getattr(result, "ndim", None) == 1:
        return np.asarray(result.cpu() if hasattr(result, "cpu") else result, bool)
    return np.fromiter(result, bool, len(rows))
