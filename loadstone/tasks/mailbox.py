"""The folder through which a driver and its workers exchange all that is not small, for the length of one run."""

import os
import pickle
import shutil
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from loadstone.errors import CacheError, LoadstoneError, WorkerError
from loadstone.tasks.worker import worker_of, writing_notes
from loadstone.version import __version__

Job = Callable[[Any], Any]

# A longer message is not written to a pipe in one piece, and a pool waits forever for the rest if its writer dies.
MAX_INLINE_BYTES = 2048

# The jobs that this process drives, by folder. Threads and forked workers find them here.
_driven: dict[str, Job] = {}
# A worker's threads each load their own copy, because a job need not be safe to share.
_thread = threading.local()


class RemoteTraceback(Exception):
    """Shows where in a worker an error was raised."""


class Outcome(NamedTuple):
    """A pickled result or error, or the name of the file that holds it."""

    payload: bytes | str
    failed: bool


class Mailbox(NamedTuple):
    folder: str
    private: bool
    """Whether the workers are ours, and end with the run."""
    version: str = __version__
    """The driver's."""

    @contextmanager
    def holding(self, job: Job) -> Iterator[None]:
        _driven[self.folder] = job
        try:
            yield
        finally:
            del _driven[self.folder]
            shutil.rmtree(self.folder, ignore_errors=True)

    def post(self, job: Job) -> None:
        """Leave the job for workers that share no memory with the driver."""
        from loadstone.tasks.buffers import create_private
        from loadstone.tasks.shipping import dump

        with create_private(self._path("job")) as file:
            dump(job, file, self._path("buffers"))

    def collect(self, outcome: Outcome) -> Any:
        """A task's result. Raises its error."""
        if isinstance(outcome.payload, str):
            with open(self._path(outcome.payload), "rb") as file:
                value = pickle.load(file)
            with suppress(OSError):
                os.remove(file.name)
        else:
            value = pickle.loads(outcome.payload)
        if not outcome.failed:
            return value
        pickled, trace = value
        try:
            error = pickle.loads(pickled)
        except Exception:
            error = WorkerError(f"A worker raised an error that cannot be sent back:\n{trace}")
        raise error from RemoteTraceback(f"\n{trace}")

    # The rest runs on workers.

    def complaint(self) -> LoadstoneError | None:
        """What keeps this worker from taking part, if anything."""
        worker, cache = f"A worker on {socket.gethostname()}", os.path.dirname(os.path.dirname(self.folder))
        if self.version != __version__:
            return WorkerError(
                f"{worker} has Loadstone {__version__}, and the driver {self.version}. "
                "Give it the driver's environment."
            )
        if not os.path.isdir(self.folder):
            return CacheError(
                f"{worker} cannot see the cache at {cache}. Every worker needs it at that same path: "
                "choose a folder on shared storage with LOADSTONE_CACHE or cache_dir=."
            )
        job = self._path("job")
        if not os.access(self.folder, os.W_OK) or (os.path.exists(job) and not os.access(job, os.R_OK)):
            return CacheError(
                f"{worker} may not use the cache at {cache}. Mount it writable, and run it as the driver's user."
            )
        return None

    def perform(self, index: int, task: object) -> Outcome:
        try:
            if complaint := self.complaint():
                raise complaint
            with self._running(index):
                return self._outcome(index, _dumps(self._job()(task)), failed=False)
        except BaseException as error:
            payload = pickle.dumps((_pickled_error(error), "".join(traceback.format_exception(error))))
            with suppress(OSError):
                return self._outcome(index, payload, failed=True)
            return Outcome(payload, failed=True)

    @contextmanager
    def _running(self, index: int) -> Iterator[None]:
        try:
            with worker_of(self.folder).running(index):
                yield
        finally:
            # What the job printed must not be lost if the worker is stopped.
            with suppress(AttributeError, OSError, ValueError):
                sys.stdout.flush()

    def _job(self) -> Job:
        if self.folder in _driven:
            return _driven[self.folder]
        loaded: dict[str, Job] = vars(_thread)
        if self.folder not in loaded:
            from loadstone.tasks.shipping import load

            for finished in [folder for folder in loaded if not os.path.isdir(folder)]:
                del loaded[finished]
            with open(self._path("job"), "rb") as file:
                loaded[self.folder] = load(file, self._path("buffers"))
        return loaded[self.folder]

    def _outcome(self, index: int, payload: bytes, failed: bool) -> Outcome:
        if len(payload) <= MAX_INLINE_BYTES:
            return Outcome(payload, failed)
        name = f"{index}.{os.urandom(8).hex()}.outcome"
        with writing_notes(self.folder), open(self._path(name), "wb") as file:
            file.write(payload)
        return Outcome(name, failed)

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, name)


def _dumps(value: object) -> bytes:
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except pickle.PicklingError, AttributeError:
        from loadstone.tasks.pickling import dumps

        return dumps(value)


class _Rebuilt(NamedTuple):
    """Pickles an error without calling its constructor, whose parameters often differ from its `args`."""

    error: BaseException

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self.error).items() if _round_trip(value)}
        arguments = [value if _round_trip(value) else repr(value) for value in self.error.args]
        return _rebuild, (type(self.error), tuple(arguments), state)


def _rebuild(kind: type[BaseException], arguments: tuple[object, ...], state: dict[str, object]) -> BaseException:
    error = kind.__new__(kind)
    error.args = arguments
    vars(error).update(state)
    return error


def _round_trip(value: object) -> list[object]:
    """The value after pickling, in a list that is empty if it does not survive."""
    try:
        return [pickle.loads(_dumps(value))]
    except Exception:
        return []


def _pickled_error(error: BaseException) -> bytes:
    with suppress(Exception):
        faithful = [str(copy) for copy in _round_trip(error)] == [str(error)]
        return _dumps(error if faithful else _Rebuilt(error))
    return b""
