"""What a file's first lines say about the rest: its dialect, its header and where its data starts."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from loadstone.builders.base import Builder
from loadstone.builders.csv.dialect import Dialect, Record
from loadstone.builders.header import SAMPLE_ROWS, Header, extent, find_header
from loadstone.builders.tabular import either
from loadstone.errors import DataError, UsageError
from loadstone.fetch.file import File

SEPARATORS = ",;\t|"
SAMPLE_BYTES = 64 << 10
QUOTE_NONE = 3

_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_OTHER_FORMATS = {
    rb"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html[\s>])": "an HTML page. Download the data file itself",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a workbook or a zip archive. Load a workbook with the xlsx builder",
    rb"\s*```": "a Markdown code block. Remove the fences, or set comment='```' and skiprows=1",
    rb"PAR1\x15": "a Parquet file. Load it with the parquet builder",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the data with `git lfs pull`",
    rb'\s*\[?\s*\{\s*"[^"\n]*"\s*:': "JSON. Load it with the json builder",
}


class Layout(NamedTuple):
    dialect: Dialect
    header: Header
    start: int
    """The number of bytes above the data."""
    width: int
    """The number of cells in most records, which trailing separators make differ from the header's."""


def refuse_other_formats(head: bytes, file: File) -> None:
    for signature, found in _OTHER_FORMATS.items():
        if re.match(signature, head):
            raise DataError(f"{file.name} is not CSV but {found}.")


def find_dialect(head: bytes, options: Mapping[str, Any], file: File) -> tuple[Dialect, int]:
    """The dialect, and the length of any `sep=` line."""
    declared = _SEPARATOR_LINE.match(head)
    start = declared.end() if declared else 0
    separator = either(options, "sep", "delimiter") or (declared and declared[1].decode())
    dialect = Dialect(
        "\t" if separator == r"\t" else separator or ("\t" if re.search(r"(?i)\.(tsv|tab)\b", file.path) else ","),
        "" if options.get("quoting") == QUOTE_NONE else options.get("quotechar") or '"',
        options.get("escapechar") or "",
        options.get("comment") or "",
        options.get("skipinitialspace", False),
    )
    _check(dialect)
    head = head[start:]
    if not separator:
        dialect = _sniffed(head, dialect)
    if "skipinitialspace" not in options and _is_padded(head, dialect):
        dialect = replace(dialect, padded=True)
    if quoting_is_open(dialect, options) and _quotes_are_text(head, dialect):
        dialect = replace(dialect, quote="")
    return dialect, start


def find_layout(head: bytes, dialect: Dialect, start: int, builder: Builder, file: File) -> Layout:
    above = builder.options.get("header")
    records = _sample(head[start:], dialect, above if isinstance(above, int) else 0)
    header = find_header([record.cells for record in records], builder, file.name)
    start += records[header.height - 1].end if header.height else 0
    widths = Counter(len(record.cells) for record in records[header.height :] if extent(record.cells))
    return Layout(dialect, header, start, max(widths, key=widths.__getitem__, default=header.width))


def quoting_is_open(dialect: Dialect, options: Mapping[str, Any]) -> bool:
    """Tab-separated files are written both with quoting and without."""
    return dialect.separator == "\t" and bool(dialect.quote) and not {"quoting", "quotechar"} & options.keys()


def _check(dialect: Dialect) -> None:
    marks = [mark for mark in (dialect.separator, dialect.quote, dialect.escape, dialect.comment) if mark]
    if len(set(marks)) < len(marks) or re.search("[\r\n]", "".join(marks)):
        raise UsageError("sep, quotechar, escapechar and comment must differ, and cannot be line ends.")
    if not (dialect.quote + dialect.escape).isascii():
        raise UsageError("quotechar and escapechar must be ASCII characters.")


def _sample(head: bytes, dialect: Dialect, extra: int = 0) -> list[Record]:
    """The first records: a few dozen that hold something, or fewer where they are long."""
    records, filled = [], -extra
    for record in dialect.records(head):
        records.append(record)
        filled += bool(extent(record.cells))
        if filled >= SAMPLE_ROWS or (filled > 3 and record.end > SAMPLE_BYTES):
            break
    return records


def _rows(head: bytes, dialect: Dialect, count: int = SAMPLE_ROWS) -> list[list[str]]:
    rows = (record.cells for record in dialect.records(head))
    return list(islice(filter(extent, rows), count))


def _sniffed(head: bytes, expected: Dialect) -> Dialect:
    """The separator that the file's name promises, unless the first rows leave doubt: CleverCSV is slow to start."""
    first, *rest = _rows(head, expected, 3) or [[]]
    others = [mark for mark in SEPARATORS if mark != expected.separator and mark.encode() in head[:SAMPLE_BYTES]]
    fits = len(first) > 1 and all(len(row) == len(first) for row in rest)
    if not others or (fits and not any(mark in cell for mark in others for cell in first)):
        return expected

    import clevercsv

    lines = head[:SAMPLE_BYTES].splitlines(keepends=True)[:SAMPLE_ROWS]
    sample = b"".join(lines).decode(errors="replace")
    found = clevercsv.Detector().detect(sample, delimiters=[expected.separator, *others])
    if not found or not found.delimiter:
        return expected
    dialect = replace(expected, separator=found.delimiter)
    split = [len(row) > 1 for row in _rows(head, dialect)]
    return dialect if any(split[:1]) or sum(split) > len(split) / 2 else expected


def _is_padded(head: bytes, dialect: Dialect) -> bool:
    """Whether a space follows every separator, as in "name, age"."""
    first = next(iter(_rows(head, dialect, 1)), [])
    if len(first) < 2 or not first[1].startswith(" "):
        return False
    bare = _rows(head, replace(dialect, quote=""), 1)
    return all(cell.startswith(" ") or not cell for row in bare for cell in row[1:])


def _quotes_are_text(head: bytes, dialect: Dialect) -> bool:
    """Whether the quotes cannot be quoting, while the lines alone make an even table."""
    length = dialect.sound_length(head)
    if length == len(head) or dialect.ends_in_quotes(head, length):
        return False
    return len({line.count(b"\t") for line in head.splitlines() if line.strip()}) == 1
