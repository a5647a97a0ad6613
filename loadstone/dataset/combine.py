"""Several datasets as one: end to end, side by side, or in turns. No rows are copied."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import repeat
from typing import Any

import numpy as np

from loadstone.dataset.dataset import Dataset
from loadstone.dataset.formats import Format
from loadstone.dataset.operations.stacking import stacked
from loadstone.dataset.views.table import Indices
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, brief, some, suggest
from loadstone.info import Card, DatasetInfo

STRATEGIES = ("first_exhausted", "all_exhausted", "all_exhausted_without_replacement")
TURNS_AT_ONCE = 1000


def concatenate_datasets(
    dsets: Iterable[Any], info: DatasetInfo | None = None, split: str | None = None, axis: int = 0
) -> Any:
    """The rows of some datasets in turn, or with `axis=1` their columns side by side.

    A column that a dataset lacks is None in its rows. One that has two types is an error.
    If any dataset is a stream, so is the result.
    """
    datasets = _datasets(dsets)
    if axis not in (0, 1):
        raise UsageError(f"axis is 0, to join rows, or 1, to join columns; not {axis!r}.")
    if not all(isinstance(each, Dataset) for each in datasets):
        from loadstone.dataset.iterable.joining import concatenated

        return concatenated(datasets, info, split, axis)
    views = [dataset._view for dataset in datasets]
    return _combined(datasets, side_by_side(views) if axis else stacked(views, datasets[0]._cache), info, split)


def interleave_datasets(
    datasets: Iterable[Any],
    probabilities: Sequence[float] | None = None,
    seed: int | None = None,
    info: DatasetInfo | None = None,
    split: str | None = None,
    stopping_strategy: str = "first_exhausted",
) -> Any:
    """Rows from each dataset in turn, or from one drawn at random each time.

    Args:
        datasets: Datasets, or streams.
        probabilities: The chance of drawing each. They must add up to 1.
        seed: The seed of the draws.
        info: The result's info.
        split: The result's split.
        stopping_strategy: Stop when the first dataset runs out ("first_exhausted") or when the last does. Until then
            the others start again ("all_exhausted") or are passed over ("all_exhausted_without_replacement").
    """
    datasets = _datasets(datasets)
    check_interleaving(len(datasets), probabilities, stopping_strategy)
    if not all(isinstance(each, Dataset) for each in datasets):
        from loadstone.dataset.iterable.joining import interleaved

        return interleaved(datasets, probabilities, seed, info, split, stopping_strategy)
    view = stacked([dataset._view for dataset in datasets], datasets[0]._cache)
    rows = _interleaved(np.array([len(dataset) for dataset in datasets]), probabilities, seed, stopping_strategy)
    return _combined(datasets, view.select(rows), info, split)


def _datasets(given: Iterable[Any]) -> list[Any]:
    datasets = [given] if _is_dataset(given) or isinstance(given, dict) else list(given)
    if _is_dataset(given) or not datasets:
        raise UsageError("Give a list of at least one dataset.")
    for each in datasets:
        if not _is_dataset(each):
            advice = " Choose one of its splits, or pass its values()." if isinstance(each, dict) else ""
            raise UsageError(f"Expected a Dataset, not {brief(type(each).__name__)}.{advice}")
    return datasets


def _is_dataset(value: Any) -> bool:
    return isinstance(value, Card)  # A Dataset or an IterableDataset.


def shared_format(datasets: Sequence[Any]) -> Format | None:
    return datasets[0]._format if all(each._format == datasets[0]._format for each in datasets) else None


def _combined(datasets: Sequence[Dataset], view: View, info: DatasetInfo | None, split: str | None) -> Dataset:
    first, format = datasets[0], shared_format(datasets)
    return Dataset(view, info or merged_info([d._info for d in datasets]), split, cache=first._cache, format=format)


def merged_info(infos: Sequence[DatasetInfo]) -> DatasetInfo:
    """What several datasets have in common, with the credits and sources of all."""
    credits: dict[str, Any] = {
        name: "\n\n".join(dict.fromkeys(text for info in infos if (text := getattr(info, name))))
        for name in ("description", "citation", "homepage", "license")
    }
    same = len({(info.dataset_name, info.config_name, info.version) for info in infos}) == 1
    return replace(
        infos[0] if same else DatasetInfo(),
        download_checksums={url: file for info in infos for url, file in info.download_checksums.items()},
        verified=all(info.verified for info in infos),
        **credits,
    )


def side_by_side(views: Sequence[View]) -> View:
    if len(lengths := set(map(len, views))) > 1:
        raise UsageError(f"Datasets side by side need the same number of rows, not {some(sorted(lengths))}.")
    if twice := [name for name, count in Counter(name for v in views for name in v.features).items() if count > 1]:
        raise UsageError(f"More than one dataset has the columns {some(twice)}. Rename or remove them first.")
    return reduce(View.join, views)


def check_interleaving(count: int, probabilities: Sequence[float] | None, strategy: str) -> None:
    if strategy not in STRATEGIES:
        raise UsageError(f"Unknown stopping_strategy {strategy!r}. {suggest(strategy, STRATEGIES)}")
    if probabilities is not None and not (
        len(probabilities) == count and min(probabilities) >= 0 and abs(sum(probabilities) - 1) < 1e-8
    ):
        raise UsageError(f"probabilities must be {count} numbers that add up to 1, not {brief(probabilities)}.")


def turns(count: int, probabilities: Sequence[float] | None, seed: int | None, size: int) -> Iterator[Indices]:
    """Which of `count` sources gives each row, endlessly, in blocks. Their `size` does not change the sequence."""
    if probabilities is None:
        return repeat(np.tile(np.arange(count), -(-size // count)))
    random = np.random.default_rng(seed)
    return (random.choice(count, size, p=probabilities) for _ in repeat(None))


def _interleaved(lengths: Indices, probabilities: Sequence[float] | None, seed: int | None, strategy: str) -> Indices:
    """Row numbers into the sources, end to end."""
    drawn = np.ones(len(lengths), bool) if probabilities is None else np.array(probabilities) > 0
    enough: Any = np.any if strategy == "first_exhausted" else np.all
    blocks, counts = [], np.zeros_like(lengths)
    for block in turns(len(lengths), probabilities, seed, max(TURNS_AT_ONCE, int(lengths.sum()) // 4)):
        blocks.append(block)
        counts += np.bincount(block, minlength=len(lengths))
        if enough((counts >= lengths)[drawn]):
            break
    sources = np.concatenate(blocks)
    rows, ends = np.full(len(sources), -1), []
    for source in np.flatnonzero(drawn):
        places, length = np.flatnonzero(sources == source), lengths[source]
        if len(places) >= length:
            ends.append(places[length - 1] + 1 if length else 0)
        if strategy != "all_exhausted" or not length:
            places = places[:length]
        rows[places] = np.resize(np.arange(length) + lengths[:source].sum(), len(places))
    end = min(ends) if strategy == "first_exhausted" else max(ends)
    if probabilities is None:  # Turns go in whole rounds.
        end += -end % len(lengths)
    return rows[:end][rows[:end] >= 0]
