"""GLUE's tab-separated files, in which a quote mark is text and an empty cell is an empty sentence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from loadstone.builders.base import Builder, Chunk
from loadstone.errors import DataError, suggest
from loadstone.fetch.file import File

if TYPE_CHECKING:
    import pyarrow as pa

_PAIR = ("#1 ID", "#2 ID")


class Glue(Builder):
    """Reads the declared columns. `idx` numbers the data lines, and a line that lacks a column gives no row."""

    together = True
    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "header": {"type": "array", "items": {"type": "string"}, "description": "For a file that has none."},
            "headings": {
                "type": "object",
                "additionalProperties": {"type": "string"},
                "description": "The file's name for a column, where it differs.",
            },
            "listed": {
                "type": "boolean",
                "description": "A file of id pairs comes first. Keep the rows that it lists, or else the others.",
            },
        },
    }

    def read(self, files: Iterable[File]) -> Iterator[Chunk]:
        import pyarrow as pa

        *lists, file = files
        renamed = self.options.get("headings", {})
        headings = {name: renamed.get(name, name) for name in self.wanted or () if name != "idx"}
        pairs = {pair for each in lists for table in _tables(each, _PAIR, _PAIR) for pair in _pairs(table)}
        needed = [*headings.values(), *(_PAIR if lists else ())]
        for table in _tables(file, self.options.get("header"), needed, optional=headings.get("label")):
            if lists:
                kept = [(pair in pairs) == self.options["listed"] for pair in _pairs(table)]
                table = table.filter(pa.array(kept, pa.bool_()))
            yield Chunk(table.select([*headings.values(), "idx"]).rename_columns([*headings, "idx"]), file)


def _pairs(table: pa.Table) -> Iterator[tuple[str, ...]]:
    return zip(*(table[name].to_pylist() for name in _PAIR), strict=True)


def _tables(
    file: File, header: Iterable[str] | None, needed: Iterable[str], optional: str | None = None
) -> Iterator[pa.Table]:
    """The `optional` column is -1 in a file that lacks it."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    from loadstone.builders.text_units import lines

    names, done = list(header or ()), 0
    for array in lines(file, None, keep_ends=False):
        cells = pc.split_pattern(array, "\t")
        if not names:
            names, cells = cells[0].as_py(), cells[1:]
        for name in set(needed) - {*names, optional}:
            raise DataError(f"{file.name} has no column {name!r}. {suggest(name, names)}")
        places = {name: names.index(name) for name in needed if name in names}
        whole = pc.greater(pc.list_value_length(cells), max(places.values()))
        numbers, done = pa.array(np.arange(done, done + len(cells))).filter(whole), done + len(cells)
        cells = cells.filter(whole)
        absent = {name: pa.repeat(-1, len(cells)) for name in needed if name not in places}
        yield pa.table({name: pc.list_element(cells, at) for name, at in places.items()} | absent | {"idx": numbers})
