"""Overlap work that releases the GIL: Arrow kernels, hashing, decompression and I/O."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from threading import Event

# Each thread holds a block or two, so this also bounds memory on large machines.
MAX_THREADS = 8


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_THREADS)


def ordered_map[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: int | None = None, stop: Event | None = None
) -> Iterator[R]:
    """`map` on threads, lazily: results come in order, with only a few items in flight.

    `stop` is set when no more results are wanted, as after an error, so that long calls can give up.
    """
    items = iter(items)
    head = list(islice(items, 2))
    if len(head) < 2:
        yield from map(function, head)
        return

    from concurrent.futures import Future, ThreadPoolExecutor

    threads = threads or thread_count()
    pool = ThreadPoolExecutor(threads, "loadstone")
    pending: deque[Future[R]] = deque()
    try:
        for item in chain((head.pop(0) for _ in range(2)), items):
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if stop:
            stop.set()
        pool.shutdown(cancel_futures=True)
