"""Where specs lie. Nothing here reads one."""

import os
import re

from loadstone import settings
from loadstone.errors import NotFoundError
from loadstone.plan import is_url, redact

BUILT_IN = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "specs")
SUFFIXES = (".yaml", ".yml")
SHELF = "registries"
"""Where a cache keeps its copies of remote specs."""


def is_spec_path(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def is_remote(spec_path: str) -> bool:
    """Whether a spec is a cache's copy of a remote one. Naming the copy by its path earns it no more trust."""
    return re.search(rf"[/\\]{SHELF}[/\\][0-9a-f]{{32}}[/\\]", spec_path) is not None


def names_repository(path: str) -> bool:
    """Whether `path` is `owner/repo` or `owner/repo@revision`, and no file of that name is there or is meant."""
    name = path.partition("@")[0]
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name, re.ASCII) or os.path.lexists(path) or is_spec_path(path):
        return False
    from loadstone.registry.discovery import format_of, is_archive

    return not (format_of(name) or is_archive(name))


def find_spec(path: str) -> str | None:
    """The absolute path of a spec on disk, given its path or its name, at any version."""
    if is_spec_path(path):
        file = os.path.abspath(os.path.expanduser(path))
        return file if os.path.isfile(file) else None
    if os.path.basename(path) != path:
        return None
    return next(filter(None, (in_folder(folder, path.partition("@")[0]) for folder in _folders())), None)


def in_folder(folder: str, stem: str) -> str | None:
    files = (os.path.abspath(os.path.join(folder, stem + suffix)) for suffix in SUFFIXES)
    return next(filter(os.path.isfile, files), None)


def places() -> list[str]:
    """The folders and the URLs of LOADSTONE_PATH, and then the built-in specs."""
    return [*map(os.path.expanduser, settings.search_path()), BUILT_IN]


def require_folder(place: str) -> str:
    """To pass over a missing folder could give a later dataset of the same name."""
    if not os.path.isdir(place):
        raise NotFoundError(f"LOADSTONE_PATH has {redact(place)}, which is not a folder. Correct or remove that entry.")
    return place


def spec_names() -> list[str]:
    """The names that `find_spec` knows, sorted."""
    files = [file for folder in _folders() if os.path.isdir(folder) for file in os.listdir(folder)]
    return sorted({os.path.splitext(file)[0] for file in files if file.endswith(SUFFIXES) and file[0] != "."})


def _folders() -> list[str]:
    return [place for place in places() if not is_url(place)]
