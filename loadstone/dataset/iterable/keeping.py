"""Keep the rows of a stream, and tell whether their files were checked."""

import os
from collections.abc import Iterator

from loadstone.dataset.iterable.pieces import START, Piece, joined
from loadstone.dataset.iterable.storing import all_stored
from loadstone.dataset.iterable.stream import Reading, Stream
from loadstone.dataset.operations.stacking import common_features
from loadstone.dataset.views.view import View
from loadstone.errors import ChecksumError, some
from loadstone.features import Features
from loadstone.progress import Progress
from loadstone.store.cache import Cache
from loadstone.store.entries import Entry, open_or_build
from loadstone.store.records import key_of
from loadstone.store.writer import Writer


def kept(stream: Stream, epoch: int, cache: Cache | None, locked: bool) -> tuple[View, bool]:
    """All the rows, in `cache` or else in memory, and whether each file that gave some was read to its end."""
    reading = Reading(epoch)

    def pieces() -> Iterator[Piece]:
        with Progress("Reading the stream") as progress:
            for piece in all_stored(stream.read(START, reading)):
                yield piece
                progress.advance(piece.rows)
        if locked and reading.unchecked:
            raise ChecksumError(
                f"locked=True, but these rows end within {some(sorted(set(reading.unchecked)), 3)}, so no checksum "
                "covers them. Load the slice without streaming=True, which checks whole files."
            )

    view = _in_memory(list(pieces())) if cache is None else _in_cache(pieces(), cache)
    return view if len(view) else View.of(stream.features, []), not reading.unchecked


def _in_memory(pieces: list[Piece]) -> View:
    return joined(pieces).view if pieces else View.of(Features(), [])


def _in_cache(pieces: Iterator[Piece], cache: Cache) -> View:
    key = key_of("stream", os.urandom(16).hex())  # No load will ever ask for it.

    def build() -> Entry:
        features = Features()
        with Writer(cache, key) as writer:
            for piece in pieces:
                writer.write(piece.table, piece.features)
                features = common_features([features, piece.features])
            return Entry(features, writer.finish(features), {"kind": "stream"})

    entry = open_or_build(cache, key, build)
    return View.of(entry.features, entry.mapped(cache))
