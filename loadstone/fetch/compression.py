"""Undo gzip, bzip2, xz and zstd, told by their first bytes and not by a file's name."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from loadstone.errors import DataError, LimitError, LoadstoneError
from loadstone.fetch.streams import (
    BLOCK_BYTES,
    BUFFER_BYTES,
    Blocks,
    BlockStream,
    Opener,
    blocks_of,
    buffered,
    read_ahead,
)
from loadstone.threads import thread_count

FREE_EXPANSION_BYTES = 1 << 30
MAX_EXPANSION_RATIO = 500
XZ_MEMORY_BYTES = 2 << 30

_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
_SUFFIXES = {
    "gz": b"\x1f\x8b",
    "tgz": b"\x1f\x8b",
    "bz2": b"BZh91AY&SY",
    "xz": b"\xfd7zXZ\0",
    "zst": b"\x28\xb5\x2f\xfd",
}


class Budget:
    """How much one input may expand, over all of its levels and members."""

    def __init__(self, name: str, size: Callable[[], int]) -> None:
        self._name = name
        self._size = size
        self._spent = 0

    def spend(self, count: int) -> None:
        self._spent += count
        if self._spent > FREE_EXPANSION_BYTES and self._spent > MAX_EXPANSION_RATIO * self._size():
            raise LimitError(
                f"{self._name} has {self._size():,} bytes and expands to over {MAX_EXPANSION_RATIO} times as many, "
                "which is the limit. If you trust it, unpack it and load the files inside."
            )


def codec_of(name: str, head: bytes, suffix: str) -> str | None:
    if match := _MAGIC.match(head):
        return match.lastgroup
    if suffix in _SUFFIXES and _SUFFIXES[suffix].startswith(re.sub(rb"^BZh\d", b"BZh9", head)):
        raise damaged(name, f"it has only {len(head)} bytes")
    return None


def damaged(name: str, cause: object) -> DataError:
    return DataError(f"{name} is cut short or damaged ({str(cause).rstrip('.')}). Get a complete copy of it.")


def decompressing(name: str, codec: str, opener: Opener, budget: Budget) -> Opener:
    """An opener of the decompressed bytes."""
    furthest = 0

    def blocks() -> Blocks:
        nonlocal furthest
        position = 0
        for block in explained(name, _decompressed(codec, opener)):
            position += len(block)
            if position > furthest:
                budget.spend(position - furthest)
                furthest = position
            yield block

    return lambda: buffered(BlockStream(read_ahead(blocks())))


def _decompressed(codec: str, opener: Opener) -> Blocks:
    given = 0
    if codec == "bzip2" and thread_count() > 1:
        from loadstone.fetch.bzip2 import IrregularError, decompress_on_threads

        with suppress(IrregularError), opener() as stream:
            for block in decompress_on_threads(blocks_of(stream)):
                given += len(block)
                yield block
            return
    with opener() as stream:
        for block in decompress(codec, stream):
            if len(block) > given:
                yield block[given:]
            given = max(given - len(block), 0)


def explained(name: str, blocks: Blocks) -> Blocks:
    """Name the file in a decompressor's errors, for which each library has classes of its own."""
    try:
        yield from blocks
    except LoadstoneError, MemoryError:
        raise
    except Exception as error:
        raise damaged(name, error) from error


def decompress(codec: str, stream: BinaryIO) -> Blocks:
    if codec == "zstd":
        import pyarrow as pa

        return blocks_of(pa.CompressedInputStream(stream, "zstd"))
    return _concatenated(codec, blocks_of(stream))


def _concatenated(codec: str, source: Blocks) -> Blocks:
    # Not BZ2File or LZMAFile, which take a damaged second stream for the end of the file.
    data = next(source, b"")
    size = BUFFER_BYTES
    while data:
        decompressor = _decompressor(codec)
        while not decompressor.eof:
            block = decompressor.decompress(data, size)
            data = b""
            if block:
                yield block
                size = min(2 * size, BLOCK_BYTES)
            elif not decompressor.eof and not (data := next(source, b"")):
                raise EOFError(f"the {codec} data ends before its end marker")
        data = decompressor.unused_data.lstrip(b"\0")
        while not data and (padding := next(source, b"")):
            data = padding.lstrip(b"\0")


def _decompressor(codec: str) -> Any:
    if codec == "gzip":
        from isal import igzip_lib

        return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    if codec == "bzip2":
        import bz2

        return bz2.BZ2Decompressor()
    import lzma

    return lzma.LZMADecompressor(lzma.FORMAT_XZ, XZ_MEMORY_BYTES)
