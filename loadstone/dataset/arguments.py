"""Check the rows and columns that users name."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import wraps
from typing import Any, TypedDict

import numpy as np

from loadstone.dataset.views.table import Rows, as_indices
from loadstone.errors import UsageError, brief, suggest


def listed(columns: str | Iterable[str]) -> list[str]:
    if not isinstance(columns, Iterable):
        raise UsageError(f"Name columns by some text, or by a list of them, not by {brief(columns)}.")
    return [columns] if isinstance(columns, str) else list(columns)


def column_names(columns: str | Iterable[str], known: Collection[str]) -> list[str]:
    """A name, or any iterable of names, as a list without repeats."""
    names = listed(columns)
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise UsageError(f"There is no column {name!r}. {suggest(str(name), known)}")
    return list(dict.fromkeys(names))


def reusable[**P, T](verb: Callable[P, T]) -> Callable[P, T]:
    """For a verb that hands its arguments to several splits, of which only the first would get a generator's items."""

    def kept(value: Any) -> Any:
        return list(value) if isinstance(value, Iterator) else value

    @wraps(verb)
    def apply(*args: Any, **kwargs: Any) -> T:
        return verb(*map(kept, args), **{name: kept(value) for name, value in kwargs.items()})

    return apply


def out_of_bounds(index: int, length: int) -> IndexError:
    return IndexError(f"Row {index} is out of bounds for a dataset of {length} rows.")


def row_numbers(key: slice | Iterable[Any], length: int) -> Rows:
    """A slice, which is clamped, or some row numbers, which must exist. Negative ones count from the end."""
    if isinstance(key, slice):
        key = range(length)[key]
    if isinstance(key, range):
        if not key:
            return range(0)
        if key.step == 1 and key.start >= 0 and key.stop <= length:
            return key
        key = as_indices(key)
    key = list(key) if isinstance(key, Iterable) and not _is_array_like(key) else key
    try:
        given = np.asarray(key)
    except TypeError:  # Tensors on a GPU.
        from loadstone.features.encode import as_ndarray

        given = as_ndarray(key)
    if not given.size:
        return range(0)
    if given.ndim != 1 or given.dtype.kind not in "iu":
        advice = " For a mask, pass numpy.flatnonzero(mask)." if given.dtype.kind == "b" else ""
        raise TypeError(f"Rows are chosen by a flat list of integers, not by {brief(key)}.{advice}")
    lowest, highest = int(given.min()), int(given.max())
    if lowest < -length or highest >= length:
        raise out_of_bounds(highest if highest >= length else lowest, length)
    rows = given.astype(np.int64)  # A copy, as the caller may go on to change theirs.
    if lowest < 0:
        rows[rows < 0] += length
    return rows


def _is_array_like(key: object) -> bool:
    return isinstance(key, list | tuple) or hasattr(key, "__array__")


class Tuning(TypedDict, total=False):
    """Arguments of `datasets` that only steer how it works, and cannot change a result here."""

    keep_in_memory: bool
    load_from_cache_file: bool | None
    writer_batch_size: int | None
    batch_size: int | None
    num_proc: int | None
    new_fingerprint: str | None
    train_new_fingerprint: str | None
    test_new_fingerprint: str | None


def check_tuning(tuning: Mapping[str, object]) -> None:
    for name, value in tuning.items():
        if "cache_file_name" in name:
            if any(value.values()) if isinstance(value, Mapping) else value is not None:
                raise UsageError(f"Loadstone names its own cache files, so leave out {name}. Use save_to_disk.")
        elif name == "disable_nullable":
            if value:
                raise UsageError("disable_nullable=True is not supported: every column may hold None. Leave it out.")
        elif name not in Tuning.__annotations__:
            raise TypeError(f"Unexpected argument {name!r}.")


def check_on_mixed_types(value: object) -> None:
    if value not in ("use_json", None):
        raise UsageError(f"on_mixed_types must be 'use_json' or None, not {brief(value)}.")


def at_least(lowest: int, name: str, value: Any) -> int:
    """A whole number that is no less than `lowest`."""
    if not hasattr(value, "__index__") or value < lowest:
        raise UsageError(f"{name} must be a whole number of at least {lowest}, not {brief(value)}.")
    return int(value)
