"""Find a table's header among its first rows, and name its columns."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from loadstone.builders.base import Builder
from loadstone.builders.common.tabular import either
from loadstone.errors import DataError, UsageError, brief, suggest
from loadstone.features.convert import fold_name
from loadstone.features.spelling import MISSING_WORDS

Row = Sequence[str]

SAMPLE_ROWS = 32

_FIGURE = re.compile(r"\s*[-+]?[.,]?\d[-\d.,/: eE+]*")


class Header(NamedTuple):
    """The columns of one file."""

    height: int
    """The number of rows above the data."""
    width: int
    """The number of cells that a row may have."""
    names: dict[int, str]
    """The columns to read, by position."""
    unnamed: int
    """From this position on, columns have no name: they exist only if they hold something."""


def find_header(rows: Sequence[Row], builder: Builder, where: str) -> Header:
    """Apply `header`, `column_names` and `usecols` to the first rows of a table, blank ones included."""
    options = builder.options
    filled = [number for number, row in enumerate(rows) if extent(row)]
    given = either(options, "column_names", "names")
    header = options.get("header", "infer")
    if not has_header(options):
        height = 0
        cells = given or _positional_names(builder, [rows[number] for number in filled])
    else:
        if isinstance(header, bool | str):
            index = _header_index(rows, filled, where) if options.get("skiprows") is None else 0
        else:
            index = header
        if index >= len(filled):
            raise DataError(f"{where} has no header row" + (f" at header={index}." if filled else ": it is empty."))
        height = filled[index] + 1
        cells = given or [cell.strip() for cell in rows[height - 1]]
    names = _distinct(cells)
    return Header(height, len(names), _chosen(names, options.get("usecols"), where), extent(cells))


def has_header(options: Mapping[str, Any]) -> bool:
    header = options.get("header", "infer")
    return not (header is None or header is False or (header == "infer" and either(options, "column_names", "names")))


def extent(row: Row) -> int:
    """The number of cells up to the last that holds something."""
    return next((position for position in range(len(row), 0, -1) if row[position - 1].strip()), 0)


def _positional_names(builder: Builder, rows: Sequence[Row]) -> list[str]:
    """Without a header, declared features name the columns in order. Otherwise they are numbered."""
    if builder.wanted and not all(name.isdigit() for name in builder.wanted):
        return list(builder.wanted)
    return [str(position) for position in range(max(map(extent, rows), default=0))]


def _header_index(rows: Sequence[Row], filled: list[int], where: str) -> int:
    """Which of the filled rows is the header."""
    index = _count_titles(rows, filled, where)
    if len(filled) > index + 2:
        header, second, *body = (rows[number] for number in filled[index:])
        gaps = not all(cell.strip() for cell in header[1 : extent(second)])
        if gaps and all(cell.strip() for cell in second[: extent(second)]) and _heads(second, body):
            raise DataError(
                f"{where} seems to have two header rows: {brief(list(header))} and {brief(list(second))}. "
                f"Set header={index + 1} to use the second, or header={index} if it is data."
            )
    return index


def _count_titles(rows: Sequence[Row], filled: list[int], where: str) -> int:
    """How many of the filled rows stand above the table."""
    extents = [extent(rows[number]) for number in filled]
    width = max(extents, default=0)
    count = extents.index(width) if extents else 0
    if not count:
        # A title with a separator in it can be as wide as the table.
        set_apart = len(filled) > 2 and filled[1] - filled[0] > 1 == filled[2] - filled[1]
        if not set_apart or extents[1] < width:
            return 0
        first, second, *rest = (rows[number] for number in filled)
        if _heads(second, rest):
            return 1
        if _is_spaced(first) and not _is_spaced(second):
            raise DataError(f"{where} may begin with a title. If so, set skiprows={filled[1]}, and if not, header=0.")
        return 0
    titles = [rows[number] for number in filled[:count]]
    header, *body = (rows[number] for number in filled[count:])
    gaps = not all(cell.strip() for cell in header[1:width])
    if gaps and not _heads(header, body):
        return 0
    lone = all(sum(bool(cell.strip()) for cell in title) == 1 for title in titles) and extents[0] == 1
    set_apart = filled[count] > filled[count - 1] + 1
    # Such as "Exported:" and a date.
    notes = max(extents[:count]) <= 2 < width
    if (set_apart and (lone or notes) and _is_worded(header)) or (lone and not gaps and _heads(header, body)):
        return count
    # Titles are padded with separators by a spreadsheet, and then no row is too long to give them away.
    if lone and (count <= len(body) or (not gaps and len(titles[0]) >= width)):
        raise DataError(
            f"{where}: the first row, {brief(titles[0][0])}, has one cell where a later one has {width}. "
            f"If it is a title, set skiprows={filled[count]}. If it is the header, set header=0, and for a CSV file "
            "of one column set sep= to a character that the file lacks."
        )
    return 0


def _is_spaced(row: Row) -> bool:
    return any(cell.startswith(" ") for cell in row[1:])


def _is_worded(row: Row) -> bool:
    return not any(_FIGURE.fullmatch(cell) or cell.strip() in MISSING_WORDS for cell in row)


def _heads(row: Row, body: list[Row]) -> bool:
    """Whether a row of words stands above a column that holds only numbers or dates."""
    body = list(takewhile(lambda row: len(row) > 1, body))
    columns = ([cell for cell in column if cell.strip()] for column in zip(*body, strict=False))
    return _is_worded(row) and any(column and all(map(_FIGURE.fullmatch, column)) for column in columns)


def _distinct(cells: Row) -> list[str]:
    """Name empty and repeated cells as pandas does: "Unnamed: 2", "price.1"."""
    names = [cell or f"Unnamed: {position}" for position, cell in enumerate(cells)]
    taken, seen = set(names), Counter[str]()
    for position, name in enumerate(names):
        while seen[name] and names[position] in taken:
            names[position] = f"{name}.{seen[name]}"
            seen[name] += 1
        seen[name] = seen[name] or 1
        taken.add(names[position])
    return names


def _chosen(names: list[str], usecols: Sequence[str | int] | None, where: str) -> dict[int, str]:
    """The columns that `usecols` picks by name or position, in the file's order."""
    if usecols is None:
        return dict(enumerate(names))
    positions: dict[str | int, int] = {}
    for spell in (lambda position: position, str, lambda position: fold_name(names[position]), names.__getitem__):
        positions |= {spell(position): position for position in range(len(names))}
    chosen = set()
    for column in usecols:
        position = positions.get(column, positions.get(fold_name(str(column))))
        if position is None:
            raise UsageError(f"usecols has {column!r}, which {where} lacks. {suggest(str(column), names)}")
        chosen.add(position)
    return {position: names[position] for position in sorted(chosen)}
