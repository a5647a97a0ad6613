"""Read a sheet's rows into chunks."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from loadstone.builders.base import Chunk
from loadstone.builders.common.header import SAMPLE_ROWS, Header, find_header
from loadstone.builders.common.tabular import TableBuilder, either, skipped_rows
from loadstone.builders.common.text_columns import Columns
from loadstone.builders.xlsx.workbook import open_sheet
from loadstone.errors import DataError, brief
from loadstone.features import Value
from loadstone.features.infer import EXACT_IN_FLOAT, MISSING_MARKERS
from loadstone.fetch.file import File

CHUNK_CELLS = 1 << 17

_NULL = type(None)
_TYPES = {
    frozenset([bool]): pa.bool_(),
    frozenset([date]): pa.date32(),
    frozenset([datetime]): pa.timestamp("us"),
    frozenset([date, datetime]): pa.timestamp("us"),
    frozenset([time]): pa.time64("us"),
    frozenset([timedelta]): pa.duration("us"),
}

NumberedRow = tuple[int, list[Any]]


def read_sheet(builder: TableBuilder, file: File) -> Iterator[Chunk]:
    sheet, formulas = open_sheet(file, either(builder.options, "sheet", "sheet_name"))
    skipped = skipped_rows(builder.options)
    rows = _rows(sheet, skipped)
    head = _head(rows, builder.options.get("header"))
    header = find_header([[_spelt(cell) or "" for cell in cells] for _, cells in head], builder, file.name)
    top = head[header.height - 1][0] if header.height else 0
    for row, column in formulas:
        is_read = not builder.options.get("usecols") or column - 1 - sheet.start[1] in header.names
        if is_read and row >= top and row - 1 not in skipped:
            raise DataError(
                f"{file.name}, sheet {sheet.name!r}, row {row}, column {column}: a formula has no saved result. "
                "Open the workbook in a spreadsheet program and save it, or leave the column out with usecols=."
            )
    body: Iterator[NumberedRow] = chain(head[header.height :], rows)
    if builder.options.get("skip_blank_lines", True):
        body = (row for row in body if not _is_blank(row[1]))
    converter = _Converter(header, builder, file, sheet.name)
    size = max(1, CHUNK_CELLS // max(sheet.width, 1))
    chunks = [converter.chunk(list(islice(body, size)))]
    while batch := list(islice(body, size)):
        chunks.append(converter.chunk(batch))
    yield from _with_one_kind_of_date(chunks)


def _rows(sheet: Any, skipped: Sequence[int]) -> Iterator[NumberedRow]:
    """Rows with their numbers from 1. Empty columns to the left of everything are left out."""
    if sheet.height:
        skip = skipped if isinstance(skipped, range) else set(skipped)
        for index, cells in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True)):
            if index not in skip:
                yield index + 1, cells[-sheet.width :]


def _head(rows: Iterator[NumberedRow], header: Any) -> list[NumberedRow]:
    head, filled = [], -header if isinstance(header, int) else 0
    while filled < SAMPLE_ROWS and (row := next(rows, None)):
        head.append(row)
        filled += not _is_blank(row[1])
    return head


def _is_blank(cells: Sequence[Any]) -> bool:
    return all(cell is None or (type(cell) is str and not cell.strip()) for cell in cells)


def _spelt(cell: Any) -> str | None:
    """A cell as text. An error such as #DIV/0! is its own name."""
    if cell is None or isinstance(cell, str):
        return cell or None
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and _is_whole(cell):
        return str(int(cell))
    return str(getattr(cell, "value", cell))


def _is_whole(number: float) -> bool:
    return abs(number) <= EXACT_IN_FLOAT and number == int(number)


