"""A user's function as a format. It always gets a batch, even for one row."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from loadstone.dataset.formats.base import BatchReader, Formatter
from loadstone.dataset.views.single_rows import Reader
from loadstone.dataset.views.table import Rows
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, brief
from loadstone.features import Features


class TransformFormatter(Formatter):
    def __init__(self, features: Features, transform: Callable[[dict[str, list[Any]]], Any] | None = None) -> None:
        if not callable(transform):
            raise UsageError(f"A transform is a function of a batch, not {brief(transform)}.")
        super().__init__(features)
        self.transform = transform

    def batch(self, table: pa.Table) -> Any:
        return self.transform(super().batch(table))

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        # Under `map`, a StopIteration from the transform would pass for the end of the rows.
        return (self._row(row) for row in super().rows(tables))

    def row_reader(self, view: View) -> Reader:
        read = super().row_reader(view)
        return lambda index: self._row(read(index))

    def batch_reader(self, view: View) -> BatchReader:
        return _TransformReader(self, view)

    def _row(self, row: dict[str, Any]) -> dict[str, Any]:
        return _rows_of(self.transform({name: [value] for name, value in row.items()}), 1)[0]


class _TransformReader(BatchReader):
    def __init__(self, formatter: TransformFormatter, view: View) -> None:
        self._transform, self._plain = formatter.transform, Formatter(view.features).batch_reader(view)

    def batch(self, rows: Rows) -> Any:
        return self._transform(self._plain.batch(rows))

    def rows(self, rows: Rows) -> Sequence[Any]:
        return _rows_of(self.batch(rows), len(rows))


def _rows_of(batch: Any, length: int) -> list[dict[str, Any]]:
    if type(batch) is not dict and not isinstance(batch, Mapping):
        raise UsageError(f"To give rows, a transform must return a dict of columns, not {brief(batch)}.")
    rows: list[dict[str, Any]] = [{} for _ in range(length)]
    for name, values in batch.items():
        if not hasattr(values, "__len__") or isinstance(values, str) or len(values) != length:
            raise UsageError(
                f"The transform was given a batch of {length}, and must return as many values for {name!r}, "
                f"not {brief(values)}. To change the number of rows, use map(batched=True)."
            )
        for row, value in zip(rows, values, strict=True):
            row[name] = value
    return rows
