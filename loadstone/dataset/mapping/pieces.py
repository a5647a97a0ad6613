"""Pieces: the results for runs of rows. Long runs save them as they go, so that a killed one can resume."""

import os
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

import pyarrow as pa

from loadstone.dataset.mapping.settling import Outline, may_be_altered
from loadstone.features import Features
from loadstone.store.mappings import map_file
from loadstone.store.permissions import make_folder
from loadstone.store.records import TEMPORARY_SUFFIX, hash_file, read_record, write_record


class Piece(NamedTuple):
    rows: range
    """The rows of the input that it was made from."""
    length: int
    outline: Outline
    data: pa.Table | str
    """The columns that were produced, or the file that holds them."""
    by_chance: bool
    """Whether random numbers were drawn while it was made."""

    def table(self) -> pa.Table:
        return pa.ipc.open_stream(map_file(self.data)).read_all() if isinstance(self.data, str) else self.data

    def is_exact(self, final: Features) -> bool:
        """Whether its values are sure to be the function's own, once they are converted to the final types."""
        widened = [name for name, own in self.outline.features.items() if own != final[name]]
        return not any(
            may_be_altered(self.table()[name], final[name]) for name in widened if "Json" in repr(final[name])
        )


def save(piece: Piece, folder: str) -> Piece:
    make_folder(folder)
    stem, table = os.path.join(folder, os.urandom(12).hex()), piece.table()
    path = stem + TEMPORARY_SUFFIX
    with open(path, "wb") as file, pa.ipc.new_stream(file, table.schema) as stream:
        stream.write_table(table)
    names, features, fitting = piece.outline
    record = [piece.rows.start, piece.rows.stop, piece.length, names, features.to_dict(), fitting, piece.by_chance]
    write_record(f"{stem}.json", [*record, hash_file(path)])
    return piece._replace(data=path)


def saved(folder: str) -> list[Piece]:
    """The intact pieces in a folder, in order. Of some that overlap, as after a task ran twice, one is taken."""
    pieces: list[Piece] = []
    for piece in sorted(_intact(folder), key=lambda piece: (piece.rows.start, -piece.rows.stop)):
        if not pieces or piece.rows.start >= pieces[-1].rows.stop:
            pieces.append(piece)
    return pieces


def _intact(folder: str) -> Iterator[Piece]:
    for name in glob(os.path.join(escape(folder), "*.json")):
        if record := read_record(name):
            start, stop, length, names, features, fitting, by_chance, digest = record
            path = name.removesuffix(".json") + TEMPORARY_SUFFIX
            with suppress(FileNotFoundError, PermissionError):
                if hash_file(path) == digest:
                    outline = Outline(names, Features.from_dict(features), fitting)
                    yield Piece(range(start, stop), length, outline, path, by_chance)


def gaps(pieces: list[Piece], length: int) -> list[range]:
    """The rows that these ordered pieces leave to do."""
    starts, stops = [0, *(piece.rows.stop for piece in pieces)], [*(piece.rows.start for piece in pieces), length]
    return [rows for rows in map(range, starts, stops, strict=True) if rows]
