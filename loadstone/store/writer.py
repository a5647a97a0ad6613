"""Write tables as Arrow files of bounded size, hashing them on the way."""

import io
import os
import shutil
import time
from collections.abc import Iterable
from typing import Any, Self

import pyarrow as pa
import xxhash

from loadstone.features import Features
from loadstone.features.convert import convert_table
from loadstone.store.cache import Cache
from loadstone.store.files import ArrowFile, flush
from loadstone.store.leases import hold
from loadstone.store.mappings import map_file
from loadstone.store.owners import this_boot
from loadstone.store.permissions import make_folder, share
from loadstone.store.records import TEMPORARY_SUFFIX, hash_file

FILE_BYTES = 512 << 20
# Smaller batches are joined, since each batch adds to the cost of opening and of shuffled reads.
SMALL_BATCH_BYTES = 1 << 20
JOINED_BATCH_BYTES = 8 << 20
# Copying such a column costs less than a call from Arrow for each of its buffers.
SMALL_COLUMN_BYTES = 64 << 10


class _Draft:
    """One file being written. Arrow's writer uses it as its sink."""

    closed = False

    def __init__(self, path: str, features: Features) -> None:
        self.path, self.features, self.schema = path, features, features.arrow_schema
        self.hasher = xxhash.xxh3_128()
        self.size = 0
        self.offsets: list[int] = []
        self.batch_rows: list[int] = []
        self.file = io.BufferedWriter(io.FileIO(path, "w"), 1 << 16)
        self.stream = pa.ipc.new_stream(pa.PythonFile(self, "w"), self.schema)

    def holds(self, features: Features) -> bool:
        return features is self.features or list(features.items()) == list(self.features.items())

    def write(self, data: Any) -> None:
        self.hasher.update(data)
        self.size += self.file.write(data)

    def add(self, batch: pa.RecordBatch) -> None:
        # Arrow writes the schema along with the first batch.
        self.offsets.append(self.size or self.schema.serialize().size)
        self.batch_rows.append(batch.num_rows)
        if self.size and pa.ipc.get_record_batch_size(batch) < batch.num_columns * SMALL_COLUMN_BYTES:
            self.write(batch.serialize())
        else:
            self.stream.write_batch(batch)

    def close(self) -> None:
        self.stream.close()
        self.file.close()


class Writer:
    """Writes the files of one entry. Use it under that entry's lock; nothing is visible before `finish`."""

    def __init__(self, cache: Cache, key: str, durable: bool = False) -> None:
        """`durable` flushes each file, as is needed where another machine will read it."""
        self._cache, self._durable = cache, durable
        self._folder = cache.claim("drafts", key)
        self._drafts: list[_Draft] = []
        self._small: list[pa.RecordBatch] = []
        self._small_bytes = 0

    def __enter__(self) -> Self:
        shutil.rmtree(self._folder, ignore_errors=True)  # What a killed writer left.
        return self

    def __exit__(self, *_: object) -> None:
        for draft in self._drafts:
            draft.file.raw.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def write(self, table: pa.Table, features: Features) -> None:
        """Add rows that have these features, which need not be those of the rows before."""
        with self._cache.writing():
            for batch in filter(len, table.to_batches()):
                draft = self._draft_for(features)
                if not batch.schema.equals(draft.schema):  # A field may be marked as never null.
                    batch = pa.record_batch(batch.columns, draft.schema)
                size = batch.get_total_buffer_size()
                if size >= SMALL_BATCH_BYTES and (size := pa.ipc.get_record_batch_size(batch)) >= SMALL_BATCH_BYTES:
                    self._write_small()
                    draft.add(batch)
                else:
                    self._small.append(batch)
                    self._small_bytes += size
                    if self._small_bytes >= JOINED_BATCH_BYTES:
                        self._write_small()

    def finish(self, features: Features) -> list[ArrowFile]:
        """Put the files in the cache. Rows that were written with other features are converted to these."""
        files = []
        with self._cache.writing():
            self._close_draft()
            for draft in list(self._drafts):
                if draft.holds(features):
                    files.append(self._publish(draft))
                else:
                    files += self.convert(pa.ipc.open_stream(map_file(draft.path)), features)
                    os.unlink(draft.path)
        return files

    def convert(self, batches: Iterable[pa.RecordBatch], features: Features) -> list[ArrowFile]:
        """Put these batches in the cache at once, converted to `features`."""
        first = len(self._drafts)
        for batch in batches:
            self.write(convert_table(pa.table(batch), features), features)
        with self._cache.writing():
            self._close_draft()
            return [self._publish(draft) for draft in self._drafts[first:]]

    def _draft_for(self, features: Features) -> _Draft:
        last = self._drafts[-1] if self._drafts else None
        if last and not last.file.closed and last.size < FILE_BYTES and last.holds(features):
            return last
        self._close_draft()
        make_folder(self._folder)
        self._drafts.append(_Draft(os.path.join(self._folder, os.urandom(8).hex() + TEMPORARY_SUFFIX), features))
        return self._drafts[-1]

    def _write_small(self) -> None:
        if self._small:
            self._drafts[-1].add(pa.concat_batches(self._small) if len(self._small) > 1 else self._small[0])
            self._small, self._small_bytes = [], 0

    def _close_draft(self) -> None:
        if self._drafts and not self._drafts[-1].file.closed:
            self._write_small()
            self._drafts[-1].close()

    def _publish(self, draft: _Draft) -> ArrowFile:
        boot = None if self._durable else this_boot()
        file = ArrowFile(draft.hasher.hexdigest(), draft.size, 0, boot, draft.offsets, draft.batch_rows)
        path = file.path(self._cache)
        hold(self._cache, [file.hash])
        # An intact twin stays: replacing it would break its readers on a network file system.
        if not (os.path.isfile(path) and hash_file(path) == file.hash):
            # Backdated, so that a change within the same tick of the clock still shows.
            os.utime(draft.path, (time.time(), time.time() - 2))
            share(draft.path)
            make_folder(os.path.dirname(path))
            os.replace(draft.path, path)
        if self._durable:
            flush(path)
        return file._replace(mtime_ns=os.stat(path).st_mtime_ns)
