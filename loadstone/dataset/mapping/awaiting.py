"""Wait for the calls of an async function, many at a time."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Sequence
from functools import cache
from typing import Any


def await_all(
    calls: Sequence[Coroutine[Any, Any, Any]], limit: int, blame: Callable[[BaseException, int], None]
) -> list[Any]:
    """The results in order. The first error cancels the rest, and is shown to `blame` with its call's position."""
    results: list[Any] = [None] * len(calls)
    errors: list[BaseException] = []
    waiting = enumerate(calls)

    async def work() -> None:
        for at, call in waiting:
            try:
                results[at] = await call
            except BaseException as error:
                if not errors:
                    blame(error, at)
                    errors.append(error)
                    for worker in workers:
                        worker.cancel()
                return

    async def run() -> None:
        workers.extend(asyncio.create_task(work()) for _ in range(min(len(calls), limit)))
        try:
            await asyncio.gather(*workers, return_exceptions=True)
        finally:
            for _, call in waiting:
                call.close()

    workers: list[asyncio.Task[None]] = []
    future = asyncio.run_coroutine_threadsafe(run(), _loop(os.getpid()))
    try:
        future.result()
    finally:
        future.cancel()
    if errors:
        raise errors[0]
    return results


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop for each process, since clients and semaphores bind to the first that they meet.

    It has a thread of its own, as the caller's may be running a loop already: a notebook's does.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="loadstone-async", daemon=True).start()
    return loop
