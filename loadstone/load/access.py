"""How a load reaches its files: from its own arguments, and from the `download_config=` of `datasets`."""

import os
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

from loadstone.errors import UsageError, some
from loadstone.store.cache import Cache

_HONOURED = ("token", "cache_dir", "storage_options", "force_download", "local_files_only")
# These tune how `datasets` moves and unpacks bytes, and so cannot change a row.
_HARMLESS = (
    *("delete_extracted", "disable_tqdm", "download_desc", "extract_compressed_file", "extract_on_the_fly"),
    *("force_extract", "max_retries", "num_proc", "resume_download", "use_etag", "user_agent"),
)


class DownloadConfig(SimpleNamespace):
    """Download settings, by keyword. Those given to `load_dataset` itself come first."""

    token = cache_dir = storage_options = None
    force_download = local_files_only = False


class Access(NamedTuple):
    cache: Cache
    storage_options: Mapping[str, Any] | None
    token: str | bool | None
    force: bool
    offline: bool


def access_of(
    cache_dir: str | os.PathLike[str] | None, storage_options: Any, token: Any, config: Any, use_auth_token: Any
) -> Access:
    given = _settings_of({} if config is None else config)
    token = next((each for each in (token, use_auth_token, given["token"]) if each is not None), None)
    # Under this name, fsspec gives the token to hf:// URLs and to no others.
    storage_options = (
        storage_options or given["storage_options"] or (None if token is None else {"hf": {"token": token}})
    )
    if not isinstance(storage_options, Mapping | None):
        raise UsageError(f"storage_options must be a dict, not a {type(storage_options).__name__}.")
    cache = Cache.at(cache_dir or given["cache_dir"])
    return Access(cache, storage_options, token, bool(given["force_download"]), bool(given["local_files_only"]))


def _settings_of(config: Any) -> dict[str, Any]:
    """Of our class, or of the one in `datasets`."""
    given = config if isinstance(config, Mapping) else getattr(config, "__dict__", None)
    if given is None:
        raise UsageError(f"download_config must be a DownloadConfig, not {type(config).__name__}.")
    if refused := [name for name, value in given.items() if value and name not in (*_HONOURED, *_HARMLESS)]:
        advice = "Set HTTPS_PROXY instead." if "proxies" in refused else f"It takes {some(_HONOURED)}."
        raise UsageError(f"Loadstone cannot honour {some(refused)} in download_config. {advice}")
    return {name: given.get(name) for name in _HONOURED}
