"""The features of all columns, and their forms as JSON and as an Arrow schema. Both are those of `datasets`."""

import json
import pickle
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from loadstone.errors import DataError
from loadstone.features.dtypes import is_list, name_of
from loadstone.features.media import EncodedImages, Image
from loadstone.features.types import (
    Feature,
    FeatureType,
    Json,
    LargeList,
    List,
    Translation,
    Value,
    arrow_type,
    as_feature,
)

METADATA_KEY = b"huggingface"


class Features(dict[str, Any]):
    """The type of each column, by name."""

    def __init__(self, columns: Mapping[str, Any] | Iterable[tuple[str, Any]] = (), /, **more: Any) -> None:
        super().__init__((name, as_feature(feature)) for name, feature in dict(columns, **more).items())

    def __setitem__(self, name: str, feature: Any) -> None:
        super().__setitem__(name, as_feature(feature))

    def copy(self) -> Features:
        copied: Features = pickle.loads(pickle.dumps(self))  # Several times faster than deepcopy.
        return copied

    @property
    def type(self) -> pa.DataType:
        """The columns as one Arrow struct."""
        return arrow_type(self)

    @property
    def arrow_schema(self) -> pa.Schema:
        """The Arrow schema, with what Arrow's types cannot tell (such as label names) in its metadata."""
        return pa.schema(self.type, {METADATA_KEY: json.dumps({"info": {"features": self.to_dict()}})})

    def encode_batch(self, batch: Mapping[str, Any]) -> dict[str, list[Any]]:
        """A dict of lists as it would be stored: with indices for the names of labels, for example."""
        from loadstone.features.convert import encode

        return {name: encode(list(values), self[name]).to_pylist() for name, values in batch.items()}

    def encode_example(self, example: Mapping[str, Any]) -> dict[str, Any]:
        """The same for one row."""
        return {name: value for name, [value] in self.encode_batch({k: [v] for k, v in example.items()}).items()}

    def flatten(self, max_depth: int = 16) -> Features:
        """The features that `Dataset.flatten` gives."""
        flat = Features()
        for name, feature in self.items():
            fields = feature.storage if isinstance(feature, Translation) else feature
            if max_depth > 1 and isinstance(fields, dict) and fields:
                flat |= Features({f"{name}.{key}": field for key, field in fields.items()}).flatten(max_depth - 1)
            else:
                flat[name] = feature
        return flat

    def to_dict(self) -> dict[str, Any]:
        return {name: _to_json(feature) for name, feature in self.items()}

    @classmethod
    def from_dict(cls, columns: Mapping[str, Any]) -> Features:
        return cls({name: _from_json(feature) for name, feature in columns.items()})

    @classmethod
    def from_arrow_schema(cls, schema: pa.Schema) -> Features:
        """The features in the schema's metadata, where they still describe the column; else those of its type."""
        try:
            noted = json.loads(schema.metadata[METADATA_KEY])["info"]["features"] or {}
        except KeyError, TypeError, ValueError:
            noted = {}
        return cls({field.name: _feature_of_field(field, noted.get(field.name)) for field in schema})


def feature_of(kind: pa.DataType) -> Feature:
    """The feature that holds the values of an Arrow type."""
    if isinstance(kind, pa.JsonType):
        return Json()
    if isinstance(kind, pa.FixedShapeTensorType) and 2 <= len(kind.shape) <= 5:
        return _from_json({"_type": f"Array{len(kind.shape)}D", "shape": kind.shape, "dtype": name_of(kind.value_type)})
    if isinstance(kind, pa.UuidType):
        return Value("string")
    if isinstance(kind, pa.BaseExtensionType):
        return Image() if isinstance(kind, EncodedImages) else feature_of(kind.storage_type)
    if isinstance(kind, pa.DictionaryType | pa.RunEndEncodedType):
        return feature_of(kind.value_type)
    if isinstance(kind, pa.StructType):
        return {field.name: feature_of(field.type) for field in kind}
    if isinstance(kind, pa.MapType):
        return List({"key": feature_of(kind.key_type), "value": feature_of(kind.item_type)})
    if isinstance(kind, pa.LargeListType):
        return LargeList(feature_of(kind.value_type))
    if is_list(kind):
        return List(feature_of(kind.value_type), getattr(kind, "list_size", -1))
    if isinstance(kind, pa.UnionType) or pa.types.is_interval(kind):
        raise DataError(f"The Arrow type {kind} is not supported. Cast the column to another type, or leave it out.")
    # Arrow cannot gather views, so they are stored as plain text and bytes.
    return Value("binary" if pa.types.is_fixed_size_binary(kind) else name_of(kind).removesuffix("_view"))


def _feature_of_field(field: pa.Field, noted: Any) -> Feature:
    # Until pandas has registered its types, only the metadata tells of them.
    extension = getattr(field.type, "extension_name", None) or (field.metadata or {}).get(b"ARROW:extension:name")
    if extension in ("pandas.period", b"pandas.period"):
        raise DataError(
            f"The column {field.name!r} holds pandas periods, whose numbers mean nothing without their frequency. "
            "Convert it with .dt.to_timestamp() or .astype(str), or leave it out."
        )
    plain = feature_of(field.type)
    try:
        feature = _from_json(noted)
    except DataError, TypeError, AttributeError:
        return plain
    return feature if _outline(feature) == _outline(plain) else plain


def _outline(feature: Feature) -> Any:
    """What is left of a feature without its names, sizes and widths of offsets."""
    if isinstance(feature, dict):
        return {name: _outline(field) for name, field in feature.items()}
    if isinstance(feature, List):
        return [_outline(feature.feature)]
    if isinstance(feature, Value):
        return feature.dtype.removeprefix("large_")
    return "string" if isinstance(feature, Json) else _outline(feature.storage)


def _to_json(feature: Feature) -> dict[str, Any]:
    if isinstance(feature, dict):
        return {name: _to_json(field) for name, field in feature.items()}
    settings = feature.settings()
    if isinstance(feature, List):
        settings["feature"] = _to_json(feature.feature)
    return {**settings, "_type": type(feature).__name__}


def _from_json(stored: Any) -> Feature:
    if isinstance(stored, list):
        return List(_from_json(stored[0]))
    if not isinstance(name := stored.get("_type"), str):
        return {name: _from_json(field) for name, field in stored.items()}
    if (kind := FeatureType.by_name.get(name)) is None:
        raise DataError(f"The feature type {name!r} is not supported.")
    known = List.arguments if name == "Sequence" else kind.arguments
    settings = {key: _from_json(value) if key == "feature" else value for key, value in stored.items() if key in known}
    return kind(**settings)
