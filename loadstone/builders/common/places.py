"""Where a row came from, in formats whose rows can simply be counted."""

from collections.abc import Callable


def counted(unit: str, before: int) -> Callable[[int, str], str]:
    """A chunk's `locate`, given what the file's rows are called and how many came before the chunk."""
    return lambda row, _column: f"{unit} {before + row + 1}"
