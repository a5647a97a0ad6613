"""Loadstone: from a YAML spec to verified, versioned, memory-mapped rows.

Each name is imported on first use, so that a program pays only for the parts that it calls. `__init__.pyi` lists them.
"""

import os
from importlib import import_module


def _exports() -> dict[str, str]:
    """The module of each public name, from the stub that type checkers read."""
    with open(os.path.join(os.path.dirname(__file__), "__init__.pyi")) as stub:
        imports = [line.split() for line in stub if line.startswith("from ")]
    return {words[3]: words[1] for words in imports}


_MODULES = _exports()
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name in _MODULES:
        value = globals()[name] = getattr(import_module(_MODULES[name]), name)
        return value
    if name in ("cache", "distributed", "errors", "features", "logging", "utils"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
