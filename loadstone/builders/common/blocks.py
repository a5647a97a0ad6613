"""Text files as blocks of UTF-8 bytes that can be parsed in parallel, and the way back from a byte to its line.

Every offset counts the bytes that `open_utf8` gives, so it is the same whatever the file's encoding.
"""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, BinaryIO, NamedTuple, cast

from loadstone.errors import DataError, LimitError, UsageError
from loadstone.fetch.file import File

MAX_RECORD_BYTES = 1 << 30
BLOCK_BYTES = 4 << 20
# Blocks start small and grow, so that the head of a stream reads little.
FIRST_BLOCK_BYTES = 256 << 10

# glibc keeps freed memory only up to twice the largest allocation that it has seen freed. Without this one, which
# touches no page, every block would be returned to the system and faulted in again, at half of all the time taken.
bytes(30 << 20)


class Block(NamedTuple):
    """Whole records, and the offset of their first byte."""

    data: bytearray
    offset: int


class _Transcoded(io.RawIOBase):
    """A text stream as UTF-8."""

    def __init__(self, file: File, text: io.TextIOWrapper) -> None:
        self.file, self.text, self.ready = file, text, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self.ready.readinto(buffer):
            return count
        try:
            self.ready = io.BytesIO(self.text.read(1 << 16).encode())
        except UnicodeError as error:
            raise DataError(
                f"{self.file.name} is not valid {self.text.encoding} ({getattr(error, 'reason', error)}). "
                "Set encoding= to the one that it was saved in."
            ) from None
        return self.ready.readinto(buffer)

    def close(self) -> None:
        self.text.close()
        super().close()


class _Section(io.RawIOBase):
    """A range of a file's bytes."""

    def __init__(self, file: File, section: range) -> None:
        self.stream: Any = file.open()
        self.stream.seek(section.start)
        self.left = len(section)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self.stream.readinto(memoryview(buffer)[: self.left])
        self.left -= count
        return count

    def close(self) -> None:
        self.stream.close()
        super().close()


def encoding_of(head: bytes, given: str | None) -> str:
    """A byte order mark outranks the option, which may be meant for the files beside this one."""
    found = json.detect_encoding(head[:4])
    return found if found in ("utf-8-sig", "utf-16", "utf-32") else given or found


def open_utf8(file: File, encoding: str | None = None) -> BinaryIO:
    """A file's text as UTF-8 without a byte order mark. Bytes that claim to be UTF-8 are passed on unchecked."""
    try:
        "\n".encode(encoding or "utf-8")
    except LookupError:
        raise UsageError(f"Unknown encoding {encoding!r}. Use a name such as 'utf-8' or 'cp1252'.") from None
    stream: Any = io.BufferedReader(cast(Any, file.open()) if file.section is None else _Section(file, file.section))
    if file.section and file.section.start:  # Only UTF-8 is cut, and only a file's very start can be a mark.
        return cast(BinaryIO, stream)
    encoding = encoding_of(stream.peek(), encoding)
    if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        stream = io.BufferedReader(_Transcoded(file, io.TextIOWrapper(stream, encoding, newline="")))
    if stream.peek().startswith(codecs.BOM_UTF8):
        stream.read(len(codecs.BOM_UTF8))
    return cast(BinaryIO, stream)


def after_last_line(data: bytearray, start: int) -> int:
    """Where the last whole line ends, or 0. A CR at the very end may yet be followed by its LF."""
    start = max(start - 1, 0)
    feed = data.rfind(b"\n", start)
    return max(feed, data.rfind(b"\r", max(feed, start), len(data) - 1)) + 1


def line_blocks(
    file: File,
    encoding: str | None = None,
    size: int = BLOCK_BYTES,
    cut: Callable[[bytearray, int], int] = after_last_line,
    growth: int = 4,
) -> Iterator[Block]:
    """All of a file, in blocks of about `size` bytes that end where a line does: after LF, CRLF or a lone CR.

    `cut(data, start)` may end them elsewhere. It gives a block's length, or 0 to read on. It has seen `data[:start]`.
    """
    step = min(FIRST_BLOCK_BYTES, size)
    data, offset = bytearray(), 0
    with open_utf8(file, encoding) as stream, closing(Scout(file, encoding)) as scout:
        while True:
            start = len(data)
            data = extended(data, stream, step)
            if len(data) < start + step:
                break
            step = min(grown(step, file, growth), size)
            if end := cut(data, start):
                rest = data[end:]
                del data[end:]
                yield Block(data, offset)
                data, offset = rest, offset + end
            else:
                # Some cuts look a few bytes back.
                scout.check(offset, offset + len(data), lambda window: bool(cut(window, 0)), overlap=64)
    if data:
        yield Block(data, offset)


