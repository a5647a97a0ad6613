"""The distinct values of a view's only column, in the order in which they first appear."""

from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.operations.derived import computed
from loadstone.dataset.views.many_rows import to_values
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError
from loadstone.features import arrow_type
from loadstone.features.buffers import as_arrow, is_valid, numbers_of, spans

# Up to this many rows, a table of hashes stays in the processor's cache, and nothing is quicker.
FEW_ROWS = 30_000
HEAD_ROWS = 4096
_SAMPLE_ROWS = 256
_FEW_LABELS = 32
_WORD = 8
_ODD = np.uint64(0x9E3779B97F4A7C15)


def unique(view: View) -> list[Any]:
    [(name, feature)] = view.features.items()
    if pa.types.is_nested(kind := arrow_type(feature)) or isinstance(kind, pa.BaseExtensionType):
        raise UsageError(f"unique needs a column of plain values, and {name!r} is {feature!r}.")
    if len(view) > FEW_ROWS:
        sample = view.read(range(_SAMPLE_ROWS)).column(0)
        if _is_worth_sketching(sample):
            return _of_rare_repeats(view.read().column(0))
        if len(labels := sample.unique()) < _FEW_LABELS and _has_every_integer(labels, view):
            return to_values(labels, feature)
    return to_values(distinct(view), feature)


def distinct(view: View) -> pa.Array:
    if len(view) <= FEW_ROWS:
        return view.read().column(0).unique()
    head = pc.unique(view.read(range(HEAD_ROWS)).column(0))
    if _has_every_integer(head, view):
        return head
    if len(head) > HEAD_ROWS // 4:
        return pc.unique(view.read().column(0))
    return pc.unique(pa.concat_tables(computed(view, lambda table: pa.table({"": pc.unique(table.column(0))})))[0])


def _has_every_integer(head: pa.Array, view: View) -> bool:
    """Labels are a few integers in a row, so their bounds show that the head has all: no need to hash or gather."""
    if not pa.types.is_integer(head.type):
        return False
    [(table, rows)] = view.groups
    column = table.read(rows if isinstance(rows, range) else range(len(table))).column(0)
    low, high = bounds(column)
    return low is not None and len(head) == high - low + 1 + (column.null_count > 0)


def bounds(integers: pa.ChunkedArray) -> tuple[Any, Any]:
    """The least and the greatest, or None twice. NumPy finds them several times as fast as Arrow."""
    if integers.null_count or len(integers) <= FEW_ROWS:
        return tuple(pc.min_max(integers).as_py().values())
    each = [(int(part.min()), int(part.max())) for part in map(numbers_of, filter(len, integers.chunks))]
    return min(low for low, _ in each), max(high for _, high in each)


def _is_worth_sketching(sample: pa.ChunkedArray) -> bool:
    is_long_text = sample.type == pa.string() and sample.nbytes > 2 * _WORD * len(sample)
    return (is_long_text or pa.types.is_integer(sample.type)) and len(sample.unique()) >= len(sample) - 2


def _of_rare_repeats(column: pa.ChunkedArray) -> list[Any]:
    """Sorting a sketch of each value is far quicker than hashing it, and leaves only a few to compare."""
    sketches = np.concatenate([_sketches(chunk) * is_valid(chunk) for chunk in column.chunks])
    ordered = np.sort(sketches)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return column.to_pylist()  # type: ignore[no-any-return]
    if len(repeated) > len(column) // 16:
        return pc.unique(column).to_pylist()  # type: ignore[no-any-return]
    values, kept = column.to_pylist(), bytearray(b"\1") * len(column)
    firsts: dict[Any, int] = {}
    for at in np.flatnonzero(pc.is_in(as_arrow(sketches), as_arrow(repeated))).tolist():
        kept[at] = firsts.setdefault(values[at], at) == at
    return list(compress(values, kept))


def _sketches(array: pa.Array) -> np.ndarray:
    """Numbers that are equal for equal values: of a text, its length and its middle and last bytes."""
    if pa.types.is_integer(array.type):
        return numbers_of(array)
    codes, offsets = spans(array)
    lengths = np.diff(offsets)
    long = np.flatnonzero(lengths >= _WORD)
    words = np.ndarray(max(len(codes) - _WORD + 1, 0), "V8", codes, strides=(1,))
    starts, slack = offsets[long], lengths[long] - _WORD
    middle, last = words[starts + slack // 2].view(np.uint64), words[starts + slack].view(np.uint64)
    sketches = lengths.astype(np.uint64)
    sketches[long] += (middle * _ODD + last) * _ODD
    return sketches
