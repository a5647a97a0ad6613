"""Read a remote file without keeping it."""

import heapq
from collections import deque
from collections.abc import Sequence
from typing import BinaryIO

from loadstone.errors import ChecksumError, DownloadError
from loadstone.fetch.identity import Identity, algorithm_of, check_digest, describe, new_hasher
from loadstone.fetch.origins import Origin
from loadstone.fetch.remote import Remote
from loadstone.fetch.streams import BLOCK_BYTES, BUFFER_BYTES, Window, buffered
from loadstone.fetch.transfer import failure, refuse_web_page
from loadstone.plan import Resource

EARLY_BYTES = 64 << 20
RECENT_BLOCKS = 8


class Streamed:
    """One version of a file at one origin. Its head is kept, so that telling its format takes no more requests."""

    def __init__(self, origin: Origin, resource: Resource, expected: Identity | None) -> None:
        self.origin = origin
        self.expected = expected
        self.furthest_check: _Check | None = None
        remote = Remote(origin, checked=expected is not None, lazy=True)
        self.head = b""
        while len(self.head) < BUFFER_BYTES and (
            block := remote.read_at(len(self.head), BUFFER_BYTES - len(self.head))
        ):
            self.head += block
        remote.close()
        self.version, self.size = remote.version, remote.size
        self.furthest = len(self.head)
        if expected and expected.size is not None and self.size not in (None, expected.size):
            raise ChecksumError(f"{origin.name}: expected {describe(expected)}, but it has {self.size:,} bytes.")
        if expected and self.size == len(self.head):
            self.finish()
        elif not expected or expected.size is None:
            refuse_web_page(origin, resource, self.head)

    def open(self) -> BinaryIO:
        reader = _Reader(self)
        return buffered(Window(reader.read_at, reader.size, reader.remote.close))

    def least_size(self) -> int:
        return self.size or self.furthest

    def finish(self) -> None:
        """Check the digest. A zip or a Parquet file is read in ranges, so this fetches what they left out."""
        reader = _Reader(self)
        check, reader.check = self.furthest_check or reader.check, None
        while check and not check.passed:
            check.add(check.hashed, reader.read_at(check.hashed, BLOCK_BYTES), reader.remote.size)


class _Check:
    """Hashes a file's blocks in order. Those that come early wait their turn, so that they need not come again."""

    def __init__(self, name: str, expected: Identity) -> None:
        self._name, self._expected = name, expected
        self._hasher = new_hasher(algorithm_of(expected.digest))
        self._waiting: list[tuple[int, bytes]] = []
        self._waiting_bytes = self.hashed = 0
        self.passed = False

    def add(self, offset: int, block: bytes, size: int | None) -> None:
        if offset <= self.hashed or self._waiting_bytes < EARLY_BYTES:
            heapq.heappush(self._waiting, (offset, block))
            self._waiting_bytes += len(block)
        while self._waiting and self._waiting[0][0] <= self.hashed:
            offset, block = heapq.heappop(self._waiting)
            self._hasher.update(block[self.hashed - offset :])
            self.hashed = max(self.hashed, offset + len(block))
            self._waiting_bytes -= len(block)
        if self.hashed == size:
            found = f"{algorithm_of(self._expected.digest)}:{self._hasher.hexdigest()}"
            check_digest(self._name, self._expected, Identity(found, self.hashed))
            self.passed = True


class _Reader:
    """Checks the digest on reaching the end with nothing skipped, before it hands out the last bytes."""

    def __init__(self, file: Streamed) -> None:
        self._file = file
        self.remote = Remote(file.origin, file.expected is not None, lazy=True, version=file.version, size=file.size)
        self.remote.skip_known(file.head)
        self.check = _Check(file.origin.name, file.expected) if file.expected else None
        if self.check:
            self.check.add(0, file.head, file.size)
        # A member of a zip is opened twice, and going back for its head would waste the answer in transit.
        self._recent: deque[tuple[int, bytes]] = deque(maxlen=RECENT_BLOCKS)

    def read_at(self, offset: int, count: int) -> bytes:
        file = self._file
        for start, block in ((0, file.head), *self._recent):
            if start <= offset < start + len(block):
                return block[offset - start : offset - start + count]
        block = self.remote.read_at(offset, count)
        self._recent.append((offset, block))
        file.furthest = max(file.furthest, offset + len(block))
        if self.check:
            self.check.add(offset, block, self.remote.size)
            if not file.furthest_check or self.check.hashed >= file.furthest_check.hashed:
                file.furthest_check = self.check
        return block

    def size(self) -> int:
        offset = 0
        while self.remote.size is None:
            offset += len(self.read_at(offset, BLOCK_BYTES))
        self._file.size = self.remote.size
        return self.remote.size


def connect(resource: Resource, expected: Identity | None, origins: Sequence[Origin]) -> Streamed:
    errors = []
    for origin in origins:
        try:
            return Streamed(origin, resource, expected)
        except DownloadError as error:
            errors.append(error)
    raise failure(resource, errors)
