"""The two ways out for a piece's objects: into Arrow, or through a formatter as they are."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.iterable.pieces import Piece
from loadstone.dataset.iterable.pinning import Pin
from loadstone.dataset.mapping.apply import store
from loadstone.features import Feature, Features, Value
from loadstone.features.buffers import as_arrow
from loadstone.features.types import Decoder


def stored(piece: Piece, wanted: Callable[[str], bool] = lambda _: True) -> Piece:
    """With these columns of objects in Arrow, as `Dataset.map` would have them."""
    for name in filter(wanted, piece.objects):
        piece = _with_column(piece, name, *store(name, piece.objects[name]))
    return piece


def all_stored(pieces: Iterable[Piece], wanted: Callable[[str], bool] = lambda _: True) -> Iterator[Piece]:
    """Objects may be of any types, but those that are stored must keep theirs."""
    pin = Pin("The result of map")
    for piece in pieces:
        if any(map(wanted, piece.objects)):
            pin.features = pin.features or piece.features
            piece = pin(stored(piece, wanted))
        yield piece


def numbered(piece: Piece) -> Piece:
    """With numbers in the place of objects, which decode to them."""
    for name, objects in piece.objects.items():
        piece = _with_column(piece, name, as_arrow(np.arange(piece.rows, dtype=np.int64)), _Numbered(objects.values))
    return piece


class _Numbered(Value):
    def __init__(self, values: list[Any]) -> None:
        self.dtype, self._values = "int64", values

    def decoder(self) -> Decoder:
        return self._values.__getitem__

    def __eq__(self, other: object) -> bool:
        return self is other


def _with_column(piece: Piece, name: str, column: pa.Array | pa.ChunkedArray, feature: Feature) -> Piece:
    return piece._replace(
        table=piece.table.set_column(piece.table.column_names.index(name), name, column),
        features=Features(piece.features | {name: feature}),
        objects={other: objects for other, objects in piece.objects.items() if other != name},
    )
