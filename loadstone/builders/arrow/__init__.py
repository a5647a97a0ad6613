"""Arrow IPC, in its stream format or its file format (Feather)."""

from collections.abc import Iterator

from loadstone.builders.base import Builder, Chunk
from loadstone.fetch.file import File


class ArrowBuilder(Builder):
    """Reads Arrow files, which carry their own types."""

    mixed = None

    @property
    def uniform(self) -> bool:
        return True

    def read_file(self, file: File) -> Iterator[Chunk]:
        from loadstone.builders.arrow.reader import read_arrow

        return read_arrow(file)
