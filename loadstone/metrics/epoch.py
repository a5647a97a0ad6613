"""A metric from any function of a whole epoch's predictions and references."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from numbers import Number
from typing import Any

import numpy as np

from loadstone.errors import DataError, UsageError, brief
from loadstone.metrics import columns
from loadstone.metrics.base import OneRow, SingleMetric, check_length
from loadstone.metrics.nesting import is_array, is_tensor, leaves, map_leaves, rebuild
from loadstone.metrics.rounds import Batch


class EpochMetric(SingleMetric):
    """Gathers rows, and returns `compute_fn(predictions, references)` over all of them.

    Either may be a tensor, an array, a list of plain values, or tuples, lists and dicts of those. `compute_fn` gets
    the same nesting, joined along the first axis and on the CPU. It returns a number, a tensor, an array or any
    nesting of them. Under torch.distributed it runs on rank 0 alone, unless `distributed=False` keeps the metric local.
    """

    def __init__(self, compute_fn: Callable[[Any, Any], Any], *, distributed: bool = True) -> None:
        if not callable(compute_fn):
            raise UsageError(f"compute_fn must be a function of predictions and references, not {brief(compute_fn)}.")
        super().__init__(getattr(compute_fn, "__name__", type(compute_fn).__name__), None, distributed)
        self._compute_fn = compute_fn

    def _read_pair(self, predictions: Any, references: Any) -> tuple[Any, Any, int, Any]:
        predictions, references = _nested(predictions, "predictions"), _nested(references, "references")
        length = _length(predictions, "predictions")
        check_length(length, _length(references, "references"), "references")
        return predictions, references, length, map_leaves(_row_shape, (predictions, references))

    def _score(self, data: Batch, options: dict[str, Any]) -> Any:
        arguments = map_leaves(_as_given, (data.predictions, data.references))
        return map_leaves(_result, self._compute_fn(*arguments))


def _nested(values: Any, name: str) -> Any:
    """A copy whose leaves are columns. A list of plain values becomes an array of objects."""
    if isinstance(values, OneRow) and any(map(is_array, leaves(values))):
        values = map_leaves(lambda leaf: leaf[None] if is_array(leaf) else [leaf], values[0])
    if is_array(values) and values.ndim:
        return _copy(values)
    if isinstance(values, Mapping):
        return {key: _nested(value, f"{name}[{key!r}]") for key, value in values.items()}
    if _holds_columns(values):
        return rebuild(values, (_nested(value, f"{name}[{at}]") for at, value in enumerate(values)))
    return columns.objects(map_leaves(_copy, columns.rows(values, name)))


def _holds_columns(values: Any) -> bool:
    """Whether the items of a sequence are columns, and not rows."""
    if isinstance(values, tuple) and any(isinstance(value, list) for value in values):
        return True
    return isinstance(values, list | tuple) and any(is_array(leaf) and leaf.ndim for leaf in leaves(values))


def _copy(value: Any) -> Any:
    return value.detach().to("cpu", copy=True) if is_tensor(value) else deepcopy(value)


def _length(tree: Any, name: str) -> int:
    lengths = {len(column) for column in leaves(tree)}
    if len(lengths) > 1:
        raise DataError(f"The parts of {name} must have the same number of rows, not {brief(map_leaves(len, tree))}.")
    return max(lengths, default=0)


def _is_plain(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.dtype == object


def _row_shape(column: Any) -> str:
    kind = "tensor" if is_tensor(column) else "list" if _is_plain(column) else "array"
    return f"{kind}{list(column.shape[1:])}"


def _as_given(column: Any) -> Any:
    return column.tolist() if _is_plain(column) else column


def _result(value: Any) -> Any:
    if is_tensor(value):
        return value.detach().cpu()
    if isinstance(value, Number | np.bool_ | np.ndarray):
        return value
    raise TypeError(
        f"compute_fn returned a value of the type {type(value).__name__}: {brief(value)}. "
        "Return a number, a tensor, an array, or tuples, lists and dicts of them."
    )
