"""Several streams as one: end to end, in turns, or side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from loadstone.dataset.combine import side_by_side, turns
from loadstone.dataset.iterable.pieces import FIRST_ROWS, START, Piece, Position, gathered, joined
from loadstone.dataset.iterable.pinning import Pin
from loadstone.dataset.iterable.stream import Reading, RowWise, Share, Stream
from loadstone.dataset.operations.sampling import shard_rows
from loadstone.dataset.operations.stacking import common_features
from loadstone.dataset.views.table import Indices
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError
from loadstone.features import Features


@dataclass(frozen=True, eq=False)
class Several(Stream):
    streams: tuple[Stream, ...]

    @property
    def inputs(self) -> tuple[Stream, ...]:
        return self.streams


class Chained(Several):
    """Streams of the same features, end to end."""

    @property
    def features(self) -> Features:
        """A generator's shard that yields nothing has none."""
        return next(filter(None, (stream.features for stream in self.streams)), Features())

    @cached_property
    def length(self) -> int | None:
        lengths = [stream.length for stream in self.streams]
        return None if None in lengths else sum(filter(None, lengths))

    def count(self) -> int:
        return sum(stream.count() for stream in self.streams)

    @property
    def num_shards(self) -> int:
        return min(stream.num_shards for stream in self.streams)

    def divided(self, share: Share) -> Stream:
        return Chained(tuple(stream.divided(share) for stream in self.streams))

    def shuffled(self, random: np.random.Generator, width: int) -> Stream:
        lanes = min(width, len(self.streams))
        streams = [self.streams[at].shuffled(random, width // lanes) for at in random.permutation(len(self.streams))]
        chains = tuple(Chained(tuple(streams[lane::lanes])) for lane in range(lanes))
        return Interleaved(chains, None, 0, "all_exhausted_without_replacement") if lanes > 1 else chains[0]

    def _sliced(self, start: int, stop: int | None, epoch: int) -> Stream:
        """Where the lengths are known, the streams outside the slice are never opened."""
        if self.length is None:
            return super()._sliced(start, stop, epoch)
        kept, wanted = [], range(self.length)[start:stop]
        start, stop = wanted.start, wanted.stop
        for stream in self.streams:
            length = stream.count()
            if rows := range(max(start, 0), min(stop, length)):
                kept.append(stream if len(rows) == length else stream.sliced(rows.start, rows.stop, epoch))
            start, stop = start - length, stop - length
        return type(self)(tuple(kept or [self.streams[0].sliced(0, 0)]))

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        position, first = state or (START, 0)
        for at in range(first, len(self.streams)):
            for piece in self.streams[at].read(position if at == first else START, reading):
                yield piece.at((piece.position, at))


class Shards(Chained):
    """The files of a source, or the like: a reader gets whole ones, as long as there are enough."""

    @property
    def num_shards(self) -> int:
        return len(self.streams)

    def divided(self, share: Share) -> Stream:
        count = len(self.streams)
        if count >= share.parts:
            return Shards(tuple(self.streams[at] for at in shard_rows(count, share.parts, share.at, share.contiguous)))
        readers = range(share.at % count, share.parts, count)
        return self.streams[share.at % count].divided(share._replace(at=share.at // count, parts=len(readers)))

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        """Files on a server are not fetched before their rows are wanted."""
        return gathered(super()._pieces(state, reading), lambda: not reading.unchecked)


@dataclass(frozen=True, eq=False)
class Conformed(RowWise):
    """A stream with the columns of all its `peers`, itself among them."""

    peers: tuple[Stream, ...]

    @cached_property
    def features(self) -> Features:
        return common_features(peer.features for peer in self.peers)

    @property
    def is_typed(self) -> bool:
        return all(peer.is_typed for peer in self.peers)

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        pin = Pin("One of the combined streams", self.features)
        return (pin(piece).at(piece.position) for piece in self.upstream.read(state or START, reading))


def alike(streams: Sequence[Stream]) -> tuple[Stream, ...]:
    peers = tuple(streams)
    conformed = tuple(Conformed(stream, peers) for stream in peers)
    if conformed[0].is_typed:
        _ = conformed[0].features  # A clash shows now, and not at the first row.
    return conformed


class _Source:
    """One of the streams of an interleaving, during one pass."""

    def __init__(self, stream: Stream, reading: Reading, again: bool, position: Position, ended: bool) -> None:
        self._stream, self._reading, self._again = stream, reading, again
        self.cursor, self.ended = stream.cursor(position, reading), ended
        """`ended` says that it has given its last row at least once."""

    def take(self, places: Indices) -> tuple[list[Piece], int | None]:
        """A row for each of these turns, while there are any; and, if the last row is among them, the turn after it."""
        pieces, done, end = [], 0, None
        while True:
            if piece := self.cursor.take(len(places) - done):
                pieces.append(piece)
                done += piece.rows
            if not self.ended and not self.cursor.available():
                self.ended, end = True, int(places[done - 1]) + 1 if done else 0
            if done == len(places) or not self._again:
                return pieces, end
            self.cursor = self._stream.cursor(START, self._reading)
            self._again = self.cursor.available() > 0


@dataclass(frozen=True, eq=False)
class Interleaved(Several):
    """The very rows that `interleave_datasets` gives for datasets at hand, though no length is known."""

    probabilities: tuple[float, ...] | None
    seed: int
    strategy: str
    has_own_seed: bool = True

    @property
    def drawn_seeds(self) -> list[int]:
        return super().drawn_seeds + ([] if self.has_own_seed else [self.seed])

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.probabilities, self.has_own_seed and self.seed, self.strategy

    @property
    def num_shards(self) -> int:
        return min(stream.num_shards for stream in self.streams)

    def divided(self, share: Share) -> Stream:
        # Where the mix stops depends on all of its rows, and the number of workers must not change that.
        if share.is_worker and self.strategy != "all_exhausted_without_replacement":
            return self.strided(share)
        return replace(self, streams=tuple(stream.divided(share) for stream in self.streams))

    def shuffled(self, random: np.random.Generator, width: int) -> Stream:
        each = max(1, width // len(self.streams))
        return replace(self, streams=tuple(stream.shuffled(random, each) for stream in self.streams))

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        drawn = [at for at in range(len(self.streams)) if not self.probabilities or self.probabilities[at]]
        turn, places = state or (0, [(START, False)] * len(drawn))
        again, size = self.strategy == "all_exhausted", FIRST_ROWS
        sources = {at: _Source(self.streams[at], reading, again, *p) for at, p in zip(drawn, places, strict=True)}
        enough = any if self.strategy == "first_exhausted" else all
        while not enough(source.ended for source in sources.values()):
            state = turn, [(source.cursor.position, source.ended) for source in sources.values()]
            draws: Any = np.random.PCG64([reading.seeds.get(self.seed, self.seed), reading.epoch]).advance(turn)
            block = next(turns(len(self.streams), self.probabilities, draws, size))
            rows, pieces, ends = _rows_for(block, sources)
            if enough(source.ended for source in sources.values()):
                end = min(ends) if enough is any else max(ends)
                rows = rows[: end if self.probabilities else end + -end % len(self.streams)]
            turn += len(block)
            if pieces:
                piece = joined(pieces).taken(rows[rows >= 0])
                yield piece.at(state)
                size = piece.next_size(size)


def _rows_for(block: Indices, sources: dict[int, _Source]) -> tuple[Indices, list[Piece], list[int]]:
    """For each turn its row among the pieces, or -1; the pieces; and the turns at which sources ran out."""
    rows, pieces, ends, first = np.full(len(block), -1), list[Piece](), [], 0
    for at, source in sources.items():
        places = np.flatnonzero(block == at)
        taken, end = source.take(places)
        count = sum(piece.rows for piece in taken)
        rows[places[:count]] = np.arange(first, first + count)
        pieces += taken
        ends += [] if end is None else [end]
        first += count
    return rows, pieces, ends


class Zipped(Several):
    """The columns of streams of one length."""

    @property
    def features(self) -> Features:
        return side_by_side([View.of(stream.features, []) for stream in self.streams]).features

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        positions = state or [START] * len(self.streams)
        cursors = [stream.cursor(position, reading) for stream, position in zip(self.streams, positions, strict=True)]
        while any(counts := [cursor.available() for cursor in cursors]):
            if not all(counts):
                raise UsageError("Columns side by side need the same number of rows, but one stream ends early.")
            pieces = [piece for cursor in cursors if (piece := cursor.take(min(counts)))]
            whole = Piece.of(side_by_side([piece.view for piece in pieces]), [piece.position for piece in pieces])
            yield whole._replace(objects={name: each for piece in pieces for name, each in piece.objects.items()})
