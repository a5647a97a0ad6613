"""Build the parts that the cache lacks, and settle their types so that all agree.

A huge part is built in sections, which settle among themselves in the same way, and then make up its entry.
"""

import threading
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import accumulate, chain, pairwise

from loadstone.builders.lookup import builder_class
from loadstone.errors import DataError
from loadstone.features import Features
from loadstone.features.infer import settled, unify, widens_exactly
from loadstone.fetch.fetcher import Fetcher
from loadstone.plan import Plan, Resource
from loadstone.prepare.acquiring import learn
from loadstone.prepare.parts import Cut, PartBuilder, Task, Work
from loadstone.progress import Progress
from loadstone.store.entries import Entry, commit, open_entry
from loadstone.store.files import hold_files
from loadstone.store.records import key_of
from loadstone.tasks import Runner
from loadstone.threads import ordered_map

type PartId = tuple[str, int]
type Outcomes = Generator[tuple[Task, Entry | Cut]]

# A builder has threads of its own. A second part fills the gaps at its start and end.
PARTS_AT_ONCE = 2
# Counting first reads the files twice, which pays only with more workers than that.
PASSES_WITH_COUNTING = 2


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
        self._counts: dict[str, int] = {}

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
        """Build these. Where rows are numbered, each task goes on from the one before it in its group."""
        earlier = [before for group in groups for before, task in pairwise(group) if self._goes_on(before, task)]
        if earlier and self._runner.workers > PASSES_WITH_COUNTING:
            self._count(earlier)
        numbered = [list(accumulate(group, self._after)) for group in groups]
        self._run(chain.from_iterable(numbered))
        return numbered

    def _goes_on(self, before: Task, task: Task) -> bool:
        is_numbered = self._plan.sources[task.source].columns.row_number
        return bool(is_numbered and before.source == task.source and not task.narrower)

    def _after(self, before: Task, task: Task) -> Task:
        return task._replace(first_row=before.first_row + self._rows(before)) if self._goes_on(before, task) else task

    def _rows(self, task: Task) -> int:
        """A task that was not counted is built to find out."""
        if task.key in self._counts:
            return self._counts[task.key]
        self._run([task])
        return self._done[task.key].rows

    def _count(self, tasks: Iterable[Task]) -> None:
        """Read these side by side, writing nothing, so that none has to wait for another to be built."""
        uncounted, cut = [task for task in self._missing(tasks) if task.key not in self._counts], []
        with Progress("Counting") as progress, closing(self._on_workers(self._build.count_rows, uncounted)) as outcomes:
            for task, outcome in outcomes:
                if isinstance(outcome, Cut):
                    cut.append((task, self._sections(task, outcome)))
                else:
                    self._counts[task.key] = outcome
                    progress.advance(outcome)
        if cut:
            self._count(section for _, sections in cut for section in sections)
            self._counts |= {task.key: sum(map(self._rows, sections)) for task, sections in cut}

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
            perform = self._elsewhere if whole and self._runner.parallel else self._here
            with closing(perform(whole, progress)) as outcomes:
                for task, outcome in outcomes:
                    if isinstance(outcome, Cut):
                        cut.append((task, self._sections(task, outcome)))
                    else:
                        self._done[task.key] = outcome
        if cut:
            self._assemble(cut)

    def _sections(self, task: Task, cut: Cut) -> list[Task]:
        learn(self._fetcher, task.resources, cut.notes)
        return [task._replace(key=key_of(task.key, each.start, each.stop), section=each) for each in cut.sections]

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

    def _on_workers[R](self, job: Callable[[Work], R], tasks: Sequence[Task]) -> Generator[tuple[Task, R]]:
        works = ((task, self._fetcher.only(task.resources)) for task in tasks)
        with closing(self._runner.run(job, works, lambda work: work[0].describe())) as results:
            for at, result in results:
                yield tasks[at], result

    def _elsewhere(self, tasks: Sequence[Task], progress: Progress) -> Outcomes:
        with closing(self._on_workers(self._build.__call__, tasks)) as outcomes:
            for task, outcome in outcomes:
                if isinstance(outcome, Entry):
                    hold_files(outcome.mapped(self._fetcher.cache))  # The worker's lease ends with it.
                    progress.advance(outcome.rows)
                yield task, outcome

    def _here(self, tasks: Sequence[Task], progress: Progress) -> Outcomes:
        stop = threading.Event()

        def on_rows(rows: int) -> None:
            if stop.is_set():
                raise InterruptedError
            progress.advance(rows)

        def perform(task: Task) -> tuple[Task, Entry | Cut]:
            return task, self._build((task, self._fetcher), on_rows)

        yield from map(perform, tasks) if self._build.spread_over else ordered_map(perform, tasks, PARTS_AT_ONCE, stop)
