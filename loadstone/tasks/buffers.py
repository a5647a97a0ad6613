"""The large arrays in a pickled job, such as a dataset held in memory. All workers map one copy of them."""

import mmap
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import pyarrow as pa

LARGE_BYTES = 1 << 16
ALIGNMENT = 64


def create_private(path: str) -> IO[bytes]:
    """A job may hold secrets, such as the variables that a function reads, and others may share the cache."""
    return open(path, "wb", opener=partial(os.open, mode=0o600))


@contextmanager
def storing_buffers(path: str) -> Iterator[Callable[[pickle.PickleBuffer], bool]]:
    """A pickler's `buffer_callback`."""
    spans: list[slice] = []
    # Each slice of an Arrow array brings the whole buffer. Holding a buffer keeps its address unique.
    known: dict[tuple[int, int], tuple[slice, memoryview]] = {}

    def store(buffer: pickle.PickleBuffer) -> bool:
        if (data := buffer.raw()).nbytes < LARGE_BYTES:
            return True
        if (place := (pa.py_buffer(data).address, data.nbytes)) not in known:
            file.write(bytes(-file.tell() % ALIGNMENT))
            known[place] = slice(file.tell(), file.tell() + file.write(data)), data
        spans.append(known[place][0])
        return False

    with create_private(path) as file:
        yield store
    with create_private(f"{path}.spans") as listing:
        pickle.dump(spans, listing)


def stored_buffers(path: str) -> list[memoryview]:
    """An unpickler's `buffers`."""
    with open(f"{path}.spans", "rb") as listing, open(path, "rb") as file:
        spans = pickle.load(listing)
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) if spans else b"")
    return [data[span] for span in spans]
