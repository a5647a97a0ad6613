"""`load_dataset`, and the questions that need no download."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from loadstone import settings
from loadstone.builders.lookup import BUILT_IN
from loadstone.dataset.dataset import Dataset
from loadstone.dataset.dictionary import DatasetDict
from loadstone.errors import UsageError
from loadstone.features import Features
from loadstone.fetch.fetcher import Fetcher
from loadstone.info import DatasetInfo
from loadstone.load.access import access_of
from loadstone.load.builder import DatasetBuilder, DownloadMode, OneSplit, Splits
from loadstone.plan import redact
from loadstone.prepare.selection import UnknownSplitError
from loadstone.registry.calls import call_text
from loadstone.registry.find import find_spec, names_repository

if TYPE_CHECKING:
    from loadstone.dataset.iterable.dataset import IterableDataset
    from loadstone.dataset.iterable.dictionary import IterableDatasetDict

type Location = str | os.PathLike[str]

# Arguments of `datasets` that cannot change what a load returns here. Checksums are always verified.
HARMLESS = frozenset({"verification_mode", "save_infos"})
SECRET = ("token", "use_auth_token", "storage_options")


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
        path: A dataset's name or `name@version`, a spec's path, a Hub repository as `owner/repo`, a format such as
            "csv", or a folder, file, glob or URL of data.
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
        **options: `download_mode`, `token` and the other keywords of `load_dataset_builder`, and a spec's
            parameters or a format's options.
    """
    builder = load_dataset_builder(path, name, data_dir, data_files, cache_dir, features, **options)
    if streaming and (keep_in_memory or (num_proc or 1) > 1 or executor):
        raise UsageError(
            "A stream prepares and keeps nothing, so leave out keep_in_memory, num_proc and executor. "
            "To read it in parallel, give a DataLoader num_workers."
        )
    try:
        if streaming:
            return builder.as_streaming_dataset(split)
        return builder.as_dataset(split, in_memory=bool(keep_in_memory), num_proc=num_proc, executor=executor)
    except UnknownSplitError as error:
        given = {"data_dir": data_dir, "data_files": data_files, **options, "streaming": streaming or None}
        given |= {key: ... for key, value in given.items() if (key in SECRET and value) or len(str(value)) > 500}
        call = call_text("load_dataset", path, name, **given, split=error.nearest)
        raise UsageError(str(error)).with_example(call) from None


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
    revision: str | None = None,
    token: str | bool | None = None,
    trust_remote_code: bool | None = None,
    download_config: Any = None,
    **options: Any,
) -> DatasetBuilder:
    """Resolve a dataset without downloading it, for its `info`. The arguments are those of `load_dataset`.

    Args:
        download_mode: "reuse_dataset_if_exists", "reuse_cache_if_exists" or "force_redownload".
        locked: Refuse a split that needs a file whose checksum is not in a lock.
        storage_options: Settings and credentials for `s3://`, `gs://` and other fsspec URLs.
        revision: A branch, tag or commit of a Hub repository.
        token: The Hub token. By default the saved one, and with False none.
        trust_remote_code: Let a spec from a remote registry run its script.
        download_config: A `DownloadConfig`, for the arguments that are not given here.
    """
    path = _as_text(path)
    access = access_of(cache_dir, storage_options, token, download_config, options.pop("use_auth_token", None))
    cache, storage_options, offline = access.cache, access.storage_options, access.offline
    mode = DownloadMode.FORCE_REDOWNLOAD if access.force and not download_mode else DownloadMode.of(download_mode)
    options = {option: value for option, value in options.items() if option not in HARMLESS}
    declared = None if features is None else Features(features)
    with settings.offline_if(offline):
        if names_repository(path):
            from loadstone.registry.hub.plans import plan_repository
            from loadstone.registry.hub.repository import open_repository

            repository = open_repository(path, cache, revision, access.token, storage_options)
            plan = plan_repository(repository, name, data_files, data_dir, options, declared)
            storage_options, offline = repository.fetcher.storage_options, repository.fetcher.offline
        elif revision is not None:
            raise UsageError(
                f"revision goes with a Hub repository, not with {redact(path)}. Pin a spec as name@version."
            )
        elif names_spec(path, data_files):
            from loadstone.registry.resolve import resolve

            refresh, trusted = mode is DownloadMode.FORCE_REDOWNLOAD, trust_remote_code is True
            folder = None if data_dir is None else os.fspath(data_dir)
            plan = resolve(path, name, options, data_dir=folder, cache=cache, refresh=refresh, trusted=trusted)
        else:
            from loadstone.registry.data_files import plan_files

            plan = plan_files(path, data_files, data_dir, options, declared, Fetcher(cache, storage_options))
            plan.info.config_name, plan.info.features = name or plan.info.config_name, declared
    cast_to = None if declared is plan.features else declared
    return DatasetBuilder(plan, cache, storage_options, mode, cast_to, locked, offline)


def get_dataset_config_names(path: Location, cache_dir: Location | None = None, **options: Any) -> list[str]:
    """The names of a dataset's configs."""
    path = _as_text(path)
    access = access_of(cache_dir, *map(options.get, ("storage_options", "token", "download_config", "use_auth_token")))
    with settings.offline_if(access.offline):
        if names_repository(path):
            from loadstone.registry.hub.plans import configs_of
            from loadstone.registry.hub.repository import open_repository

            revision = options.get("revision")
            return list(configs_of(open_repository(path, access.cache, revision, access.token, access.storage_options)))
        if not names_spec(path, options.get("data_files")):
            return [str(load_dataset_builder(path, cache_dir=cache_dir, **options).info.config_name)]
        from loadstone.registry.resolve import config_names

        return config_names(path, access.cache, options.get("trust_remote_code") is True)


def get_dataset_split_names(path: Location, config_name: str | None = None, **options: Any) -> list[str]:
    """The names of a config's splits."""
    return list(load_dataset_builder(path, config_name, **options).plan.splits)


def get_dataset_config_info(path: Location, config_name: str | None = None, **options: Any) -> DatasetInfo:
    """A config's card, features and splits."""
    return load_dataset_builder(path, config_name, **options).info


def get_dataset_infos(path: Location, **options: Any) -> dict[str, DatasetInfo]:
    """The same for every config, by name."""
    return {name: get_dataset_config_info(path, name, **options) for name in get_dataset_config_names(path, **options)}


def _as_text(path: Location) -> str:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(
            f"A dataset is named by a name or a path, not by a {type(path).__name__}. "
            "Give several files as in load_dataset('csv', data_files=[...])."
        )
    return os.fspath(path)


def names_spec(path: str, data_files: Any) -> bool:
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
            f"data_files goes with a format or a folder, as in load_dataset('csv', ...), not with {redact(path)!r}."
        )
    return True
