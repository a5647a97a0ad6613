"""`load_from_disk`."""

from typing import Any

from loadstone.dataset.dataset import Dataset
from loadstone.dataset.dictionary import DatasetDict
from loadstone.dataset.folders import Location, Options, folder_at
from loadstone.dataset.saved.layout import SPLITS


def load_from_disk(dataset_path: Location, keep_in_memory: bool | None = None, storage_options: Options = None) -> Any:
    """Open the Dataset or DatasetDict that `save_to_disk` wrote, in Loadstone or in `datasets`.

    Args:
        dataset_path: A folder, whose files are mapped where they lie, or an fsspec URL, which is downloaded.
        keep_in_memory: Copy the rows into memory, rather than mapping them.
        storage_options: Settings and credentials for a URL.
    """
    kind = Dataset if folder_at(dataset_path, storage_options).read(SPLITS) is None else DatasetDict
    return kind.load_from_disk(dataset_path, keep_in_memory, storage_options)
