"""Columns of tensors, arrays and images, which a stream passes on as a function returned them."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from loadstone.features import Feature
from loadstone.features.encode import MAX_DEPTH

_NUMBERS = (int, float)
_OBJECT_BYTES = 100


class Objects(NamedTuple):
    """A column's values. Its place in the table beside them holds only nulls."""

    values: list[Any]
    row_bytes: float
    feature: Feature | None = None
    """The type to store them as if they fit, should that be asked for."""
    is_declared: bool = False
    """Whether they must fit."""

    @classmethod
    def among(cls, values: list[Any]) -> Objects | None:
        """None unless there is a tensor, an array or an image in these values, at any depth."""
        size, level = 0, values
        for _ in range(MAX_DEPTH):
            kinds = set(map(type, level))
            if found := set(filter(_is_object, kinds)):
                size += sum(_OBJECT_BYTES + _bytes(value) for value in level if type(value) in found)
            if not (nested := {kind for kind in kinds if issubclass(kind, list | tuple | Mapping)}):
                break
            level = list(chain.from_iterable(_inside(value) for value in level if type(value) in nested))
        return cls(values, size / len(values)) if size else None

    def holding(self, values: list[Any]) -> Objects:
        return Objects(values, *self[1:])


@lru_cache(256)
def _is_object(kind: type) -> bool:
    is_numpy = issubclass(kind, np.ndarray | np.number | np.bool_)
    return is_numpy or hasattr(kind, "getbands") or hasattr(kind, "detach")


def _bytes(value: Any) -> int:
    if hasattr(value, "getbands"):
        return int(4 * value.width * value.height)
    return 0 if getattr(value, "is_sparse", False) else int(getattr(value, "nbytes", 0))


def _inside(value: Any) -> Iterable[Any]:
    if type(value) is list:  # Looking through all token ids would take longer than storing them.
        return () if value and type(value[0]) in _NUMBERS else value
    items: Iterable[Any] = value.values() if isinstance(value, Mapping) else value
    return items
