"""The streams that rows come from: a Plan's parts, a dataset at hand, or a generator."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from itertools import chain, islice
from typing import Any

from loadstone.builders.rows import tables_of
from loadstone.dataset.iterable.pieces import Piece, Position, counting_from
from loadstone.dataset.iterable.pinning import Pin
from loadstone.dataset.iterable.stream import Reading, Share, Stream
from loadstone.dataset.operations.building import check_generator, checked_row, from_table, shards_of
from loadstone.dataset.views.view import View
from loadstone.features import Features, Json
from loadstone.features.infer import observe, settled, unify
from loadstone.plan import Resource
from loadstone.prepare.stream import SourceStream, Typed, Version

HEAD_TABLES = 2
"""Of a generator, which settle its undeclared types: 144 rows, unless they are large."""


def _numbered(tables: Iterable[Typed], first: int = 0) -> Iterator[Piece]:
    for table, features in tables:
        yield Piece(table, features, None, first)
        first += table.num_rows


def _known_of(file: Resource) -> tuple[str, str | None, int | None]:
    """A file's name, digest and size; not its folder, as a job may be resumed on another machine."""
    size = os.path.getsize(file.location) if os.path.isfile(file.location) else file.size
    return os.path.basename(file.location.partition("?")[0]), file.digest, size


@dataclass(frozen=True, eq=False)
class FromPlan(Stream):
    source: SourceStream
    at: int

    @property
    def features(self) -> Features:
        return self.source.features

    @property
    def is_typed(self) -> bool:
        return self.source.plan.features is not None

    @property
    def length(self) -> int | None:
        return self.source.shards[self.at].rows

    def count(self) -> int:
        return self.source.count(self.at)

    @property
    def settings(self) -> tuple[Any, ...]:
        return tuple((*_known_of(each.resource), each.members) for each in self.source.shards[self.at].inputs)

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        """A state is the version of an unlocked remote file, without which a row's number would mean nothing."""
        version, heads = Version(state), reading.heads.setdefault(self.source, {})
        for piece in _numbered(self.source.read(self.at, reading.unchecked, version, heads)):
            yield piece._replace(state=version.mark)


@dataclass(frozen=True, eq=False)
class Viewed(Stream):
    view: View

    @property
    def features(self) -> Features:
        return self.view.features

    @property
    def length(self) -> int:
        return len(self.view)

    @property
    def settings(self) -> tuple[Any, ...]:
        return (len(self.view),)

    def _sliced(self, start: int, stop: int | None, epoch: int) -> Stream:
        return Viewed(self.view.select(range(len(self.view))[start:stop]))

    def read(self, position: Position, reading: Reading) -> Iterator[Piece]:
        rest = self.view.select(range(len(self.view))[position[1] :])
        return _numbered(((rest.read(span), rest.features) for span in rest.spans()), position[1])


@dataclass(frozen=True, eq=False)
class Generated(Stream):
    generator: Callable[..., Iterable[Any]]
    arguments: Mapping[str, Any]
    declared: Features | None
    pin: Pin
    """Shared by the shards of one generator."""

    @property
    def features(self) -> Features:
        if self.pin.features is None:
            next(self._pieces(None, Reading()), None)
        return self.pin.features or Features()

    @property
    def is_typed(self) -> bool:
        return self.declared is not None

    def divided(self, share: Share) -> Stream:
        # Workers are seeded apart, so a generator that draws at random would give each another sequence to divide.
        return (self.sliced(0, 0) if share.at else self) if share.is_worker else self.strided(share)

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        tables = tables_of(map(checked_row, self.generator(**self.arguments)), self.pin.origin, self.declared)
        if self.pin.features is None and (head := list(islice(tables, HEAD_TABLES))):
            self.pin.features = settled(reduce(partial(unify, mixed=Json()), map(observe, head)))
            tables = chain(head, tables)
        first = 0
        for table in tables:
            with counting_from(first):
                piece = self.pin(Piece.of(from_table(table, self.declared)))
            yield piece._replace(skip=first)
            first += piece.rows


def generated(generator: Any, arguments: Mapping[str, Any], declared: Features | None) -> tuple[Stream, ...]:
    """A stream for each item of the arguments that are lists."""
    check_generator(generator)
    pin = Pin("The generator", declared)
    return tuple(Generated(generator, shard, declared, pin) for shard in shards_of(arguments, sys.maxsize))
