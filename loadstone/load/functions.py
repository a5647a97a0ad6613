"""`load_dataset`, and the questions that need no download."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

from loadstone.builders.lookup import BUILT_IN
from loadstone.dataset.dataset import Dataset
from loadstone.dataset.dictionary import DatasetDict
from loadstone.errors import UsageError, some
from loadstone.features import Features
from loadstone.fetch.fetcher import Fetcher
from loadstone.load.builder import DatasetBuilder, DownloadMode, OneSplit, Splits
from loadstone.plan import Plan, redact
from loadstone.registry.find import find_spec
from loadstone.store.cache import Cache

if TYPE_CHECKING:
    from loadstone.dataset.iterable.dataset import IterableDataset
    from loadstone.dataset.iterable.dictionary import IterableDatasetDict

Location: TypeAlias = str | os.PathLike[str]

# Arguments of `datasets` that cannot change what a load returns here. Checksums are always verified.
HARMLESS = frozenset({"verification_mode", "save_infos", "trust_remote_code", "token", "use_auth_token"})
# Those that would, and so are accepted only as None.
UNSUPPORTED = ("download_config", "revision")


@overload
def load_dataset(
    path: Location, name: str | None = None, *, split: None = None, streaming: Literal[True], **_: Any
) -> IterableDatasetDict: ...
@overload
def load_dataset(
    path: Location, name: str | None = None, *, split: OneSplit, streaming: Literal[True], **_: Any
) -> IterableDataset: ...
@overload
def load_dataset(
    path: Location, name: str | None = None, data_dir: Any = None, data_files: Any = None, split: None = None, **_: Any
) -> DatasetDict: ...
@overload
def load_dataset(path: Location, name: str | None = None, *, split: OneSplit, **_: Any) -> Dataset: ...
@overload
def load_dataset(path: Location, name: str | None = None, *, split: Sequence[OneSplit], **_: Any) -> list[Dataset]: ...
@overload
def load_dataset(path: Location, *args: Any, **_: Any) -> Any: ...
def load_dataset(
    path: Location,
    name: str | None = None,
    data_dir: Location | None = None,
    data_files: Any = None,
    split: Splits = None,
    cache_dir: Location | None = None,
    features: Mapping[str, Any] | None = None,
    *,
    streaming: bool = False,
    keep_in_memory: bool | None = None,
    num_proc: int | None = None,
    executor: Any = None,
    **options: Any,
) -> Any:
    """Load a dataset, downloading, verifying and preparing only what the cache lacks.

    Args:
        path: A dataset's name, a spec's path, a format such as "csv", or a folder, file, glob or URL of data.
        name: The config, such as "en-ne".
        data_dir: The folder of a manual download, or the one that `data_files` are relative to.
        data_files: A path, glob or URL, a list of them, or a mapping from splits to those.
        split: An expression such as "train[:10%]+test", or a list of them. None gives a DatasetDict of all splits.
        cache_dir: A folder that replaces the whole cache, downloads included.
        features: The type of each column. A value that does not fit is an error.
        streaming: Give IterableDatasets, which fetch rows as they are read and keep none.
        keep_in_memory: Copy the rows into memory, rather than mapping them.
        num_proc: The number of processes that prepare the parts.
        executor: A `concurrent.futures.Executor` or a Dask client that prepares them instead.
        **options: `download_mode`, `locked` and `storage_options` (see `load_dataset_builder`), and a spec's
            parameters or a format's options.
    """
    builder = load_dataset_builder(path, name, data_dir, data_files, cache_dir, features, **options)
    if streaming:
        if keep_in_memory or (num_proc or 1) > 1 or executor:
            raise UsageError(
                "A stream prepares and keeps nothing, so leave out keep_in_memory, num_proc and executor. "
                "To read it in parallel, give a DataLoader num_workers."
            )
        return builder.as_streaming_dataset(split)
    return builder.as_dataset(split, in_memory=bool(keep_in_memory), num_proc=num_proc, executor=executor)


def load_dataset_builder(
    path: Location,
    name: str | None = None,
    data_dir: Location | None = None,
    data_files: Any = None,
    cache_dir: Location | None = None,
    features: Mapping[str, Any] | None = None,
    *,
    download_mode: str | None = None,
    locked: bool = False,
    storage_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> DatasetBuilder:
    """Resolve a dataset without downloading it, for its `info`. The arguments are those of `load_dataset`.

    Args:
        download_mode: "reuse_dataset_if_exists", "reuse_cache_if_exists" or "force_redownload".
        locked: Refuse any file whose checksum is not in a lock.
        storage_options: Settings and credentials for `s3://`, `gs://` and other fsspec URLs.
    """
    path, cache = os.fspath(path), Cache.at(cache_dir)
    if refused := [option for option in UNSUPPORTED if options.pop(option, None) is not None]:
        raise UsageError(f"Loadstone cannot honour {some(refused)} for {redact(path)}. Leave that out.")
    options = {option: value for option, value in options.items() if option not in HARMLESS}
    declared = None if features is None else Features(features)
    if _names_spec(path, data_files):
        from loadstone.registry.resolve import resolve

        refresh = DownloadMode.of(download_mode) is DownloadMode.FORCE_REDOWNLOAD
        folder = None if data_dir is None else os.fspath(data_dir)
        plan = resolve(path, name, options, data_dir=folder, cache=cache, refresh=refresh)
    else:
        from loadstone.registry.data_files import plan_files

        plan = plan_files(path, data_files, data_dir, options, declared, Fetcher(cache, storage_options))
        plan.info.config_name, plan.info.features = name or plan.info.config_name, declared
    if locked:
        _require_locks(plan)
    cast_to = None if declared is plan.features else declared
    return DatasetBuilder(plan, cache, storage_options, download_mode, cast_to, locked)


def get_dataset_config_names(path: Location, cache_dir: Location | None = None, **options: Any) -> list[str]:
    """The names of a dataset's configs."""
    if not _names_spec(path := os.fspath(path), options.get("data_files")):
        return [str(load_dataset_builder(path, cache_dir=cache_dir, **options).info.config_name)]
    from loadstone.registry.resolve import config_names

    return config_names(path, Cache.at(cache_dir))


def get_dataset_split_names(path: Location, config_name: str | None = None, **options: Any) -> list[str]:
    """The names of a config's splits."""
    return list(load_dataset_builder(path, config_name, **options).plan.splits)


def _names_spec(path: str, data_files: Any) -> bool:
    """Whether `path` stands for a spec, perhaps a missing one, rather than for the user's own files."""
    if path not in BUILT_IN and find_spec(path):
        if os.path.isdir(path):
            if data_files is not None:
                return False
            warnings.warn(f"Loading the dataset {path!r}. For the folder of that name, write './{path}'.", stacklevel=4)
    else:
        from loadstone.registry.data_files import names_files

        if names_files(path):
            return False
    if data_files is not None:
        raise UsageError(
            f"data_files goes with a format or a folder, as in load_dataset('csv', ...), not with {path!r}."
        )
    return True


def _require_locks(plan: Plan) -> None:
    resources = (each.resource for source in plan.sources.values() for part in source.parts for each in part.inputs)
    if unlocked := list(dict.fromkeys(redact(resource.location) for resource in resources if not resource.locked)):
        raise UsageError(
            f"locked=True, but no lock has a checksum for {some(unlocked, 3)}. Name the files in a spec, and run "
            "`loadstone lock` on it."
        )
