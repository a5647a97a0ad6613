"""A JSON file, the options that it is read with, and errors that point into it."""

from collections.abc import Sequence
from typing import NamedTuple

from loadstone.builders.common.blocks import line_at
from loadstone.errors import DataError, LimitError
from loadstone.fetch.file import File

MAX_DEPTH = 500
MAX_COLUMNS = 10_000


class Source(NamedTuple):
    file: File
    field: str = ""
    inherit: Sequence[str] = ()
    lines: bool | None = None
    duplicate_keys: str | None = None
    encoding: str | None = None
    spelt: bool = False
    """Whether floats keep their digits, which a declared type may need."""

    def line(self, offset: int) -> int:
        return line_at(self.file, self.encoding, offset)

    def error(self, offset: int, message: str, kind: type[DataError] = DataError) -> DataError:
        return kind(f"{self.file.name}, line {self.line(offset)}: {message}")

    def too_deep(self, offset: int) -> DataError:
        return self.error(offset, f"arrays and objects are nested past the limit of {MAX_DEPTH} levels.", LimitError)

    def too_wide(self, offset: int) -> DataError:
        message = (
            f"the records have more distinct keys than the limit of {MAX_COLUMNS:,} columns. "
            "If the keys are data, such as ids, make them values, or nest them under one key."
        )
        return self.error(offset, message, LimitError)

    def cut_short(self, offset: int) -> DataError:
        return self.error(offset, "the JSON stops before it is complete. Was the file cut short?")
