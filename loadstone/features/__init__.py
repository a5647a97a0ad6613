"""Column types: declare, infer, encode and decode them."""

from loadstone.features.media import Audio, Image
from loadstone.features.schema import Features, feature_of
from loadstone.features.types import (
    Array2D,
    Array3D,
    Array4D,
    Array5D,
    ArrayND,
    ClassLabel,
    Feature,
    FeatureType,
    Json,
    LargeList,
    List,
    Sequence,
    Translation,
    Value,
    arrow_type,
)

__all__ = [
    "Array2D",
    "Array3D",
    "Array4D",
    "Array5D",
    "ArrayND",
    "Audio",
    "ClassLabel",
    "Feature",
    "FeatureType",
    "Features",
    "Image",
    "Json",
    "LargeList",
    "List",
    "Sequence",
    "Translation",
    "Value",
    "arrow_type",
    "feature_of",
]
