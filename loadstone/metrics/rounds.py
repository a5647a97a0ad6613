"""What a metric has been given since its last `compute`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from loadstone.errors import DataError, UsageError, brief
from loadstone.metrics.nesting import Array, concatenate, map_leaves

# Batches wait until they hold this many values: enough to spread NumPy's overhead, few enough for the CPU's cache.
TALLY_AT = 1 << 16
# What a waiting batch takes up besides its values, in values.
BATCH_OVERHEAD = 256


class Batch(NamedTuple):
    """Checked rows, in memory of our own."""

    predictions: Any
    references: Any
    weights: Array | None
    ids: Array | None


class Layout(NamedTuple):
    """What all the batches of a round have in common."""

    row_shape: Any
    sample_weight: bool
    ids: str | None


Tally = Callable[[Batch], Any]
"""Reduces rows to totals of a bounded size, which `+` merges without changing either side."""


@dataclass(slots=True)
class Round:
    tally: Tally | None
    layout: Layout | None = None
    batches: list[Batch] = field(default_factory=list)
    totals: Any = None
    waiting: int = 0

    def check(self, layout: Layout) -> None:
        if self.layout is not None and layout != self.layout:
            raise DataError(f"The batches of a round must be alike, but {_difference(self.layout, layout)}.")

    def add(self, batch: Batch, layout: Layout) -> None:
        self.layout = layout
        self.batches.append(batch)
        # A row with an id may turn out to repeat another rank's, so it cannot be counted yet.
        if self.tally and batch.ids is None:
            self.waiting += batch.predictions.size + BATCH_OVERHEAD
            # Merging takes as long as the totals are large, so large totals wait for more rows.
            if self.waiting >= TALLY_AT and self.waiting >= 8 * getattr(self.totals, "size", 0):
                self.settle()

    def settle(self) -> None:
        """Turn the rows that are waiting into totals."""
        if self.tally and self.waiting:
            totals = self.tally(self.batches[0] if len(self.batches) == 1 else _join(self.batches))
            self.totals = totals if self.totals is None else self.totals + totals
            self.batches, self.waiting = [], 0

    def copy(self) -> Round:
        return replace(self, batches=list(self.batches))

    def pack(self) -> None:
        """Become quick to send."""
        self.settle()
        if len(self.batches) > 1:
            self.batches = [_join(self.batches)]


def merge(rounds: Sequence[Round]) -> Any:
    """All the ranks' rows as one batch, or as totals if the metric keeps totals."""
    filled = [one for one in rounds if one.layout is not None]
    if not filled:
        raise UsageError("There are no rows to score. Call add or add_batch first: each compute starts a new round.")
    first = filled[0]
    for one in filled:
        assert one.layout is not None
        first.check(one.layout)
    if first.totals is not None:
        return reduce(add, (one.totals for one in filled))
    batch = _without_repeats(_join([batch for one in filled for batch in one.batches]))
    return first.tally(batch) if first.tally else batch


def _join(batches: list[Batch]) -> Batch:
    joined: Batch = map_leaves(lambda *parts: None if parts[0] is None else concatenate(*parts), *batches)
    return joined


def _without_repeats(batch: Batch) -> Batch:
    """The first row of each id, in the order of the ids."""
    if batch.ids is None:
        return batch
    _, firsts, groups = np.unique(batch.ids, return_index=True, return_inverse=True)
    kept: Batch = map_leaves(lambda column: None if column is None else column[firsts], batch)
    # Ids that restart with each batch or rank would otherwise drop most rows without a word.
    repeats = np.flatnonzero(firsts[groups] != np.arange(len(groups)))

    def check(column: Any) -> None:
        for row in repeats:
            if not _same(column[row], column[firsts[groups[row]]]):
                raise DataError(
                    f"Two rows have the id {np.asarray(batch.ids).item(row)!r} but different references. "
                    "An id must name one row of the whole dataset, as its index does."
                )

    map_leaves(check, batch.references)
    return kept


def _same(one: Any, other: Any) -> bool:
    equal = (one == other) | ((one != one) & (other != other))  # NaN repeats as NaN.
    return bool(equal.all() if hasattr(equal, "all") else equal)


def _difference(earlier: Layout, later: Layout) -> str:
    if earlier.row_shape != later.row_shape:
        return f"rows of the shape {brief(later.row_shape, 200)} follow rows of {brief(earlier.row_shape, 200)}"
    if earlier.sample_weight != later.sample_weight:
        return "only some have a sample_weight. Give it with every add or add_batch"
    return f"some have {earlier.ids or 'no'} ids and others have {later.ids or 'no'} ids"
