"""Apply a function to one run of rows, with no thought of caches or tasks. Streams share this with datasets."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loadstone.dataset.mapping.call import TABLE_FORMATS, Call, Called, call_on, name_rows
from loadstone.dataset.mapping.lazy import Input
from loadstone.dataset.mapping.merge import BadResult, Produced, merge
from loadstone.dataset.mapping.objects import Objects
from loadstone.dataset.mapping.settling import conform, outline, settle
from loadstone.errors import brief
from loadstone.features import Feature, Features
from loadstone.features.infer import NULL

__all__ = ["Call", "map_table", "mask", "produce", "store"]

Mask = np.ndarray[tuple[int, ...], np.dtype[np.bool_]]


class MappedTable(NamedTuple):
    table: pa.Table
    features: Features
    converted: dict[str, list[Any]]
    """Those of the table's columns that are at hand as Python values."""
    objects: dict[str, Objects]


def map_table(call: Call, source: Input, keep_objects: bool) -> MappedTable:
    """The whole result for some rows. They may be many batches: only the last may be short."""
    called = call_on(call, source, None, watch=True, keep_objects=keep_objects)
    produced, cells, given = merge(call, called, keep_objects), called.cells, source.features
    cells.release()
    names = given if produced.names is None else produced.names
    objects = {name: each for name, each in source.objects.items() if name in names and name not in produced.columns}
    for name, each in produced.objects.items():
        former = source.objects[name].feature if name in source.objects else given.get(name)
        objects[name] = each._replace(feature=former)
    nulls = dict.fromkeys(objects, NULL)
    result = settle(call, Features(given | nulls) if nulls else given, [outline(call, given, produced)]).features
    result = Features(result | nulls) if nulls else result

    def read(name: str) -> pa.ChunkedArray | None:
        return source.read(name) if name in given and name not in objects else None

    passed = (produced.names or ()) if cells.watch and call.format.type is None and not call.batch_size else ()
    converted = {
        name: cells[name]
        for name in passed
        if name in cells and name not in produced.columns and name not in objects and result[name] == given[name]
    }
    table = conform(produced.names, produced.columns, produced.length, read, result)
    return MappedTable(table, result, converted, objects)


def store(name: str, objects: Objects) -> tuple[pa.ChunkedArray, Feature]:
    """The column and type that `map` makes of these values."""
    typed = Features({} if objects.feature is None else {name: objects.feature})
    rows = range(len(objects.values))
    call = Call(lambda _: {name: objects.values}, len(rows), features=typed if objects.is_declared else None)
    mapped = map_table(call, Input(typed, rows, lambda _: pa.chunked_array([pa.nulls(len(rows))])), False)
    return mapped.table[name], mapped.features[name]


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
