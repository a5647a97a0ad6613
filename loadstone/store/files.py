"""Arrow files. Each is immutable, named by the hash of its bytes, and mapped on first use."""

import os
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from loadstone.errors import CacheError
from loadstone.store.cache import Cache
from loadstone.store.leases import hold
from loadstone.store.mappings import map_file, when_crowded
from loadstone.store.owners import this_boot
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
    except FileNotFoundError, NotADirectoryError, IsADirectoryError:
        return None
    try:
        flush(path)
    except OSError:  # Some read-only file systems refuse.
        return file._replace(mtime_ns=status.st_mtime_ns, boot=this_boot())
    return file._replace(mtime_ns=status.st_mtime_ns, boot=None)


class _Mapping(NamedTuple):
    data: pa.Buffer
    schema: pa.Schema
    batches: dict[int, pa.RecordBatch]
    """Opening a batch takes time for each of its columns, and each column may be asked for by itself."""


class MappedFile:
    """The batches of a file in the cache. It pickles as its description."""

    def __init__(self, cache: Cache, file: ArrowFile) -> None:
        self.cache, self.file = cache, file
        self.batch_rows = file.batch_rows
        self.digest = file.hash
        self._mapped: _Mapping | None = None

    @property
    def path(self) -> str:
        return self.file.path(self.cache)

    def batch(self, index: int) -> pa.RecordBatch:
        data, schema, batches = self._mapped or self._map()
        if (batch := batches.get(index)) is None:
            batch = batches[index] = pa.ipc.read_record_batch(data.slice(self.file.offsets[index]), schema)
        return batch

    def _map(self) -> _Mapping:
        hold(self.cache, [self.digest])
        if checked(self.cache, self.file) is None:
            raise CacheError(
                f"The cache file {self.path} was removed or changed after its dataset was opened. "
                "Load the dataset again to rebuild it."
            )
        data = map_file(self.path)
        self._mapped = mapped = _Mapping(data, pa.ipc.read_schema(data), {})
        when_crowded(self, MappedFile._unmap)
        return mapped

    def _unmap(self) -> None:
        self._mapped = None

    def __reduce__(self) -> tuple[Any, ...]:
        return MappedFile, (self.cache, self.file)


def hold_files(segments: Iterable[object]) -> None:
    """Lease those of a dataset's segments that lie in a cache."""
    files = [segment for segment in segments if isinstance(segment, MappedFile)]
    for cache in {file.cache for file in files}:
        hold(cache, (file.digest for file in files if file.cache == cache))


def first_input(segments: Iterable[object]) -> str | None:
    """An entry's `input`, by which a listing tells what it was made from: an Arrow file's hash, or a saved folder."""
    for segment in segments:
        if isinstance(segment, MappedFile):
            return segment.digest
        if path := getattr(segment, "path", None):
            return str(os.path.dirname(path))
    return None
