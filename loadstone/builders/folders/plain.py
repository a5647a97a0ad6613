"""A row for each file."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from loadstone.builders.base import Chunk
from loadstone.builders.common.media_names import folder_name
from loadstone.builders.rows import CHUNK_BYTES, chunk_sized
from loadstone.errors import LimitError
from loadstone.features import ClassLabel, Feature, Features
from loadstone.features.media import STORAGE
from loadstone.fetch.file import File

MAX_FILE_BYTES = (2 << 30) - 2 * CHUNK_BYTES
"""With the rest of its batch, a file must fit Arrow's 32-bit offsets."""


def content(file: File) -> bytes:
    with file.open() as stream:
        data = stream.read()
    if len(data) > MAX_FILE_BYTES:
        raise LimitError(f"{file.name} has {len(data):,} bytes, and a cell holds {MAX_FILE_BYTES:,}. Cut it up.")
    return data


def chunks_of_files(files: Iterable[File], features: Features) -> Iterator[Chunk]:
    for batch in chunk_sized(((file, content(file)) for file in files), lambda read: len(read[1])):
        yield _chunk([file for file, _ in batch], [data for _, data in batch], features)


def labels_of(paths: Sequence[str | None], feature: Feature) -> pa.Array:
    """As names, so that they mean the same under declared features. A folder that is no class gives a null."""
    names = [path and folder_name(path) for path in paths]
    known = set(feature.names if isinstance(feature, ClassLabel) else names)
    return pa.array([name if name and name in known else None for name in names], pa.string())


def _chunk(files: Sequence[File], contents: list[bytes], features: Features) -> Chunk:
    paths = [file.path for file in files]
    columns = [
        pa.StructArray.from_arrays([pa.array(contents, pa.binary()), pa.array(paths, pa.string())], fields=STORAGE)
    ]
    if "label" in features:
        columns.append(labels_of(paths, features["label"]))
    table = pa.table(columns, list(features))
    return Chunk(table, files[0], lambda row, _: f"at {paths[row]}", features, paths)
