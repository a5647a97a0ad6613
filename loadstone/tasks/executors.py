"""Workers that belong to the user: a `concurrent.futures.Executor` or a Dask client."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from loadstone.errors import LoadstoneError, UsageError, WorkerError
from loadstone.extras import require
from loadstone.logging import get_logger
from loadstone.store.cache import Cache
from loadstone.store.permissions import make_folder
from loadstone.tasks.dispatch import Pool
from loadstone.tasks.mailbox import Job, Mailbox

# `Executor` has no way to ask for the number of workers. This is the guess for one that does not show it.
UNKNOWN_CAPACITY = 64


@contextmanager
def borrow(executor: Any, job: Job, cache: Cache) -> Iterator[Pool]:
    mailbox = Mailbox(cache.claim("jobs", os.urandom(16).hex()), private=False)
    with mailbox.holding(job):
        with cache.writing():
            make_folder(mailbox.folder)
            if not isinstance(executor, ThreadPoolExecutor):
                mailbox.post(job)
        if complaint := next(filter(None, _complaints(executor, mailbox)), None):
            raise complaint
        standard = executor.get_executor(pure=False) if _is_dask(executor) else executor
        yield Pool(standard, mailbox, _once_a_second(lambda: capacity(executor)))


def connect(address: str) -> Any:
    """A Dask client of the scheduler at `address`."""
    if not address.strip():  # Dask would start a cluster of its own.
        raise UsageError("The scheduler's address is empty. Give one such as tcp://HOST:8786.")
    distributed = require("distributed", "dask")
    try:
        # A client that fails on a malformed address hangs when Python exits.
        distributed.comm.resolve_address(address)
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkerError(
            f"Cannot reach a Dask scheduler at {address}: {error}. Give the address that `dask scheduler` printed."
        ) from None


def capacity(executor: Any) -> int:
    if _is_dask(executor):
        return sum(executor.nthreads().values()) or UNKNOWN_CAPACITY
    return getattr(executor, "_max_workers", None) or UNKNOWN_CAPACITY


def _is_dask(executor: Any) -> bool:
    return hasattr(executor, "get_executor")


def _complaints(executor: Any, mailbox: Mailbox) -> list[LoadstoneError | None]:
    """Only Dask can address each worker. Those that the probes miss, or that join later, check before each task."""
    if _is_dask(executor):
        if executor.status == "closed":
            raise UsageError("The Dask client is closed. Make a new one.")
        replies = executor.run(mailbox.complaint, on_error="return").values()
        if not replies:
            get_logger().warning("The Dask cluster has no workers yet. Waiting for one to join.")
        for reply in replies:
            if isinstance(reply, ImportError):
                raise WorkerError(f"A worker lacks a package: {reply}. Give it the driver's environment.") from reply
        # A worker that has just died cannot answer, and will be given no task.
        return [reply for reply in replies if isinstance(reply, LoadstoneError)]
    try:
        return [probe.result() for probe in [executor.submit(mailbox.complaint) for _ in range(capacity(executor))]]
    except BrokenExecutor as error:
        raise WorkerError(f"The executor is broken, so make a new one: {error}") from error


def _once_a_second(ask: Callable[[], int]) -> Callable[[], int]:
    cached = lru_cache(1)(lambda second: ask())
    return lambda: cached(int(time.monotonic()))
