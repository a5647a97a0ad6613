"""The type that a column of text has by itself: numbers or booleans only where that loses nothing."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.features.buffers import as_arrow, as_numpy, is_valid, spans
from loadstone.features.spelling import Spelling
from loadstone.features.texts import first_value, is_in, matches, present

EXACT_INTEGERS = 2**53
DOUBLE_DIGITS = 17
JOINED_CELLS = 1 << 16

_BOOLEANS = ("true", "True", "TRUE", "false", "False", "FALSE")
_NOT_FINITE = r"-?(?:inf|Inf|Infinity|nan)|NaN"
# Up to 19 digits, which is how NumPy saves a double.
_SCIENTIFIC = r"-?(?:\d{1,3}|\d?\.\d{1,18}|\d{2,3}\.\d{1,14})[eE][-+]?0?\d{1,2}"
_CODE = r"\d+[eE]\d+"
_MAY_BE_NUMBER = re.compile(rf"\s*(?:[-−]?[\d.,][\d.,'’_\s]*(?:[eE][-+]?\d+)?|{_NOT_FINITE}|)\s*")
_PLUS, _MINUS, _POINT, _ZERO, _NINE = b"+-.09"


def naturals(arrays: Sequence[pa.Array], spelling: Spelling) -> list[tuple[pa.Array, bool]]:
    """`natural` for columns of one length. Short columns of plain numbers are joined, to share each step's cost."""
    rows = len(arrays[0]) if arrays else 0
    at_once = JOINED_CELLS // max(rows, 1)
    typed: dict[int, tuple[pa.Array, bool]] = {}
    if min(at_once, len(arrays)) > 4 and spelling.decimal != ",":
        kinds = list(map(_likely_type, arrays))
        for kind in ("int64", "double"):
            positions = (position for position, likely in enumerate(kinds) if likely == kind)
            while group := list(islice(positions, at_once)):
                numbers = exact_numbers(pa.concat_arrays([arrays[position] for position in group]))
                if numbers is not None and str(numbers.type) == kind:
                    typed |= {position: (numbers.slice(at * rows, rows), False) for at, position in enumerate(group)}
    return [typed.get(position) or natural(array, spelling) for position, array in enumerate(arrays)]


def _likely_type(array: pa.Array) -> str | None:
    """A guess from the bytes. "double" is only for a column with a point, which cannot be integers."""
    if array.null_count == len(array) or not _MAY_BE_NUMBER.fullmatch(first_value(array)):
        return None
    return "double" if b"." in spans(array)[0].tobytes() else "int64"


def natural(array: pa.Array, spelling: Spelling) -> tuple[pa.Array, bool]:
    """A column of text in its own type, and whether it holds only markers of a missing number."""
    if array.null_count == len(array):
        return pa.nulls(len(array)), False
    first = first_value(array)
    if first.strip() in _BOOLEANS:
        words = present(array, ())
        return (words.cast(pa.bool_()) if (is_in(words, _BOOLEANS) == is_valid(words)).all() else array), False
    if not _may_be_number(first, spelling.missing):
        return array, False
    if spelling.decimal != "," and (numbers := exact_numbers(array)) is not None:
        return numbers, False
    cells = present(array, spelling.missing)
    if cells.null_count == len(cells):
        return array, True
    cells, understood = plainly_spelt(cells, spelling.decimal or ".", spelling.thousands)
    numbers = exact_numbers(cells) if understood.all() else None
    return (array if numbers is None else numbers), False


def _may_be_number(cell: str, missing: Sequence[str]) -> bool:
    return cell.strip() in missing or bool(_MAY_BE_NUMBER.fullmatch(cell))


def plainly_spelt(cells: pa.Array, decimal: str, thousands: str | None) -> tuple[pa.Array, np.ndarray]:
    """Numbers with a decimal point and no grouping, and which cells used the marks soundly."""
    understood = np.ones(len(cells), bool)
    codes, _ = spans(cells)
    if codes.max(initial=0) > 127:
        cells = pc.replace_substring(cells, "−", "-")
        if thousands == " ":
            cells = pc.replace_substring_regex(cells, "[\u00a0\u202f\u2009]", " ")
    if thousands and thousands.encode()[0] in spans(cells)[0]:
        mark = re.escape(thousands)
        understood = ~matches(cells, f".*{mark}.*") | matches(cells, _grouped(mark, re.escape(decimal)))
        cells = pc.replace_substring(cells, thousands, "")
    if decimal == ",":
        codes, offsets = spans(cells)
        understood[offsets.searchsorted(np.flatnonzero(codes == _POINT), "right") - 1] = False
        cells = pc.replace_substring(cells, ",", ".")
    return cells, understood


