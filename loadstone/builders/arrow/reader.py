"""Read Arrow IPC files, trusting none of their bytes: the offsets in a damaged batch could point anywhere."""

import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

import pyarrow as pa

from loadstone.builders.base import Chunk
from loadstone.builders.common.columnar import CHUNK_BYTES, explained, features_in, gathered, no_rows, random_access
from loadstone.builders.common.places import counted
from loadstone.fetch.file import File
from loadstone.threads import ordered_map

FILE_MAGIC = b"ARROW1"

Contents = Iterator[tuple[pa.Schema, Iterable[pa.RecordBatch]]]


def read_arrow(file: File) -> Iterator[Chunk]:
    """A file's rows in order, and always at least one chunk, which gives the types."""
    before = 0
    with explained(file, "Arrow"):
        for schema, batches in _contents(file):
            features = features_in(file, schema)
            for table in gathered(piece for batch in batches for piece in _pieces(batch)):
                yield Chunk(table, file, counted("row", before), features)
                before += table.num_rows
            if not before:
                yield Chunk(no_rows(schema), file, None, features)


def _contents(file: File) -> Contents:
    if file.local_path:
        # Mapped, because one batch may be larger than the memory.
        with pa.memory_map(file.local_path) as mapped:
            is_stream = mapped.read(len(FILE_MAGIC)) != FILE_MAGIC
            mapped.seek(0)
            yield from _streams(mapped, lambda: mapped.tell() == mapped.size()) if is_stream else _indexed(mapped)
        return
    with io.BufferedReader(cast(Any, file.open())) as stream:
        if not stream.peek(len(FILE_MAGIC)).startswith(FILE_MAGIC):
            yield from _streams(stream, lambda: not stream.peek(1))
            return
    with random_access(file) as opener:
        yield from _indexed(opener())


def _indexed(source: pa.NativeFile) -> Contents:
    reader = pa.ipc.open_file(source)
    yield reader.schema, _validated(map(reader.get_batch, range(reader.num_record_batches)))


def _streams(source: Any, at_end: Callable[[], bool]) -> Contents:
    """Each stream in a file: those that were appended to one another all count."""

    def batches(reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
        # Arrow takes the end of the file for the end of a stream, which would hide a cut between two batches.
        while not at_end():
            if (batch := next(reader, None)) is None:
                return
            yield batch
        raise pa.ArrowInvalid("it lacks the mark that ends a stream")

    while True:
        reader = pa.ipc.open_stream(source)
        yield reader.schema, _validated(batches(reader))
        if at_end():
            return


def _validated(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    def check(batch: pa.RecordBatch) -> pa.RecordBatch:
        batch.validate(full=True)
        return batch

    return ordered_map(check, batches)


def _pieces(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    rows = 1 + CHUNK_BYTES * batch.num_rows // (batch.nbytes + 1)
    return (batch.slice(start, rows) for start in range(0, batch.num_rows, rows))
