"""`concatenate_datasets` and `interleave_datasets`, where at least one of the datasets is a stream."""

from collections.abc import Callable, Sequence
from typing import Any

from loadstone.dataset.combine import merged_info, shared_format
from loadstone.dataset.dataset import Dataset
from loadstone.dataset.iterable.combining import Chained, Interleaved, Zipped, alike
from loadstone.dataset.iterable.dataset import IterableDataset, seed_of
from loadstone.dataset.iterable.stream import Stream
from loadstone.info import DatasetInfo


def concatenated(datasets: Sequence[Any], info: DatasetInfo | None, split: str | None, axis: int) -> IterableDataset:
    return _joined(datasets, info, split, lambda streams: Zipped(streams) if axis else Chained(alike(streams)))


def interleaved(
    datasets: Sequence[Any],
    probabilities: Sequence[float] | None,
    seed: int | None,
    info: DatasetInfo | None,
    split: str | None,
    strategy: str,
) -> IterableDataset:
    def join(streams: tuple[Stream, ...]) -> Stream:
        if probabilities is None:
            return Interleaved(alike(streams), None, 0, strategy)
        return Interleaved(alike(streams), tuple(map(float, probabilities)), seed_of(seed), strategy, seed is not None)

    return _joined(datasets, info, split, join)


def _joined(
    datasets: Sequence[Any], info: DatasetInfo | None, split: str | None, join: Callable[[tuple[Stream, ...]], Stream]
) -> IterableDataset:
    each = [dataset.to_iterable_dataset() if isinstance(dataset, Dataset) else dataset for dataset in datasets]
    for one in each:
        one._refuse_if_resuming()
    stream, info = join(tuple(one._stream for one in each)), info or merged_info([one._info for one in each])
    locked, epoch = any(one._locked for one in each), max(one.epoch for one in each)
    return IterableDataset(stream, info, split, each[0]._cache, shared_format(each), locked, epoch)
