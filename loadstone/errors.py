"""Every error that Loadstone raises on purpose. A message says what went wrong, where, and what to do."""

from collections.abc import Iterable
from typing import Self


class LoadstoneError(Exception):
    """The root of Loadstone's errors."""

    example: str | None = None
    """A call in Python that would work."""

    @property
    def problem(self) -> str:
        """The text without the example."""
        return super().__str__()

    def with_example(self, call: str | None) -> Self:
        self.example = call
        return self

    def __str__(self) -> str:
        return f"{self.problem} For example: {self.example}" if self.example else self.problem


class UsageError(LoadstoneError, ValueError):
    """An argument is unknown, invalid or cannot be honoured."""


class EmptySliceError(UsageError):
    """A slice of a split has no rows."""


class NotFoundError(LoadstoneError, FileNotFoundError):
    """A dataset, file or archive member does not exist."""


class SpecError(LoadstoneError, ValueError):
    """A spec or its lock is invalid."""


class DataError(LoadstoneError, ValueError):
    """A file is broken or ambiguous, or a value does not fit its type."""


class LimitError(DataError):
    """An input is past one of the stated limits."""


class DownloadError(LoadstoneError, ConnectionError):
    """A file could not be fetched."""


class ChecksumError(DownloadError):
    """The bytes or rows that came are not the ones expected."""


class CacheError(LoadstoneError, OSError):
    """The cache cannot be read or written."""


class WriteError(LoadstoneError, OSError):
    """A save, an export or a temporary file cannot be written."""


class WorkerError(LoadstoneError, RuntimeError):
    """A worker died, or an executor could not finish a task."""


class MissingExtraError(LoadstoneError, ImportError):
    """A feature needs a package that is not installed."""


def close_matches(word: str, choices: Iterable[str], limit: int = 3) -> list[str]:
    """The choices that `word` may be a slip for, best first."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    folded = word.casefold()
    matches = get_close_matches(folded, by_folded, limit)
    matches += [choice for choice in by_folded if folded and folded in choice and choice not in matches]
    return [by_folded[match] for match in matches[:limit]]


def did_you_mean(matches: Iterable[str]) -> str:
    """A sentence to end a message with, after its space, or nothing if there is no match."""
    named = " or ".join(map(repr, matches))
    return named and f" Did you mean {named}?"


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence for an unknown name: its close matches, or else the first few choices."""
    choices = list(choices)
    if matches := close_matches(word, choices):
        return did_you_mean(matches).lstrip()
    return f"Choose from {some(choices)}." if choices else "There are none to choose from."


def some(items: Iterable[object], limit: int = 8) -> str:
    """The first few items, and a count of the rest."""
    items = list(items)
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(map(repr, items[:limit])) + rest


def brief(value: object, limit: int = 80) -> str:
    """A value's repr, cut to fit in a message."""
    return shortened(repr(value), limit)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def counted(count: int | None, noun: str) -> str:
    return f"unknown {noun}s" if count is None else f"{count:,} {noun}{'s' * (count != 1)}"
