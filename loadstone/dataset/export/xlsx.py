"""An Excel workbook of one sheet. It has no formulas: text is always a text cell.

The XML is written here because the libraries for it round floats to 16 digits.
"""

import zipfile
from collections.abc import Iterable
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.export.base import Exporter, Sink
from loadstone.dataset.export.spelling import TEXT, bytes_of, escaped, joined, literal, or_else, plain_texts
from loadstone.dataset.views.view import View
from loadstone.errors import LimitError, UsageError, brief
from loadstone.features.buffers import as_arrow, as_texts

MAX_ROWS, MAX_COLUMNS, MAX_TEXT = (1 << 20) - 1, 1 << 14, (1 << 15) - 1
# Excel shows, and keeps when it saves, this many digits of a number.
MAX_DIGITS = 15
# Days since 1970, between which Excel's calendar is the real one: 1900-03-01 and 9999-12-31.
_FIRST_DAY, _LAST_DAY, _EPOCH_SERIAL = -25508, 2932896, 25569

_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"} | {
    chr(code): f"_x{code:04X}_" for code in range(32) if chr(code) not in "\t\n\r"
}
_OPEN = "http://schemas.openxmlformats.org"
_MAIN, _LINKS = f"{_OPEN}/spreadsheetml/2006/main", f"{_OPEN}/officeDocument/2006/relationships"
_SHEET = "xl/worksheets/sheet1.xml"


class Xlsx(Exporter):
    def __init__(self, view: View, sheet_name: str) -> None:
        if len(view) > MAX_ROWS or len(view.features) > MAX_COLUMNS:
            raise LimitError(
                f"A sheet holds {MAX_ROWS:,} rows of {MAX_COLUMNS:,} columns, and this dataset has {len(view):,} of "
                f"{len(view.features):,}. Export a part of it, or to another format."
            )
        forbidden = set(sheet_name) & set("[]:*?/\\") or sheet_name != sheet_name.strip("'")
        if forbidden or not (0 < len(sheet_name) < 32 and sheet_name.isprintable()):
            raise UsageError(f"A sheet's name has 1 to 31 characters, none of []:*?/\\, unlike {brief(sheet_name)}.")
        self._names, self._sheet = list(view.features), sheet_name

    def encode(self, table: pa.Table, start: int) -> Any:
        numbers = as_arrow(np.arange(len(table)) + start + 2).cast(TEXT)  # The header is the sheet's row 1.
        cells = []
        for at, (name, column) in enumerate(zip(self._names, table.columns, strict=True)):
            contents = _contents(column.combine_chunks(), name, start)
            cells.append(or_else(joined(f'<c r="{_letters(at)}', numbers, '"', contents, "</c>"), ""))
        return bytes_of(joined('<row r="', numbers, '">', *cells, "</row>"))

    def join(self, pieces: Iterable[Any], sink: Sink) -> None:
        titles = _text(as_texts(self._names).cast(TEXT)).to_pylist()
        header = "".join(f'<c r="{_letters(at)}1"{title}</c>' for at, title in enumerate(titles))
        with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, xml in _parts(self._sheet).items():
                archive.writestr(name, xml)
            with archive.open(_SHEET, "w") as sheet:
                sheet.write(f'<worksheet xmlns="{_MAIN}"><sheetData><row r="1">{header}</row>'.encode())
                size = 0
                for piece in pieces:
                    if (size := size + len(piece)) > 2 * 10**9:
                        raise LimitError("The sheet would be over 2 GB. Export a part of it, or to another format.")
                    sheet.write(piece)
                sheet.write(b"</sheetData></worksheet>")


