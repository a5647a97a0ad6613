"""The findings that the rows of one config give."""

import re
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from loadstone.authoring.check.cells import Hashes, Mask
from loadstone.authoring.check.columns import Column, Profile, columns_of, is_identifier
from loadstone.authoring.check.findings import EXAMPLES, Example, Finding
from loadstone.authoring.check.languages import side_findings
from loadstone.dataset.views.view import View
from loadstone.errors import some
from loadstone.features import ClassLabel
from loadstone.registry.discovery import keyword_split

MASS = 0.1
"""Duplicates are a finding when more than this share of a split repeats an earlier row."""
FEW_ROWS = 10
"""In a split of fewer rows than this, beside a larger one, one value throughout may be chance."""
COLUMNS_SHOWN = 4


def content_findings(
    views: Mapping[str, View], hidden: Mapping[str, Collection[str]], made: Collection[str]
) -> Iterator[Finding]:
    """`hidden` are each split's withheld columns, and `made` those that the spec itself fills in."""
    columns = list(columns_of(next(iter(views.values())).features))
    read = [column for column in columns if column.path[0] not in made]
    content = _informative([column for column in read if not is_identifier(column, views.values())], read)
    inputs = _inputs(content, {name for names in hidden.values() for name in names})
    profiles = {split: Profile(view, read, content, inputs) for split, view in views.items()}
    enough = max(2, min(FEW_ROWS, max(map(len, views.values()))))
    for split, profile in profiles.items():
        found = _in_split(profile, read, content, hidden.get(split, ()), enough)
        yield from (finding._replace(split=split) for finding in found)
    for train in (split for split in views if keyword_split(split) == "train"):
        for split in filter(_is_held_out, views):
            for finding in _overlap(train, profiles[train], profiles[split], inputs):
                yield finding._replace(split=split)


def _informative(columns: list[Column], otherwise: list[Column]) -> list[Column]:
    """Rows that agree in nothing but their labels are not the same row."""
    return otherwise if all(isinstance(column.feature, ClassLabel) for column in columns) else columns


def _inputs(content: list[Column], hidden: Collection[str]) -> list[Column]:
    """What a model is given: a row has leaked even if its answer is withheld, or differs."""
    shown = [column for column in content if column.path[0] not in hidden]
    labels = [column for column in shown if isinstance(column.feature, ClassLabel)]
    return _informative([column for column in shown if [column] != labels], content)


def _is_held_out(split: str) -> bool:
    return keyword_split(split) != "train" and re.search("test|val|dev", split, re.IGNORECASE) is not None


def _in_split(
    profile: Profile, columns: list[Column], content: list[Column], hidden: Collection[str], enough: int
) -> Iterator[Finding]:
    view, count = profile.view, len(profile.view)
    if not count:
        yield Finding("empty", "The split has no rows.", rows=0)
        return
    for column in columns:
        name, is_flat = column.name, column.name in profile.empty | profile.constant
        if column.path[0] in hidden:
            if not is_flat:
                message = f"The spec calls {name!r} hidden, but it holds values. Remove it from hidden."
                yield Finding("declaration", message, column=name, examples=_firsts(view, column))
        elif name in profile.empty:
            message = f"The column {name!r} is empty in all {count:,} rows."
            yield Finding("empty", message, column=name, rows=count, examples=_firsts(view, column))
        elif is_flat and count >= enough:
            message = f"The column {name!r} has one value in all {count:,} rows."
            yield Finding("constant", message, column=name, rows=count, examples=_firsts(view, column))
        elif column.language:
            yield from side_findings(view, column, column.language)
    yield from _duplicates(profile, content)


def _firsts(view: View, column: Column) -> list[Example]:
    return [Example(row, column.shown(view, row)) for row in range(min(EXAMPLES, len(view)))]


def _duplicates(profile: Profile, columns: list[Column]) -> Iterator[Finding]:
    ordered = np.sort(profile.content)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    if columns and len(repeats) > max(1, MASS * len(ordered)):
        examples: dict[int, Example] = {}
        for row in np.flatnonzero(_among(profile.content, repeats))[: 10 * EXAMPLES].tolist():
            if len(examples) < EXAMPLES and (key := profile.content[row]) not in examples:
                again = row + 1 + np.argmax(profile.content[row + 1 :] == key)
                examples[key] = Example(row, _row(profile.view, columns, row), f"again in row {again}")
        message = f"{len(repeats):,} of {len(ordered):,} rows repeat an earlier one in {_names(columns)}."
        yield Finding("duplicates", message, rows=len(repeats), examples=list(examples.values()))


def _overlap(name: str, train: Profile, held_out: Profile, columns: list[Column]) -> Iterator[Finding]:
    rows = np.flatnonzero(_among(held_out.inputs, np.sort(train.inputs)) & held_out.has_input)
    if len(rows):
        examples = [
            Example(row, _row(held_out.view, columns, row), f"row {np.argmax(train.inputs == key)} of {name}")
            for row, key in zip(rows[:EXAMPLES].tolist(), held_out.inputs[rows[:EXAMPLES]], strict=True)
        ]
        message = f"{len(rows):,} of {len(held_out.view):,} rows are also in {name}, by {_names(columns)}."
        yield Finding("overlap", message, rows=len(rows), examples=examples)


def _among(values: Hashes, ordered: Hashes) -> Mask:
    """Like `np.isin`, which would sort both together in several times their memory."""
    found = np.zeros(len(values), bool)
    for start in range(0, len(values) if len(ordered) else 0, 1 << 20):
        block = values[start : start + (1 << 20)]
        # Searching in order is several times quicker.
        order = block.argsort()
        found[start + order] = ordered.take(ordered.searchsorted(block[order]), mode="clip") == block[order]
    return found


def _names(columns: list[Column]) -> str:
    return some((column.name for column in columns), COLUMNS_SHOWN)


def _row(view: View, columns: list[Column], row: int) -> str:
    return ", ".join(f"{column.name}={column.shown(view, row)}" for column in columns[:COLUMNS_SHOWN])
