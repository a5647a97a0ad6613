"""The features that a card declares."""

import json
from collections.abc import Mapping
from typing import Any

from loadstone.features import ClassLabel, Feature, Features, LargeList, List, Sequence, Value
from loadstone.features.types import as_feature

_TYPES = {"image": "Image", "audio": "Audio", "json": "Json", "translation": "Translation"} | {
    f"array{rank}_d": f"Array{rank}D" for rank in range(2, 6)
}
_FOREIGN = ("video", "pdf", "nifti", "mesh")
"""Such files are given as they are stored."""


def card_features(fields: list[dict[str, Any]]) -> Features:
    return Features({field["name"]: _feature(field) for field in fields})


def _feature(declared: Any) -> Feature:
    match declared:
        case list(fields):
            return {field["name"]: _feature(field) for field in fields}
        case {"sequence": item}:
            return as_feature(Sequence(_feature(item), int(declared.get("length", -1))))
        case {"list": item}:
            return List(_feature(item), int(declared.get("length", -1)))
        case {"large_list": item}:
            return LargeList(_feature(item))
        case {"struct": inner} | {"dtype": inner}:
            return _feature(inner)
        case {"class_label": {"names": dict(names)}}:
            return ClassLabel(names=[names[str(number)] for number in range(len(names))])
        case {"class_label": {"names": names}}:
            return ClassLabel(names=names)
        case {"translation_variable_languages": _}:
            return {"language": List(Value("string")), "translation": List(Value("string"))}
    settings: Any
    [(kind, settings)] = declared.items() if isinstance(declared, Mapping) else [(declared, {})]
    if kind in _FOREIGN:
        return {"bytes": Value("binary"), "path": Value("string")}
    if kind not in _TYPES:
        return Value(kind)
    typed = {key: value if key in ("languages", "dtype") else _typed(value) for key, value in (settings or {}).items()}
    feature: Feature = Features.from_dict({"": {**typed, "_type": _TYPES[kind]}})[""]
    return feature


def _typed(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_typed, value))
    try:
        return json.loads(value.lower() or "null")
    except ValueError:
        return value
