"""Tensors and arrays, alone or nested in tuples, lists and dicts."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def is_tensor(value: object) -> bool:
    # Whoever holds a tensor has imported torch, so we never need to.
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_tensor(value)


def rebuild(like: Any, items: Iterable[Any]) -> Any:
    """`items` in a list, tuple or named tuple, as `like` is."""
    if hasattr(like, "_make"):
        return like._make(items)
    return tuple(items) if isinstance(like, tuple) else list(items)


def map_leaves(function: Callable[..., Any], *trees: Any) -> Any:
    """Call `function` on the matching leaves of trees that are nested alike, and nest its results the same way."""
    first = trees[0]
    if isinstance(first, Mapping):
        return {key: map_leaves(function, *(tree[key] for tree in trees)) for key in first}
    if isinstance(first, list | tuple):
        return rebuild(first, (map_leaves(function, *branches) for branches in zip(*trees, strict=True)))
    return function(*trees)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def concatenate(*arrays: Any) -> Any:
    return sys.modules["torch"].cat(arrays) if is_tensor(arrays[0]) else np.concatenate(arrays)
