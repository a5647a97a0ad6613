"""The environment variables, read at each use so that a program may change them."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_kept_offline = ContextVar("kept_offline", default=False)


def cache_dir() -> str:
    if folder := os.environ.get("LOADSTONE_CACHE"):
        return folder
    from platformdirs import user_cache_dir

    return user_cache_dir("loadstone")


def search_path() -> list[str]:
    """Where to look for specs before the built-in ones."""
    # The colons of a URL's scheme and port do not end an entry.
    host = r"(?:[^/@]*@)?(?:\[[^]]*\]|[^/:;]*)(?::\d+)?"
    entry = rf"[a-z][a-z0-9+]*://{host}[^{os.pathsep}]*|[^{os.pathsep}]+"
    return re.findall(entry, os.environ.get("LOADSTONE_PATH", ""))


def offline() -> bool:
    return _kept_offline.get() or _is_on("LOADSTONE_OFFLINE")


@contextmanager
def offline_if(wanted: bool) -> Iterator[None]:
    """As LOADSTONE_OFFLINE, for this thread and for the Fetchers that it makes."""
    before = _kept_offline.set(wanted or _kept_offline.get())
    try:
        yield
    finally:
        _kept_offline.reset(before)


def hub_offline() -> bool:
    return _is_on("HF_HUB_OFFLINE") or _is_on("HF_DATASETS_OFFLINE")


def hub_endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def _is_on(name: str) -> bool:
    return os.environ.get(name, "").strip().lower() not in ("", "0", "false", "no", "off")


def contact() -> str | None:
    """A URL or e-mail address for the User-Agent, which some publishers ask of those who download."""
    return os.environ.get("LOADSTONE_CONTACT") or None


def mirror() -> str | None:
    """A folder or base URL laid out as `<host>/<url path>`, tried before the publisher."""
    return os.environ.get("LOADSTONE_MIRROR") or None
