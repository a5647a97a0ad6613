"""Turn a table's columns of text into a chunk: numbers and booleans where that loses nothing."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from loadstone.builders.base import Chunk
from loadstone.builders.common.header import Header
from loadstone.builders.common.tabular import TableBuilder
from loadstone.errors import DataError, brief
from loadstone.features import Feature, Value
from loadstone.features.convert import fold_name, match_names
from loadstone.features.infer import MISSING_MARKERS
from loadstone.features.misfit import Misfit
from loadstone.features.natural import comma_use, naturals
from loadstone.features.parse import parse_text
from loadstone.features.texts import is_in, nulled
from loadstone.fetch.file import File

TEXT = pa.string()

Locate = Callable[[int, str], str]


class Columns:
    """Types the blocks of one file."""

    def __init__(self, header: Header, builder: TableBuilder, file: File) -> None:
        self.header, self.file, self.spelling = header, file, builder.spelling
        declared = builder.wanted or {}
        self.wanted: dict[str, Feature | None] = dict.fromkeys(header.names.values())
        self.wanted |= {found: declared[name] for name, found in match_names(self.wanted, declared).items()}
        self.null_words = {name: _null_words(builder.options.get("na_values"), name) for name in self.wanted}
        self._watched: set[str] = set()
        """Columns whose first block had no text and no commas, in a file that may yet use decimal commas."""

    def learn_spelling(self, columns: Sequence[pa.Array], separator: str, locate: Locate) -> None:
        """Settle from the first block what commas in numbers mean, so that all blocks are read alike."""
        if self.spelling.decimal:
            return
        cells = self._cells(columns, lambda name: separator != "," or _number_type(self.wanted[name]) is not None)
        uses = {name: use for name, column in cells.items() if (use := comma_use(column, self.spelling.missing))}
        # Between tabs, "1,234" is far more often a whole number than between semicolons.
        trusted = {name for name in uses if separator == ";" or _number_type(self.wanted[name]) is not None}
        decided = {uses[name].decimal for name in trusted} - {None}
        if len(decided) == 1:
            decimal = decided.pop()
            marks = (use.thousands for use in uses.values() if use.thousands and decimal == ",")
            thousands = self.spelling.thousands or next(marks, None)
            self.spelling = self.spelling._replace(decimal=decimal, thousands=thousands)
            return
        for name, use in uses.items():
            if self.wanted[name] is None and (use.decimal == "," or (name in trusted and not use.decimal)):
                raise self._ambiguous(name, cells[name], use.row, locate)
        if separator != ",":
            self._watched = {field.name for field in self.chunk(columns, locate).table.schema if field.type != TEXT}

    def chunk(self, columns: Sequence[pa.Array], locate: Locate) -> Chunk:
        cells = self._cells(columns, lambda name: True)
        undeclared = [name for name in cells if self.wanted[name] is None]
        arrays = {name: self._declared(column, name, locate) for name, column in cells.items()}
        features = {}
        typed = naturals([cells[name] for name in undeclared], self.spelling)
        for name, (array, only_markers) in zip(undeclared, typed, strict=True):
            arrays[name] = array
            if only_markers:
                features[name] = MISSING_MARKERS
            elif name in self._watched and array.type == TEXT:
                use = comma_use(array, self.spelling.missing)
                if use and use.decimal == ",":
                    raise self._ambiguous(name, array, use.row, locate)
        return Chunk(pa.Table.from_arrays(list(arrays.values()), list(arrays)), self.file, locate, features or None)

    @cached_property
    def takes_numbers(self) -> bool:
        """Whether plain numbers need no more than `natural` does."""
        return not any(self.null_words.values()) and all(feature is None for feature in self.wanted.values())

    def of_numbers(self, columns: Sequence[pa.Array], locate: Locate) -> Chunk:
        names = self.header.names
        return Chunk(pa.Table.from_arrays([columns[at] for at in names], list(names.values())), self.file, locate)

    def _cells(self, columns: Sequence[pa.Array], chosen: Callable[[str], bool]) -> dict[str, pa.Array]:
        """The columns that exist in this block, by name, with null for the words of `na_values`."""
        cells = {}
        for position, name in self.header.names.items():
            column, words = columns[position], self.null_words[name]
            if chosen(name) and (position < self.header.unnamed or column.null_count < len(column)):
                cells[name] = nulled(column, is_in(column, words)) if words else column
        return cells

    def _declared(self, column: pa.Array, name: str, locate: Locate) -> pa.Array:
        """Only this file knows what its commas mean, so its numbers cannot be left to the caller."""
        if (number_type := _number_type(self.wanted[name])) is None:
            return column
        try:
            return parse_text(column, number_type, self.spelling)
        except Misfit as misfit:
            raise DataError(misfit.inside(name).describe(f"{self.file.name}, {locate(misfit.row, name)}")) from None

    def _ambiguous(self, name: str, column: pa.Array, row: int, locate: Locate) -> DataError:
        return DataError(
            f"{self.file.name}, {locate(row, name)}, column {name!r}: the comma in {brief(column[row].as_py())} is "
            "ambiguous. Set decimal=',' if it marks decimals, thousands=',' if it groups digits, "
            "or decimal='.' to keep such cells as text."
        )


def _number_type(feature: Feature | None) -> pa.DataType | None:
    if isinstance(feature, Value) and feature.dtype.startswith(("int", "uint", "float", "double", "decimal")):
        return feature.pa_type
    return None


def _null_words(na_values: Any, column: str) -> list[str]:
    """`na_values` is a word, a list of them, or either by column."""
    if isinstance(na_values, Mapping):
        na_values = next((words for name, words in na_values.items() if fold_name(name) == fold_name(column)), None)
    if na_values is None:
        return []
    words = na_values if isinstance(na_values, list | tuple) else [na_values]
    whole = [int(word) for word in words if not isinstance(word, str) and float(word).is_integer()]
    return [*map(str, words), *map(str, whole), *(f"{number}.0" for number in whole)]
