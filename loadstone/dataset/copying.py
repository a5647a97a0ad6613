"""Copy what a user's code hands over. It may fill the same array again for its next row, as a CUDA graph does."""

import copy
from collections import UserDict, deque
from contextlib import suppress
from typing import Any

import numpy as np

from loadstone.errors import LimitError

SCALARS = frozenset({int, float, bool, str, bytes, type(None)})
_PRESENT = SCALARS - {type(None)}


def copied(value: Any, keep_graphs: bool = False) -> Any:
    """With its own lists, arrays, images and tensors, which hold neither a model's activations nor a larger tensor."""
    try:
        return _copied(value, keep_graphs)
    except RecursionError:
        raise LimitError("A value holds itself, or is nested too deeply to be stored. Return a flatter one.") from None


def _copied(value: Any, keep_graphs: bool) -> Any:
    if (kind := type(value)) is list or kind is tuple:
        return _copied_items(value, keep_graphs)
    if kind is dict:
        return {name: item if type(item) in SCALARS else _copied(item, keep_graphs) for name, item in value.items()}
    if isinstance(value, np.ndarray):
        return value.copy("K")
    if hasattr(kind, "getbands"):
        return _copied_image(value)
    if hasattr(kind, "detach"):
        return (value if keep_graphs else value.detach()).clone()
    if kind in SCALARS or not hasattr(kind, "__len__"):
        return value
    if isinstance(value, dict | UserDict):
        twin = copy.copy(value)
        dict.update(twin.data if isinstance(twin, UserDict) else twin, _copied(dict(value), keep_graphs))
        return twin
    if kind.__name__ == "frozendict":
        return kind(_copied(dict(value), keep_graphs))
    if isinstance(value, deque):
        return deque(_copied(list(value), keep_graphs), value.maxlen)
    if isinstance(value, tuple) and hasattr(kind, "_make"):
        return kind._make(_copied(tuple(value), keep_graphs))
    return value.copy() if isinstance(value, bytearray | set) or hasattr(kind, "iloc") else value


def _copied_items(items: Any, keep_graphs: bool) -> Any:
    """The first item speaks for all, as looking through all token ids would take longer than storing them."""
    if not items or _is_fixed(first := items[0]):
        return items[:]
    with suppress(TypeError):  # A later item is of another kind.
        if type(items) is type(first) is list and first and _is_fixed(first[0]):
            return list(map(list.copy, items))
        if type(items) is list and type(first) is dict and first and all(map(_is_fixed, first.values())):
            return list(map(dict.copy, items))
    return type(items)([item if type(item) in SCALARS else _copied(item, keep_graphs) for item in items])


def _is_fixed(value: Any) -> bool:
    return type(value) in _PRESENT or (type(value) is tuple and _PRESENT.issuperset(map(type, value)))


def _copied_image(image: Any) -> Any:
    """One that is not loaded has not been drawn on, and is stored as its file. A copy would also lose other frames."""
    if getattr(image, "tile", None) or getattr(image, "is_animated", False):
        return image
    twin = image.copy()
    twin.format = image.format
    return twin
