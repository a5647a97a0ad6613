"""A shuffle buffer: each row that comes in takes a random slot, and the row that was there goes out.

The slot depends only on the row's number. So a state need not hold the buffer: reading again from the oldest row in
it, and giving out nothing, fills it just as it was.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from loadstone.dataset.iterable.pieces import START, Piece, Position, joined
from loadstone.dataset.iterable.stream import Local, Reading, Share, Stream
from loadstone.dataset.views.table import Indices

EMPTY = -1


@dataclass(frozen=True, eq=False)
class Shuffled(Local):
    seed: int
    has_own_seed: bool
    size: int
    width: int
    """How many shards feed the buffer at once."""
    shares: tuple[int, ...] = ()
    """So that readers of equal shards do not shuffle in step."""

    @property
    def drawn_seeds(self) -> list[int]:
        return super().drawn_seeds + ([] if self.has_own_seed else [self.seed])

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.has_own_seed and self.seed, self.size, self.width, self.shares

    def divided(self, share: Share) -> Stream:
        return replace(self, upstream=self.upstream.divided(share), shares=(*self.shares, share.at))

    def shuffled(self, random: np.random.Generator, width: int) -> Stream:
        return self

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        position, first, given = state or (START, 0, 0)
        seed = reading.seeds.get(self.seed, self.seed)
        for_shards, for_slots, for_rest = np.random.SeedSequence([seed, reading.epoch, *self.shares]).spawn(3)
        cursor = self.upstream.shuffled(np.random.default_rng(for_shards), self.width).cursor(position, reading)
        buffer = _Buffer(self.size, np.random.PCG64(for_slots).advance(first), first, position)
        # Each exchange copies the buffer, so it takes in a good part of one.
        while piece := cursor.take(cursor.available(self.size // 2 + 1)):
            state = *buffer.origin, max(buffer.seen, given)
            yield buffer.exchange(piece, given).at(state)
        if buffer.rows:
            order = np.random.default_rng(for_rest).permutation(buffer.rows.rows)
            yield buffer.rows.taken(order).at((*buffer.origin, buffer.seen))


class _Buffer:
    def __init__(self, size: int, draws: np.random.BitGenerator, seen: int, position: Position) -> None:
        self._size, self._draws, self.seen = size, draws, seen
        self._numbers: Indices = np.empty(0, np.int64)
        """The number of the row in each slot."""
        self._origins = deque([(position, seen)])
        self.rows: Piece | None = None
        """Those of the slots that are not empty, in order."""

    @property
    def origin(self) -> tuple[Position, int]:
        """The position and number of a row that came no later than any in the buffer."""
        return self._origins[0]

    def exchange(self, piece: Piece, given: int) -> Piece:
        """Put in these rows, for those that they displace. What rows numbered below `given` displace is dropped."""
        numbers = np.arange(self.seen, self.seen + piece.rows)
        drawn = (self._draws.random_raw(piece.rows) % self._size).astype(np.int64)
        slots = np.where(numbers < self._size, numbers, drawn)
        self._origins.append((piece.position, self.seen))
        self.seen += piece.rows
        held = np.append(self._numbers, np.full(min(self._size, self.seen) - len(self._numbers), EMPTY))
        places = np.where(held == EMPTY, EMPTY, np.cumsum(held != EMPTY) - 1)
        pool = joined([self.rows, piece] if self.rows else [piece])
        pool = pool._replace(table=pool.table.combine_chunks())
        displaced = _put(places, slots, pool.rows - piece.rows)
        np.maximum.at(held, slots, numbers)
        self._numbers, self.rows, oldest = held, pool.taken(places[places != EMPTY]), held.min()
        while len(self._origins) > 1 and self._origins[1][1] <= oldest:
            self._origins.popleft()
        return pool.taken(displaced[(displaced != EMPTY) & (numbers >= given)])


def _put(places: Indices, slots: Indices, first: int) -> Indices:
    """Put `first`, `first + 1`, ... in these slots of `places`, one after another. Gives what each displaces."""
    order = np.argsort(slots.astype(np.min_scalar_type(len(places))), kind="stable")
    ordered = slots[order]
    is_first = np.diff(ordered, prepend=EMPTY) != 0
    is_last = np.roll(is_first, -1)
    displaced = np.empty_like(slots)
    displaced[order] = np.where(is_first, places[ordered], first + np.roll(order, 1))
    places[ordered[is_last]] = first + order[is_last]
    return displaced
