"""A range of a file's characters, as one row."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Builder
from loadstone.fetch.file import File


class Characters(Builder):
    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "required": ["start", "stop"],
        "properties": {"start": {"type": "integer"}, "stop": {"type": "integer"}},
    }

    def read_file(self, file: File) -> Iterator[dict[str, str]]:
        with file.open() as stream:
            yield {"text": stream.read().decode()[self.options["start"] : self.options["stop"]]}
