"""Parquet. Arrow's writer uses one core, so each row group is written as a file of its own, and those are joined."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from loadstone.dataset.export.base import Exporter, Sink
from loadstone.dataset.export.thrift import with_offsets_moved
from loadstone.dataset.view import View
from loadstone.errors import UsageError

MAGIC = b"PAR1"
ROW_GROUP_BYTES = 16 << 20
# Text that is longer on average seldom repeats or filters, so it gets no dictionary and no statistics.
SHORT_TEXT_BYTES = 64
# These write offsets outside the footer, or hide the footer.
_WHOLE_FILE_OPTIONS = ("write_page_index", "encryption_properties", "bloom_filter_options", "metadata_collector")


class Parquet(Exporter):
    def __init__(self, view: View, batch_size: int | None, **options: Any) -> None:
        self._schema, self._options = view.features.arrow_schema, options
        self._rows = options.pop("row_group_size", batch_size)
        if self._rows is not None and self._rows < 1:
            raise UsageError(f"A row group needs at least one row, not {self._rows}.")
        try:
            self._empty = self._file(self._schema.empty_table(), options | {"metadata_collector": None})
        except (TypeError, pa.ArrowException) as error:
            raise UsageError(f"Cannot write these columns to Parquet with these options: {error}") from None
        self._in_one_writer = any(options.get(name) for name in _WHOLE_FILE_OPTIONS)
        if not self._in_one_writer:
            short = self._short_columns(view)
            self._options = {"use_dictionary": short, "write_statistics": short} | options

    def _short_columns(self, view: View) -> list[str]:
        """The paths of the leaves that are not long text, judged by the first rows."""
        sample = view.read(range(min(len(view), 256)))
        paths = [column.path for column in pq.read_metadata(pa.BufferReader(self._empty)).schema]
        leaves = [leaf for column in sample.columns for leaf in _leaves(column.combine_chunks())]
        return [p for p, leaf in zip(paths, leaves, strict=True) if leaf.nbytes <= SHORT_TEXT_BYTES * len(leaf) + 8]

    def rows_per_piece(self, view: View) -> int:
        # A small dataset is halved, to keep two threads busy.
        size = min(ROW_GROUP_BYTES, max(1 << 20, view.row_bytes * len(view) / 2))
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


def _leaves(array: pa.Array) -> list[pa.Array]:
    if pa.types.is_struct(array.type):
        return [leaf for field in array.flatten() for leaf in _leaves(field)]
    return _leaves(array.flatten()) if pa.types.is_nested(array.type) else [array]
