"""Build one huge record a block at a time. As Python values it could take thirty times the size of its text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.builders.common import blocks
from loadstone.builders.common.blocks import Block
from loadstone.builders.json.cursor import Cursor, Run
from loadstone.builders.json.decode import decode, enclosed, repeated_key
from loadstone.builders.json.integers import integers_in
from loadstone.builders.json.parts import concatenated, narrowed
from loadstone.builders.json.seen import only_mixed
from loadstone.builders.json.source import MAX_COLUMNS, Source
from loadstone.features import Feature, Json, List
from loadstone.features.buffers import as_arrow
from loadstone.features.convert import fold_name
from loadstone.features.encode import MAX_DEPTH, from_values
from loadstone.features.infer import MAX_FIELDS, NULL, observe, settled, unify, widens_exactly
from loadstone.features.misfit import Misfit
from loadstone.features.nested import lists_of, struct_of

# A string can be cut before an escape other than the second half of a pair, or before a character far from any.
_STRING_CUT = re.compile(rb"(?<!\\)(?=\\(?!u[dD][c-fC-F]))|(?<=[^\\]{6})(?=[^\\\x80-\xbf])")


class LargeRecord:
    """Each method passes the value at its cursor, and gives it as an array of one row."""

    def __init__(self, source: Source, block: Block) -> None:
        self.source = source
        self.block = block

    def columns(self, wanted: Mapping[str, Feature]) -> dict[str, pa.Array]:
        """The members of the record, which is an object."""
        loose = {fold_name(name): feature for name, feature in wanted.items()}
        cursor, columns = self._cursor(self.block.offset), dict[str, pa.Array]()
        for name, array in self._members(cursor, lambda name: wanted.get(name, loose.get(fold_name(name))), 0):
            self._add(columns, name, array, cursor)
            if len(columns) > MAX_COLUMNS:
                raise self.source.too_wide(self.block.offset)
        return columns

    def array(self, wanted: Feature | None) -> pa.Array:
        """The record as one value."""
        return self._value(self._cursor(self.block.offset), wanted, 0)

    def _cursor(self, offset: int) -> Cursor:
        text = pa.py_buffer(self.block.data)[offset - self.block.offset :]
        return Cursor(self.source, pa.BufferReader(text), offset)

    def _value(self, cursor: Cursor, wanted: Feature | None, depth: int) -> pa.Array:
        opener = cursor.peek()
        if isinstance(wanted, Json):
            return _text_array(self._json(cursor, bytearray()), pa.json_())
        if opener == b'"':
            return self._string(cursor.text())
        if opener not in (b"[", b"{") or depth > MAX_DEPTH:
            return from_values([cursor.value() if depth <= MAX_DEPTH else None], wanted, depth)
        return (self._list if opener == b"[" else self._struct)(cursor, wanted, depth)

    def _members(self, cursor: Cursor, wanted: Any, depth: int) -> Iterator[tuple[str, pa.Array]]:
        for run in cursor.children():
            name = ""
            try:
                if run:
                    for name, value in self._decoded(run, b"{}").items():
                        yield name, from_values([value], wanted(name), depth)
                else:
                    yield (name := cursor.key()), self._value(cursor, wanted(name), depth)
            except Misfit as misfit:
                raise misfit.inside(name) from None

    def _add(self, fields: dict[str, pa.Array], name: str, array: pa.Array, cursor: Cursor) -> None:
        if name not in fields or self.source.duplicate_keys == "last":
            fields[name] = array
        elif not self.source.duplicate_keys and not fields[name].equals(array):
            raise repeated_key(self.source, cursor.offset - 1, name)

    def _struct(self, cursor: Cursor, wanted: Feature | None, depth: int) -> pa.Array:
        start, outside, fields = cursor.offset, cursor.depth, dict[str, pa.Array]()
        for name, array in self._members(cursor, (wanted if isinstance(wanted, dict) else {}).get, depth + 1):
            self._add(fields, name, array, cursor)
            if len(fields) > MAX_FIELDS + len(wanted if isinstance(wanted, dict) else ()):
                fields.clear()
                whole = self._value(again := self._cursor(start), Json(), depth)
                cursor.skip_to(again.offset)
                cursor.depth = outside
                return whole
        return struct_of(fields, fields.__getitem__, 1, None)

    def _list(self, cursor: Cursor, wanted: Feature | None, depth: int) -> pa.Array:
        start, item = cursor.offset, wanted.feature if isinstance(wanted, List) else None
        parts, features, common = [], [], {"": NULL}
        for run in cursor.children():
            goal = item or only_mixed(common[""])
            part = self._items(run, goal, depth + 1) if run else self._value(cursor, goal, depth + 1)
            parts.append(narrowed(part))
            features.append(observe(pa.table({"": part})))
            common = unify(common, features[-1], Json())
        item = settled(common)[""]
        if not all(widens_exactly(settled(feature)[""], item) for feature in features):
            parts.clear()
            return self._list(self._cursor(start), List(item), depth)
        items = concatenated(parts or [pa.nulls(0)], item)
        return lists_of(items, np.array([len(items)]), None)

    def _items(self, run: Run, wanted: Feature | None, depth: int) -> pa.Array:
        if wanted is None and depth <= MAX_DEPTH and (integers := integers_in(run.block.data)) is not None:
            return as_arrow(integers)
        return from_values(self._decoded(run, b"[]"), wanted, depth)

    def _string(self, block: Block) -> pa.Array:
        text = bytearray()
        for segment in self._segments(block):
            text += from_values([segment]).buffers()[2] or b""
        return _text_array(text, pa.string())

    def _segments(self, block: Block) -> Iterator[str]:
        start, last = 1, len(block.data) - 1
        while start < last:
            cut = _STRING_CUT.search(block.data, start + blocks.BLOCK_BYTES, last)
            end = cut.start() if cut else last
            yield decode(self.source, enclosed(Block(block.data[start:end], block.offset + start), b'""'))[0]
            start = end

    def _json(self, cursor: Cursor, text: bytearray) -> bytearray:
        """Add the value to `text`, spelt as a small one would be."""
        opener = cursor.peek()
        if opener == b'"':
            text += opener
            for segment in self._segments(cursor.text()):
                text += _spelt(segment)[1:-1]
            text += opener
        elif opener in (b"[", b"{"):
            brackets = b"[]" if opener == b"[" else b"{}"
            text += opener
            for index, run in enumerate(cursor.children()):
                text += b"," if index else b""
                if run:
                    text += _spelt(self._decoded(run, brackets))[1:-1]
                else:
                    text += _spelt(cursor.key()) + b":" if opener == b"{" else b""
                    self._json(cursor, text)
            text += brackets[1:]
        else:
            text += _spelt(cursor.value())
        return text

    def _decoded(self, run: Run, brackets: bytes) -> Any:
        return decode(self.source, enclosed(run.block, brackets))[0]


def _spelt(value: Any) -> bytes:
    return b"null" if value is None else bytes(from_values([value], Json()).storage[0].as_buffer())


def _text_array(text: bytearray, kind: pa.DataType) -> pa.Array:
    offsets = pa.py_buffer(np.array([0, len(text)], np.int32))
    return pa.Array.from_buffers(kind, 1, [None, offsets, pa.py_buffer(text)])
