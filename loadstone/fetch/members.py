"""List the files in a zip or tar. Nothing is ever extracted, so a member's name is only a name."""

import io
import os
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO, NamedTuple
from zlib import adler32

from loadstone.errors import DataError, LimitError, LoadstoneError
from loadstone.fetch.compression import Budget, damaged, explained
from loadstone.fetch.streams import (
    BUFFER_BYTES,
    Blocks,
    BlockStream,
    Opener,
    ReadAt,
    Window,
    blocks_of,
    buffered,
    read_ahead,
    tail_of,
)

MAX_TAR_HEADER_BYTES = 1 << 20
_ENCRYPTED = 0x1
# The name, size and checksum in the header of a regular file whose name has no prefix.
_PLAIN_FILE = re.compile(rb"(?s)(.{100}).{24}([0-7]{11})[\0 ].{12}([0-7]{6})\0 0.{100}ustar.{83}\0.{166}")


class Member(NamedTuple):
    path: str
    open: Opener | None
    """None for a link, which is never followed."""


def plain_path(path: str) -> str:
    return re.sub(r"^(?:\.?/)+", "", path) if path.startswith((".", "/")) else path


def open_zip(name: str, stream: BinaryIO) -> zipfile.ZipFile:
    try:
        try:
            # Many programs write UTF-8 names without setting the flag that says so.
            return zipfile.ZipFile(stream, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            return zipfile.ZipFile(stream)
    except LoadstoneError:
        raise
    except (zipfile.BadZipFile, NotImplementedError, OSError, ValueError) as error:
        raise damaged(name, "its zip directory cannot be read") from error


def zip_members(name: str, archive: zipfile.ZipFile, budget: Budget) -> Iterator[Member]:
    budget.spend(sum(entry.file_size for entry in archive.infolist()))
    for entry in archive.infolist():
        path = plain_path(entry.filename.replace("\\", "/"))
        is_link = entry.external_attr >> 28 == 0xA
        if path and not path.endswith("/"):
            yield Member(path, None if is_link else partial(_open_zipped, f"{name}/{path}", archive, entry))


def _open_zipped(name: str, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> BinaryIO:
    if entry.flag_bits & _ENCRYPTED:
        raise DataError(f"{name} is protected by a password. Unpack the archive and load the files inside.")

    def blocks() -> Blocks:
        try:
            stream: Any = archive.open(entry)
        except NotImplementedError:
            raise DataError(f"{name} has an unsupported kind of compression. Unpack the archive first.") from None
        yield from blocks_of(stream)

    return buffered(BlockStream(read_ahead(explained(name, blocks()))))


class _Headers(Window):
    """What `tarfile` reads from: it wants whole reads, and would load an extended header of any size."""

    def read(self, size: int = -1) -> bytes:
        if size > MAX_TAR_HEADER_BYTES:
            raise OverflowError
        data = b""
        while len(data) < size and (block := self._read_at(self._position + len(data), size - len(data))):
            data += block
        self._position += len(data)
        return data


def tar_members(name: str, read_at: ReadAt, size: Callable[[], int], budget: Budget) -> Iterator[Member]:
    """Ends only once all of the archive has been read, so that the checksums around it are checked."""
    headers: Any = _Headers(read_at, size)
    start: int | None = 0
    spans: dict[str, tuple[int, int]] = {}
    while start is not None:
        headers.seek(start, os.SEEK_SET)
        try:
            archive: Any = tarfile.TarFile(fileobj=headers)
            for entry in _entries(archive, read_at):
                if entry.issparse():
                    raise DataError(f"{name} holds the sparse file {entry.name!r}. Unpack the archive first.")
                if entry.size < 0:
                    raise damaged(name, f"{entry.name!r} has a negative size")
                path = plain_path(entry.name)
                # A hard link is how tar stores the second of two files that share their bytes.
                if entry.isreg() or (entry.islnk() and plain_path(entry.linkname) in spans):
                    span = (entry.offset_data, entry.size) if entry.isreg() else spans[plain_path(entry.linkname)]
                    spans[path] = span
                    budget.spend(span[1] if entry.islnk() else 0)
                    yield Member(path, partial(_open_slice, f"{name}/{path}", read_at, *span))
                elif entry.issym() or entry.islnk():
                    yield Member(path, None)
        except OverflowError:
            raise LimitError(f"{name} has a header of over {MAX_TAR_HEADER_BYTES:,} bytes, the limit.") from None
        except (tarfile.TarError, RecursionError) as error:
            raise damaged(name, error) from None
        start = _next_archive(name, read_at, archive.offset)


def _entries(archive: Any, read_at: ReadAt) -> Iterator[tarfile.TarInfo]:
    """Plain files are parsed here, in a fifth of the time. `tarfile` has the rest, and all that is damaged."""
    entry = archive.next()
    while entry:
        archive.members.clear()
        yield entry
        header = bytes(read_at(archive.offset, tarfile.BLOCKSIZE))
        if (plain := _PLAIN_FILE.match(header)) and int(plain[3], 8) == _checksum(header) and not archive.pax_headers:
            entry = tarfile.TarInfo(plain[1].partition(b"\0")[0].decode(archive.encoding, archive.errors))
            entry.size, entry.offset_data = int(plain[2], 8), archive.offset + tarfile.BLOCKSIZE
            archive.offset = entry.offset_data + entry.size + -entry.size % tarfile.BLOCKSIZE
        else:
            entry = archive.next()


def _checksum(header: bytes) -> int:
    # The low half of Adler-32 is 1 plus the sum of the bytes, as long as there are at most 256.
    halves = (adler32(header[:148] + b" " * 8 + header[156:256]) & 0xFFFF) + (adler32(header[256:]) & 0xFFFF)
    return halves - 2


def _next_archive(name: str, read_at: ReadAt, offset: int) -> int | None:
    """Where a concatenated archive starts. `tarfile` takes a cut or a damaged header for the end, so check that."""
    zeros = 0
    rest = b""
    for block in tail_of(read_at, offset):
        rest = block.lstrip(b"\0")
        zeros += len(block) - len(rest)
        if rest:
            break
    if zeros < 2 * tarfile.BLOCKSIZE if rest else zeros < tarfile.BLOCKSIZE:
        raise damaged(name, f"there is no tar header or end marker at byte {offset:,}")
    return offset + zeros if rest else None


def _open_slice(name: str, read_at: ReadAt, start: int, size: int) -> BinaryIO:
    if size <= BUFFER_BYTES and len(whole := read_at(start, size)) == size:
        return io.BytesIO(whole)

    def read_slice(offset: int, count: int) -> bytes | memoryview:
        if offset >= size:
            return b""
        if block := read_at(start + offset, min(count, size - offset)):
            return block
        raise damaged(name, f"the archive ends within its {size:,} bytes")

    return buffered(Window(read_slice, lambda: size))
