"""The numpy format, and all that the torch format shares with it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loadstone.dataset.formats.base import BatchReader, Formatter
from loadstone.dataset.formats.numbers import Columns, Numbers
from loadstone.dataset.formats.runs import Array, Layout, Runs
from loadstone.dataset.views.many_rows import rows_to_convert, to_values, zip_rows
from loadstone.dataset.views.single_rows import Reader, row_reader
from loadstone.dataset.views.table import Rows
from loadstone.dataset.views.view import View
from loadstone.errors import DataError, UsageError
from loadstone.features import ArrayND, Feature, Features, Json, List, Value
from loadstone.features.buffers import is_valid, numbers_of
from loadstone.features.media import has_media
from loadstone.features.offsets import rebased

type Values = Array | list[Any]
"""The rows of a column: in one array of their final dtype if they stack, and else each in its final form."""


class Place(NamedTuple):
    """Where some values come from."""

    column: str
    keeps_dtype: bool = False


class NumpyFormatter(Formatter):
    def __init__(self, features: Features, dtype: Any = None) -> None:
        super().__init__(features)
        self.places = {name: Place(name, isinstance(innermost(kind), ArrayND)) for name, kind in features.items()}
        try:
            self._dtype = None if dtype is None else np.dtype(dtype)
        except TypeError:
            raise UsageError(f"dtype must be one of NumPy's, such as numpy.float32, not {dtype!r}.") from None

    def batch(self, table: pa.Table) -> Any:
        return {name: self.whole(self.values(name, table[name])) for name in table.column_names}

    def column(self, table: pa.Table) -> Any:
        return self.whole(self.values(table.column_names[0], table.column(0)))

    def rows(self, tables: Iterable[pa.Table]) -> Iterator[Any]:
        media = any(map(has_media, self.features.values()))  # A small file may be large once decoded.

        def pieces(table: pa.Table) -> Iterator[pa.Table]:
            step = 1 if media else rows_to_convert(table.nbytes / max(len(table), 1))
            return (table.slice(start, step) for start in range(0, len(table), step))

        def rows_of(table: pa.Table) -> Iterator[Any]:
            return zip_rows({name: self.each(self.values(name, table[name])) for name in self.features}, len(table))

        return chain.from_iterable(rows_of(piece) for table in tables for piece in pieces(table))

    def row_reader(self, view: View) -> Reader:
        cells = [(name, self._cell_reader(name, view.project([name]))) for name in view.features]
        return lambda index: {name: read(index) for name, read in cells}

    def batch_reader(self, view: View) -> ArrayReader:
        return ArrayReader(self, view)

    def values(self, name: str, column: pa.ChunkedArray) -> Values:
        parts = [self._values(chunk, self.features[name], self.places[name]) for chunk in _chunks(column)]
        if len(parts) == 1:
            return parts[0]
        forms = {(part.shape[1:], part.dtype) if isinstance(part, np.ndarray) else None for part in parts}
        if len(forms) == 1 and None not in forms:
            return np.concatenate(parts)
        return [value for part in parts for value in self.each(part)]

    def items(self, name: str, lists: pa.Array) -> Values:
        """The items of some lists of a column, end to end."""
        feature = self.features[name]
        while not isinstance(feature, List):
            feature = feature.storage
        return self._values(lists.flatten(), feature.feature, self.places[name])

    def values_of_runs(self, name: str, runs: Runs) -> Values:
        if (stacked := runs.stacked()) is not None:
            return self.cast(stacked, self.places[name], copy=False)
        return self._split(self.cast(runs.joined(), self.places[name], copy=False), runs.lengths.tolist())

    def whole(self, values: Values) -> Any:
        """Some rows as the one value that a batch holds."""
        if isinstance(values, np.ndarray):
            return values
        if values and all(isinstance(value, np.ndarray) and value.shape == values[0].shape for value in values):
            return np.stack(values)
        return np.fromiter(values, object, len(values))

    def each(self, values: Values) -> list[Any]:
        return list(values)

    def for_collator(self, columns: dict[str, Values], length: int) -> Sequence[Any]:
        return list(zip_rows({name: self.each(values) for name, values in columns.items()}, length))

    def one(self, array: Array) -> Any:
        """One row's array in its final form."""
        return array if array.ndim else array[()]

    def cast(self, numbers: Array, place: Place, copy: bool = True) -> Array:
        """In the format's dtype. A number may be rounded to a float, but never wrapped, cut or made infinite."""
        dtype = self._dtype_for(numbers.dtype, place)
        if dtype == numbers.dtype or np.can_cast(numbers.dtype, dtype):
            return numbers.astype(dtype, copy=copy)
        with np.errstate(over="ignore", invalid="ignore"):
            cast = numbers.astype(dtype)
        changed = np.isinf(cast) & np.isfinite(numbers) if dtype.kind in "fc" else cast != numbers
        if changed.any():
            raise misfit(place, numbers[changed].flat[0], dtype)
        return cast

    def _dtype_for(self, stored: np.dtype[Any], place: Place) -> np.dtype[Any]:
        return stored if self._dtype is None else self._dtype

    def _values(self, array: pa.Array, feature: Feature, place: Place) -> Values:
        if isinstance(feature, dict | List) and array.null_count:
            return self._around_nulls(array, feature, place)
        if isinstance(feature, dict):
            fields = {name: self.each(self._values(array.field(name), feature[name], place)) for name in feature}
            return list(zip_rows(fields, len(array)))
        if isinstance(feature, List):
            return self._lists(array, feature, place)
        if isinstance(feature, Value):
            return self._numbers(array, place) if Layout.of(array.type) else self._others(array)
        if isinstance(feature, Json):
            return to_values(array, feature)
        if feature.decoder():
            return [self._media(value, place) for value in to_values(array, feature)]
        return self._values(array, feature.storage, Place(place.column, isinstance(feature, ArrayND)))

    def _around_nulls(self, array: pa.Array, feature: Feature, place: Place) -> Values:
        present = iter(self.each(self._values(rebased(array).drop_null(), feature, place)))
        return [next(present) if valid else None for valid in array.is_valid().to_pylist()]

    def _numbers(self, array: pa.Array, place: Place) -> Values:
        numbers = numbers_of(array)
        if not array.null_count:
            return self.cast(numbers, place)
        missing = ~is_valid(array)
        numbers = self.cast(np.where(missing, numbers.dtype.type(0), numbers), place, copy=False)
        if numbers.dtype.kind not in "fc":
            return self._with_nulls(numbers, missing, place)
        numbers[missing] = np.nan
        return numbers

    def _with_nulls(self, numbers: Array, missing: Array, place: Place) -> Values:
        return np.where(missing, np.array(None), numbers.astype(object))

    def _others(self, array: pa.Array) -> Values:
        if pa.types.is_temporal(array.type) and not pa.types.is_time(array.type):
            return np.array(array.to_numpy(zero_copy_only=False))
        return np.fromiter(array.to_pylist(), object, len(array))

    def _lists(self, array: pa.Array, feature: List, place: Place) -> Values:
        if isinstance(array, pa.FixedSizeListArray):
            offsets = (array.offset + np.arange(len(array) + 1)) * array.type.list_size
        else:
            offsets = numbers_of(array.offsets) if len(array) else np.zeros(1, np.int64)
        first, last = int(offsets[0]), int(offsets[-1])
        items = self._values(array.values.slice(first, last - first), feature.feature, place)
        length = int(offsets[1] - first) if len(array) else max(feature.length, 0)
        if isinstance(items, np.ndarray) and (len(array) < 2 or (offsets[1:] - offsets[:-1] == length).all()):
            return items.reshape(len(array), length, *items.shape[1:])
        return self._cut(items, (offsets - first).tolist())

    def _split(self, items: Array, lengths: list[int]) -> list[Any]:
        return self._cut(items, list(accumulate(lengths, initial=0)))

    def _cut(self, items: Values, offsets: list[int]) -> list[Any]:
        whole = self.whole
        return [whole(items[start:stop]) for start, stop in pairwise(offsets)]

    def _media(self, value: Any, place: Place) -> Any:
        if isinstance(value, dict):
            return {name: self._media(field, place) for name, field in value.items()}
        if isinstance(value, np.ndarray):
            return self.one(self.cast(value, place))
        if hasattr(value, "getbands"):
            pixels = self._pixels(np.asarray(value.convert("L")) > 0 if value.mode == "1" else np.asarray(value))
            pixels = pixels.astype(pixels.dtype.newbyteorder("="), "C")
            return self.one(self.cast(pixels, Place(place.column, keeps_dtype=True), copy=False))
        return value

    def _pixels(self, pixels: Array) -> Array:
        return pixels

    def _cell_reader(self, name: str, view: View) -> Reader:
        feature, place = self.features[name], self.places[name]
        if isinstance(feature, Value) and feature.dtype.endswith(("string", "binary")):
            read_row = row_reader(view)
            return lambda index: read_row(index)[name]
        numbers, cast, one, [(table, rows)] = Numbers.of(view), self.cast, self.one, view.groups

        def read(index: int) -> Any:
            if numbers and (row := numbers.row(index)) is not None:
                return one(cast(row, place))
            return self.each(self.values(name, pa.chunked_array(table.row(rows[index]).columns)))[0]

        return read