class Scout:
    """Reads ahead to the end of a long record without keeping it, so that refusing one takes little memory."""

    def __init__(self, file: File, encoding: str | None) -> None:
        self.file, self.encoding = file, encoding
        self.stream: BinaryIO | None = None
        self.offset = 0

    def check(self, start: int, unended: int, ends: Callable[[bytearray], bool], overlap: int = 0) -> None:
        """Refuse the record at `start`, which goes on at `unended`, unless it `ends` in a window within the limit."""
        long = MAX_RECORD_BYTES // 16
        if unended - start < long or unended < self.offset:
            return
        stream = self.stream = self.stream or open_utf8(self.file, self.encoding)
        size, window = min(long, BLOCK_BYTES), bytearray()
        while skipped := len(stream.read(min(unended - self.offset, size))):
            self.offset += skipped
        while self.offset - start <= MAX_RECORD_BYTES:
            # On to a line end if one is near, so as not to part two quote marks.
            more = stream.read(size) + stream.readline(size)
            self.offset += len(more)
            window = window[max(len(window) - overlap, 0) :] + more
            if not more or ends(window):
                return
        raise record_too_large(self.file, self.encoding, start)

    def close(self) -> None:
        if self.stream:
            self.stream.close()


def grown(step: int, file: File, growth: int = 4) -> int:
    """The size of the next block. Threads work a few blocks ahead, so those from a server must grow slowly."""
    return step * growth if file.local_path else step + step // 8 + 1


def extended(data: bytearray, stream: Any, count: int) -> bytearray:
    """`data` and up to `count` more bytes. A short start is copied; a long one grows in place."""
    start = len(data)
    if start > count:
        data += stream.read(count)
        return data
    block = bytearray(start + count)
    block[:start] = data
    with memoryview(block) as view:
        end = start + stream.readinto(view[start:])
    del block[end:]
    return block


def count_lines(data: bytes | bytearray, end: int | None = None) -> int:
    """The number of line ends in `data[:end]`."""
    return data.count(b"\n", 0, end) + data.count(b"\r", 0, end) - data.count(b"\r\n", 0, end)


def line_at(file: File, encoding: str | None, offset: int) -> int:
    """The physical line, from 1, of the byte at `offset`. It reads the file again, so it is for errors."""
    line, last = 1, b""
    if file.section and (start := file.section.start):
        line = line_at(file._replace(section=range(start)), encoding, start)
    with open_utf8(file, encoding) as stream:
        while offset and (data := stream.read(min(offset, BLOCK_BYTES))):
            line += count_lines(data) - (last == b"\r" and data.startswith(b"\n"))
            offset, last = offset - len(data), data[-1:]
    return line


def record_too_large(file: File, encoding: str | None, offset: int) -> LimitError:
    """The error for a record, starting at `offset`, that is past the limit."""
    return LimitError(
        f"{file.name}, line {line_at(file, encoding, offset)}: a record is longer than the limit of "
        f"{MAX_RECORD_BYTES >> 20:,} MiB. Check the file's format, or split the record."
    )


def not_utf8(file: File, encoding: str | None, offset: int) -> DataError:
    """The error for a byte at `offset` that is not UTF-8."""
    return DataError(
        f"{file.name}, line {line_at(file, encoding, offset)}: the text is not valid UTF-8. "
        "Set encoding= to the one that it was saved in, such as encoding='cp1252'."
    )


def check_utf8(file: File, encoding: str | None, block: Block) -> None:
    """Raise `not_utf8` at a block's first bad byte. Good blocks are checked without a copy."""
    if block.data.isascii():
        return
    import pyarrow as pa

    bounds = pa.py_buffer(memoryview(bytes(8) + len(block.data).to_bytes(8, "little")))
    try:
        pa.Array.from_buffers(pa.large_string(), 1, [None, bounds, pa.py_buffer(block.data)]).validate(full=True)
    except pa.ArrowInvalid:
        try:
            block.data.decode()
        except UnicodeDecodeError as error:
            raise not_utf8(file, encoding, block.offset + error.start) from None
