"""The stream of a Plan's split."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from loadstone.dataset.iterable.combining import Chained, Shards, alike
from loadstone.dataset.iterable.pieces import START, Piece
from loadstone.dataset.iterable.sources import FromPlan
from loadstone.dataset.iterable.stream import Reading, Step, Stream
from loadstone.plan import Plan
from loadstone.prepare.selection import terms_of
from loadstone.prepare.stream import SourceStream
from loadstone.splits import Slice, expand_all, parse_split


def stream_of(plan: Plan, expression: str, sources: Mapping[str, SourceStream]) -> Stream:
    def of_source(term: Slice) -> Stream:
        source = sources[term.name]
        return _cut(Shards(tuple(FromPlan(source, at) for at in range(len(source.shards)))), term)

    def of_split(term: Slice) -> Stream:
        return _cut(_chained([*map(of_source, expand_all(parse_split(plan.splits[term.name]), sources))]), term)

    return _chained([*map(of_split, terms_of(plan, expression))])


def _chained(streams: Sequence[Stream]) -> Stream:
    return streams[0] if len(streams) == 1 else Chained(alike(streams))


def _cut(stream: Stream, term: Slice) -> Stream:
    if term.start is None and term.stop is None:
        return stream
    if not term.percent and min(term.start or 0, term.stop or 0) >= 0:
        return stream.sliced(term.start or 0, term.stop)
    counted = Counted(stream, term)
    return counted if stream.length is None else counted.slice


@dataclass(frozen=True, eq=False)
class Counted(Step):
    """A slice in percent, or from the end. Where no lock has the number of rows, a first pass counts them."""

    term: Slice

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.term

    @cached_property
    def slice(self) -> Stream:
        rows = self.term.rows(total := self.upstream.count())
        # An open end lets the last file be read to its own, and so be checked.
        return self.upstream.sliced(rows.start, None if rows.stop == total else rows.stop)

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        return (piece.at(piece.position) for piece in self.slice.read(state or START, reading))
