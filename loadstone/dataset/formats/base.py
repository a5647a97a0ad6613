"""What every format can do, and the default format: Python's own values."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from loadstone.collector import collector_paused
from loadstone.dataset.views.many_rows import rows_to_convert, to_rows, to_values, values_maker
from loadstone.dataset.views.single_rows import Reader, row_reader
from loadstone.dataset.views.table import Rows, as_indices
from loadstone.dataset.views.view import View
from loadstone.features import Features
from loadstone.features.types import decoder_of

# A gather pays for each block that it touches, so a few rows from each are quicker read one by one.
_FEW_PER_BLOCK = 16


class Formatter:
    """Converts tables whose columns are `features`, in order. Streams need only `batch`, `column` and `rows`."""

    tabular = False
    """Whether a batch is a table, and not a dict of columns."""

    def __init__(self, features: Features) -> None:
        self.features = features

    def batch(self, table: pa.Table) -> Any:
        makers = self._makers
        with collector_paused():
            return {name: makers[name](column) for name, column in zip(table.column_names, table.columns, strict=True)}

    def batches(self, view: View, size: int) -> Iterator[Any]:
        together = rows_to_convert(view.row_bytes) // size if type(self) is Formatter and not self.decodes else 1
        if together < 2:
            return map(self.batch, view.batches(size))
        # Cutting lists costs far less than converting small pieces of each column.
        return (
            {name: values[start : start + size] for name, values in columns.items()}
            for table in view.batches(size * together)
            for columns in [self.batch(table)]
            for start in range(0, len(table), size)
        )

    @cached_property
    def decodes(self) -> bool:
        return any(map(decoder_of, self.features.values()))

    @cached_property
    def _makers(self) -> dict[str, Callable[[pa.ChunkedArray], list[Any]]]:
        return {name: values_maker(feature) for name, feature in self.features.items()}

    def column(self, table: pa.Table) -> Any:
        """The values of a table's only column."""
        return to_values(table.column(0), self.features[table.column_names[0]])

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        return to_rows(tables, self.features)

    def row_reader(self, view: View) -> Reader:
        return row_reader(view)

    def batch_reader(self, view: View) -> BatchReader:
        return BatchReader(self, view)


class BatchReader:
    """Reads any rows of one view. Some formats have a quicker way than through an Arrow table."""

    def __init__(self, formatter: Formatter, view: View) -> None:
        self.formatter, self.view = formatter, view
        self._read_row = formatter.row_reader(view) if type(formatter) is Formatter else None
        self._few = _FEW_PER_BLOCK * max((len(group.table.blocks) + 4 for group in view.groups), default=0)

    def batch(self, rows: Rows) -> Any:
        if self._by_row(rows):
            read = self.rows(rows)
            return {name: [row[name] for row in read] for name in self.view.features}
        return self.formatter.batch(self.view.read(rows))

    def rows(self, rows: Rows) -> Sequence[Any]:
        if self._read_row and self._by_row(rows):
            return list(map(self._read_row, as_indices(rows).tolist()))
        return list(self.formatter.rows([self.view.read(rows)]))

    def _by_row(self, rows: Rows) -> bool:
        return self._read_row is not None and not isinstance(rows, range) and len(rows) <= self._few
