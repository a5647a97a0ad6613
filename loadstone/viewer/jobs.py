"""Work that may outlast a request. A page waits for it a moment, and otherwise says that it goes on."""

import threading
import time
from collections.abc import Callable, Hashable

from loadstone.errors import LoadstoneError
from loadstone.logging import get_logger

POLLED_SECONDS = 1.5
"""A busy page asks again sooner than this."""
UNWATCHED_SECONDS = 5.0
_THREAD = "loadstone-view"


class _ForgottenError(Exception):
    pass


class Job[T]:
    """Runs at once, on a thread that does not keep the process alive."""

    def __init__(self, work: Callable[[Job[T]], T], result: T | None = None) -> None:
        self.result = result
        """Until the job is done, a part of the result or an earlier one."""
        self.error: Exception | None = None
        self.progress = 0.0
        self._ended: float | None = None
        self._began = self._watched = time.monotonic()
        self._woken, self._done = threading.Event(), threading.Event()
        self._is_forgotten = self._was_seen = False
        threading.Thread(target=self._run, args=(work,), name=_THREAD, daemon=True).start()

    def _run(self, work: Callable[[Job[T]], T]) -> None:
        try:
            self.result = work(self)
        except Exception as error:
            if not isinstance(error, LoadstoneError | _ForgottenError):
                get_logger().exception("The viewer met an unexpected error")
            # A traceback would keep the work's arrays alive.
            self.error, self.result = error.with_traceback(None), None
        self._ended = time.monotonic()
        self._done.set()

    def report(self, progress: float, result: T | None = None) -> None:
        """The work calls this between its steps, and rests here while no page asks for it."""
        self.progress, self.result = progress, result
        self._woken.clear()
        if time.monotonic() - self._watched > UNWATCHED_SECONDS and not self._is_forgotten:
            self._woken.wait()
        if self._is_forgotten:
            raise _ForgottenError

    def wait(self, seconds: float) -> bool:
        """Whether it is done, at the latest this long after it began. So only the page that starts it waits."""
        self._watched = time.monotonic()
        self._woken.set()
        is_done = self._done.wait(max(self._began + seconds - self._watched, 0))
        self._was_seen |= is_done
        return is_done

    def forget(self) -> None:
        self._is_forgotten = True
        self._woken.set()

    def is_older(self, seconds: float | None) -> bool:
        """A failure lasts until it has been shown and no page polls it, so that reloading tries again."""
        if self._ended is None or self.error:
            return self._was_seen and time.monotonic() - self._watched > POLLED_SECONDS
        return seconds is not None and time.monotonic() - self._ended > seconds


class Jobs[T]:
    """The `size` jobs that were last asked for. With `fresh_seconds`, one that ended longer ago is run again."""

    def __init__(self, size: int, fresh_seconds: float | None = None) -> None:
        self._size, self._fresh_seconds = size, fresh_seconds
        self._jobs: dict[Hashable, Job[T]] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, work: Callable[[Job[T]], T]) -> Job[T]:
        with self._lock:
            job = self._jobs.pop(key, None)
            if job is None or job.is_older(self._fresh_seconds):
                job = Job(work, job.result if job else None)
            self._jobs[key] = job
            if len(self._jobs) > self._size:
                self._jobs.pop(next(iter(self._jobs))).forget()
            return job

    def peek(self, key: Hashable) -> Job[T] | None:
        return self._jobs.get(key)

    def discard(self, key: Hashable) -> None:
        with self._lock:
            if job := self._jobs.pop(key, None):
                job.forget()


def any_unfinished() -> bool:
    return any(thread.name == _THREAD for thread in threading.enumerate())


def explained(error: Exception) -> str:
    if isinstance(error, LoadstoneError):
        return str(error)
    return f"{type(error).__name__}: {error} (The terminal that runs the viewer shows where.)"
