"""Which files are read in sections, so that workers share one huge file and a crash costs only a little of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from os.path import getsize

from loadstone.builders.base import Builder
from loadstone.fetch.file import File
from loadstone.plan import Input

SECTION_BYTES = 256 << 20


def can_cut(kind: type[Builder], inputs: Sequence[Input]) -> bool:
    # A subclass may read in a way of its own, such as by skipping a heading, so it inherits no cuts.
    return "sections" in vars(kind) and len(inputs) == 1 and not inputs[0].members


def sections_of(builder: Builder, path: str, files: Callable[[], Iterator[File]], size: int) -> Sequence[range]:
    """Two or more sections of about `size` bytes, or none. `files` opens the one input, which lies at `path`."""
    if (count := round(getsize(path) / size)) < 2 or (file := next(files(), None)) is None or not file.local_path:
        return []
    return sections if len(sections := builder.sections(file, count)) > 1 else []


def narrowed(files: Iterable[File], section: range | None) -> Iterable[File]:
    return files if section is None else (file._replace(section=section) for file in files)
