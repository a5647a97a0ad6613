"""Convert arrays to scalar types and labels, refusing what would change a value."""

import re
from binascii import hexlify
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.errors import suggest
from loadstone.features.dtypes import is_bytes, is_number, is_text
from loadstone.features.misfit import Misfit
from loadstone.features.spelling import Spelling
from loadstone.features.types import ClassLabel, Value

NO_LABEL = -1
IGNORED_LABEL = -100
"""What PyTorch's losses pass over, as for the padding of a list of labels."""


def first_misfit(array: pa.Array, bad: pa.Array | None, reason: str) -> Misfit:
    """The error for the first value that is `bad`, or else for the first one that is not null."""
    row = pc.index(array.is_valid() if bad is None else bad, True).as_py()
    return Misfit(row, array[row].as_py(), reason)


def _refuse(array: pa.Array, bad: pa.Array, reason: str) -> None:
    if pc.any(bad).as_py():
        raise first_misfit(array, bad, reason)


def to_value(array: pa.Array, feature: Value, spelling: Spelling) -> pa.Array:
    source, target = array.type, feature.pa_type
    reason = f"does not fit the type {feature.dtype}."
    if is_text(source) and not (is_text(target) or is_bytes(target) or pa.types.is_null(target)):
        from loadstone.features.parse import parse_text

        return parse_text(array.cast(pa.string()), target, spelling)
    if pa.types.is_floating(source) and is_text(target):  # Arrow would write 2.0 as "2".
        texts = array.to_numpy(zero_copy_only=False).astype(str)
        return pa.array(texts, mask=array.is_null().to_numpy(zero_copy_only=False)).cast(target)
    converted = _cast(array, target, reason)
    if pa.types.is_floating(source) and pa.types.is_floating(target):
        # A narrower float is asked for in order to round, but not to overflow.
        if target.bit_width < source.bit_width:
            _refuse(array, pc.xor(pc.is_finite(converted.cast(source)), pc.is_finite(array)), reason)
    elif is_number(source) and (pa.types.is_timestamp(target) or pa.types.is_date(target)):
        _refuse(array, _off_the_calendar(array, target), f"is outside the years 1 to 9999 as {target}. Check its unit.")
    elif _may_lose_unnoticed(source, target):
        _refuse(array, pc.not_equal(converted.cast(source, safe=False), array), reason)
    return converted


def _off_the_calendar(ticks: pa.Array, kind: pa.DataType) -> pa.Array:
    """Arrow takes any count since 1970, but Python has no date for one of milliseconds that is read as seconds."""
    unit: Any = getattr(kind, "unit", "D" if pa.types.is_date32(kind) else "ms")
    days = pc.divide(ticks.cast(pa.float64(), safe=False), np.timedelta64(1, "D") / np.timedelta64(1, unit))
    first, end = np.array(["0001-01-01", "10000-01-01"], "datetime64[D]").astype(float)
    return pc.or_(pc.less(days, first), pc.greater_equal(days, end))


def uuid_texts(array: pa.Array) -> pa.Array:
    """UUIDs in their usual spelling."""
    stored = array.storage.buffers()[1] or b""
    digits = np.frombuffer(hexlify(stored[16 * array.offset : 16 * (array.offset + len(array))]), np.uint8)
    spelt = np.insert(digits.reshape(-1, 32), [8, 12, 16, 20], ord("-"), axis=1)
    texts = pa.Array.from_buffers(pa.binary(36), len(array), [None, pa.py_buffer(spelt.ravel())]).cast(pa.string())
    return pc.if_else(array.is_valid(), texts, None)


def _may_lose_unnoticed(source: pa.DataType, target: pa.DataType) -> bool:
    """The casts that Arrow calls safe though they can round or cut."""
    types = pa.types
    return bool(
        (is_number(source) and (types.is_boolean(target) or types.is_float16(target)))
        or (types.is_floating(source) and types.is_decimal(target))
        or (types.is_timestamp(source) and types.is_date(target))
    )


def _cast(array: pa.Array, target: pa.DataType, reason: str) -> pa.Array:
    try:
        return array.cast(target)
    except pa.ArrowNotImplementedError, pa.ArrowTypeError:
        raise first_misfit(array, None, reason) from None
    except pa.ArrowInvalid:
        if len(array) == 1:
            raise first_misfit(array, None, reason) from None
    # Arrow does not say which value it refused, so find it by halves.
    half = len(array) // 2
    head = _cast(array[:half], target, reason)
    try:
        return pa.concat_arrays([head, _cast(array[half:], target, reason)])
    except Misfit as misfit:
        raise misfit.at(half + misfit.row) from None


def to_label(array: pa.Array, label: ClassLabel) -> pa.Array:
    if is_text(array.type) or label.codes is not None:
        return _labels_of_text(_cast(array, pa.string(), "is not a label."), label)
    reason = f"is not a label: expected a name, an index from 0 to {label.num_classes - 1}, or -1 for none."
    indices = _cast(array, pa.int64(), reason)
    too_low = pc.and_(pc.less(indices, NO_LABEL), pc.not_equal(indices, IGNORED_LABEL))
    _refuse(array, pc.or_(too_low, pc.greater_equal(indices, label.num_classes)), reason)
    return indices


def _labels_of_text(array: pa.Array, label: ClassLabel) -> pa.Array:
    spellings = label.names if label.codes is None else label.codes
    indices: dict[str, int | None] = {"": None, str(NO_LABEL): NO_LABEL}
    # Digits stand for an index only where they cannot be mistaken for a name.
    if label.codes is None and not any(re.fullmatch(r"-?\d+", name) for name in spellings):
        indices |= {str(index): index for index in range(len(spellings))}
    indices |= {spelling: index for index, spelling in enumerate(spellings)}

    distinct = array.dictionary_encode()
    found = []
    for text in distinct.dictionary.to_pylist():
        if (known := text if text in indices else text.strip()) not in indices:
            raise first_misfit(array, pc.equal(array, text), f"is not a label. {suggest(text, spellings)}")
        found.append(indices[known])
    return pa.array(found, pa.int64()).take(distinct.indices)
