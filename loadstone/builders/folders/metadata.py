"""A row for each line of a metadata file, whose `file_name` leads to the media."""

from __future__ import annotations

import posixpath
import re
import unicodedata
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from loadstone.builders.base import Builder, Chunk
from loadstone.builders.common.media_names import metadata_format
from loadstone.builders.folders.plain import content, labels_of
from loadstone.builders.lookup import builder_class
from loadstone.builders.rows import CHUNK_BYTES
from loadstone.errors import DataError, brief, close_matches, did_you_mean, some
from loadstone.features import Feature, Features, List, Value, arrow_type
from loadstone.features.convert import convert_column, match_names
from loadstone.features.media import has_media
from loadstone.features.misfit import Misfit
from loadstone.features.offsets import rebased
from loadstone.features.spelling import Spelling
from loadstone.fetch.file import File

if TYPE_CHECKING:
    from loadstone.builders.folders import FolderBuilder

_FILE_COLUMN = re.compile(r"(?:(.+)_)?file_name(s?)", re.IGNORECASE)
_COMPRESSED_TAR = re.compile(r"\.(t[gbx]z2?|tar\.\w+)/", re.IGNORECASE)
_TEXT = Value("string")

Cell = File | list[File | None] | None


class Described:
    """The files of one split, among them at least one of metadata."""

    def __init__(self, builder: FolderBuilder, files: Sequence[File]) -> None:
        self._builder = builder
        self._tables = [file for file in files if metadata_format(file.path)]
        self._media = {_normal(file.name): file for file in files if not metadata_format(file.path)}
        self._places = {file.name: at for at, file in enumerate(files)}
        self._elsewhere = set(map(_normal, builder.options.get("elsewhere", ())))
        self._unnamed = {file.name: None for file in self._media.values()}

    def chunks(self) -> Iterator[Chunk]:
        by_folder: dict[str, File] = {}
        for file in self._tables:
            if (first := by_folder.setdefault(posixpath.dirname(file.name), file)) is not file:
                raise DataError(f"{first.name} and {file.name} describe the same folder. Keep one of them.")
            reader = builder_class(metadata_format(file.path) or "")({}, self._wanted())
            rows = 0
            for chunk in filter(lambda chunk: chunk.table.num_rows, reader.read([file])):
                rows += chunk.table.num_rows
                yield from self._with_media(self._typed(_with_usual_name(chunk), reader))
            if not rows:
                raise DataError(f"{file.name} has no rows. To ignore it, pass drop_metadata=True.")
        if self._unnamed:
            warnings.warn(f"Left out {some(self._unnamed)} (not named in a metadata file).", stacklevel=2)

    def _wanted(self) -> dict[str, Feature] | None:
        """The final types of the columns in a metadata file, with the names of files in place of media."""
        if self._builder.wanted is None:
            return None
        wanted = {name: feature for name, feature in self._builder.wanted.items() if not has_media(feature)}
        return wanted or None

    def _typed(self, chunk: Chunk, reader: Builder) -> Chunk:
        """Convert declared columns here, where it is known how this file spells its numbers."""
        wanted, table = reader.wanted or {}, chunk.table
        for name, found in match_names(table.column_names, wanted).items():
            if isinstance(wanted[name], Value):
                column = _converted(chunk, found, wanted[name], reader.spelling)
                table = table.set_column(table.column_names.index(found), found, column)
        return chunk._replace(table=table)

    def _with_media(self, chunk: Chunk) -> Iterator[Chunk]:
        columns = {name: found for name in chunk.table.column_names if (found := _FILE_COLUMN.fullmatch(name.strip()))}
        if not columns:
            raise DataError(
                f"{chunk.file.name} needs a column 'file_name' with the path of each row's file, but has "
                f"{some(chunk.table.column_names)}. To ignore it, pass drop_metadata=True."
            )
        skipped: set[int] = set()
        cells = {name: self._cells(chunk, name, bool(found[2]), skipped) for name, found in columns.items()}
        firsts = [next(iter(_files(row)), None) for row in zip(*cells.values(), strict=True)]
        rows = [row for row in range(chunk.table.num_rows) if row not in skipped]
        if _COMPRESSED_TAR.search(chunk.file.name):  # Going back in one means reading it again from its start.
            places = [self._places[file.name] if file else -1 for file in firsts]
            rows.sort(key=places.__getitem__)
        for batch, values in _batches(rows, cells):
            yield self._chunk(chunk, batch, values, [(file := firsts[row]) and file.path for row in batch])

    def _cells(self, chunk: Chunk, column: str, many: bool, skipped: set[int]) -> list[Cell]:
        folder = posixpath.dirname(chunk.file.name)

        def find(row: int, name: str | None) -> File | None:
            if not name or name.isspace():
                return None
            paths = [_normal(posixpath.join(folder, each)) for each in (name, name.strip().replace("\\", "/"))]
            if file := self._media.get(paths[0]) or self._media.get(paths[1]):
                self._unnamed.pop(file.name, None)
            elif self._elsewhere.isdisjoint(paths):
                raise DataError(f"{_place(chunk, row, column)}: {brief(name)} {self._missing(folder, name)}")
            else:
                skipped.add(row)
            return file

        names = _converted(chunk, column, List(_TEXT) if many else _TEXT, Spelling()).to_pylist()
        if many:
            return [each and [find(row, name) for name in each] for row, each in enumerate(names)]
        return [find(row, name) for row, name in enumerate(names)]

    def _missing(self, folder: str, name: str) -> str:
        names = [file.name.removeprefix(f"{folder}/") for file in list(self._media.values())[:10_000]]
        hint = did_you_mean(close_matches(name, names, 1))
        return f"is not among the {self._builder.column} files. Paths start from the metadata file's folder.{hint}"

    def _chunk(self, chunk: Chunk, rows: list[int], values: Mapping[str, list[Any]], paths: list[Any]) -> Chunk:
        builder, table = self._builder, rebased(chunk.table).take(pa.array(rows, pa.int64()))
        features, columns = Features(chunk.features or {}), []
        for name, column in zip(table.column_names, table.columns, strict=True):
            if name in values and (found := _FILE_COLUMN.fullmatch(name.strip())):
                feature = List(builder.feature) if found[2] else builder.feature
                column = pa.array(values[name], arrow_type(feature))
                name = found[1] or builder.column + "s" * bool(found[2])
                features[name] = feature
            columns.append((name, column))
        if label := builder.own_features.get("label"):
            columns.append(("label", labels_of(paths, label)))
            features["label"] = label
        if len(named := dict(columns)) < len(columns):
            twice = next(name for name, column in columns if named[name] is not column)
            raise DataError(f"{chunk.file.name} has a column {twice!r}, which the files would also fill. Rename it.")
        locate = chunk.locate
        place = locate and (lambda row, column: locate(rows[row], column))
        return Chunk(pa.table(named), chunk.file, place, features, [path or "" for path in paths])


