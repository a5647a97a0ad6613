"""Find the structure of JSON text without parsing it, with vector operations and in bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Small enough for the temporary arrays to stay in the processor's cache.
WINDOW = 256 << 10
QUOTE, COMMA, BACKSLASH, OPEN_BRACE, CLOSE_BRACE = b'",\\{}'
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"{[")], _STEPS[list(b"}]")] = 1, -1

Positions = NDArray[np.intp]


class Marks(NamedTuple):
    """The brackets and commas outside strings, and the quotes that close strings."""

    positions: Positions
    kinds: NDArray[np.uint8]
    depths: NDArray[np.int64]
    """How many brackets are open after each mark."""

    def commas(self) -> Positions:
        """The commas between outermost values."""
        return self.positions.compress((self.depths == 0) & (self.kinds == COMMA))

    def ends(self) -> Positions:
        """Where the outermost arrays, objects and strings end."""
        return (self.positions + 1).compress((self.depths <= 0) & (self.kinds != COMMA))

    def first(self, where: NDArray[np.bool_]) -> int | None:
        return int(self.positions[where.argmax()]) if where.any() else None


class Scanner:
    """Scans consecutive windows of a text, which must begin outside any string."""

    def __init__(self) -> None:
        self.depth = 0
        self.in_string = False
        self.escaping = False

    def scan(self, data: bytes | bytearray, start: int) -> Marks:
        """The marks in the window of `data` that begins at `start`."""
        text = np.frombuffer(data, np.uint8)[start : start + WINDOW]
        as_braces = text | 0x20
        found = (as_braces == OPEN_BRACE) | (as_braces == CLOSE_BRACE) | (text == QUOTE) | (text == COMMA)
        found[self._escaped(text)] = False
        positions = np.flatnonzero(found)
        kinds = text.take(positions)
        outside = np.logical_xor.accumulate(kinds == QUOTE) == self.in_string
        positions, kinds = positions.compress(outside), kinds.compress(outside)
        depths = _STEPS.take(kinds).cumsum(dtype=np.int64) + self.depth
        self.in_string = not outside[-1] if outside.size else self.in_string
        self.depth = int(depths[-1]) if depths.size else self.depth
        return Marks(positions + start, kinds, depths)

    def _escaped(self, text: NDArray[np.uint8]) -> Positions:
        """The bytes that follow the first, third, fifth... backslash of a run."""
        slashes = np.flatnonzero(text == BACKSLASH)
        if self.escaping:
            slashes = np.concatenate(([-1], slashes))
        if not slashes.size:
            return slashes
        run_starts = np.maximum.accumulate(np.where(np.diff(slashes, prepend=-3) == 1, -1, slashes))
        escaped: Positions = slashes[(slashes - run_starts) & 1 == 0] + 1
        self.escaping = bool(escaped[-1] == text.size)
        return escaped[:-1] if self.escaping else escaped


def scan(data: bytes | bytearray) -> Iterator[Marks]:
    """The marks of a whole text, a window at a time."""
    scanner = Scanner()
    return (scanner.scan(data, start) for start in range(0, len(data), WINDOW))
