"""The version of the distribution that installed a module."""

import os
import sys
from contextlib import suppress
from functools import lru_cache

from xxhash import xxh3_128_hexdigest

from loadstone.dataset.fingerprint.files import signature
from loadstone.tasks.origins import Origin, metadata_folders


def version(module: str, origin: Origin) -> str:
    installed = _installed(origin.root, origin.path, os.stat(origin.root).st_mtime_ns)
    # After an upgrade, a running process still has the old code.
    loaded = getattr(sys.modules.get(module.partition(".")[0]), "__dict__", {}).get("__version__")
    stale = isinstance(loaded, str) and f"-{loaded}." not in installed
    return f"{installed} {loaded}" if stale else installed


@lru_cache(1024)
def _installed(root: str, path: str, root_modified: int) -> str:
    relative = os.path.relpath(path, root).replace(os.sep, "/")
    top = relative.partition("/")[0]
    folders = metadata_folders(root)
    folder = folders.get(top.partition(".")[0].lower()) or _owner(root, relative, list(folders.values()))
    if folder is None:
        return f"{top} {signature(os.path.join(root, top))}"
    if os.path.exists(os.path.join(root, folder, "direct_url.json")):
        # Installed from a folder or a repository, where code changes while the version stays.
        files = sorted(line for line in _record(root, folder).splitlines() if line.startswith(top.encode()))
        return f"{folder} {xxh3_128_hexdigest(b''.join(files))}"
    return folder


def _owner(root: str, relative: str, folders: list[str]) -> str | None:
    """A module and its metadata are written at about the same time, so the first guess is nearly always right."""
    written = os.stat(os.path.join(root, relative)).st_mtime
    folders.sort(key=lambda folder: abs(os.stat(os.path.join(root, folder)).st_mtime - written))
    return next((folder for folder in folders if f"\n{relative},".encode() in b"\n" + _record(root, folder)), None)


def _record(root: str, folder: str) -> bytes:
    with suppress(OSError), open(os.path.join(root, folder, "RECORD"), "rb") as file:
        return file.read()
    return b""
