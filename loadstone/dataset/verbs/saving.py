"""Save datasets and open them again, and trade them with `datasets`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NoReturn, Self

from loadstone.dataset.core import DatasetCore
from loadstone.errors import UsageError
from loadstone.features import Features
from loadstone.info import DatasetInfo

if TYPE_CHECKING:
    from loadstone.dataset.folders import Location, Options


class _Unpublished:
    def push_to_hub(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Not supported: use `to_hf().push_to_hub(...)`."""
        raise UsageError("Loadstone does not publish to the Hub. Use dataset.to_hf().push_to_hub(...).")


class Saving(DatasetCore, _Unpublished):
    def save_to_disk(
        self,
        dataset_path: Location,
        max_shard_size: str | int | None = None,
        num_shards: int | None = None,
        num_proc: int | None = None,
        storage_options: Options = None,
        *,
        executor: Any = None,
    ) -> None:
        """Write the visible rows to a folder, atomically and flushed. `datasets` can open it too.

        Args:
            dataset_path: A folder or an fsspec URL. It may be the one that this dataset came from.
            max_shard_size: About how large a file may be: a number of bytes, or a size such as "500MB", the default.
            num_shards: The number of files, instead.
            num_proc: The number of processes that write the files. One process already uses several threads.
            storage_options: Settings and credentials for a URL.
            executor: A `concurrent.futures.Executor` or a Dask client that writes them instead.
        """
        from loadstone.dataset.folders import folder_at
        from loadstone.dataset.saved.save import save_dataset
        from loadstone.tasks import Runner

        runner = Runner(num_proc, executor, self._cache)
        save_dataset(self, folder_at(dataset_path, storage_options), max_shard_size, num_shards, runner)

    @classmethod
    def load_from_disk(
        cls, dataset_path: Location, keep_in_memory: bool | None = None, storage_options: Options = None
    ) -> Self:
        """Open the folder of one saved dataset."""
        from loadstone.dataset.folders import folder_at
        from loadstone.dataset.saved.load import load_dataset

        return load_dataset(cls, folder_at(dataset_path, storage_options), bool(keep_in_memory))

    @classmethod
    def from_file(
        cls,
        filename: Location,
        info: DatasetInfo | None = None,
        split: str | None = None,
        indices_filename: Location | None = None,
        in_memory: bool = False,
    ) -> Self:
        """Map an Arrow stream or file where it lies. `indices_filename` is another, with the row numbers to show."""
        from loadstone.dataset.arguments import row_numbers
        from loadstone.dataset.saved.load import foreign_view

        view = foreign_view([os.path.realpath(filename)], Features(info.features) if info and info.features else None)
        if indices_filename is not None:
            indices = foreign_view([os.path.realpath(indices_filename)], None).read().column(0)
            view = view.select(row_numbers(indices, len(view)))
        return cls(view.copied() if in_memory else view, info, split)

    def to_hf(self) -> Any:
        """The same rows, features, info and format as a `datasets.Dataset`, which maps our files where it can."""
        from loadstone.dataset.saved.peer import to_hf

        return to_hf(self)

    @classmethod
    def from_hf(cls, dataset: Any) -> Self:
        """The rows, features, info and format of a `datasets.Dataset`, without a copy."""
        from loadstone.dataset.saved.peer import from_hf

        return from_hf(cls, dataset)


class SavingSplits(dict[str, Any], _Unpublished):
    """The same verbs for a DatasetDict."""

    _split_class: type[Saving]

    def save_to_disk(
        self,
        dataset_dict_path: Location,
        max_shard_size: str | int | None = None,
        num_shards: Mapping[str, int] | None = None,
        num_proc: int | None = None,
        storage_options: Options = None,
        *,
        executor: Any = None,
    ) -> None:
        """Write each split to a subfolder, all in one atomic step. See `Dataset.save_to_disk`."""
        from loadstone.dataset.folders import folder_at
        from loadstone.dataset.saved.save import save_splits
        from loadstone.tasks import Runner

        runner = Runner(num_proc, executor, next((getattr(split, "_cache", None) for split in self.values()), None))
        save_splits(self, folder_at(dataset_dict_path, storage_options), max_shard_size, num_shards, runner)

    @classmethod
    def load_from_disk(
        cls, dataset_dict_path: Location, keep_in_memory: bool | None = None, storage_options: Options = None
    ) -> Self:
        """Open the folder of a saved DatasetDict."""
        from loadstone.dataset.folders import folder_at
        from loadstone.dataset.saved.load import load_splits

        return cls(load_splits(cls._split_class, folder_at(dataset_dict_path, storage_options), bool(keep_in_memory)))

    def to_hf(self) -> Any:
        """The splits as a `datasets.DatasetDict`."""
        from loadstone.extras import require

        return require("datasets").DatasetDict({name: split.to_hf() for name, split in self.items()})

    @classmethod
    def from_hf(cls, splits: Mapping[str, Any]) -> Self:
        """The splits of a `datasets.DatasetDict`."""
        if not isinstance(splits, Mapping):
            raise UsageError("DatasetDict.from_hf takes a datasets.DatasetDict. For one split, use Dataset.from_hf.")
        return cls({str(name): cls._split_class.from_hf(split) for name, split in splits.items()})