def _letters(at: int) -> str:
    return (_letters(at // 26 - 1) if at >= 26 else "") + chr(ord("A") + at % 26)


def _contents(array: pa.Array, name: str, start: int) -> pa.Array:
    """Each cell from after its address to before its end. What Excel's own types would change is text."""
    kind, types = array.type, pa.types
    if types.is_boolean(kind):
        return pc.if_else(array, literal(' t="b"><v>1</v>'), literal(' t="b"><v>0</v>'))
    texts = plain_texts(array)
    if types.is_floating(kind):
        return pc.if_else(pc.is_finite(array.cast(pa.float64())), joined("><v>", texts, "</v>"), _text(texts))
    if types.is_integer(kind) or types.is_duration(kind) or types.is_decimal(kind):
        digits = pc.binary_length(pc.utf8_ltrim(pc.replace_substring(texts, ".", ""), "-0"))
        return pc.if_else(pc.less_equal(digits, MAX_DIGITS), joined("><v>", texts, "</v>"), _text(texts))
    if types.is_date(kind) or (types.is_timestamp(kind) and not kind.tz):
        return pc.coalesce(_dates(array), _text(texts))
    _check_lengths(texts, name, start)
    return _text(texts)


def _dates(array: pa.Array) -> pa.Array:
    """Null where a date cell cannot hold the value: outside Excel's calendar, or with a fraction of a second."""
    seconds = array.cast(pa.timestamp("s"), safe=False)
    days = pc.divide(seconds.view(pa.int64()).cast(pa.float64(), safe=False), 86400.0)
    within = pc.and_(pc.greater_equal(days, _FIRST_DAY), pc.less(days, _LAST_DAY + 1))
    exact = pc.and_(within, pc.equal(seconds.cast(array.type, safe=False), array))
    style = 1 if pa.types.is_date(array.type) else 2
    return pc.if_else(exact, joined(f' s="{style}"><v>', pc.add(days, _EPOCH_SERIAL).cast(TEXT), "</v>"), None)


def _check_lengths(texts: pa.Array, name: str, start: int) -> None:
    for row in pc.indices_nonzero(pc.greater(pc.binary_length(texts), MAX_TEXT)).to_pylist():
        if (length := len(texts[row].as_py().encode("utf-16-le")) // 2) > MAX_TEXT:
            raise LimitError(
                f"Row {start + row} of the column {name!r} has {length:,} characters, and a cell holds {MAX_TEXT:,}. "
                "Leave the column out, or export to another format."
            )


def _text(texts: pa.Array) -> pa.Array:
    # Excel would read a text such as _x000D_ as an escape, so its underscore is escaped.
    texts = escaped(pc.replace_substring_regex(texts, "_(x[0-9A-Fa-f]{4})", r"_x005F_\1"), _ESCAPES)
    for char in "\ufffe\uffff":
        texts = pc.replace_substring(texts, char, f"_x{ord(char):04X}_")
    return joined(' t="inlineStr"><is><t xml:space="preserve">', texts, "</t></is>")


def _parts(sheet_name: str) -> dict[str, str]:
    """All of a workbook but its sheet."""
    kinds = {"xl/workbook.xml": "sheet.main", _SHEET: "worksheet", "xl/styles.xml": "styles"}
    overrides = "".join(
        f'<Override PartName="/{part}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>'
        for part, kind in kinds.items()
    )

    def links(**targets: str) -> str:
        each = (f'<Relationship Id="{kind}" Type="{_LINKS}/{kind}" Target="{to}"/>' for kind, to in targets.items())
        return f'<Relationships xmlns="{_OPEN}/package/2006/relationships">{"".join(each)}</Relationships>'

    return {
        "[Content_Types].xml": f'<Types xmlns="{_OPEN}/package/2006/content-types"><Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{overrides}</Types>',
        "_rels/.rels": links(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": links(worksheet="worksheets/sheet1.xml", styles="styles.xml"),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_LINKS}"><sheets>'
        f'<sheet name={quoteattr(sheet_name)} sheetId="1" r:id="worksheet"/></sheets></workbook>',
        "xl/styles.xml": f'<styleSheet xmlns="{_MAIN}"><numFmts><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/>'
        '<numFmt numFmtId="165" formatCode="yyyy-mm-dd hh:mm:ss"/></numFmts><fonts><font><sz val="11"/>'
        '<name val="Calibri"/></font></fonts><fills><fill><patternFill patternType="none"/></fill></fills>'
        "<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/>"
        '<xf numFmtId="164" applyNumberFormat="1"/><xf numFmtId="165" applyNumberFormat="1"/></cellXfs>'
        '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
    }
