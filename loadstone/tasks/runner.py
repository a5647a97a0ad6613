"""The one interface to parallel work."""

import operator
from collections.abc import Callable, Generator, Iterable
from typing import Any

from loadstone.errors import UsageError, brief
from loadstone.store.cache import Cache


class Runner:
    """Where tasks run: here, on `num_proc` new processes, or on an executor or Dask client, whose workers must see
    `cache`."""

    def __init__(self, num_proc: int | None = None, executor: Any = None, cache: Cache | None = None) -> None:
        if num_proc is not None and (not hasattr(num_proc, "__index__") or num_proc < 0):
            raise UsageError(f"num_proc must be a number of processes or None, not {brief(num_proc)}.")
        self._processes = operator.index(num_proc or 1)
        if executor is not None:
            if isinstance(executor, type) or not hasattr(executor, "submit"):
                raise UsageError(
                    f"executor must be a concurrent.futures.Executor or a Dask Client, not {brief(executor)}."
                )
            if self._processes > 1:
                raise UsageError("Give num_proc or executor, not both: an executor has its own number of workers.")
        self._executor = executor
        self._cache = cache

    @property
    def parallel(self) -> bool:
        """Whether tasks may run outside the calling thread."""
        return self._executor is not None or self._processes > 1

    @property
    def workers(self) -> int:
        """How many tasks can run at once, as far as is known."""
        if self._executor is None:
            return self._processes
        from loadstone.tasks.executors import capacity

        return capacity(self._executor)

    def run[T, R](
        self,
        job: Callable[[T], R],
        tasks: Iterable[T],
        describe: Callable[[T], str] = brief,
        at_once: int | None = None,
    ) -> Generator[tuple[int, R]]:
        """Yield `(position in tasks, job(task))` as tasks finish.

        `job` may be heavy: it reaches each worker once. Tasks must be small, and are drawn as workers need them. A
        cluster runs a task again if its worker dies. `describe` names a task in errors. Closing the generator stops
        the work, so wrap it in `contextlib.closing` if the loop over it can raise. No more than `at_once` tasks
        are ever under way.
        """
        if not self.parallel:
            # Not `map`, which would take a StopIteration raised by the job for the end of the tasks.
            for index, task in enumerate(tasks):
                yield index, job(task)
            return

        from loadstone.tasks import executors, processes
        from loadstone.tasks.dispatch import dispatch

        if self._executor is not None:
            pool = executors.borrow(self._executor, job, self._cache or Cache.at())
        else:
            pool = processes.start(self._processes, job)
        yield from dispatch(pool, tasks, describe, at_once)
