"""Spell whole columns as text, exactly. It is all done by Arrow's kernels, so threads can share the work."""

import json
from base64 import b64encode
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.errors import DataError
from loadstone.features.buffers import as_arrow, as_numpy, as_texts
from loadstone.features.dtypes import is_bytes, is_list, is_text

TEXT = pa.large_string()
_JSON_ESCAPES = {char: json.dumps(char)[1:-1] for char in ("\\", '"', *map(chr, range(32)))}


@lru_cache(1 << 14)  # Enough for the keys of a wide table.
def literal(text: str) -> pa.Scalar:
    return as_texts([text]).cast(TEXT)[0]  # `pa.scalar` would import pandas.


def joined(*parts: str | pa.Array) -> pa.Array:
    """The parts of each row end to end; null where any is."""
    return pc.binary_join_element_wise(*(literal(p) if isinstance(p, str) else p for p in parts), literal(""))


def or_else(texts: pa.Array, default: str) -> pa.Array:
    return pc.coalesce(texts, literal(default)) if texts.null_count else texts


def bytes_of(texts: pa.Array) -> np.ndarray:
    """All the texts end to end, without a copy."""
    if not len(texts):
        return np.empty(0, np.uint8)
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)
    return np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]]


def present(texts: pa.Array, chars: str) -> str:
    """Those of some ASCII characters that occur at all. Looking is far quicker than replacing."""
    codes = bytes_of(texts)
    controls = np.bincount(codes[codes < 32], minlength=32) if len(codes) and codes.min() < 32 else np.zeros(32)
    return "".join(c for c in chars if (controls[ord(c)] if ord(c) < 32 else (codes == ord(c)).any()))


def escaped(texts: pa.Array, escapes: Mapping[str, str]) -> pa.Array:
    for char in present(texts, "".join(escapes)):
        texts = pc.replace_substring(texts, char, escapes[char])
    return texts


def plain_texts(array: pa.Array) -> pa.Array:
    """Each value as a cell holds it. Lists, objects and Json are JSON; nulls stay null."""
    kind = array.type
    if is_list(kind) or pa.types.is_struct(kind) or isinstance(kind, pa.JsonType):
        return _json(array)
    if is_bytes(kind):
        return pa.array([None if data is None else b64encode(data) for data in array.to_pylist()], TEXT)
    if pa.types.is_floating(kind):
        return _floats(array)
    texts = _timestamps(array) if pa.types.is_timestamp(kind) else array.cast(TEXT)
    if is_time(kind) and present(texts, "<"):  # Arrow writes a note in place of such a value.
        raise DataError(f"A value of the type {kind} is beyond the calendar. Cast the column to an integer first.")
    return texts


def json_texts(array: pa.Array) -> pa.Array:
    return or_else(_json(array), "null")


def json_objects(fields: Mapping[str, pa.Array], before: str = "", after: str = "") -> pa.Array:
    parts: list[str | pa.Array] = []
    glue = before + "{"
    for name, array in fields.items():
        # The quotes of a column of text go in with the keys, which saves a copy of it.
        quote = '"' * (is_text(array.type) and not array.null_count)
        values = escaped(array.cast(TEXT), _JSON_ESCAPES) if quote else json_texts(array)
        parts += [f"{glue}{json.dumps(name, ensure_ascii=False)}:{quote}", values]
        glue = f"{quote},"
    return joined(*parts, f"{glue[:-1]}}}{after}")


def _json(array: pa.Array) -> pa.Array:
    kind = array.type
    if isinstance(kind, pa.JsonType):  # A line break in JSON can only be white space.
        return escaped(array.storage.cast(TEXT), {"\n": " ", "\r": " "})
    if pa.types.is_struct(kind):
        fields = dict(zip(kind.names, array.flatten(), strict=True))
        objects = json_objects(fields) if fields else pa.repeat(literal("{}"), len(array))
        return pc.if_else(array.is_valid(), objects, pa.nulls(1, TEXT)[0]) if array.null_count else objects
    if is_list(kind):
        return _lists(array)
    texts = plain_texts(array)
    if is_text(kind):
        return joined('"', escaped(texts, _JSON_ESCAPES), '"')
    return joined('"', texts, '"') if is_bytes(kind) or is_time(kind) else texts


def is_time(kind: pa.DataType) -> bool:
    return bool(pa.types.is_temporal(kind) and not pa.types.is_duration(kind))


def _lists(array: pa.Array) -> pa.Array:
    lengths = as_numpy(pc.list_value_length(array).cast(pa.int64()), np.int64)
    if array.null_count:
        lengths = lengths * as_numpy(array.is_valid().cast(pa.uint8()), np.uint8)
    offsets = as_arrow(np.concatenate([[0], lengths.cumsum()]))
    nulls = array.is_null() if array.null_count else None
    lists = pa.LargeListArray.from_arrays(offsets, json_texts(array.flatten()), mask=nulls)
    return joined("[", pc.binary_join(lists, literal(",")), "]")


def _floats(array: pa.Array) -> pa.Array:
    """The shortest digits that read back as the same double. A whole number keeps its point."""
    doubles = array.cast(pa.float64())
    texts, values = doubles.cast(TEXT), as_numpy(doubles, np.float64)
    with np.errstate(invalid="ignore"):
        if (values == np.floor(values)).any():
            whole = pc.ascii_is_decimal(pc.ascii_ltrim(texts, "-"))
            texts = pc.if_else(whole, joined(texts, ".0"), texts)
    if not np.isfinite(values).all():
        texts = pc.replace_substring(pc.replace_substring(texts, "inf", "Infinity"), "nan", "NaN")
    return texts


def _timestamps(array: pa.Array) -> pa.Array:
    """ISO 8601, to the column's own unit. An instant is given in UTC, where offsets cannot lose their seconds."""
    texts = pc.replace_substring(array.view(pa.timestamp(array.type.unit)).cast(TEXT), " ", "T")
    return joined(texts, "Z") if array.type.tz else texts
