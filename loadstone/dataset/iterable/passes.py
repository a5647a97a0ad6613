"""One pass over a stream: which share of it this process reads, in which epoch, and how far it has come."""

import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import cached_property
from itertools import compress, count, repeat
from typing import Any

from loadstone.dataset.iterable.board import Board
from loadstone.dataset.iterable.pieces import START, Cursor, Piece, Position
from loadstone.dataset.iterable.storing import all_stored
from loadstone.dataset.iterable.stream import Reading, Share, Stream
from loadstone.dataset.views.many_rows import CONVERT_ROWS
from loadstone.errors import UsageError, brief
from loadstone.store.records import key_of

_KEYS = {"stream", "epoch", "seeds", "position"}
# A stream that feeds another, through a generator or a map, is not divided: the outer one is.
_is_inner = ContextVar("is_inner", default=False)


def _worker_share() -> Share | None:
    data = sys.modules.get("torch.utils.data")
    worker = data.get_worker_info() if data and not _is_inner.get() else None
    return worker and Share(worker.id, worker.num_workers, is_worker=True)


class Pass:
    def __init__(self, whole: Stream, board: Board, state: Mapping[str, Any] | None = None) -> None:
        self._board, self._whole = board, whole
        self._share = share = _worker_share()
        self._stream = whole.divided(share) if share and share.parts > 1 else whole
        self._epoch, self._seeds, self._position = board.epoch, whole.drawn_seeds, START
        self._left = repeat(True, 0)
        """Counts down as rows are given, at no cost in Python."""
        if state is not None:
            self._check(state)
            self._epoch, self._seeds, self._position = state["epoch"], state["seeds"], tuple(state["position"])

    @cached_property
    def _name(self) -> str:
        return key_of(self._whole.outline, self._share)

    def _check(self, state: Mapping[str, Any]) -> None:
        if not isinstance(state, Mapping) or state.keys() != _KEYS:
            raise UsageError(f"load_state_dict needs what state_dict() returned, not {brief(state)}.")
        if state["stream"] != self._name:
            raise UsageError(
                "This state was saved from another stream. To resume, use the same files, verbs, seeds, rank and "
                "world size. With workers, use as many, and load the state into a StatefulDataLoader."
            )

    def state(self) -> dict[str, Any]:
        if self._board.is_with_workers and not self._share:
            raise UsageError(
                "DataLoader workers are reading this stream, and only they know how far they have come. "
                "Use torchdata's StatefulDataLoader, and save its state_dict() instead."
            )
        state, skip = self._position
        position: Position = state, skip - operator.length_hint(self._left)
        return {"stream": self._name, "epoch": self._epoch, "seeds": list(self._seeds), "position": position}

    def _pieces(self, in_arrow: Callable[[str], bool]) -> Iterator[Piece]:
        seeds = dict(zip(self._whole.drawn_seeds, self._seeds, strict=True))
        pieces = all_stored(self._stream.read(self._position, Reading(self._epoch, seeds)), in_arrow)
        self._board.note_reader(is_worker=self._share is not None)
        while True:
            token = _is_inner.set(True)
            try:
                piece = next(pieces, None)
            finally:
                _is_inner.reset(token)
            if piece is None:
                return
            if self._share:
                self._board.compare_types(piece.features)
            yield piece

    def rows(self, convert: Callable[[Piece], Iterable[Any]], in_arrow: Callable[[str], bool]) -> Iterator[Any]:
        """A generator, which an error ends. A `chain` would go on, without the rest of that piece."""
        for piece in self._pieces(in_arrow):
            rows = convert(piece)
            self._position, self._left = (piece.state, piece.skip + piece.rows), repeat(True, piece.rows)
            yield from compress(rows, self._left)

    def batches(
        self, convert: Callable[[Piece], Iterable[Any]], in_arrow: Callable[[str], bool], size: int, drop_last: bool
    ) -> Iterator[Any]:
        """`convert` gives the batches in a piece, of which only the stream's last can be short."""
        cursor = Cursor(self._pieces(in_arrow), self._position)
        while piece := cursor.take(max(1, min(cursor.available(), CONVERT_ROWS) // size) * size):
            if drop_last and piece.rows < size:
                return
            for stop, batch in zip(count(size, size), convert(piece), strict=False):
                self._position = (piece.state, piece.skip + stop) if stop < piece.rows else cursor.position
                yield batch
