"""`output_all_columns`: some columns in a format, and the rest as Python's values."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from loadstone.dataset.formats.base import BatchReader, Formatter
from loadstone.dataset.views.single_rows import Reader
from loadstone.dataset.views.table import Rows
from loadstone.dataset.views.view import View
from loadstone.features import Features


class PartlyFormatter(Formatter):
    def __init__(self, features: Features, chosen: Formatter) -> None:
        super().__init__(features)
        rest = Formatter(Features((name, kind) for name, kind in features.items() if name not in chosen.features))
        self.parts = chosen, rest

    def batch(self, table: pa.Table) -> Any:
        return _merged(*(part.batch(table.select(list(part.features))) for part in self.parts))

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        for table in tables:
            yield from map(
                _merged, *(part.rows([table.select(list(part.features))]) for part in self.parts), strict=True
            )

    def row_reader(self, view: View) -> Reader:
        chosen, rest = (part.row_reader(view.project(list(part.features))) for part in self.parts)
        return lambda index: _merged(chosen(index), rest(index))

    def batch_reader(self, view: View) -> BatchReader:
        return _PartlyReader(self, view)


class _PartlyReader(BatchReader):
    def __init__(self, formatter: PartlyFormatter, view: View) -> None:
        self._parts = [part.batch_reader(view.project(list(part.features))) for part in formatter.parts]

    def batch(self, rows: Rows) -> Any:
        return _merged(*(part.batch(rows) for part in self._parts))

    def rows(self, rows: Rows) -> Sequence[Any]:
        return list(map(_merged, *(part.rows(rows) for part in self._parts), strict=True))


def _merged(chosen: Any, rest: dict[str, Any]) -> dict[str, Any]:
    """What a transform made wins over a stored column of the same name."""
    return {**chosen, **rest, **chosen}
