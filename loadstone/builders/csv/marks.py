"""Where a block's separators, quotes and line ends stand."""

import numpy as np

LF, CR = b"\n\r"

# Small enough for the masks to stay in the processor's cache.
_STEP = 1 << 20


def positions(codes: np.ndarray, marks: bytes) -> np.ndarray:
    """Where any of some rare bytes stands. NumPy is slow to skip false values, so it gets them eight at a time."""
    packed = np.empty((len(codes) + 7) // 8, np.uint8)
    for start in range(0, len(codes), _STEP):
        piece = codes[start : start + _STEP]
        found = piece == marks[0]
        for mark in marks[1:]:
            found |= piece == mark
        packed[start // 8 : (start + _STEP) // 8] = np.packbits(found, bitorder="little")
    octets = np.flatnonzero(packed != 0)
    bits = np.flatnonzero(np.unpackbits(packed[octets], bitorder="little").view(bool))
    return np.asarray(octets[bits >> 3] << 3 | bits & 7)


def only_wrap(codes: np.ndarray, quotes: np.ndarray, separator: int) -> bool:
    """Whether the quotes at these positions only open and close cells, or are doubled in them."""
    may_touch = np.zeros(256, bool)
    may_touch[[separator, LF, CR, *codes[quotes[:1]]]] = True
    outside = quotes - 1
    outside[1::2] += 2
    return bool(may_touch.take(codes.take(outside, mode="clip")).all())


def is_grid(ends_row: np.ndarray, width: int) -> bool:
    """Whether all rows have `width` cells, given which cells end one."""
    return np.count_nonzero(ends_row) * width == len(ends_row) and bool(ends_row[width - 1 :: width].all())
