"""Decompress bzip2 on threads. Its blocks are independent, but start at any bit, where only a mark shows them."""

import bz2
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from loadstone.fetch.streams import BLOCK_BYTES, Blocks
from loadstone.threads import ordered_map

_BLOCK, _END = 0x314159265359, 0x177245385090
_MARK_BITS, _CRC_BITS = 48, 32
# The five bytes that a mark fills when it starts at each bit of the byte before them.
_NEEDLES = [(mark, bit, (mark << 8 - bit).to_bytes(7)[1:6]) for mark in (_BLOCK, _END) for bit in range(8)]
_MAX_BLOCK_BYTES = 4 << 20


class IrregularError(Exception):
    """The file is damaged, or its data happens to look like a mark. Reading it in sequence tells which."""


class _Span(NamedTuple):
    """The bits from one mark to the next, as a number."""

    bits: int
    length: int

    def field(self, start: int, count: int) -> int:
        if start + count > self.length:
            raise IrregularError
        return self.bits >> self.length - start - count & (1 << count) - 1


def decompress_on_threads(source: Blocks) -> Blocks:
    blocks = _checked_blocks(_spans(source))
    # The first alone, so that a glance at the head costs little.
    for data in chain(map(_decompressed, islice(blocks, 1)), ordered_map(_decompressed, blocks)):
        # A block of repeated bytes can expand to 45 MB, and readers keep several of ours ahead.
        yield from (data[at : at + BLOCK_BYTES] for at in range(0, len(data), BLOCK_BYTES))


def _spans(source: Blocks) -> Iterator[_Span]:
    data, start = b"", 32
    for more in source:
        searched = max(len(data) - 7, 0)
        data += more
        for stop in sorted(mark for mark in _marks(data, searched) if mark > start):
            yield _span(data, start, stop)
            start = stop
        data, start = data[start // 8 :], start % 8
        if len(data) > _MAX_BLOCK_BYTES:
            raise IrregularError
    # As if another stream followed, so that the last one ends like the others.
    yield _span(data + b"BZh9", start, 8 * len(data) + 32)


def _marks(data: bytes, start: int) -> Iterator[int]:
    for mark, bit, needle in _NEEDLES:
        at = start
        while (at := data.find(needle, at + 1)) > 0:
            if int.from_bytes(data[at - 1 : at + 6]) >> 8 - bit & (1 << _MARK_BITS) - 1 == mark:
                yield 8 * (at - 1) + bit


def _span(data: bytes, start: int, stop: int) -> _Span:
    bits = int.from_bytes(data[start // 8 : (stop + 7) // 8]) >> -stop % 8
    return _Span(bits & (1 << stop - start) - 1, stop - start)


def _checked_blocks(spans: Iterator[_Span]) -> Iterator[_Span]:
    """The spans that are blocks. Each stream's checksum shows that none of its blocks was missed."""
    crc, mark = 0, _BLOCK
    for span in spans:
        mark, own = span.field(0, _MARK_BITS), span.field(_MARK_BITS, _CRC_BITS)
        if mark == _BLOCK:
            crc = (crc << 1 | crc >> 31) & 0xFFFFFFFF ^ own
            yield span
            continue
        after = max(span.length - _MARK_BITS - _CRC_BITS, 0) // 8
        header = span.field(span.length - 8 * after, 8 * after).to_bytes(after)
        if mark != _END or own != crc or not re.fullmatch(rb"BZh[1-9]", header):
            raise IrregularError
        crc = 0
    if mark != _END:
        raise IrregularError


def _decompressed(block: _Span) -> bytes:
    """A block, read as a stream of its own."""
    bits = (block.bits << _MARK_BITS | _END) << _CRC_BITS | block.field(_MARK_BITS, _CRC_BITS)
    count = block.length + _MARK_BITS + _CRC_BITS
    decompressor = bz2.BZ2Decompressor()
    try:
        data = decompressor.decompress(b"BZh9" + (bits << -count % 8).to_bytes((count + 7) // 8))
    except OSError:
        raise IrregularError from None
    if not decompressor.eof or decompressor.unused_data:
        raise IrregularError
    return data
