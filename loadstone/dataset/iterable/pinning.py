"""The types of the values that a user's function gives to a stream."""

from loadstone.dataset.iterable.pieces import Piece
from loadstone.features import Features
from loadstone.prepare.stream_types import admitting


class Pin:
    """Holds pieces to the types of the first."""

    def __init__(self, origin: str, features: Features | None = None) -> None:
        self.origin, self.features = origin, features

    def __call__(self, piece: Piece) -> Piece:
        self.features = admitting(self.features, piece.features, self.origin) if self.features else piece.features
        return piece.conformed(self.features)._replace(features=self.features)
