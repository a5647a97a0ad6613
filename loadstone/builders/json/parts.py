"""Hold and join the parts of one huge list. Its numbers can take four times the room of their text, so never twice."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.features import Feature, List, Value, arrow_type
from loadstone.features.buffers import as_arrow, is_valid, numbers_of
from loadstone.features.convert import convert
from loadstone.features.nested import lists_of, nulls_of, struct_of

_NUMBERS = (Value("int64"), Value("float64"))


def narrowed(part: pa.Array) -> pa.Array:
    """With its integers, at any depth, in as few bytes as hold them. One cast of it all would break lists of nulls."""
    kind = part.type
    if type(kind) is pa.ListType:
        return lists_of(narrowed(part.flatten()), _lengths(part), nulls_of(part))
    if type(kind) is pa.StructType:
        return struct_of(kind.names, lambda name: narrowed(part.field(name)), len(part), nulls_of(part))
    if kind != pa.int64() or part.null_count == len(part):
        return part
    least, most = pc.min_max(part).as_py().values()
    return part.cast(pa.from_numpy_dtype(np.min_scalar_type(min(least, -most - 1, -1))))


def concatenated(parts: list[pa.Array], feature: Feature) -> pa.Array:
    """The parts as one array of this feature. It empties the list, so as to let each go as soon as it is copied."""
    valid = np.concatenate(list(map(is_valid, parts))) if any(part.null_count for part in parts) else None
    nulls, count = None if valid is None else as_arrow(~valid), sum(map(len, parts))
    kinds = {type(part.type) for part in parts if part.type != pa.null()}
    if feature in _NUMBERS:
        return as_arrow(_numbers(parts, feature, count), valid)
    if isinstance(feature, dict) and kinds == {pa.StructType}:
        fields = {name: [_field(part, name) for part in parts] for name in feature}
        parts.clear()
        return struct_of(feature, lambda name: concatenated(fields[name], feature[name]), count, nulls)
    if isinstance(feature, List) and kinds == {pa.ListType}:
        parts[:] = (part.cast(pa.list_(pa.null())) if part.type == pa.null() else part for part in parts)
        lengths = np.concatenate(list(map(_lengths, parts)))
        parts[:] = (part.flatten() for part in parts)
        return lists_of(concatenated(parts, feature.feature), lengths, nulls)
    for at, part in enumerate(parts):
        parts[at] = convert(part, feature)
    whole = parts[0] if len(parts) == 1 else pa.concat_arrays(parts)
    parts.clear()
    return whole


def _lengths(lists: pa.Array) -> np.ndarray:
    return np.asarray(np.diff(numbers_of(lists.offsets)) * is_valid(lists))


def _field(part: pa.Array, name: str) -> pa.Array:
    return part.field(name) if part.type != pa.null() and name in part.type.names else pa.nulls(len(part))


def _numbers(parts: list[pa.Array], feature: Feature, end: int) -> np.ndarray:
    data = np.empty(end, arrow_type(feature).to_pandas_dtype())
    while parts:  # From the last, since a heap shrinks only at its top.
        start = end - len(parts[-1])
        data[start:end], end = numbers_of(convert(parts.pop(), feature)), start
        pa.default_memory_pool().release_unused()
    return data
