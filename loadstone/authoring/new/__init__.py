"""Look at some data, and write a spec that loads it."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from loadstone.authoring.lock import plans_of, requests_of
from loadstone.authoring.new.fields import lacks_header, records_field, written_features
from loadstone.authoring.new.sniffing import conll_options, csv_options, head_of
from loadstone.authoring.new.sources import IN_ORDER, Sources, find_sources, written_files
from loadstone.authoring.new.text import SCHEMA_NAME, spec_text
from loadstone.builders.common.partitions import partition_types
from loadstone.builders.lookup import builder_class
from loadstone.dataset.views.view import View
from loadstone.errors import DataError, SpecError, UsageError
from loadstone.fetch.fetcher import Fetcher
from loadstone.load.builder import DatasetBuilder
from loadstone.plan import redact
from loadstone.registry import discovery
from loadstone.registry.find import SUFFIXES
from loadstone.registry.media import folder_sources
from loadstone.registry.options import check_options
from loadstone.registry.parse import SCHEMA_PATH
from loadstone.registry.spec import open_spec
from loadstone.store.cache import Cache

_HEADER_OPTIONS = {"header", "names", "column_names"}


class Draft(NamedTuple):
    path: str
    builder: str
    rows: dict[str, int]
    left_out: list[str]
    """The files that were found and that the spec does not read."""


def new_spec(
    name: str,
    locations: Sequence[str] | Mapping[str, Sequence[str]],
    options: Mapping[str, Any] = {},
    *,
    builder: str | None = None,
    member: str | None = None,
    folder: str = ".",
    cache_dir: str | None = None,
) -> Draft:
    """Write `<name>.yaml` in `folder`, with the JSON Schema beside it. No file that exists is touched."""
    by_split: Mapping[Any, Sequence[str]] = locations if isinstance(locations, Mapping) else {None: locations}
    _refuse_mistakes(name, folder, [location for given in by_split.values() for location in given])
    cache, path = Cache.at(cache_dir), os.path.normpath(os.path.join(folder, f"{name}.yaml"))
    fetcher = Fetcher(cache)
    if builder:
        check_options(builder_class(builder), options)
    sources = find_sources(by_split, builder, options, member, fetcher)
    body = _body(sources, check_options(builder_class(sources.builder), options), os.path.abspath(folder), fetcher)
    try:
        os.makedirs(folder, exist_ok=True)
        open(path, "x").close()
    except OSError as error:
        raise SpecError(f"Cannot write {path}: {error.strerror}.") from None
    try:
        views = _refine(path, name, body, sources, cache)
    except BaseException:
        os.remove(path)
        raise
    with (
        suppress(FileExistsError),
        open(os.path.join(folder, SCHEMA_NAME), "xb") as copy,
        open(SCHEMA_PATH, "rb") as ours,
    ):
        shutil.copyfileobj(ours, copy)
    return Draft(path, sources.builder, {split: len(view) for split, view in views.items()}, sources.left_out)


def _refuse_mistakes(name: str, folder: str, locations: list[str]) -> None:
    if name.lower().endswith(SUFFIXES):
        raise UsageError(f"Give the dataset's name without {os.path.splitext(name)[1]}, which its file will get.")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name):
        raise UsageError(f"{name!r} cannot name a dataset. Use letters, digits, '_', '-' and '.', as in news_topics.")
    if not locations:
        raise UsageError("Give the URL or path of some data.")
    for suffix in (*SUFFIXES, ".lock.json"):
        if os.path.lexists(taken := os.path.join(folder, name + suffix)):
            raise UsageError(f"{os.path.normpath(taken)} exists already. Choose another name, or remove it.")
    for location in locations:
        if re.match(r"https?://[^/]*@", location):
            raise UsageError(f"A spec is for sharing, so put the login for {redact(location)} in ~/.netrc.")


def _body(sources: Sources, given: dict[str, Any], folder: str, fetcher: Fetcher) -> dict[str, Any]:
    builder, splits = sources.builder, sources.splits
    files = {split: written_files(entries, folder, builder in IN_ORDER) for split, entries in splits.items()}
    options = _evident_options(sources, given, fetcher) | given
    if builder in discovery.MEDIA:
        own = {split: options for split, _, options in folder_sources(splits, options)}
        options = {key: value for key, value in next(iter(own.values())).items() if key == "labels"} | given
        options.pop("drop_labels", None)
    if builder.endswith(".py"):
        builder = os.path.join(".", os.path.relpath(builder, folder))
    return {"builder": builder, "options": options, "files": files}


def _evident_options(sources: Sources, given: Mapping[str, Any], fetcher: Fetcher) -> dict[str, Any]:
    entries = [entry for found in sources.splits.values() for entry in found]
    match sources.builder:
        case "parallel_text" if sources.languages and "columns" not in given:
            return {"languages": sources.languages}
        case "idx" if len(entries) == 1:
            return {"columns": ["label" if "label" in entries[0].name else "image"]}
        case "parquet" if partitions := partition_types(entry.name for entry in entries):
            return {"partitions": partitions}
        case "conll":
            return conll_options(head_of(entries[0], fetcher))
        case "csv" if not given.keys() & {"sep", "delimiter"}:
            first, *others = (csv_options(head_of(found[0], fetcher), found[0]) for found in sources.splits.values())
            extensions = {discovery.extension(entry.name) for entry in entries}
            return first if len(extensions) == 1 and all(other == first for other in others) else {}
    return {}


def _refine(path: str, name: str, body: dict[str, Any], sources: Sources, cache: Cache) -> dict[str, View]:
    """Load the spec, and mend it by what its rows show. What is left at `path` has been loaded."""

    def loaded() -> dict[str, View]:
        with open(path, "w", encoding="utf-8", newline="\n") as file:
            file.write(spec_text(name, {key: value for key, value in body.items() if value}))
        [(plan, _)] = plans_of(requests_of(open_spec(path, cache), path, (), {}, cache), None)
        splits = DatasetBuilder(plan, cache).as_dataset()
        return {split: dataset._view for split, dataset in splits.items()}

    views, options = loaded(), body["options"]
    split, first = next(iter(views.items()))
    is_table = sources.builder in ("csv", "xlsx")
    if is_table and not options.keys() & _HEADER_OPTIONS and lacks_header(first):
        options["header"] = False
        views = loaded()
    elif (
        sources.builder == "json"
        and "field" not in options
        and (field := records_field(first, len(sources.splits[split])))
    ):
        options["field"] = field
        views = loaded()
    if not any(map(len, views.values())):
        raise DataError("These files have no rows, so there is nothing to describe.")
    unnamed = is_table and options.get("header", 0) is False and not options.keys() & {"names", "column_names"}
    features = written_features(views.values(), unnamed)
    if features and unnamed and "usecols" not in options:
        features = {f"column_{number}": feature for number, feature in enumerate(features.values(), 1)}
    body["features"] = features
    return loaded()
