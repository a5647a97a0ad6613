"""Where specs lie. Nothing here reads one."""

import os

from loadstone import settings
from loadstone.errors import UsageError
from loadstone.plan import is_url, redact

BUILT_IN = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "specs")
SUFFIXES = (".yaml", ".yml")


def is_spec_path(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def find_spec(path: str) -> str | None:
    """The absolute path of a spec, given its path or its name. LOADSTONE_PATH comes before the built-in specs."""
    if is_spec_path(path):
        candidates = [os.path.expanduser(path)]
    elif os.path.basename(path) == path:
        candidates = [os.path.join(folder, path + suffix) for folder in _folders() for suffix in SUFFIXES]
    else:
        return None
    return next((os.path.abspath(candidate) for candidate in candidates if os.path.isfile(candidate)), None)


def spec_names() -> list[str]:
    """The names that `find_spec` knows, sorted."""
    files = [file for folder in _folders() if os.path.isdir(folder) for file in os.listdir(folder)]
    return sorted({os.path.splitext(file)[0] for file in files if file.endswith(SUFFIXES) and file[0] != "."})


def _folders() -> list[str]:
    folders = settings.search_path()
    if url := next(filter(is_url, folders), None):
        raise UsageError(f"LOADSTONE_PATH takes folders, not {redact(url)}. Copy the specs to a folder and name that.")
    return [*map(os.path.expanduser, folders), BUILT_IN]
