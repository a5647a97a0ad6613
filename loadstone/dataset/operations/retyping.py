"""Give columns other types: casts and labels. A column whose stored values stay the same is never written again."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.operations.derived import computed, derived
from loadstone.dataset.operations.distinct import distinct
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, some
from loadstone.features import ClassLabel, Feature, Features, List, Value, arrow_type
from loadstone.features.convert import convert, convert_table, has_labels
from loadstone.features.media import has_media
from loadstone.features.nested import lists_of, nulls_of
from loadstone.store.cache import Cache


def cast(view: View, features: Features, cache: Cache | None, in_memory: bool = False) -> View:
    """The view with these columns in other types."""
    if media := Features({n: new for n, new in features.items() if has_media(new) and not has_media(view.features[n])}):
        from loadstone.dataset.operations.embedding import embedded

        if (files := embedded(view.project(list(media)), media, cache)) is not None:
            view = view.join(files)
    changed = Features({name: new for name, new in features.items() if repr(new) != repr(view.features[name])})
    alike = Features({name: new for name, new in changed.items() if _stored_alike(view.features[name], new)})
    if checked := {name: new for name, new in alike.items() if has_labels(new)}:
        deque(computed(view.project(list(checked)), lambda table: convert_table(table, checked)), 0)
    view = View(Features(view.features | alike), view.groups, len(view))
    if written := Features({name: new for name, new in changed.items() if name not in alike}):
        source = view.project(list(written))
        tables = computed(source, lambda table: convert_table(table, written))
        view = view.join(derived(source, ("cast",), written, tables, cache, in_memory))
    return view


def _stored_alike(old: Feature, new: Feature) -> bool:
    # A label's codes turn one integer into another.
    return bool(arrow_type(old) == arrow_type(new)) and "codes=" not in repr(new)


def class_encoded(view: View, include_nulls: bool, more: Iterable[Any], cache: Cache | None) -> View:
    """`more` are values that need a label too."""
    [(name, feature)] = view.features.items()
    if not isinstance(feature, Value):
        raise UsageError(f"class_encode_column needs a column of plain values, and {name!r} is {feature!r}.")
    values = distinct(view) if include_nulls else distinct(view).drop_null()
    texts = list(map(str, values.to_pylist()))
    label = ClassLabel(names=sorted({*texts, *(str(value) for value in more if include_nulls or value is not None)}))
    indices = pa.array(label.str2int(texts), pa.int64())
    verb = ("class_encode_column", bool(include_nulls))
    return _recoded(view, verb, label, lambda array: indices.take(pc.index_in(array, values)), cache)


def aligned(view: View, label2id: Mapping[str, int], cache: Cache | None) -> View:
    [(name, feature)] = view.features.items()
    old = feature.feature if isinstance(feature, List) else feature
    if not isinstance(old, ClassLabel):
        raise UsageError(f"{name!r} is {feature!r}, not a ClassLabel or a list of them. Use class_encode_column first.")
    label2id = {text: int(index) for text, index in label2id.items()}  # Some models' ids are text.
    if sorted(label2id.values()) != list(range(len(label2id))):
        raise UsageError(f"label2id must use each id from 0 to {len(label2id) - 1} once.")
    new = ClassLabel(names=sorted(label2id, key=label2id.__getitem__))
    by_folded = {text.lower(): index for text, index in label2id.items()}
    ids = [label2id.get(text, by_folded.get(text.lower())) for text in old.names]
    indices = pa.array([None, *ids], pa.int64())

    def recode(array: pa.Array) -> pa.Array:
        if not pa.types.is_integer(array.type):
            lengths = pc.list_value_length(array).fill_null(0).to_numpy()
            return convert(lists_of(recode(array.flatten()), lengths, nulls_of(array)), feature.of(new))
        places = pc.add(pc.max_element_wise(array, -1, skip_nulls=False), 1)
        recoded = pc.if_else(pc.less(array, 0), array, indices.take(places))  # Below 0 there is no label to change.
        if recoded.null_count > array.null_count:
            lacking = (text for text, index in zip(old.names, ids, strict=True) if index is None)
            raise UsageError(f"label2id lacks {some(lacking)}, of the labels of {name!r}. It has {some(label2id)}.")
        return recoded

    result = feature.of(new) if isinstance(feature, List) else new
    return _recoded(view, ("align_labels_with_mapping",), result, recode, cache)


def _recoded(
    view: View, verb: tuple[Any, ...], feature: Feature, recode: Callable[[Any], pa.Array], cache: Cache | None
) -> View:
    [name] = view.features
    tables = computed(view, lambda table: pa.table({name: pa.chunked_array(map(recode, table.column(0).chunks))}))
    return derived(view, verb, Features({name: feature}), tables, cache)
