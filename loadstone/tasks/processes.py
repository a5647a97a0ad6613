"""Worker processes of our own. Each run gets new ones, so that none holds old code, settings or data."""

import gc
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from glob import glob
from typing import Any

from loadstone.errors import WorkerError
from loadstone.tasks.dispatch import Pool
from loadstone.tasks.mailbox import Job, Mailbox
from loadstone.tasks.worker import writing_notes

_PR_SET_PDEATHSIG = 1
# These hang or fail in a forked process once they have started threads, which they name like this.
_FORK_HOSTILE_THREADS = ("polars", "async-executor", "cuda", "tf_", "grpc", "jax", "pjrt")


@contextmanager
def start(count: int, job: Job) -> Iterator[Pool]:
    with writing_notes(os.environ.get("TMPDIR", "the temporary folder")):
        mailbox = Mailbox(tempfile.mkdtemp(prefix="loadstone-"), private=True)
    with mailbox.holding(job):
        try:
            executor, count = _executor(count, mailbox, job)
        except OSError as error:
            raise WorkerError(f"Cannot start workers: {error}. See that /dev/shm and TMPDIR have room.") from error
        try:
            with _ctrl_c_put_off(), warnings.catch_warnings():
                # Python warns of any other thread, and `can_fork` has looked for those that matter.
                warnings.filterwarnings("ignore", ".* is multi-threaded, use of fork", DeprecationWarning)
                executor.submit(int)  # This starts the workers.
            yield Pool(executor, mailbox, lambda: count)
        except BaseException:
            for process in list(getattr(executor, "_processes", {}).values()):
                with suppress(OSError):  # loky's processes have no `kill`.
                    if process.is_alive():
                        os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            raise
        finally:
            executor.shutdown()


def _executor(count: int, mailbox: Mailbox, job: Job) -> tuple[Any, int]:
    if multiprocessing.current_process().daemon:
        # Such a process, a DataLoader's worker for one, may have no children.
        return ThreadPoolExecutor(1), 1
    if can_fork():
        return ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _settle_forked, (os.getpid(),)), count
    import loky

    mailbox.post(job)
    return loky.ProcessPoolExecutor(count, initializer=_settle_spawned, initargs=(os.getpid(),)), count


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """Python would drop an interrupt that came within the handlers of a fork, and the work would go on."""
    if threading.current_thread() is not threading.main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    pressed: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def can_fork() -> bool:
    """A fork takes milliseconds and copies nothing, where a new interpreter must import and unpickle everything."""
    return sys.platform == "linux" and not any(name.startswith(_FORK_HOSTILE_THREADS) for name in _thread_names())


def _thread_names() -> Iterator[str]:
    for path in glob("/proc/self/task/*/comm"):
        with suppress(OSError), open(path, errors="replace") as file:
            yield file.read()


def _settle_forked(driver: int) -> None:
    _obey(driver)
    # Collecting inherited objects would copy their pages, and run the driver's finalizers.
    gc.freeze()
    # The threads of these pools were not inherited, and waiting for them never ends.
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "openmp")
    # Workers would otherwise all draw the same random numbers.
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
        torch.seed()
    if random := sys.modules.get("numpy.random"):
        random.seed()


def _settle_spawned(driver: int) -> None:
    from loky import process_executor

    _obey(driver)
    # loky would take the mapped files that a worker reads for a leak, and restart it.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize


def _obey(driver: int) -> None:
    """Leave Ctrl-C to the driver, and end when it does."""
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if sys.platform == "linux":
        import ctypes

        # Unlike the thread below, this also ends a worker that is stuck in native code.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_watch, args=(driver,), daemon=True).start()


def _watch(driver: int) -> None:
    while os.getppid() == driver:
        time.sleep(0.5)
    os._exit(1)
