"""The user's own modules that a script imports. They decide its rows as much as its own text does."""

import ast
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from itertools import accumulate

_NOT_OWN = {*sys.stdlib_module_names, "__main__", "loadstone"}


def own_imports(source: bytes) -> dict[str, bytes]:
    """The text of each module that `source` leads to and that is not installed, after those that it imports."""
    found: dict[str, bytes] = {}
    seen: set[str] = set()

    def visit(source: bytes, package: str | None) -> None:
        for name in _imported(source, package):
            if name not in seen and (spec := _own_spec(name)) and (spec.origin or "").endswith(".py"):
                seen.add(name)
                with open(str(spec.origin), "rb") as file:
                    visit(text := file.read(), spec.parent)
                found[name] = text

    visit(source, None)
    return found


def reload_edited(modules: Mapping[str, bytes], since: float) -> None:
    """Python keeps a module as it first imported it, which would put old rows under the new text's key."""
    loaded = {name: sys.modules[name] for name in modules if name in sys.modules}
    if any(os.stat(str(module.__file__)).st_ctime > since for module in loaded.values()):
        for name, module in loaded.items():
            exec(compile(modules[name], str(module.__file__), "exec"), vars(module))


@cache
def _imported(source: bytes, package: str | None) -> list[str]:
    """Each name that may be a module, with the packages above it."""
    names = []
    # Running the code will tell what is wrong with it.
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom) and (package or not node.level):
                with suppress(ImportError):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    names += [f"{base}.{each.name}" for each in node.names]
    return [each for name in names for each in accumulate(name.split("."), "{}.{}".format)]


def _own_spec(name: str) -> ModuleSpec | None:
    """Found without running any package."""
    package = name.rpartition(".")[0]
    if package:
        folders = (above := _own_spec(package)) and above.submodule_search_locations
        return PathFinder.find_spec(name, list(folders)) if folders else None
    with suppress(ValueError):
        if name not in _NOT_OWN and (spec := find_spec(name)):
            return (
                None if re.search("(site|dist)-packages", str(spec.origin or spec.submodule_search_locations)) else spec
            )
    return None
