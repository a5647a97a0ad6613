"""CSV, TSV and other separated text."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Chunk
from loadstone.builders.common.partitions import PARTITIONS_OPTION, with_partitions
from loadstone.builders.common.tabular import TABLE_OPTIONS, TableBuilder
from loadstone.errors import UsageError
from loadstone.fetch.file import File

_TEXT = {"type": ["string", "null"], "minLength": 1}
_CHARACTER = {**_TEXT, "maxLength": 1}

# Options of pandas. Those that tune its parser cannot change the rows here.
_TUNING = ("engine", "low_memory", "memory_map", "chunksize", "float_precision")
_INSTEAD = {
    "dtype": "Declare every column's type in features, as in features={'zip': 'string', 'rent': 'float32'}.",
    "parse_dates": "Declare every column's type in features, as in features={'day': 'date32', 'text': 'string'}.",
    "converters": "Declare the columns' types in features, and change their values with map.",
    "nrows": "Slice the split, as in split='train[:1000]'. With streaming=True, the rest is not read.",
    "index_col": "A dataset has no index. Leave that column out with usecols or remove_columns.",
}


class CsvBuilder(TableBuilder):
    """Reads separated text. A column is numbers or booleans only where that loses nothing."""

    revision = 3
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
            "lineterminator": {
                "type": ["string", "null"],
                "enum": ["\n", "\r\n", "\r", None],
                "description": "Makes a row that ends in another way an error.",
            },
            "encoding": {**_TEXT, "description": "A Python codec, such as cp1252, if the text is not Unicode."},
        },
    }

    @classmethod
    def options_as_json(cls, options: dict[str, Any]) -> dict[str, Any]:
        for name, advice in _INSTEAD.items():
            if options.get(name) is not None and options[name] is not False:
                raise UsageError(f"CSV files take no option {name}. {advice}")
        return {name: value for name, value in options.items() if name not in _TUNING and name not in _INSTEAD}

    def read_file(self, file: File) -> Iterator[Chunk]:
        from loadstone.builders.csv.reader import read_csv

        return with_partitions(read_csv(self, file), self, file)
