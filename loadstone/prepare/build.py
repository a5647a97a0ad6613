"""Bring a Plan's sources into the cache, or find them there. A hit imports nothing that parses or writes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from loadstone.builders.lookup import builder_class, builder_identity
from loadstone.errors import ChecksumError
from loadstone.features import Features
from loadstone.fetch.fetcher import Fetcher, Identity
from loadstone.plan import Plan, Resource
from loadstone.prepare.keys import part_keys
from loadstone.store.entries import Entry, commit, open_entry
from loadstone.store.files import ArrowFile
from loadstone.store.records import key_of
from loadstone.threads import thread_count

if TYPE_CHECKING:
    from loadstone.prepare.settling import Settler
    from loadstone.tasks import Runner


class Prepared(NamedTuple):
    """Some parts of a source, or all: the files of each, by its number."""

    features: Features
    parts: Mapping[int, Sequence[ArrowFile]]

    @property
    def part_rows(self) -> list[int]:
        return [sum(sum(file.batch_rows) for file in files) for files in self.parts.values()]

    @property
    def rows(self) -> int:
        return sum(self.part_rows)


def prepare(plan: Plan, sources: Iterable[str], fetcher: Fetcher) -> dict[str, Prepared]:
    """Whole sources."""
    return Preparer(plan, fetcher).prepare({name: range(len(plan.sources[name].parts)) for name in sources})


class Preparer:
    """Serves one load. With `rebuild`, each part that it needs is built again, once."""

    def __init__(
        self, plan: Plan, fetcher: Fetcher, rebuild: bool = False, num_proc: int | None = None, executor: Any = None
    ) -> None:
        self.plan, self.fetcher = plan, fetcher
        self.identities: dict[Resource, Identity] = {}
        self._rebuild, self._num_proc, self._executor = rebuild, num_proc, executor
        self._builder = builder_identity(plan.builder)

    @cached_property
    def can_skip(self) -> bool:
        """Whether the types are known without reading every file."""
        if self.plan.features is not None:
            return True
        builders = [builder_class(self.plan.builder)(source.options) for source in self.plan.sources.values()]
        return all(builder.uniform or builder.known_features() for builder in builders)

    @property
    def parallel(self) -> bool:
        return self._runner.parallel

    def prepare(self, wanted: Mapping[str, Iterable[int]]) -> dict[str, Prepared]:
        """At least these parts of these sources."""
        keys = self._keys(wanted)
        # Each source has one manifest that lists its parts, so that a warm load reads no other.
        settled_over = None if self.plan.features else key_of([list(parts.values()) for parts in keys.values()])
        source_keys = {name: key_of("source", list(keys[name].items()), settled_over) for name in wanted}
        entries = {
            name: None if self._rebuild else open_entry(self.fetcher.cache, source_keys[name]) for name in wanted
        }
        if missing := [name for name, entry in entries.items() if entry is None]:
            for name, entry in self._build(
                {name: keys[name] for name in missing} if self.plan.features else keys
            ).items():
                if name in missing:
                    entries[name] = entry
                    commit(self.fetcher.cache, source_keys[name], entry, optional=True)
        return {name: self._checked(name, _prepared(entry)) for name, entry in entries.items() if entry}

    def count(self, source: str, parts: Iterable[int]) -> dict[int, int]:
        """The rows of at least these parts, which are built for that."""
        keys = {(source, at): key for at, key in self._keys({source: parts})[source].items()}
        return {at: entry.rows for (_, at), entry in self._settler.own(keys).items()}

    def _keys(self, wanted: Mapping[str, Iterable[int]]) -> dict[str, dict[int, str]]:
        needed: dict[str, Sequence[int]] = {}
        for name, source in self.plan.sources.items():
            if not self.can_skip:
                needed[name] = range(len(source.parts))
            elif name in wanted:
                parts = sorted(set(wanted[name]))
                needed[name] = range(parts[-1] + 1) if parts and source.columns.row_number else parts
        self._identify(
            each.resource
            for name, parts in needed.items()
            for at in parts
            for each in self.plan.sources[name].parts[at].inputs
        )
        return {name: part_keys(self.plan, self._builder, name, needed[name], self.identities) for name in needed}

    def _identify(self, resources: Iterable[Resource]) -> None:
        new = [resource for resource in dict.fromkeys(resources) if resource not in self.identities]
        if self._executor is not None:
            from loadstone.prepare.acquiring import hash_on

            hash_on(self._runner, self.fetcher, new)
        self.identities |= {r: found for r, found in zip(new, self.fetcher.identify(new), strict=True) if found}
        if unknown := [resource for resource in new if resource not in self.identities]:
            self._download(unknown)
            self.identities |= {r: f.identity for r, f in zip(unknown, self.fetcher.fetch(unknown), strict=True)}

    def _download(self, resources: list[Resource]) -> None:
        if self._executor is None:
            self.fetcher.fetch(resources)
        else:
            from loadstone.prepare.acquiring import download_on

            download_on(self._runner, self.fetcher, resources)

    @cached_property
    def _about(self) -> dict[str, Any]:
        info = self.plan.info
        return {"name": info.dataset_name, "config": info.config_name, "version": info.version}

    @cached_property
    def _runner(self) -> Runner:
        from loadstone.tasks import Runner

        return Runner(self._num_proc, self._executor, self.fetcher.cache)

    @cached_property
    def _settler(self) -> Settler:
        from loadstone.prepare import sections
        from loadstone.prepare.parts import PartBuilder
        from loadstone.prepare.settling import Settler
        from loadstone.tasks import Runner

        plan, runner, on_executor = self.plan, self._runner, self._executor is not None
        bare = {name: source._replace(parts=()) for name, source in plan.sources.items()}
        build = PartBuilder(
            plan.builder, self._builder, bare, self._about, self._rebuild, on_executor, sections.SECTION_BYTES
        )
        if self._executor is None and builder_class(plan.builder).heavy:
            build = build._replace(spread_over=Runner(thread_count()) if self._num_proc is None else runner)
            runner = Runner()
        return Settler(plan, self.fetcher, self._download, build, runner)

    def _build(self, keys: Mapping[str, Mapping[int, str]]) -> dict[str, Entry]:
        features, built = self._settler.agreed({(name, at): key for name in keys for at, key in keys[name].items()})
        entries = {}
        for name, parts in keys.items():
            listing = [(at, len(built[name, at].files)) for at in parts]
            files = [file for at in parts for file in built[name, at].files]
            entries[name] = Entry(features, files, {"kind": "source", **self._about, "source": name, "parts": listing})
        return entries

    def _checked(self, name: str, prepared: Prepared) -> Prepared:
        """Compare the rows with the lock's. The counts are in no key, so this holds for a hit too."""
        source = self.plan.sources[name]
        counts = [(rows, source.parts[at].rows) for at, rows in zip(prepared.parts, prepared.part_rows, strict=True)]
        if len(prepared.parts) == len(source.parts):
            counts.insert(0, (prepared.rows, source.rows))
        for found, locked in counts:
            check_rows(self.plan, name, found, locked)
        return prepared


def check_rows(plan: Plan, source: str, found: int, locked: int | None) -> None:
    if locked not in (None, found):
        raise ChecksumError(
            f"The source {source!r} of {plan.info.dataset_name} gave {found} rows where its lock says "
            f"{locked}. If the spec was changed on purpose, raise its version and run `loadstone lock`."
        )


def _prepared(entry: Entry) -> Prepared:
    files = iter(entry.files)
    return Prepared(entry.features, {at: list(islice(files, count)) for at, count in entry.about["parts"]})
