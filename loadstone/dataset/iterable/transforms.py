"""Streams that change rows. The work on each piece is done by the same code as for a Dataset."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from loadstone.dataset.arguments import column_names
from loadstone.dataset.dataset import Dataset
from loadstone.dataset.iterable.pieces import FIRST_ROWS, START, Cursor, Piece, counting_from
from loadstone.dataset.iterable.pinning import Pin
from loadstone.dataset.iterable.storing import all_stored, stored
from loadstone.dataset.iterable.stream import Local, Reading, RowWise, Share, Step, Stream
from loadstone.dataset.mapping.apply import Call, map_table, mask
from loadstone.dataset.mapping.lazy import Input
from loadstone.dataset.mapping.objects import Objects
from loadstone.dataset.operations.reshaping import batched
from loadstone.dataset.views.view import READ_BYTES, View
from loadstone.features import ArrayND, ClassLabel, Feature, Features, List, Value
from loadstone.features.media import has_media

# Of the rows that a function gets one by one: few enough for the processor's cache and, where they hold lists or dicts,
# to be freed before the garbage collector looks at them.
FLAT_BYTES = 1 << 20
NESTED_BYTES = 256 << 10
_FLAT = frozenset({Value, ClassLabel})


@dataclass(frozen=True, eq=False)
class Each(RowWise):
    """A verb of Dataset that changes columns and keeps the rows."""

    verb: Callable[[Dataset], Dataset]
    new_names: Mapping[str, str] | None
    """Given if the verb only picks or renames columns."""

    @cached_property
    def features(self) -> Features:
        return self._after(self.upstream.features)

    def _after(self, features: Features) -> Features:
        return self.verb(Dataset(View.of(features, []))).features

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        position, seen = state or (START, 0)
        given, features = None, Features()
        for piece in self.upstream.read(position, reading):
            if self.new_names is None:
                with counting_from(seen):
                    result = self._retyped(stored(piece, self._retypes))
            else:
                if given is None or not piece.has(given):
                    given, features = piece.features, self._after(piece.features)
                result = _picked(piece, self.new_names, features)
            yield result.at((piece.position, seen))
            seen += piece.rows

    def _retyped(self, piece: Piece) -> Piece:
        result = Piece.of(self.verb(Dataset(piece.view))._view)
        return result._replace(objects={name: each for name, each in piece.objects.items() if name in result.features})

    def _retypes(self, name: str) -> bool:
        return self.features.get(name) != self.upstream.features.get(name)


def _picked(piece: Piece, new_names: Mapping[str, str], features: Features) -> Piece:
    def kept[T](columns: Mapping[str, T]) -> dict[str, T]:
        return {new: each for old, each in columns.items() if (new := new_names.get(old, old)) in features}

    table = piece.table.rename_columns(list(features)) if new_names else piece.table.select(list(features))
    return Piece(table, features, converted=kept(piece.converted), objects=kept(piece.objects))


class _InBatches(Local):
    """A step whose result may depend on which rows are neighbours, as when sentences are paired or packed."""

    @property
    def run(self) -> int:
        """How many rows it takes at once."""
        raise NotImplementedError

    def divided(self, share: Share) -> Stream:
        return super().divided(share._replace(run=min(math.lcm(share.run, self.run), sys.maxsize)))

    def shuffled(self, random: np.random.Generator, width: int) -> Stream:
        return super().shuffled(random, width if self.run == 1 else 1)


@dataclass(frozen=True, eq=False)
class _Calling(_InBatches):
    call: Call
    drop_last: bool = False

    @property
    def run(self) -> int:
        return self.call.batch_size or 1

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.call.batch_size, self.drop_last

    @property
    def num_shards(self) -> int:
        return 1 if self.call.with_indices else self.upstream.num_shards

    def divided(self, share: Share) -> Stream:
        return self.strided(share) if self.call.with_indices else super().divided(share)

    def shuffled(self, random: np.random.Generator, width: int) -> Stream:
        return self if self.call.with_indices else super().shuffled(random, width)

    def _apply(self, piece: Piece, first: int) -> Piece:
        raise NotImplementedError

    def _input(self, piece: Piece, first: int) -> Input:
        piece = piece if self.call.format.type is None else stored(piece)
        return Input(piece.features, range(first, first + piece.rows), piece.table.column, objects=piece.objects)

    def _results(self, state: Any, reading: Reading) -> Iterator[Piece]:
        position, first = state or (START, 0)
        cursor, size = self.upstream.cursor(position, reading), FIRST_ROWS
        while piece := cursor.take(max(1, min(size, cursor.available()) // self.run) * self.run):
            if self.drop_last and not (piece := piece.cut(0, piece.rows - piece.rows % self.run)).rows:
                return
            column_names([*self.call.remove_columns, *(self.call.input_columns or ())], piece.features)
            result = self._apply(piece, first)
            yield result.at((piece.position, first))
            first += piece.rows
            size = min(each.next_size(piece.rows, self._budget(each)) for each in self._weighed(piece, result))

    def _weighed(self, given: Piece, result: Piece) -> tuple[Piece, ...]:
        return given, result

    def _budget(self, piece: Piece) -> int:
        if self.run > 1:
            return READ_BYTES
        return FLAT_BYTES if _FLAT.issuperset(map(type, piece.features.values())) else NESTED_BYTES


class Mapped(_Calling):
    @cached_property
    def features(self) -> Features:
        if self.call.features is not None:
            return self.call.features
        first = next((result for result in self._results(None, Reading()) if result.rows), None)
        return self.upstream.features if first is None else stored(first).features

    @property
    def is_typed(self) -> bool:
        return self.call.features is not None

    def chosen(self, choose: Callable[[Stream], Stream]) -> Stream:
        if self.call.batch_size or self.call.with_indices:
            return choose(self)
        return replace(self, upstream=self.upstream.chosen(choose))

    def _apply(self, piece: Piece, first: int) -> Piece:
        table, features, converted, objects = map_table(
            self.call, self._input(piece, first), keep_objects=self.call.format.type is None
        )
        if not objects or (declared := self.call.features) is None:
            return Piece(table, features, converted=converted, objects=objects)
        objects = {name: each._replace(feature=declared[name], is_declared=True) for name, each in objects.items()}
        checked = stored(Piece(table, features, converted=converted, objects=objects))
        return checked._replace(objects={name: each for name, each in objects.items() if _is_array(declared[name])})

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        place, saved = state or (None, None)
        pin = Pin("The result of map", saved and Features.from_dict(saved))
        for result in self._results(place, reading):
            if result.rows:
                before, piece = pin.features, pin(result)
                saved = saved if piece.features is before else piece.features.to_dict()
                yield piece.at((result.state, saved))


class Filtered(_Calling):
    def _apply(self, piece: Piece, first: int) -> Piece:
        kept = mask(self.call, self._input(piece, first), None)
        return piece if kept.all() else piece.taken(np.flatnonzero(kept))

    def _weighed(self, given: Piece, result: Piece) -> tuple[Piece, ...]:
        return (given,)

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        return self._results(state, reading)


@dataclass(frozen=True, eq=False)
class Batched(_InBatches):
    size: int
    drop_last: bool

    @property
    def run(self) -> int:
        return self.size

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.size, self.drop_last

    @property
    def features(self) -> Features:
        return _as_lists(self.upstream.features)

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        cursor = self.upstream.cursor(state or START, reading)
        while piece := cursor.take(max(1, cursor.available() // self.size) * self.size):
            yield _in_lists(piece, batched(piece.view, self.size, [], self.drop_last, None))


@dataclass(frozen=True, eq=False)
class Grouped(Step):
    """A row of lists for each run of rows that are equal in some columns. A run may go on in the next shard."""

    by: tuple[str, ...]
    drop_last: bool

    @property
    def settings(self) -> tuple[Any, ...]:
        return self.by, self.drop_last

    @property
    def features(self) -> Features:
        return _as_lists(self.upstream.features)

    def _pieces(self, state: Any, reading: Reading) -> Iterator[Piece]:
        position = state or START
        cursor, wanted = Cursor(all_stored(self.upstream.read(position, reading), self.by.__contains__), position), 2
        while piece := cursor.peek(cursor.available(wanted)):
            is_last = piece.rows < wanted
            groups = Dataset(piece.view).batch(by_column=self.by, drop_last_batch=self.drop_last or not is_last)
            yield (result := _in_lists(piece, groups._view))
            if is_last:
                return
            cursor.take(done := sum(len(chunk.flatten()) for chunk in result.table.column(0).chunks))
            wanted = 2 * (piece.rows - done)


def _is_array(feature: Feature) -> bool:
    """Otherwise a declared type says what comes out: a label's number, say, or a sound at another rate."""
    return isinstance(feature, ArrayND | List | dict) and not has_media(feature)


def _in_lists(piece: Piece, lists: View) -> Piece:
    """The lists that were made of a piece's table, with lists of its objects."""
    result = Piece.of(lists, piece.position)
    if not piece.objects or not result.rows:
        return result
    lengths = (length for chunk in result.table.column(0).chunks for length in chunk.value_lengths().to_pylist())
    bounds = list(pairwise(accumulate(lengths, initial=0)))

    def listed(each: Objects) -> Objects:
        values, size = [each.values[start:stop] for start, stop in bounds], each.row_bytes * piece.rows / result.rows
        return Objects(values, size, None if each.feature is None else List(each.feature), each.is_declared)

    return result._replace(objects={name: listed(each) for name, each in piece.objects.items()})


def _as_lists(features: Features) -> Features:
    return Features({name: List(feature) for name, feature in features.items()})
