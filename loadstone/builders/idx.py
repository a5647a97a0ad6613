"""IDX files, the format of MNIST: one array in each, whose items belong together by position."""

import math
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, BinaryIO, ClassVar, NamedTuple

from loadstone.builders.base import Builder, Chunk
from loadstone.errors import DataError, UsageError, some
from loadstone.fetch.file import File

_DTYPES = {8: ("u1", 1), 9: ("i1", 1), 11: (">i2", 2), 12: (">i4", 4), 13: (">f4", 4), 14: (">f8", 8)}


class _Array(NamedTuple):
    name: str
    stream: BinaryIO
    rows: int
    shape: tuple[int, ...]
    dtype: str
    row_bytes: int


class IdxBuilder(Builder):
    """Joins one file for each of `columns`, by default image and label. More inputs repeat that order."""

    together = True
    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "columns": {
                "type": "array",
                "items": {"type": "string"},
                "minItems": 1,
                "uniqueItems": True,
                "description": "A column for each file, in order. By default, image and label.",
            }
        },
    }

    def read(self, files: Iterable[File]) -> Iterator[Chunk]:
        files, names = list(files), self.options.get("columns", ["image", "label"])
        if len(files) % len(names):
            raise UsageError(
                f"idx needs a file for each of {some(names)}, in that order, but was given "
                f"{some(file.name for file in files)}. To name other columns, pass columns=[...]."
            )
        for start in range(0, len(files), len(names)):
            with ExitStack() as stack:
                arrays = [_array(file, stack.enter_context(file.open())) for file in files[start : start + len(names)]]
                yield from self._joined(names, arrays, files[start])

    def _joined(self, names: Sequence[str], arrays: Sequence[_Array], file: File) -> Iterator[Chunk]:
        from loadstone.builders.common.pixels import chunk_of, rows_at_once

        if len({array.rows for array in arrays}) > 1:
            counts = " but ".join(f"{array.name} has {array.rows} items" for array in arrays)
            raise DataError(f"The files do not line up: {counts}. Check that they belong together.")
        if "columns" not in self.options and len(arrays[1].shape) > len(arrays[0].shape):
            raise UsageError(
                f"{arrays[0].name} seems to hold the labels. Give the images first, or pass columns=[...]."
            )
        rows, step = arrays[0].rows, rows_at_once(sum(array.row_bytes for array in arrays), file)
        for before in range(0, rows, step):
            items = (_items(array, min(step, rows - before)) for array in arrays)
            yield chunk_of(dict(zip(names, items, strict=True)), self.wanted, file, before)
        for array in arrays:
            if array.stream.read(1):
                raise DataError(f"{array.name} has more than the {rows} items that its header counts.")


def _array(file: File, stream: BinaryIO) -> _Array:
    magic = stream.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _DTYPES or not 0 < magic[3] <= 6:
        raise DataError(f"{file.name} is not an IDX file: it starts with {magic!r}.")
    if len(sizes := stream.read(4 * magic[3])) < 4 * magic[3]:
        raise DataError(f"{file.name} ends within its header. Get a complete copy of it.")
    (rows, *shape), (dtype, width) = struct.unpack(f">{magic[3]}I", sizes), _DTYPES[magic[2]]
    if 0 in shape:
        raise DataError(f"{file.name} has items of the empty shape {tuple(shape)}.")
    return _Array(file.name, stream, rows, tuple(shape), dtype, width * math.prod(shape))


def _items(array: _Array, count: int) -> Any:
    import numpy as np

    if len(data := array.stream.read(count * array.row_bytes)) < count * array.row_bytes:
        raise DataError(f"{array.name} ends before the {array.rows} items that its header counts. Get a complete copy.")
    return np.frombuffer(data, array.dtype).reshape(count, *array.shape)
