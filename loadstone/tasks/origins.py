"""Where a module comes from: Python itself, an installed package, or the user's own files."""

import os
import re
import sys
import types
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_LAZY_IMPORT = getattr(types, "LazyImportType", None)  # From Python 3.15 on.
_METADATA = re.compile(r"([^-]+)(-.*)?\.(dist|egg)-info")


class Origin(NamedTuple):
    kind: str
    """ "python", "loadstone", "installed", "user" (editable installs too) or "missing"."""
    root: str = ""
    """For an installed module, the folder of the import path that it lies in."""
    path: str = ""


def origin(name: str) -> Origin:
    """Locate a module without importing it."""
    top = name.partition(".")[0]
    if top == "loadstone":
        return Origin("loadstone")
    if top in sys.builtin_module_names:
        return Origin("python")
    if top in ("__main__", "__mp_main__", ""):
        return Origin("user")
    path = _location(name)
    return Origin("missing") if path is None else _classify(top, path)


def is_users(name: object) -> bool:
    """Whether code with this `__module__` can change without a change of version."""
    return not isinstance(name, str) or origin(name).kind in ("user", "missing")


def imported(value: Any) -> Any:
    """What a lazy import in a module's namespace stands for. Any other value is returned as it is."""
    return value.resolve() if type(value) is _LAZY_IMPORT else value


def is_native(module: object) -> bool:
    return str(getattr(module, "__dict__", {}).get("__file__")).endswith((".so", ".pyd"))


def _location(name: str) -> str | None:
    """The file of the outermost package that has one. Namespace packages have only folders."""
    parts = name.split(".")
    found = None
    for depth in range(1, len(parts) + 1):
        prefix = ".".join(parts[:depth])
        if prefix in sys.modules:
            namespace = getattr(sys.modules[prefix], "__dict__", {})
            file, folders = namespace.get("__file__"), namespace.get("__path__")
        else:
            try:
                spec = find_spec(prefix)
            except ImportError, ValueError:
                spec = None
            if spec is None:
                break
            file = spec.origin if spec.has_location else None
            folders = spec.submodule_search_locations
        if file:
            return str(file)
        found = next(iter(folders or ()), "")
        if not found and prefix in sys.stdlib_module_names:
            return _STANDARD_LIBRARY
    return found


@lru_cache(4096)
def _classify(top: str, path: str) -> Origin:
    if match := re.match(r".*[/\\](site|dist)-packages(?=[/\\])", path):
        return Origin("installed", match[0], path)
    if top in sys.stdlib_module_names and path.startswith((_STANDARD_LIBRARY, sys.base_exec_prefix + os.sep + "DLLs")):
        return Origin("python")
    # `pip install --target` puts packages anywhere. An egg-info beside one only marks a checkout.
    root = path.rpartition(os.sep + top)[0]
    if root and metadata_folders(root).get(top.lower(), "").endswith(".dist-info"):
        return Origin("installed", root, path)
    return Origin("user")


def metadata_folders(root: str) -> dict[str, str]:
    """The name of the metadata folder of each distribution in `root`, by the distribution's name in lower case."""
    try:
        return _metadata_folders(root, os.stat(root).st_mtime_ns)
    except OSError:
        return {}


@lru_cache(64)
def _metadata_folders(root: str, modified: int) -> dict[str, str]:
    return {match[1].lower(): match[0] for match in map(_METADATA.fullmatch, sorted(os.listdir(root))) if match}
