"""The environment variables, read at each use so that a program may change them."""

import os
import re


def cache_dir() -> str:
    if folder := os.environ.get("LOADSTONE_CACHE"):
        return folder
    from platformdirs import user_cache_dir

    return user_cache_dir("loadstone")


def search_path() -> list[str]:
    """Where to look for specs before the built-in ones."""
    # The colons of a URL's scheme and port do not end an entry.
    entry = rf"[a-z][a-z0-9+]*://[^/]*[^{os.pathsep}]*|[^{os.pathsep}]+"
    return re.findall(entry, os.environ.get("LOADSTONE_PATH", ""))


def offline() -> bool:
    return os.environ.get("LOADSTONE_OFFLINE", "").strip().lower() not in ("", "0", "false", "no", "off")


def contact() -> str | None:
    """A URL or e-mail address for the User-Agent, which some publishers ask of those who download."""
    return os.environ.get("LOADSTONE_CONTACT") or None


def mirror() -> str | None:
    """A folder or base URL laid out as `<host>/<url path>`, tried before the publisher."""
    return os.environ.get("LOADSTONE_MIRROR") or None
