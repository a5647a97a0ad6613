"""What the readers of Parquet and Arrow files share."""

import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import IO

import pyarrow as pa

from loadstone.errors import DataError, LoadstoneError, some
from loadstone.features import Features
from loadstone.fetch.file import File
from loadstone.fetch.streams import Window

Opener = Callable[[], pa.NativeFile]

CHUNK_BYTES = 8 << 20

# Such a member can seek, but only by decompressing the archive again from its start.
_IN_TAR = re.compile(r"(?i)\.(t[gx]z|tbz2?|tar\.\w+)/")


@contextmanager
def random_access(file: File) -> Iterator[Opener]:
    """Opens a file for reads at any offset, on any thread. One that can only be read in order is copied aside."""
    if file.local_path:
        with pa.OSFile(file.local_path) as source:
            yield lambda: source
        return
    with file.open() as stream:
        if stream.seekable() and not _IN_TAR.search(file.name):
            yield _shared(stream)
            return
        with tempfile.SpooledTemporaryFile(4 * CHUNK_BYTES) as copy:
            shutil.copyfileobj(stream, copy, 1 << 20)
            yield _shared(copy)


def _shared(stream: IO[bytes]) -> Opener:
    """Each reader gets a position of its own: Arrow finds a stream's size by seeking, without a lock."""
    size, lock = stream.seek(0, os.SEEK_END), Lock()

    def read_at(offset: int, count: int) -> bytes:
        with lock:
            stream.seek(offset)
            return stream.read(count)

    return lambda: pa.PythonFile(Window(read_at, lambda: size), "r")


@contextmanager
def explained(file: File, format: str) -> Iterator[None]:
    """Turn Arrow's complaints about a file's bytes into an error that names the file."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, LoadstoneError | MemoryError) or getattr(error, "errno", None):
            raise
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise DataError(
            f"{file.name} is cut short, damaged or not in the {format} format ({reason}). "
            "Check its format, or get the file again."
        ) from None


def features_in(file: File, schema: pa.Schema) -> Features:
    """The features of a file's columns, with the label names and shapes that its metadata notes."""
    if twice := [name for name, count in Counter(schema.names).items() if count > 1]:
        raise DataError(f"{file.name} has more than one column named {some(twice)}. Save it with distinct names.")
    try:
        return Features.from_arrow_schema(schema)
    except DataError as error:
        raise DataError(f"{file.name}: {error}") from None


def gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Batches, without a copy, as tables of several megabytes."""
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= CHUNK_BYTES // 2:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def no_rows(schema: pa.Schema) -> pa.Table:
    return pa.Table.from_batches([], schema)
