"""Formats whose batches are tables. A row is a table of one row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from loadstone.dataset.cells import Reader
from loadstone.dataset.formats.base import Formatter
from loadstone.dataset.python import to_values
from loadstone.dataset.view import View
from loadstone.extras import require
from loadstone.features import Features
from loadstone.features.types import decoder_of


class ArrowFormatter(Formatter):
    tabular = True

    def batch(self, table: pa.Table) -> Any:
        return table

    def column(self, table: pa.Table) -> Any:
        return self.batch(table)[table.column_names[0]]

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        return (self.batch(table.slice(at, 1)) for table in tables for at in range(len(table)))

    def row_reader(self, view: View) -> Reader:
        return lambda index: self.batch(view.read(range(index, index + 1)))


class PandasFormatter(ArrowFormatter):
    def __init__(self, features: Features) -> None:
        super().__init__(features)
        self._pandas = require("pandas")

    def batch(self, table: pa.Table) -> Any:
        frame = table.to_pandas(integer_object_nulls=True)
        for name in table.column_names:
            if decoder_of(self.features[name]):
                frame[name] = self._pandas.Series(to_values(table[name], self.features[name]), dtype=object)
        return frame


class PolarsFormatter(ArrowFormatter):
    def __init__(self, features: Features) -> None:
        super().__init__(features)
        self._polars = require("polars")

    def batch(self, table: pa.Table) -> Any:
        return self._polars.DataFrame(table)

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        return (frame.slice(at, 1) for frame in map(self.batch, tables) for at in range(len(frame)))
