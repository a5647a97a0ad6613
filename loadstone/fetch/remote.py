"""Read one version of a remote file at any offset, across cuts, stalls and busy servers."""

import random
import sys
import time

import xxhash

from loadstone.errors import DownloadError
from loadstone.fetch.origins import TO_THE_END, ChangedError, Origin, Reply, TransientError
from loadstone.fetch.streams import BLOCK_BYTES, BUFFER_BYTES

ATTEMPTS = 5
"""In a row that bring nothing new. A mirror gets two, since the publisher comes next."""
BACKOFF_SECONDS = 0.25
MAX_RETRY_AFTER_SECONDS = 120
MAX_RANGE_BYTES = 64 << 20


class Remote:
    """`checked` says that a digest will catch bytes of two versions. `lazy` asks for little more than is read."""

    def __init__(
        self, origin: Origin, checked: bool, lazy: bool, version: str | None = None, size: int | None = None
    ) -> None:
        self.origin = origin
        self.version = version
        self.size = size
        self._checked = checked
        self._lazy = lazy
        self._reply: Reply | None = None
        self._position = 0
        self._run_start = 0
        self.connections = 0
        self._ignores_ranges = False
        self._doubtful_end: int | None = None
        # Of all that was read in sequence from the start: without a version, only this shows that it is the same file.
        self._prefix = xxhash.xxh3_128()
        self._prefix_size = 0

    def read_at(self, offset: int, count: int) -> bytes:
        attempts = 2 if self.origin.is_mirror else ATTEMPTS
        attempt = 0
        while self.size is None or offset < self.size:
            try:
                if block := self._read(offset, count):
                    return block
            except TransientError as error:
                self.close()
                attempt += 1
                if attempt == attempts or error.retry_after > MAX_RETRY_AFTER_SECONDS:
                    raise DownloadError(f"{error}{self._progress(offset, attempt, error)}") from None
                time.sleep(max(error.retry_after, BACKOFF_SECONDS * (2 ** (attempt - 1) - random.random())))
            except BaseException:
                self.close()
                raise
        self.close()
        return b""

    def skip_known(self, block: bytes) -> None:
        """Count the next block of the file as read: it is at hand already."""
        self._prefix.update(block)
        self._prefix_size += len(block)

    def close(self) -> None:
        if self._reply:
            self._reply.close()
            self._reply = None

    __del__ = close

    def _progress(self, offset: int, attempt: int, error: TransientError) -> str:
        if error.retry_after > MAX_RETRY_AFTER_SECONDS:
            return f" It asks to wait {error.retry_after:,.0f} seconds before trying again."
        came = f" Expected {self.size:,} bytes, and {offset:,} came." if self.size else ""
        return f"{came} Gave up after {attempt} attempts."

    def _read(self, offset: int, count: int) -> bytes:
        """Some bytes, or none when something was learnt and the caller should ask again."""
        reply = self._reply
        if reply is None or not self._position <= offset <= self._reach(reply) or offset == reply.stop:
            reply = self._connect(offset, count)
        replayed = xxhash.xxh3_128() if self._position == 0 and 0 < offset == self._prefix_size else None
        while self._position < offset and (block := self._take(reply, min(offset - self._position, BLOCK_BYTES))):
            if replayed:
                replayed.update(block)
        if self._position < offset:
            return b""
        if replayed and replayed.digest() != self._prefix.digest():
            raise self._changed()
        block = self._take(reply, count)
        if offset == self._prefix_size:
            self.skip_known(block)
        return block

    def _reach(self, reply: Reply) -> int:
        """How far it pays to read on, rather than to ask again."""
        end = reply.stop or sys.maxsize
        return end if self._ignores_ranges else min(self._position + BUFFER_BYTES, end)

    def _take(self, reply: Reply, count: int) -> bytes:
        if block := reply.read(count):
            self._position += len(block)
            return block
        self.close()
        end = self._position
        if end < (reply.stop or self.size or 0):
            raise TransientError(f"{self.origin.name}: the body was cut short.")
        if reply.marks_end or self._doubtful_end == end:
            if end < self._prefix_size:
                raise self._changed()
            self.size = end if self.size is None else self.size
        elif end < self._prefix_size:
            raise TransientError(f"{self.origin.name}: the body was cut short.")
        # A body with no length ends just as a cut one does. Only a second answer that ends there too settles it.
        self._doubtful_end = end
        return b""

    def _connect(self, offset: int, count: int) -> Reply:
        self.close()
        if offset != self._position:
            self._run_start = offset
        start, stop = offset, None
        if 0 < offset == self._prefix_size and not (self.version or self._checked):
            start = 0
        elif self._lazy:
            stop = offset + max(count, BUFFER_BYTES, min(offset - self._run_start, MAX_RANGE_BYTES))
        elif not (self._checked or self.connections):
            # The answer to a range states the size twice, which exposes a Content-Length that is too small.
            stop = TO_THE_END
        self._reply = reply = self.origin.get(start, stop, self.version)
        self.connections += 1
        is_empty = reply.start == reply.stop
        if (self.version and reply.version != self.version and not (is_empty and reply.version is None)) or (
            None not in (self.size, reply.size) and self.size != reply.size
        ):
            raise self._changed()
        if reply.size is not None and reply.size < self._prefix_size:
            raise self._changed()
        if not offset:
            self.version = reply.version
        self.size = self.size if reply.size is None else reply.size
        self._position = reply.start
        self._ignores_ranges = reply.start < start or (stop is not None and (reply.stop or stop + 1) > stop)
        return reply

    def _changed(self) -> ChangedError:
        return ChangedError(f"{self.origin.name}: the file changed while it was being read.")
