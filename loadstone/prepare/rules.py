"""Apply a spec's column rules to a builder's chunks."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.builders.base import Builder, Chunk
from loadstone.errors import DataError, suggest
from loadstone.features import Feature, Value
from loadstone.features.convert import convert_column, match_names
from loadstone.features.misfit import Misfit
from loadstone.features.offsets import rebased
from loadstone.features.schema import feature_of
from loadstone.fetch.file import File
from loadstone.plan import ColumnRules


def wanted_in_files(features: Mapping[str, Feature], rules: ColumnRules) -> dict[str, Feature]:
    """The final features, under the names that the files have for them."""
    old_names = {new: old for old, new in rules.rename}
    compared = {name: Value("string") for name, _ in rules.where}
    edited = [*(name for _, names in rules.join for name in names), *(name for name, _ in rules.split)]
    texts = {name: Value("string") for name in edited}
    return {old_names.get(name, name): feature for name, feature in (compared | dict(features) | texts).items()}


def apply_rules(builder: Builder, files: Iterable[File], rules: ColumnRules, first_row: int) -> Iterator[Chunk]:
    unseen = {old for old, _ in rules.rename} | {name for name, _ in rules.where}
    found: dict[str, None] = {}
    chunk = None
    for chunk in builder.read(files):
        chunk = _with_texts(_with_captures(chunk, rules.captures), dict(rules.constants))
        found |= dict.fromkeys(chunk.table.column_names)
        chunk = _renamed(chunk, dict(rules.rename))
        unseen -= match_names([*found, *chunk.table.column_names], unseen).keys()
        chunk = _reshaped(chunk, rules)
        for name, values in rules.where:
            chunk = _where(chunk, name, values)
        table = chunk.table.drop_columns(list(match_names(chunk.table.column_names, rules.drop).values()))
        if rules.keep is not None:
            table = table.select(list(match_names(table.column_names, rules.keep).values()))
        if rules.row_number:
            numbers = pa.array(np.arange(first_row, first_row + table.num_rows))
            table = _with_column(table, rules.row_number, numbers, chunk, at=0)
            first_row += table.num_rows
        yield chunk._replace(table=table)
    if not (chunk and found and unseen):
        return
    if chunk.file.section is None:
        name = min(unseen)
        raise DataError(f"{chunk.file.name} has no column {name!r}, which the spec names. {suggest(name, found)}")
    if not chunk.file.section.start:  # The column may be in any section. The first one looks for it on behalf of all.
        deque(apply_rules(builder, [chunk.file._replace(section=None)], rules, 0), maxlen=0)


def _with_captures(chunk: Chunk, pattern: str | None) -> Chunk:
    if pattern is None:
        return chunk
    if chunk.paths is None:
        return _with_texts(chunk, _captured(chunk.file.path, chunk, pattern))
    rows, table = [_captured(path, chunk, pattern) for path in chunk.paths], chunk.table
    for name in re.compile(pattern).groupindex:
        table = _with_column(table, name, pa.array([row[name] for row in rows], pa.string()), chunk)
    return chunk._replace(table=table)


def _captured(path: str, chunk: Chunk, pattern: str) -> dict[str, str | None]:
    if not (match := re.search(pattern, path)):
        place = f" of {chunk.file.name}" if path == chunk.file.path else ""
        raise DataError(f"The path {path!r}{place} does not match the captures {pattern!r}.")
    return match.groupdict()


def _with_texts(chunk: Chunk, texts: Mapping[str, str | None]) -> Chunk:
    table = chunk.table
    for name, text in texts.items():
        table = _with_column(table, name, pa.repeat(pa.scalar(text, pa.string()), table.num_rows), chunk)
    return chunk._replace(table=table)


def _with_column(table: pa.Table, name: str, column: pa.Array, chunk: Chunk, at: int | None = None) -> pa.Table:
    if name in table.column_names:
        raise DataError(f"{chunk.file.name} already has a column {name!r}, which the spec would overwrite.")
    return table.add_column(table.num_columns if at is None else at, name, column)


def _renamed(chunk: Chunk, rename: Mapping[str, str]) -> Chunk:
    new_names = {found: rename[old] for old, found in match_names(chunk.table.column_names, rename).items()}
    names = [new_names.get(name, name) for name in chunk.table.column_names]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise DataError(f"{chunk.file.name} already has a column {twice!r}, so no other can be renamed to that.")
    features = {new_names.get(name, name): feature for name, feature in (chunk.features or {}).items()}
    return chunk._replace(table=chunk.table.rename_columns(names), features=features) if new_names else chunk


def _reshaped(chunk: Chunk, rules: ColumnRules) -> Chunk:
    """Apply `join` and `split`."""
    for name, pieces in rules.join:
        chunk, texts = _without_texts(chunk, pieces)
        joined = pc.binary_join_element_wise(*(text.fill_null("") for text in texts), " ")
        chunk = chunk._replace(table=_with_column(chunk.table, name, joined, chunk))
    for name, separator in rules.split:
        chunk, (text,) = _without_texts(chunk, [name])
        # An empty cell has no items, rather than one that is empty.
        lists = pc.split_pattern(pc.if_else(pc.equal(text, ""), None, text), separator).fill_null([])
        chunk = chunk._replace(table=_with_column(chunk.table, name, lists, chunk))
    return chunk


def _without_texts(chunk: Chunk, names: Sequence[str]) -> tuple[Chunk, list[pa.ChunkedArray]]:
    """A chunk without some columns, and those as text."""
    table = chunk.table
    found = match_names(table.column_names, names)
    if missing := [name for name in names if name not in found]:
        hint = suggest(missing[0], table.column_names)
        raise DataError(f"{chunk.file.name} has no column {missing[0]!r}, which the spec names. {hint}")
    texts = [convert_column(table.column(found[name]), Value("string")) for name in names]
    return chunk._replace(table=table.drop_columns(list(found.values()))), texts


def _respelt(values: Iterable[str], kind: pa.DataType) -> Iterator[str]:
    """A file's `True` or `2.50` may be a bool or a number by now, whose text is `true` or `2.5`."""
    for value in values if pa.types.is_primitive(kind) or pa.types.is_decimal(kind) else ():
        with suppress(Misfit):
            typed = convert_column(pa.chunked_array([[value]]), feature_of(kind))
            yield from filter(None, convert_column(typed, Value("string")).to_pylist())


def _where(chunk: Chunk, name: str, values: Sequence[str]) -> Chunk:
    table, locate = chunk.table, chunk.locate
    if (found := match_names(table.column_names, [name]).get(name)) is None:
        return chunk._replace(table=table.slice(0, 0))
    texts = convert_column(table.column(found), Value("string")).combine_chunks()
    spellings = [*values, *_respelt(values, table.column(found).type)]
    kept = pc.indices_nonzero(pc.is_in(texts, pa.array(spellings, pa.string())))
    return chunk._replace(
        table=rebased(table).take(kept), locate=locate and (lambda row, column: locate(kept[row].as_py(), column))
    )
