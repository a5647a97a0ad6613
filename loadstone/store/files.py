"""Arrow files. Each is immutable, named by the hash of its bytes, and mapped on first use."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import pyarrow as pa

from loadstone.errors import CacheError
from loadstone.store.cache import Cache
from loadstone.store.records import hash_file

# By this age the kernel has written a file out by itself, so that confirming it costs nothing.
WRITEBACK_SECONDS = 60


class ArrowFile(NamedTuple):
    """An uncompressed Arrow IPC stream, as a manifest lists it."""

    hash: str
    size: int
    mtime_ns: int
    boot: str | None
    """The boot during which it was written, until it is known to be on disk. A power cut may have emptied it."""
    offsets: Sequence[int]
    batch_rows: Sequence[int]

    def path(self, cache: Cache) -> str:
        return f"{cache.root}{os.sep}arrow{os.sep}{self.hash[:2]}{os.sep}{self.hash}.arrow"


@cache
def this_boot() -> str:
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            return file.read().strip()
    except OSError:  # Elsewhere only this process can be sure that the machine has not restarted.
        return os.urandom(16).hex()


def flush(path: str) -> None:
    with open(path, "rb" if os.name == "posix" else "r+b") as file:
        os.fsync(file.fileno())


def checked(cache: Cache, file: ArrowFile) -> ArrowFile | None:
    """The file's record brought up to date, or None if the file is missing or damaged."""
    path = file.path(cache)
    try:
        status = os.stat(path)
        if status.st_size != file.size:
            return None
        trusted = status.st_mtime_ns == file.mtime_ns and file.boot in (None, this_boot())
        if trusted and (file.boot is None or time.time() - status.st_mtime < WRITEBACK_SECONDS):
            return file
        if not trusted and hash_file(path) != file.hash:
            return None
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    try:
        flush(path)
    except OSError:  # Some read-only file systems refuse.
        return file._replace(mtime_ns=status.st_mtime_ns, boot=this_boot())
    return file._replace(mtime_ns=status.st_mtime_ns, boot=None)


def map_file(path: str) -> pa.Buffer:
    """A file's bytes. The mapping outlives the descriptor, so any number of files can be open."""
    with pa.memory_map(path) as file:
        return file.read_buffer()


class MappedFile:
    """The batches of a file in the cache. It pickles as its description."""

    def __init__(self, cache: Cache, file: ArrowFile) -> None:
        self.cache, self.file = cache, file
        self.batch_rows = file.batch_rows
        self.digest = file.hash
        self._mapped: tuple[pa.Buffer, pa.Schema] | None = None

    @property
    def path(self) -> str:
        return self.file.path(self.cache)

    def batch(self, index: int) -> pa.RecordBatch:
        data, schema = self._mapped or self._map()
        return pa.ipc.read_record_batch(data.slice(self.file.offsets[index]), schema)

    def _map(self) -> tuple[pa.Buffer, pa.Schema]:
        if checked(self.cache, self.file) is None:
            raise CacheError(
                f"The cache file {self.path} was removed or changed after its dataset was opened. "
                "Load the dataset again to rebuild it."
            )
        data = map_file(self.path)
        self._mapped = data, pa.ipc.read_schema(data)
        return self._mapped

    def __reduce__(self) -> tuple[Any, ...]:
        return MappedFile, (self.cache, self.file)
