"""The interface of a stream, and the streams that only choose among another's rows.

A stream is an immutable description. From a position it always gives the same rows, however they are cut into
pieces. That is what makes a resume exact: nothing but positions is ever saved.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from loadstone.dataset.iterable.pieces import START, Cursor, Piece, Position, after
from loadstone.features import Features


@dataclass(frozen=True)
class Reading:
    """What all the streams in a tree share during one pass."""

    epoch: int = 0
    seeds: Mapping[int, int] = field(default_factory=dict)
    """What stands for each of the `drawn_seeds`: in a resumed pass, those that its first process drew."""
    unchecked: list[str] = field(default_factory=list)
    """The files that have given rows, but have not been read to their ends."""
    heads: dict[object, Any] = field(default_factory=dict)
    """What each source has read ahead. It goes with the pass, so a later one sees the files as they are then."""


class Share(NamedTuple):
    """One of `parts` shares, which together have each row once."""

    at: int
    parts: int
    contiguous: bool = False
    is_worker: bool = False
    run: int = 1
    """How many neighbouring rows must stay together, for the sake of a batch."""


class Stream:
    @property
    def inputs(self) -> tuple[Stream, ...]:
        return ()

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        """The rows from one of this stream's own states on. None is the start."""
        raise NotImplementedError

    def read(self, position: Position, reading: Reading) -> Iterator[Piece]:
        state, skip = position
        yield from after(skip, self._pieces(state, reading))

    def cursor(self, position: Position, reading: Reading) -> Cursor:
        return Cursor(self.read(position, reading), position)

    @property
    def features(self) -> Features:
        return self.inputs[0].features

    @property
    def is_typed(self) -> bool:
        """Whether `features` needs no reading."""
        return all(each.is_typed for each in self.inputs)

    @property
    def drawn_seeds(self) -> list[int]:
        """The seeds that the user did not give, and that another process would therefore not share."""
        return [seed for each in self.inputs for seed in each.drawn_seeds]

    @property
    def length(self) -> int | None:
        """The number of rows, where the description tells it."""
        return None

    def count(self) -> int:
        return sum(piece.rows for piece in self.read(START, Reading())) if self.length is None else self.length

    @property
    def num_shards(self) -> int:
        """Among how many readers the rows can be divided with none reading another's."""
        return 1

    @property
    def settings(self) -> tuple[Any, ...]:
        """JSON values that give this stream's states their meaning."""
        return ()

    @cached_property
    def outline(self) -> list[Any]:
        return [type(self).__name__, self.settings, [each.outline for each in self.inputs]]

    def divided(self, share: Share) -> Stream:
        """A share of the rows. Where positions count, as in a `take`, each reader must go through all of them."""
        return self.strided(share)

    def shuffled(self, random: np.random.Generator, width: int) -> Stream:
        """The same rows, with the shards in a random order and up to `width` of them read side by side."""
        return self

    def strided(self, share: Share) -> Stream:
        return self if share.parts == 1 else self.chosen(partial(Strided, share=share))

    def sliced(self, start: int, stop: int | None, epoch: int = 0) -> Stream:
        return self.chosen(lambda stream: stream._sliced(start, stop, epoch))

    def _sliced(self, start: int, stop: int | None, epoch: int) -> Stream:
        return Sliced(self, start, stop, epoch)

    def chosen(self, choose: Callable[[Stream], Stream]) -> Stream:
        """`choose(self)`, which goes by position alone. So it may be done first, before work on single rows."""
        return choose(self)


@dataclass(frozen=True, eq=False)
class Step(Stream):
    """Works on the rows of one other stream."""

    upstream: Stream

    @property
    def inputs(self) -> tuple[Stream, ...]:
        return (self.upstream,)


class Local(Step):
    """A step that works as well on each shard apart, in any order."""

    @property
    def num_shards(self) -> int:
        return self.upstream.num_shards

    def divided(self, share: Share) -> Stream:
        return replace(self, upstream=self.upstream.divided(share))

    def shuffled(self, random: np.random.Generator, width: int) -> Stream:
        return replace(self, upstream=self.upstream.shuffled(random, width))


class RowWise(Local):
    """A step that gives one row for each, and looks at no other."""

    @property
    def length(self) -> int | None:
        return self.upstream.length

    def chosen(self, choose: Callable[[Stream], Stream]) -> Stream:
        return replace(self, upstream=self.upstream.chosen(choose))


@dataclass(frozen=True, eq=False)
class Strided(Step):
    share: Share

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.share.at, self.share.parts, self.share.run

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        position, seen = state or (START, 0)
        for piece in self.upstream.read(position, reading):
            mine = np.arange(seen, seen + piece.rows) // self.share.run % self.share.parts == self.share.at
            yield piece.taken(np.flatnonzero(mine)).at((piece.position, seen))
            seen += piece.rows


@dataclass(frozen=True, eq=False)
class Sliced(Step):
    start: int
    stop: int | None
    epoch: int
    """Fixed, or a `take` for testing and a `skip` for training would overlap once the latter is shuffled anew."""

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.start, self.stop, self.epoch

    @property
    def length(self) -> int | None:
        return None if self.upstream.length is None else len(range(self.upstream.length)[self.start : self.stop])

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        position, seen = state or (START, 0)
        pieces = self.upstream.read(position, replace(reading, epoch=self.epoch))
        while (self.stop is None or seen < self.stop) and (piece := next(pieces, None)):
            kept = piece.cut(max(self.start - seen, 0), None if self.stop is None else self.stop - seen)
            yield kept.at((kept.position, seen + kept.skip - piece.skip))
            seen += piece.rows


@dataclass(frozen=True, eq=False)
class Repeated(Local):
    times: int | None

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        position, first = state or (START, 0)
        for turn in count(first) if self.times is None else range(first, self.times):
            piece = None
            for piece in self.upstream.read(position, reading):
                yield piece.at((piece.position, turn))
            if piece is None and position is START:
                return
            position = START
