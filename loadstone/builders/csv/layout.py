"""What a file's first lines say about the rest: its dialect, its header and where its data starts."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from loadstone.builders.base import Builder
from loadstone.builders.common.header import SAMPLE_ROWS, Header, extent, find_header, has_header
from loadstone.builders.common.tabular import either
from loadstone.builders.csv.dialect import MAX_COLUMNS, WHITESPACE, Dialect, Record
from loadstone.errors import DataError, LimitError, UsageError
from loadstone.fetch.file import File

SEPARATORS = ",;\t|\x01"
SAMPLE_BYTES = 64 << 10
SNIFFED_BYTES = 8 << 10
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
    if not separator and (named := len(either(options, "column_names", "names") or ())) != 1:
        dialect = _sniffed(head, dialect, has_header(options), named, file)
    _check(dialect)
    return dialect, declared.end() if declared else 0


def find_layout(head: bytes, dialect: Dialect, start: int, builder: Builder, file: File) -> Layout:
    above = builder.options.get("header")
    records = _sample(head[start:], dialect, above if isinstance(above, int) else 0)
    if records and len(records[-1].cells) > MAX_COLUMNS:
        raise too_wide(file.name)
    header = find_header([record.cells for record in records], builder, file.name)
    if header.height:
        start += records[header.height - 1].end
        if "skipinitialspace" not in builder.options:
            _refuse_padded_quotes(records[header.height - 1].cells, dialect, file)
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


def _refuse_padded_quotes(names: list[str], dialect: Dialect, file: File) -> None:
    """After a space, a quote mark is text, and would stay in every cell."""
    for name in names[1:] if dialect.quote else ():
        if name.startswith(" " + dialect.quote) and name.endswith(dialect.quote):
            raise DataError(f"{file.name} has a space before the quoted name {name[1:]}. Set skipinitialspace=True.")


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


def _sniffed(head: bytes, usual: Dialect, headed: bool, named: int, file: File) -> Dialect:
    """CleverCSV's choice of separator. It is offered only those that give a table, or it would split prose and URLs."""
    dialects = [replace(usual, separator=mark) for mark in SEPARATORS if mark.encode() in head[:SAMPLE_BYTES]]
    if dialects in ([], [usual]):
        return usual
    samples = {each: [record for record in _sample(head, each) if extent(record.cells)] for each in dialects}
    tables = {each: _table_in(records, headed) for each, records in samples.items()}
    offered = [each for each, table in tables.items() if table]
    whole = [each for each in offered if tables[each] == samples[each] and _is_even(tables[each]) and each.fits(head)]
    if not headed:
        # A table with short rows may still be the one that has a cell for each name.
        fitting = [each for each in offered if _has_width(tables[each], named)]
        if whole and fitting and not set(whole) & set(fitting):
            raise _ambiguous([each for each in offered if each in whole + fitting], usual, file)
        left = [each for each in whole if each in fitting] or whole
        return _only_table(head, {each: tables[each] for each in left}, offered, usual, file)
    offered = whole or offered
    if offered in ([], [usual]):
        return usual

    import clevercsv

    text = head[: min(samples[offered[0]][-1].end, SNIFFED_BYTES)].decode(errors="replace")
    found = clevercsv.Detector().detect(text, delimiters=[each.separator for each in offered])
    chosen = next((each for each in offered if found and each.separator == found.delimiter), offered[0])
    table = tables[chosen]
    if not (chosen == usual or table == samples[chosen] or _is_even(table[1:])):
        raise _ambiguous([chosen], usual, file)
    return chosen


def _only_table(
    head: bytes, whole: Mapping[Dialect, list[Record]], offered: list[Dialect], usual: Dialect, file: File
) -> Dialect:
    """Without a header, `1,5;2,5` is as good a table by either mark. Only names or quotes can tell which is meant."""
    left = [each for each, table in whole.items() if each.quotes_only_wrap(head[: table[-1].end])] or list(whole)
    if usual in left and usual.separator == "\t":
        return usual
    if len(left) == 1:
        return left[0]
    if offered in ([], [usual]):
        return usual
    raise _ambiguous(left or offered, usual, file)


def _ambiguous(found: list[Dialect], usual: Dialect, file: File) -> DataError:
    marks = " and ".join(repr(each.separator) for each in found)
    choices = " or ".join(f"sep={each.separator!r}" for each in dict.fromkeys([*found, usual]))
    return DataError(f"{file.name} has {marks} in its first rows, which may separate cells or be text. Set {choices}.")


def _table_in(records: list[Record], headed: bool) -> list[Record]:
    """The records from a header of several cells on, or else from where most are equally wide. Empty for one column."""
    widths = [len(record.cells) for record in records]
    if headed and widths and widths[0] > 1:
        return records
    width, count = (Counter(width for width in widths if width > 1).most_common(1) or [(0, 0)])[0]
    table = records[widths.index(width) :] if count >= min(2, len(records)) > 0 else []
    return table if 2 * count > len(table) and any(extent(record.cells) > 1 for record in table) else []


def _has_width(records: list[Record], width: int) -> bool:
    """Empty cells at the end may be columns, or come from a separator that ends each row."""
    return max(extent(record.cells) for record in records) <= width <= max(len(record.cells) for record in records)


def _is_even(records: list[Record]) -> bool:
    return len({len(record.cells) for record in records}) <= 1
