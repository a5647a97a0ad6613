"""What streams hand each other: some rows, and the position from which reading would give them again."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import pyarrow as pa

from loadstone.dataset.mapping.objects import Objects
from loadstone.dataset.operations.stacking import common_features, conformed
from loadstone.dataset.views.many_rows import to_values
from loadstone.dataset.views.packed_lists import is_packable, packed, unpacked
from loadstone.dataset.views.table import Indices
from loadstone.dataset.views.view import MAX_READ_BYTES, READ_BYTES, View
from loadstone.errors import DataError
from loadstone.features import Features
from loadstone.features.buffers import as_arrow
from loadstone.features.misfit import Misfit
from loadstone.features.offsets import rebased
from loadstone.prepare.joining import MAX_MEMBERS, SMALL_BYTES

type Position = tuple[Any, int]
"""A stream's own state, made of JSON values, and how many rows to pass over from there."""
START: Position = (None, 0)

FIRST_ROWS = 128
MAX_ROWS = 1 << 16
OBJECTS_BYTES = 16 << 20
"""More than for a table, since objects are neither copied nor converted."""
# A piece has a cost for each column, so it grows with every so many.
COLUMNS_PER_BUDGET = 64
_PACKED_ROWS = 64


class Piece(NamedTuple):
    table: pa.Table
    features: Features
    state: Any = None
    skip: int = 0
    converted: Mapping[str, list[Any]] = {}
    """The columns that a function has seen as Python values, and left as they were. They need no second conversion."""
    objects: Mapping[str, Objects] = {}
    """The columns in which a function returned tensors, arrays or images. What `table` has for them means nothing."""

    @classmethod
    def of(cls, view: View, state: Any = None) -> Piece:
        return cls(view.read(), view.features, state)

    @property
    def rows(self) -> int:
        return int(self.table.num_rows)

    @property
    def position(self) -> Position:
        return self.state, self.skip

    @property
    def view(self) -> View:
        return View.in_memory(self.table, self.features)

    def at(self, state: Any) -> Piece:
        """The same rows, as those that another stream gives from its `state`."""
        return Piece(self.table, self.features, state, 0, self.converted, self.objects)

    def cut(self, start: int, stop: int | None = None) -> Piece:
        stop = self.rows if stop is None else min(stop, self.rows)
        start = min(start, stop)
        table, objects = self.table.slice(start, stop - start), self._picked(lambda values: values[start:stop])
        return Piece(table, self.features, self.state, self.skip + start, objects=objects)

    def taken(self, rows: Indices) -> Piece:
        try:
            table = _taken(rebased(self.table), rows) if self.features else self.view.read(rows)
        except pa.ArrowInvalid, pa.ArrowCapacityError:  # More text than one array holds.
            table = self.view.read(rows)
        return Piece(table, self.features, objects=self._picked(lambda values: [values[at] for at in rows.tolist()]))

    def _picked(self, pick: Callable[[list[Any]], list[Any]]) -> dict[str, Objects]:
        return {name: objects.holding(pick(objects.values)) for name, objects in self.objects.items()}

    def has(self, features: Features) -> bool:
        return features is self.features or list(features.items()) == list(self.features.items())

    def conformed(self, features: Features) -> Piece:
        if self.has(features):
            return self
        return Piece(conformed(self.view, features, None).read(), features, *self.position, objects=self.objects)

    def next_size(self, size: int, budget: int = READ_BYTES) -> int:
        """How many rows to work on after `size` gave these: few at first, for a quick head, then `budget` bytes."""
        held = self.rows * sum(objects.row_bytes for objects in self.objects.values())
        budget = min(budget * (1 + len(self.features) // COLUMNS_PER_BUDGET), MAX_READ_BYTES)
        load = (self.table.nbytes + 1) / budget + held / OBJECTS_BYTES
        return max(1, min(8 * size, MAX_ROWS, int(size / load)))


def _taken(table: pa.Table, rows: Indices) -> pa.Table:
    if len(rows) >= _PACKED_ROWS and any(map(is_packable, table.schema.types)):
        batches = table.combine_chunks().to_batches()
        if len(batches) == 1 and (batch := packed(batches[0])):
            return pa.Table.from_batches([unpacked(batch.take(as_arrow(rows)), table.schema)])
    return table.take(as_arrow(rows))


def joined(pieces: Sequence[Piece]) -> Piece:
    """The rows of some pieces, at the position of the first. A column of nulls takes the type that others have."""
    first = pieces[0]
    if len(pieces) == 1:
        return first
    if any(piece.features is not first.features for piece in pieces):
        features = common_features({id(piece.features): piece.features for piece in pieces}.values())
        pieces = [piece.conformed(features) for piece in pieces]
    schema = pieces[0].table.schema
    batches = (batch for piece in pieces for batch in piece.table.to_batches())
    # Files of one type may still differ in which fields are marked as never null.
    alike = [batch if batch.schema.equals(schema) else pa.record_batch(batch.columns, schema) for batch in batches]
    return Piece(pa.Table.from_batches(alike, schema), pieces[0].features, *first.position, {}, _objects_of(pieces))


def _objects_of(pieces: Sequence[Piece]) -> dict[str, Objects]:
    def values(piece: Piece, name: str) -> list[Any]:
        objects = piece.objects.get(name)
        return objects.values if objects else to_values(piece.table[name], piece.features[name])

    found = {name: objects for piece in pieces for name, objects in piece.objects.items()}
    return {name: each.holding([v for piece in pieces for v in values(piece, name)]) for name, each in found.items()}


def gathered(pieces: Iterable[Piece], may_wait: Callable[[], bool]) -> Iterator[Piece]:
    """Runs of small pieces as one, since each costs every later step as much as a large one. The runs start short."""
    run: list[Piece] = []
    most = 1

    def whole() -> Iterator[Piece]:
        if run:
            piece = joined(run)
            run.clear()
            yield piece._replace(table=piece.table.combine_chunks())

    try:
        for piece in pieces:
            is_small = piece.rows < FIRST_ROWS and piece.table.nbytes < SMALL_BYTES and may_wait()
            if run and not (is_small and piece.has(run[0].features)):
                yield from whole()
            if not is_small:
                yield piece
                continue
            run.append(piece._replace(features=run[0].features) if run else piece)
            if len(run) >= most:
                yield from whole()
                most = min(4 * most, MAX_MEMBERS)
    except Exception:
        yield from whole()  # The rows before a fault are given, as they would be without this.
        raise
    yield from whole()


def after(count: int, pieces: Iterable[Piece]) -> Iterator[Piece]:
    """All but the first `count` rows, in pieces that are not empty."""
    for piece in pieces:
        if piece.rows > count:
            yield piece.cut(count) if count else piece
        count = max(count - piece.rows, 0)
    if count:
        raise DataError("The stream ends before the place that was saved, so its rows have changed. Start it over.")


@contextmanager
def counting_from(first: int) -> Iterator[None]:
    """Give a value that does not fit its row in the stream, and not that in its piece."""
    try:
        yield
    except Misfit as misfit:
        raise misfit.at(first + misfit.row) from None


class Cursor:
    """Takes any number of rows at a time from pieces, and reads no further than it must."""

    def __init__(self, pieces: Iterator[Piece], position: Position) -> None:
        self._pieces, self._passed = pieces, position
        self._held: deque[Piece] = deque()
        self._rows = 0

    @property
    def position(self) -> Position:
        return self._held[0].position if self._held else self._passed

    def available(self, wanted: int = 1) -> int:
        """How many rows are at hand, once there are `wanted` or the stream has ended."""
        while self._rows < wanted and (piece := next(self._pieces, None)):
            self._held.append(piece)
            self._rows += piece.rows
        return self._rows

    def peek(self, count: int) -> Piece | None:
        return joined(self._held).cut(0, count) if self.available(count) else None

    def take(self, count: int) -> Piece | None:
        """The next `count` rows, or those that are left."""
        self.available(count)
        taken = []
        while count and self._held:
            piece = self._held.popleft()
            if piece.rows > count:
                self._held.appendleft(piece.cut(count))
                piece = piece.cut(0, count)
            taken.append(piece)
            count, self._rows = count - piece.rows, self._rows - piece.rows
            self._passed = piece.state, piece.skip + piece.rows
        return joined(taken) if taken else None
