"""Hand batches that lie in memory to spawned processes, such as a DataLoader's workers, as one copy for all."""

import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from itertools import count
from multiprocessing import context, reduction
from typing import Any

import pyarrow as pa

# Less is not worth an open file.
SHARED_BYTES = 1 << 20
# The fork server can hand a process about 250 open files in all.
MAX_SHARED_FILES = 128

_counts: weakref.WeakKeyDictionary[object, Iterator[int]] = weakref.WeakKeyDictionary()


def worth_sharing(batches: Sequence[pa.RecordBatch]) -> bool:
    """Whether these are being pickled for a new process that can inherit a file, and are large."""
    if os.name != "posix" or (process := context.get_spawning_popen()) is None:
        return False
    is_large = sum(batch.get_total_buffer_size() for batch in batches) >= SHARED_BYTES
    return is_large and next(_counts.setdefault(process, count())) < MAX_SHARED_FILES


class SharedBatches:
    """Unpickles as a list of mapped batches. Its file has no name, so not even a killed job leaves it behind."""

    def __init__(self, batches: Sequence[pa.RecordBatch]) -> None:
        with tempfile.TemporaryFile() as file:
            with pa.ipc.new_stream(file, batches[0].schema) as stream:
                for batch in batches:
                    stream.write_batch(batch)
            self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor)

    def __reduce__(self) -> tuple[Any, ...]:
        return _mapped, (reduction.DupFd(self._descriptor),)


def _mapped(inherited: Any) -> list[pa.RecordBatch]:
    return list(pa.ipc.open_stream(pa.py_buffer(mmap.mmap(inherited.detach(), 0, access=mmap.ACCESS_READ))))
