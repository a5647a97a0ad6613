"""Work out which columns the calls of a function produced, and encode just those."""

import operator
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loadstone.dataset.mapping.call import TABLE_FORMATS, Call, Called, name_rows
from loadstone.dataset.mapping.lazy import DELETED, Row
from loadstone.dataset.mapping.objects import Objects
from loadstone.errors import DataError, UsageError, brief, some
from loadstone.features import Feature, Features, Json, feature_of
from loadstone.features.convert import convert_column
from loadstone.features.encode import as_ndarray, from_values
from loadstone.features.frames import from_series
from loadstone.features.infer import unify
from loadstone.features.misfit import Misfit
from loadstone.features.types import decoder_of

_UNSET: Any = object()
# A set has no order that could match the rows'.
_NOT_COLUMNS = (str, bytes, set, frozenset, Mapping)


class Produced(NamedTuple):
    names: tuple[str, ...] | None
    """All columns of the result; those not in `columns` are the input's. None if the function returned nothing."""
    columns: dict[str, pa.ChunkedArray]
    features: Features
    """The types of `columns`: declared, or else their values' own."""
    length: int
    objects: Mapping[str, Objects] = {}
    """The columns that were left as they are, and so are not in `columns`."""


class BadResult(UsageError, TypeError):
    """A function returned something that it may not."""


def merge(call: Call, called: Called, keep_objects: bool = False) -> Produced:
    source = called.cells.source
    kinds = set(map(type, called.results))
    if kinds <= {type(None)}:
        return Produced(None, {}, Features(), len(source.rows))
    tables = any(map(_is_table, kinds))
    # A table is not merged over anything: what the function makes of one is the whole result.
    replaced = tables or call.format.type in TABLE_FORMATS
    old = [] if replaced else list(source.features)
    kept = dict.fromkeys(call.kept(old))
    changes = called.results if kinds == {dict} and not called.cells.edits else _changes(call, called)
    values = _by_column(changes, called, kept)
    made = {name: units for name, units in values.items() if units is not None}
    kept = {name: None for name in kept if name not in values}
    names = tuple(name for name in dict.fromkeys([*old, *made]) if name in made or name in kept)
    # A row that came as a table may go back as columns of one value.
    as_columns = replaced and all(hasattr(units[0], "__arrow_c_stream__") for units in made.values())
    batched = tables or as_columns or call.batch_size is not None
    length = _checked_length(made, kept, called) if batched else len(source.rows)
    for name in _untouched(made, called):
        del made[name]
    columns, features, objects = {}, Features(), {}
    for name, units in made.items():
        if not isinstance(name, str):
            raise BadResult(f"The function returned a column named {brief(name)}. Names must be text.")
        if keep_objects and not replaced and (found := Objects.among(_rows(units) if batched else units)):
            objects[name] = found
            continue
        try:
            column, feature = _encoded(name, units, batched, call, source.features.get(name))
        except Misfit as misfit:
            rows = source.rows[misfit.row : misfit.row + 1] if length == len(source.rows) else source.rows
            raise DataError(misfit.inside(name).describe(f"The result for {name_rows(rows)}")) from None
        if not (replaced and name in source.features and _is_same(column, source.read(name))):
            columns[name], features[name] = column, feature
    return Produced(names, columns, features, length, objects)


def _rows(batches: list[Any]) -> list[Any]:
    """The values in some batches of a column, but for those that are in Arrow or in a frame already."""
    rows: list[Any] = []
    for batch in batches:
        if isinstance(batch, pa.Array) or hasattr(batch, "__arrow_c_stream__"):
            return []
        rows.extend(batch)
    return rows


def _is_same(column: pa.ChunkedArray, given: pa.ChunkedArray) -> bool:
    """Arrow's equality would take -0.0 for 0.0."""
    return bool(not _has_floats(column.type) and column.equals(given))


def _has_floats(kind: pa.DataType) -> bool:
    return pa.types.is_floating(kind) or any(_has_floats(kind.field(at).type) for at in range(kind.num_fields))


def _is_table(kind: type) -> bool:
    return kind in (pa.Table, pa.RecordBatch) or kind.__name__ == "DataFrame"


def _changes(call: Call, called: Called) -> list[dict[str, Any]]:
    """What each call assigned to its input, with what it returned on top."""
    cells, removed = called.cells, set(call.remove_columns)
    changes = []
    for at, result in enumerate(called.results):
        change = cells.edits.get(at) or {}
        if change and removed:
            change = {name: value for name, value in change.items() if name not in removed}
        if result is None:
            change = {}
        elif type(result) is Row and result._cells is cells and result._at == at:
            pass
        elif isinstance(result, dict | Mapping):
            change = {**change, **result}
        elif _is_table(type(result)):
            change = _columns_of(result)
        else:
            raise BadResult(
                f"The function returned {brief(result)} for {name_rows(called.rows(at))}. It must return a dict of "
                "columns, a table or None."
            )
        changes.append(change)
    return changes


def _columns_of(table: Any) -> dict[str, Any]:
    if hasattr(table, "iloc"):
        pairs = [(str(name), series) for name, series in table.items()]
    else:
        table = table if isinstance(table, pa.Table) else pa.table(table)
        pairs = list(zip(table.column_names, table.columns, strict=True))
    if len(columns := dict(pairs)) < len(pairs):
        raise BadResult(f"The function returned a table that has a name twice: {brief([name for name, _ in pairs])}.")
    return columns


