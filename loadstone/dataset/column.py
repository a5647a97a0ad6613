"""One column of a dataset, read only as far as it is used."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.arguments import column_names, out_of_bounds, row_numbers
from loadstone.dataset.formats import BatchReader, Format, Formatter
from loadstone.dataset.views.single_rows import Reader
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, suggest
from loadstone.features import ClassLabel, Features, FeatureType, Value
from loadstone.features.dtypes import is_number

# Code that is not taken in then says that it cannot use a Column, rather than that it cannot use a list.
_ListOfItsName = type("Column", (list,), {})


class Column(Sequence[Any]):
    """What `dataset["name"]` gives: a read-only list. `column[:]` is all of it, in the dataset's format."""

    def __init__(self, view: View, format: Format, name: str | None = None) -> None:
        """`view` has this column alone, or all that a transform needs to make the column `name`."""
        self._view, self._format = view, format
        self.name = next(iter(view.features)) if name is None else name
        self.feature = None if format.type == "custom" else view.features[self.name]
        self._formatter = format.formatter(view.features)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # Tokenizers insist on a list. A real subclass would look empty to C code that reads a list's storage.
        return _ListOfItsName

    def __len__(self) -> int:
        return len(self._view)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._field(key)
        if isinstance(key, slice) or np.ndim(key) or not hasattr(key, "__index__"):
            return self._of(self._reader.batch(row_numbers(key, len(self))))
        if not -len(self) <= (index := operator.index(key)) < len(self):
            raise out_of_bounds(index, len(self))
        return self._of(self._read_row(index % len(self)))

    @cached_property
    def _read_row(self) -> Reader:
        return self._formatter.row_reader(self._view)

    @cached_property
    def _reader(self) -> BatchReader:
        return self._formatter.batch_reader(self._view)

    def _of(self, columns: Mapping[str, Any]) -> Any:
        if self.name not in columns:
            raise UsageError(f"The transform returns no column {self.name!r}. {suggest(self.name, columns)}")
        return columns[self.name]

    def _field(self, name: str) -> Column:
        storage = self.feature.storage if isinstance(self.feature, FeatureType) else self.feature
        fields = storage if isinstance(storage, dict) else {}
        column_names(name, fields)
        table = self._view.project([self.name]).read().flatten().select([f"{self.name}.{name}"]).rename_columns([name])
        return Column(View.in_memory(table, Features({name: fields[name]})), self._format._replace(columns=None))

    def __iter__(self) -> Iterator[Any]:
        if self._format.type == "custom":
            return map(self.__getitem__, range(len(self)))
        return chain.from_iterable(self[span.start : span.stop] for span in self._view.spans())

    def tolist(self) -> list[Any]:
        """All the values, as Python's own."""
        if self._format.type == "custom":
            return list(self)
        values: list[Any] = Formatter(self._view.features).column(self._view.read())
        return values

    @property
    def __array__(self) -> Callable[..., np.ndarray[Any, Any]]:
        """Given an array, pandas would take lists for a dimension, and mixed values for text. Those pass as a list."""
        is_numbers = isinstance(self.feature, Value | ClassLabel) and is_number(self.feature.pa_type)
        if self._format.type in (None, "custom") and not is_numbers:
            raise AttributeError("__array__")
        return self._as_array

    def _as_array(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        from loadstone.features.encode import as_ndarray

        if self._format.type is None:
            column = self._view.read().column(0)
            if not column.null_count:
                return np.array(column, dtype)
        return np.asarray(as_ndarray(self[:]) if self._format.type == "torch" else self[:], dtype)

    def __arrow_array__(self, type: pa.DataType | None = None) -> pa.ChunkedArray:
        from loadstone.features.encode import from_values

        column = pa.chunked_array([from_values(self.tolist())]) if self.feature is None else self._view.read().column(0)
        return column if type is None else column.cast(type)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence) or isinstance(other, str | bytes):
            return NotImplemented
        return len(self) == len(other) and self.tolist() == list(other)

    def __add__(self, other: list[Any]) -> list[Any]:
        return [*self, *other] if self._joins(other) else NotImplemented

    def __radd__(self, other: list[Any]) -> list[Any]:
        return [*other, *self] if self._joins(other) else NotImplemented

    def _joins(self, other: object) -> bool:
        """Under a format of arrays, `+` could as well mean a sum."""
        return isinstance(other, list) and self._format.type not in ("numpy", "torch")

    def copy(self) -> list[Any]:
        """The values as a real list, which may be changed."""
        return list(self)

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return Column, (self._view, self._format, self.name)

    def __repr__(self) -> str:
        head = ", ".join(map(repr, self[:5]))
        return f"Column([{head}{', ...' * (len(self) > 5)}])"
