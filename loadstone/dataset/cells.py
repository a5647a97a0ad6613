"""Read single rows straight from Arrow's buffers. Going through Arrow's scalars costs ten times as much."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from typing import Any, TypeAlias

import pyarrow as pa

from loadstone.dataset.view import Group, View
from loadstone.features import Features
from loadstone.features.types import Decoder, decoder_of

Reader: TypeAlias = Callable[[int], Any]

_FORMATS = {
    pa.int8(): "b",
    pa.int16(): "h",
    pa.int32(): "i",
    pa.int64(): "q",
    pa.uint8(): "B",
    pa.uint16(): "H",
    pa.uint32(): "I",
    pa.uint64(): "Q",
    pa.float32(): "f",
    pa.float64(): "d",
}
# From this length on, Arrow converts a list's items faster than a loop does.
_LONG_LIST = 12


def row_reader(view: View) -> Reader:
    """A function from a row's number, which must be within bounds, to its dict of Python values."""
    readers = [_group_reader(group, view.features) for group in view.groups]
    if len(readers) == 1 and view.groups[0].table.schema.names == list(view.features):
        return readers[0]
    blank = dict.fromkeys(view.features)

    def read(index: int) -> dict[str, Any]:
        row = blank.copy()
        for reader in readers:
            row.update(reader(index))
        return row

    return read


def _group_reader(group: Group, features: Features) -> Reader:
    table, starts = group.table, group.table.starts
    rows = group.rows if isinstance(group.rows, range) else memoryview(group.rows)
    decoders = {name: decoder_of(features[name]) for name in table.schema.names}
    by_block: dict[int, list[tuple[str, Reader]]] = {}

    def open_block(at: int) -> list[tuple[str, Reader]]:
        columns = zip(decoders.items(), table.batch(at).columns, strict=True)
        by_block[at] = [(name, _decoding(_reader(array), decode)) for (name, decode), array in columns]
        return by_block[at]

    def read(index: int) -> dict[str, Any]:
        index = rows[index]
        at = bisect_right(starts, index) - 1
        index -= starts[at]
        row = {}
        for name, cell in by_block.get(at) or open_block(at):
            row[name] = cell(index)
        return row

    return read


def _decoding(read: Reader, decode: Decoder | None) -> Reader:
    if decode is None:
        return read
    return lambda index: None if (value := read(index)) is None else decode(value)


def _reader(array: pa.Array) -> Reader:
    if array.null_count == len(array):
        return lambda _: None
    read = _value_reader(array)
    if not array.null_count:
        return read
    valid, offset = _buffer(array, 0), array.offset
    return lambda index: read(index) if valid[(bit := index + offset) >> 3] >> (bit & 7) & 1 else None


def _value_reader(array: pa.Array) -> Reader:
    kind = array.type
    if kind in _FORMATS:
        return _numbers(array, _FORMATS[kind]).__getitem__
    if kind == pa.bool_():
        bits, offset = _buffer(array, 1), array.offset
        return lambda index: bits[(bit := index + offset) >> 3] >> (bit & 7) & 1 == 1
    if kind in (pa.string(), pa.large_string()):
        ends, data = _numbers(array, "i" if kind == pa.string() else "q", extra=1), _buffer(array, 2)
        return lambda index: data[ends[index] : ends[index + 1]].tobytes().decode()
    if isinstance(kind, pa.ListType | pa.LargeListType):
        ends = _numbers(array, "i" if isinstance(kind, pa.ListType) else "q", extra=1)
        return _list_reader(array.values, ends)
    if isinstance(kind, pa.FixedSizeListType) and (size := kind.list_size):
        return _list_reader(array.values, range(array.offset * size, len(array.values) + 1, size))
    if isinstance(kind, pa.StructType):
        fields = [(field.name, _reader(array.field(at))) for at, field in enumerate(kind)]
        return lambda index: {name: read(index) for name, read in fields}
    if isinstance(kind, pa.JsonType):
        return _value_reader(array.storage)
    return lambda index: array[index].as_py()


def _list_reader(items: pa.Array, ends: memoryview | range) -> Reader:
    if len(items) and items.type in _FORMATS and not items.null_count:
        numbers = _numbers(items, _FORMATS[items.type])
        return lambda index: numbers[ends[index] : ends[index + 1]].tolist()
    item = _reader(items)

    def read(index: int) -> Any:
        start, stop = ends[index], ends[index + 1]
        if stop - start < _LONG_LIST:
            return list(map(item, range(start, stop)))
        return items.slice(start, stop - start).to_pylist()

    return read


def _buffer(array: pa.Array, at: int) -> memoryview:
    return memoryview(array.buffers()[at] or b"").cast("B")


def _numbers(array: pa.Array, code: Any, extra: int = 0) -> memoryview:
    """The array's own run of its values or offsets."""
    width = memoryview(b"").cast(code).itemsize
    return _buffer(array, 1)[array.offset * width : (array.offset + len(array) + extra) * width].cast(code)
