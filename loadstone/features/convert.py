"""Convert arrays to declared features. A value that would change on the way is a Misfit."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.errors import DataError, some
from loadstone.features.dtypes import is_bytes, is_list, is_text
from loadstone.features.embed import to_media
from loadstone.features.encode import from_values
from loadstone.features.media import Media, has_media
from loadstone.features.misfit import Misfit
from loadstone.features.nested import Lengths, entries_of, fields_of, lists_of, nulls_of, rows_of_items, struct_of
from loadstone.features.scalars import first_misfit, to_label, to_value, uuid_texts
from loadstone.features.schema import feature_of
from loadstone.features.spelling import Spelling
from loadstone.features.types import (
    ClassLabel,
    Feature,
    FeatureType,
    Json,
    LargeList,
    List,
    Value,
    arrow_type,
    decoder_of,
)

USUAL = Spelling()


def fold_name(name: str) -> str:
    """What is compared of a column's name when it has no exact match."""
    return " ".join(name.split()).casefold()


def match_names(found: Iterable[str], wanted: Iterable[str]) -> dict[str, str]:
    """Each wanted name that is among those found, with its spelling there."""
    found, wanted = dict.fromkeys(found), dict.fromkeys(wanted)
    loose = {fold_name(name): name for name in reversed(found) if name not in wanted}
    matches = {name: name if name in found else loose.pop(fold_name(name), None) for name in wanted}
    return {name: match for name, match in matches.items() if match is not None}


def convert_table(table: pa.Table, features: Mapping[str, Feature], spelling: Spelling = USUAL) -> pa.Table:
    """The declared columns in their order. One that the table lacks is null; one not declared is an error."""
    kinds = [feature.pa_type for feature in features.values() if isinstance(feature, Value)]
    if kinds and table.column_names == list(features) and table.schema.types == kinds:
        return table.replace_schema_metadata()
    names = match_names(table.column_names, features)
    if len(names) < table.num_columns:
        extra = [name for name in table.column_names if name not in names.values()]
        raise DataError(
            f"The columns {some(extra)} are not among the declared features, {some(features)}. "
            "Declare them, or leave them out (`drop` in a spec, `usecols` or `columns` for files)."
        )

    def column(name: str) -> pa.ChunkedArray:
        source = table.column(names[name]) if name in names else pa.chunked_array([pa.nulls(table.num_rows)])
        return convert_column(source, features[name], spelling)

    # A table with no columns keeps its row count only when it is selected from another.
    return pa.table(fields_of(features, column)) if features else table.select([])


def convert_column(column: pa.ChunkedArray, feature: Feature, spelling: Spelling = USUAL) -> pa.ChunkedArray:
    if isinstance(feature, Value) and column.type == feature.pa_type:
        return column
    chunks: list[pa.Array] = []
    for chunk in column.chunks:
        try:
            chunks.append(convert(chunk, feature, spelling))
        except Misfit as misfit:
            raise misfit.at(misfit.row + sum(map(len, chunks))) from None
    return pa.chunked_array(chunks, arrow_type(feature))


def encode(values: Sequence[Any], feature: Feature) -> pa.Array:
    """Python values as an array of a declared feature."""
    return convert(from_values(values, feature), feature)


def convert(array: pa.Array, feature: Feature, spelling: Spelling = USUAL) -> pa.Array:
    target = arrow_type(feature)
    if array.type == target and not has_labels(feature) and not has_media(feature):
        return array
    array = uuid_texts(array) if isinstance(array.type, pa.UuidType) and not is_bytes(target) else _unwrapped(array)
    if array.null_count == len(array):
        return pa.nulls(len(array), target)
    if isinstance(feature, Json):
        return array if array.type == target else from_values(_decoded(array), feature)
    if array.type == pa.json_():
        return _from_json(array, feature, spelling)
    if isinstance(feature, Value):
        return to_value(array, feature, spelling)
    if isinstance(feature, ClassLabel):
        return to_label(array, feature)
    if isinstance(feature, Media):
        return to_media(array, feature, spelling.paths)
    if isinstance(feature, FeatureType) and not isinstance(feature, List):
        return convert(feature.adapt(array), feature.storage, spelling)
    if is_text(array.type):
        return convert(from_values(_literals(array), feature), feature, spelling)
    if isinstance(feature, List):
        return _to_lists(array, feature, spelling)
    return _to_structs(array, feature, spelling)


def has_labels(feature: Feature) -> bool:
    if isinstance(feature, dict):
        return any(map(has_labels, feature.values()))
    return has_labels(feature.feature) if isinstance(feature, List) else isinstance(feature, ClassLabel)


