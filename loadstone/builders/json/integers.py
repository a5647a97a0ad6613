"""Parse long lists of integers, such as token ids, with vector operations. Arrow's reader takes four times as long.

Each list's items are lifted out of the text, and a numbered mark is left in their place. Arrow parses what remains, and
so tells which row and column each list belongs to.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from loadstone.builders.json.scan import BACKSLASH, COMMA, QUOTE, Positions
from loadstone.features.buffers import as_arrow, as_numpy, spans, texts_in
from loadstone.features.nested import lists_of, nulls_of

LISTS = pa.list_(pa.int64())
# With less text, or shorter lists, the set-up costs more than it saves.
MIN_TEXT_BYTES = 64 << 10
MIN_LIST_BYTES = 32
MAX_DIGITS = 8
OPEN, CLOSE, COLON, SPACE, MINUS, ZERO = b"[]: -0"
_MARK_START, _FIRST_MARK = b"9081726354", 9081726354 * 10**9

Codes = NDArray[np.uint8]


def read_lifting(text: bytearray, read: Callable[[bytearray], pa.Table]) -> pa.Table | None:
    """What `read(text)` gives. None unless much of the text is plain lists of small integers, each a whole cell."""
    starts, ends = _lists_in(np.frombuffer(text, np.uint8))
    count, lifted = len(starts), (ends - starts).sum()
    if 8 * lifted < len(text) or lifted < MIN_LIST_BYTES * count or (starts[1:] <= ends[:-1]).any():
        return None
    # By turns, the text up to a list's items, and those with their closing bracket.
    parts = texts_in(text, np.append(0, np.column_stack((starts, ends + 1))).astype(np.int32))
    marks = as_arrow(_FIRST_MARK + np.arange(count)).cast(pa.string())
    closers = texts_in(b"]" * count, np.arange(count + 1, dtype=np.int32))
    marked = pc.binary_join_element_wise(parts.take(as_arrow(np.arange(0, 2 * count, 2))), closers, marks)
    rest = bytearray().join((spans(marked)[0].data, text[ends[-1] + 1 :]))
    if rest.count(_MARK_START) != count:
        return None
    table = read(rest)
    columns = {at: table.column(at).combine_chunks() for at, kind in enumerate(table.schema.types) if kind == LISTS}
    numbers = {at: as_numpy(column.values, np.int64) - _FIRST_MARK for at, column in columns.items()}
    is_each_found = np.array_equal(np.sort(np.concatenate(list(numbers.values()))), np.arange(count))
    if not is_each_found or any(column.values.null_count for column in columns.values()):
        return None
    for at, column in columns.items():
        if not (parsed := _parsed(parts.take(as_arrow(2 * numbers[at] + 1)))):
            return None
        items, bounds = parsed
        lists = lists_of(as_arrow(items), np.diff(bounds[as_numpy(column.offsets, np.int32)]), nulls_of(column))
        table = table.set_column(at, table.field(at), lists)
    return table


def integers_in(text: bytearray) -> NDArray[np.int64] | None:
    """Those in a text such as `1, -2`. None if it has anything else, or a long one."""
    parsed = text[-1:].isdigit() and _parsed(texts_in(text + b"]", np.array([0, len(text) + 1], np.int32)))
    return parsed[0] if parsed else None


def _lists_in(codes: Codes) -> tuple[Positions, Positions]:
    """Where the items start and end, of all that look like lists of numbers under a key."""
    opens, closes = np.flatnonzero(codes == OPEN), np.flatnonzero(codes == CLOSE)
    opens = opens[(opens > 3) & (opens < closes.max(initial=0))]
    colons, firsts = opens - 1 - (codes[opens - 1] == SPACE), codes[opens + 1]
    after_key = (codes[colons] == COLON) & (codes[colons - 1] == QUOTE) & (codes[colons - 2] != BACKSLASH)
    starts = opens[after_key & ((firsts - ZERO < 10) | (firsts == MINUS))] + 1
    return starts, closes[np.searchsorted(closes, starts)]


def _parsed(lists: pa.Array) -> tuple[NDArray[np.int64], Positions] | None:
    """The integers in texts such as `1, -2]`, and how many come before each text and after the last."""
    codes, offsets = spans(lists)
    codes = np.append(codes, np.zeros(MAX_DIGITS, np.uint8))
    codes[offsets[1:] - 1] = COMMA
    ends = np.flatnonzero(codes == COMMA)
    bounds = np.searchsorted(ends, offsets)
    return (ends, bounds) if not len(ends) or _overwrite(ends, codes) else None


def _overwrite(ends: Any, codes: Codes) -> bool:
    """Replace each position of a comma by the integer before it. False if any is not valid JSON, or is too long."""
    starts = np.empty_like(ends)
    starts[0] = 0
    np.add(ends[:-1], 1, out=starts[1:])
    others = len(codes) - MAX_DIGITS - len(ends) - np.count_nonzero(codes - ZERO < 10)
    firsts, negative = codes.take(starts), None
    for sign in SPACE, MINUS:
        if others and (count := np.count_nonzero(found := firsts == sign)):
            starts += found
            firsts, others, negative = codes.take(starts), others - count, found if sign == MINUS else None
    ends -= starts
    if others or ends.min() < 1 or ends.max() > MAX_DIGITS:
        return False
    lengths = ends.astype(np.uint8)
    if ((firsts == ZERO) & (lengths > 1)).any():
        return False
    # Each number's digits as the last bytes of a word. Then neighbours merge: into pairs, into fours, and into one.
    words = np.ndarray(len(codes) - 7, "<u8", codes, strides=(1,))[starts]
    words = np.left_shift(words, 64 - 8 * lengths, out=ends.view(np.uint64))
    for mask, bits, scale in (0x0F0F0F0F0F0F0F0F, 8, 10), (0x00FF00FF00FF00FF, 16, 100), (0xFFFF0000FFFF, 32, 10_000):
        words &= mask
        words *= (scale << bits) + 1
        words >>= bits
    if negative is not None:
        ends *= 1 - 2 * negative.view(np.int8)
    return True
