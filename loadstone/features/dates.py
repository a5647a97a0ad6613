"""Read dates, times and timestamps from text. ISO 8601 is left to Arrow; other cells are parsed by distinct part."""

import re
from collections.abc import Callable
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.features.buffers import as_arrow, as_numpy, as_texts, is_valid
from loadstone.features.misfit import Misfit
from loadstone.features.spelling import Spelling
from loadstone.features.texts import first_value, matches

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_DAY = 86_400
_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS = re.findall(r"\w+", "january february march april may june july august september october november december")
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_PARTS = (
    r"(?is)^(?P<day>.*?)(?:(?:^|T|,?\s+(?:at\s+)?)(?P<clock>\d{1,2}:\d\d(?::\d\d)?)(?:[.,](?P<fraction>\d+))?"
    r"\s*(?P<half>[ap]\.?m\.?)?\s*(?P<zone>(?:Z|UTC|GMT)?(?:[-+]\d\d(?::?\d\d)?)?))?$"
)
_YEAR_LAST = r"(\d{1,2})[-/. ] ?(\d{1,2})[-/. ] ?(\d{4})"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b"


def parse_temporal(cells: pa.Array, arrow_type: pa.DataType, spelling: Spelling) -> pa.Array:
    """Trimmed text as a date, time, timestamp or duration type. Nothing is rounded, and no offset is dropped."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), arrow_type)
    if pa.types.is_duration(arrow_type):
        return as_arrow(_each(cells, _whole), is_valid(cells)).cast(arrow_type)
    if spelling.date_format and not pa.types.is_time(arrow_type):
        cells = _as_iso(cells, spelling.date_format)
    if re.match(_ISO_DAY, first_value(cells)):
        try:
            return cells.cast(arrow_type)
        except pa.ArrowInvalid, pa.ArrowNotImplementedError:
            pass
    return _from_parts(cells, arrow_type, spelling.dayfirst)


def _each(cells: pa.Array, parse: Callable[[str], int]) -> np.ndarray:
    """Parse each distinct cell once. A ValueError gives the reason for a `Misfit`."""
    encoded = cells.dictionary_encode(null_encoding="encode")
    indices = as_numpy(encoded.indices, np.int32)
    values = []
    for index, cell in enumerate(encoded.dictionary.to_pylist()):
        try:
            values.append(0 if cell is None else parse(cell))
        except ValueError as error:
            raise Misfit(int((indices == index).argmax()), cell, str(error)) from None
    return np.asarray(np.array(values, np.int64).take(indices))


def _whole(cell: str) -> int:
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", cell):
        raise ValueError("is not a whole number of the duration's unit.")
    return int(cell)


def _as_iso(cells: pa.Array, date_format: str) -> pa.Array:
    """Python's strptime, because Arrow's turns 30 February into March. Other columns may still be in ISO 8601."""
    spelt: list[str] = []

    def respell(cell: str) -> int:
        try:
            spelt.append(datetime.strptime(cell, date_format).isoformat())
        except ValueError:
            if not re.match(_ISO_DAY, cell) or re.match("%Y-%d", date_format):
                raise ValueError(f"does not match date_format={date_format!r}.") from None
            spelt.append(cell)
        return len(spelt) - 1

    indices = as_arrow(_each(cells, respell), is_valid(cells))
    return as_texts(spelt).take(indices)


def _from_parts(cells: pa.Array, arrow_type: pa.DataType, dayfirst: bool | None) -> pa.Array:
    day, clock, fraction, half, zone = pc.extract_regex(cells, _PARTS).flatten()
    is_time, is_date = pa.types.is_time(arrow_type), pa.types.is_date(arrow_type)
    order = _day_comes_first(day) if dayfirst is None else dayfirst
    days = _each(day, _no_day if is_time else lambda cell: _days(cell, order))
    seconds = _each(pc.binary_join_element_wise(clock, half, as_texts([" "])[0]), _seconds)
    nanoseconds = as_numpy(pc.ascii_rpad(pc.utf8_slice_codeunits(fraction, 0, 9), 9, "0").cast(pa.int64()), np.int64)
    offsets, zoned, valid = _each(zone, _offset), matches(zone, ".+"), is_valid(cells)

    def refuse(misfits: np.ndarray, reason: str) -> None:
        if (misfits := misfits & valid).any():
            raise Misfit(int(misfits.argmax()), None, reason)

    zone_name = getattr(arrow_type, "tz", None)
    if not zone_name:
        refuse(offsets != 0, f"has a UTC offset, which {arrow_type} would lose. Declare 'timestamp[us, tz=UTC]'.")
    if is_date:
        refuse((seconds != 0) | (nanoseconds != 0), "has a time of day, which a date would lose. Declare a timestamp.")
        return as_arrow(days.astype(np.int32), valid).view(pa.date32()).cast(arrow_type)
    per_second = _PER_SECOND[arrow_type.unit]
    ticks, finer = np.divmod(nanoseconds, 10**9 // per_second)
    refuse((finer != 0) | matches(fraction, r"\d{9}0*[1-9].*"), f"is finer than {arrow_type}. Declare a smaller unit.")
    seconds += days * _DAY - offsets
    if zone_name and not zoned[valid].all():
        early, late = _in_utc(seconds, zone_name)
        refuse(
            (early != late) & ~zoned, f"is skipped or repeated by a change of clocks in {zone_name}. Add its offset."
        )
        seconds = np.where(zoned, seconds, early)
    refuse(np.abs(seconds) >= (2**63 - 1) // per_second, f"is out of the range of {arrow_type}.")
    return as_arrow((seconds * per_second + ticks).astype(f"i{arrow_type.byte_width}"), valid).view(arrow_type)


def _in_utc(seconds: np.ndarray, zone: str) -> list[np.ndarray]:
    """The earliest and the latest moment that each local time may be. They differ where the clocks change."""
    local = as_arrow(seconds).view(pa.timestamp("s"))
    sides = "earliest", "latest"
    return [as_numpy(pc.assume_timezone(local, zone, ambiguous=side, nonexistent=side), np.int64) for side in sides]


def _day_comes_first(days: pa.Array) -> bool | None:
    """The order that the first telling date, such as 13/04/2024, shows. All the others must then follow it."""
    for cell in days.unique().drop_null().to_pylist():
        if (match := re.search(_YEAR_LAST + "$", cell)) and (int(match[1]) > 12) != (int(match[2]) > 12):
            return int(match[1]) > 12
    return None


def _no_day(cell: str) -> int:
    if cell:
        raise ValueError("is not a time of day, such as 14:30 or 2:30 PM.")
    return 0


def _days(cell: str, dayfirst: bool | None) -> int:
    """Days since 1970."""
    cell = re.sub(_WEEKDAY, "", cell.lower()).strip(" ,.")
    cell = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b(?: of)?", "", cell)
    note = ""
    if match := re.fullmatch(r"(\d{4})[-/.年] ?(\d{1,2})[-/.月] ?(\d{1,2})日?", cell) or re.fullmatch(
        r"(\d{4})(\d\d)(\d\d)", cell
    ):
        year, month, day = map(int, match.groups())
    elif match := re.fullmatch(_YEAR_LAST, cell):
        month, day, year = map(int, match.groups())
        if dayfirst is None and month != day and max(month, day) <= 12:
            raise ValueError("is ambiguous. Set dayfirst=True or dayfirst=False, or give date_format=.")
        month, day = (day, month) if dayfirst else (month, day)
        note = f" with the {'day' if dayfirst else 'month'} first. Check dayfirst="
    elif re.fullmatch(r"\d{5}(?:\.\d+)?", cell):
        raise ValueError("looks like a spreadsheet's serial number for a day. Format the column as dates, and save it.")
    elif re.fullmatch(r"\d{9,19}", cell):
        raise ValueError(
            "may be a count since 1970 or a date's digits. Load a count as int64 and use cast_column; "
            "for digits set date_format=, such as '%Y%m%d%H%M%S'."
        )
    else:
        year, month, day = _with_month_name(cell)
    try:
        return date(year, month, day).toordinal() - _EPOCH
    except ValueError:
        raise ValueError(f"is not a day in the calendar{note}.") from None


def _with_month_name(cell: str) -> tuple[int, int, int]:
    parts = re.findall(r"[a-z]+|\d+|[^-/., ]", cell)
    months = [number for part in parts for number, name in enumerate(_MONTHS, 1) if part[2:] and name.startswith(part)]
    numbers = sorted((part for part in parts if part.isdecimal()), key=len)
    if len(parts) != 3 or len(months) != 1 or len(numbers) != 2 or len(numbers[0]) > 2 or len(numbers[1]) != 4:
        raise ValueError(
            "is not a date in a usual spelling with a four-digit year. Set date_format=, such as '%d/%m/%y'."
        )
    return int(numbers[1]), months[0], int(numbers[0])


def _seconds(cell: str) -> int:
    """Seconds since midnight, from a clock, a space and any AM or PM."""
    clock, half = cell.lower().split(" ")
    hour, minute, second = (*map(int, clock.split(":")), 0)[:3] if clock else (0, 0, 0)
    if hour > (12 if half else 23) or minute > 59 or second > 59:
        raise ValueError("is not a time on the clock.")
    if half:
        hour = hour % 12 + 12 * half.startswith("p")
    return hour * 3600 + minute * 60 + second


def _offset(zone: str) -> int:
    """Seconds east of UTC."""
    match = re.search(r"([-+])(\d\d):?(\d\d)?", zone)
    if not match:
        return 0
    hours, minutes = int(match[2]), int(match[3] or 0)
    if hours > 23 or minutes > 59:
        raise ValueError("has an impossible UTC offset.")
    return (hours * 3600 + minutes * 60) * (-1 if match[1] == "-" else 1)
