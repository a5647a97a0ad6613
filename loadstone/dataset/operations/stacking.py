"""Put views end to end whose columns are not quite the same."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import pyarrow as pa

from loadstone.dataset.operations.retyping import cast
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError
from loadstone.features import Feature, Features, List, Value
from loadstone.features.infer import NULL
from loadstone.store.cache import Cache


def stacked(views: Sequence[View], cache: Cache | None) -> View:
    features = common_features([view.features for view in views])
    return View.concatenate([conformed(view, features, cache) for view in views])


def common_features(each: Iterable[Features]) -> Features:
    """The columns of all. Their types may differ only in ways that no value shows."""
    return Features(reduce(lambda a, b: _merged(a, b, ""), each))


def _merged(a: Feature, b: Feature, column: str) -> Any:
    if NULL in (a, b) or a == b:
        return b if a == NULL else a
    if isinstance(a, dict) and isinstance(b, dict):
        return {name: _merged(a.get(name, NULL), b.get(name, NULL), f"{column}.{name}") for name in a | b}
    if isinstance(a, List) and isinstance(b, List) and a.length == b.length:
        return a.of(_merged(a.feature, b.feature, column))
    if (
        isinstance(a, Value)
        and isinstance(b, Value)
        and a.dtype.removeprefix("large_") == b.dtype.removeprefix("large_")
    ):
        return a
    raise UsageError(f"The column {column[1:]!r} is {a!r} in one dataset and {b!r} in another. Use cast_column first.")


def conformed(view: View, features: Features, cache: Cache | None) -> View:
    """A view with exactly these columns. Those that it lacks are null."""
    if missing := Features({name: feature for name, feature in features.items() if name not in view.features}):
        nulls = [pa.nulls(len(view), field.type) for field in missing.type]
        view = view.join(View.in_memory(pa.table(nulls, list(missing)), missing))
    return cast(view, features, cache).project(list(features))
