"""Group the members of tars into samples, and decode each by its extension."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from loadstone.builders.base import Chunk
from loadstone.builders.common.media_names import AUDIO_EXTENSIONS, IMAGE_EXTENSIONS, key_and_field
from loadstone.builders.folders.plain import content
from loadstone.builders.rows import chunk_sized, table_of
from loadstone.errors import DataError
from loadstone.features import Audio, Feature, Image
from loadstone.features.misfit import Misfit
from loadstone.fetch.file import File

_MEDIA: dict[str, Feature] = dict.fromkeys(IMAGE_EXTENSIONS, Image()) | dict.fromkeys(AUDIO_EXTENSIONS, Audio())
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
# Nothing here runs code, so pickles stay bytes.
_DECODERS: dict[str, Callable[[bytes], Any]] = {
    **dict.fromkeys(("txt", "text", "transcript"), lambda data: data.decode("utf-8-sig")),
    **dict.fromkeys(("cls", "cls2", "index", "inx", "id"), int),
    **dict.fromkeys(("json", "jsn"), json.loads),
    "npy": lambda data: np.load(io.BytesIO(data), allow_pickle=False),
}


def chunks_of_members(files: Iterable[File], wanted: Mapping[str, Feature] | None) -> Iterator[Chunk]:
    for batch in chunk_sized(_samples(files), lambda sample: sample[2]):
        yield _chunk([row for _, row, _ in batch], [first for first, _, _ in batch], wanted)


def _samples(files: Iterable[File]) -> Iterator[tuple[File, dict[str, Any], int]]:
    """The first file of each sample, its row, and its size."""
    first, size = None, 0
    row: dict[str, Any] = {}
    current: tuple[int, str, str] = (-1, "", "")
    seen: set[str] = set()
    for file in files:
        if file.local_path or not file.name.endswith(f"/{file.path}"):
            raise DataError(f"{file.name} is not a tar archive, so it is no WebDataset shard.")
        key, field = key_and_field(file.path)
        if not field:
            raise DataError(f"{file.name} has no extension to name its column. Rename it, or take it out of the tar.")
        if (sample := (file.input_index, file.name[: -len(file.path) - 1], key)) != current:
            if first:
                yield first, row | {"__key__": current[2], "__url__": current[1]}, size
            if sample[:2] != current[:2]:
                seen.clear()
            if key in seen:
                raise DataError(f"{file.name} lies apart from the other files of its sample. Use `tar --sort=name`.")
            seen.add(key)
            first, row, size, current = file, {}, 0, sample
        data = content(file)
        size += len(data)
        name = _column(field)
        if name in row:
            raise DataError(f"{file.name} is the second {name!r} of its sample. Take one out of the tar.")
        row[name] = _decoded(file, name.rpartition(".")[2], data)
    if first:
        yield first, row | {"__key__": current[2], "__url__": current[1]}, size


def _column(field: str) -> str:
    """Compression has been undone already."""
    field = field.lower()
    return field.rpartition(".")[0] if field.endswith(_COMPRESSED) else field


def _decoded(file: File, extension: str, data: bytes) -> Any:
    if extension in _MEDIA:
        return {"bytes": data, "path": file.path}
    try:
        return _DECODERS[extension](data) if extension in _DECODERS else data
    except (ValueError, EOFError, RecursionError, MemoryError) as error:
        raise DataError(f"{file.name} is not a valid .{extension} file: {error}") from None


def _chunk(rows: list[dict[str, Any]], files: list[File], wanted: Mapping[str, Feature] | None) -> Chunk:
    try:
        table = table_of(rows, wanted)
    except Misfit as misfit:
        raise DataError(misfit.describe(files[misfit.row].name)) from None
    media = {name: _MEDIA[kind] for name in table.column_names if (kind := name.rpartition(".")[2]) in _MEDIA}
    paths = [file.path for file in files]
    return Chunk(table, files[0], lambda row, _: f"at {files[row].name}", media, paths)
