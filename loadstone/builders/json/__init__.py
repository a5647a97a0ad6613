"""JSON in any layout: lines, an array, concatenated records, or records nested under a field.

`pieces` cuts a file between records. `fast` parses a piece with Arrow wherever that is exact, `decode` parses the
others into Python values, and `large` builds a single huge record bit by bit. `integers` reads lists of token ids.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from loadstone.builders.base import Builder, Chunk
from loadstone.builders.common.partitions import PARTITIONS_OPTION, with_partitions
from loadstone.fetch.file import File

if TYPE_CHECKING:
    from loadstone.builders.json.seen import Seen


# Options of `datasets` that only tune its speed, and so cannot change the rows.
TUNING = ("block_size", "chunksize", "use_threads")


class JsonBuilder(Builder):
    """Reads JSON Lines and JSON, keeping every value as the file has it."""

    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "field": {
                "type": "string",
                "minLength": 1,
                "description": "The key that holds the records, or a dotted path to it that may pass through lists.",
            },
            "inherit": {
                "type": "array",
                "items": {"type": "string"},
                "uniqueItems": True,
                "description": "Keys of the objects along `field` to copy into each record.",
            },
            "lines": {
                "type": "boolean",
                "description": "Whether an array at the top level is one record (true) or a list of records (false).",
            },
            "duplicate_keys": {
                "enum": ["first", "last"],
                "description": "Which value to keep when an object gives one key two different values.",
            },
            "encoding": {"type": "string", "description": "The text encoding, if not UTF-8, UTF-16 or UTF-32."},
            "partitions": PARTITIONS_OPTION,
        },
        "dependentRequired": {"inherit": ["field"]},
    }

    @classmethod
    def options_as_json(cls, options: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in options.items() if value is not None and name not in TUNING}

    @cached_property
    def _seen(self) -> Seen:
        """Shared by the files of a part, so that each small one need not work out its types anew."""
        from loadstone.builders.json.seen import Seen

        return Seen(self.wanted)

    def sections(self, file: File, count: int) -> list[range]:
        from loadstone.builders.common.sections import of_records

        return [] if "field" in self.options else of_records(file, self.options.get("encoding"), count)

    def read_file(self, file: File) -> Iterator[Chunk]:
        from loadstone.builders.json.reader import Reader
        from loadstone.builders.json.source import Source

        options = {name: value for name, value in self.options.items() if name in Source._fields}
        reader = Reader(Source(file, spelt=bool(self.wanted), **options), self._seen)
        return with_partitions(reader.chunks(), self, file)
