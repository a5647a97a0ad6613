"""Turn the pieces of a file into chunks, each by the quickest route that is exact."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain, groupby, islice
from typing import Any

import pyarrow as pa

from loadstone.builders.base import Chunk
from loadstone.builders.json.fast import Parser
from loadstone.builders.json.fields import Group
from loadstone.builders.json.large import LargeRecord
from loadstone.builders.json.pieces import Piece, is_one_document, pieces_of
from loadstone.builders.json.records import Records, locator
from loadstone.builders.json.seen import Seen
from loadstone.builders.json.source import MAX_COLUMNS, Source
from loadstone.builders.rows import table_of
from loadstone.errors import DataError, LimitError, brief
from loadstone.features.misfit import Misfit
from loadstone.threads import ordered_map

# Python values become arrays in small batches, because sparse objects take far more room as columns than as text.
BATCH_BYTES = 256 << 10
BATCH_CELLS = 2 << 20
MAX_ROWS = 1 << 17


class Reader:
    def __init__(self, source: Source, seen: Seen) -> None:
        self.source = source
        self.seen = seen
        self.is_alone = cache(lambda: is_one_document(source))
        self.done = 0
        self.objects: bool | None = None
        """Whether the records are objects, once the first has been read."""
        self.column = ""
        """Where they go if they are not."""

    def chunks(self) -> Iterator[Chunk]:
        faults: list[DataError] = []
        # Large records are taken one at a time, so that several never wait in memory.
        for large, pieces in groupby(self._pieces(faults), lambda piece: piece.large):
            jobs = ((piece, self.seen.parser) for piece in pieces)
            for piece, parser, table in map(_try_fast, jobs) if large else ordered_map(_try_fast, jobs):
                if table is None and parser is not self.seen.parser:
                    table = self.seen.parser.parse(piece)
                yield from self._chunks_of(piece, table)
                del piece, table
        if faults:
            raise faults[0]
        if self.done and (absent := [name for name in self.source.inherit if name not in self.seen.features]):
            raise DataError(f"{self.source.file.name}: no object along `field` has the key {absent[0]!r} to inherit.")

    def _pieces(self, faults: list[DataError]) -> Iterator[Piece]:
        """A fault in cutting waits its turn, as it may only follow from one in a piece that is not yet parsed."""
        try:
            yield from pieces_of(self.source)
        except DataError as fault:
            faults.append(fault)

    def _chunks_of(self, piece: Piece, table: pa.Table | None) -> Iterator[Chunk]:
        first = self.done
        if table is not None and self.objects is not False:
            self.objects = True
            tables = iter([self._noted(table, piece)])
        elif piece.large and not (self.source.field and not piece.route.listed and self.is_alone()):
            tables = self._large(piece)
        else:
            tables = self._small(piece)
        for table in tables:
            locate = locator(self.source, piece, self.done - first, self.done, self.is_alone)
            self.done += table.num_rows
            yield Chunk(table, self.source.file, locate)

    def _noted(self, table: pa.Table, piece: Piece) -> pa.Table:
        self.seen.add(table.schema)
        if len(self.seen.features) > MAX_COLUMNS:
            raise self.source.too_wide(piece.block.offset)
        return table

    def _small(self, piece: Piece) -> Iterator[pa.Table]:
        found, first = Records(self.source, piece, self.is_alone), self.done
        per_batch = sum(len(records) for records, _ in found.groups) * BATCH_BYTES // len(piece.block.data)
        pending = chain.from_iterable(self._rows(group, found) for group in found.groups)
        while rows := list(islice(pending, MAX_ROWS)):
            names = set(chain.from_iterable(rows))
            if len(names) > MAX_COLUMNS:
                raise self.source.too_wide(piece.block.offset)
            size = max(min(per_batch, BATCH_CELLS // (len(names) + 1)), 1)
            for start in range(0, len(rows), size):
                try:
                    table = table_of(rows[start : start + size], self.seen.wanted)
                except (DataError, UnicodeEncodeError) as error:
                    raise self._placed(error, piece, self.done - first, first) from None
                yield self._noted(table, piece)

    def _rows(self, group: Group, found: Records) -> Iterable[dict[str, Any]]:
        records, inherited = group

        def row(index: int) -> dict[str, Any]:
            record = self._as_object(records, index, found)
            whole = {**inherited, **record}
            if len(whole) < len(inherited) + len(record) and (clash := _clash(inherited, record)):
                raise found.error(records, index, clash)
            return whole

        are_rows = self.objects is not False and not inherited and set(map(type, records)) == {dict}
        self.objects = are_rows or self.objects
        return records if are_rows else map(row, range(len(records)))

    def _as_object(self, records: list[Any], index: int, found: Records) -> dict[str, Any]:
        if (record := records[index]) is None:
            return {}
        if not self._is_like_the_first(type(record)):
            raise found.error(records, index, _unlike(brief(record), self.objects))
        return record if isinstance(record, dict) else {self.column: record}

    def _is_like_the_first(self, kind: type) -> bool:
        if self.objects is None:
            self.objects = kind is dict
            self.column = self.source.field.rpartition(".")[2] or ("text" if kind is str else "value")
        return self.objects == (kind is dict)

    def _large(self, piece: Piece) -> Iterator[pa.Table]:
        record, wanted = LargeRecord(self.source, piece.block), self.seen.wanted
        kind = {b"{": dict, b'"': str}.get(bytes(piece.block.data[:1]), list)
        if piece.route.path:
            raise self.source.error(piece.block.offset, f"`field` expects an object with the key {piece.route.path!r}.")
        if not self._is_like_the_first(kind):
            raise self.source.error(piece.block.offset, _unlike("this record", self.objects))
        try:
            columns = record.columns(wanted) if kind is dict else {self.column: record.array(wanted.get(self.column))}
            inherited = table_of([piece.route.inherited], wanted)
            own = {name: columns[name].to_pylist()[0] for name in inherited.column_names if name in columns}
            if clash := _clash(piece.route.inherited, own):
                raise self.source.error(piece.block.offset, clash)
            table = pa.table(dict(zip(inherited.column_names, inherited.columns, strict=True)) | columns)
        except (DataError, UnicodeEncodeError) as error:
            raise self._placed(error, piece, 0, self.done) from None
        yield self._noted(table if table.num_columns else inherited, piece)

    def _placed(self, error: Exception, piece: Piece, start: int, first: int) -> Exception:
        """An error from making arrays of the rows after `start`, with its place in the file."""
        if str(error).startswith(self.source.file.name):
            return error
        row = error.row if isinstance(error, Misfit) and not piece.large else 0
        place = f"{self.source.file.name}, {locator(self.source, piece, start, first + start, self.is_alone)(row)}"
        if isinstance(error, Misfit):
            return DataError(error.describe(place))
        if isinstance(error, UnicodeEncodeError):
            return DataError(f"{place} or after: the key {brief(error.object)} has half of a surrogate pair.")
        return LimitError(f"{place} or after: {error}")


def _try_fast(job: tuple[Piece, Parser]) -> tuple[Piece, Parser, pa.Table | None]:
    piece, parser = job
    return piece, parser, parser.parse(piece)


def _clash(inherited: Mapping[str, Any], record: Mapping[str, Any]) -> str | None:
    name = next((name for name in inherited if name in record and record[name] != inherited[name]), None)
    return None if name is None else f"the record has a {name!r} of its own, so it cannot inherit another."


def _unlike(record: str, objects: bool | None) -> str:
    return f"{record} is {'not ' * bool(objects)}an object, unlike the records before it."
