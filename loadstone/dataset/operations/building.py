"""Views of the values that a program holds or generates. Each keeps a copy, so later edits never reach it."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial, reduce
from typing import Any

import pyarrow as pa

from loadstone.builders.rows import table_of, tables_of
from loadstone.dataset.column import Column
from loadstone.dataset.copying import SCALARS, copied
from loadstone.dataset.operations.sampling import shard_rows
from loadstone.dataset.operations.stacking import conformed, stacked
from loadstone.dataset.views.view import View
from loadstone.errors import DataError, UsageError, brief
from loadstone.features import Feature, Features, Json, List, feature_of
from loadstone.features.convert import convert_table
from loadstone.features.encode import as_ndarray, from_values
from loadstone.features.frames import from_series
from loadstone.features.infer import NULL, observe, settled, unify
from loadstone.features.misfit import Misfit
from loadstone.features.nested import fields_of
from loadstone.progress import Progress
from loadstone.store.cache import Cache
from loadstone.store.entries import Entry, open_or_build
from loadstone.store.leases import hold
from loadstone.store.records import key_of
from loadstone.store.switch import is_caching_enabled
from loadstone.store.writer import Writer
from loadstone.tasks import Runner

LOOSE_ROWS = 64


def from_table(table: pa.Table, features: Mapping[str, Feature] | None) -> View:
    if len(set(table.column_names)) < table.num_columns:
        raise UsageError(f"Each column needs a name of its own, but these are {brief(table.column_names)}.")
    features = Features.from_arrow_schema(table.schema) if features is None else Features(features).copy()
    return View.in_memory(convert_table(table, features) if features else table, features)


def from_columns(columns: Mapping[str, Any], features: Mapping[str, Feature] | None) -> View:
    if not all(isinstance(name, str) for name in columns):
        raise UsageError(f"The names of columns must be text, but these are {brief(list(columns))}.")
    arrays = fields_of(columns, lambda name: _array(name, columns[name], (features or {}).get(name)))
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(array)}" for name, array in arrays.items())
        raise DataError(f"All columns must have the same number of values, but {lengths}.")
    own = {name: feature_of(array.type) for name, array in arrays.items()}
    own |= {name: column.feature for name, column in columns.items() if isinstance(column, Column) and column.feature}
    return from_table(pa.table(arrays), own if features is None else features)


def _array(name: str, values: Any, feature: Feature | None) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if hasattr(values, "__arrow_array__"):
        return values.__arrow_array__()
    if hasattr(values, "to_arrow"):
        return values.to_arrow()
    if hasattr(values, "isna"):
        return from_series(values, feature)
    if hasattr(values, "__array__") and (array := as_ndarray(values)).ndim:
        return from_values(array.copy(), feature)  # type: ignore[arg-type]
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise UsageError(f"The column {name!r} needs a list of values, not {brief(values)}.")
    return from_values(values if isinstance(values, list) else list(values), feature)


def from_rows(rows: Sequence[Any], features: Mapping[str, Feature] | None) -> View:
    return from_table(_table_of(rows, features), features)


def with_row(view: View, row: Any, cache: Cache | None) -> View:
    table = _table_of([row], view.features)
    own = Features.from_arrow_schema(table.schema)
    features = {name: _completed(view.features.get(name, NULL), feature) for name, feature in own.items()}
    view = stacked([view, from_table(table, features)], cache)
    # Rows that are added one by one are joined now and then, or each would slow down all later work.
    latest = view.groups[0].table.blocks[-LOOSE_ROWS:] if view.groups else []
    if sum(block.stop - block.start == 1 for block in latest) < LOOSE_ROWS:
        return view
    head, tail = range(len(view))[:-LOOSE_ROWS], range(len(view))[-LOOSE_ROWS:]
    return View.concatenate([view.select(head), View.in_memory(view.read(tail).combine_chunks(), view.features)])


def _completed(known: Feature, own: Feature) -> Feature:
    """`known`, with the types of `own` where it has only held None."""
    if isinstance(known, dict) and isinstance(own, dict):
        return {name: _completed(field, own.get(name, NULL)) for name, field in known.items()}
    if isinstance(known, List) and isinstance(own, List):
        return known.of(_completed(known.feature, own.feature))
    return own if known == NULL else known


def _table_of(rows: Sequence[Any], features: Mapping[str, Feature] | None) -> pa.Table:
    if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
        raise UsageError(f"Each row must be a dict, not {brief(next(r for r in rows if not isinstance(r, Mapping)))}.")
    return table_of(rows, features)


def from_generator(
    generator: Callable[..., Iterable[Any]],
    arguments: Mapping[str, Any],
    features: Features | None,
    cache: Cache,
    num_proc: int | None,
    fingerprint: str | None,
) -> View:
    """What a generator reads cannot be known, so its rows are reused only under a `fingerprint` of the user's."""
    check_generator(generator)
    shards = shards_of(arguments, Runner(num_proc).workers)
    key = key_of("from_generator", fingerprint or os.urandom(16).hex(), repr(features), len(shards))
    job = partial(_generate, generator, features, cache, not is_caching_enabled())
    tasks = [(key_of(key, at), shard) for at, shard in enumerate(shards)]
    with closing(Runner(len(shards)).run(job, tasks, lambda task: f"the generator of {brief(task[1])}")) as results:
        made = {}
        for at, entry in results:
            hold(cache, (file.hash for file in entry.files))  # A worker's lease ends with it.
            made[at] = entry
    entries = [made[at] for at in sorted(made)]
    common = features or settled(reduce(partial(unify, mixed=Json()), (entry.features for entry in entries)))
    views = [View.of(settled(entry.features), entry.mapped(cache)) for entry in entries]
    return View.concatenate([conformed(view, common, cache) for view in views])


