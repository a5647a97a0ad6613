"""Plain text: a row for each line, paragraph or file."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar

from loadstone.builders.base import Builder, Chunk
from loadstone.features import Features, Value
from loadstone.fetch.file import File


class TextBuilder(Builder):
    """Reads text into one column. LF, CRLF and CR all end a line, and all become LF where they are kept."""

    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "sample_by": {
                "enum": ["line", "paragraph", "document"],
                "description": "What makes a row. By default, a line.",
            },
            "keep_linebreaks": {"type": "boolean", "description": "Keep each line's end."},
            "encoding": {
                "type": "string",
                "description": "A Python codec, such as cp1252, if the text is not Unicode.",
            },
        },
    }

    @property
    def column(self) -> str:
        """The column is `text`, unless one other column is declared."""
        return next(iter(self.wanted)) if self.wanted and len(self.wanted) == 1 else "text"

    def known_features(self) -> Features:
        return Features({self.column: Value("string")})

    def sections(self, file: File, count: int) -> list[range]:
        from loadstone.builders.common.sections import of_lines

        by_line = self.options.get("sample_by", "line") == "line"
        return of_lines(file, self.options.get("encoding"), count) if by_line else []

    def read_file(self, file: File) -> Iterator[Chunk]:
        import pyarrow as pa

        from loadstone.builders import text_units
        from loadstone.builders.common.blocks import line_at

        unit, encoding = self.options.get("sample_by", "line"), self.options.get("encoding")
        if unit == "line":
            arrays = text_units.lines(file, encoding, keep_ends=self.options.get("keep_linebreaks", False))
        else:
            arrays = (text_units.paragraphs if unit == "paragraph" else text_units.document)(file, encoding)

        def locate(before: int, row: int, _column: str) -> str:
            return f"{unit} {(line_at(file, encoding, 0) if file.section else 1) + before + row}"

        before = 0
        for array in arrays:
            yield Chunk(pa.Table.from_arrays([array], [self.column]), file, partial(locate, before))
            before += len(array)
