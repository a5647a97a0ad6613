"""What the first bytes of a file say about its builder and options."""

import re
from codecs import BOM_BE, BOM_LE
from collections.abc import Callable
from io import BytesIO
from typing import Any, BinaryIO

from loadstone.builders.common.blocks import open_utf8
from loadstone.builders.csv.layout import SAMPLE_BYTES, find_dialect
from loadstone.errors import DataError
from loadstone.fetch.fetcher import Fetcher
from loadstone.fetch.file import File
from loadstone.plan import Input, redact
from loadstone.registry import discovery
from loadstone.registry.listing import Entry
from loadstone.registry.packed import inputs_of

_SIGNATURES = {
    rb"PAR1": "parquet",
    rb"ARROW1|\xff\xff\xff\xff": "arrow",
    rb'\s*(\[\s*)?\{\s*"': "json",
    rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x06]": "idx",
    rb"(<\?xml[^>]*>\s*)?<mediawiki\b": "mediawiki",
    rb"(#.*\n)*1(-\d+)?(\t[^\t\n]*){9}\n": "conllu",
}


def holds_files(entry: Entry, fetcher: Fetcher) -> bool:
    """Whether this is an archive, whatever its name."""
    return next(fetcher.files([Input(entry.resource)])).name != redact(entry.resource.location)


def head_of(entry: Entry, fetcher: Fetcher, opened: Callable[[File], BinaryIO] = open_utf8) -> bytes:
    for file in fetcher.files(list(inputs_of([entry]))):
        with opened(file) as stream:
            return stream.read(SAMPLE_BYTES)
    return b""


def format_by_content(entry: Entry, fetcher: Fetcher) -> str:
    raw = head_of(entry, fetcher, lambda file: file.open())
    if found := _by_signature(raw):
        return found
    if b"\0" in raw and not (raw.startswith((BOM_LE, BOM_BE)) or discovery.format_of(entry.name)):
        raise DataError(f"Cannot tell the format of {entry.name}. Name a builder, or a script, with --builder.")
    if found := _by_signature(head := head_of(entry, fetcher)):
        return found
    if re.match(rb"(?i)\s*<(!doctype html|html[\s>])", head):
        raise DataError(f"{entry.name} is a web page. Give the address of the data file itself.")
    lines = head.splitlines()[: -1 if len(head) == SAMPLE_BYTES else None]
    filled = [line for line in lines if line.strip()]
    widths = {len(line.split()) for line in filled}
    if any(not line.strip() for line in lines[1:-1]) and len(widths) == 1 and 1 < min(widths) < 6 and len(filled) > 4:
        return "conll"
    return "csv" if _is_table(b"\n".join(filled) + b"\n", entry) else "text"


def conll_options(head: bytes) -> dict[str, Any]:
    width = len(next(filter(None, map(bytes.split, head.splitlines())), []))
    return {"column_names": ["tokens", "tags"]} if width == 2 else {}


def csv_options(head: bytes, entry: Entry) -> dict[str, Any]:
    """The builder would find the separator too, but other readers of the spec need it spelt out."""
    separator = find_dialect(head, {}, _file(entry))[0].separator
    return {} if separator == "," else {"sep": separator}


def _by_signature(head: bytes) -> str | None:
    return next((builder for signature, builder in _SIGNATURES.items() if re.match(signature, head)), None)


def _is_table(head: bytes, entry: Entry) -> bool:
    """Whether all lines have the same number of cells. In prose, a space follows each comma."""
    dialect, start = find_dialect(head, {}, _file(entry))
    rows = [record.cells for record in dialect.records(head[start:])]
    is_prose = dialect.separator != "\t" and all(cell.startswith(" ") for row in rows for cell in row[1:])
    widths = {len(row) for row in rows}
    return len(rows) > 1 and len(widths) == 1 and widths != {1} and not (is_prose and min(widths) < 4)


def _file(entry: Entry) -> File:
    return File(entry.name, entry.name, BytesIO)
