"""OSCAR's shards: a document is a run of lines that are not blank."""

from collections.abc import Iterator

from loadstone.builders.base import Builder, Chunk
from loadstone.fetch.file import File


class Documents(Builder):
    def read_file(self, file: File) -> Iterator[Chunk]:
        import pyarrow as pa
        import pyarrow.compute as pc

        from loadstone.builders.runs import runs_of
        from loadstone.builders.text_units import lines

        for runs in runs_of(file, lines(file, None, keep_ends=False)):
            texts = pc.binary_join(pa.ListArray.from_arrays(runs.offsets(), runs.lines), "\n")
            yield Chunk(pa.table({"text": pc.utf8_rtrim_whitespace(texts)}), file, runs.locator())
