"""Cut text files into arrays of lines, paragraphs or documents, a block at a time."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from loadstone.builders.common.blocks import Block, after_last_line, check_utf8, line_blocks
from loadstone.features.buffers import texts_in
from loadstone.fetch.file import File
from loadstone.threads import ordered_map


def lines(file: File, encoding: str | None, keep_ends: bool) -> Iterator[pa.Array]:
    """The lines that LF, CRLF or CR end."""
    return _split(file, encoding, after_last_line, lambda block: _lines(_with_feeds(block.data), keep_ends))


def sentences(file: File, encoding: str | None) -> Iterator[pa.Array]:
    """The lines that LF or CRLF end. Corpora have lone CRs inside sentences, so those end lines only without any LF."""

    def split(block: Block) -> pa.Array:
        data = block.data
        if b"\r" in data:
            data = data.replace(b"\r\n" if block.offset or b"\n" in data else b"\r", b"\n")
        return _lines(data, keep_ends=False)

    return _split(file, encoding, lambda data, start: data.rfind(b"\n", start) + 1, split)


def paragraphs(file: File, encoding: str | None) -> Iterator[pa.Array]:
    """What lies between each two line ends in a row, unless it is empty."""
    import pyarrow.compute as pc

    def split(block: Block) -> pa.Array:
        pieces = pc.split_pattern(_whole(block.data), "\n\n").values
        return pieces.filter(pc.binary_length(pieces).cast(pa.bool_()))

    return _split(file, encoding, _before_last_gap, split)


def document(file: File, encoding: str | None) -> Iterator[pa.Array]:
    """The whole file as one value, even when it is empty."""
    whole = _split(file, encoding, lambda data, start: 0, lambda block: _whole(block.data))
    yield from list(whole) or [_whole(bytearray())]


def _split(
    file: File, encoding: str | None, cut: Callable[[bytearray, int], int], split: Callable[[Block], pa.Array]
) -> Iterator[pa.Array]:
    def convert(block: Block) -> pa.Array:
        check_utf8(file, encoding, block)
        return split(block)

    return ordered_map(convert, line_blocks(file, encoding, cut=cut))


def _before_last_gap(data: bytearray, start: int) -> int:
    """Where the last run of two or more line ends begins, or 0. A run is never divided between blocks."""
    found = 0
    for pair in (b"\n\n", b"\n\r", b"\r\r"):
        found = max(found, data.rfind(pair, max(start - 1, found)))
    return len(data[:found].rstrip(b"\r\n"))


def _with_feeds(data: bytearray) -> bytearray:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _whole(data: bytearray) -> pa.Array:
    data = _with_feeds(data)
    return texts_in(data, np.array([0, len(data)], np.int32))


def _lines(data: bytearray, keep_ends: bool) -> pa.Array:
    feeds = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    offsets = np.zeros(len(feeds) + 1 + (not data.endswith(b"\n")), np.int32)
    if keep_ends:
        offsets[1 : len(feeds) + 1] = feeds + 1
    else:
        offsets[1 : len(feeds) + 1] = feeds - np.arange(len(feeds))
        data = data.replace(b"\n", b"")
    offsets[-1] = len(data)
    return texts_in(data, offsets)
