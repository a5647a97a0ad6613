"""From built rows to a spec's `features`, and to the options that the rows show to be missing."""

import re
import unicodedata
from collections.abc import Collection
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.views.view import View
from loadstone.features import Audio, ClassLabel, Feature, Image, Json, List, Translation, Value
from loadstone.features.dtypes import is_number, is_text
from loadstone.features.types import ArrayND

MOST_LABELS = 200
MOST_UNNAMED_LABELS = 30
"""Where only its position says that a column holds classes."""

_LABEL = re.compile(r"(.*[_ ])?(labels?|class|category|target|sentiment|species|topic|intent|tags?)", re.IGNORECASE)
_LABEL_TYPE = re.compile(r"string|u?int\d+")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?(\.\d+)?")


def written_features(views: Collection[View], last_may_be_label: bool) -> dict[str, Any] | None:
    """None where a column has a type that a spec cannot name."""
    features = next(iter(views)).features
    try:
        written = {name: _written(feature, name) for name, feature in features.items()}
    except NotImplementedError:
        return None
    for name in features:
        if _LABEL.fullmatch(name) or (last_may_be_label and name == list(features)[-1]):
            most = MOST_UNNAMED_LABELS if last_may_be_label else MOST_LABELS
            is_list = written[name] == {"list": "string"}
            if (is_list or _LABEL_TYPE.fullmatch(str(written[name]))) and (
                names := _label_names(views, name, is_list, most)
            ):
                written[name] = {"list": {"label": names}} if is_list else {"label": names}
    return written


def lacks_header(view: View) -> bool:
    """Whether the names of a table's columns look like one more row of it."""
    numeric = [name for name, kind in view.features.items() if isinstance(kind, Value) and is_number(kind.pa_type)]
    if numeric:
        # Years, or the positions that pandas writes, head columns.
        counts_up = numeric[1:] and all(name.isdigit() for name in numeric) and _counts_up(list(map(int, numeric)))
        return all(map(_NUMBER.fullmatch, numeric)) and not counts_up
    head = view.read(range(min(len(view), 1000)))
    cells = {name: head[name].to_pylist() for name in head.column_names}
    again = [name for name in cells if name in cells[name]]
    # Where all of several come again, it is the header that is repeated. In free text, any word may occur.
    is_repeated = len(again) == len(cells) > 1
    return not is_repeated and any(len(set(cells[name])) <= (len(head) + 1) / 2 for name in again)


def records_field(view: View, files: int) -> str | None:
    """The key of the records, where each JSON file gave one row with one list of them."""
    lists = [name for name, kind in view.features.items() if isinstance(kind, List) and isinstance(kind.feature, dict)]
    return lists[0] if len(view) == files and len(lists) == 1 else None


def _counts_up(numbers: list[int]) -> bool:
    return numbers == list(range(numbers[0], numbers[0] + len(numbers))) and (numbers[0] > 999 or len(numbers) > 2)


def _written(feature: Feature, name: str = "") -> Any:
    match feature:
        case dict() if name == "translation" and feature and all(side == Value("string") for side in feature.values()):
            return {"translation": list(feature)}
        case dict() if feature:
            return {"struct": {name: _written(field) for name, field in feature.items()}}
        case Value():
            return feature.dtype
        case Audio() if feature.sampling_rate:
            return {"audio": feature.sampling_rate}
        case Json() | Image() | Audio():
            return type(feature).__name__.lower()
        case ClassLabel() if feature.names:
            return {"label": feature.names}
        case Translation():
            return {"translation": feature.languages}
        case List():
            return {"list": _written(feature.feature)} | ({"length": feature.length} if feature.length > 0 else {})
        case ArrayND() if None not in feature.shape:
            return {"array": feature.dtype, "shape": list(feature.shape)}
    raise NotImplementedError


def _label_names(views: Collection[View], column: str, is_list: bool, most: int) -> list[Any] | None:
    """A few values that each come again and again. Numbers count only if they are the classes' own indices."""
    values: set[Any] = set()
    count = 0
    for view in views:
        view = view.project([column])
        for span in view.spans():
            array: pa.ChunkedArray = view.read(span)[column]
            array = (pc.list_flatten(array) if is_list else array).drop_null()
            count += len(array)
            values.update(array.unique()[: most + 2].to_pylist())
            if len(values) > most or (is_text(array.type) and "" in values):
                return None
    names = sorted(values)
    # `pos` and `POS` would become two classes.
    if len({unicodedata.normalize("NFKC", str(name)).casefold().strip(" .") for name in names}) < len(names):
        return None
    is_indices = names == list(range(len(names))) or not all(isinstance(name, int) for name in names)
    return names if is_indices and 2 <= len(names) <= count / 2 else None
