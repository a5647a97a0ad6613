"""What the readers of Parquet and Arrow files share."""

import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa

from loadstone.errors import DataError, LoadstoneError, some
from loadstone.features import Features
from loadstone.fetch.file import File

CHUNK_BYTES = 8 << 20

# Such a member can seek, but only by decompressing the archive again from its start.
_IN_TAR = re.compile(r"(?i)\.(t[gx]z|tbz2?|tar\.\w+)/")


@contextmanager
def random_access(file: File) -> Iterator[pa.NativeFile]:
    """A file that can be read at any offset. One that can only be read in order is copied aside first."""
    if file.local_path:
        with pa.OSFile(file.local_path) as source:
            yield source
        return
    with file.open() as stream:
        if stream.seekable() and not _IN_TAR.search(file.name):
            yield pa.PythonFile(stream, "r")
            return
        with tempfile.SpooledTemporaryFile(4 * CHUNK_BYTES) as copy:
            shutil.copyfileobj(stream, copy, 1 << 20)
            yield pa.PythonFile(copy, "r")


@contextmanager
def explained(file: File, format: str) -> Iterator[None]:
    """Turn Arrow's complaints about a file's bytes into an error that names the file."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, LoadstoneError | MemoryError) or getattr(error, "errno", None):
            raise
        raise broken(file, format, str(error).strip().partition("\n")[0].rstrip(".")) from None


def broken(file: File, format: str, reason: str) -> DataError:
    return DataError(
        f"{file.name} is cut short, damaged or not in the {format} format ({reason}). "
        "Check its format, or get the file again."
    )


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
