"""Parquet files, which carry their own types."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Builder, Chunk
from loadstone.builders.common.partitions import PARTITIONS_OPTION
from loadstone.builders.parquet.filters import FILTERS_SCHEMA, filters_as_json
from loadstone.fetch.file import File


class ParquetBuilder(Builder):
    """Reads only the `columns` asked for, and only the row groups in which `filters` can match."""

    mixed = None
    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "columns": {
                "type": ["array", "null"],
                "items": {"type": "string"},
                "minItems": 1,
                "uniqueItems": True,
                "description": "The columns to read.",
            },
            "filters": {
                **FILTERS_SCHEMA,
                "description": "Conditions that a row must meet, such as [[year, '>', 2020]].",
            },
            "partitions": PARTITIONS_OPTION,
        },
    }

    @classmethod
    def options_as_json(cls, options: dict[str, Any]) -> dict[str, Any]:
        options = {name: value for name, value in options.items() if name != "batch_size"}  # It cannot change the rows.
        return {name: filters_as_json(value) if name == "filters" else value for name, value in options.items()}

    @property
    def uniform(self) -> bool:
        return True

    def sections(self, file: File, count: int) -> list[range]:
        from loadstone.builders.common.sections import of_row_groups

        return of_row_groups(file, count)

    def read_file(self, file: File) -> Iterator[Chunk]:
        from loadstone.builders.parquet.reader import read_parquet

        return read_parquet(file, self.wanted, **self.options)
