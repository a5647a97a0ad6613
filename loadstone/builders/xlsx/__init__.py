"""Excel workbooks."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Chunk
from loadstone.builders.common.tabular import TABLE_OPTIONS, TableBuilder
from loadstone.fetch.file import File

_SHEET = {"type": ["string", "integer"], "minimum": 0}


class XlsxBuilder(TableBuilder):
    """Reads one sheet of a workbook. Cells keep the types that they were saved with."""

    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            **TABLE_OPTIONS,
            "sheet": {**_SHEET, "description": "The sheet's name, or its index from 0."},
            "sheet_name": {**_SHEET, "description": "The same as sheet."},
        },
    }

    def read_file(self, file: File) -> Iterator[Chunk]:
        from loadstone.builders.xlsx.reader import read_sheet

        return read_sheet(self, file)
