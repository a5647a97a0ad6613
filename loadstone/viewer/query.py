"""Search, filter and sort: from a query to row numbers."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.operations.sorting import sort_order
from loadstone.dataset.views.table import Indices, Rows, as_indices, pick
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, brief, suggest
from loadstone.features import ClassLabel, Feature, Value
from loadstone.features.dtypes import is_number, is_text, name_of
from loadstone.viewer.jobs import Job
from loadstone.viewer.leaves import Leaf, leaves

type Mask = np.ndarray[Any, np.dtype[np.bool_]]

_COMPARISONS = {"is": "equal", "<": "less", "≤": "less_equal", ">": "greater", "≥": "greater_equal"}
TESTS = ("is", "is not", "contains", "<", "≤", ">", "≥", "is null", "is not null")
# A sort takes much memory and cannot be stopped, so a few quick clicks must not run several at once.
_SORTING = threading.Lock()


class Filter(NamedTuple):
    column: str
    test: str
    value: str = ""


class Query(NamedTuple):
    text: str = ""
    filters: tuple[Filter, ...] = ()
    sort: str | None = None
    descending: bool = False

    @property
    def narrows(self) -> bool:
        return bool(self.text or self.filters)


def has_order(feature: Feature) -> bool:
    return isinstance(feature, ClassLabel) or (isinstance(feature, Value) and feature.dtype != "null")


def find(view: View, query: Query, job: Job[Rows]) -> Rows:
    """Unless they are to be sorted, the rows that were found so far are reported on the way."""
    for name in [each.column for each in query.filters] + ([] if query.sort is None else [query.sort]):
        if name not in view.features:
            raise UsageError(f"There is no column {brief(name)}. {suggest(name, view.features)}")
    rows = _scan(view, query, job) if query.narrows else range(len(view))
    if query.sort is None or not len(rows):
        return rows
    while not _SORTING.acquire(timeout=0.1):
        job.report(1.0)
    try:
        return pick(rows, sort_order(view.project([query.sort]).read(rows), query.descending))
    finally:
        _SORTING.release()


def _scan(view: View, query: Query, job: Job[Rows]) -> Indices:
    # Only the part that is filled takes memory, and a page can read it while the rest is written.
    found, count = np.empty(len(view), np.int64), 0
    for span in view.spans():
        masks = [_matches(batch, view, query) for batch in view.read(span).to_batches()]
        rows = as_indices(span)[np.concatenate(masks)]
        found[count : (count := count + len(rows))] = rows
        job.report(span.stop / len(view), found[:count] if query.sort is None else None)
    return found[:count]


def _matches(batch: pa.RecordBatch, view: View, query: Query) -> Mask:
    mask = np.ones(len(batch), bool)
    for each in query.filters:
        mask &= _passes(batch[each.column], view.features[each.column], each)
    if query.text:
        every = (leaf for name, feature in view.features.items() for leaf in leaves(batch[name], feature))
        mask &= _any(len(batch), every, lambda leaf: _has(leaf, query.text))
    return mask


def _passes(array: pa.Array, feature: Feature, condition: Filter) -> Mask:
    column, test, text = condition
    if test not in TESTS:
        raise UsageError(f"There is no test {brief(test)}. {suggest(test, TESTS)}")
    if test.endswith("null"):
        return np.asarray(array.is_null() if test == "is null" else array.is_valid())
    if test == "is not":
        return ~_passes(array, feature, Filter(column, "is", text))
    if test == "contains":
        return _any(len(array), leaves(array, feature), lambda leaf: _has(leaf, text))
    # A struct may have fields of several types, and it is enough that the value suits one.
    suited, misfit = [], None
    for leaf in leaves(array, feature):
        try:
            suited.append(leaf._replace(values=_compared(leaf, _COMPARISONS[test], text)))
        except UsageError as error:
            misfit = error
    if misfit and not suited:
        raise UsageError(f"Cannot filter {column!r} by {brief(text)}. {misfit}")
    return _any(len(array), iter(suited), lambda leaf: leaf.values)


def _any(length: int, every: Iterator[Leaf], test: Callable[[Leaf], pa.Array | None]) -> Mask:
    mask = np.zeros(length, bool)
    for leaf in every:
        if (passed := test(leaf)) is not None:
            places = np.asarray(pc.indices_nonzero(passed))
            mask[places if leaf.rows is None else leaf.rows[places]] = True
    return mask


def _has(leaf: Leaf, text: str) -> pa.Array | None:
    """Text has it anywhere, in any case, and so does a label's name. A number must be it."""
    values, feature = leaf.values, leaf.feature
    if isinstance(feature, ClassLabel):
        named = pc.indices_nonzero(pc.match_substring(pa.array(feature.names, pa.string()), text, ignore_case=True))
        return pc.is_in(values, named.cast(values.type))
    if is_text(values.type):
        return pc.match_substring(values, text, ignore_case=True)
    with suppress(UsageError):
        return _compared(leaf, "equal", text) if is_number(values.type) else None
    return None


def _compared(leaf: Leaf, function: str, text: str) -> pa.Array:
    values, feature = leaf.values, leaf.feature
    if isinstance(feature, ClassLabel):
        if text in feature.names:
            text = str(feature.names.index(text))
        elif not text.removeprefix("-").isdecimal():
            raise UsageError(f"No label has that name. {suggest(text, feature.names)}")
    try:
        return pc.call_function(function, [values, _read(text, values.type)])
    except pa.ArrowInvalid, pa.ArrowNotImplementedError, ValueError:
        example = next((f", such as {value}" for value in _examples(values)), "")
        raise UsageError(f"Its values are of the type {name_of(values.type)}{example}.") from None


def _read(text: str, kind: pa.DataType) -> pa.Scalar:
    """As the column's own type where it fits, so that 0.1 is the float32 that is shown as 0.1."""
    given = pa.scalar(text if is_text(kind) else text.strip())
    if pa.types.is_duration(kind):
        return given.cast(pa.int64()).cast(kind)
    if pa.types.is_time(kind):
        return pa.scalar(f"1970-01-01 {text.strip()}").cast(pa.timestamp(kind.unit)).cast(kind)
    try:
        return given.cast(kind)
    except pa.ArrowInvalid:
        if pa.types.is_timestamp(kind) and kind.tz:
            return pc.assume_timezone(given.cast(pa.timestamp(kind.unit)), kind.tz)
        if pa.types.is_integer(kind):
            return given.cast(pa.float64())
        raise


def _examples(values: pa.Array) -> list[str]:
    with suppress(pa.ArrowException):
        return list(map(brief, values.drop_null()[:1].cast(pa.string()).to_pylist()))
    return []
