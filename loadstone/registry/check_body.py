"""What the schema cannot say about a config's files, columns, features and splits."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from loadstone.errors import LoadstoneError, suggest
from loadstone.plan import is_url
from loadstone.registry.declared import KINDS, declared_feature
from loadstone.registry.document import KeyPath
from loadstone.registry.files import file_count, matches, numbered
from loadstone.registry.schema import Fault
from loadstone.registry.template import placeholders
from loadstone.splits import parse_split


def template_faults(path: KeyPath, value: Any, variables: Collection[str], key: bool = False) -> Iterator[Fault]:
    if isinstance(value, str):
        for name in placeholders(value):
            if name.startswith("${"):
                yield Fault(path, "This ${ is never closed. Add the }, or write $${ for a literal ${.", key)
            elif name not in variables:
                yield Fault(path, f"Unknown variable ${{{name}}}. {suggest(name, variables)}", key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from template_faults((*path, index), item, variables)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from template_faults((*path, name), name, variables, key=True)
            yield from template_faults((*path, name), item, variables)


def file_faults(path: KeyPath, source: Any, folder: str | None, manual: bool = False) -> Iterator[Fault]:
    """With a `folder`, the files that belong beside the spec are looked for too."""
    if isinstance(source, list):
        for index, file in enumerate(source):
            yield from file_faults((*path, index), file, folder, manual)
    elif isinstance(source, dict):
        url = source["url"]
        if "mirrors" in source and (
            "manual" in source or not (isinstance(url, str) and is_url(url)) or file_count(url) > 1
        ):
            yield Fault((*path, "mirrors"), "Mirrors go with a single URL that is downloaded.", key=True)
        yield from file_faults((*path, "url"), url, folder, "manual" in source)
        yield from column_faults((*path, "columns"), source.get("columns", {}))
    elif is_url(source):
        try:
            urlsplit(source).port  # noqa: B018
        except ValueError:
            yield Fault(path, "This URL's host or port is malformed. Copy it again from its source.")
    elif re.match(r"https?:|www\.", source):
        yield Fault(path, "This looks like a URL. Start it with https://.")
    elif manual and (os.path.isabs(source) or source.startswith("~") or ".." in re.split(r"[/\\]", source)):
        yield Fault(path, "A manual file lies in data_dir. Give its path from there.")
    elif folder and not manual and (gone := next((each for each in numbered(source) if not matches(folder, each)), "")):
        yield Fault(path, f"No file matches {gone!r}. Paths start from the spec's folder.")


def column_faults(path: KeyPath, columns: Mapping[str, Any]) -> Iterator[Fault]:
    try:
        if "captures" in columns and not re.compile(columns["captures"]).groupindex:
            yield Fault((*path, "captures"), "captures has no named group. Write one as (?P<column>...).")
    except (re.error, OverflowError, RecursionError) as error:
        yield Fault((*path, "captures"), f"captures is no regular expression: {error}.")
    renamed = Counter(columns.get("rename", {}).values())
    for old, new in columns.get("rename", {}).items():
        if renamed[new] > 1:
            yield Fault((*path, "rename", old), f"Two columns would be called {new!r}. Give each its own name.")


def feature_faults(path: KeyPath, declared: Any) -> Iterator[Fault]:
    if inner := list(_inner_faults(path, declared) if isinstance(declared, dict) else ()):
        yield from inner
        return
    try:
        declared_feature(declared)
    except LoadstoneError as error:
        yield Fault(path, str(error))


def split_faults(path: KeyPath, expression: str, sources: Collection[str]) -> Iterator[Fault]:
    try:
        names = [piece.name for piece in parse_split(expression)]
    except LoadstoneError as error:
        yield Fault(path, str(error))
        return
    for name in names:
        if name != "all" and name not in sources:
            yield Fault(path, f"There is no source {name!r} in files. {suggest(name, sources)}")


def _inner_faults(path: KeyPath, declared: Mapping[str, Any]) -> Iterator[Fault]:
    kind = next((key for key in declared if key in KINDS), None)
    if kind is None:
        yield Fault(path, f"Say what kind of feature this is, with one of the keys {', '.join(KINDS)}.")
        return
    for key in declared:
        if key != kind and key not in KINDS[kind]:
            yield Fault((*path, key), f"{key!r} does not go with {kind!r}. Remove one, or nest it.", key=True)
    if kind == "array" and "shape" not in declared:
        yield Fault(path, "Add the array's shape, such as shape: [28, 28].")
    elif kind == "list":
        yield from feature_faults((*path, kind), declared[kind])
    elif kind in ("struct", "sequence"):
        for name, field in declared[kind].items():
            yield from feature_faults((*path, kind, name), field)
