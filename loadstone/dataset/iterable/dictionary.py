"""Several streamed splits of one dataset."""

from collections.abc import Callable
from typing import Any

from loadstone.dataset.arguments import reusable
from loadstone.dataset.dictionary import DatasetDict, SplitDict, on_each
from loadstone.dataset.iterable.dataset import IterableDataset
from loadstone.dataset.mapping.options import with_last_argument


class IterableDatasetDict(SplitDict[IterableDataset]):
    """The splits of a streamed dataset, by name. A verb applies to each."""

    filter = on_each(IterableDataset.filter)
    shuffle = on_each(IterableDataset.shuffle)
    select_columns = on_each(IterableDataset.select_columns)
    remove_columns = on_each(IterableDataset.remove_columns)
    rename_column = on_each(IterableDataset.rename_column)
    rename_columns = on_each(IterableDataset.rename_columns)
    cast = on_each(IterableDataset.cast)
    cast_column = on_each(IterableDataset.cast_column)
    align_labels_with_mapping = on_each(IterableDataset.align_labels_with_mapping)
    decode = on_each(IterableDataset.decode)
    flatten = on_each(IterableDataset.flatten)
    with_format = on_each(IterableDataset.with_format)
    with_transform = on_each(IterableDataset.with_transform)

    @property
    def num_columns(self) -> dict[str, int]:
        """The number of columns in each split."""
        return self._of_each("num_columns")

    @reusable
    def map(
        self,
        function: Callable[..., Any] | None = None,
        with_indices: bool = False,
        with_split: bool = False,
        *args: Any,
        **kwargs: Any,
    ) -> IterableDatasetDict:
        """`IterableDataset.map` on each split. `with_split` passes its name after the function's other arguments."""
        splits = IterableDatasetDict()
        for name, split in self.items():
            own = with_last_argument(function, str(name)) if with_split and function else function
            splits[name] = split.map(own, with_indices, *args, **kwargs)
        return splits

    def to_dataset(self, keep_in_memory: bool = False) -> DatasetDict:
        """Read and keep each split."""
        return DatasetDict({name: split.to_dataset(keep_in_memory) for name, split in self.items()})
