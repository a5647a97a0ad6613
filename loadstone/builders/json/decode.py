"""JSON text to exact Python values, or to an error with its line.

msgspec goes first. The standard library takes what it refuses: NaN, lone surrogates, and broken text.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from loadstone.builders.common.blocks import Block, check_utf8
from loadstone.builders.json.scan import CLOSE_BRACE, scan
from loadstone.builders.json.source import MAX_DEPTH, Source
from loadstone.errors import DataError, LimitError, brief
from loadstone.features.encode import Spelt

_ESCAPED_COLON = re.compile(rb"\\u003[aA]")
# Between records, files that were joined have byte order marks, and JSON text sequences have record separators.
_VALUE_START = re.compile("[^ \t\r\n\ufeff\x1e]")
_TRAILING_COMMA = re.compile(r",\s*[\]}]")
_NOT_JSON = {
    ("<",): "this is HTML or XML, not JSON. Was a web page saved in its place?",
    ("```",): "this is a Markdown code fence, not JSON. Remove the lines that start with ```.",
    ("//", "/*", "#"): "invalid JSON: remove the comment, as JSON has none.",
    ("'", "True", "False", "None"): "invalid JSON: this is Python's spelling. Write the file with json.dumps, not str.",
}
MAX_DIGITS = 4300


def enclosed(block: Block, brackets: bytes) -> Block:
    """Some of a container's children as a container of their own, each byte keeping its offset."""
    return Block(bytearray().join((brackets[:1], block.data, brackets[1:])), block.offset - 1)


def decode(source: Source, block: Block, depth: int = 0) -> list[Any]:
    """The values in a block, which stand one after another inside `depth` brackets."""
    try:
        values = _quickly(block.data, source.spelt)
        if values is None:
            values = list(_Careful(source, block).values())
    except RecursionError:
        _check_depth(source, block, depth)
        raise
    _check_depth(source, block, depth)
    return values


def _check_depth(source: Source, block: Block, depth: int) -> None:
    for marks in scan(block.data):
        if (position := marks.first(marks.depths > MAX_DEPTH - depth)) is not None:
            raise source.too_deep(block.offset + position) from None


def check_start(source: Source, block: Block) -> None:
    """Raise the first fault in the start of a value, unless it only comes of the rest being left out."""
    try:
        json.JSONDecoder().raw_decode(text := block.data.decode(errors="surrogateescape"))
    except json.JSONDecodeError as error:
        if error.pos < len(text) - 16 and not error.msg.startswith("Unterminated"):
            raise _syntax_error(source, block.offset, text, 0, error) from None
    except RecursionError, ValueError:
        return


def _spelt(literal: str) -> float:
    if math.isinf(number := float(literal)):
        raise ValueError(literal)
    return number if repr(number) == literal else Spelt(literal)


def _quickly(data: bytearray, spelt: bool) -> list[Any] | None:
    with suppress(msgspec.DecodeError, UnicodeError):
        values: list[Any] = msgspec.json.Decoder(float_hook=_spelt if spelt else None).decode_lines(data)
        # A repeated key would be dropped without a word, and its colon with it.
        colons = msgspec.json.encode(values, enc_hook=float).count(b":")
        if colons == data.count(b":") and not _ESCAPED_COLON.search(data):
            return values
    return None


class _Careful:
    def __init__(self, source: Source, block: Block) -> None:
        self.source = source
        self.block = block
        self.objects = 0

    def values(self) -> Iterator[Any]:
        check_utf8(self.source.file, self.source.encoding, self.block)
        text = self.block.data.decode()
        decoder = json.JSONDecoder(object_pairs_hook=self._object, parse_float=self._float, parse_int=self._integer)
        end = 0
        while found := _VALUE_START.search(text, end):
            start = found.start()
            try:
                value, end = decoder.raw_decode(text, start)
            except json.JSONDecodeError as error:
                raise _syntax_error(self.source, self.block.offset, text, start, error) from None
            yield value

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) < len(pairs) and self.source.duplicate_keys != "last":
            members = {}
            for key, value in pairs:
                first = members.setdefault(key, value)
                if not self.source.duplicate_keys and first is not value and repr(first) != repr(value):
                    raise repeated_key(self.source, self._end_of_object(), key)
        self.objects += 1
        return members

    def _end_of_object(self) -> int:
        braces = [at for marks in scan(self.block.data) for at in marks.positions[marks.kinds == CLOSE_BRACE]]
        return self.block.offset + int(braces[self.objects])

    def _float(self, literal: str) -> float:
        if math.isinf(number := float(literal)):
            raise self._number_error(literal, "is too large for a float. Write it as a string.")
        return _spelt(literal) if self.source.spelt else number

    def _integer(self, literal: str) -> int:
        if len(literal) > MAX_DIGITS:
            raise self._number_error(literal, f"is past the limit of {MAX_DIGITS:,} digits.")
        return int(literal)

    def _number_error(self, literal: str, problem: str) -> DataError:
        offset = self.block.offset + self.block.data.find(literal.encode())
        return self.source.error(offset, f"the number {brief(literal, 40)} {problem}", LimitError)


def repeated_key(source: Source, offset: int, key: str) -> DataError:
    return source.error(
        offset,
        f"an object has different values for the key {brief(key)}. Set duplicate_keys='first' or 'last' to keep one.",
    )


def _syntax_error(source: Source, offset: int, text: str, start: int, error: json.JSONDecodeError) -> DataError:
    """`text` lies at `offset` in the file, and the value that failed begins at `start` in it."""

    def offset_of(position: int) -> int:
        return offset + len(text[:position].encode(errors="surrogateescape"))

    position = error.pos
    if problem := next((problem for mark, problem in _NOT_JSON.items() if text.startswith(mark, position)), None):
        return source.error(offset_of(position), problem)
    if _TRAILING_COMMA.match(text, position):
        return source.error(offset_of(position), "invalid JSON: remove the comma before the closing bracket.")
    if error.msg.startswith("Unterminated") or not text[position:].strip():
        return source.cut_short(offset_of(len(text.rstrip()) - 1))
    if text[position - 1 : position + 1] in ("\n{", "\r{") and position > start and text[start] == "{":
        # The next record of JSON Lines has begun, so the fault lies before it.
        line = source.line(offset_of(position))
        return source.error(
            offset_of(start), f"the JSON that starts here is incomplete, or lacks a comma, where line {line} begins."
        )
    near = text[max(position - 30, start) : position + 30]
    return source.error(offset_of(position), f"invalid JSON near {near!r}: {error.msg.removesuffix(' at')}.")
