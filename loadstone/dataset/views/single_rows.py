"""Read single rows straight from Arrow's buffers. Going through Arrow's scalars costs ten times as much.

A call for each cell would double the time again, so each batch gets one function that builds a whole row. Its source
holds only operators and numbered variables: names and data come in as arguments.
"""

import ctypes
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import pyarrow as pa

from loadstone.dataset.views.view import Group, View
from loadstone.features import Features
from loadstone.features.types import Decoder, decoder_of
from loadstone.store.mappings import when_crowded

type Reader = Callable[[int], Any]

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
_OFFSETS = {pa.string(): "i", pa.large_string(): "q", pa.binary(): "i", pa.large_binary(): "q"}
# From this length on, Arrow converts a list's items faster than a loop does.
_LONG_LIST = 16
# Python's parser has a limit too.
_DEEPEST = 12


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
    table, starts, ends = group.table, group.table.starts, group.table.starts[1:]
    decoders = {name: decoder_of(features[name]) for name in table.schema.names}

    def open_block(at: int) -> Reader:
        source = _Source()
        cells = map(source.decoded, table.batch(at).columns, decoders.values(), strict=True)
        readers[at] = reader = source.function(source.record(decoders, cells))
        return reader

    readers: list[Reader | None] = [None] * len(table.blocks)

    def read(index: int) -> Any:
        at = bisect_right(ends, index)
        return (readers[at] or open_block(at))(index - starts[at])

    def forget(_: Reader) -> None:
        readers[:] = [None] * len(readers)

    when_crowded(read, forget)
    rows = group.rows
    if isinstance(rows, range):
        return (lambda index: read(index + rows.start)) if rows.start else read
    numbers = rows.data
    return lambda index: read(numbers[index])


class _Source:
    """Writes expressions for the item of an array whose index is the variable `i0`; in a list within it, `i1`."""

    def __init__(self) -> None:
        self._arguments: list[Any] = []
        self._lines: list[str] = []
        """What must run before the expressions: the loops that make lists, which are quicker than comprehensions."""

    def function(self, expression: str) -> Reader:
        return _compiled(len(self._arguments), (*self._lines, f"return {expression}"))(*self._arguments)

    def _bind(self, value: Any) -> str:
        self._arguments.append(value)
        return f"a{len(self._arguments)}"

    def record(self, names: Iterable[str], cells: Iterable[str]) -> str:
        return f"{{{','.join(f'{self._bind(name)}:{cell}' for name, cell in zip(names, cells, strict=True))}}}"

    def decoded(self, array: pa.Array, decode: Decoder | None) -> str:
        return self._cell(array, "i0", 0, "" if decode is None else self._bind(decode))

    def _cell(self, array: pa.Array, i: str, depth: int, decode: str = "") -> str:
        if array.null_count == len(array):
            return "None"
        first = len(self._lines)
        value = f"{decode}({self._value(array, i, depth)})"
        if not array.null_count:
            return value
        is_valid = self._bit(array, 0, i)
        if lines := self._lines[first:]:
            self._lines[first:] = [f"if {is_valid}:", *_indented(lines)]
        return f"({value} if {is_valid} else None)"

    def _bit(self, array: pa.Array, buffer: int, i: str) -> str:
        at = f"({i}+{array.offset})" if array.offset else i
        return f"{self._bind(_buffer(array, buffer))}[{at}>>3]>>({at}&7)&1"

    def _value(self, array: pa.Array, i: str, depth: int) -> str:
        kind = array.type
        if isinstance(kind, pa.BaseExtensionType):
            return self._value(array.storage, i, depth)
        if kind in _FORMATS and len(array):
            return f"{self._bind(_numbers(array, _FORMATS[kind]))}[{i}]"
        if kind == pa.bool_():
            return f"({self._bit(array, 1, i)}==1)"
        if kind in _OFFSETS and len(array):
            ends = self._bind(_numbers(array, _OFFSETS[kind], extra=1))
            data = f"{self._bind(_characters(array))}[{ends}[{i}]:{ends}[{i}+1]]"
            return data + ".decode()" * (kind in (pa.string(), pa.large_string()))
        if depth < _DEEPEST and len(array):
            if isinstance(kind, pa.StructType):
                return self.record(
                    kind.names, (self._cell(array.field(at), i, depth + 1) for at in range(kind.num_fields))
                )
            if isinstance(kind, pa.ListType | pa.LargeListType):
                offsets = _numbers(array, "i" if isinstance(kind, pa.ListType) else "q", extra=1)
                return self._list(array.values, offsets, i, depth + 1)
            if isinstance(kind, pa.FixedSizeListType) and (size := kind.list_size):
                return self._list(array.values, range(array.offset * size, len(array.values) + 1, size), i, depth + 1)
        return f"{self._bind(array)}[{i}].as_py()"

    def _list(self, items: pa.Array, offsets: memoryview | range, i: str, depth: int) -> str:
        ends, item = self._bind(offsets), f"i{depth}"
        start, stop = f"{ends}[{i}]", f"{ends}[{i}+1]"
        if len(items) and items.type in _FORMATS and not items.null_count:
            return f"{self._bind(_numbers(items, _FORMATS[items.type]))}[{start}:{stop}].tolist()"
        first, made, end = len(self._lines), f"list_{ends}", f"end{depth}"
        value = self._cell(items, item, depth)
        each = [*self._lines[first:], f"{made}.append({value})", f"{item}+=1"]
        self._lines[first:] = [
            f"{item},{end}={start},{stop}",
            f"if {end}-{item}<{_LONG_LIST}:",
            *_indented([f"{made}=[]", f"while {item}<{end}:", *_indented(each)]),
            f"else: {made}={self._bind(items)}[{item}:{end}].to_pylist()",
        ]
        return made


def _indented(lines: Iterable[str]) -> list[str]:
    return [f" {line}" for line in lines]


@lru_cache(256)
def _compiled(arguments: int, body: tuple[str, ...]) -> Callable[..., Reader]:
    head = f"def make({','.join(f'a{at + 1}' for at in range(arguments))}):"
    defined: dict[str, Callable[..., Reader]] = {}
    exec("\n".join([head, *_indented(["def read(i0):", *_indented(body), "return read"])]), {}, defined)
    return defined["make"]


def _characters(array: pa.Array) -> Any:
    """The bytes of an array's texts. A slice of this is `bytes` at once, where a memoryview's would need converting."""
    data = array.buffers()[2]
    if not data:
        return b""
    characters: Any = (ctypes.c_char * data.size).from_address(data.address)
    characters.owner = data
    return characters


def _buffer(array: pa.Array, at: int) -> memoryview:
    return memoryview(array.buffers()[at] or b"").cast("B")


def _numbers(array: pa.Array, code: Any, extra: int = 0) -> memoryview:
    """The array's own run of its values or offsets."""
    width = memoryview(b"").cast(code).itemsize
    return _buffer(array, 1)[array.offset * width : (array.offset + len(array) + extra) * width].cast(code)
