"""Gather the row dicts and small batches that a builder yields into chunks."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any

import pyarrow as pa

from loadstone.builders.base import Chunk
from loadstone.errors import DataError, brief
from loadstone.features import Feature
from loadstone.features.buffers import without_columns
from loadstone.features.encode import by_key, from_values
from loadstone.features.misfit import Misfit
from loadstone.features.nested import fields_of
from loadstone.fetch.file import File

CHUNK_BYTES = 4 << 20
MAX_CHUNK_ROWS = 8192


def table_of(rows: Sequence[Mapping[str, Any]], wanted: Mapping[str, Feature] | None = None) -> pa.Table:
    """Rows as a table of their own types. A key that a row lacks is null there."""
    names, values_at = by_key(rows, are_dicts=set(map(type, rows)) == {dict})
    features = {}
    if wanted:
        from loadstone.features.convert import match_names

        features = {found: wanted[name] for name, found in match_names(names, wanted).items()}
    columns = fields_of(names, lambda name: from_values(values_at(name), features.get(name)))
    return pa.table(columns) if columns else without_columns(len(rows))


def chunks_of(items: Iterable[Any], file: File, wanted: Mapping[str, Feature] | None) -> Iterator[Chunk]:
    done = 0

    def numbered(table: pa.Table) -> Chunk:
        first = done + 1
        return Chunk(table, file, lambda row, _: f"row {first + row}")

    for are_rows, run in groupby(items, lambda item: isinstance(item, Mapping)):
        for item in tables_of(run, file.name, wanted) if are_rows else run:
            if isinstance(item, pa.Table | pa.RecordBatch):
                item = numbered(pa.table(item))
            elif not isinstance(item, Chunk):
                raise DataError(f"{file.name}: the builder gave {brief(item)}, not a dict or an Arrow batch.")
            done += item.table.num_rows
            yield item


def tables_of(rows: Iterator[Any], origin: str, wanted: Mapping[str, Feature] | None) -> Iterator[pa.Table]:
    """Each table's size in bytes sets the next one's in rows, so that large rows do not pile up."""
    done, size = 0, 16
    # Copied, as a builder may yield one dict again and again with new values.
    while batch := list(map(dict, islice(rows, size))):
        try:
            table = table_of(batch, wanted)
        except Misfit as misfit:
            raise DataError(misfit.describe(f"{origin}, row {done + misfit.row + 1}")) from None
        done += len(batch)
        size = max(1, min(8 * size, MAX_CHUNK_ROWS, CHUNK_BYTES * len(batch) // (table.nbytes + 1)))
        yield table


def chunk_sized[T](items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    """As many items at a time as make a chunk, by their bytes or by their number."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= CHUNK_BYTES or len(batch) == MAX_CHUNK_ROWS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
