"""Get the pieces for all rows that lack one, here or from workers."""

import time
from collections.abc import Iterator
from contextlib import closing

from loadstone.dataset.mapping.call import MAX_CONCURRENT_CALLS, name_rows
from loadstone.dataset.mapping.job import Job
from loadstone.dataset.mapping.pieces import Piece, gaps
from loadstone.progress import Progress
from loadstone.tasks import Runner

TASK_SECONDS = 0.5
# A task's bookkeeping takes a few milliseconds.
SHORTEST_TASK_SECONDS = 0.04


def all_pieces(job: Job, done: list[Piece], runner: Runner, label: str) -> list[Piece]:
    pieces, missing = list(done), gaps(done, len(job.view))
    with Progress(label, len(job.view)) as progress:
        progress.advance(sum(len(piece.rows) for piece in pieces))
        if runner.parallel:
            tasks = _Tasks(job, missing, runner.workers)
            with closing(runner.run(_Timed(job), tasks, name_rows)) as results:
                for _, (made, seconds) in results:
                    rows = sum(len(piece.rows) for piece in made)
                    tasks.note(rows, seconds)
                    progress.advance(rows)
                    pieces += made
        else:
            for gap in missing:
                pieces += job.run(gap, progress.advance)
    return sorted(pieces, key=lambda piece: piece.rows.start)


class _Timed:
    def __init__(self, job: Job) -> None:
        self._job = job

    def __call__(self, rows: range) -> tuple[list[Piece], float]:
        began = time.monotonic()
        return self._job(rows), time.monotonic() - began


class _Tasks:
    """Runs of whole batches. They suit the function's pace, and shrink at the end so that workers finish together."""

    def __init__(self, job: Job, missing: list[range], workers: int) -> None:
        self._missing, self._workers, self._unit = missing, workers, job.unit
        self._left = sum(map(len, missing))
        self._least = min(MAX_CONCURRENT_CALLS * job.unit, -(-self._left // workers)) if job.waits else 1
        self._rows_a_second = 0.0

    def note(self, rows: int, seconds: float) -> None:
        self._rows_a_second = rows / max(seconds, 1e-4)

    def __iter__(self) -> Iterator[range]:
        for rows in self._missing:
            while rows:
                share = max(self._left / (4 * self._workers), self._rows_a_second * SHORTEST_TASK_SECONDS)
                wanted = max(self._least, int(min(share, self._rows_a_second * TASK_SECONDS)))
                size = -(-wanted // self._unit) * self._unit
                task, rows = rows[:size], rows[size:]
                self._left -= len(task)
                yield task
