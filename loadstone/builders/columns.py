"""Turn a table's columns of text into a chunk: numbers and booleans where that loses nothing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from loadstone.builders.base import Chunk
from loadstone.builders.header import Header
from loadstone.builders.tabular import TableBuilder
from loadstone.errors import DataError, brief
from loadstone.features import Feature, Value
from loadstone.features.convert import fold_name, match_names
from loadstone.features.infer import MISSING_MARKERS
from loadstone.features.misfit import Misfit
from loadstone.features.natural import comma_use, natural
from loadstone.features.parse import parse_text
from loadstone.features.texts import is_in, nulled
from loadstone.fetch.file import File

Locate = Callable[[int, str], str]


class Columns:
    """Types the blocks of one file."""

    def __init__(self, header: Header, builder: TableBuilder, file: File) -> None:
        self.header, self.file, self.spelling = header, file, builder.spelling
        declared = builder.wanted or {}
        self.wanted: dict[str, Feature | None] = dict.fromkeys(header.names.values())
        self.wanted |= {found: declared[name] for name, found in match_names(self.wanted, declared).items()}
        self.null_words = {name: _null_words(builder.options.get("na_values"), name) for name in self.wanted}

    def learn_spelling(self, columns: Sequence[pa.Array], separator: str, locate: Locate) -> None:
        """Settle from the first block what commas in numbers mean, so that all blocks are read alike."""
        if self.spelling.decimal:
            return
        uses = {}
        for position, name in self.header.names.items():
            declared = _number_type(self.wanted[name]) is not None
            if declared or separator != ",":
                column = self._without_null_words(columns[position], name)
                if use := comma_use(column, self.spelling.missing):
                    uses[name] = (use, column[use.row].as_py(), declared or separator == ";")
        decided = {use.decimal for use, _, trusted in uses.values() if trusted and use.decimal}
        if len(decided) == 1:
            decimal = decided.pop()
            marks = (use.thousands for use, _, _ in uses.values() if use.thousands and decimal == ",")
            thousands = self.spelling.thousands or next(marks, None)
            self.spelling = self.spelling._replace(decimal=decimal, thousands=thousands)
            return
        for name, (use, value, trusted) in uses.items():
            # Between tabs, "1,234" is far more often a whole number than between semicolons.
            if self.wanted[name] is None and (use.decimal == "," or (trusted and not use.decimal)):
                raise DataError(
                    f"{self.file.name}, {locate(use.row, name)}, column {name!r}: the comma in {brief(value)} is "
                    "ambiguous. Set decimal=',' if it marks decimals, thousands=',' if it groups digits, "
                    "or decimal='.' to keep such cells as text."
                )

    def chunk(self, columns: Sequence[pa.Array], locate: Locate) -> Chunk:
        """Columns that already have a type other than text keep it."""
        arrays, features = {}, {}
        for position, name in self.header.names.items():
            column = columns[position]
            if position >= self.header.unnamed and column.null_count == len(column):
                continue
            if pa.types.is_string(column.type):
                column, only_markers = self._typed(self._without_null_words(column, name), name, locate)
                if only_markers:
                    features[name] = MISSING_MARKERS
            arrays[name] = column
        return Chunk(pa.Table.from_arrays(list(arrays.values()), list(arrays)), self.file, locate, features or None)

    def _without_null_words(self, column: pa.Array, name: str) -> pa.Array:
        words = self.null_words[name]
        return nulled(column, is_in(column, words)) if words else column

    def _typed(self, column: pa.Array, name: str, locate: Locate) -> tuple[pa.Array, bool]:
        feature = self.wanted[name]
        if feature is None:
            return natural(column, self.spelling)
        if (number_type := _number_type(feature)) is None:
            return column, False
        # Only this file knows what its commas mean, so its numbers cannot be left to the caller.
        try:
            return parse_text(column, number_type, self.spelling), False
        except Misfit as misfit:
            raise DataError(misfit.inside(name).describe(f"{self.file.name}, {locate(misfit.row, name)}")) from None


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