def _unwrapped(array: pa.Array) -> pa.Array:
    """The same values without the encodings that no feature has."""
    kind = array.type
    if isinstance(kind, pa.JsonType):
        return pa.ExtensionArray.from_storage(pa.json_(), array.storage.cast(pa.string()))
    if isinstance(kind, pa.FixedShapeTensorType) and not array.null_count:
        return from_values(array.to_numpy_ndarray())
    if isinstance(kind, pa.BaseExtensionType):
        return _unwrapped(array.storage)
    if isinstance(kind, pa.DictionaryType):
        return _unwrapped(array.dictionary).take(array.indices)
    if isinstance(kind, pa.RunEndEncodedType):
        return _unwrapped(pc.run_end_decode(array))
    if isinstance(kind, pa.MapType):
        return entries_of(array)
    return array.cast(pa.large_string()) if pa.types.is_string_view(kind) else array


def _decoded(array: pa.Array) -> list[Any]:
    decode = decoder_of(feature_of(array.type))
    return [value if value is None or decode is None else decode(value) for value in array.to_pylist()]


def _from_json(array: pa.Array, feature: Feature, spelling: Spelling) -> pa.Array:
    """Convert the values of each JSON type on their own, then put them back in order."""
    values = _decoded(array)
    rows_by_kind = defaultdict(list)
    for row, value in enumerate(values):
        rows_by_kind[type(value)].append(row)
    pieces = []
    for kind, rows in rows_by_kind.items():
        try:
            piece = from_values([values[row] for row in rows], feature)
            if piece.type != pa.json_():
                pieces.append(convert(piece, feature, spelling))
            elif kind is int and isinstance(feature, Value):  # Beyond 64 bits, so only their digits can be read.
                pieces.append(convert(piece.storage, feature))
            else:
                raise first_misfit(piece, None, f"is not a {feature!r}.")
        except Misfit as misfit:
            raise misfit.at(rows[misfit.row]) from None
    return pa.concat_arrays(pieces).take(np.argsort(np.concatenate(list(rows_by_kind.values()))))


def _literals(array: pa.Array) -> list[Any]:
    """Lists and objects that a text cell spells as JSON or as Python does."""
    from ast import literal_eval

    def parse(row: int, text: str) -> Any:
        for reader in (json.loads, literal_eval):
            try:
                if isinstance(value := reader(text.strip()), list | tuple | dict):
                    return value
            except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
                continue
        raise Misfit(row, text, 'is not a list or an object. Write it as JSON, such as [1, 2] or {"a": 1}.')

    return [parse(row, text) if text else None for row, text in enumerate(array.to_pylist())]


def _lengths(lists: pa.Array) -> Lengths:
    return np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)


def _to_lists(array: pa.Array, feature: List, spelling: Spelling) -> pa.Array:
    if not is_list(array.type):
        raise first_misfit(array, None, "is not a list.")
    lengths = _lengths(array)
    if feature.length >= 0 and (wrong := (lengths != feature.length) & np.asarray(array.is_valid())).any():
        raise first_misfit(array, pa.array(wrong), f"does not have the declared length, {feature.length}.")
    with rows_of_items(lengths):
        items = convert(array.flatten(), feature.feature, spelling)
    if feature.length < 0:
        return lists_of(items, lengths, nulls_of(array), large=isinstance(feature, LargeList))
    if array.null_count or not feature.length:
        return lists_of(items, lengths, nulls_of(array)).cast(feature.pa_type)
    return pa.FixedSizeListArray.from_arrays(items, feature.length)


def _to_structs(array: pa.Array, fields: dict[str, Feature], spelling: Spelling) -> pa.Array:
    if is_list(array.type) and all(isinstance(field, List) for field in fields.values()):
        array = _transposed(array, fields)
    if not pa.types.is_struct(array.type):
        raise first_misfit(array, None, "is not an object.")
    found = dict(zip(array.type.names, array.flatten(), strict=True))
    for name, child in found.items():
        if name not in fields and child.null_count < len(child):
            reason = f"is under a key that the declared features lack. They have {some(fields)}."
            raise first_misfit(child, None, reason).inside(name)

    def field(name: str) -> pa.Array:
        return convert(found[name] if name in found else pa.nulls(len(array)), fields[name], spelling)

    return struct_of(fields, field, len(array), nulls_of(array))


def _transposed(array: pa.Array, names: Iterable[str]) -> pa.Array:
    """A list of objects as an object of lists, which is how SQuAD's answers are presented."""
    items, lengths = array.flatten(), _lengths(array)
    if len(items) and not pa.types.is_struct(items.type):
        return array
    found = dict(zip(items.type.names, items.flatten(), strict=True)) if len(items) else {}
    children = dict.fromkeys(names, pa.nulls(len(items))) | found
    return struct_of(children, lambda name: lists_of(children[name], lengths, None), len(array), nulls_of(array))
