"""Verbs that choose and order rows. None of them copies the data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, Unpack

from loadstone.dataset.arguments import Tuning, at_least, check_tuning, column_names, row_numbers
from loadstone.dataset.core import DatasetCore
from loadstone.dataset.views.table import Rows
from loadstone.dataset.views.view import View

if TYPE_CHECKING:
    from numpy.random import Generator


class RowVerbs(DatasetCore):
    def _rows(self, rows: Rows) -> Self:
        return self._derive(self._view.select(rows))

    def select(self, indices: Iterable[int] | slice, **tuning: Unpack[Tuning]) -> Self:
        """The rows with these numbers, in this order. A number may be repeated."""
        check_tuning(tuning)
        return self._rows(row_numbers(indices, len(self)))

    def take(self, n: int) -> Self:
        """The first `n` rows, or all if there are fewer."""
        return self.select(slice(at_least(0, "n", n)))

    def skip(self, n: int) -> Self:
        """All but the first `n` rows."""
        return self.select(slice(at_least(0, "n", n), None))

    def repeat(self, num_times: int) -> Self:
        """All the rows, `num_times` over."""
        times = at_least(0, "num_times", num_times)
        return self._derive(View.concatenate([self._view] * times)) if times else self.take(0)

    def shard(self, num_shards: int, index: int, contiguous: bool = True, **tuning: Unpack[Tuning]) -> Self:
        """One of `num_shards` pieces of nearly equal size: a run of rows, or else every `num_shards`-th row."""
        from loadstone.dataset.operations.sampling import shard_rows

        return self.select(shard_rows(len(self), num_shards, index, contiguous), **tuning)

    def shuffle(self, seed: int | None = None, generator: Generator | None = None, **tuning: Unpack[Tuning]) -> Self:
        """The rows in a random order. Without `seed` or `generator`, NumPy's global state decides it."""
        from loadstone.dataset.operations.sampling import random_source

        check_tuning(tuning)
        return self._rows(random_source(seed, generator).permutation(len(self)))

    def sort(
        self,
        column_names: str | Iterable[str],
        reverse: bool | Sequence[bool] = False,
        null_placement: str = "at_end",
        **tuning: Unpack[Tuning],
    ) -> Self:
        """The rows ordered by some columns. Ties keep their order.

        Args:
            column_names: The columns, of which the first counts most.
            reverse: Whether the largest comes first, for all columns or for each.
            null_placement: "at_end" or "at_start".
        """
        from loadstone.dataset.operations.sorting import sort_order

        check_tuning(tuning)
        return self._rows(sort_order(self._only(column_names).read(), reverse, null_placement))

    def _only(self, names: str | Iterable[str]) -> View:
        return self._view.project(column_names(names, self._view.features))

    def train_test_split(
        self,
        test_size: float | None = None,
        train_size: float | None = None,
        shuffle: bool = True,
        stratify_by_column: str | None = None,
        seed: int | None = None,
        generator: Generator | None = None,
        **tuning: Unpack[Tuning],
    ) -> Any:
        """A DatasetDict with the splits "train" and "test".

        Args:
            test_size: A number of rows, or a fraction of them. By default the rest, or else a quarter.
            train_size: The same for "train". By default the rest.
            shuffle: If False, "train" is the head and "test" follows it.
            stratify_by_column: A column whose values get the same shares in both splits.
            seed: As for `shuffle`.
            generator: As for `shuffle`.
        """
        from loadstone.dataset.dictionary import DatasetDict
        from loadstone.dataset.operations.sampling import random_source, split_rows, split_sizes

        check_tuning(tuning)
        sizes = split_sizes(len(self), train_size, test_size)
        classes = None if stratify_by_column is None else self._only(stratify_by_column)
        train, test = split_rows(len(self), sizes, random_source(seed, generator) if shuffle else None, classes)
        splits: dict[str, Any] = {"train": self._rows(train), "test": self._rows(test)}
        return DatasetDict(splits)
