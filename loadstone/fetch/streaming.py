"""Read a remote file without keeping it."""

from collections.abc import Sequence
from typing import BinaryIO

from loadstone.errors import ChecksumError, DownloadError
from loadstone.fetch.identity import Identity, algorithm_of, check_digest, describe, new_hasher
from loadstone.fetch.origins import Origin
from loadstone.fetch.remote import Remote
from loadstone.fetch.streams import BLOCK_BYTES, BUFFER_BYTES, Window, buffered
from loadstone.fetch.transfer import failure, refuse_web_page
from loadstone.plan import Resource


class Streamed:
    """One version of a file at one origin. Its head is kept, so that telling its format takes no more requests."""

    def __init__(self, origin: Origin, resource: Resource, expected: Identity | None) -> None:
        self.origin = origin
        self.expected = expected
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
            _Reader(self).read_at(0, BUFFER_BYTES)
        elif not expected or expected.size is None:
            refuse_web_page(origin, resource, self.head)

    def open(self) -> BinaryIO:
        reader = _Reader(self)
        return buffered(Window(reader.read_at, reader.size, reader.remote.close))

    def least_size(self) -> int:
        return self.size or self.furthest


class _Reader:
    """Checks the digest on reaching the end with nothing skipped, before it hands out the last bytes."""

    def __init__(self, file: Streamed) -> None:
        self._file = file
        self.remote = Remote(file.origin, file.expected is not None, lazy=True, version=file.version, size=file.size)
        self.remote.skip_known(file.head)
        self._hasher = new_hasher(algorithm_of(file.expected.digest)) if file.expected else None
        self._hashed = 0

    def read_at(self, offset: int, count: int) -> bytes:
        file = self._file
        block = file.head[offset : offset + count] or self.remote.read_at(offset, count)
        file.furthest = max(file.furthest, offset + len(block))
        if self._hasher and file.expected and offset <= self._hashed <= offset + len(block):
            self._hasher.update(block[self._hashed - offset :])
            self._hashed = offset + len(block)
            if self._hashed == self.remote.size:
                found = f"{algorithm_of(file.expected.digest)}:{self._hasher.hexdigest()}"
                check_digest(file.origin.name, file.expected, Identity(found, self._hashed))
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
