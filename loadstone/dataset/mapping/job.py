"""Turn a range of rows into pieces. This is the task that this process, its workers or a cluster run."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby

import pyarrow as pa

from loadstone.dataset.fingerprint.modes import torch_modes, working_in
from loadstone.dataset.mapping.apply import mask, produce
from loadstone.dataset.mapping.call import MAX_CONCURRENT_CALLS, Call, is_async
from loadstone.dataset.mapping.lazy import Input
from loadstone.dataset.mapping.merge import Produced
from loadstone.dataset.mapping.pieces import Piece, save
from loadstone.dataset.mapping.settling import outline
from loadstone.dataset.mapping.unseen import Chance
from loadstone.dataset.views.view import View
from loadstone.features import Features, Value
from loadstone.features.buffers import as_arrow
from loadstone.store.cache import Cache
from loadstone.tasks.worker import current_worker

# A step is the rows that are Python objects at one time. Few enough stay in the processor's cache.
STEP_ROWS = 8192
STEP_BYTES = 1 << 20
# Past this many rows a step's own cost is slight, and it grows only within a smaller budget.
AMPLE_ROWS = 1024
AMPLE_BYTES = 256 << 10
STEP_SECONDS = 0.2
STEP_OBJECTS = 50_000
SAVE_SECONDS = 2.0
SAVE_BYTES = 64 << 20

VERDICTS = Features({"kept": Value("bool")})


class Job:
    def __init__(self, view: View, call: Call, filtering: bool, cache: Cache, folder: str | None) -> None:
        """Pieces are saved in `folder`, or else stay in memory."""
        self.view, self.call, self.filtering, self.cache, self.folder = view, call, filtering, cache, folder
        self.unit = call.batch_size or 1
        self.waits = is_async(call.function)
        self._step = self._least_step = MAX_CONCURRENT_CALLS * self.unit if self.waits else self.unit
        self._columns: dict[str, View] = {}
        self._modes = torch_modes()

    def __call__(self, rows: range) -> list[Piece]:
        with working_in(self._modes):
            return self._saved(self.run(rows, lambda _: None))

    def run(self, rows: range, advance: Callable[[int], None]) -> list[Piece]:
        """The last pieces are left unsaved, so that a quick run writes its result only once."""
        pieces: list[Piece] = []
        steps: list[tuple[range, Produced]] = []
        held, due = 0, time.monotonic() + SAVE_SECONDS
        chance = Chance()
        for step, produced, size in self._steps(rows):
            steps.append((step, produced))
            advance(len(step))
            held += size
            if held > SAVE_BYTES or time.monotonic() > due:
                pieces += self._saved(self._pieces(steps, chance.has_drawn()))
                steps, held, due = [], 0, time.monotonic() + SAVE_SECONDS
        return pieces + self._pieces(steps, chance.has_drawn())

    def column(self, name: str) -> View:
        if name not in self._columns:
            self._columns[name] = self.view.project([name])
        return self._columns[name]

    def _steps(self, rows: range) -> Iterator[tuple[range, Produced, int]]:
        reader, worker = _Reader(self.column, rows.stop), current_worker()
        rank = worker.rank() if worker and self.call.with_rank else None
        while rows:
            step, rows = rows[: self._step], rows[self._step :]
            began = time.monotonic()
            source = Input(
                self.view.features, step, reader.at(step), worker.trace if worker and not self.waits else None
            )
            with _collecting_less():
                produced = self._verdicts(source, rank) if self.filtering else produce(self.call, source, rank)
            size = sum(column.get_total_buffer_size() for column in produced.columns.values())
            load = max((time.monotonic() - began - reader.seconds) / STEP_SECONDS, (reader.size + size) / STEP_BYTES)
            ample = max(AMPLE_ROWS, int(len(step) * AMPLE_BYTES / (reader.size + size + 1)))
            wanted = min(STEP_ROWS, ample, 64 * self._step, int(len(step) / max(load, 1e-6)))
            self._step = max(self._least_step, wanted - wanted % self.unit)
            yield step, produced, size

    def _verdicts(self, source: Input, rank: int | None) -> Produced:
        kept = as_arrow(mask(self.call, source, rank))
        return Produced(("kept",), {"kept": pa.chunked_array([kept])}, VERDICTS, len(kept))

    def _pieces(self, steps: list[tuple[range, Produced]], by_chance: bool) -> list[Piece]:
        """One for each run of steps that have the same columns and types."""
        pieces = []
        for (names, features), alike in groupby(steps, lambda step: (step[1].names, list(step[1].features.items()))):
            ranges, parts = zip(*alike, strict=True)
            columns = {
                name: pa.chunked_array([chunk for part in parts for chunk in part.columns[name].chunks], column.type)
                for name, column in parts[0].columns.items()
            }
            whole = Produced(names, columns, Features(features), sum(part.length for part in parts))
            rows = range(ranges[0].start, ranges[-1].stop)
            outlined = outline(self.call, self.view.features, whole)
            pieces.append(Piece(rows, whole.length, outlined, pa.table(columns), by_chance))
        return pieces

    def _saved(self, pieces: list[Piece]) -> list[Piece]:
        if self.folder is None:
            return pieces
        with self.cache.writing():
            return [piece if isinstance(piece.data, str) else save(piece, self.folder) for piece in pieces]


@contextmanager
def _collecting_less() -> Iterator[None]:
    """A step's rows are all freed at its end. Looking for garbage among them would take as long as making them."""
    usual = gc.get_threshold()
    if not 0 < usual[0] < STEP_OBJECTS:  # Another thread may be in a step too.
        yield
        return
    gc.set_threshold(STEP_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class _Reader:
    """Reads ahead in each column that is touched, since gathering shuffled rows is only quick in bulk."""

    def __init__(self, column: Callable[[str], View], stop: int) -> None:
        self._column, self._stop = column, stop
        self._ahead: dict[str, tuple[range, pa.ChunkedArray]] = {}
        self.size = self.seconds = 0.0
        """What the latest step has read, and how long it has waited for that."""

    def at(self, rows: range) -> Callable[[str], pa.ChunkedArray]:
        self.size = self.seconds = 0.0
        return lambda name: self._read(name, rows)

    def _read(self, name: str, rows: range) -> pa.ChunkedArray:
        view = self._column(name)
        span, column = self._ahead.get(name, (range(0), None))
        if column is None or rows.start < span.start or rows.stop > span.stop:
            began = time.monotonic()
            span = range(rows.start, max(rows.stop, min(self._stop, rows.start + view.read_size)))
            span, column = self._ahead[name] = span, view.read(span).column(0)
            self.seconds += time.monotonic() - began
        self.size += view.row_bytes * len(rows)
        return column.slice(rows.start - span.start, len(rows))
