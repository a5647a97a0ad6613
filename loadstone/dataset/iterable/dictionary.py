"""Several streamed splits of one dataset."""

from loadstone.dataset.dictionary import DatasetDict, SplitDict, on_each
from loadstone.dataset.iterable.dataset import IterableDataset


class IterableDatasetDict(SplitDict[IterableDataset]):
    """The splits of a streamed dataset, by name. A verb applies to each."""

    map = on_each(IterableDataset.map)
    filter = on_each(IterableDataset.filter)
    shuffle = on_each(IterableDataset.shuffle)
    select_columns = on_each(IterableDataset.select_columns)
    remove_columns = on_each(IterableDataset.remove_columns)
    rename_column = on_each(IterableDataset.rename_column)
    rename_columns = on_each(IterableDataset.rename_columns)
    cast = on_each(IterableDataset.cast)
    cast_column = on_each(IterableDataset.cast_column)
    align_labels_with_mapping = on_each(IterableDataset.align_labels_with_mapping)
    flatten = on_each(IterableDataset.flatten)
    with_format = on_each(IterableDataset.with_format)
    with_transform = on_each(IterableDataset.with_transform)

    @property
    def num_columns(self) -> dict[str, int]:
        """The number of columns in each split."""
        return self._of_each("num_columns")

    def to_dataset(self, keep_in_memory: bool = False) -> DatasetDict:
        """Read and keep each split."""
        return DatasetDict({name: split.to_dataset(keep_in_memory) for name, split in self.items()})
