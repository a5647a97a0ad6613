"""What the builders of tables with a header row have in common: CSV files and spreadsheets."""

from collections.abc import Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Builder
from loadstone.errors import UsageError
from loadstone.features import Feature, Value
from loadstone.features.spelling import MISSING_WORDS, Spelling

_NAMES = {"type": ["array", "null"], "items": {"type": "string"}, "minItems": 1, "uniqueItems": True}
_WORDS = {"type": ["string", "number", "array"], "items": {"type": ["string", "number"]}}

TABLE_OPTIONS = {
    "header": {
        "type": ["boolean", "integer", "null", "string"],
        "minimum": 0,
        "pattern": "^infer$",
        "description": "The header's index among the rows that are not blank, or false if there is none.",
    },
    "column_names": {
        **_NAMES,
        "description": "The columns' names. The first row is then data, unless header is given too.",
    },
    "names": {**_NAMES, "description": "The same as column_names."},
    "skiprows": {
        "type": ["integer", "array", "null"],
        "minimum": 0,
        "items": {"type": "integer", "minimum": 0},
        "description": "A number of lines to leave out, or a list of their indices from 0.",
    },
    "usecols": {
        "type": ["array", "null"],
        "items": {"type": ["string", "integer"]},
        "minItems": 1,
        "description": "The names or positions of the columns to keep.",
    },
    "skip_blank_lines": {"type": "boolean", "description": "False keeps blank rows, as nulls."},
    "na_values": {
        **_WORDS,
        "type": [*_WORDS["type"], "object", "null"],
        "additionalProperties": _WORDS,
        "description": "Words that are null: one, a list, or a mapping from columns to either.",
    },
    "keep_default_na": {"type": "boolean", "description": "False stops NA and the like from marking a missing number."},
    "decimal": {"type": "string", "enum": [".", ","], "description": "The decimal mark."},
    "thousands": {
        "type": ["string", "null"],
        "pattern": "^[^0-9+-]$",
        "description": "The mark between thousands, one character that is no digit or sign.",
    },
    "date_format": {"type": ["string", "null"], "description": "The strptime format of declared dates."},
    "dayfirst": {"type": "boolean", "description": "Whether 03/04/2024 is in April."},
}


class TableBuilder(Builder):
    """A builder whose cells may all be text, so that a column with any text is text."""

    mixed: ClassVar[Feature | None] = Value("string")

    @property
    def spelling(self) -> Spelling:
        decimal, thousands = self.options.get("decimal"), self.options.get("thousands")
        if thousands and thousands == decimal:
            raise UsageError(f"decimal and thousands cannot both be {decimal!r}.")
        return Spelling(
            decimal or ("," if thousands == "." else "." if thousands == "," else None),
            thousands,
            self.options.get("date_format"),
            self.options.get("dayfirst"),
            MISSING_WORDS if self.options.get("keep_default_na", True) else (),
        )


def either(options: Mapping[str, Any], name: str, alias: str) -> Any:
    """The value of an option that has two names."""
    first, second = options.get(name), options.get(alias)
    if first is not None and second is not None and first != second:
        raise UsageError(f"{name} and {alias} are the same option, but are {first!r} and {second!r}. Give only one.")
    return second if first is None else first


def skipped_rows(options: Mapping[str, Any]) -> range | list[int]:
    """The numbers, from 0 and in order, of the lines that `skiprows` leaves out."""
    skip = options.get("skiprows") or 0
    return range(skip) if isinstance(skip, int) else sorted(set(skip))
