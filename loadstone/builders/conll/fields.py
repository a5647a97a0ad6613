"""Split the lines of some sentences into fields, and gather each field by sentence."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.builders.runs import Runs
from loadstone.errors import DataError, brief
from loadstone.features.buffers import as_arrow, as_numpy
from loadstone.fetch.file import File

SPACES = " "
"""The delimiter that stands for any run of spaces and tabs."""


class Fields:
    """White space at the end of a line is no field, and no part of one."""

    def __init__(self, file: File, runs: Runs, delimiter: str) -> None:
        self._file, self._runs = file, runs
        if delimiter == SPACES:
            split = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(runs.lines))
        else:
            split = pc.split_pattern(pc.ascii_rtrim_whitespace(runs.lines), delimiter)
        offsets = as_numpy(split.offsets, np.int32)
        self._values, self._starts = split.values, offsets[:-1]
        self.counts = np.diff(offsets)

    def at(self, position: int) -> pa.Array:
        """One field of each line, or null where the line is too short."""
        present = self.counts > position
        return self._values.take(as_arrow(self._starts + position, None if present.all() else present))

    def refuse(self, wrong: np.ndarray, problem: str) -> None:
        """Raise for the first line that is `wrong`."""
        if wrong.any():
            at = int(wrong.argmax())
            line, count = brief(self._runs.lines[at].as_py()), self.counts[at]
            raise DataError(
                f"{self._file.name}, line {self._runs.numbers[at]}: {line} has {count} field{'s' * int(count != 1)}, "
                f"{problem}"
            )


def by_sentence(runs: Runs, columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """Columns with a value for each line, as columns with a list for each sentence."""
    offsets = as_arrow(runs.offsets())
    return {name: pa.ListArray.from_arrays(offsets, values) for name, values in columns.items()}
