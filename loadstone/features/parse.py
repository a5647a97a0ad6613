"""Read text as a declared type, in that type's usual spellings."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.features.buffers import as_arrow, as_numpy, as_texts, is_valid, spans
from loadstone.features.dates import parse_temporal
from loadstone.features.misfit import Misfit
from loadstone.features.natural import EXACT_INTEGERS, plainly_spelt
from loadstone.features.spelling import Spelling
from loadstone.features.texts import is_in, matches, present

_TRUE = ("true", "t", "yes", "y", "on", "1", "1.0")
_FALSE = ("false", "f", "no", "n", "off", "0", "0.0")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4})?"
_NOT_FINITE = r"(?i)[-+]?(?:inf|infinity|nan)"
# Where a number is declared, these cannot be anything but missing.
_MORE_MISSING = ("null", "None", "n/a", "na", "<NA>", "NaT", "\\N")


def parse_text(array: pa.Array, arrow_type: pa.DataType, spelling: Spelling) -> pa.Array:
    """Text as numbers, booleans, dates, times or timestamps. Raises `Misfit` for the first cell that is not one."""
    if array.null_count == len(array):
        return pa.nulls(len(array), arrow_type)
    text = array.cast(pa.string())
    is_number = pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type) or pa.types.is_decimal(arrow_type)
    try:
        if is_number:
            return _numbers(text, arrow_type, spelling)
        cells = present(text, _missing(spelling, "nan", "NaN"))
        return _booleans(cells) if pa.types.is_boolean(arrow_type) else parse_temporal(cells, arrow_type, spelling)
    except Misfit as misfit:
        # Each check finds its own first cell, so an earlier one may fail a later check.
        if not pa.types.is_temporal(arrow_type):
            parse_text(text[: misfit.row], arrow_type, spelling)
        raise Misfit(misfit.row, text[misfit.row].as_py(), misfit.reason) from None


def _missing(spelling: Spelling, *more: str) -> tuple[str, ...]:
    return (*spelling.missing, *_MORE_MISSING, *more) if spelling.missing else ()


def _require(fits: np.ndarray, cells: pa.Array, reason: str) -> None:
    if (misfits := ~fits & is_valid(cells)).any():
        raise Misfit(int(misfits.argmax()), None, reason)


def _booleans(cells: pa.Array) -> pa.Array:
    words = pc.ascii_lower(cells)
    truths = is_in(words, _TRUE)
    _require(truths | is_in(words, _FALSE), cells, "is not a boolean, such as true, false, yes, no, 1 or 0.")
    return as_arrow(truths, is_valid(cells))


def _numbers(text: pa.Array, arrow_type: pa.DataType, spelling: Spelling) -> pa.Array:
    floating = pa.types.is_floating(arrow_type)
    codes, _ = spans(text)
    if spelling.decimal != "," and len(codes) and codes.max() <= ord("9") and codes.min() >= ord("-"):
        try:
            return _floats(text, arrow_type) if floating else text.cast(arrow_type)
        except pa.ArrowInvalid:
            pass
    cells = _respelt(present(text, _missing(spelling) if floating else _missing(spelling, "nan", "NaN")), spelling)
    _require(matches(cells, f"{_NUMBER}|{_NOT_FINITE}" if floating else _NUMBER), cells, f"is not {_a(arrow_type)}.")
    return _floats(cells, arrow_type) if floating else _exact(cells, arrow_type)


def _a(arrow_type: pa.DataType) -> str:
    return "a whole number" if pa.types.is_integer(arrow_type) else "a number"


def _respelt(cells: pa.Array, spelling: Spelling) -> pa.Array:
    """With a decimal point and no grouping. No cell is read with a decimal comma unless `spelling` says so."""
    decimal = spelling.decimal or "."
    if matches(cells, r"\(.*|.*-|.*[\x{ff00}-\x{ff19}].*").any():
        wide = as_arrow(matches(cells, r"[ -~\x{ff0b}-\x{ff19}]*"))
        cells = pc.if_else(wide, pc.utf8_normalize(cells, "NFKC"), cells)
        # Accounts write -5 as (5) or 5-.
        cells = pc.replace_substring_regex(cells, r"^(?:\((\d.*)\)|(\d.*)-)$", r"-\1\2")
    if not spelling.decimal and ord(",") in spans(cells)[0]:
        certain = matches(cells, r".*,\d+,.*|.*,.*\..*").any() or matches(cells, r".*\.(?:\d{1,2}|\d{4,})").any()
        _require(
            ~matches(cells, r"[-+−]?[\d.]*,\d+") | certain,
            cells,
            "is ambiguous. Set decimal=',' if the comma marks decimals, or thousands=',' if it groups digits.",
        )
    if not spelling.thousands and matches(cells, r".*\d[\pZ'’_]\d.*").any():
        grouped = matches(cells, r"[-+−]?\d{1,3}(?:[\pZ'’_]\d{3})+(?:[.,]\d*)?")
        cells = pc.if_else(as_arrow(grouped), pc.replace_substring_regex(cells, r"[\pZ'’_]", ""), cells)
    cells, understood = plainly_spelt(cells, decimal, spelling.thousands or ("," if decimal == "." else "."))
    _require(understood, cells, f"is not a number with the decimal mark {decimal!r}. Check decimal= and thousands=.")
    return cells


def _floats(cells: pa.Array, arrow_type: pa.DataType) -> pa.Array:
    floats = cells.cast(arrow_type)
    large = ~(np.abs(as_numpy(floats, f"f{arrow_type.byte_width}")) < np.float64(EXACT_INTEGERS)) & is_valid(cells)
    if large.any():
        infinite = np.isinf(as_numpy(floats, f"f{arrow_type.byte_width}"))
        _require(~infinite | matches(cells, _NOT_FINITE), cells, f"is too large for {arrow_type}.")
        for row in np.flatnonzero(large & matches(cells, r"[-+]?\d+")).tolist():
            if Decimal(cells[row].as_py()) != Decimal(floats[row].as_py()):
                raise Misfit(row, None, f"would be rounded as {arrow_type}. Declare an integer, decimal or string.")
    return floats


def _exact(cells: pa.Array, arrow_type: pa.DataType) -> pa.Array:
    """Integers or decimals, which take 5.0 and 1e3 but round nothing."""
    scientific = matches(cells, ".*[eE].*")
    if scientific.any():
        spelt_out = [f"{Decimal(cell):f}" for cell in cells.filter(as_arrow(scientific)).to_pylist()]
        cells = pc.replace_with_mask(cells, as_arrow(scientific), as_texts(spelt_out))
    if pa.types.is_integer(arrow_type):
        _require(~matches(cells, r".*\.\d*[1-9].*"), cells, "is not a whole number.")
        cells = pc.replace_substring_regex(cells, r"^(?:\+|-(0*\.?0*$))?(-?)(\d*)(?:\.0*)?$", r"\20\3")
    try:
        return cells.cast(arrow_type)
    except pa.ArrowInvalid:
        raise Misfit(_first_refused(cells, arrow_type), None, f"does not fit {arrow_type}.") from None


def _first_refused(cells: pa.Array, arrow_type: pa.DataType) -> int:
    start, end = 0, len(cells)
    while end - start > 1:
        middle = (start + end) // 2
        try:
            cells[start:middle].cast(arrow_type)
            start = middle
        except pa.ArrowInvalid:
            end = middle
    return start
