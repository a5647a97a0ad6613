"""The error that lists what is wrong with a spec or its lock."""

from typing import NamedTuple

from loadstone.errors import SpecError


class Problem(NamedTuple):
    path: str
    line: int
    column: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}: {self.message}"


class InvalidSpecError(SpecError):
    """Has a line for each of its `problems`."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
