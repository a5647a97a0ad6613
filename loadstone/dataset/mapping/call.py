"""Call a user's function on each row or batch of a run of rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from inspect import iscoroutinefunction
from itertools import repeat
from types import CoroutineType
from typing import Any, NamedTuple

import pyarrow as pa

from loadstone.dataset.copying import SCALARS, copied
from loadstone.dataset.formats import Format
from loadstone.dataset.mapping.lazy import Cells, DictLike, Input, Row
from loadstone.dataset.mapping.usage import only_reads, usage_of
from loadstone.features import Features, List
from loadstone.features.buffers import without_columns
from loadstone.features.media import has_media

# These hand over all columns in one object, so they cannot be lazy.
TABLE_FORMATS = ("arrow", "pandas", "polars")
WHOLE_FORMATS = (*TABLE_FORMATS, "custom")
MAX_CONCURRENT_CALLS = 1000
_SCALARS_AND_LISTS = SCALARS | {list}


class Call(NamedTuple):
    """The arguments of `map` or `filter` that decide its result."""

    function: Callable[..., Any]
    batch_size: int | None = None
    """None calls the function on each row."""
    with_indices: bool = False
    with_rank: bool = False
    input_columns: tuple[str, ...] | None = None
    fn_kwargs: Mapping[str, Any] | None = None
    format: Format = Format()
    remove_columns: tuple[str, ...] = ()
    features: Features | None = None
    try_original_type: bool = True
    mixed_as_json: bool = True
    settled: Features | None = None
    """The types of the result, once other rows have shown which of its values must be kept as Json."""

    def kept(self, columns: Iterable[str]) -> list[str]:
        removed = set(self.remove_columns)
        return [name for name in columns if name not in removed]


class Called(NamedTuple):
    results: list[Any]
    cells: Cells

    def rows(self, at: int) -> range:
        """The rows that one call was given."""
        size = self.cells.batch_size or 1
        return self.cells.source.rows[at * size : (at + 1) * size]


def is_async(function: Callable[..., Any]) -> bool:
    return iscoroutinefunction(function) or iscoroutinefunction(type(function).__call__)


def name_rows(rows: range) -> str:
    return f"row {rows.start}" if len(rows) == 1 else f"rows {rows.start} to {rows.stop - 1}"


def call_on(call: Call, source: Input, rank: int | None, watch: bool, keep_objects: bool = False) -> Called:
    format = call.format._replace(columns=call.input_columns) if call.input_columns else call.format
    called = Called([], Cells(source, call.batch_size, format, watch and not call.input_columns))
    called.cells.removed = call.remove_columns
    count = -(-len(source.rows) // (call.batch_size or 1))
    arguments = _arguments(call, called, count, rank)

    def blame(error: BaseException, at: int) -> None:
        error.add_note(f"The function failed on {name_rows(called.rows(at))}.")

    function = partial(call.function, **call.fn_kwargs) if call.fn_kwargs else call.function
    results = called.results
    try:
        returned = map(function, *arguments, strict=False)
        if (call.batch_size or watch) and called.cells.may_change:
            results.extend(_detached(returned, called.cells, count, keep_objects))
        else:
            results.extend(returned)
        if len(results) < count:
            raise RuntimeError("The function raised StopIteration.")
    except Exception as error:
        blame(error, len(results))
        raise
    if results and isinstance(results[0], CoroutineType):
        from loadstone.dataset.mapping.awaiting import await_all

        results[:] = await_all(results, MAX_CONCURRENT_CALLS, blame)
    called.cells.stop_measuring()
    return called


def _detached(results: Iterable[Any], cells: Cells, count: int, keep_graphs: bool) -> Iterator[Any]:
    """Each result, safe from the next call's filling the same dict, lists, arrays or tensors again."""

    def own(columns: Mapping[str, Any], at: int) -> dict[str, Any]:
        # The last result's lists are encoded, and so copied, before the function is called again.
        safe = _SCALARS_AND_LISTS if at == count - 1 and not keep_graphs else SCALARS
        return {
            name: value if type(value) in safe or cells.gave(name, at, value) else copied(value, keep_graphs)
            for name, value in columns.items()
        }

    edits, are_scalars = cells.edits, SCALARS.issuperset
    for at, result in enumerate(results):
        if not cells.has_only_scalar_edits and at in edits:
            edits[at].update(own(edits[at], at))
        if type(result) is Row or result is None:
            yield result
        elif type(result) is dict and are_scalars(map(type, result.values())):
            yield result.copy()
        else:
            yield own(result, at) if isinstance(result, Mapping) else copied(result, keep_graphs)


def _arguments(call: Call, called: Called, count: int, rank: int | None) -> list[Iterable[Any]]:
    """For each of the function's parameters, its values in all the calls."""
    source = called.cells.source
    arguments = _inputs(call, called.cells, count)
    if source.trace:
        arguments[0] = source.trace(arguments[0], source.rows[:: call.batch_size or 1])
    if call.with_indices:
        arguments.append((list(called.rows(at)) for at in range(count)) if call.batch_size else source.rows)
    if call.with_rank:
        arguments.append(repeat(rank, count))
    return arguments


def _inputs(call: Call, cells: Cells, count: int) -> list[Iterable[Any]]:
    """For each leading argument of the function, its value in each call."""
    return _whole_inputs(call, cells, count) if call.format.type in WHOLE_FORMATS else _lazy_inputs(call, cells, count)


def _lazy_inputs(call: Call, cells: Cells, count: int) -> list[Iterable[Any]]:
    features = cells.source.features
    measured, sole, dumped = usage_of(call.function, call.input_columns, call.batch_size is not None)
    if call.format.type is None:
        cells.may_change = bool(call.fn_kwargs) or has_media(features) or not only_reads(call.function)
        cells.measured = frozenset(name for name in measured if isinstance(features.get(name), List))
    if call.input_columns:
        return [map(cells[name].__getitem__, range(count)) for name in call.input_columns]
    if sole is not None and sole in cells.names and not has_media(features[sole]):
        return [({sole: value} for value in cells[sole])]
    if cells.watch:
        return [cells.units(count, Row)]
    units = cells.units(count, DictLike)
    return [map(dict, units) if dumped else units]


def _whole_inputs(call: Call, cells: Cells, count: int) -> list[Iterable[Any]]:
    source, size = cells.source, call.batch_size
    # A transform may need any column to make those that are asked for.
    names = call.format.shown(source.features) if call.format.type == "custom" else cells.names
    formatter = call.format.formatter(Features({name: source.features[name] for name in names}))
    columns = {name: source.read(name) for name in names}
    table = pa.table(columns) if columns else without_columns(len(source.rows))
    units = [formatter.batch(table.slice(at * size, size)) for at in range(count)] if size else formatter.rows([table])
    if not call.input_columns:
        return [units]
    units = list(units)
    return [[unit[name] for unit in units] for name in call.input_columns]
