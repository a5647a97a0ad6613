"""Find a builder: built in, installed under the entry point group `loadstone.builders`, or in a script."""

import importlib
import os
import sys
import time
from functools import cache
from types import ModuleType
from typing import Any

import xxhash

from loadstone.builders.base import Builder
from loadstone.errors import NotFoundError, SpecError, suggest

ENTRY_POINT_GROUP = "loadstone.builders"
BUILT_IN = {
    "arrow": "ArrowBuilder",
    "audiofolder": "AudioFolderBuilder",
    "conll": "ConllBuilder",
    "conllu": "ConlluBuilder",
    "csv": "CsvBuilder",
    "fixed_records": "FixedRecordsBuilder",
    "idx": "IdxBuilder",
    "imagefolder": "ImageFolderBuilder",
    "json": "JsonBuilder",
    "mediawiki": "MediaWikiBuilder",
    "parallel_text": "ParallelTextBuilder",
    "parquet": "ParquetBuilder",
    "text": "TextBuilder",
    "webdataset": "WebDatasetBuilder",
    "xlsx": "XlsxBuilder",
}

_STARTED = time.time()
_scripts: dict[str, tuple[str, type[Builder]]] = {}
"""The digest and the builder of each script, as it was last run."""


def builder_names() -> list[str]:
    return sorted({*BUILT_IN, *_plug_ins()})


def builder_class(name: str) -> type[Builder]:
    """The builder with a registered name, or the one that the script at a path defines."""
    if name in BUILT_IN:
        found = getattr(importlib.import_module(f"loadstone.builders.{name}"), BUILT_IN[name])
    elif name.endswith(".py"):
        found = _script(name)[1]
    elif name in _plug_ins():
        found = _plug_ins()[name].load()
    else:
        raise NotFoundError(f"Unknown builder {name!r}. {suggest(name, builder_names())}")
    if not (isinstance(found, type) and issubclass(found, Builder)):
        raise SpecError(f"The builder {name!r} is not a subclass of loadstone.Builder.")
    return found


def builder_identity(name: str) -> list[Any]:
    """What a cache key must know of a builder: all that changes when its code does."""
    kind = builder_class(name)
    # A script that extends a built-in builder changes with that too.
    revisions = [vars(base).get("revision") for base in kind.__mro__ if issubclass(base, Builder)]
    if name.endswith(".py"):
        return [_script(name)[0], revisions]
    return [name, revisions] if name in BUILT_IN else [name, revisions, _plug_ins()[name].dist.version]


@cache
def _plug_ins() -> dict[str, Any]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def _read_script(path: str) -> bytes:
    if not os.path.isfile(path):
        raise NotFoundError(f"The builder script {path} does not exist. It belongs beside its spec.")
    with open(path, "rb") as file:
        return file.read()


def _script(path: str) -> tuple[str, type[Builder]]:
    from loadstone.builders.common.script_imports import own_imports

    source = _read_script(path)
    modules = own_imports(source)
    digest = xxhash.xxh3_128_hexdigest(b"\0".join([source, *modules.values()]))
    if path not in _scripts or _scripts[path][0] != digest:
        _scripts[path] = digest, _from_script(path, source, modules)
    return _scripts[path]


def _from_script(path: str, source: bytes, modules: dict[str, bytes]) -> type[Builder]:
    from loadstone.builders.common.script_imports import reload_edited

    # Compiled from the very bytes that are hashed: an import could run stale bytecode.
    module = ModuleType(f"loadstone_script_{xxhash.xxh3_64_hexdigest(source)}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    try:
        reload_edited(modules, _STARTED)
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise SpecError(f"The builder script {path} failed: {type(error).__name__}: {error}") from error
    builders = [
        value
        for name, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Builder) and value.__module__ == module.__name__
        if not name.startswith("_")
    ]
    if len(builders) != 1:
        raise SpecError(f"{path} must define one public subclass of loadstone.Builder, not {len(builders)}.")
    return builders[0]
