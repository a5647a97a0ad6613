"""Build one part into the cache. This is the task that threads, processes and clusters run."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from loadstone.builders.base import Chunk
from loadstone.builders.lookup import builder_class, builder_identity
from loadstone.errors import DataError, SpecError
from loadstone.features import Features
from loadstone.features.infer import observe, settled, unify, widens_exactly
from loadstone.fetch.fetcher import Fetcher, Note
from loadstone.plan import Input, Resource, Source, redact
from loadstone.prepare.acquiring import check_visible
from loadstone.prepare.joining import joined
from loadstone.prepare.reading import PartReader
from loadstone.prepare.sections import can_cut, narrowed, sections_of
from loadstone.prepare.spreading import spreading
from loadstone.store.cache import Cache
from loadstone.store.entries import Entry, open_or_build
from loadstone.store.files import ArrowFile
from loadstone.store.writer import Writer
from loadstone.tasks import Runner


class Task(NamedTuple):
    source: str
    part: int
    inputs: tuple[Input, ...]
    key: str
    features: Features | None
    """The declared or settled features. None asks for the part's own."""
    first_row: int = 0
    narrower: Entry | None = None
    """The part in its own types, where a cast of those gives `features` exactly."""
    section: range | None = None
    """Set for a share of a huge part: a range of its input, or of the files of `narrower`."""

    @property
    def resources(self) -> list[Resource]:
        return [each.resource for each in self.inputs]

    def describe(self) -> str:
        more = f" and {len(self.inputs) - 1} more" if len(self.inputs) > 1 else ""
        return redact(self.inputs[0].resource.location) + more


type Work = tuple[Task, Fetcher]


class Cut(NamedTuple):
    """The answer to a task that is too large for one worker."""

    sections: Sequence[range]
    notes: Sequence[Note]
    """These spare each section another check of the whole file."""


class PartBuilder(NamedTuple):
    """What all tasks share. It lists no parts, so its size does not grow with the dataset."""

    builder: str
    identity: list[Any]
    """That of the builder, when the keys were made."""
    sources: Mapping[str, Source]
    about: Mapping[str, Any]
    rebuild: bool
    on_executor: bool
    """Whether tasks may run on other machines, so that what they write must be flushed."""
    section_bytes: int
    spread_over: Runner | None = None
    """The processes among which a heavy builder spreads each part."""

    def __call__(self, work: Work, on_rows: Callable[[int], None] = lambda _: None) -> Entry | Cut:
        task, fetcher = work
        if cut := self._cut(task, fetcher):
            return cut
        return open_or_build(fetcher.cache, task.key, lambda: self._build(task, fetcher, on_rows), self.rebuild)

    def count_rows(self, work: Work) -> int | Cut:
        """The number of rows that a task would write."""
        task, fetcher = work
        if cut := self._cut(task, fetcher):
            return cut
        reader = PartReader(builder_class(self.builder), self.sources[task.source], task.features)
        rows = sum(chunk.table.num_rows for chunk in reader.chunks(narrowed(fetcher.files(task.inputs), task.section)))
        self._check_unchanged(task, fetcher)
        return rows

    def entry(self, task: Task, features: Features, files: Sequence[ArrowFile]) -> Entry:
        about = {"kind": "part", **self.about, "source": task.source, "part": task.part, "origin": task.describe()}
        return Entry(features, files, about)

    def _cut(self, task: Task, fetcher: Fetcher) -> Cut | None:
        if self.on_executor:
            check_visible(task.resources)
        kind = builder_class(self.builder)
        if task.section is not None or task.narrower or not can_cut(kind, task.inputs):
            return None
        builder, [(path, _)] = kind(self.sources[task.source].options), fetcher.fetch(task.resources)
        if not (sections := sections_of(builder, path, lambda: fetcher.files(task.inputs), self.section_bytes)):
            return None
        fetcher.check_unchanged(task.resources)
        return Cut(sections, fetcher.notes(task.resources))

    def _build(self, task: Task, fetcher: Fetcher, on_rows: Callable[[int], None]) -> Entry:
        if task.narrower and task.features:
            features, files = task.features, self._cast(fetcher.cache, task.key, task.narrower, task.features)
        else:
            features, files = self._read(task, fetcher, on_rows)
        self._check_unchanged(task, fetcher)
        return self.entry(task, features, files)

    def _check_unchanged(self, task: Task, fetcher: Fetcher) -> None:
        fetcher.check_unchanged(task.resources)
        if builder_identity(self.builder) != self.identity:
            raise SpecError(f"The builder {self.builder} changed while it was running. Load the dataset again.")

    def _cast(self, cache: Cache, key: str, entry: Entry, features: Features) -> list[ArrowFile]:
        files = entry.mapped(cache)
        with Writer(cache, key, self.on_executor) as writer:
            return writer.convert((file.batch(at) for file in files for at in range(len(file.batch_rows))), features)

    def _read(self, task: Task, fetcher: Fetcher, on_rows: Callable[[int], None]) -> tuple[Features, list[ArrowFile]]:
        reader = PartReader(builder_class(self.builder), self.sources[task.source], task.features)
        files = narrowed(fetcher.files(task.inputs), task.section)
        chunks = joined(_counted(reader.chunks(files, task.first_row), on_rows))
        with spreading(reader.builder, self.spread_over), Writer(fetcher.cache, task.key, self.on_executor) as writer:
            if task.features is not None:
                for chunk in chunks:
                    writer.write(reader.convert(chunk, task.features), task.features)
                return task.features, writer.finish(task.features)
            seen, exact = _write_widening(reader, chunks, writer)
            if exact:
                return seen, writer.finish(settled(seen))
        return seen, self._read(task._replace(features=settled(seen)), fetcher, lambda _: None)[1]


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
