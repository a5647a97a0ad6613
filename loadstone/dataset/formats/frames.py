"""Formats whose batches are tables. A row is a table of one row."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.export.frames import to_pandas_column, to_polars
from loadstone.dataset.formats.base import BatchReader, Formatter
from loadstone.dataset.views.many_rows import CONVERT_ROWS, to_values
from loadstone.dataset.views.single_rows import Reader
from loadstone.dataset.views.table import Rows, as_indices, pick
from loadstone.dataset.views.view import View
from loadstone.extras import require
from loadstone.features import Features
from loadstone.features.dtypes import is_list, is_number, is_text
from loadstone.features.types import decoder_of

# Up to this size, a copy costs less than the overheads that it saves.
_SMALL_ROWS = 4096
_SLICED_ROWS = 128
# pandas warns of a frame with more blocks than this.
_MOST_BLOCKS = 100


class ArrowFormatter(Formatter):
    tabular = True

    def batch(self, table: pa.Table) -> Any:
        return table

    def column(self, table: pa.Table) -> Any:
        return table.column(0)

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        return (table.slice(at, 1) for table in tables for at in range(len(table)))

    def row_reader(self, view: View) -> Reader:
        if not view.is_one_table:
            return lambda index: self.batch(view.read(range(index, index + 1)))
        [(table, rows)] = view.groups
        return lambda index: self.batch(pa.Table.from_batches([table.row(rows[index])]))

    def batch_reader(self, view: View) -> BatchReader:
        return (_SlicingReader if type(self) is ArrowFormatter and view.is_one_table else BatchReader)(self, view)


class _SlicingReader(BatchReader):
    """A few scattered rows are a chunk each, and are not copied."""

    def batch(self, rows: Rows) -> Any:
        if isinstance(rows, range) or not 0 < len(rows) <= _SLICED_ROWS:
            return self.view.read(rows)
        [(table, selected)] = self.view.groups
        return pa.Table.from_batches(map(table.row, as_indices(pick(selected, rows)).tolist()))


class PolarsFormatter(ArrowFormatter):
    def __init__(self, features: Features) -> None:
        super().__init__(features)
        self._polars = require("polars")
        self._quick = bool(features) and "decimal256" not in str(features.type)

    def batch(self, table: pa.Table) -> Any:
        if not (self._quick and 0 < len(table) <= _SMALL_ROWS):
            return to_polars(table, None, rechunk=False)
        # Copied, as Polars would convert all that lies behind a slice. Disguised, as it is slower with pyarrow's types.
        batch = pa.concat_batches(table.to_batches())
        return self._polars.DataFrame(SimpleNamespace(__arrow_c_array__=batch.__arrow_c_array__))

    def column(self, table: pa.Table) -> Any:
        return self.batch(table).to_series()

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        return (frame.slice(at, 1) for frame in map(self.batch, tables) for at in range(len(frame)))


class PandasFormatter(ArrowFormatter):
    """The frames of `to_pandas`, with media decoded, and put together from parts so as to skip most of its set-up."""

    def __init__(self, features: Features) -> None:
        super().__init__(features)
        self._pandas = pandas = require("pandas")
        self._decoded = {name for name, feature in features.items() if decoder_of(feature)}
        self._names = pandas.Index(list(features))
        self._places = list(np.arange(len(features))[:, None])
        self._text = pandas.Series([""]).dtype
        self._from_blocks = None
        if int(pandas.__version__.partition(".")[0]) >= 3:
            self._from_blocks = require("pandas.api.internals").create_dataframe_from_blocks

    def batch(self, table: pa.Table) -> Any:
        return self._frame(self._arrays(table), len(table))

    def column(self, table: pa.Table) -> Any:
        [array] = self._arrays(table)
        return self._pandas.Series(array, dtype=array.dtype, name=table.column_names[0], copy=False)

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        step = 1 if self._decoded else CONVERT_ROWS
        for piece in (table.slice(start, step) for table in tables for start in range(0, len(table), step)):
            arrays = self._arrays(piece)
            yield from (self._frame([array[at : at + 1] for array in arrays], 1) for at in range(len(piece)))

    def _frame(self, arrays: list[Any], length: int) -> Any:
        pandas, index = self._pandas, self._pandas.RangeIndex.from_range(range(length))
        if self._from_blocks is None:
            columns = (pandas.Series(array, index, array.dtype) for array in arrays)
            return pandas.DataFrame(dict(zip(self.features, columns, strict=True)), index)
        # pandas keeps NumPy's arrays and its own times in two dimensions, and other arrays in one.
        blocks = [array[None] if isinstance(array, np.ndarray) or _is_time(array) else array for array in arrays]
        placed = list(zip(blocks, self._places, strict=True))
        return self._from_blocks(_stacked(placed) if len(placed) > _MOST_BLOCKS else placed, index, self._names.view())

    def _arrays(self, table: pa.Table) -> list[Any]:
        return list(map(self._array, table.column_names, table.columns))

    def _array(self, name: str, column: pa.ChunkedArray) -> Any:
        if name in self._decoded:
            return np.fromiter(to_values(column, self.features[name]), object, len(column))
        if is_text(column.type) and hasattr(self._text, "__from_arrow__"):
            return self._text.__from_arrow__(column)
        if all(map(_is_ordinary, column.chunks)):
            return np.require(column.to_numpy(), requirements="W")
        if pa.types.is_floating(column.type) and np.isnan(floats := column.to_numpy()).sum() == column.null_count:
            return np.require(floats, requirements="W")
        series = to_pandas_column(column, self._pandas)
        if not isinstance(series, self._pandas.Series):
            return series
        return (
            series.to_numpy(copy=True)
            if series.dtype.kind not in "mM" and isinstance(series.dtype, np.dtype)
            else series.array
        )


def _stacked(blocks: list[tuple[Any, Any]]) -> list[Any]:
    """Blocks and their places, with NumPy's arrays of each dtype in one."""
    alike = defaultdict(list)
    for at, (block, places) in enumerate(blocks):
        alike[str(block.dtype) if isinstance(block, np.ndarray) else at].append((block, places))
    return [tuple(map(np.concatenate, zip(*each, strict=True))) if each[1:] else each[0] for each in alike.values()]


def _is_time(array: Any) -> bool:
    return type(array).__name__ in ("DatetimeArray", "TimedeltaArray")


def _is_ordinary(array: pa.Array) -> bool:
    """Whether it is made of text, and of numbers and booleans without nulls, which NumPy holds as they are."""
    if is_list(kind := array.type):
        return _is_ordinary(array.values)
    if isinstance(kind, pa.StructType):
        return all(map(_is_ordinary, array.flatten()))
    return is_text(kind) or (not array.null_count and (is_number(kind) or pa.types.is_boolean(kind)))
