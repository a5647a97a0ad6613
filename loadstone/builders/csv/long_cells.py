"""Split a block of long cells by copying the text between its marks. Arrow's parser would step through every byte."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.builders.csv.dialect import Dialect
from loadstone.builders.csv.marks import CR, LF, is_grid, only_wrap, positions
from loadstone.features.buffers import as_arrow, as_texts, spans, texts_in

# Finding the marks takes up to 32 bytes for each, and the sample may mislead.
MAX_BYTES = 5 << 20
SAMPLE_BYTES = 16 << 10

_NO_TEXT = as_texts([""])[0]


def is_sparse(size: int, marks: int, width: int) -> bool:
    """Whether marks are far enough apart for this to beat Arrow. Each column takes a pass over all of them."""
    return size >= marks * (120 + 24 * width)


def split_long_cells(data: bytes | bytearray, dialect: Dialect, width: int) -> list[pa.Array] | None:
    """The columns of sound records in a native dialect. None unless they are long, and all have `width` cells."""
    if dialect.escape or width < 2 or len(data) > MAX_BYTES or not data.endswith(b"\n"):
        return None
    kinds, sample = f"\n\r{dialect.separator}{dialect.quote}".encode(), data[:SAMPLE_BYTES]
    if not is_sparse(len(sample), len(sample) - len(sample.translate(None, kinds)), width):
        return None
    codes = np.frombuffer(data, np.uint8)
    marks = positions(codes, bytes(kind for kind in kinds if kind in data))
    if not is_sparse(len(data), len(marks), width) or (gaps := _gaps(codes, marks, dialect)) is None:
        return None
    left_out = codes[gaps]
    ends_cell = (left_out == ord(dialect.separator)) | (left_out == LF)
    if not is_grid(left_out[ends_cell] == LF, width) or (codes[gaps[left_out == CR] + 1] != LF).any():
        return None
    # The values are by turns a piece of a cell and a gap.
    bounds = np.zeros(2 * len(gaps) + 1, np.int32)
    bounds[1::2], bounds[2::2] = gaps, gaps + 1
    columns = np.full(2 * len(gaps), -1, np.int32)
    columns[::2] = (np.cumsum(ends_cell, dtype=np.int32) - ends_cell) % width
    pieces, cell_ends = texts_in(data, bounds), 2 * np.flatnonzero(ends_cell) + 1
    return [_joined(pieces, columns == at, cell_ends[at::width]) for at in range(width)]


def _gaps(codes: np.ndarray, marks: np.ndarray, dialect: Dialect) -> np.ndarray | None:
    """The marks that are not text: those outside quotes, and all quotes but the second of a doubled one."""
    if not dialect.quote:
        return marks
    is_quote = codes[marks] == ord(dialect.quote)
    if not only_wrap(codes, marks[is_quote], ord(dialect.separator)):
        return None
    inside = np.logical_xor.accumulate(is_quote)
    return np.asarray(marks[~inside | (is_quote & (codes[marks - 1] != ord(dialect.quote)))])


def _joined(pieces: pa.Array, own: np.ndarray, ends: np.ndarray) -> pa.Array:
    """A column's cells, with null for the empty ones. `take` would outgrow its buffer, and copy the text again."""
    text, offsets = spans(pc.if_else(as_arrow(own), pieces, _NO_TEXT))
    offsets = offsets[np.append(0, ends)]
    valid = np.packbits(offsets[1:] > offsets[:-1], bitorder="little")
    return pa.Array.from_buffers(pa.string(), len(ends), list(map(pa.py_buffer, (valid, offsets, text))))
