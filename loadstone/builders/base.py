"""The interface of a builder: opened files in, rows out. A builder never opens a URL, locks or writes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from loadstone.features import Feature, Features, Json
from loadstone.features.spelling import Spelling
from loadstone.fetch.file import File

if TYPE_CHECKING:
    import pyarrow as pa


class Chunk(NamedTuple):
    """Some rows, and where they came from. Each chunk may have its own columns and types."""

    table: pa.Table
    file: File
    locate: Callable[[int, str], str] | None = None
    """From a row of `table` and a column to their place in the file, such as "line 12". Only errors call it."""
    features: Mapping[str, Feature] | None = None
    """What the Arrow types of some columns cannot tell, such as a label's names."""
    paths: Sequence[str] | None = None
    """Where each row comes from a file of its own, the paths of those."""


class Listed(NamedTuple):
    """A file in a publisher's own list."""

    path: str
    """From the folder that the spec names."""
    digest: str | None = None
    """As `algorithm:hex`."""
    size: int | None = None


ReadPage = Callable[[str], bytes | None]
"""Fetches a URL, or a path from the folder that the spec names. None means that there is no such page."""


class Builder:
    """Reads one raw format. Override `read_file`, or `read` where files must be read together."""

    revision: ClassVar[int] = 1
    """Part of the cache key: raise it whenever the same files and options give other rows."""
    options_schema: ClassVar[Mapping[str, Any]] = {"type": "object", "additionalProperties": False}
    """The JSON Schema of the options."""
    together: ClassVar[bool] = False
    """Whether all the inputs of a source form one part, such as the two sides of a parallel text."""
    mixed: ClassVar[Feature | None] = Json()
    """What a column becomes when its values have no common type. None makes that an error."""
    heavy: ClassVar[bool] = False
    """Whether reading is slow Python that goes through `spread`, so that one part can keep every core busy."""
    spread: Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]] = map
    """Like `map`, but a heavy builder's calls may run in other processes."""

    def __init__(self, options: Mapping[str, Any], wanted: Mapping[str, Feature] | None = None) -> None:
        """`wanted` has the final types, where known, by the columns' names in the files.

        The caller converts each chunk to them, so a builder only has to lose nothing that they need.
        """
        self.options = options
        self.wanted = wanted

    @classmethod
    def options_as_json(cls, options: dict[str, Any]) -> dict[str, Any]:
        """Options given in Python, with any objects among them as JSON values, before they are checked."""
        return options

    @property
    def spelling(self) -> Spelling:
        """How this builder's files write numbers, dates and missing values as text."""
        return Spelling()

    @property
    def uniform(self) -> bool:
        """Whether the first file tells the types of all, so that a slice need not read the others."""
        return False

    def known_features(self) -> Features | None:
        """The features, where the options alone decide them."""
        return None

    @classmethod
    def latest_date(cls, params: Mapping[str, str], read: ReadPage) -> str | None:
        """The newest finished release as YYYYMMDD, for a spec with a date parameter."""
        return None

    @classmethod
    def list_files(cls, params: Mapping[str, str], read: ReadPage) -> list[Listed] | None:
        """The files to read, in order, where a spec names only their folder: a URL that ends in a slash."""
        return None

    def sections(self, file: File, count: int) -> Sequence[range]:
        """Cut a huge file on disk into about `count` ranges, in any unit. Each comes back as `file.section`."""
        return []

    def read(self, files: Iterable[File]) -> Iterator[Chunk]:
        """Read one part's files, in order."""
        from loadstone.builders.rows import chunks_of

        for file in files:
            yield from chunks_of(self.read_file(file), file, self.wanted)

    def read_file(self, file: File) -> Iterable[Chunk | pa.Table | pa.RecordBatch | Mapping[str, Any]]:
        """Read one file, as row dicts or as batches of a few megabytes."""
        raise NotImplementedError(f"{type(self).__name__} must define read_file or read.")
