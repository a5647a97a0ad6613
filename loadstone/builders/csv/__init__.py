"""CSV, TSV and other separated text."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Chunk
from loadstone.builders.common.partitions import PARTITIONS_OPTION, with_partitions
from loadstone.builders.common.tabular import TABLE_OPTIONS, TableBuilder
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
            "partitions": PARTITIONS_OPTION,
            "sep": {**_TEXT, "description": "What separates cells. By default it is found."},
            "delimiter": {**_TEXT, "description": "The same as sep."},
            "quoting": {
                "type": "integer",
                "minimum": 0,
                "maximum": 3,
                "description": "3 makes quote marks ordinary text.",
            },
            "quotechar": {**_CHARACTER, "description": "The quote mark."},
            "escapechar": {**_CHARACTER, "description": "The escape character. None by default."},
            "comment": {**_TEXT, "description": "What starts a comment, outside quotes."},
            "skipinitialspace": {"type": "boolean", "description": "Drop the spaces after a separator."},
            "on_bad_lines": {
                "type": "string",
                "enum": ["error", "skip"],
                "description": "What a row with too many cells leads to.",
            },
            "encoding": {**_TEXT, "description": "A Python codec, such as cp1252, if the text is not Unicode."},
        },
    }

    def read_file(self, file: File) -> Iterator[Chunk]:
        from loadstone.builders.csv.reader import read_csv

        return with_partitions(read_csv(self, file), self, file)
