"""Spread the slow Python of one part over processes."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice

from loadstone.builders.base import Builder
from loadstone.tasks import Runner

# A small file is done before processes would have started.
TASKS_DONE_HERE = 4


@contextmanager
def spreading(builder: Builder, runner: Runner | None) -> Iterator[None]:
    """Lend processes to a builder. They end with the block, also where a traceback keeps its generators alive."""
    with ExitStack() as stack:
        if runner:
            builder.spread = lambda job, tasks: stack.enter_context(closing(_in_order(runner, job, tasks)))
        yield


def _in_order[T, R](runner: Runner, job: Callable[[T], R], tasks: Iterable[T]) -> Generator[R]:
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
