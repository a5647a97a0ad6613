"""Build one part into the cache. This is the task that threads, processes and clusters run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from loadstone.builders.base import Chunk
from loadstone.builders.lookup import builder_class, builder_identity
from loadstone.errors import DataError, SpecError
from loadstone.features import Features
from loadstone.features.infer import observe, settled, unify, widens_exactly
from loadstone.fetch.fetcher import Fetcher
from loadstone.plan import Plan, redact
from loadstone.prepare.joining import joined
from loadstone.prepare.reading import PartReader
from loadstone.prepare.spreading import spreading
from loadstone.store.entries import Entry, open_or_build
from loadstone.store.files import ArrowFile
from loadstone.store.writer import Writer
from loadstone.tasks import Runner


class Task(NamedTuple):
    source: str
    part: int
    key: str
    features: Features | None
    """The declared or settled features. None asks for the part's own."""
    first_row: int = 0
    narrower: Entry | None = None
    """The part in its own types, where a cast of those gives `features` exactly."""


class PartBuilder(NamedTuple):
    plan: Plan
    identity: list[Any]
    """That of the builder, when the keys were made."""
    fetcher: Fetcher
    about: Mapping[str, Any]
    rebuild: bool
    durable: bool
    helpers: Runner | None = None
    """The processes among which a heavy builder spreads each part."""

    def __call__(self, task: Task, on_rows: Callable[[int], None] = lambda _: None) -> Entry:
        return open_or_build(self.fetcher.cache, task.key, lambda: self._build(task, on_rows), self.rebuild)

    def describe(self, task: Task) -> str:
        inputs = self.plan.sources[task.source].parts[task.part].inputs
        more = f" and {len(inputs) - 1} more" if len(inputs) > 1 else ""
        return redact(inputs[0].resource.location) + more

    def _build(self, task: Task, on_rows: Callable[[int], None]) -> Entry:
        if task.narrower and task.features:
            features, files = task.features, self._cast(task.key, task.narrower, task.features)
        else:
            features, files = self._read(task, on_rows)
        about = {"kind": "part", **self.about, "source": task.source, "part": task.part, "origin": self.describe(task)}
        entry = Entry(features, files, about)
        part = self.plan.sources[task.source].parts[task.part]
        self.fetcher.check_unchanged([each.resource for each in part.inputs])
        if builder_identity(self.plan.builder) != self.identity:
            raise SpecError(f"The builder {self.plan.builder} changed while it was running. Load the dataset again.")
        return entry

    def _cast(self, key: str, entry: Entry, features: Features) -> list[ArrowFile]:
        files = entry.mapped(self.fetcher.cache)
        with Writer(self.fetcher.cache, key, self.durable) as writer:
            return writer.convert((file.batch(at) for file in files for at in range(len(file.batch_rows))), features)

    def _read(self, task: Task, on_rows: Callable[[int], None]) -> tuple[Features, list[ArrowFile]]:
        source = self.plan.sources[task.source]
        reader = PartReader(builder_class(self.plan.builder), source, task.features)
        chunks = _counted(reader.chunks(self.fetcher.files(source.parts[task.part].inputs), task.first_row), on_rows)
        chunks = joined(chunks)
        with spreading(reader.builder, self.helpers), Writer(self.fetcher.cache, task.key, self.durable) as writer:
            if task.features is not None:
                for chunk in chunks:
                    writer.write(reader.convert(chunk, task.features), task.features)
                return task.features, writer.finish(task.features)
            seen, exact = _write_widening(reader, chunks, writer)
            if exact:
                return seen, writer.finish(settled(seen))
        return seen, self._read(task._replace(features=settled(seen)), lambda _: None)[1]


def _write_widening(reader: PartReader, chunks: Iterable[Chunk], writer: Writer) -> tuple[Features, bool]:
    """Write each chunk in the types of all so far. Gives the final ones, and whether what was written casts to them."""
    seen = written = Features()
    exact, any_rows = True, False
    for chunk in chunks:
        own = observe(chunk.table, chunk.features)
        try:
            wider = seen if own == seen else unify(seen, own, reader.builder.mixed)
        except DataError as error:
            raise DataError(f"{chunk.file.name}: {error}") from None
        if wider != seen:
            seen, before, written = wider, written, settled(wider)
            exact &= not any_rows or widens_exactly(before, written)
        exact &= not chunk.table.num_rows or widens_exactly(own, written)
        if exact:
            writer.write(reader.convert(chunk, written), written)
            any_rows |= chunk.table.num_rows > 0
    return seen or reader.builder.known_features() or seen, exact


def _counted(chunks: Iterable[Chunk], on_rows: Callable[[int], None]) -> Iterator[Chunk]:
    for chunk in chunks:
        yield chunk
        on_rows(chunk.table.num_rows)
