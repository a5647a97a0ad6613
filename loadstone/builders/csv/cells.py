"""Split one block of records into columns of text."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from loadstone.builders.common.blocks import Block, check_utf8, count_lines, line_at
from loadstone.builders.common.tabular import TableBuilder
from loadstone.builders.csv.dialect import MAX_COLUMNS, Dialect
from loadstone.builders.csv.layout import Layout, quoting_is_open, too_wide
from loadstone.builders.csv.long_cells import split_long_cells
from loadstone.errors import DataError, brief
from loadstone.features.buffers import as_arrow, is_valid
from loadstone.features.texts import blank, first_value, nulled
from loadstone.fetch.file import File

# A short row is padded to the full width, and first costs as much as 64 cells in Python.
MAX_CELLS = 8 << 20
_ODD_ROW_CELLS = 64


class Crowded(Exception):
    """A block's short rows would take far more memory than their text."""


def in_pieces(block: Block, layout: Layout) -> Iterator[Block]:
    """A block in pieces that are never crowded."""
    rows = MAX_CELLS // max(layout.header.width, _ODD_ROW_CELLS)
    starts = islice(layout.dialect.starts(block.data), 0, None, rows)
    for start, stop in pairwise([*starts, len(block.data)]):
        yield Block(block.data[start:stop], block.offset + start)


class Cells:
    """A block's cells as spelt, with null for the empty ones. Short rows are padded and blank rows dropped."""

    def __init__(self, block: Block, layout: Layout, builder: TableBuilder, file: File) -> None:
        self._file, self._options, self._offset = file, builder.options, block.offset
        self._skip_blank = self._options.get("skip_blank_lines", True)
        check_utf8(file, self._options.get("encoding"), block)
        if block.data.endswith(b"\n\x1a"):  # How DOS marks the end of a file.
            del block.data[-1]
        self._data, self._dialect = layout.dialect.for_arrow(block.data)
        self._records: np.ndarray | None = None
        """The record that each row came from, once some have been dropped."""
        width = layout.header.width
        *self.columns, extra = self._split(layout.width, width)
        if quoting_is_open(self._dialect, self._options):
            self._check_unmerged(layout.width)
        self._drop_long_rows(extra)
        if self._skip_blank and width > 1:
            self._drop_blank_rows()

    def locate(self, row: int, column: str = "") -> str:
        """The line on which a row starts."""
        start = next(islice(self._starts(), row if self._records is None else self._records[row], None))
        first = line_at(self._file, self._options.get("encoding"), self._offset)
        return f"line {first + count_lines(self._data, start)}"

    def _starts(self) -> Iterator[int]:
        starts = self._dialect.starts(self._data)
        return (start for start in starts if self._data[start] not in b"\r\n") if self._skip_blank else starts

    def _error(self, row: int, problem: str) -> DataError:
        return DataError(f"{self._file.name}, {self.locate(row)}: {problem}")

    def _split(self, usual: int, width: int) -> list[pa.Array]:
        """The `_fitted` columns. Records without the usual number of cells are parsed apart and merged in."""
        if (columns := split_long_cells(self._data, self._dialect, usual)) and len(columns[0]) * width <= MAX_CELLS:
            return _fitted(columns, width)
        columns, odd = _parse(self._data, self._dialect, usual, self._skip_blank)
        count = len(columns[0]) + len(odd)
        if count * width > MAX_CELLS:
            raise Crowded
        if not odd:
            return _fitted(columns, width)
        by_width = defaultdict(list)
        for row in odd:
            if row.actual_columns > MAX_COLUMNS:
                raise too_wide(f"{self._file.name}, {self.locate(row.number - 1)}")
            by_width[row.actual_columns].append(row)
        self._check_last_row(odd, count, min(usual, width))
        places = [np.array([row.number - 1 for row in rows]) for rows in by_width.values()]
        places.insert(0, np.delete(np.arange(count), np.concatenate(places)))
        groups = [_fitted(columns, width)]
        for cells, rows in by_width.items():
            data = b"\n".join(self._text_of(row, count) for row in rows)
            groups.append(_fitted(_parse(data, self._dialect, cells, True)[0], width))
        order = as_arrow(np.concatenate(places).argsort(kind="stable"))
        return [pa.concat_arrays(pieces).take(order) for pieces in zip(*groups, strict=True)]

    def _text_of(self, row: csv.InvalidRow, count: int) -> bytes:
        """Arrow takes the line end off a row, even one that is escaped and so belongs to its last cell."""
        text: bytes = row.text.encode()
        if not (self._dialect.escape and self._dialect.ends_in_escape(text + b"\r")):
            return text
        return text + (self._data[-1:] if row.number == count and self._dialect.ends_in_escape(self._data) else b"\r")

    def _check_last_row(self, odd: list[csv.InvalidRow], count: int, width: int) -> None:
        last = odd[-1]
        unended = last.number == count and not self._data.endswith((b"\n", b"\r"))
        if unended and len(odd) == 1 < count and last.actual_columns < width and last.text.strip(" \t,;|\x1a"):
            raise self._error(
                count - 1,
                f"the file ends in the middle of a row, with {last.actual_columns} of {width} cells, so it may have "
                "been cut short. If it is whole, end it with a line break.",
            )

    def _check_unmerged(self, width: int) -> None:
        """Stray quotes in a file without quoting can pair up, and so join rows that are whole by themselves."""
        if width < 2 or b'"' not in self._data:
            return
        tabs = np.count_nonzero(np.frombuffer(self._data, np.uint8) == ord("\t"))
        if tabs <= len(self.columns[0]) * (width - 1):
            return
        lines = [line for line in self._data.splitlines() if line]
        if len(lines) > len(self.columns[0]) and all(line.count(b"\t") == width - 1 for line in lines):
            row = next(row for row, line in enumerate(lines) if self._dialect.sound_length(line) < len(line))
            raise self._error(
                row,
                "a quote mark joins lines that are whole rows by themselves. "
                "Set quoting=3 if quote marks are ordinary text in this file, or quoting=0 if they quote cells.",
            )

    def _drop_long_rows(self, extra: pa.Array) -> None:
        if extra.null_count == len(extra):
            return
        long = is_valid(extra)
        if self._options.get("on_bad_lines") == "skip":
            self._keep(~long)
            return
        raise self._error(
            int(long.argmax()),
            f"the row has more cells than the {len(self.columns)} that are named; the first extra one is "
            f"{brief(first_value(extra))}. Quote cells that hold the separator, or check sep=, skiprows=, "
            "column_names= and skipinitialspace=.",
        )

    def _drop_blank_rows(self) -> None:
        """Rows of bare separators or of spaces. Most blocks have a column without nulls, which rules them out."""
        if any(not column.null_count for column in self.columns[1:]):
            return
        empty = ~np.logical_or.reduce([is_valid(column) for column in self.columns[1:]])
        if empty.any() and (empty := empty & blank(self.columns[0])).any():
            self._keep(~empty | self._quoted())

    def _quoted(self) -> np.ndarray:
        """Which rows have a quote mark. An empty one that does was written on purpose."""
        quote = self._dialect.quote.encode()
        if not quote or quote not in self._data:
            return np.zeros(len(self.columns[0]), bool)
        spans = pairwise([*self._starts(), len(self._data)])
        quoted = np.array([self._data.find(quote, start, stop) >= 0 for start, stop in spans])
        return quoted if self._records is None else quoted[self._records]

    def _keep(self, mask: np.ndarray) -> None:
        self._records = np.flatnonzero(mask) if self._records is None else self._records[mask]
        self.columns = [column.filter(as_arrow(mask)) for column in self.columns]


