"""Parquet. Arrow's writer uses one core, so each row group is written as a file of its own, and those are joined."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from loadstone.dataset.export.base import Exporter, Sink
from loadstone.dataset.export.thrift import with_offsets_moved
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError

MAGIC = b"PAR1"
ROW_GROUP_BYTES = 16 << 20
# Each column of a row group has a cost of its own, so a wide table has larger groups.
COLUMN_BYTES = 32 << 10
WIDE_ROW_GROUP_BYTES = 64 << 20
SAMPLE_VALUES = 2048
SHORT_BYTES = 64
# These write offsets outside the footer, or hide the footer.
_WHOLE_FILE_OPTIONS = ("write_page_index", "encryption_properties", "bloom_filter_options", "metadata_collector")


class Parquet(Exporter):
    def __init__(self, view: View, batch_size: int | None, **options: Any) -> None:
        self._schema, self._options = view.features.arrow_schema, options
        self._rows = options.pop("row_group_size", batch_size)
        if self._rows is not None and self._rows < 1:
            raise UsageError(f"A row group needs at least one row, not {self._rows}.")
        try:
            self._empty = self._file(pa.Table.from_batches([], self._schema), options | {"metadata_collector": None})
        except (TypeError, pa.ArrowException) as error:
            raise UsageError(f"Cannot write these columns to Parquet with these options: {error}") from None
        self._in_one_writer = any(options.get(name) for name in _WHOLE_FILE_OPTIONS)
        if not self._in_one_writer:
            self._options = self._suited(view) | options

    def _suited(self, view: View) -> dict[str, list[str]]:
        """Dictionaries only for values that repeat, and statistics only for short ones, judged by the first rows."""
        sample = view.read(range(min(len(view), SAMPLE_VALUES, view.read_size)))
        paths = [column.path for column in pq.read_metadata(pa.BufferReader(self._empty)).schema]
        found = (leaf[:SAMPLE_VALUES] for column in sample.columns for leaf in _leaves(column))
        leaves = dict(zip(paths, found, strict=True))
        return {
            "use_dictionary": [path for path, leaf in leaves.items() if _repeats(leaf)],
            "write_statistics": [path for path, leaf in leaves.items() if leaf.nbytes <= SHORT_BYTES * len(leaf) + 8],
        }

    def rows_per_piece(self, view: View) -> int:
        # A small dataset is halved, to keep two threads busy.
        size = min(ROW_GROUP_BYTES, max(1 << 20, view.row_bytes * len(view) / 2))
        size = max(size, min(COLUMN_BYTES * len(view.features), WIDE_ROW_GROUP_BYTES))
        return self._rows or int(size / (view.row_bytes or 1)) + 2

    def _file(self, table: pa.Table, options: dict[str, Any]) -> pa.Buffer:
        sink = pa.BufferOutputStream()
        with pq.ParquetWriter(sink, self._schema, **options) as writer:
            if len(table):
                writer.write_table(table, len(table))
        return sink.getvalue()

    def encode(self, table: pa.Table, start: int) -> Any:
        if not self._in_one_writer:
            return self._file(table, self._options)
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)
        return sink.getvalue()

    def join(self, pieces: Iterable[Any], sink: Sink) -> None:
        if self._in_one_writer:
            with pq.ParquetWriter(sink, self._schema, **self._options) as writer:
                for table in (pa.ipc.open_stream(piece).read_all() for piece in pieces):
                    writer.write_table(table, len(table))
            return
        whole = pq.read_metadata(pa.BufferReader(self._empty))
        sink.write(MAGIC)
        for piece in pieces:
            data = memoryview(piece).cast("B")
            end = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
            footer = with_offsets_moved(bytes(data[end:-8]), sink.size - len(MAGIC))
            whole.append_row_groups(
                pq.read_metadata(pa.BufferReader(footer + len(footer).to_bytes(4, "little") + MAGIC))
            )
            sink.write(data[len(MAGIC) : end])
        ending = pa.BufferOutputStream()
        whole.write_metadata_file(ending)
        sink.write(ending.getvalue()[len(MAGIC) :])


def _leaves(column: pa.ChunkedArray) -> list[pa.ChunkedArray]:
    if pa.types.is_struct(column.type):
        return [leaf for field in column.flatten() for leaf in _leaves(field)]
    return _leaves(pc.list_flatten(column)) if pa.types.is_nested(column.type) else [column]


def _repeats(leaf: pa.ChunkedArray) -> bool:
    try:
        return bool(len(leaf.unique()) < 0.95 * (len(leaf) - leaf.null_count))
    except pa.ArrowNotImplementedError:
        return True
