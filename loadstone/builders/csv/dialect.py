"""The grammar of a CSV file: where its cells and records end. Arrow's parser is lenient, so strictness lives here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from loadstone.builders.csv.marks import only_wrap, positions

WHITESPACE = r"\s+"
MAX_COLUMNS = 100_000
# Arrow takes only one byte as a separator. A block that needs another gets the first of these that it lacks.
_STAND_INS = bytes(range(0x1F, 0x0D, -1))
# Counting quotes takes 32 bytes for each, and a step in Python for each line of an unfinished cell.
_PARITY_BYTES = 8 << 20
_PARITY_LINES = 1000


class Record(NamedTuple):
    cells: list[str]
    end: int


class _Grammar(NamedTuple):
    cell: re.Pattern[bytes]
    """A cell, then as group 2 its separator or as group 3 its line end."""
    record: re.Pattern[bytes]
    records: re.Pattern[bytes]
    unclosed: re.Pattern[bytes]
    """A record that is sound up to the end of the data, where it is inside quotes."""
    separator: re.Pattern[bytes]
    comment: re.Pattern[bytes]
    escaped: re.Pattern[bytes]
    """An escape, then as group 1 a character that needs one. Before any other, as in `C:\\data`, the escape is text."""


@dataclass(frozen=True)
class Dialect:
    """An empty `quote`, `escape` or `comment` means that the file has none."""

    separator: str = ","
    quote: str = '"'
    escape: str = ""
    comment: str = ""
    padded: bool = False
    """Whether spaces after a separator belong to it."""

    @property
    def native(self) -> bool:
        """Whether Arrow reads this dialect as it is."""
        return len(self.separator.encode()) == 1 and not self.comment and not self.padded

    def records(self, data: bytes | bytearray) -> Iterator[Record]:
        """The records up to the first that is broken or too wide, slowly. For a file's first rows."""
        grammar, position = _grammar(self), 0
        cells: list[str] = []
        while (cells or position < len(data)) and (match := grammar.cell.match(data, position)):
            cells.append(self._unquoted(match[1]).decode(errors="replace"))
            position = match.end()
            if match[2] is None:
                yield Record(cells, position)
                cells = []
            elif len(cells) > MAX_COLUMNS:
                yield Record(cells, position)
                return

    def _unquoted(self, cell: bytes) -> bytes:
        quote = self.quote.encode()
        if quote and cell.startswith(quote):
            cell = cell.rstrip(b" ")[1:-1].replace(quote * 2, quote)
        return _grammar(self).escaped.sub(lambda pair: pair[1] or pair[0], cell) if self.escape else cell

    def starts(self, data: bytes | bytearray) -> Iterator[int]:
        """Where each record starts, blank lines included."""
        return (match.start() for match in _grammar(self).record.finditer(data) if match[0])

    def sound_length(self, data: bytes | bytearray) -> int:
        """The length of the whole, well-quoted records at the start of `data`."""
        if not (self.quote and self.quote.encode() in data) and not (self.escape and self.escape.encode() in data):
            return len(data)
        is_plain = self.native and not self.escape and len(data) <= _PARITY_BYTES
        if is_plain and (length := self._length_by_parity(data)) is not None:
            return length
        match = _grammar(self).records.match(data)
        return match.end() if match else 0

    def _length_by_parity(self, data: bytes | bytearray) -> int | None:
        """Where quotes only open and close cells, counting them is enough. None if some stand elsewhere."""
        codes = np.frombuffer(data, np.uint8)
        quotes = positions(codes, self.quote.encode())
        if not only_wrap(codes, quotes, ord(self.separator)):
            return None
        end, before = len(data), len(quotes)
        for _ in range(_PARITY_LINES):
            if not before % 2:
                return end
            opening = quotes[before - 1]
            feed = data.rfind(b"\n", 0, opening)
            end = max(feed, data.rfind(b"\r", feed + 1, opening)) + 1
            before = int(quotes.searchsorted(end))
        return None

    def quotes_only_wrap(self, data: bytes) -> bool:
        """Whether every quote mark belongs to a quoted cell, as writers of CSV have it."""
        return not self.quote or self.quote.encode() not in data or self._length_by_parity(data) is not None

    def fits(self, head: bytes) -> bool:
        """Whether the start of a file is rightly quoted, as far as it goes."""
        length = self.sound_length(head)
        return length == len(head) or self.ends_in_quotes(head, length)

    def ends_in_quotes(self, data: bytes | bytearray, start: int = 0) -> bool:
        """Whether the record at `start` is merely unfinished, rather than wrongly quoted."""
        return bool(_grammar(self).unclosed.fullmatch(data, start))

    def ends_in_escape(self, data: bytes | bytearray) -> bool:
        """Whether the last line end is escaped, and so belongs to a cell."""
        escape = self.escape.encode()
        return bool(escape) and data[-2:-1] == escape and (len(data) - len(data[:-1].rstrip(escape))) % 2 == 0

    def for_arrow(self, data: bytes | bytearray) -> tuple[bytes | bytearray, Dialect]:
        """Sound records in a native dialect, on the same lines."""
        grammar = _grammar(self)
        if self.escape:
            data = grammar.escaped.sub(lambda pair: pair[0] if pair[1] else pair[0] * 2, data)
        if self.native:
            return data, self
        separator = next((bytes([code]) for code in _STAND_INS if code not in data), _STAND_INS[:1])
        plain = Dialect(separator.decode(), self.quote, self.escape)
        if self.separator == WHITESPACE or any(mark and mark.encode() in data for mark in (self.quote, self.escape)):
            return grammar.cell.sub(lambda cell: cell[1] + (separator if cell[2] else cell[3]), data), plain
        return grammar.separator.sub(separator, grammar.comment.sub(b"", data) if self.comment else data), plain


