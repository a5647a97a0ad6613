"""Totals that stand in for rows, so that memory does not grow with them."""

from dataclasses import dataclass
from math import prod

import numpy as np

from loadstone.errors import DataError
from loadstone.metrics.nesting import Array


@dataclass(frozen=True)
class Sums:
    """The weighted sum of a value, or of several, and the sum of the weights."""

    total: Array
    weight: float

    @classmethod
    def of(cls, values: Array, weights: Array | None) -> Sums:
        if weights is None:
            return cls(values.sum(axis=0), len(values))
        return cls(weights @ values, weights.sum())

    def __add__(self, other: Sums) -> Sums:
        return Sums(self.total + other.total, self.weight + other.weight)

    def mean(self) -> Array:
        if not self.weight:
            raise DataError("Every sample_weight is zero, so there is nothing to average.")
        return self.total / self.weight


@dataclass(frozen=True)
class Counts:
    """The distinct rows of some integer columns, each with its count or total weight."""

    columns: tuple[Array, ...]
    weights: Array

    @classmethod
    def of(cls, columns: tuple[Array, ...], weights: Array | None) -> Counts:
        values, codes = zip(*map(_encode, columns), strict=True)
        cells = codes[0]
        for column_values, column_codes in zip(values[1:], codes[1:], strict=True):
            cells = cells * len(column_values)
            cells += column_codes
        possible, cells = _encode(cells, (0, prod(map(len, values)) - 1))
        totals = np.bincount(cells)
        # A row of zero weight is kept: its labels still count as classes.
        seen = np.flatnonzero(totals)
        if weights is not None:
            totals = np.bincount(cells, weights).astype(weights.dtype)
        places = np.unravel_index(possible[seen], [len(column) for column in values])
        return cls(tuple(column[place] for column, place in zip(values, places, strict=True)), totals[seen])

    @property
    def size(self) -> int:
        return len(self.weights)

    def __add__(self, other: Counts) -> Counts:
        columns = tuple(map(np.concatenate, zip(self.columns, other.columns, strict=True)))
        return Counts.of(columns, np.concatenate([self.weights, other.weights]))


def _encode(column: Array, bounds: tuple[int, int] | None = None) -> tuple[Array, Array]:
    """Values, and each item's place among them. Only integers that lie far apart need sorting."""
    low, high = bounds or (int(column.min()), int(column.max()))
    if high - low > 8 * len(column):
        return np.unique(column, return_inverse=True)
    return low + np.arange(high - low + 1), column - low if low else column
