"""Move the offsets in a Parquet footer, which is in Thrift's compact encoding. No library offers this."""

type _Fields = dict[int, _Fields | None]

# By the field numbers of parquet.thrift. FileMetaData.row_groups has file_offset and columns; a column has file_offset
# and meta_data, with the offsets of its data, index and dictionary pages. None marks an offset.
_OFFSETS: _Fields = {4: {5: None, 1: {2: None, 3: {9: None, 10: None, 11: None}}}}
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)


def with_offsets_moved(footer: bytes, distance: int) -> bytes:
    if not distance:
        return footer
    walk = _Walk(footer)
    walk.struct(_OFFSETS)
    moved, copied = bytearray(), 0
    for start, stop, zigzag in walk.offsets:
        moved += footer[copied:start]
        number, copied = zigzag and zigzag + 2 * distance, stop  # Zero stands for no offset.
        while number > 0x7F:
            moved.append(number & 0x7F | 0x80)
            number >>= 7
        moved.append(number)
    return bytes(moved + footer[copied:])


class _Walk:
    """Passes over values, noting where the offsets lie."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0
        self.offsets: list[tuple[int, int, int]] = []

    def struct(self, wanted: _Fields) -> None:
        field = 0
        while header := self._byte():
            field = field + (header >> 4) if header >> 4 else self._varint() >> 1
            if (kind := header & 15) not in (_TRUE, _FALSE):
                self._value(kind, wanted.get(field, {}))

    def _value(self, kind: int, wanted: _Fields | None) -> None:
        if kind in (_I16, _I32, _I64):
            start, number = self._at, self._varint()
            if wanted is None:
                self.offsets.append((start, self._at, number))
        elif kind == _STRUCT:
            self.struct(wanted or {})
        elif kind in (_LIST, _SET):
            header = self._byte()
            for _ in range(self._varint() if header >> 4 == 15 else header >> 4):
                self._value(header & 15, wanted)
        else:
            size = self._varint() if kind == _BINARY else {_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind]
            self._at += size

    def _byte(self) -> int:
        self._at += 1
        return self._data[self._at - 1]

    def _varint(self) -> int:
        number = shift = 0
        while (byte := self._byte()) & 0x80:
            number |= (byte & 0x7F) << shift
            shift += 7
        return number | byte << shift
