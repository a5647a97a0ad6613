"""Keep an executor supplied with tasks, and collect what comes of them."""

import sys
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from loadstone.errors import WorkerError
from loadstone.tasks.mailbox import Mailbox
from loadstone.tasks.worker import work_in_hand

# One running and one waiting, so that no worker idles while the driver handles a result.
TASKS_PER_WORKER = 2


class Pool(NamedTuple):
    executor: Executor
    mailbox: Mailbox
    workers: Callable[[], int]
    """Asked again and again, since a cluster may grow."""


def dispatch[T](
    opening: AbstractContextManager[Pool], tasks: Iterable[T], describe: Callable[[T], str], at_once: int | None
) -> Generator[tuple[int, Any]]:
    numbered = enumerate(tasks)
    first = list(islice(numbered, 1))
    if not first:
        return
    waiting = chain(first, numbered)
    pending: dict[Future[Any], tuple[int, T]] = {}
    with opening as (executor, mailbox, workers):
        try:
            while True:
                room = min(TASKS_PER_WORKER * workers(), at_once or sys.maxsize) - len(pending)
                for index, task in islice(waiting, max(0, room)):
                    pending[_submit(executor, mailbox, index, task)] = index, task
                if not pending:
                    return
                done, _ = wait(pending, timeout=1, return_when=FIRST_COMPLETED)
                # Finished work is handed over before a loss is reported, so that the caller can keep it.
                for future in sorted(done, key=lambda future: (_is_lost(future), pending[future][0])):
                    if _is_lost(future):
                        raise _loss(future, pending, mailbox, describe)
                    index, task = pending.pop(future)
                    yield index, mailbox.collect(future.result())
        finally:
            for future in pending:
                # Cancelling races with a process pool's own handling of killed workers.
                if not mailbox.private:
                    future.cancel()


def _submit(executor: Executor, mailbox: Mailbox, index: int, task: object) -> Future[Any]:
    try:
        # Dask would search arguments for tasks of its own, and rebuild their containers.
        return executor.submit(partial(mailbox.perform, index, task))
    except BrokenExecutor as error:
        failed: Future[Any] = Future()
        failed.set_exception(error)
        return failed


def _is_lost(future: Future[Any]) -> bool:
    """The job's own errors come back as results, so any other is the executor's."""
    return future.cancelled() or future.exception() is not None


def _loss[T](
    future: Future[Any], pending: dict[Future[Any], tuple[int, T]], mailbox: Mailbox, describe: Callable[[T], str]
) -> WorkerError:
    cause = None if future.cancelled() else future.exception()
    if isinstance(cause, BrokenExecutor):
        in_hand: list[Any] = [work_in_hand(mailbox.folder, index, task) for index, task in pending.values()]
        running = [describe(work) for work in in_hand if work is not None]
        error = WorkerError(
            f"A worker died {'while working on ' + ' or '.join(running) if running else 'between tasks'}. It may have "
            "run out of memory, crashed or been killed. Try fewer workers, or none to see the fault in this process."
        )
    else:
        reason = "it was cancelled" if cause is None else f"{type(cause).__name__}: {cause}"
        error = WorkerError(f"The executor could not finish {describe(pending[future][1])}: {reason}")
    error.__cause__ = cause
    return error
