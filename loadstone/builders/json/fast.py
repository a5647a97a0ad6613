"""Parse records with Arrow's reader, which runs without the GIL, wherever the result is certain to be exact.

The reader is always given a schema. Left to infer one, it makes timestamps of strings, and takes quadratic time and
memory on objects whose keys keep changing.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from loadstone.builders.json import integers
from loadstone.builders.json.pieces import Piece
from loadstone.builders.json.scan import scan
from loadstone.features import ClassLabel, Feature, Json, List, Value, feature_of
from loadstone.features.convert import fold_name
from loadstone.features.dtypes import is_text
from loadstone.features.encode import MAX_DEPTH
from loadstone.features.infer import EXACT_IN_FLOAT, MAX_FIELDS

SAMPLE_BYTES = 16 << 10
# Arrow is a third faster when its own blocks fit in the processor's cache.
ARROW_BLOCK_BYTES = 256 << 10
# But each field of each block has a cost of its own, so for more fields than this they grow.
BLOCK_FIELDS = 64
# Every object has room for every key, so sparse objects could fill the memory.
MAX_CELLS = 8 << 20
_DIGITS_AS_ZERO = bytes(48 if byte in b"0123456789" else byte if byte == 46 else 32 for byte in range(256))


class Parser:
    """Parses the pieces that fit a schema or, without one, the types of their first few records."""

    def __init__(self, schema: pa.Schema | None, declared: Mapping[str, Feature]) -> None:
        self.schema, self.declared = schema, declared
        leaves = list(_leaves({field.name: feature_of(field.type) for field in schema or ()}))
        goals = dict(_leaves(dict(declared)))
        self.width = len(leaves)
        self.has_floats = any(leaf == Value("float64") for _, leaf in leaves)
        self.lifts = schema is not None and integers.LISTS in schema.types
        # Arrow cannot keep a value's text, and as text 2 differs from 2.0.
        self.exact = not (
            any(isinstance(leaf, Json) for _, leaf in (*goals.items(), *leaves))
            or any(_is_spelt(goals.get(path)) and leaf == Value("float64") for path, leaf in leaves)
        )

    def parse(self, piece: Piece) -> pa.Table | None:
        if not self.exact or piece.large or piece.route.path or piece.route.inherited:
            return None
        text = piece.block.data
        if piece.commas is not None:
            text = bytearray(text)
            np.frombuffer(text, np.uint8)[piece.commas] = ord("\n")
        try:
            sample = _sampled(text) if self.schema is None else None
            parser = self if sample is None else Parser(pa.schema(_plain(pa.struct(sample.schema), 0)), self.declared)
            cells = parser.width * len(text) > 16 * MAX_CELLS and parser.width * text.count(b"{")
            if not parser.exact or cells > MAX_CELLS:
                return None
            is_whole = len(text) <= SAMPLE_BYTES
            table = sample if sample and is_whole and sample.schema == parser.schema else parser._table(text)
        except pa.ArrowException:
            return None
        if piece.commas is not None and table.num_rows != len(piece.commas) + 1:
            return None
        return None if parser.has_floats and _may_have_rounded(table, text) else table

    def _table(self, text: bytearray) -> pa.Table:
        read = partial(_read, schema=self.schema, block_bytes=ARROW_BLOCK_BYTES * (1 + self.width // BLOCK_FIELDS))
        if self.lifts and len(text) >= integers.MIN_TEXT_BYTES:
            if (table := integers.read_lifting(text, read)) is not None:
                return table
            self.lifts = False
        return read(text)


def _read(text: bytearray, schema: pa.Schema, block_bytes: int) -> pa.Table:
    options = arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    # Arrow ends its blocks at line ends, which is only right for one record a line, each shorter than a block.
    line_end = text.find(b"\n", 0, block_bytes // 4)
    if len(text) > block_bytes and text[: max(line_end, 0)].rstrip().endswith(b"}"):
        try:
            return _read_in_blocks(text, block_bytes, options).combine_chunks()
        except pa.ArrowInvalid as error:
            if "straddl" not in str(error) and "truncated" not in str(error):
                raise
    return _read_in_blocks(text, len(text), options)


def _read_in_blocks(text: bytearray, size: int, options: Any = None) -> pa.Table:
    reading = arrow_json.ReadOptions(use_threads=False, block_size=size)
    return arrow_json.read_json(pa.BufferReader(pa.py_buffer(text)), reading, options)


def _sampled(text: bytearray) -> pa.Table:
    """The first few records, in the types that Arrow infers."""
    if len(text) > SAMPLE_BYTES:
        head = [end for marks in scan(text[:SAMPLE_BYTES]) for end in marks.ends()[-1:]]
        text = text[: head[-1] if head else next((end for marks in scan(text) for end in marks.ends()), len(text))]
    if text.count(b"{") * text.count(b":") > MAX_CELLS:
        raise pa.ArrowInvalid("Too many keys to infer their types.")
    return _read_in_blocks(text, len(text))


def _plain(kind: pa.DataType, depth: int) -> pa.DataType:
    if depth > MAX_DEPTH or (depth and kind.num_fields > MAX_FIELDS):
        raise pa.ArrowInvalid("Too deep or too wide for a struct.")
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _plain(field.type, depth + 1)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_plain(kind.value_type, depth + 1))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _is_spelt(feature: Feature | None) -> bool:
    return isinstance(feature, ClassLabel) or (
        isinstance(feature, Value) and (is_text(feature.pa_type) or pa.types.is_decimal(feature.pa_type))
    )


def _leaves(feature: Feature, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Feature]]:
    if isinstance(feature, dict):
        for name, field in feature.items():
            yield from _leaves(field, (*path, name if path else fold_name(name)))
    elif isinstance(feature, List):
        yield from _leaves(feature.feature, path)
    elif isinstance(feature, ClassLabel) or feature.storage is feature:
        yield path, feature
    else:
        yield from _leaves(feature.storage, path)


def _may_have_rounded(table: pa.Table, text: bytearray) -> bool:
    """Whether a float is large enough to have been a rounded integer, and the text has an integer of that length."""
    large = any(_has_large_float(chunk) for column in table.columns for chunk in column.chunks)
    return large and b" " + b"0" * 16 in text.translate(_DIGITS_AS_ZERO)


def _has_large_float(array: pa.Array) -> bool:
    if isinstance(array, pa.StructArray):
        return any(_has_large_float(array.field(index)) for index in range(array.type.num_fields))
    if isinstance(array, pa.ListArray):
        return _has_large_float(array.values)
    if not isinstance(array, pa.DoubleArray) or not len(array):
        return False
    numbers = np.frombuffer(array.buffers()[1], np.float64, len(array), 8 * array.offset)
    return not (numbers.min() > -EXACT_IN_FLOAT and numbers.max() < EXACT_IN_FLOAT)