def shards_of(arguments: Mapping[str, Any], workers: int) -> list[Mapping[str, Any]]:
    """Each worker gets a run of the items of the arguments that are lists."""
    lists = {name: value for name, value in arguments.items() if isinstance(value, list)}
    lengths = set(map(len, lists.values()))
    if workers > 1 and len(lengths) > 1:
        raise UsageError("The lists in gen_kwargs are split between processes, so make those that are not tuples.")
    if (count := min(workers, max(lengths, default=1))) <= 1:
        return [arguments]
    runs = (shard_rows(max(lengths), count, index, contiguous=True) for index in range(count))
    return [{**arguments, **{name: value[run.start : run.stop] for name, value in lists.items()}} for run in runs]


def _generate(
    generator: Callable[..., Iterable[Any]],
    features: Features | None,
    cache: Cache,
    rebuild: bool,
    task: tuple[str, Mapping[str, Any]],
) -> Entry:
    key, arguments = task

    def build() -> Entry:
        seen, done = features or Features(), 0
        with Writer(cache, key) as writer, Progress("Generating") as progress:
            for table in tables_of(map(checked_row, generator(**arguments)), "The generator", features):
                if features is None:
                    seen = unify(seen, observe(table), Json())
                own = features or Features.from_arrow_schema(table.schema)
                try:
                    writer.write(convert_table(table, own), own)
                except Misfit as misfit:
                    raise misfit.at(done + misfit.row) from None
                done += table.num_rows
                progress.advance(table.num_rows)
            about = {"kind": "from_generator", "name": getattr(generator, "__qualname__", None)}
            return Entry(seen, writer.finish(settled(seen)), about)

    return open_or_build(cache, key, build, rebuild)


def check_generator(generator: Any) -> None:
    if not callable(generator):
        raise UsageError("Pass the generator function itself, not what it returns: from_generator(rows).")


def checked_row(row: Any) -> Any:
    if type(row) is not dict and not isinstance(row, Mapping):
        raise UsageError(f"A generator must yield a dict for each row, not {brief(row)}.")
    return row if SCALARS.issuperset(map(type, row.values())) else copied(dict(row))