def _with_usual_name(chunk: Chunk) -> Chunk:
    """`File Name` and `filename` stand for `file_name`, where no column is named as that is."""
    names = chunk.table.column_names
    loose = [name for name in names if re.fullmatch(r"\s*file[ -]?name\s*", name, re.IGNORECASE)]
    if not loose or any(_FILE_COLUMN.fullmatch(name.strip()) for name in names):
        return chunk
    return chunk._replace(table=chunk.table.rename_columns({loose[0]: "file_name"}))


def _batches(rows: list[int], cells: Mapping[str, list[Cell]]) -> Iterator[tuple[list[int], dict[str, list[Any]]]]:
    """Runs of rows with their files read, of a few megabytes each."""
    start = size = 0

    def stored(cell: Cell) -> Any:
        nonlocal size
        if not isinstance(cell, File):
            return cell and list(map(stored, cell))
        data = content(cell)
        size += len(data)
        return {"bytes": data, "path": cell.path}

    while start < len(rows):
        values: dict[str, list[Any]] = {name: [] for name in cells}
        stop, size = start, 0
        while stop < len(rows) and size < CHUNK_BYTES:
            for name, column in cells.items():
                values[name].append(stored(column[rows[stop]]))
            stop += 1
        yield rows[start:stop], values
        start = stop


def _files(cells: Sequence[Cell]) -> list[File]:
    return [file for cell in cells for file in (cell if isinstance(cell, list) else [cell]) if file]


def _converted(chunk: Chunk, column: str, feature: Feature, spelling: Spelling) -> pa.ChunkedArray:
    try:
        return convert_column(chunk.table[column], feature, spelling)
    except Misfit as misfit:
        raise DataError(misfit.inside(column).describe(_place(chunk, misfit.row, column))) from None


def _place(chunk: Chunk, row: int, column: str) -> str:
    return f"{chunk.file.name}, {chunk.locate(row, column)}" if chunk.locate else chunk.file.name


def _normal(path: str) -> str:
    # macOS writes an accent as a character of its own.
    return unicodedata.normalize("NFC", posixpath.normpath(path))
