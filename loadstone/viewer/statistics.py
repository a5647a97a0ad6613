"""What each column holds, counted exactly over all rows, a span at a time."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.display.cells import label_name, spelled
from loadstone.dataset.views.view import View
from loadstone.features import ClassLabel, Feature, List, Translation
from loadstone.features.dtypes import is_bytes, is_list, is_text
from loadstone.features.media import Media
from loadstone.viewer.jobs import Job
from loadstone.viewer.leaves import comparable, leaves
from loadstone.viewer.query import Filter

BINS = 16
FEW_VALUES, SHORT_TEXT = 30, 80
"""Text with no more values than this, of which none is longer, counts as classes."""

type Arrays = Callable[[], Iterator[pa.Array]]


class Bar(NamedTuple):
    label: str
    size: int
    filters: tuple[Filter, ...] = ()
    """Those that find its rows, if any can."""


class Summary(NamedTuple):
    nulls: int
    classes: Sequence[Bar] = ()
    """The largest first."""
    bins: Sequence[Bar] = ()
    least: str = ""
    greatest: str = ""
    unit: str = ""
    """What was measured, where it is not the value itself."""
    not_finite: int = 0


def summaries(view: View, job: Job[dict[str, Summary]]) -> dict[str, Summary]:
    found: dict[str, Summary] = {}
    for name in view.features:
        found = found | {name: summary(view, name, partial(job.report, len(found) / len(view.features), found))}
    return found


def summary(view: View, name: str, pause: Callable[[], None] = lambda: None) -> Summary:
    column, feature = view.project([name]), view.features[name]

    def arrays() -> Iterator[pa.Array]:
        for span in column.spans():
            pause()
            yield from column.read(span)[0].chunks

    blank = Summary(sum(array.null_count for array in arrays()))
    if blank.nulls == len(view):
        return blank
    if classes := _classes(name, feature, arrays):
        return blank._replace(classes=classes)
    if (first := _measured(next(arrays()), feature)) is None:
        return blank
    return _histogram(blank._replace(unit=first[1]), name, lambda: (_measure(array, feature) for array in arrays()))


def _classes(name: str, feature: Feature, arrays: Arrays) -> list[Bar]:
    inner = feature.feature if isinstance(feature, List) else feature
    kind = getattr(inner, "pa_type", pa.null())
    if not (isinstance(inner, ClassLabel) or is_text(kind) or pa.types.is_boolean(kind)):
        return []
    counts = Counter[Any]()
    for array in arrays():
        values = next(leaves(array, feature)).values
        if is_text(kind) and (pc.max(pc.utf8_length(values)).as_py() or 0) > SHORT_TEXT:
            return []
        tally = pc.value_counts(values.drop_null())
        if is_text(kind) and len(tally) > FEW_VALUES:
            return []
        counts.update(dict(zip(*(field.to_pylist() for field in tally.flatten()), strict=True)))
    if is_text(kind) and len(counts) > min(FEW_VALUES, counts.total() / 2):
        return []
    bars = []
    for value, count in sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])):
        label = label_name(inner, value) if isinstance(inner, ClassLabel) else str(value)
        is_named = not isinstance(inner, ClassLabel) or 0 <= value < len(inner.names)
        bars.append(Bar(label, count, (Filter(name, "is", label if is_named else str(value)),)))
    return bars


def _measured(array: pa.Array, feature: Feature) -> tuple[pa.Array, str] | None:
    """A number for each value, and its unit."""
    array = comparable(array.storage if isinstance(array, pa.ExtensionArray) else array)
    kind = array.type
    if isinstance(feature, Media):
        return pc.binary_length(pc.struct_field(array, "bytes")), "bytes"
    if isinstance(feature, Translation):
        return pa.concat_arrays([pc.utf8_length(side) for side in array.flatten()]), "characters a side"
    if is_text(kind):
        return pc.utf8_length(array), "characters"
    if is_bytes(kind):
        return pc.binary_length(array), "bytes"
    if is_list(kind):
        return pc.list_value_length(array), "items"
    if pa.types.is_decimal(kind):
        return array.cast(pa.float64()), "rounded"
    return (
        (array, "") if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_temporal(kind) else None
    )


def _measure(array: pa.Array, feature: Feature) -> pa.Array:
    return (_measured(array, feature) or (array,))[0].drop_null()


def _histogram(summary: Summary, name: str, arrays: Arrays) -> Summary:
    ends, not_finite, kind = [], 0, pa.null()
    for array in arrays():
        values, kind = _finite(array), array.type
        not_finite += len(array) - len(values)
        ends += [values.min(), values.max()] if len(values) else []
    if not ends:
        return summary._replace(not_finite=not_finite)
    least, greatest = min(ends), max(ends)
    # In the column's own type, so that a bar and its filter agree to the last row.
    edges = np.unique(np.array(_edges(least.item(), greatest.item()), least.dtype))
    counts = sum(
        np.bincount(np.searchsorted(edges, _finite(array), "right") - 1, minlength=len(edges)) for array in arrays()
    )
    *starts, last = map(spelled, pa.array(np.append(edges, greatest)).view(kind))
    bins = []
    for at, (start, count) in enumerate(zip(starts, np.asarray(counts).tolist(), strict=True)):
        test, end = ("<", starts[at + 1]) if at + 1 < len(starts) else ("≤", last)
        is_one = start == end or (test == "<" and pa.types.is_integer(kind) and int(end) - int(start) == 1)
        label = start if is_one else f"{start} to {'under ' * (test == '<')}{end}"
        is_linked = not (summary.unit or pa.types.is_duration(kind))
        bins.append(Bar(label, count, (Filter(name, "≥", start), Filter(name, test, end)) if is_linked else ()))
    return summary._replace(bins=bins, least=starts[0], greatest=last, not_finite=not_finite)


def _finite(array: pa.Array) -> np.ndarray[Any, Any]:
    if pa.types.is_temporal(array.type):
        array = array.view(pa.int64() if array.type.bit_width == 64 else pa.int32())
    values = np.asarray(array)
    return values[np.isfinite(values)] if values.dtype.kind == "f" else values


def _edges(least: float, greatest: float) -> list[float]:
    """Where each bin starts. All are equally wide, but for rounding."""
    if isinstance(least, int) and isinstance(greatest, int):
        return list(range(least, greatest + 1, (greatest - least) // BINS + 1))
    if not (width := greatest / BINS - least / BINS):
        return [least]
    digits = 1 - math.floor(math.log10(width))
    inner = (round(least * (1 - at / BINS) + greatest * (at / BINS), digits) for at in range(1, BINS))
    return [least, *(edge for edge in inner if least < edge < greatest)]
