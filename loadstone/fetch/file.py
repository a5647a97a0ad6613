"""What a builder is given to read."""

from collections.abc import Callable
from typing import BinaryIO, NamedTuple


class File(NamedTuple):
    """A file or an archive member."""

    name: str
    """For messages: the path or redacted URL, then any member."""
    path: str
    """For patterns and extensions: the member's path, or else the file's, with forward slashes."""
    open: Callable[[], BinaryIO]
    """Open the decompressed bytes from their start. May be called again, also while an earlier one is open."""
    local_path: str | None = None
    """Set when exactly these bytes lie in a file on disk, which may then be mapped or read at any offset."""
    input_index: int = 0
    """Which of the part's inputs this came from."""
    section: range | None = None
    """Set when only this is to be read: one of the ranges that the builder's own `sections` gave."""