def _by_column(changes: list[dict[str, Any]], called: Called, kept: Collection[str]) -> dict[str, list[Any] | None]:
    """The value in each unit of each column that any call changed, or None if all deleted it."""
    cells = called.cells
    passed = [name for name in cells if name in kept and not all(map(operator.contains, changes, repeat(name)))]
    edited = cells.changed(passed)
    if not edited and sum(map(len, changes)) == len(changes) * len(changes[0]):
        with suppress(KeyError):  # Unless all calls changed the same columns.
            columns: dict[str, Any] = {name: [change[name] for change in changes] for name in changes[0]}
            if not (cells.edits and any(value is DELETED for units in columns.values() for value in units)):
                return columns

    def fill(name: str, at: int, value: Any) -> Any:
        if value is _UNSET and name in kept:
            cells.names.setdefault(name)  # It need not be among `input_columns`.
            return cells[name][at]
        if value is not _UNSET and value is not DELETED:
            return value
        if cells.batch_size is None:
            return None
        given = next((other for other in changes[at].values() if hasattr(other, "__len__")), called.rows(at))
        return [None] * len(given)

    columns = {}
    for name in dict.fromkeys(chain(edited, chain.from_iterable(changes))):
        units = [change.get(name, _UNSET) for change in changes]
        gone = all(value is DELETED or (value is _UNSET and name not in kept) for value in units)
        columns[name] = None if gone else [fill(name, at, value) for at, value in enumerate(units)]
    return columns


def _untouched(made: dict[str, list[Any]], called: Called) -> list[str]:
    """The columns that came back as they went in, as from `{**row, "more": 1}`."""
    cells = called.cells
    given = {name: cells[name] for name in made if cells.watch and name in cells}
    same = [
        name
        for name, units in given.items()
        if len(units) == len(made[name])
        and all(map(operator.is_, made[name], map(units.__getitem__, range(len(units))), strict=True))
    ]
    changed = cells.changed(same)
    return [name for name in same if name not in changed]


def _checked_length(made: dict[str, list[Any]], kept: Collection[str], called: Called) -> int:
    """The number of rows in all batches, in each of which every column must have as many."""
    total = 0
    for at in range(len(called.results)):
        rows = called.rows(at)
        lengths = {}
        for name, units in made.items():
            batch = units[at]
            if type(batch) is not list and not _is_column(batch):
                raise BadResult(
                    f"The function returned {brief(batch)} as column {name!r} of {name_rows(rows)}. With "
                    "batched=True, each column must be a list or an array, with one item for each row."
                )
            lengths[name] = len(batch)
        length = next(iter(lengths.values()), len(rows))
        if len(set(lengths.values())) > 1:
            raise DataError(f"The function returned columns of different lengths for {name_rows(rows)}: {lengths}.")
        if kept and length != len(rows):
            raise DataError(
                f"The function returned {length} rows for the {len(rows)} in {name_rows(rows)}, so the columns "
                f"{some(kept)} no longer line up. Return them too, or name them in remove_columns."
            )
        total += length
    return total


def _is_column(batch: Any) -> bool:
    return hasattr(batch, "__len__") and getattr(batch, "ndim", 1) > 0 and not isinstance(batch, _NOT_COLUMNS)


def _encoded(
    name: str, units: list[Any], batched: bool, call: Call, original: Feature | None
) -> tuple[pa.ChunkedArray, Feature]:
    runs = units if batched else [units]
    if len(runs) > 1 and all(type(run) is list for run in runs):
        runs = [[]]
        for batch in units:
            runs[0] += batch
    if call.features is not None and name in call.features:
        return _joined([_array(run, call.features[name]) for run in runs], call.features[name])
    if original is not None and call.try_original_type and decoder_of(original):
        with suppress(DataError, TypeError):  # Decoded values, such as images, can only be stored by their feature.
            return _joined([_array(run, original) for run in runs], original)
    arrays = [_array(run, (call.settled or Features()).get(name)) for run in runs]
    features = Features()
    for kind in dict.fromkeys(array.type for array in arrays):
        features = unify(features, {name: feature_of(kind)}, Json())
    return _joined(arrays, features[name])


def _array(values: Any, wanted: Feature | None) -> pa.Array | pa.ChunkedArray:
    if type(values) is list or isinstance(values, np.ndarray):
        return from_values(values, wanted)  # type: ignore[arg-type]
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if hasattr(values, "isna"):
        return from_series(values, wanted)
    if hasattr(values, "__arrow_c_stream__"):
        return pa.chunked_array(values)
    return from_values(as_ndarray(values) if hasattr(values, "detach") else list(values), wanted)  # type: ignore[arg-type]


def _joined(arrays: Sequence[pa.Array | pa.ChunkedArray], feature: Feature) -> tuple[pa.ChunkedArray, Feature]:
    chunks: list[pa.Array] = []
    for array in arrays:
        try:
            column = convert_column(pa.chunked_array([array]) if isinstance(array, pa.Array) else array, feature)
        except Misfit as misfit:
            raise misfit.at(misfit.row + sum(map(len, chunks))) from None
        chunks += column.chunks
    return (column if len(arrays) == 1 else pa.chunked_array(chunks, column.type)), feature
