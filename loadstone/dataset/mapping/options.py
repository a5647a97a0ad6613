"""Check the arguments of `map` and `filter`."""

import operator
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from typing import Any

from loadstone.dataset.arguments import check_on_mixed_types, check_tuning, column_names, listed
from loadstone.dataset.formats import Format
from loadstone.dataset.mapping.call import Call, is_async
from loadstone.dataset.mapping.run import How
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, brief, some
from loadstone.features import Features
from loadstone.tasks import Runner


def is_expression(function: object) -> bool:
    return type(function).__name__ == "Expression" and type(function).__module__.startswith("pyarrow.")


def batch_rows(batched: bool, batch_size: int | None, length: int) -> int | None:
    """None for calls by row. A size of None, or of 0 or less, makes one batch of all rows."""
    if not batched:
        return None
    if batch_size is not None and not hasattr(batch_size, "__index__"):
        raise UsageError(f"batch_size must be a whole number or None, not {brief(batch_size)}.")
    return max(1, length) if batch_size is None or batch_size <= 0 else operator.index(batch_size)


def call_of(
    view: View,
    format: Format,
    function: Any,
    with_indices: bool,
    with_rank: bool,
    input_columns: str | Iterable[str] | None,
    batch_size: int | None,
    fn_kwargs: Mapping[str, Any] | None,
) -> Call:
    if function is None:
        return Call(_unchanged, batch_size)
    if not callable(function):
        raise UsageError(f"The function must be callable, and {brief(function)} is not.")
    if not isinstance(fn_kwargs, Mapping | None):
        raise UsageError(f"fn_kwargs must be a dict of keyword arguments, not {brief(fn_kwargs)}.")
    inputs = () if input_columns is None else tuple(listed(input_columns))
    column_names(inputs, view.features)
    format = format._replace(columns=None, output_all_columns=False)  # A function sees every column.
    return Call(function, batch_size, bool(with_indices), bool(with_rank), inputs or None, fn_kwargs or None, format)


def for_map(
    call: Call,
    view: View,
    remove_columns: str | Iterable[str] | None,
    features: Mapping[str, Any] | None,
    disable_nullable: bool,
    try_original_type: bool | None,
    on_mixed_types: str | None,
) -> Call:
    check_tuning({"disable_nullable": disable_nullable})
    check_on_mixed_types(on_mixed_types)
    return call._replace(
        remove_columns=tuple(sorted(column_names(() if remove_columns is None else remove_columns, view.features))),
        features=None if features is None else Features(features).copy(),
        try_original_type=bool(try_original_type),
        mixed_as_json=on_mixed_types is not None,
    )


def checked(how: How, cache_file_name: object) -> How:
    Runner(how.num_proc, how.executor)
    if how.keep_in_memory and cache_file_name is not None:
        raise UsageError("Give keep_in_memory or cache_file_name, not both.")
    if how.new_fingerprint is not None and not (how.new_fingerprint and isinstance(how.new_fingerprint, str)):
        raise UsageError(f"new_fingerprint must be some text, not {brief(how.new_fingerprint)}.")
    return how


def for_splits(
    splits: Collection[str], cache_file_names: Mapping[str, str | None] | None, options: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """The keyword arguments of each split's call."""
    files = cache_file_names or {}
    if "cache_file_name" in options or not set(files) <= set(splits):
        raise UsageError(f"Name cache files by split, as in cache_file_names={{name: path}}, for {some(splits)}.")
    return {name: {**options, "cache_file_name": files.get(name)} for name in splits}


def with_last_argument(function: Callable[..., Any], last: str) -> Callable[..., Any]:
    return partial(_await_with if is_async(function) else _call_with, function, last)


def _call_with(function: Callable[..., Any], last: str, /, *args: Any, **kwargs: Any) -> Any:
    return function(*args, last, **kwargs)


async def _await_with(function: Callable[..., Any], last: str, /, *args: Any, **kwargs: Any) -> Any:
    return await function(*args, last, **kwargs)


def _unchanged(row: Any) -> dict[str, Any]:
    return {}
