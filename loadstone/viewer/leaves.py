"""The plain values in a column of any depth, so that a search or a filter can ask whether any of them matches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.views.table import Indices
from loadstone.features import ArrayND, Feature, List, Translation, Value
from loadstone.features.media import Media


class Leaf(NamedTuple):
    values: pa.Array
    feature: Feature
    rows: Indices | None
    """The row of each value, unless they are one for one."""


def leaves(array: pa.Array, feature: Feature, rows: Indices | None = None) -> Iterator[Leaf]:
    array = array.storage if isinstance(array, pa.ExtensionArray) else array
    if isinstance(feature, Media):
        yield Leaf(pc.struct_field(array, "path"), Value("string"), rows)
    elif isinstance(feature, Translation | ArrayND):
        yield from leaves(array, feature.storage, rows)
    elif isinstance(feature, List):
        lengths = np.asarray(pc.list_value_length(array).fill_null(0))
        owners = np.repeat(np.arange(len(array)) if rows is None else rows, lengths)
        yield from leaves(array.flatten(), feature.feature, owners)
    elif isinstance(feature, dict):
        for field, values in zip(array.type, array.flatten(), strict=True):
            yield from leaves(values, feature[field.name], rows)
    else:
        yield Leaf(comparable(array), feature, rows)


def comparable(array: pa.Array) -> pa.Array:
    """In a type that Arrow's kernels take."""
    wider = {pa.float16(): pa.float32(), pa.date64(): pa.date32(), pa.string_view(): pa.large_string()}
    return array.cast(wider[array.type]) if array.type in wider else array