class ArrayReader(BatchReader):
    """Numbers are copied once, from where they are stored to where they are used."""

    formatter: NumpyFormatter

    def __init__(self, formatter: NumpyFormatter, view: View) -> None:
        self.formatter, self._columns = formatter, Columns(view)
        self._in_order = all(isinstance(group.rows, range) for group in view.groups)

    def batch(self, rows: Rows) -> Any:
        return {name: self.formatter.whole(values) for name, values in self._values(rows).items()}

    def rows(self, rows: Rows) -> Sequence[Any]:
        return self.formatter.for_collator(self._values(rows), len(rows))

    def _values(self, rows: Rows) -> dict[str, Values]:
        formatter = self.formatter
        runs = {} if self._in_order and isinstance(rows, range) else self._columns.runs(rows)
        return {
            name: formatter.values_of_runs(name, runs[name])
            if name in runs
            else formatter.values(name, view.read(rows)[0])
            for name, view in self._columns.views.items()
        }


def innermost(feature: Feature) -> Feature:
    """What a list of lists, to any depth, holds."""
    return innermost(feature.feature) if isinstance(feature, List) else feature


def misfit(place: Place, value: Any, dtype: Any) -> DataError:
    return DataError(f"Column {place.column!r} holds {value}, which does not fit {dtype}. Pass a dtype= that holds it.")


def _chunks(column: pa.ChunkedArray) -> list[pa.Array]:
    return [chunk for chunk in column.chunks if len(chunk)] or [pa.nulls(0, column.type)]
