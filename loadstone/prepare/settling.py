"""Build the parts that the cache lacks, and settle their types so that all agree."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import TypeAlias

from loadstone.builders.lookup import builder_class
from loadstone.errors import DataError
from loadstone.features import Features
from loadstone.features.infer import settled, unify, widens_exactly
from loadstone.prepare.parts import PartBuilder, Task
from loadstone.progress import Progress
from loadstone.store.entries import Entry, open_entry
from loadstone.store.files import hold_files
from loadstone.store.records import key_of
from loadstone.tasks import Runner
from loadstone.threads import ordered_map

PartId: TypeAlias = tuple[str, int]

# A builder has threads of its own. A second part fills the gaps at its start and end.
PARTS_AT_ONCE = 2


class Settler:
    def __init__(self, build: PartBuilder, runner: Runner) -> None:
        self._build, self._runner, self._plan = build, runner, build.plan
        self._done: dict[str, Entry] = {}

    def own(self, keys: Mapping[PartId, str]) -> dict[PartId, Entry]:
        """Each part in its declared types, or else in its own."""
        tasks = [Task(*part, key, self._plan.features) for part, key in keys.items()]
        numbered = {name for name, source in self._plan.sources.items() if source.columns.row_number}
        self._fetch_for(tasks)
        self._run([task for task in tasks if task.source not in numbered])
        rows = dict.fromkeys(numbered, 0)
        for task in tasks:
            if task.source in numbered:
                self._run([task._replace(first_row=rows[task.source])])
                rows[task.source] += self._done[task.key].rows
        return {part: self._done[key] for part, key in keys.items()}

    def agreed(self, keys: Mapping[PartId, str]) -> tuple[Features, dict[PartId, Entry]]:
        """The types that hold all these parts, and each part in them."""
        entries = self.own(keys)
        features = self._plan.features or self._unified(entries)
        tasks, rows = [], dict.fromkeys(self._plan.sources, 0)
        for (source, at), entry in entries.items():
            if entry.files and list(settled(entry.features).items()) != list(features.items()):
                narrower = entry if widens_exactly(entry.features, features) else None
                tasks.append(
                    Task(source, at, key_of(keys[source, at], repr(features)), features, rows[source], narrower)
                )
            rows[source] += entry.rows
        self._run(tasks)
        return features, entries | {(task.source, task.part): self._done[task.key] for task in tasks}

    def _unified(self, entries: Mapping[PartId, Entry]) -> Features:
        mixed = builder_class(self._plan.builder).mixed
        features = Features()
        for part, entry in entries.items():
            try:
                features = features if entry.features == features else unify(features, entry.features, mixed)
            except DataError as error:
                name = self._build.describe(Task(*part, "", None))
                raise DataError(f"{name} differs from the files before it. {error}") from None
        return settled(features)

    def _fetch_for(self, tasks: Iterable[Task]) -> None:
        """Download side by side what the missing parts need, rather than each as its turn comes."""
        resources = []
        for task in tasks:
            if task.key in self._done:
                continue
            if not self._build.rebuild and (entry := open_entry(self._build.fetcher.cache, task.key)):
                self._done[task.key] = entry
            else:
                resources += [each.resource for each in self._plan.sources[task.source].parts[task.part].inputs]
        self._build.fetcher.fetch(resources)

    def _run(self, tasks: Sequence[Task]) -> None:
        tasks = list({task.key: task for task in tasks if task.key not in self._done}.values())
        with Progress(f"Preparing {self._plan.info.dataset_name}") as progress:
            if not (tasks and self._runner.parallel):
                self._run_here(tasks, progress)
                return
            with closing(self._runner.run(self._build.__call__, tasks, self._build.describe)) as results:
                for at, entry in results:
                    hold_files(entry.mapped(self._build.fetcher.cache))  # The worker's lease ends with it.
                    self._done[tasks[at].key] = entry
                    progress.advance(entry.rows)

    def _run_here(self, tasks: Sequence[Task], progress: Progress) -> None:
        stop = threading.Event()

        def on_rows(rows: int) -> None:
            if stop.is_set():
                raise InterruptedError
            progress.advance(rows)

        if self._build.helpers:
            self._done |= {task.key: self._build(task, on_rows) for task in tasks}
            return
        for task, entry in ordered_map(lambda task: (task, self._build(task, on_rows)), tasks, PARTS_AT_ONCE, stop):
            self._done[task.key] = entry
