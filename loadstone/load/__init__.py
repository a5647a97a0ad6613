"""From a name and arguments to a dataset: resolve, prepare, open."""

from loadstone.load.builder import DatasetBuilder, DownloadMode
from loadstone.load.functions import (
    get_dataset_config_names,
    get_dataset_split_names,
    load_dataset,
    load_dataset_builder,
)

__all__ = [
    "DatasetBuilder",
    "DownloadMode",
    "get_dataset_config_names",
    "get_dataset_split_names",
    "load_dataset",
    "load_dataset_builder",
]
