"""Lines of text, in which a blank one is empty."""

from collections.abc import Iterator

from loadstone.builders.base import Chunk
from loadstone.builders.text import TextBuilder
from loadstone.fetch.file import File


class WikiText(TextBuilder):
    def read_file(self, file: File) -> Iterator[Chunk]:
        import pyarrow as pa
        import pyarrow.compute as pc

        for chunk in super().read_file(file):
            text = chunk.table["text"]
            yield chunk._replace(table=pa.table({"text": pc.if_else(pc.utf8_is_space(text), "", text)}))
