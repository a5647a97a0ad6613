"""CSV, TSV and other separated text."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Chunk
from loadstone.builders.tabular import TABLE_OPTIONS, TableBuilder
from loadstone.fetch.file import File

_TEXT = {"type": ["string", "null"], "minLength": 1}
_CHARACTER = {**_TEXT, "maxLength": 1}


class CsvBuilder(TableBuilder):
    """Reads separated text. A column is numbers or booleans only where that loses nothing."""

    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            **TABLE_OPTIONS,
            "sep": _TEXT,
            "delimiter": _TEXT,
            "quoting": {"type": "integer", "minimum": 0, "maximum": 3},
            "quotechar": _CHARACTER,
            "escapechar": _CHARACTER,
            "comment": _TEXT,
            "skipinitialspace": {"type": "boolean"},
            "on_bad_lines": {"type": "string", "enum": ["error", "skip"]},
            "encoding": _TEXT,
        },
    }

    def read_file(self, file: File) -> Iterator[Chunk]:
        from loadstone.builders.csv.reader import read_csv

        return read_csv(self, file)