def _grouped(thousands: str, decimal: str) -> str:
    """In threes, or as in India: 12,34,567."""
    groups = rf"[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+|[1-9]\d?(?:{thousands}\d\d)+{thousands}\d{{3}}"
    return rf"[-+−]?(?:{groups})(?:{decimal}\d*)?"


def exact_numbers(cells: pa.Array) -> pa.Array | None:
    """int64 or float64, if every cell is a plain number that the type holds. Codes such as 007 and +44 are not."""
    codes, offsets = spans(cells)
    if not len(codes) or codes.min() < _PLUS or ord(",") in codes:
        return None
    lengths = np.diff(offsets)
    starts = offsets[:-1].astype(np.intp)
    leading = codes.take(starts, mode="clip")
    if (leading == _PLUS).any():
        return None
    negative = leading == _MINUS
    if negative.any():
        starts += negative
        lengths -= negative
        leading = codes.take(starts, mode="clip")
    zeros = leading == _ZERO
    after_zero = codes.take(starts.compress(zeros & (lengths > 1)) + 1)
    if ((after_zero != _POINT) & (after_zero | 0x20 != ord("e"))).any():
        return None
    lettered = codes.max() > _NINE
    try:
        if not lettered and not (codes == _POINT).any() and not (zeros & negative).any():
            return cells.cast(pa.int64())
        floats = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if not lettered and lengths.max() < len(str(EXACT_INTEGERS)):
        return floats
    values = np.abs(as_numpy(floats, np.float64))
    # A point, and the zeros that follow it, are not digits that a double has to hold.
    digits = lengths - 1 - (values < 1) - (values < 0.1) - (values < 0.01)
    doubtful = (digits > DOUBLE_DIGITS) | ((values >= EXACT_INTEGERS) & (lengths > 0))
    if lettered:
        doubtful[offsets.searchsorted(np.flatnonzero(codes > _NINE), "right") - 1] = True
        if not (codes < _ZERO).any() and matches(cells, _CODE).any():
            return None
    return floats if not doubtful.any() or _all_held(cells.filter(as_arrow(doubtful))) else None


def _all_held(cells: pa.Array) -> bool:
    usual = matches(cells, rf"{_SCIENTIFIC}|{_NOT_FINITE}|-?0\.0*\d{{1,{DOUBLE_DIGITS}}}0*")
    return all(map(_is_held, cells.filter(as_arrow(~usual)).to_pylist()))


def _is_held(cell: str) -> bool:
    """Whether the nearest double prints as this number again."""
    if not re.fullmatch(r"[-\d.eE+]+", cell) or re.fullmatch(_CODE, cell) or re.search(r"[eE][-+]?\d{5}", cell):
        return False
    value, exact = float(cell), Decimal(cell)
    if cell.lstrip("-").isdigit():
        return abs(exact) <= EXACT_INTEGERS
    digits = len(exact.as_tuple().digits)
    return exact == Decimal(repr(value)) or exact == Decimal(f"{value:.{digits - 1}e}")


class CommaUse(NamedTuple):
    """How a column of numbers uses commas."""

    row: int
    """The first row with one."""
    decimal: str | None
    """The only decimal mark that fits all the cells, or None if both do."""
    thousands: str | None
    """What else stands between digits, and so groups them if the comma marks decimals."""


def comma_use(array: pa.Array, missing: Sequence[str]) -> CommaUse | None:
    """None unless some cells have commas and all could be numbers."""
    if array.null_count == len(array) or not _may_be_number(first_value(array), missing):
        return None
    if ord(",") not in spans(array)[0]:
        return None
    cells = present(array, missing)

    def fits(decimal: str, thousands: str) -> bool:
        plain = rf"[-+−]?\d+(?:{decimal}\d+)?(?:[eE][-+]?\d+)?"
        return bool((matches(cells, f"{plain}|{_grouped(thousands, decimal)}|{_NOT_FINITE}") == is_valid(cells)).all())

    comma, point = fits(",", r"[.\pZ]"), fits(r"\.", ",")
    if not comma and not point:
        return None
    thousands = "." if _POINT in spans(cells)[0] else " " if matches(cells, r".*\pZ.*").any() else None
    return CommaUse(int(matches(cells, ".*,.*").argmax()), None if comma == point else "," if comma else ".", thousands)
