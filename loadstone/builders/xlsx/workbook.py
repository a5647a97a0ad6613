"""Open a workbook, within limits, and pick its sheet."""

import io
import re
import zipfile
import zlib
from typing import IO, Any

from loadstone.errors import DataError, LimitError, UsageError, some, suggest
from loadstone.extras import require
from loadstone.features.convert import match_names
from loadstone.fetch.file import File

MAX_UNPACKED_BYTES = 2 << 30
# A sheet is held in memory as a full rectangle, at 32 bytes a cell, however few cells hold something.
MAX_CELLS = 50_000_000

_FAR_COLUMN = re.compile(rb""" r=["']([A-Z]{2,3})\d+["'][^>]*+(?<!/)>""")
_FAR_ROW = re.compile(rb""" r=["'][A-Z]{1,3}(\d{4,9})["'][^>]*+(?<!/)>""")
_OLD_OR_ENCRYPTED = b"\xd0\xcf\x11\xe0"


def open_sheet(file: File, choice: str | int | None) -> Any:
    """The chosen sheet, or else the only visible one that holds something."""
    calamine = require("python_calamine", "xlsx")
    with file.open() as stream:
        data = stream.read(MAX_UNPACKED_BYTES + 1) if file.local_path is None else stream.read()
    try:
        _check_size(data, file)
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            if choice is not None:
                return _sheet(workbook, _sheet_name(workbook.sheet_names, choice, file))
            shown = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
            names = [sheet.name for sheet in workbook.sheets_metadata if (sheet.typ, sheet.visible) == shown]
            return _only_sheet(workbook, names, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, calamine.CalamineError) as error:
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


def _check_size(data: bytes, file: File) -> None:
    """Refuse what would exhaust memory in the parser, which ends the process rather than raise an error."""
    too_large = len(data) > MAX_UNPACKED_BYTES
    if not too_large:
        archive = zipfile.ZipFile(io.BytesIO(data))
        parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
        too_large = sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES
    if too_large:
        raise LimitError(f"{file.name} unpacks to over {MAX_UNPACKED_BYTES >> 20:,} MiB, the limit. Save it as CSV.")
    for part in parts:
        with archive.open(part) as stream:
            rows, columns = _reach(stream)
        if rows * columns > MAX_CELLS:
            raise LimitError(
                f"{file.name} has a sheet that reaches {rows:,} rows and {columns:,} columns, over the limit of "
                f"{MAX_CELLS:,} cells. Clear any stray cells far from the table, or save it as CSV."
            )


def _reach(stream: IO[bytes]) -> tuple[int, int]:
    """A bound on a sheet's rows and columns. Its own `dimension` is often wrong, and counts merely styled cells."""
    rows, columns, tail = 1000, 26, b""
    while piece := stream.read(1 << 20):
        piece = tail + piece
        tail = piece[-256:]
        for letters in set(_FAR_COLUMN.findall(piece)):
            columns = max(columns, sum((code - ord("A") + 1) * 26**power for power, code in enumerate(letters[::-1])))
        rows = max(rows, *map(int, _FAR_ROW.findall(piece)), 0)
    return rows, columns
