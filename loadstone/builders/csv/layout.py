"""What a file's first lines say about the rest: its dialect, its header and where its data starts."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from loadstone.builders.base import Builder
from loadstone.builders.csv.dialect import MAX_COLUMNS, WHITESPACE, Dialect, Record
from loadstone.builders.header import SAMPLE_ROWS, Header, extent, find_header
from loadstone.builders.tabular import either
from loadstone.errors import DataError, LimitError, UsageError
from loadstone.fetch.file import File

SEPARATORS = ",;\t|"
SAMPLE_BYTES = 64 << 10
SNIFFED_LINES = 16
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
    separator = either(options, "sep", "delimiter") or (declared and declared[1].decode())
    dialect = Dialect(
        "\t" if separator == r"\t" else separator or ("\t" if re.search(r"(?i)\.(tsv|tab)\b", file.path) else ","),
        "" if options.get("quoting") == QUOTE_NONE else options.get("quotechar") or '"',
        options.get("escapechar") or "",
        options.get("comment") or "",
        options.get("skipinitialspace", False),
    )
    if not separator:
        dialect = replace(dialect, separator=_sniffed(_outline(head, dialect), dialect.separator))
    _check(dialect)
    return dialect, declared.end() if declared else 0


def find_layout(head: bytes, dialect: Dialect, start: int, builder: Builder, file: File) -> Layout:
    above = builder.options.get("header")
    records = _sample(head[start:], dialect, above if isinstance(above, int) else 0)
    if records and len(records[-1].cells) > MAX_COLUMNS:
        raise too_wide(file.name)
    header = find_header([record.cells for record in records], builder, file.name)
    start += records[header.height - 1].end if header.height else 0
    widths = Counter(len(record.cells) for record in records[header.height :] if extent(record.cells))
    return Layout(dialect, header, start, max(widths, key=widths.__getitem__, default=header.width))


def too_wide(where: str) -> LimitError:
    return LimitError(f"{where}: a row has over {MAX_COLUMNS:,} cells, the limit. Check sep= and the file's line ends.")


def quoting_is_open(dialect: Dialect, options: Mapping[str, Any]) -> bool:
    """Tab-separated files are written both with quoting and without."""
    return dialect.separator == "\t" and bool(dialect.quote) and not {"quoting", "quotechar"} & options.keys()


def _check(dialect: Dialect) -> None:
    marks = [mark for mark in (dialect.separator, dialect.quote, dialect.escape, dialect.comment) if mark]
    if len(set(marks)) < len(marks) or re.search("[\r\n]", "".join(marks)):
        raise UsageError("sep, quotechar, escapechar and comment must differ, and cannot be line ends.")
    if not (dialect.quote + dialect.escape).isascii():
        raise UsageError("quotechar and escapechar must be ASCII characters.")
    if "\\" in dialect.separator[:-1] and dialect.separator != WHITESPACE:
        raise UsageError(f"sep is plain text, not a pattern such as {dialect.separator}. Only {WHITESPACE} is special.")


def _sample(head: bytes, dialect: Dialect, extra: int = 0) -> list[Record]:
    """The first records: a few dozen that hold something, or fewer where they are long."""
    records, filled, late = [], -extra, 0
    for record in dialect.records(head):
        records.append(record)
        filled += bool(extent(record.cells))
        late += record.end > SAMPLE_BYTES // 8
        if filled >= SAMPLE_ROWS or min(filled, late) > 3:
            break
    return records


def _outline(head: bytes, dialect: Dialect) -> list[str]:
    """The first lines that hold something, with a letter for each quoted cell, which may be long or cut off."""
    text = head[:SAMPLE_BYTES].decode(errors="replace")
    if dialect.escape:
        text = re.sub(f"(?s){re.escape(dialect.escape)}.", "x", text)
    if quote := re.escape(dialect.quote):
        text = re.sub(rf"{quote}(?<![^{SEPARATORS}\r\n].)[^{quote}]*+(?:{quote}{quote}[^{quote}]*+)*+.?", "x", text)
    lines = (match[0] for match in re.finditer(r"[^\r\n]+", text))
    return list(islice((line for line in lines if not line.startswith(dialect.comment or "\n")), SNIFFED_LINES))


def _sniffed(lines: list[str], usual: str) -> str:
    """CleverCSV's choice among the marks that recur. Offered all, it would split prose and lists such as a|b|c."""
    counts = {mark: sum(mark in line for line in lines) for mark in SEPARATORS}
    enough = len(lines) if len(lines) in counts.values() else len(lines) / 3
    offered = {mark for mark, count in counts.items() if count and count >= enough}
    if offered <= {usual}:
        return usual

    import clevercsv

    found = clevercsv.Detector().detect("\n".join(lines), delimiters=sorted(offered))
    if found is None:  # A tie, which may be only between escape characters.
        return usual if usual in offered else min(offered)
    return found.delimiter or usual
