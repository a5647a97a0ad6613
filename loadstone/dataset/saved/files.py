"""Arrow files outside the cache, as segments of a table. Their owner may replace or change them at any time."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa
import xxhash

from loadstone.dataset.folders import stamp_of
from loadstone.dataset.views.table import InMemory
from loadstone.errors import DataError, NotFoundError
from loadstone.features import Features
from loadstone.store.mappings import open_file, when_crowded
from loadstone.store.records import key_of

END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_FILE_MAGIC = b"ARROW1"
# A copied file up to this size is checked when it is opened. A larger one is checked as each batch is first read.
CHECK_AT_ONCE_BYTES = 16 << 20


class Shard(NamedTuple):
    """The record of a file that `save_to_disk` wrote: the schema, then the batches, then the end of the stream."""

    name: str
    ends: Sequence[int]
    """Where the schema ends, and then where each batch does."""
    hashes: Sequence[str]
    """Of the schema, and then of each batch."""
    batch_rows: Sequence[int]
    stamp: list[int] | None = None


def conformed(batch: pa.RecordBatch, features: Features, schema: pa.Schema) -> pa.RecordBatch:
    """A batch that another program wrote, with the types that we give to these features."""
    if batch.schema.equals(schema):
        return batch
    columns = [batch.column(name) for name in features]
    for at, (field, column) in enumerate(zip(schema, columns, strict=True)):
        if column.type != field.type:
            from loadstone.features.convert import convert_table

            table = convert_table(pa.table({field.name: column}), {field.name: features[field.name]})
            columns[at] = table.column(0).chunk(0)
    return pa.record_batch(columns, schema)


class _OutsideFile:
    """Mapped at once, so that its rows outlive a save over its folder."""

    batch_rows: Sequence[int]
    features: Features

    def __init__(self, path: str) -> None:
        self._path = path
        self._status, self._data = self._map()
        when_crowded(self, _OutsideFile._unmap)

    def _map(self) -> tuple[os.stat_result, pa.Buffer]:
        try:
            with open_file(self._path) as file:
                return os.fstat(file.fileno()), file.read_buffer()
        except FileNotFoundError:
            raise NotFoundError(f"The Arrow file {self._path} does not exist.") from None
        except OSError as error:
            raise DataError(f"Cannot read {self._path}: {error}") from None

    def _unmap(self) -> None:
        with suppress(OSError):
            if "_data" in vars(self) and os.path.samestat(os.stat(self._path), self._status):
                for name in ("_data", "_batches", "_opened"):
                    vars(self).pop(name, None)

    @cached_property
    def _data(self) -> pa.Buffer:
        """Mapped again, after mappings ran short."""
        if not os.path.exists(self._path):
            raise self._changed()
        status, data = self._map()
        if not os.path.samestat(status, self._status) or status.st_size != self._status.st_size:
            raise self._changed()
        return data

    @property
    def path(self) -> str | None:
        """None once the name stands for another file, or for none."""
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        if not os.path.samestat(status, self._status):
            return None
        if _version(status) != _version(self._status) and not self._is_intact(status):
            raise self._changed()
        return self._path

    def _is_intact(self, status: os.stat_result) -> bool:
        return False

    def _changed(self) -> DataError:
        return DataError(f"{self._path} was changed after its dataset was opened. Load the dataset again.")

    def _read(self, index: int) -> pa.RecordBatch:
        raise NotImplementedError

    @cached_property
    def _schema(self) -> pa.Schema:
        return pa.schema(self.features.type)

    def batch(self, index: int) -> pa.RecordBatch:
        _ = self.path  # Reading the mapping of a file that was cut since would end the process.
        opened = self._opened
        if index not in opened:
            opened[index] = self._read(index)
        return conformed(opened[index], self.features, self._schema)

    @cached_property
    def _opened(self) -> dict[int, pa.RecordBatch]:
        """Opening a batch takes time for each of its columns, and each column may be asked for by itself."""
        return {}

    def _in_memory(self) -> tuple[Any, ...]:
        return InMemory, (list(map(self.batch, range(len(self.batch_rows)))),)


class SavedFile(_OutsideFile):
    """A file that `save_to_disk` wrote. If it may have changed since, no batch is used before its hash is checked."""

    def __init__(self, path: str, shard: Shard, features: Features) -> None:
        super().__init__(path)
        self._shard, self.features, self.batch_rows = shard, features, shard.batch_rows
        if self._data.size != (size := shard.ends[-1] + len(END_OF_STREAM)):
            raise self._damaged(f"it has {self._data.size:,} bytes instead of {size:,}")
        if self._data.slice(shard.ends[-1]).to_pybytes() != END_OF_STREAM:
            raise self._damaged("its end is not the one that was saved")
        self._unchecked = set() if stamp_of(self._status) == shard.stamp else set(range(len(shard.ends)))
        if size <= CHECK_AT_ONCE_BYTES:
            self.check()

    @cached_property
    def digest(self) -> str:
        return key_of(self._shard.hashes)

    def check(self) -> None:
        for index in list(self._unchecked):
            self._message(index)

    def _is_intact(self, status: os.stat_result) -> bool:
        if status.st_size != self._data.size:
            return False
        self._status, self._unchecked = status, set(range(len(self._shard.ends)))
        self.check()
        return True

    def _damaged(self, reason: str) -> DataError:
        return DataError(f"{self._path} was cut or altered: {reason}. Copy the folder again, or save it again.")

    def _message(self, index: int) -> pa.Buffer:
        start = self._shard.ends[index - 1] if index else 0
        message = self._data.slice(start, self._shard.ends[index] - start)
        if index in self._unchecked:
            if xxhash.xxh3_128_hexdigest(message) != self._shard.hashes[index]:
                raise self._damaged(f"bytes {start:,} to {start + message.size:,} do not have their saved hash")
            self._unchecked.discard(index)
        return message

    @cached_property
    def _stored_schema(self) -> pa.Schema:
        return pa.ipc.read_schema(self._message(0))

    def _read(self, index: int) -> pa.RecordBatch:
        return pa.ipc.read_record_batch(self._message(index + 1), self._stored_schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return (SavedFile, (self._path, self._shard, self.features)) if self.path else self._in_memory()


class ForeignFile(_OutsideFile):
    """An Arrow stream or file that came with no record. With `version`, it must still be the one that had it."""

    def __init__(self, path: str, features: Features | None = None, version: tuple[int, int] | None = None) -> None:
        super().__init__(path)
        if version not in (None, _version(self._status)):
            raise self._changed()
        schema, self._batches = self._open()
        self.features = Features.from_arrow_schema(schema) if features is None else features
        if sorted(schema.names) != sorted(self.features):
            raise DataError(f"{path} has the columns {schema.names}, where {list(self.features)} are expected.")
        self.batch_rows = list(map(len, self._batches))
        self.is_plain_stream = self._data[:6].to_pybytes() != _FILE_MAGIC and schema.equals(self._schema)

    @cached_property
    def _batches(self) -> list[pa.RecordBatch]:
        return self._open()[1]

    def _open(self) -> tuple[pa.Schema, list[pa.RecordBatch]]:
        data = memoryview(self._data).cast("B")
        try:
            if data[:6] == _FILE_MAGIC:
                file = pa.ipc.open_file(self._data)
                return file.schema, list(map(file.get_batch, range(file.num_record_batches)))
            source = pa.BufferReader(self._data)
            stream = pa.ipc.open_stream(source)
            batches = list(stream)
            if data[-8:] == END_OF_STREAM and source.tell() == len(data):
                return stream.schema, batches
            reason = "The stream does not end where the file does"
        except (pa.ArrowException, OSError) as error:
            reason = str(error).rstrip(".")
        raise DataError(f"{self._path} is not a whole Arrow file. {reason}. If it was cut short, copy it again.")

    @cached_property
    def digest(self) -> str:
        """The hash of the file's bytes, which the cache remembers for as long as the file is untouched."""
        from loadstone.fetch.local import examine
        from loadstone.plan import Resource
        from loadstone.store.cache import Cache

        if self.path:
            digest = examine(Cache.at(), [Resource(self._path)])[0].digest
            if self.path:
                return digest
        return f"xxh3:{xxhash.xxh3_128_hexdigest(self._data)}"

    def _read(self, index: int) -> pa.RecordBatch:
        try:
            self._batches[index].validate()
        except pa.ArrowException as error:
            raise DataError(f"{self._path} is damaged in batch {index}: {error}") from None
        return self._batches[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return (ForeignFile, (self._path, self.features, _version(self._status))) if self.path else self._in_memory()


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns
