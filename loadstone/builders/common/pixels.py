"""Columns from arrays of raw numbers: images as PNG files, and the rest as they are."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from isal import isal_zlib

from loadstone.builders.base import Chunk
from loadstone.builders.common.places import counted
from loadstone.builders.rows import CHUNK_BYTES
from loadstone.errors import LimitError
from loadstone.features import Feature, Image
from loadstone.features.encode import from_values
from loadstone.features.media import STORAGE
from loadstone.fetch.file import File

type Numbers = np.ndarray[Any, Any]

MAX_RECORD_BYTES = 1 << 30

_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}


def rows_at_once(record_bytes: int, file: File) -> int:
    if record_bytes > MAX_RECORD_BYTES:
        raise LimitError(f"{file.name} has records of {record_bytes:,} bytes. The limit is {MAX_RECORD_BYTES:,}.")
    return max(1, CHUNK_BYTES // record_bytes)


def _is_image(shape: tuple[int, ...], dtype: np.dtype[Any]) -> bool:
    """Whether this is a height, a width and perhaps channels, of bytes."""
    return dtype == np.uint8 and (len(shape) == 2 or (len(shape) == 3 and shape[2] in _COLOUR_TYPES))


def chunk_of(columns: Mapping[str, Numbers], wanted: Mapping[str, Feature] | None, file: File, before: int) -> Chunk:
    """A column that looks like images becomes them, unless it is declared as something else."""
    arrays, features = {}, {}
    for name, values in columns.items():
        if _is_image(values.shape[1:], values.dtype) and isinstance((wanted or {}).get(name, Image()), Image):
            arrays[name], features[name] = _pngs(values), Image()
        else:
            arrays[name] = from_values(values)  # type: ignore[arg-type]
    return Chunk(pa.table(arrays), file, counted("record", before), features)


def _pngs(images: Numbers) -> pa.Array:
    """For small images, a tenth of the time that Pillow takes, and no extra is needed to build the cache."""
    count, height, width = images.shape[:3]
    # Each line starts with its filter, which is none.
    lines = np.pad(images.reshape(count, height, -1), ((0, 0), (0, 0), (1, 0)))
    header = struct.pack(">IIBBxxx", width, height, 8, _COLOUR_TYPES[(lines.shape[2] - 1) // width])
    start, end = b"\x89PNG\r\n\x1a\n" + _section(b"IHDR" + header), _section(b"IEND")
    files = [start + _section(b"IDAT" + isal_zlib.compress(image.data, 1)) + end for image in lines]
    return pa.StructArray.from_arrays([pa.array(files, pa.binary()), pa.nulls(count, pa.string())], fields=STORAGE)


def _section(named: bytes) -> bytes:
    return struct.pack(">I", len(named) - 4) + named + struct.pack(">I", isal_zlib.crc32(named))
