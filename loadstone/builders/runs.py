"""Text in which blank lines separate the records: CoNLL sentences, or documents of several lines."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.errors import LimitError
from loadstone.features.buffers import as_arrow, is_true, spans
from loadstone.fetch.file import File

MAX_RECORD_BYTES = 128 << 20


class Runs(NamedTuple):
    """The lines of some whole records, without the blank ones."""

    lines: pa.Array
    numbers: np.ndarray
    """Each line's number in its file."""
    records: np.ndarray
    """A number that the lines of one record share, and that rises from record to record."""

    def where(self, mask: np.ndarray) -> Self:
        if mask.all():
            return self
        return type(self)(self.lines.filter(as_arrow(mask)), self.numbers[mask], self.records[mask])

    def offsets(self) -> np.ndarray:
        """The line on which each record starts, then the number of lines."""
        starts = np.flatnonzero(np.diff(self.records, prepend=-1))
        return np.append(starts, len(self.records)).astype(np.int32)

    def locator(self) -> Callable[[int, str], str]:
        """The `locate` of a chunk with a row for each record."""
        firsts = self.numbers[self.offsets()[:-1]]
        return lambda row, _column: f"the record at line {firsts[row]}"


def runs_of(file: File, arrays: Iterable[pa.Array]) -> Iterator[Runs]:
    """Regroup arrays of a file's lines so that no record is divided. A line of white space is blank."""
    held: list[pa.Array] = []
    first = 1
    for array in arrays:
        if len(gaps := np.flatnonzero(_blank(array))):
            whole = pa.concat_arrays([*held, array[: gaps[-1] + 1]])
            yield _numbered(whole, first)
            held, first = [array[gaps[-1] + 1 :]], first + len(whole)
        elif sum(each.nbytes for each in held) + array.nbytes > MAX_RECORD_BYTES:
            raise LimitError(
                f"{file.name}, line {first}: no blank line follows within the limit of {MAX_RECORD_BYTES >> 20:,} MiB. "
                "Check the file's format."
            )
        else:
            held.append(array)
    if any(map(len, held)):
        yield _numbered(pa.concat_arrays(held), first)


def _blank(lines: pa.Array) -> np.ndarray:
    blank = is_true(pc.utf8_is_space(lines))
    blank |= np.diff(spans(lines)[1]) == 0
    return blank


def _numbered(lines: pa.Array, first: int) -> Runs:
    blank = _blank(lines)
    return Runs(lines, np.arange(first, first + len(lines)), np.cumsum(blank)).where(~blank)
