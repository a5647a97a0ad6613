"""The rows of a split: all of them where that costs little, and otherwise the first few, streamed."""

import os
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from loadstone.dataset.views.view import View
from loadstone.errors import NotFoundError, brief, suggest
from loadstone.info import DatasetInfo, SplitInfo
from loadstone.load import load_dataset_builder
from loadstone.load.builder import DatasetBuilder
from loadstone.load.saved import load_from_disk
from loadstone.plan import Plan, Resource, is_url
from loadstone.prepare.stream import SourceStream
from loadstone.splits import expand_all, parse_split
from loadstone.store.cache import Cache
from loadstone.viewer.listing import Listed
from loadstone.viewer.preview import fetchers

SMALL_BYTES = 16 << 20
"""Files up to this size are loaded without asking."""


class Wanted(NamedTuple):
    listed: Listed
    config: str | None
    split: str | None

    @property
    def key(self) -> tuple[str | None, ...]:
        return self.listed.key, self.config, self.split


class Opened(NamedTuple):
    info: DatasetInfo
    split: str
    view: View | None
    """None while loading it takes a click."""
    builder: DatasetBuilder | None = None
    size: int | None = None
    """Of the files that a click would load."""
    is_remote: bool = False
    version: Any = None
    """Differs when the files are others."""


def opened(wanted: Wanted, cache: Cache, is_allowed: bool = False, earlier: Opened | None = None) -> Opened:
    """`is_allowed` says that the user has asked for all of it, whatever its size."""
    listed = wanted.listed
    if listed.is_saved:
        return _saved(listed.path, wanted.split, earlier)
    builder = load_dataset_builder(listed.path, wanted.config, **{**listed.keywords, "cache_dir": cache.root})
    plan = builder.plan
    split = usual_split(plan.splits, wanted.split)
    sources = [term.name for term in expand_all(parse_split(plan.splits[split]), plan.sources)]
    files = _files(plan, sources)
    sizes = [file.size if is_url(file.location) else os.path.getsize(file.location) for file in files]
    size = None if None in sizes else sum(filter(None, sizes))
    is_small = size is not None and size <= SMALL_BYTES
    if is_allowed or is_small or all(SourceStream(plan, name, fetchers(builder)).cached for name in sources):
        view = builder.as_dataset(split)._view
        return Opened(builder.info, split, _unless_same(view, earlier))
    stamps = [os.stat(file.location).st_mtime_ns for file in files if not is_url(file.location)]
    return Opened(builder.info, split, None, builder, size, len(stamps) < len(files), hash((repr(plan), *stamps)))


def usual_split(splits: Collection[str], wanted: str | None) -> str:
    if wanted is not None and wanted not in splits:
        raise NotFoundError(f"There is no split {brief(wanted)}. {suggest(wanted, splits)}")
    return wanted or ("train" if "train" in splits else next(iter(splits)))


def _files(plan: Plan, sources: list[str]) -> list[Resource]:
    """Undeclared types are settled over every source, so a load of one split may need the files of all."""
    needed = {name: plan.sources[name] for name in sources} if plan.features else plan.sources
    return plan._replace(sources=needed).resources


def _saved(path: str, wanted: str | None, earlier: Opened | None) -> Opened:
    found = load_from_disk(path)
    splits = found if isinstance(found, dict) else {str(found.split or "train"): found}
    split = usual_split(splits, wanted)
    info = replace(splits[split].info, splits={name: SplitInfo(name, len(each)) for name, each in splits.items()})
    return Opened(info, split, _unless_same(splits[split]._view, earlier))


def _unless_same(view: View, earlier: Opened | None) -> View:
    """The earlier view stays if it can, since unmapping gigabytes would hold up every page."""
    identity = _identity(view)  # In any case: each page needs the fingerprint, and it may be slow to find.
    return earlier.view if earlier and earlier.view and _identity(earlier.view) == identity else view


def _identity(view: View) -> tuple[str | None, ...]:
    return view.fingerprint, *(segment.path for segment in view.segments)
