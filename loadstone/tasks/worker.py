"""What a job can know of, and tell about, the worker that runs it."""

import os
import struct
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from mmap import mmap

from loadstone.errors import WriteError
from loadstone.store.cache import explained_writes

_POSITION = struct.Struct("qq")
_thread = threading.local()


class Worker:
    """One thread or process, for the length of one run. It keeps its notes in that run's folder."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._rank: int | None = None
        self._position = memoryview(bytes(_POSITION.size)).cast("q")

    def rank(self) -> int:
        """The lowest number that no other worker of this run has."""
        numbers = count()
        while self._rank is None:
            with suppress(FileExistsError), open(os.path.join(self.folder, f"{(number := next(numbers))}.rank"), "x"):
                self._rank = number
        return self._rank

    def trace[T](self, items: Iterable[T], starts: range) -> Iterator[T]:
        """`items`, noting which part of the task each stands for, so that the driver can tell where a worker died."""
        position = self._position
        position[1] = starts.step
        for position[0], item in zip(starts, items, strict=False):
            yield item

    @contextmanager
    def running(self, index: int) -> Iterator[None]:
        marker = _marker(self.folder, index)
        with writing_notes(self.folder), open(marker, "w+b") as file:
            file.write(bytes(_POSITION.size))
            file.flush()
            # Written through memory, which outlives a crash and takes no system call.
            self._position = memoryview(mmap(file.fileno(), _POSITION.size)).cast("q")
        _thread.current = self
        try:
            yield
        finally:
            _thread.current = None
            self._position.release()
            with suppress(OSError):
                os.remove(marker)


def writing_notes(folder: str) -> AbstractContextManager[None]:
    """Explain the errors of writes to a run's folder. It lies in TMPDIR, or for an executor in the cache."""
    return explained_writes(WriteError, folder, "folder with TMPDIR or LOADSTONE_CACHE")


def current_worker() -> Worker | None:
    """None in the driver."""
    return getattr(_thread, "current", None)


def worker_of(folder: str) -> Worker:
    """This thread's."""
    workers: dict[str, Worker] = vars(_thread).setdefault("workers", {})
    if folder not in workers:
        _thread.workers = workers = {old: worker for old, worker in workers.items() if os.path.isdir(old)}
        workers[folder] = Worker(folder)
    return workers[folder]


def work_in_hand[T](folder: str, index: int, task: T) -> T | range | None:
    """None unless a task is running. Of a range, just the part that was last traced."""
    try:
        with open(_marker(folder, index), "rb") as file:
            start, size = _POSITION.unpack(file.read().ljust(_POSITION.size, b"\0"))
    except FileNotFoundError:
        return None
    return range(start, min(start + size, task.stop)) if size and isinstance(task, range) else task


def _marker(folder: str, index: int) -> str:
    return os.path.join(folder, f"{index}.running")
