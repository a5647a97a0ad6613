"""Run `map` or `filter` over a whole dataset, or find its result in the cache."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from loadstone.dataset.fingerprint import fingerprint
from loadstone.dataset.mapping.call import Call, name_rows
from loadstone.dataset.mapping.unseen import paths_in_rows
from loadstone.dataset.views.table import InMemory
from loadstone.dataset.views.view import View
from loadstone.features import Features
from loadstone.features.buffers import numbers_of
from loadstone.features.media import has_media
from loadstone.store.cache import Cache
from loadstone.store.entries import Entry, open_entry, open_or_build
from loadstone.store.files import first_input, flush
from loadstone.store.leases import hold
from loadstone.store.records import key_of, replacing
from loadstone.store.switch import is_caching_enabled
from loadstone.tasks import Runner
from loadstone.version import __version__

if TYPE_CHECKING:
    from loadstone.dataset.mapping.assemble import Assembler


class How(NamedTuple):
    """The arguments that decide where and how a result is made, and never what it is."""

    cache: Cache
    keep_in_memory: bool
    load_from_cache_file: bool | None
    new_fingerprint: str | None
    num_proc: int | None
    executor: Any
    desc: str | None


class _Result(NamedTuple):
    names: list[str]
    written: View


def mapped(view: View, call: Call, how: How) -> View:
    if not len(view):
        kept = view.project(call.kept(view.features))
        return kept if call.features is None else View.of(call.features, [])
    names, written = _Run("map", view, call, how).result()
    kept = view.project(name for name in names if name not in written.features)
    return (kept.join(written) if kept.features else written).project(names)


def filtered(view: View, call: Call, how: How) -> View:
    return selected(view, _Run("filter", view, call, how).result().written.read().column(0)) if len(view) else view


def selected(view: View, verdicts: pa.ChunkedArray) -> View:
    """The rows whose verdict is true. None may be null."""
    # Not by pyarrow.compute, whose import would take most of the time of a cache hit.
    flags = [numbers_of(chunk) for chunk in verdicts.chunks]
    rows = np.flatnonzero(np.concatenate(flags)) if flags else np.arange(0)
    return view if len(rows) == len(view) else view.select(rows if len(rows) else range(0))


def write_copy(view: View, path: str | os.PathLike[str]) -> None:
    """Write the rows as an Arrow stream, for `cache_file_name`."""
    with replacing(os.path.abspath(path)) as draft:
        with open(draft, "wb") as file, pa.ipc.new_stream(file, view.features.arrow_schema) as stream:
            for span in view.spans():
                stream.write_table(view.read(span))
        flush(draft)


class _Run:
    def __init__(self, verb: str, view: View, call: Call, how: How) -> None:
        self._verb, self._view, self._call, self._how = verb, view, call, how
        self._cache, self._runner = how.cache, Runner(how.num_proc, how.executor, how.cache)
        self._for_effects = False

    def result(self) -> _Result:
        how = self._how
        asked_for = how.load_from_cache_file or how.new_fingerprint is not None
        if how.keep_in_memory or not (asked_for or any(part.path for part in self._view.segments)):
            return self._in_memory()
        key = self._key()
        entry = self._entry(key) if key else self._build(os.urandom(16).hex(), resume=False)
        written = View.of(entry.features, entry.mapped(self._cache))
        return _Result(entry.about["columns"], View(written.features, written.groups, entry.about["rows"]))

    def _entry(self, key: str) -> Entry:
        afresh = self._how.load_from_cache_file is False
        found = None if afresh else open_entry(self._cache, key)
        if found and self._may_reuse(found):
            return found
        rebuild = afresh or found is not None
        return open_or_build(self._cache, key, lambda: self._build(key, resume=not rebuild), rebuild)

    def _may_reuse(self, entry: Entry) -> bool:
        """Not if the function returned nothing or drew random numbers, nor if media files that it named changed."""
        about = entry.about
        return not about.get("for_effects") and ("stamps" not in about or about["stamps"] == self._stamps(entry))

    def _stamps(self, entry: Entry, read_since: int | None = None) -> str | None:
        from loadstone.dataset.operations.embedding import file_stamps

        return file_stamps(View.of(entry.features, entry.mapped(self._cache)), read_since)

    def _key(self) -> str | None:
        """None if no result may be reused."""
        if not is_caching_enabled():
            return None
        name, call = self._how.new_fingerprint, self._call._asdict()
        if name is not None:
            call |= {"function": None, "fn_kwargs": None}
        call["format"], call["features"] = tuple(call["format"]), repr(call["features"])
        removed = call.pop("remove_columns")  # The function does not read a column for being named there.
        known = fingerprint(call, partial(paths_in_rows, self._view))
        return known and key_of(__version__, self._verb, self._view.fingerprint, known, removed, name)

    def _in_memory(self) -> _Result:
        names, features, assembler = self._compute("", None)
        batches = [batch for shard in assembler.shards() for batch in assembler.batches(shard)]
        return _Result(names, View(features, View.of(features, [InMemory(batches)]).groups, assembler.length))

    def _build(self, key: str, resume: bool) -> Entry:
        folder, started = self._cache.claim("drafts", key), time.time_ns()
        if not resume:
            shutil.rmtree(folder, ignore_errors=True)
        try:
            names, features, assembler = self._compute(key, folder)
            shards = assembler.shards()
            runner = self._runner if len(shards) > 1 else Runner()
            with closing(runner.run(assembler, shards, name_rows)) as results:
                made = {}
                for at, some in results:
                    made[at] = some
                    hold(self._cache, (file.hash for file in some))  # A worker's lease ends with it.
            files = [file for at in sorted(made) for file in made[at]]
            resume = False
        finally:
            if not resume:
                shutil.rmtree(folder, ignore_errors=True)
        function = getattr(self._call.function, "__qualname__", type(self._call.function).__name__)
        about = {"kind": self._verb, "name": self._how.desc or function, "columns": names, "rows": assembler.length}
        about["input"] = first_input(self._view.segments)
        if has_media(features):
            about["stamps"] = self._stamps(Entry(features, files, about), started)
        return Entry(features, files, about | {"for_effects": self._for_effects})

    def _compute(self, key: str, folder: str | None) -> tuple[list[str], Features, Assembler]:
        from loadstone.dataset.mapping.assemble import Assembler
        from loadstone.dataset.mapping.job import VERDICTS, Job
        from loadstone.dataset.mapping.pieces import saved
        from loadstone.dataset.mapping.schedule import all_pieces
        from loadstone.dataset.mapping.settling import settle

        filtering, label = self._verb == "filter", self._how.desc or self._verb.title()
        job = Job(self._view, self._call, filtering, self._cache, folder)
        pieces = all_pieces(job, saved(folder) if folder else [], self._runner, label)
        outlines = [piece.outline for piece in pieces]
        drew = self._how.new_fingerprint is None and any(piece.by_chance for piece in pieces)
        self._for_effects = drew or all(part.names is None for part in outlines)
        features, written = (VERDICTS, VERDICTS) if filtering else settle(self._call, self._view.features, outlines)
        if len(exact := [piece for piece in pieces if piece.is_exact(written)]) < len(pieces):
            job.call = self._call._replace(settled=written)
            pieces = all_pieces(job, exact, self._runner, label)
            features, written = settle(self._call, self._view.features, [piece.outline for piece in pieces])
        return list(features), written, Assembler(job, pieces, written, key, durable=self._how.executor is not None)
