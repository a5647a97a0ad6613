"""Formats whose batches are tables. A row is a table of one row."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.collector import collector_paused
from loadstone.dataset.formats.base import BatchReader, Formatter
from loadstone.dataset.views.many_rows import CONVERT_ROWS
from loadstone.dataset.views.single_rows import Reader
from loadstone.dataset.views.table import Rows, as_indices, pick
from loadstone.dataset.views.view import View
from loadstone.errors import DataError
from loadstone.extras import require
from loadstone.features import Features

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


def to_polars(table: pa.Table, schema_overrides: Mapping[str, Any] | None, rechunk: bool) -> Any:
    if "decimal256" in str(pa.struct(table.schema)):
        for field in (field for field in table.schema if "decimal256" in str(field.type)):
            raise DataError(f"Polars has no type for the column {field.name!r}, {field.type}. Cast it to a string.")
    frame = require("polars").from_arrow(table, schema_overrides=schema_overrides, rechunk=False)
    return frame.rechunk() if rechunk else frame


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
    """Frames are put together from their columns' arrays, which skips most of pandas' set-up."""

    def __init__(self, features: Features) -> None:
        from loadstone.dataset.formats.pandas_columns import converter_of, pandas

        super().__init__(features)
        self._pandas = pandas
        self._array_makers = list(map(converter_of, features.values()))
        self._names = pandas.Index(list(features))
        self._places = list(np.arange(len(features))[:, None])
        self._from_blocks = None
        if int(pandas.__version__.partition(".")[0]) >= 3:
            self._from_blocks = require("pandas.api.internals").create_dataframe_from_blocks

    def batch(self, table: pa.Table) -> Any:
        with collector_paused():
            return self._frame(self._arrays(table), len(table))

    def column(self, table: pa.Table) -> Any:
        [array] = self._arrays(table)
        return self._pandas.Series(array, dtype=array.dtype, name=table.column_names[0], copy=False)

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        step = 1 if self.decodes else CONVERT_ROWS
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
        return [make(column) for make, column in zip(self._array_makers, table.columns, strict=True)]


def _stacked(blocks: list[tuple[Any, Any]]) -> list[Any]:
    """Blocks and their places, with NumPy's arrays of each dtype in one."""
    alike = defaultdict(list)
    for at, (block, places) in enumerate(blocks):
        alike[block.dtype.char if isinstance(block, np.ndarray) else at].append((block, places))
    return [tuple(map(np.concatenate, zip(*each, strict=True))) if each[1:] else each[0] for each in alike.values()]


def _is_time(array: Any) -> bool:
    return type(array).__name__ in ("DatetimeArray", "TimedeltaArray")
