"""Open a workbook, within limits, and pick its sheet."""

import io
import posixpath
import re
import zipfile
import zlib
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

from loadstone.errors import DataError, LimitError, UsageError, some, suggest
from loadstone.extras import require
from loadstone.features.convert import match_names
from loadstone.fetch.file import File

MAX_UNPACKED_BYTES = 2 << 30
# A sheet is held in memory as a full rectangle, at 32 bytes a cell, however few cells hold something.
MAX_CELLS = 50_000_000

_FAR_COLUMN = re.compile(rb""" r=["']([A-Z]{2,3})\d+["'][^>]*+(?<!/)>""")
_FAR_ROW = re.compile(rb""" r=["'][A-Z]{1,3}(\d{4,9})["'][^>]*+(?<!/)>""")
# An empty result of the type "str" is the empty text.
_NO_RESULT = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"(?![^>]*t="str")[^>]*+><f[^<]*+</f>(?:<v ?/>|<v></v>)?</c>')
_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"


class Formula(NamedTuple):
    """A cell with a formula but no saved result, as libraries write them. The parser takes it for an empty one."""

    row: int
    """From 1, as is `column`."""
    column: int


def open_sheet(file: File, choice: str | int | None) -> tuple[Any, list[Formula]]:
    """The chosen sheet, or else the only visible one that holds something."""
    calamine = require("python_calamine", "xlsx")
    with file.open() as stream:
        data = stream.read(MAX_UNPACKED_BYTES + 1) if file.local_path is None else stream.read()
    try:
        formulas = _survey(data, file)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            if choice is not None:
                sheet = _sheet(workbook, _sheet_name(workbook.sheet_names, choice, file))
            else:
                shown = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
                names = [sheet.name for sheet in workbook.sheets_metadata if (sheet.typ, sheet.visible) == shown]
                sheet = _only_sheet(workbook, names, file)
        return sheet, formulas.get(_part_of(sheet.name, data), []) if any(formulas.values()) else []
    except (zipfile.BadZipFile, zlib.error, EOFError, ElementTree.ParseError, calamine.CalamineError) as error:
        advice = "Check that it is whole; if it is text, load it with the csv builder."
        if data.startswith(_OLD_OR_ENCRYPTED):
            advice = "It has a password or is in the old .xls format: save it again as plain .xlsx."
        raise DataError(f"{file.name} cannot be read as an xlsx workbook ({error}). {advice}") from None


def _sheet(workbook: Any, name: str) -> Any:
    return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _sheet_name(names: list[str], choice: str | int, file: File) -> str:
    if isinstance(choice, int) and choice < len(names):
        return names[choice]
    if found := match_names(names, [str(choice)]):
        return found[str(choice)]
    raise UsageError(f"{file.name} has no sheet {choice!r}. {suggest(str(choice), names)}")


def _only_sheet(workbook: Any, names: list[str], file: File) -> Any:
    """A few lines of notes in one column, beside a longer and wider table, do not count."""
    filled = [sheet for name in names if (sheet := _sheet(workbook, name)).height]
    if not filled:
        raise DataError(f"{file.name} has no visible sheet that holds anything.")
    *others, table = sorted(filled, key=lambda sheet: sheet.width)
    if not all(notes.width == 1 < table.width and notes.height <= table.height for notes in others):
        raise DataError(f"{file.name} has several sheets: {some(names)}. Choose one, as in sheet={table.name!r}.")
    return table


def _part_of(sheet: str, data: bytes) -> str:
    """The name of the file in the workbook that holds a sheet."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    sheets, links = (
        ElementTree.fromstring(archive.read(name)) for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    entry = next(entry for entry in sheets.iterfind("{*}sheets/*") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    return next(posixpath.join("/xl", each.attrib["Target"])[1:] for each in links if each.get("Id") == link)


def _survey(data: bytes, file: File) -> dict[str, list[Formula]]:
    """The formulas of each part that lack results.

    Refuses what would exhaust memory in the parser, which ends the process rather than raise an error.
    """
    too_large = len(data) > MAX_UNPACKED_BYTES
    if not too_large:
        archive = zipfile.ZipFile(io.BytesIO(data))
        parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
        too_large = sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES
    if too_large:
        raise LimitError(f"{file.name} unpacks to over {MAX_UNPACKED_BYTES >> 20:,} MiB, the limit. Save it as CSV.")
    formulas = {}
    for part in parts:
        with archive.open(part) as stream:
            rows, columns, formulas[part.filename] = _scan(stream)
        if rows * columns > MAX_CELLS:
            raise LimitError(
                f"{file.name} has a sheet that reaches {rows:,} rows and {columns:,} columns, over the limit of "
                f"{MAX_CELLS:,} cells. Clear any stray cells far from the table, or save it as CSV."
            )
    return formulas


def _scan(stream: IO[bytes]) -> tuple[int, int, list[Formula]]:
    """A bound on a sheet's rows and columns, as its `dimension` is often wrong, and its formulas without results."""
    rows, columns, formulas, tail = 1000, 26, list[Formula](), b""
    while piece := stream.read(1 << 20):
        piece = tail + piece
        tail = piece[-4096:]
        columns = max(columns, *map(_column_number, set(_FAR_COLUMN.findall(piece))), 0)
        rows = max(rows, *map(int, _FAR_ROW.findall(piece)), 0)
        if b"</f>" in piece:
            formulas += (Formula(int(row), _column_number(letters)) for letters, row in _NO_RESULT.findall(piece))
    return rows, columns, formulas


def _column_number(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * int(26**power) for power, code in enumerate(letters[::-1]))