class _Converter:
    def __init__(self, header: Header, builder: TableBuilder, file: File, sheet: str) -> None:
        self.columns, self.sheet = Columns(header, builder, file), sheet

    def chunk(self, rows: list[NumberedRow]) -> Chunk:
        header, file = self.columns.header, self.columns.file
        locate = partial(_place, self.sheet, [number for number, _ in rows])
        cells = list(zip(*(cells for _, cells in rows), strict=True))
        cells += [(None,) * len(rows)] * (header.width - len(cells))
        for extra in cells[header.width :]:
            if not _is_blank(extra):
                row = next(row for row, cell in enumerate(extra) if not _is_blank([cell]))
                raise DataError(
                    f"{file.name}, {locate(row, '')}: {brief(_spelt(extra[row]))} lies beyond the {header.width} "
                    "columns that are named. Check column_names=."
                )
        arrays, features = {}, {}
        for position, name in header.names.items():
            array, only_markers = self._array(cells[position], name)
            if position < header.unnamed or array.null_count < len(array):
                arrays[name] = array
            if only_markers:
                features[name] = MISSING_MARKERS
        return Chunk(pa.table(arrays), file, locate, features or None)

    def _array(self, cells: Sequence[Any], name: str) -> tuple[pa.Array, bool]:
        """A column in its cells' own type or else as text, and whether it holds only markers of a missing number."""
        if absent := self.columns.null_words[name]:
            cells = [None if _spelt(cell) in absent else cell for cell in cells]
        wanted = self.columns.wanted[name]
        as_text = wanted is not None and (not isinstance(wanted, Value) or "string" in wanted.dtype)
        if isinstance(wanted, Value) and wanted.dtype.startswith(("date", "time")):
            # Cast as a number, a day's serial would be taken for ticks since 1970.
            as_text = any(type(cell) in (int, float) for cell in cells)
        if not as_text and (array := _own_type(cells)) is not None:
            return array, False
        missing = {None, *self.columns.spelling.missing}
        texts = list(map(_spelt, cells))
        marked = [
            None if text is None or (text.strip() or None) in missing else cell
            for cell, text in zip(cells, texts, strict=True)
        ]
        if not as_text and (array := _own_type(marked)) is not None and array.type != pa.bool_():
            if not pa.types.is_null(array.type):
                return array, False
            return (pa.array(texts, pa.string()), wanted is None) if any(texts) else (array, False)
        if isinstance(wanted, Value) and not as_text and self.columns.spelling.decimal == ",":
            # The options describe the text cells, so the number cells among them must be spelt alike.
            texts = [
                text.replace(".", ",") if text and type(cell) is float else text
                for cell, text in zip(cells, texts, strict=True)
            ]
        return pa.array(texts, pa.string()), False


def _own_type(cells: Sequence[Any]) -> pa.Array | None:
    """None if some cells are text, or the cells have no type in common."""
    kinds = frozenset(map(type, cells)) - {_NULL}
    if not kinds:
        return pa.nulls(len(cells))
    if kinds <= {int, float}:
        numbers = pa.array(cells, pa.float64(), safe=False)
        whole = all(_is_whole(cell) for cell in cells if cell is not None)
        return numbers.cast(pa.int64()) if whole else numbers
    if kinds == {date, datetime}:
        cells = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
    return pa.array(cells, _TYPES[kinds]) if kinds in _TYPES else None


def _with_one_kind_of_date(chunks: list[Chunk]) -> Iterator[Chunk]:
    """A workbook cannot tell midnight from a date, so a column with any time of day is all timestamps."""
    timed = {field.name for chunk in chunks for field in chunk.table.schema if pa.types.is_timestamp(field.type)}
    for chunk in chunks:
        fields = [
            field.with_type(pa.timestamp("us")) if field.name in timed and pa.types.is_date(field.type) else field
            for field in chunk.table.schema
        ]
        yield chunk._replace(table=chunk.table.cast(pa.schema(fields)))


def _place(sheet: str, numbers: list[int], row: int, _column: str) -> str:
    return f"sheet {sheet!r}, row {numbers[row]}"
