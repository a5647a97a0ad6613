"""One column of a dataset, read only as far as it is used."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.arguments import column_names, out_of_bounds, row_numbers
from loadstone.dataset.cells import Reader
from loadstone.dataset.formats import Format, Formatter
from loadstone.dataset.view import View
from loadstone.features import Features, FeatureType
from loadstone.features.dtypes import is_number


class Column(Sequence[Any]):
    """What `dataset["name"]` gives: a read-only list. `column[:]` is all of it, in the dataset's format."""

    def __init__(self, view: View, format: Format) -> None:
        self._view, self._format = view, format
        [(self.name, self.feature)] = view.features.items()
        self._formatter = format.formatter(view.features)

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # type: ignore[override]
        # Tokenizers insist on a list. A real subclass would look empty to C code that reads a list's storage.
        return list

    def __len__(self) -> int:
        return len(self._view)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._field(key)
        if isinstance(key, slice) or np.ndim(key) or not hasattr(key, "__index__"):
            return self._formatter.column(self._view.read(row_numbers(key, len(self))))
        if not -len(self) <= (index := operator.index(key)) < len(self):
            raise out_of_bounds(index, len(self))
        return self._cell(index % len(self))

    @cached_property
    def _cell(self) -> Reader:
        if type(self._formatter) is Formatter:
            read = self._formatter.row_reader(self._view)
            return lambda index: read(index)[self.name]
        return lambda index: next(iter(self[index : index + 1]))

    def _field(self, name: str) -> Column:
        fields = self.feature.storage if isinstance(self.feature, FeatureType) else self.feature
        column_names(name, fields if isinstance(fields, dict) else ())
        table = self._view.read().flatten().select([f"{self.name}.{name}"]).rename_columns([name])
        return Column(View.in_memory(table, Features({name: fields[name]})), self._format._replace(columns=None))

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(self[span.start : span.stop] for span in self._view.spans())

    def tolist(self) -> list[Any]:
        """All the values, as Python's own."""
        values: list[Any] = Formatter(self._view.features).column(self._view.read())
        return values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        column = self._view.read().column(0)
        if type(self._formatter) is Formatter and is_number(column.type) and not column.null_count:
            return np.array(column, dtype)
        return np.asarray(self[:], dtype)

    def __arrow_array__(self, type: pa.DataType | None = None) -> pa.ChunkedArray:
        column = self._view.read().column(0)
        return column if type is None else column.cast(type)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence) or isinstance(other, str | bytes):
            return NotImplemented
        return len(self) == len(other) and self.tolist() == list(other)

    def __add__(self, other: list[Any]) -> list[Any]:
        return [*self, *other] if isinstance(other, list) else NotImplemented

    def __radd__(self, other: list[Any]) -> list[Any]:
        return [*other, *self] if isinstance(other, list) else NotImplemented

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return Column, (self._view, self._format)

    def __repr__(self) -> str:
        head = ", ".join(map(repr, self[:5]))
        return f"Column([{head}{', ...' * (len(self) > 5)}])"
