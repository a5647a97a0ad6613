"""The records of a piece as Python values, and the way back from one of them to its place in the file."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from loadstone.builders.common.blocks import Block, open_utf8
from loadstone.builders.json.cursor import Cursor
from loadstone.builders.json.decode import decode, enclosed
from loadstone.builders.json.fields import Group, Stray, groups_in, records_of
from loadstone.builders.json.pieces import Piece
from loadstone.builders.json.source import Source
from loadstone.errors import DataError

# Only a key is followed by a colon. Every other match starts a value.
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"(\s*:)?|[\[{]|[-\w][-+.\w]*')


class Records:
    def __init__(self, source: Source, piece: Piece, is_alone: Callable[[], bool]) -> None:
        self.source = source
        self.block = piece.block
        if piece.commas is None:
            self.values = decode(source, piece.block, piece.depth)
        else:
            self.values = decode(source, enclosed(piece.block, b"[]"), piece.depth - 1)[0]
        values = self.values
        if source.lines is False and not piece.depth:
            values = [item for value in values for item in (value if isinstance(value, list) else [value])]
        elif piece.large and source.field and not piece.route.path:
            values = records_of(values[0], piece.route, is_alone)
        try:
            self.groups: list[Group] = list(groups_in(values, piece.route, source.inherit, is_alone))
        except Stray as stray:
            raise self.error(stray.values, stray.index, str(stray)) from None

    def error(self, values: list[Any], index: int, message: str) -> DataError:
        return self.source.error(self.offset_of(values, index), message)

    def offset_of(self, values: list[Any], index: int) -> int:
        """Where `values[index]` starts. This uses up the records."""
        # Equal small numbers are one object, so a mark is sought in its place if the list is one of the file's own.
        target, values[index] = values[index], (mark := object())
        for sought in (mark, target):
            starts = (token.start() for token in _TOKEN.finditer(self.block.data) if not token[1])
            for start, value in zip(starts, _in_order(self.values), strict=False):
                if value is sought:
                    return self.block.offset + start
        return self.block.offset


def _in_order(values: list[Any]) -> Iterator[Any]:
    """Values and all that they hold, in the order in which they start."""
    pending = values[::-1]
    while pending:
        yield (value := pending.pop())
        if isinstance(value, dict | list):
            pending += reversed(value.values() if isinstance(value, dict) else value)


def locator(source: Source, piece: Piece, before: int, done: int, is_alone: Callable[[], bool]) -> Callable[..., str]:
    """The `locate` of a chunk that comes after `before` rows of its piece and `done` rows of its file.

    It keeps none of the piece's text, and reads it again when it is asked.
    """
    offset, size = piece.block.offset, len(piece.block.data)
    piece = piece._replace(
        block=Block(bytearray(), offset), commas=None if piece.commas is None else piece.commas[:0].copy()
    )

    def locate(row: int, _column: str = "") -> str:
        start = offset
        if not piece.large:
            with open_utf8(source.file, source.encoding) as stream:
                block = Cursor(source, stream).bytes_at(offset, size)
            found = Records(source, piece._replace(block=block), is_alone)
            start = found.offset_of(
                *[(records, at) for records, _ in found.groups for at in range(len(records))][before + row]
            )
        # A whole array or document may stand on one line.
        number = f" (record {done + row + 1})" if piece.depth or source.field else ""
        return f"line {source.line(start)}{number}"

    return locate
