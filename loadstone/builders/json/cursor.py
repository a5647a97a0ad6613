"""Move forward through JSON text of any size, taking whole values a few megabytes at a time."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from loadstone.builders.common import blocks
from loadstone.builders.common.blocks import Block, after_last_line, extended, record_too_large
from loadstone.builders.json import scan
from loadstone.builders.json.decode import check_start, decode
from loadstone.builders.json.scan import Marks, Positions, Scanner
from loadstone.builders.json.source import MAX_DEPTH, Source
from loadstone.errors import DataError

GLANCE_BYTES = 16 << 10
_SPACE = re.compile(rb"[ \t\r\n]*")
_WORD = re.compile(rb'[^\s,\[\]{}"]*')


class Run(NamedTuple):
    """Consecutive children of an array or object, and the commas between them."""

    block: Block
    commas: Positions


class Cursor:
    """A place in a stream. A value is called large if it does not fit in a block."""

    def __init__(self, source: Source, stream: BinaryIO, offset: int = 0) -> None:
        self.source = source
        self.stream: BinaryIO | None = stream
        """None once it has been read to its end."""
        self.data = bytearray()
        self.offset = offset
        # Small blocks at the start only pay where bytes are slow to come.
        self.step = min(blocks.FIRST_BLOCK_BYTES * (4 if source.file.local_path else 1), blocks.BLOCK_BYTES)
        self.depth = 0

    def peek(self) -> bytes:
        """Pass any white space and give the next byte, or none at the end."""
        while self._fill(1, min(self.step, GLANCE_BYTES)):
            self._drop(_matched(_SPACE, self.data))
            if self.data:
                break
        return bytes(self.data[:1])

    def skip_to(self, offset: int) -> None:
        while self.offset < offset and self._fill(1, self.step):
            self._drop(min(offset - self.offset, len(self.data)))

    def bytes_at(self, offset: int, count: int) -> Block:
        self.skip_to(offset)
        self._fill(count)
        return self._take(count)

    def values(self) -> Block | None:
        """At the top level, the next few whole values. None if the next is large."""
        while True:
            size = self._next_step()
            end = self._last_end() if self._fill(size + 1) else len(self.data)
            if end:
                return self._take(end)
            if size == blocks.BLOCK_BYTES:
                return None

    def children(self) -> Iterator[Run | None]:
        """Pass through the array or object that starts here. None stands for a large child, for the caller to pass."""
        closer = b"]" if self.peek() == b"[" else b"}"
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.source.too_deep(self.offset)
        self._drop(1)
        more = self.peek() != closer
        while more:
            if self.peek() in (b"", b",", closer):
                raise self._expected("a value, with no comma before a closing bracket")
            yield self._run()
            if more := self.peek() != closer:
                self._pass(b",", f"a comma or {closer.decode()}")
        self._drop(1)
        self.depth -= 1

    def key(self) -> str:
        """The key of the member that starts here, leaving the cursor at its value."""
        if self.peek() != b'"':
            raise self._expected("a key in double quotes")
        key: str = self.value()
        self._pass(b":", "a colon")
        return key

    def value(self) -> Any:
        return decode(self.source, self.text(), self.depth)[0]

    def text(self, scout: Callable[[], Cursor] | None = None) -> Block:
        """The next value's text. A `scout` at the same place measures a huge one, so that refusing it takes no room."""
        limit = blocks.MAX_RECORD_BYTES
        length = self._length(limit // 4 if scout else limit, keep=True) or (scout and scout()._length(limit, False))
        if not length:
            raise record_too_large(self.source.file, self.source.encoding, self.offset)
        return self.bytes_at(self.offset, length)

    def skip(self) -> None:
        """Pass the next value in bounded memory. Only its brackets and quotes are looked at."""
        self.peek()
        self.skip_to(self.offset + self._length(math.inf, keep=False))

    def _last_end(self) -> int:
        """Where the last whole value of the top level ends, or 0."""
        data = self.data
        # No string holds a line end, and a container needs a comma, so `}` and `{` meet like this only between values.
        line = data.rfind(b"\n{")
        if line > 0 and data[max(line - 64, 0) : line].rstrip().endswith(b"}"):
            return line + 1
        end = max((int(ends[-1]) for marks in scan.scan(data) if (ends := marks.ends()).size), default=0)
        return end if end or data.startswith((b"{", b"[", b'"')) else after_last_line(data, 0)

    def _run(self) -> Run | None:
        size, end = self._next_step(), None
        self._fill(size)
        found = []
        for scanned, marks in self._marks():
            found.append(marks.commas())
            end = marks.first(marks.depths < 0)
            if end is not None or scanned >= (size if any(map(len, found)) else blocks.BLOCK_BYTES):
                break
        commas = np.concatenate(found)
        if end is None and not commas.size:
            return None
        end = int(commas[-1]) if end is None else end
        return Run(self._take(end), commas[commas < end])

    def _length(self, limit: float, keep: bool) -> int:
        """The length of the next value, or 0 if that is over `limit`. Without `keep`, the buffer moves along it."""
        if self.peek() not in (b"{", b"[", b'"'):
            self._fill(blocks.BLOCK_BYTES)
            if not (length := _matched(_WORD, self.data)):
                raise self._expected("a value")
            return length
        start, head = self.offset, None
        for scanned, marks in self._marks(keep):
            ends = marks.ends()
            deep = marks.first(marks.depths > MAX_DEPTH - self.depth)
            if ends.size and (deep is None or ends[0] < deep):
                return self.offset + int(ends[0]) - start
            head = head or Block(self.data[: blocks.BLOCK_BYTES], start)
            if deep is not None or self.offset + scanned - start > limit:
                check_start(self.source, head)
                if deep is None:
                    return 0
                raise self.source.too_deep(self.offset + deep)
        assert head
        check_start(self.source, head)
        raise self.source.cut_short(self.offset + len(self.data) - 1)

    def _marks(self, keep: bool = True) -> Iterator[tuple[int, Marks]]:
        """The marks from here on, by window, each with how much of the buffer has been scanned."""
        scanner, start = Scanner(), 0
        while self._fill(start + scan.WINDOW, start + self.step) or start < len(self.data):
            marks = scanner.scan(self.data, start)
            start = min(start + scan.WINDOW, len(self.data))
            yield start, marks
            if not keep:
                self._drop(start)
                start = 0

    def _next_step(self) -> int:
        step, self.step = self.step, min(blocks.grown(self.step, self.source.file), blocks.BLOCK_BYTES)
        return step

    def _fill(self, least: int, ahead: int = 0) -> bool:
        """Whether `least` bytes can be had. If reading is needed, it goes on as far as `ahead`."""
        if len(self.data) < least and self.stream:
            size = max(least, ahead)
            self.data = extended(self.data, self.stream, size - len(self.data))
            if len(self.data) < size:
                self.stream = None
        return len(self.data) >= least

    def _take(self, count: int) -> Block:
        """The next bytes. Whichever is shorter is copied: they or the rest."""
        data, offset = self.data, self.offset
        if count < len(data) - count:
            data = data[:count]
            self._drop(count)
        else:
            self.data, self.offset = data[count:], offset + count
            del data[count:]
        return Block(data, offset)

    def _drop(self, count: int) -> None:
        del self.data[:count]
        self.offset += count

    def _pass(self, byte: bytes, description: str) -> None:
        if self.peek() != byte:
            raise self._expected(description)
        self._drop(1)

    def _expected(self, description: str) -> DataError:
        if not self.data:
            return self.source.cut_short(self.offset - 1)
        near = self.data[:30].decode(errors="replace")
        return self.source.error(self.offset, f"invalid JSON at {near!r}: expected {description}.")


def _matched(pattern: re.Pattern[bytes], data: bytearray) -> int:
    match = pattern.match(data)
    return match.end() if match else 0
