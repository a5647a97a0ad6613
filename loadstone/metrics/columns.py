"""Readers: each checks one argument of a batch and copies it into an array of our own, a row to an item.

A reader takes the values and the argument's name. Whatever it lets through can be scored.
"""

from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

import numpy as np

from loadstone.errors import DataError, brief
from loadstone.metrics.nesting import Array, is_tensor, map_leaves

Reader = Callable[[Any, str], Any]


def labels(values: Any, name: str) -> Array:
    """One class number a row."""
    array = _to_numpy(values, name)
    if array.ndim != 1:
        array = _flat(array, name, "Take the argmax of logits, flatten tokens, or load the 'multilabel' config.")
    return _whole(array, name)


def label_sets(values: Any, name: str) -> Array:
    """A 0 or 1 for each label, in each row."""
    array = _whole(_table(_to_numpy(values, name), name, min_columns=2), name)
    if array.size and (array.min() < 0 or array.max() > 1):
        raise DataError(f"{name} must be 0 or 1 for each label, but hold {array[(array < 0) | (array > 1)][0]}.")
    return array.astype(bool)


def numbers(values: Any, name: str) -> Array:
    """One finite number a row."""
    array = _to_numpy(values, name)
    if array.ndim != 1:
        array = _flat(array, name, "Pick one column, or load a config that takes several.")
    return _finite(array, name)


def number_lists(values: Any, name: str) -> Array:
    """As many finite numbers in each row as in the others."""
    return _finite(_table(_to_numpy(values, name), name, min_columns=1), name)


def weights(values: Any, name: str) -> Array:
    array = numbers(values, name)
    if (array < 0).any():
        raise DataError(f"{name} must not be negative, but holds {array.min()}.")
    return array


def row_ids(values: Any, name: str) -> Array:
    """A whole number or a string for each row."""
    if not is_tensor(values):
        values = rows(values, name)
        if any(isinstance(value, str) for value in values):
            return texts(values, name)
    array = _to_numpy(values, name)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise DataError(f"{name} must be one integer or string for each row, not {brief(values)}.")
    return array.astype(np.int64)


def texts(values: Any, name: str) -> Array:
    """One string a row."""
    return objects([text(value, name) for value in rows(values, name)])


def text_lists(values: Any, name: str) -> Array:
    """A tuple of strings a row."""
    return objects([strings(row, name) for row in rows(values, name)])


def alternatives(values: Any, name: str) -> Array:
    """One string a row or several, as a tuple."""
    column = text_lists([[row] if isinstance(row, str) else row for row in rows(values, name)], name)
    if not all(column):
        raise DataError(f"Row {column.tolist().index(())} of {name} is an empty list. Give at least one text.")
    return column


def text(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise DataError(f"{name} must hold strings, not {brief(value)}. Decode ids to text first.")
    return str(value)


def strings(values: Any, name: str) -> tuple[str, ...]:
    return tuple(text(value, name) for value in rows(values, f"Each row of {name}"))


def rows(values: Any, name: str) -> list[Any]:
    items = values.tolist() if hasattr(values, "tolist") else values
    if isinstance(items, str | bytes | Mapping | Set) or not isinstance(items, Iterable):
        raise DataError(f"{name} must be a list, not {brief(values)}.")
    return list(items)


def objects(items: list[Any]) -> Array:
    return np.fromiter(items, object, len(items))


def _to_numpy(values: Any, name: str) -> Array:
    """Numbers as an array, which may still share the caller's memory."""
    try:
        array: Array = _tensor_to_numpy(values) if is_tensor(values) else _sequence_to_numpy(values)
    except ValueError:
        raise DataError(f"The rows of {name} differ in length: {brief(values)}.") from None
    if array.dtype.kind not in "biuf":
        raise DataError(f"{name} must be numbers, with none missing, not {brief(values)}.")
    return array


def _tensor_to_numpy(tensor: Any) -> Any:
    try:
        # Even `force=False` takes half as long again.
        return tensor.numpy() if tensor.is_cpu and not tensor.requires_grad else tensor.numpy(force=True)
    except TypeError:  # NumPy has no bfloat16 or float8.
        return tensor.float().numpy(force=True)


def _sequence_to_numpy(values: Any) -> Array:
    try:
        array = np.asarray(values)
    except RuntimeError, TypeError:  # A list of tensors that have gradients, or are on a device.
        return np.asarray(map_leaves(lambda leaf: _tensor_to_numpy(leaf) if is_tensor(leaf) else leaf, values))
    return np.asarray(array.tolist()) if array.dtype == object else array


def _flat(array: Array, name: str, advice: str) -> Array:
    if array.ndim == 0:
        raise DataError(f"{name} must be a batch, not the single value {array}. Use add() for one row.")
    if array.size != len(array):
        raise DataError(f"{name} must have one value a row, but have the shape {array.shape}. {advice}")
    return array.reshape(-1)


def _table(array: Array, name: str, min_columns: int) -> Array:
    if array.shape[:1] != (0,) and (array.ndim != 2 or array.shape[1] < min_columns):
        raise DataError(f"This config takes {name} of the shape (rows, {min_columns} or more), not {array.shape}.")
    return array


def _whole(array: Array, name: str) -> Array:
    if array.dtype.kind == "f":
        whole = (np.abs(array) <= np.float64(2**53)) & (array == np.trunc(array))
        if not whole.all():
            raise DataError(
                f"{name} must be class numbers, but hold {array[~whole][0]}. Take the argmax or apply a threshold."
            )
    return array.astype(np.int64)


def _finite(array: Array, name: str) -> Array:
    array = array.astype(np.float64)
    finite = np.isfinite(array)
    if 0 in finite.tobytes():  # Much quicker than `all` for a small batch.
        raise DataError(f"{name} must be finite, but row {np.argwhere(~finite)[0, 0]} holds {array[~finite][0]}.")
    return array
