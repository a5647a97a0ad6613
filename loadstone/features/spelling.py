"""How a file writes typed values as text."""

from typing import NamedTuple

# What R, databases and spreadsheets write for a missing number or date.
MISSING_WORDS = ("NA", "N/A", "NULL", "#N/A")


class Spelling(NamedTuple):
    """What the options say. None leaves it to the usual spellings, of which an ambiguous one is an error."""

    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    dayfirst: bool | None = None
    missing: tuple[str, ...] = MISSING_WORDS
    paths: bool = True
    """Whether a path in a column of images or sounds stands for the local file's content."""
