"""CoNLL columns: a token on each line, and a blank line after each sentence."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Builder, Chunk
from loadstone.features import Features, List, Value
from loadstone.fetch.file import File

_TEXT = {"type": ["string", "null"], "minLength": 1}


class ConllBuilder(Builder):
    """Reads a row for each sentence, with a list for each field of the lines."""

    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "column_names": {
                "type": "array",
                "items": {"type": "string"},
                "minItems": 1,
                "uniqueItems": True,
                "description": "A name for each field of a line.",
            },
            "delimiter": {**_TEXT, "description": "By default a tab if the first token's line has one, else spaces."},
            "comment_prefix": {**_TEXT, "description": "Lines that start with this are skipped. None are by default."},
            "skip_docstart": {"type": "boolean", "description": "Skip -DOCSTART- lines, as is the default."},
            "default_tag": {"type": "string", "description": "What stands for the fields that a short line lacks."},
            "encoding": {**_TEXT, "description": "A Python codec, such as cp1252, if the text is not Unicode."},
        },
    }

    @property
    def names(self) -> list[str]:
        """The fields' names, where the options or the declared lists tell them."""
        declared = [name for name, feature in (self.wanted or {}).items() if isinstance(feature, List)]
        return list(self.options.get("column_names") or declared)

    def known_features(self) -> Features | None:
        return Features({name: List(Value("string")) for name in self.names}) or None

    def read_file(self, file: File) -> Iterator[Chunk]:
        from loadstone.builders.conll.columns import read_columns

        return read_columns(file, self.names, self.options)
