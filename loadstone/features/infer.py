"""Settle undeclared types: the narrowest feature that holds the values of every batch exactly."""

from collections.abc import Mapping

import pyarrow as pa

from loadstone.errors import DataError
from loadstone.features.dtypes import is_bytes, is_text
from loadstone.features.schema import Features, feature_of
from loadstone.features.types import Feature, Json, LargeList, List, Value

MAX_FIELDS = 1000
"""Objects with more distinct keys than this are maps rather than records, and have no common type."""
EXACT_IN_FLOAT = 2**53


class WideInteger(Value):
    """Integers, of which some would be rounded by a float."""


class MissingMarkers(Value):
    """Text such as "NA": missing values if the rest of the column is numbers, and otherwise words."""


NULL = Value("null")
MISSING_MARKERS = MissingMarkers("string")
# Shared, so that the batches of a wide table compare by identity.
_COMMON = {value.pa_type.id: value for value in map(Value, ("string", "int64", "float64", "bool"))}
_INTEGER = _COMMON[pa.int64().id]


def observe(table: pa.Table, known: Mapping[str, Feature] | None = None) -> Features:
    """The features of a batch, with what `unify` must know of its values. `settled` removes that again."""
    known, columns = known or {}, dict(zip(table.column_names, table.columns, strict=True))
    features = {name: _own(column.type, known.get(name)) for name, column in columns.items()}
    # One look at all the integers mostly spares a wide table a look at each column.
    integers = [chunk for name, feature in features.items() if feature is _INTEGER for chunk in columns[name].chunks]
    narrow = None if integers and _is_wide(pa.chunked_array(integers, pa.int64())) else _INTEGER
    return Features((name, own if own is narrow else _observe(columns[name], own)) for name, own in features.items())


def _own(kind: pa.DataType, known: Feature | None) -> Feature:
    common = _COMMON.get(kind.id)
    if known is None:
        return common or feature_of(kind)
    return common if common and type(known) is Value and known.dtype == common.dtype else known


def _observe(column: pa.ChunkedArray, feature: Feature) -> Feature:
    if type(feature) is Value:
        return WideInteger(feature.dtype) if feature.dtype in ("int64", "uint64") and _is_wide(column) else feature
    kind = column.type
    if isinstance(feature, dict) and pa.types.is_struct(kind):
        return {
            field.name: _observe(child, feature[field.name])
            for field, child in zip(kind, column.flatten(), strict=True)
        }
    if isinstance(feature, List) and type(kind) in (pa.ListType, pa.LargeListType, pa.FixedSizeListType):
        import pyarrow.compute as pc

        return feature.of(_observe(pc.list_flatten(column), feature.feature))
    return feature


def _is_wide(column: pa.ChunkedArray) -> bool:
    import pyarrow.compute as pc

    if not pa.types.is_integer(column.type):
        return False
    bounds = pc.min_max(column).as_py()
    return bool(max(bounds["max"] or 0, -(bounds["min"] or 0)) > EXACT_IN_FLOAT)


def settled(features: Mapping[str, Feature]) -> Features:
    def plain(feature: Feature) -> Feature:
        if isinstance(feature, dict):
            return {name: plain(field) for name, field in feature.items()}
        if isinstance(feature, List):
            return feature.of(plain(feature.feature))
        return Value(feature.dtype) if isinstance(feature, Value) else feature

    return Features({name: plain(feature) for name, feature in features.items()})


def unify(
    first: Mapping[str, Feature], second: Mapping[str, Feature], mixed: Feature | None, prefix: str = ""
) -> Features:
    """The columns of both, each wide enough for both. Types with nothing in common become `mixed`, or are an error."""
    columns = Features(first)
    for name, feature in second.items():
        columns[name] = _unify(first.get(name, NULL), feature, mixed, prefix + name)
    return columns


def _unify(a: Feature, b: Feature, mixed: Feature | None, column: str) -> Feature:
    if a == b or b == NULL:
        return a
    if a == NULL:
        return b
    if isinstance(a, dict) and isinstance(b, dict) and (mixed is None or len(a.keys() | b.keys()) <= MAX_FIELDS):
        return dict(unify(a, b, mixed, f"{column}."))
    if isinstance(a, List) and isinstance(b, List):
        item = _unify(a.feature, b.feature, mixed, column)
        return (
            LargeList(item) if LargeList in (type(a), type(b)) else List(item, a.length if a.length == b.length else -1)
        )
    if isinstance(a, Value) and isinstance(b, Value) and (common := _common_value(a, b)):
        return common
    if mixed is None:
        raise DataError(
            f"Column {column!r} holds both {a!r} and {b!r}, and no type keeps the values of both exactly. "
            "Declare its type with features=."
        )
    return mixed


def _common_value(a: Value, b: Value) -> Value | None:
    if isinstance(b, MissingMarkers):
        a, b = b, a
    families = {family(a.pa_type), family(b.pa_type)}
    if isinstance(a, MissingMarkers):
        return b if family(b.pa_type) in ("integer", "float", "text") else None
    wide = isinstance(a, WideInteger) or isinstance(b, WideInteger)
    if families == {"integer", "float"}:
        return None if wide else Value("float64")
    if len(families) > 1:
        return None
    try:
        schemas = [pa.schema([("", value.pa_type)]) for value in (a, b)]
        common = feature_of(pa.unify_schemas(schemas, promote_options="permissive").field(0).type)
    except pa.ArrowTypeError, pa.ArrowInvalid:
        return None
    assert isinstance(common, Value)
    return WideInteger(common.dtype) if wide else common


def family(kind: pa.DataType) -> str:
    tests = {
        "integer": pa.types.is_integer,
        "float": pa.types.is_floating,
        "decimal": pa.types.is_decimal,
        "time": pa.types.is_time,
        "text": is_text,
        "bytes": is_bytes,
    }
    return next((name for name, test in tests.items() if test(kind)), str(kind).partition("[")[0])


def widens_exactly(narrow: Feature, wide: Feature) -> bool:
    """Whether values kept as `narrow` can be cast to the settled `wide`, or their source must be read again.

    A number has lost its spelling, and a struct no longer knows which keys it had.
    """
    if narrow in (wide, NULL):
        return True
    if isinstance(narrow, dict) and isinstance(wide, dict):
        return all(widens_exactly(field, wide[name]) for name, field in narrow.items())
    if isinstance(narrow, List) and isinstance(wide, List):
        return widens_exactly(narrow.feature, wide.feature)
    if isinstance(wide, Value) and is_text(wide.pa_type):
        return isinstance(narrow, Value) and is_text(narrow.pa_type)
    return not isinstance(wide, Json)
