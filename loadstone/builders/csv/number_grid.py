"""Read a wide block that holds nothing but plain numbers in one go, rather than a column at a time."""

import re

import numpy as np
import pyarrow as pa

from loadstone.builders.csv.marks import LF, is_grid
from loadstone.builders.json.integers import integers_in
from loadstone.features.buffers import as_arrow, numbers_of, texts_in
from loadstone.features.natural import exact_numbers

MIN_WIDTH = 64
MAX_BYTES = 5 << 20
SAMPLE_BYTES = 16 << 10

_ROW_END = b"-90817263"


def number_columns(data: bytearray, separator: str, width: int) -> list[pa.Array] | None:
    """What `natural` would make of each column. None unless every row has `width` numbers."""
    if width < MIN_WIDTH or len(data) > MAX_BYTES or not data.endswith(b"\n"):
        return None
    if not re.fullmatch(
        rb"(?:[-+.\de]++(?:%b|\r?\n))*+[-+.\de]*\r?" % re.escape(separator.encode()), data[:SAMPLE_BYTES]
    ):
        return None
    data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
    return _short_integers(data, separator, width) or _any_numbers(data, separator, width)


def _short_integers(data: bytearray, separator: str, width: int) -> list[pa.Array] | None:
    """Twice as fast as Arrow's cast. A number stands in for each line end, to show that the rows are whole."""
    if separator != "," or b"." in data or (b"-" in data and (b"-0" in data or _ROW_END in data)):
        return None
    values = integers_in(data.replace(b"\n", b",%b," % _ROW_END)[:-1])
    if values is None or not is_grid(values == int(_ROW_END), width + 1):
        return None
    return list(map(as_arrow, np.ascontiguousarray(values.reshape(-1, width + 1).T[:-1])))


def _any_numbers(data: bytearray, separator: str, width: int) -> list[pa.Array] | None:
    codes = np.frombuffer(data, np.uint8)
    is_end = (codes == ord(separator)) | (codes == LF)
    ends, text = np.flatnonzero(is_end), codes.compress(~is_end)
    offsets = np.zeros(len(ends) + 1, np.int32)
    offsets[1:] = ends
    offsets[1:] -= np.arange(len(ends), dtype=np.int32)
    if not (is_grid(codes.take(ends) == LF, width) and (offsets[1:] > offsets[:-1]).all()):
        return None
    if (numbers := exact_numbers(cells := texts_in(text.data, offsets))) is None:
        return None
    grid = np.ascontiguousarray(numbers_of(numbers).reshape(-1, width).T)
    columns = list(map(as_arrow, grid))
    # Without a fraction, a column's type depends on its spelling.
    for at in np.flatnonzero(~(np.floor(grid) < grid).any(axis=1)) if grid.dtype == float else ():
        if (own := exact_numbers(cells.take(as_arrow(np.arange(at, len(cells), width))))) is None:
            return None
        columns[at] = own
    return columns
