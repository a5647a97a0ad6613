"""Binary streams made of other things: of blocks, of a thread that works ahead, and of reads at any offset."""

import io
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import Any, BinaryIO, cast

Opener = Callable[[], BinaryIO]
Blocks = Generator[bytes]
ReadAt = Callable[[int, int], bytes | memoryview]
"""Some bytes from an offset on, up to a count. There are none only at the end."""

BLOCK_BYTES = 1 << 20
BUFFER_BYTES = 1 << 16
BLOCKS_AHEAD = 16
HISTORY_BYTES = 4 << 20
MAX_CURSORS = 4


def buffered(raw: io.RawIOBase) -> BinaryIO:
    return cast(BinaryIO, io.BufferedReader(raw, BUFFER_BYTES))


def blocks_of(stream: BinaryIO) -> Blocks:
    """A stream's bytes in blocks that start small, so that a glance at its head costs little."""
    size = BUFFER_BYTES
    with stream:
        while block := stream.read(size):
            yield block
            size = min(2 * size, BLOCK_BYTES)


def read_ahead(blocks: Blocks) -> Blocks:
    """The same blocks, made by a thread while the caller works. It gets further ahead as more is read."""
    taken = 0
    while taken < BLOCK_BYTES:
        if not (block := next(blocks, b"")):
            return
        taken += len(block)
        yield block

    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(1, "loadstone-read")
    pending: deque[Future[bytes]] = deque()
    try:
        while True:
            while len(pending) <= min(taken // BLOCK_BYTES, BLOCKS_AHEAD):
                pending.append(pool.submit(next, blocks, b""))
            if not (block := pending.popleft().result()):
                return
            taken += len(block)
            yield block
    finally:
        # The thread may be waiting for a server. `blocks` closes itself once the thread lets go of it.
        pool.shutdown(wait=False, cancel_futures=True)


class BlockStream(io.RawIOBase):
    """Reads a generator of blocks, none of them empty."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")
        self._position = 0
        self._failure: BaseException | None = None

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        block = self._rest or memoryview(self._next())
        size = min(len(block), len(buffer))
        buffer[:size], self._rest = block[:size], block[size:]
        self._position += size
        return size

    def readall(self) -> bytes:
        data = b"".join([self._rest, *iter(self._next, b"")])
        self._rest = memoryview(b"")
        self._position += len(data)
        return data

    def _next(self) -> bytes:
        # A generator that has failed looks finished, which would pass for the end of the file.
        if self._failure:
            raise self._failure
        try:
            return next(self._blocks, b"")
        except BaseException as error:
            self._failure = error
            raise

    def close(self) -> None:
        self._blocks.close()
        super().close()


class Window(io.RawIOBase):
    """A seekable stream over a range of something that can be read at any offset."""

    def __init__(self, read_at: ReadAt, size: Callable[[], int], release: Callable[[], None] = lambda: None) -> None:
        self._read_at = read_at
        self._size = size
        self._release = release
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (self._size() if whence == os.SEEK_END else self._position if whence else 0)
        if position < 0:
            raise OSError("Cannot seek before the start of a file.")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        block = self._read_at(self._position, len(buffer))
        buffer[: len(block)] = block
        self._position += len(block)
        return len(block)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(BLOCK_BYTES), b""))

    def close(self) -> None:
        self._release()
        super().close()


class _Cursor:
    """One pass over a stream, which remembers the last few blocks."""

    def __init__(self, stream: BinaryIO) -> None:
        self.blocks = blocks_of(stream)
        self._history: deque[bytes] = deque()
        self.start = self.end = 0

    def read_at(self, offset: int, count: int) -> memoryview:
        while self.end <= offset and (block := next(self.blocks, b"")):
            self._history.append(block)
            self.end += len(block)
            if self.end - self.start > HISTORY_BYTES:
                self.start += len(self._history.popleft())
        start = self.end
        for block in reversed(self._history):
            start -= len(block)
            if start <= offset:
                return memoryview(block)[offset - start : offset - start + count]
        return memoryview(b"")


class Replay:
    """Reads at any offset of a stream that only goes forward, by opening it again when it has to go back.

    Passes are kept, so that going through an archive's members twice takes two passes, not one for each.
    """

    def __init__(self, opener: Opener) -> None:
        self._open = opener
        self._cursors: list[_Cursor] = []
        self._lock = threading.Lock()

    def read_at(self, offset: int, count: int) -> memoryview:
        with self._lock:
            behind = [cursor for cursor in self._cursors if cursor.start <= offset]
            cursor = max(behind, key=lambda cursor: cursor.end) if behind else _Cursor(self._open())
            # A cursor that fails is not put back.
            self._cursors = [other for other in self._cursors if other is not cursor][1 - MAX_CURSORS :]
            block = cursor.read_at(offset, count)
            self._cursors.append(cursor)
            return block

    def size(self) -> int:
        self.read_at(1 << 62, 1)
        return max(cursor.end for cursor in self._cursors)

    def release(self) -> None:
        with self._lock:
            self._cursors = []


def file_reader(path: str) -> ReadAt:
    """Holds no descriptor between reads, however many archives have members waiting to be opened."""
    last = (0, memoryview(b""))

    def read_at(offset: int, count: int) -> memoryview:
        nonlocal last
        start, block = last
        if not start <= offset <= start + len(block) - count:
            # Blocks grow while the reads go on in order.
            ahead = min(2 * len(block), BLOCK_BYTES) if 0 <= offset - start <= len(block) + BUFFER_BYTES else 0
            with open(path, "rb", buffering=0) as file:
                start = file.seek(offset)
                block = memoryview(file.read(max(count, ahead, BUFFER_BYTES)))
            if count <= BUFFER_BYTES:
                last = (start, block)
        return block[offset - start : offset - start + count]

    return read_at


def tail_of(read_at: ReadAt, offset: int) -> Iterator[bytes]:
    while block := read_at(offset, BLOCK_BYTES):
        yield bytes(block)
        offset += len(block)
