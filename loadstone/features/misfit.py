"""A value that does not fit its type."""

from typing import Any, Self

from loadstone.errors import DataError, brief


class Misfit(DataError):
    """Raised by code that sees only an array. Its callers add the column, and the row's place in a file."""

    def __init__(self, row: int, value: Any, reason: str, path: tuple[str, ...] = ()) -> None:
        super().__init__(row, value, reason, path)
        self.row, self.value, self.reason, self.path = row, value, reason, path

    def at(self, row: int) -> Self:
        return type(self)(row, self.value, self.reason, self.path)

    def inside(self, field: str) -> Self:
        return type(self)(self.row, self.value, self.reason, (field, *self.path))

    def describe(self, place: str) -> str:
        column = f", column {'.'.join(self.path)!r}" if self.path else ""
        return f"{place}{column}: {brief(self.value)} {self.reason}"

    def __str__(self) -> str:
        return self.describe(f"Row {self.row}")
