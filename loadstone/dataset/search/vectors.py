"""Vectors as FAISS takes them: finite float32, a row each."""

from collections.abc import Iterator
from itertools import accumulate, chain
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.formats.numbers import Columns
from loadstone.dataset.formats.runs import Array, Layout
from loadstone.dataset.views.table import Rows
from loadstone.dataset.views.view import View
from loadstone.errors import DataError, UsageError, brief
from loadstone.features import Features
from loadstone.features.buffers import numbers_of
from loadstone.features.encode import as_ndarray
from loadstone.threads import ordered_map


class Vectors:
    """The vectors of a view's only column, read from its buffers."""

    def __init__(self, view: View) -> None:
        self.view = view
        [(self.name, feature)] = view.features.items()
        if not len(view):
            raise UsageError("A dataset without rows cannot be indexed.")
        first = view.read(range(1)).column(0)
        layout = Layout.of(first.type)
        if layout is None or layout.ragged + len(layout.shape) != 1:
            raise UsageError(f"An index needs a flat list of numbers in each row, but {self.name!r} is {feature}.")
        self.width = len(first[0].as_py() or ())
        if not self.width:
            raise self._misfit(0, "has no vector")
        # Arrow would copy scattered rows twice.
        self._scattered = None if isinstance(view.groups[0].rows, range) else Columns(view)

    def __iter__(self) -> Iterator[Array]:
        """All rows in pieces, which are gathered and checked ahead."""
        rows, size = range(len(self.view)), self.view.read_size
        return chain.from_iterable(ordered_map(self.read, (rows[at : at + size] for at in rows[::size])))

    def read(self, rows: Rows) -> list[Array]:
        """These rows in pieces. Float32 rows that lie in order are not copied."""
        runs = self._scattered and self._scattered.runs(rows).get(self.name)
        if runs and (matrix := runs.stacked()) is not None and matrix.shape[1] == self.width:
            return [self._finite(matrix, rows)]
        chunks = [chunk for chunk in self.view.read(rows).column(0).chunks if len(chunk)]
        starts = accumulate(map(len, chunks), initial=0)
        return [self._matrix(chunk, rows[start:]) for chunk, start in zip(chunks, starts, strict=False)]

    def _matrix(self, chunk: pa.Array, rows: Rows) -> Array:
        if chunk.null_count:
            raise self._misfit(rows[numbers_of(chunk.is_null()).argmax()], "has no vector")
        if isinstance(chunk, pa.FixedSizeListArray):
            start = chunk.offset * self.width
        else:
            offsets = numbers_of(chunk.offsets)
            start, lengths = int(offsets[0]), np.diff(offsets)
            if lengths[odd := (lengths != self.width).argmax()] != self.width:
                raise self._misfit(rows[odd], f"has {lengths[odd]} numbers, where row 0 has {self.width}")
        values = chunk.values.slice(start, len(chunk) * self.width)
        if values.null_count:
            raise self._misfit(rows[numbers_of(values.is_null()).argmax() // self.width], "has a null in its vector")
        return self._finite(numbers_of(values).reshape(-1, self.width), rows)

    def _finite(self, matrix: Array, rows: Rows) -> Array:
        matrix = _float32(matrix)
        if (odd_row := _first_not_finite(matrix)) is not None:
            raise self._misfit(rows[odd_row], "has a number that is NaN, or infinite as a float32")
        return matrix

    def _misfit(self, row: int, problem: str) -> DataError:
        return DataError(f"Row {row} of {self.name!r} {problem}. Correct it, or filter it out, before indexing.")


def external(arrays: Any, rows: int) -> Vectors:
    """An array with a vector for each of a dataset's rows."""
    matrix = as_numbers(arrays, "external_arrays")
    if matrix.ndim != 2 or len(matrix) != rows or not matrix.shape[1]:
        raise UsageError(f"external_arrays must have a vector for each of {rows} rows, not the shape {matrix.shape}.")
    table = pa.table({"external_arrays": pa.FixedSizeListArray.from_arrays(matrix.reshape(-1), matrix.shape[1])})
    return Vectors(View.in_memory(table, Features.from_arrow_schema(table.schema)))


def as_numbers(values: Any, name: str) -> Array:
    """Lists, arrays, or tensors on any device, as float32."""
    try:
        array = np.asarray(as_ndarray(values))
    except ValueError:
        raise UsageError(f"The vectors of {name} differ in length: {brief(values)}.") from None
    if array.dtype.kind not in "biuf":
        raise UsageError(f"{name} must be numbers, not {brief(values)}. Embed text as the rows were embedded.")
    return _float32(array)


def as_queries(values: Any, width: int) -> Array:
    queries = as_numbers(values, "queries")
    if queries.shape == (0,):
        return queries.reshape(0, width)
    if queries.ndim != 2 or queries.shape[1] != width:
        raise UsageError(f"This index takes queries of {width} numbers, one a row, not of the shape {queries.shape}.")
    if (row := _first_not_finite(queries)) is not None:
        raise UsageError(f"Query {row} has a number that is NaN, or infinite as a float32.")
    return queries


def _float32(array: Array) -> Array:
    if array.dtype == np.float32:
        return array
    with np.errstate(over="ignore"):  # What overflows is refused as infinite.
        return array.astype(np.float32)


def _first_not_finite(matrix: Array) -> int | None:
    if np.isfinite([matrix.min(initial=0), matrix.max(initial=0)]).all():  # These need no memory, and keep a NaN.
        return None
    return int(np.isfinite(matrix).all(axis=1).argmin())
