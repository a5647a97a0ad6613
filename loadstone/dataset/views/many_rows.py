"""Convert many rows to Python at once."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, repeat
from operator import call, methodcaller
from typing import Any

import pyarrow as pa

from loadstone.dataset.views.tokens import to_pylist
from loadstone.features import Feature, List
from loadstone.features.types import Decoder, decoder_of

# Few enough Python objects to stay in the processor's cache, and to be freed before the garbage collector sees them.
CONVERT_ROWS = 256
CONVERT_BYTES = 1 << 20
_WIDEST_LITERAL = 64
_TO_PYLIST = methodcaller("to_pylist")


def to_values(column: pa.Array | pa.ChunkedArray, feature: Feature) -> list[Any]:
    return values_maker(feature)(column)


def values_maker(feature: Feature) -> Callable[[pa.Array | pa.ChunkedArray], list[Any]]:
    if decode := decoder_of(feature):
        return lambda column: list(_decoded(column.to_pylist(), decode))
    return _undecoded_maker(feature)


def _undecoded_maker(feature: Feature) -> Callable[[pa.Array | pa.ChunkedArray], list[Any]]:
    return to_pylist if isinstance(feature, List) else _TO_PYLIST


def rows_to_convert(row_bytes: float) -> int:
    return max(1, min(CONVERT_ROWS, int(CONVERT_BYTES / (row_bytes + 1))))


def lazy_values(column: pa.ChunkedArray, feature: Feature) -> Iterable[Any]:
    """As `to_values`, but each is decoded only when it is reached."""
    return _decoded(to_pylist(column), decoder_of(feature))


def to_rows(tables: Iterable[pa.Table], features: Mapping[str, Feature]) -> Iterator[dict[str, Any]]:
    """The rows of tables whose columns are `features` in order. Each is decoded only when it is reached."""
    decoders = [decoder_of(feature) for feature in features.values()]
    makers, zip_rows = list(map(_undecoded_maker, features.values())), _row_zipper(len(features))

    def runs(batch: pa.RecordBatch) -> Iterator[Iterator[dict[str, Any]]]:
        arrays, length = batch.columns, batch.num_rows
        if not arrays:
            yield ({} for _ in range(length))
            return
        step = rows_to_convert(batch.nbytes / length) if length > 1 else 1
        for start in range(0, length, step):
            parts = arrays if length <= step else [array.slice(start, step) for array in arrays]
            columns = map(call, makers, parts, strict=True)
            yield zip_rows(features, map(_decoded, columns, decoders, strict=True) if any(decoders) else columns)

    return chain.from_iterable(run for table in tables for batch in table.to_batches() for run in runs(batch))


def zip_rows(columns: Mapping[str, Iterable[Any]], length: int) -> Iterator[dict[str, Any]]:
    return _row_zipper(len(columns))(columns, columns.values()) if columns else ({} for _ in range(length))


def _decoded(values: list[Any], decode: Decoder | None) -> Iterable[Any]:
    return values if decode is None else (None if value is None else decode(value) for value in values)


@cache
def _row_zipper(width: int) -> Callable[[Iterable[str], Iterable[Iterable[Any]]], Iterator[dict[str, Any]]]:
    """A function from names and columns to rows. A dict literal is three times as fast as `dict(zip(...))`."""
    if not 0 < width <= _WIDEST_LITERAL:
        return lambda names, columns: map(dict, map(zip, repeat(names), zip(*columns, strict=True)))
    keys, values = (",".join(f"{letter}{at}" for at in range(width)) for letter in "kv")
    items = ",".join(f"k{at}:v{at}" for at in range(width))
    # The source is made of numbers alone: the names come in as arguments.
    zipper = eval(f"lambda {keys},columns: ({{{items}}} for {values}, in zip(*columns))")
    return lambda names, columns: zipper(*names, columns)