@lru_cache(maxsize=64)
def _grammar(dialect: Dialect) -> _Grammar:
    def literal(text: str) -> bytes:
        return re.escape(text.encode()) if text else b"(?!)"

    def firsts(*marks: str) -> bytes:
        return b"".join(re.escape(mark.encode()[:1]) for mark in marks)

    quote, escape, comment = literal(dialect.quote), literal(dialect.escape), literal(dialect.comment)
    if dialect.separator == WHITESPACE:
        indent = margin = rb"[ \t]*+"
        separator, stops = rb"[ \t]++(?![\r\n]|\Z|%s)" % comment, [" ", "\t"]
        mark = rb"[ \t]"
    else:
        indent = margin = b""
        mark, stops = literal(dialect.separator), [dialect.separator]
        separator = mark + b" *+" * dialect.padded
    # A mark of several bytes stops a cell only where all of them stand.
    free = b"[^%s]" % firsts(*stops, "\r", "\n", dialect.escape, dialect.comment)
    bare = rb"(?!%s)(?:%s++|%s.|(?!%s|%s)[^\r\n])*+" % (quote, free, escape, mark, comment)
    inner = b"[^%s]" % firsts(dialect.quote or "\n", dialect.escape)
    opened = rb"%s(?:%s++|%s%s|%s.)*+" % (quote, inner, quote, quote, escape)
    cell = rb"(?>%s%s(?:(?!%s) )*+|%s)" % (opened, quote, mark, bare)
    remark = rb"%s[^\r\n]*+" % comment
    ending = rb"%s(?:%s)?+(\r\n?|\n|\Z)" % (margin, remark)
    record = rb"%s%s(?:%s%s)*+%s" % (indent, cell, separator, cell, ending.replace(rb"(\r", rb"(?:\r"))
    patterns = (
        rb"%s(%s)(?:(%s)|%s)" % (indent, cell, separator, ending),
        record,
        rb"(?:(?!\Z)%s)*+" % record,
        rb"%s(?:%s%s)*+%s" % (indent, cell, separator, opened),
        separator,
        remark,
        b"%s([%s])?" % (escape, firsts(*stops, *"\r\n \"'", dialect.quote, dialect.escape, dialect.comment)),
    )
    return _Grammar(*(re.compile(pattern, re.DOTALL) for pattern in patterns))
