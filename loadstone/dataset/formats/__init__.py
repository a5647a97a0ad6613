"""Output formats: what indexing and iterating return."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from loadstone.dataset.cells import Reader, row_reader
from loadstone.dataset.python import to_columns, to_rows, to_values
from loadstone.dataset.view import View
from loadstone.features import Features


class Format(NamedTuple):
    """The arguments of `with_format`."""

    type: str | None = None
    columns: tuple[str, ...] | None = None
    output_all_columns: bool = False
    kwargs: Mapping[str, Any] | None = None

    def shown(self, names: Iterable[str]) -> list[str]:
        """The columns that this format outputs."""
        return [name for name in names if self.columns is None or self.output_all_columns or name in self.columns]

    def formatter(self, features: Features) -> Formatter:
        """`features` are those of the shown columns."""
        return Formatter(features)


class Formatter:
    """Python values. The other formats override how tables are converted."""

    def __init__(self, features: Features) -> None:
        self.features = features

    def batch(self, table: pa.Table) -> Any:
        return to_columns(table, self.features)

    def column(self, table: pa.Table) -> Any:
        """The values of a table's only column."""
        return to_values(table.column(0), self.features[table.column_names[0]])

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        return to_rows(tables, self.features)

    def row_reader(self, view: View) -> Reader:
        return row_reader(view)
