"""A spec's `features` and `columns` as objects."""

import re
from collections.abc import Mapping
from typing import Any

from loadstone import features
from loadstone.features import Feature, Features
from loadstone.plan import ColumnRules

KINDS = {
    "label": (),
    "list": ("length",),
    "struct": (),
    "sequence": (),
    "translation": (),
    "array": ("shape",),
    "audio": (),
}
"""The key that names each kind of feature, and the keys that may go with it."""


def listed(value: Any) -> list[Any]:
    """What a spec may give as one item or as a list."""
    return value if isinstance(value, list) else [value]


def declared_features(fields: Mapping[str, Any]) -> Features:
    return Features(_fields(fields))


def declared_feature(declared: Any) -> Feature:
    match declared:
        case "json":
            return features.Json()
        case "image":
            return features.Image()
        case "audio":
            return features.Audio()
        case {"audio": rate}:
            return features.Audio(int(rate))
        case {"label": dict(names)}:
            return features.ClassLabel(names=list(names.values()), codes=list(names))
        case {"label": names}:
            # Without codes, the 4 that JSON has for the fourth of [1, 2, 3, 4, 5] would be taken for an index.
            mistakable = any(re.fullmatch(r"-?\d+", name) and name != str(at) for at, name in enumerate(names))
            return features.ClassLabel(names=names, codes=names if mistakable else None)
        case {"list": item}:
            return features.List(declared_feature(item), length=int(declared.get("length", -1)))
        case {"struct": fields}:
            return _fields(fields)
        case {"sequence": fields}:
            return {name: features.List(feature) for name, feature in _fields(fields).items()}
        case {"translation": languages}:
            return features.Translation(languages)
        case {"array": dtype, "shape": shape}:
            array = (features.Array2D, features.Array3D, features.Array4D, features.Array5D)[len(shape) - 2]
            return array(tuple(map(int, shape)), dtype)
    return features.Value(declared)


def column_rules(columns: Mapping[str, Any], declared: Mapping[str, Any] | None = None) -> ColumnRules:
    return ColumnRules(
        captures=columns.get("captures"),
        constants=tuple(columns.get("constants", {}).items()),
        rename=tuple(columns.get("rename", {}).items()),
        join=tuple((column, tuple(pieces)) for column, pieces in columns.get("join", {}).items()),
        split=tuple(columns.get("split", {}).items()),
        where=tuple((column, tuple(listed(values))) for column, values in columns.get("where", {}).items()),
        drop=tuple(listed(columns.get("drop", []))),
        keep=tuple(declared) if declared and columns.get("others") == "drop" else None,
        row_number=columns.get("row_number"),
    )


def _fields(fields: Mapping[str, Any]) -> dict[str, Feature]:
    return {name: declared_feature(declared) for name, declared in fields.items()}
