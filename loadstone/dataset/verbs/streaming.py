"""From a dataset to a stream."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loadstone.dataset.arguments import at_least
from loadstone.dataset.core import DatasetCore

if TYPE_CHECKING:
    from loadstone.dataset.iterable.dataset import IterableDataset


class StreamingVerbs(DatasetCore):
    def to_iterable_dataset(self, num_shards: int | None = 1) -> IterableDataset:
        """The same rows as a stream, cut into `num_shards` runs that workers share out and a shuffle reorders."""
        from loadstone.dataset.iterable.combining import Shards
        from loadstone.dataset.iterable.dataset import IterableDataset
        from loadstone.dataset.iterable.sources import Viewed
        from loadstone.dataset.operations.sampling import shard_rows

        count = at_least(1, "num_shards", 1 if num_shards is None else num_shards)
        shards = tuple(Viewed(self._view.select(shard_rows(len(self), count, at, True))) for at in range(count))
        return IterableDataset(Shards(shards), self._info, self._split, self._cache, self._format)