def _parse(
    data: bytes | bytearray, dialect: Dialect, width: int, skip_blank: bool
) -> tuple[list[pa.Array], list[csv.InvalidRow]]:
    """The columns of the records that have `width` cells, and the other records."""
    odd: list[csv.InvalidRow] = []

    def set_aside(row: csv.InvalidRow) -> str:
        odd.append(row)
        return "error" if len(odd) * _ODD_ROW_CELLS > MAX_CELLS else "skip"

    if not data or data.startswith("\ufeff".encode()):
        # Arrow refuses no bytes, and would take a cell's first character for a byte order mark.
        data, skip_blank = b"\n" + data, True
    names = [str(position) for position in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=dialect.quote or False,
                escape_char=dialect.escape or False,
                newlines_in_values=True,
                ignore_empty_lines=skip_blank,
                invalid_row_handler=set_aside,
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        if len(odd) * _ODD_ROW_CELLS > MAX_CELLS:
            raise Crowded from None
        raise
    return [_whole(column) for column in table.columns], odd


def _whole(column: pa.ChunkedArray) -> pa.Array:
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays([pa.nulls(0, pa.string()), *column.chunks])


def _fitted(columns: list[pa.Array], width: int) -> list[pa.Array]:
    """`width` columns, and one more with the first value that each row has beyond them."""
    nothing = pa.nulls(len(columns[0]), pa.string())
    extra = [nulled(column, blank(column)) for column in columns[width:] if column.null_count < len(column)]
    return [*columns[:width], *[nothing] * (width - len(columns)), pc.coalesce(*extra) if extra else nothing]
