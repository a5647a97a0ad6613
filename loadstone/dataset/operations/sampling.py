"""Which rows go where in a shuffle, shard or split. A seed gives the very rows that it gives in `datasets`."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.random import Generator

from loadstone.dataset.arguments import at_least
from loadstone.dataset.views.table import Indices, Rows
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, brief

USUAL_TEST_SHARE = 0.25


def random_source(seed: int | None, generator: Generator | None = None) -> Generator:
    if generator is not None:
        if seed is not None or not isinstance(generator, Generator):
            raise UsageError("Give either seed=, or generator= made by numpy.random.default_rng.")
        return generator
    if seed is None:  # So that `numpy.random.seed` makes a program repeatable.
        state: Any = np.random.get_state()
        _, words, position, *_ = state
        seed = int(words[position % len(words)])
        np.random.random()
    return np.random.default_rng(seed)


def shard_rows(length: int, num_shards: int, index: int, contiguous: bool) -> range:
    if at_least(0, "index", index) >= at_least(1, "num_shards", num_shards):
        raise UsageError(f"index must be below num_shards, which is {num_shards}, not {index}.")
    if not contiguous:
        return range(index, length, num_shards)
    size, longer = divmod(length, num_shards)
    return range(index * size + min(index, longer), (index + 1) * size + min(index + 1, longer))


def split_sizes(length: int, train_size: float | None, test_size: float | None) -> tuple[int, int]:
    def rows(name: str, size: float, rounded: Any) -> int:
        if isinstance(size, Integral) and 0 < size < length:
            return int(size)
        if isinstance(size, Real) and 0 < size < 1:
            return int(rounded(size * length))
        raise UsageError(
            f"{name} must be a fraction between 0 and 1, or a whole number of rows between 0 and {length}, "
            f"not {brief(size)}."
        )

    if train_size is None:
        test = rows("test_size", USUAL_TEST_SHARE if test_size is None else test_size, math.ceil)
        train = length - test
    else:
        train = rows("train_size", train_size, math.floor)
        test = length - train if test_size is None else rows("test_size", test_size, math.ceil)
    if not (train and test and train + test <= length):
        raise UsageError(
            f"{length} rows cannot be split into {train} to train on and {test} to test. Change the sizes."
        )
    return train, test


def split_rows(
    length: int, sizes: tuple[int, int], random: Generator | None, classes: View | None
) -> tuple[Rows, Rows]:
    """The rows to train on and those to test."""
    train, test = sizes
    if classes is not None:
        if random is None:
            raise UsageError("A stratified split is always shuffled, so leave out shuffle=False.")
        return _stratified(classes, train, test, random)
    if random is None:
        return range(train), range(train, train + test)
    order = random.permutation(length)
    return order[test : test + train], order[:test]


def _stratified(classes: View, train: int, test: int, random: Generator) -> tuple[Rows, Rows]:
    from loadstone.dataset.operations.sorting import run_starts, sort_order

    [name], table = classes.features, classes.read()
    by_class = sort_order(table)
    starts = run_starts(table.take(by_class))
    counts = np.diff(starts, append=len(classes))
    if counts.min() < 2:
        alone = table.column(0)[by_class[starts[counts.argmin()]]].as_py()
        raise UsageError(f"Only one row has {brief(alone)} in {name!r}, so it cannot be in both splits. Filter it out.")
    if min(train, test) < len(counts):
        raise UsageError(f"A split of {min(train, test)} rows is too small for the {len(counts)} classes of {name!r}.")
    for_train = _apportioned(train, counts, random)
    for_test = _apportioned(test, counts - for_train, random)
    members = [random.permutation(rows) for rows in np.split(by_class, starts[1:])]
    pieces = [np.split(rows, [a, a + b]) for rows, a, b in zip(members, for_train, for_test, strict=True)]
    train_rows, test_rows = (random.permutation(np.concatenate([each[at] for each in pieces])) for at in (0, 1))
    return train_rows, test_rows


def _apportioned(seats: int, counts: Indices, random: Generator) -> Indices:
    """Share out seats by the largest remainders, drawing lots between equal ones."""
    quotas = seats * counts / counts.sum()
    shares: Indices = quotas.astype(np.int64)
    remainders = quotas - shares
    for remainder in np.unique(remainders)[::-1]:
        if not (left := seats - int(shares.sum())):
            break
        tied = np.flatnonzero(remainders == remainder)
        shares[random.choice(tied, min(left, len(tied)), replace=False)] += 1
    return shares
