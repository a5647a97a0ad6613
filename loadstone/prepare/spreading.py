"""Spread the slow Python of one part over processes."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import TypeVar

from loadstone.tasks import Runner

T = TypeVar("T")
R = TypeVar("R")

# A small file, or a glance at the head of a large one, is done before processes would have started.
TASKS_DONE_HERE = 4


def spread(runner: Runner, job: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """`map`, with its results in order."""
    tasks = iter(tasks)
    yield from map(job, islice(tasks, TASKS_DONE_HERE))
    early: dict[int, R] = {}
    turn = 0
    with closing(runner.run(job, tasks, lambda _: "a piece of a file")) as results:
        for at, result in results:
            early[at] = result
            while turn in early:
                yield early.pop(turn)
                turn += 1
