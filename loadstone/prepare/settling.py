"""Build the parts that the cache lacks, and settle their types so that all agree.

A huge part is built in sections, which settle among themselves in the same way, and then make up its entry.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import TypeAlias

from loadstone.builders.lookup import builder_class
from loadstone.errors import DataError
from loadstone.features import Features
from loadstone.features.infer import settled, unify, widens_exactly
from loadstone.fetch.fetcher import Fetcher
from loadstone.plan import Plan, Resource
from loadstone.prepare.acquiring import learn
from loadstone.prepare.parts import Cut, PartBuilder, Task
from loadstone.progress import Progress
from loadstone.store.entries import Entry, commit, open_entry
from loadstone.store.files import hold_files
from loadstone.store.records import key_of
from loadstone.tasks import Runner
from loadstone.threads import ordered_map

PartId: TypeAlias = tuple[str, int]
Outcomes: TypeAlias = Generator[tuple[Task, Entry | Cut], None, None]

# A builder has threads of its own. A second part fills the gaps at its start and end.
PARTS_AT_ONCE = 2


class Settler:
    def __init__(
        self,
        plan: Plan,
        fetcher: Fetcher,
        download: Callable[[list[Resource]], object],
        build: PartBuilder,
        runner: Runner,
    ) -> None:
        self._plan, self._fetcher, self._download, self._build, self._runner = plan, fetcher, download, build, runner
        self._done: dict[str, Entry] = {}

    def own(self, keys: Mapping[PartId, str]) -> dict[PartId, Entry]:
        """Each part in its declared types, or else in its own."""
        return {(task.source, task.part): self._done[task.key] for task in self._own(keys)}

    def agreed(self, keys: Mapping[PartId, str]) -> tuple[Features, dict[PartId, Entry]]:
        """The types that hold all these parts, and each part in them."""
        tasks = self._own(keys)
        features = self._plan.features or settled(self._unified(tasks))
        self._run(tasks := self._widened(tasks, features))
        return features, {(task.source, task.part): self._done[task.key] for task in tasks}

    def _own(self, keys: Mapping[PartId, str]) -> list[Task]:
        sources, features = self._plan.sources, self._plan.features
        tasks = [Task(name, at, sources[name].parts[at].inputs, key, features) for (name, at), key in keys.items()]
        # Side by side, rather than each as its turn comes.
        self._download([resource for task in self._missing(tasks) for resource in task.resources])
        return self._numbered([tasks])[0]

    def _numbered(self, groups: Sequence[Sequence[Task]]) -> list[list[Task]]:
        """Build these. Where rows are numbered, a task must wait for those before it in its group and source."""
        waits = {name for name, source in self._plan.sources.items() if source.columns.row_number}
        self._run(task for task in chain.from_iterable(groups) if task.source not in waits)
        return [[*self._in_turn(group)] if waits else [*group] for group in groups]

    def _in_turn(self, tasks: Iterable[Task]) -> Iterable[Task]:
        rows: dict[str, int] = {}
        for task in tasks:
            task = task._replace(first_row=rows.get(task.source, task.first_row))
            self._run([task])
            rows[task.source] = task.first_row + self._done[task.key].rows
            yield task

    def _unified(self, tasks: Iterable[Task]) -> Features:
        mixed = builder_class(self._plan.builder).mixed
        features = Features()
        for task in tasks:
            own = self._done[task.key].features
            try:
                features = features if own == features else unify(features, own, mixed)
            except DataError as error:
                fault = "differs from the files before it" if task.section is None else "changes midway"
                raise DataError(f"{task.describe()} {fault}. {error}") from None
        return features

    def _widened(self, tasks: Iterable[Task], features: Features) -> list[Task]:
        """The tasks that give the rows of these finished ones with `features`."""
        wanted, name, widened = list(features.items()), repr(features), []
        for task in tasks:
            entry = self._done[task.key]
            is_ready = list(entry.features.items()) == wanted or list(settled(entry.features).items()) == wanted
            if entry.files and not is_ready:
                narrower = entry if widens_exactly(entry.features, features) else None
                task = task._replace(key=key_of(task.key, name), features=features, narrower=narrower)
            widened.append(task)
        return widened

    def _missing(self, tasks: Iterable[Task]) -> list[Task]:
        missing = {}
        for task in tasks:
            if task.key in self._done:
                continue
            if not self._build.rebuild and (entry := open_entry(self._fetcher.cache, task.key)):
                self._done[task.key] = entry
            else:
                missing[task.key] = task
        return list(missing.values())

    def _run(self, tasks: Iterable[Task]) -> None:
        tasks = self._missing(tasks)
        cut = [(task, casts) for task in tasks if (casts := self._casts_of(task))]
        divided = {task.key for task, _ in cut}
        whole = [task for task in tasks if task.key not in divided]
        with Progress(f"Preparing {self._plan.info.dataset_name}") as progress:
            perform = self._on_workers if whole and self._runner.parallel else self._here
            with closing(perform(whole, progress)) as outcomes:
                for task, outcome in outcomes:
                    if isinstance(outcome, Cut):
                        learn(self._fetcher, task.resources, outcome.notes)
                        cut.append((task, [_section(task, each) for each in outcome.sections]))
                    else:
                        self._done[task.key] = outcome
        if cut:
            self._assemble(cut)

    def _casts_of(self, task: Task) -> list[Task]:
        """A huge part is cast a file at a time."""
        entry = task.narrower
        if (
            not entry
            or task.section is not None
            or sum(file.size for file in entry.files) < 2 * self._build.section_bytes
        ):
            return []
        return [
            task._replace(
                key=key_of(task.key, file.hash), narrower=entry._replace(files=[file]), section=range(at, at + 1)
            )
            for at, file in enumerate(entry.files)
        ]

    def _assemble(self, cut: Sequence[tuple[Task, Sequence[Task]]]) -> None:
        groups = self._numbered([sections for _, sections in cut])
        types = [task.features or self._unified(sections) for (task, _), sections in zip(cut, groups, strict=True)]
        groups = [self._widened(sections, settled(own)) for sections, own in zip(groups, types, strict=True)]
        self._run(chain.from_iterable(groups))
        for (task, _), own, sections in zip(cut, types, groups, strict=True):
            files = [file for section in sections for file in self._done[section.key].files]
            self._done[task.key] = entry = self._build.entry(task, own, files)
            commit(self._fetcher.cache, task.key, entry)

    def _work(self, task: Task) -> tuple[Task, Fetcher]:
        return task, self._fetcher.only(task.resources)

    def _on_workers(self, tasks: Sequence[Task], progress: Progress) -> Outcomes:
        with closing(
            self._runner.run(self._build.__call__, map(self._work, tasks), lambda w: w[0].describe())
        ) as results:
            for at, outcome in results:
                if isinstance(outcome, Entry):
                    hold_files(outcome.mapped(self._fetcher.cache))  # The worker's lease ends with it.
                    progress.advance(outcome.rows)
                yield tasks[at], outcome

    def _here(self, tasks: Sequence[Task], progress: Progress) -> Outcomes:
        stop = threading.Event()

        def on_rows(rows: int) -> None:
            if stop.is_set():
                raise InterruptedError
            progress.advance(rows)

        def perform(task: Task) -> tuple[Task, Entry | Cut]:
            return task, self._build((task, self._fetcher), on_rows)

        yield from map(perform, tasks) if self._build.helpers else ordered_map(perform, tasks, PARTS_AT_ONCE, stop)


def _section(task: Task, section: range) -> Task:
    return task._replace(key=key_of(task.key, section.start, section.stop), section=section)
