"""WebDataset: tars in which the files of one sample lie together, and share their name up to its first dot."""

from collections.abc import Iterable, Iterator

from loadstone.builders.base import Builder, Chunk
from loadstone.fetch.file import File


class WebDatasetBuilder(Builder):
    """A column for each extension, then `__key__` and `__url__`."""

    def read(self, files: Iterable[File]) -> Iterator[Chunk]:
        from loadstone.builders.webdataset.samples import chunks_of_members

        return chunks_of_members(files, self.wanted)
