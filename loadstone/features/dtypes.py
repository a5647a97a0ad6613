"""The names of Arrow's scalar types."""

import re
from functools import cache

import pyarrow as pa

from loadstone.errors import UsageError, suggest

_PLAIN = {
    "bool": pa.bool_(),
    **{
        name: getattr(pa, name)()
        for name in (
            *("string", "int64", "float64", "int8", "int16", "int32", "uint8", "uint16", "uint32", "uint64"),
            *("float16", "float32", "date32", "date64", "binary", "null"),
            *("large_string", "large_binary", "string_view", "binary_view"),
        )
    },
}
_NAMES = {kind: name for name, kind in _PLAIN.items()}
_ALIASES = {"float": "float32", "double": "float64", "halffloat": "float16", "utf8": "string", "bool_": "bool"}
_EXAMPLES = ("timestamp[us]", "timestamp[us, tz=UTC]", "time64[us]", "duration[us]", "decimal128(10, 2)")


@cache
def type_named(dtype: str) -> pa.DataType:
    if (plain := _PLAIN.get(_ALIASES.get(dtype, dtype))) is not None:
        return plain
    try:
        if match := re.fullmatch(r"timestamp\[(\w+)(?:, *tz=(.+))?\]", dtype):
            return pa.timestamp(match[1], match[2])
        if match := re.fullmatch(r"(time32|time64|duration)\[(\w+)\]", dtype):
            return getattr(pa, match[1])(match[2])
        if match := re.fullmatch(r"(decimal(?:32|64|128|256))\((\d+), *(-?\d+)\)", dtype):
            return getattr(pa, match[1])(int(match[2]), int(match[3]))
    except ValueError as error:
        raise UsageError(f"Invalid type {dtype!r}: {error}") from None
    raise UsageError(f"Unknown type {dtype!r}. {suggest(dtype, [*_PLAIN, *_EXAMPLES])}")


def name_of(kind: pa.DataType) -> str:
    return _NAMES.get(kind) or str(kind)


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def is_bytes(kind: pa.DataType) -> bool:
    types = pa.types
    return bool(
        types.is_binary(kind)
        or types.is_large_binary(kind)
        or types.is_binary_view(kind)
        or types.is_fixed_size_binary(kind)
    )


def is_list(kind: pa.DataType) -> bool:
    return isinstance(
        kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType | pa.LargeListViewType
    )


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))
