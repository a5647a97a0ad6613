"""Convert arrays to Image or Audio. A path is replaced by its file, so that no row depends on one."""

import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from loadstone.features.dtypes import is_text
from loadstone.features.media import STORAGE, Media, has_media
from loadstone.features.misfit import Misfit
from loadstone.features.types import Feature, List


def to_media(array: pa.Array, feature: Media, read_paths: bool) -> pa.Array:
    if _is_whole(array):
        return array
    values = feature.encode(array.to_pylist())
    for row, value in enumerate(values):
        if value and value["bytes"] is None:
            value["bytes"] = _read(row, value["path"], read_paths)
    return pa.array(values, STORAGE)


def paths_in(array: pa.Array, feature: Feature, embedded: bool = False) -> Iterator[str]:
    """The files that converting the array to `feature` would read. With `embedded`, also those that it holds."""
    if isinstance(feature, Media):
        if _has_field(array, "path"):
            fields = dict(zip(array.type.names, array.flatten(), strict=True))
            array = (
                fields["path"]
                if embedded or "bytes" not in fields
                else fields["path"].filter(fields["bytes"].is_null())
            )
        if is_text(array.type):
            yield from filter(None, array.to_pylist())
    elif isinstance(feature, List) and hasattr(array, "values"):
        yield from paths_in(array.flatten(), feature.feature, embedded)
    elif isinstance(feature, dict):
        for name, field in feature.items():
            if has_media(field) and _has_field(array, name):
                yield from paths_in(array.field(name), field, embedded)


def _has_field(array: pa.Array, name: str) -> bool:
    return pa.types.is_struct(array.type) and name in array.type.names


def _is_whole(array: pa.Array) -> bool:
    return bool(array.type == STORAGE and array.flatten()[0].null_count == array.null_count)


def _read(row: int, path: Any, allowed: bool) -> bytes:
    if not allowed:
        # The cache would not notice a change to the file, and a stranger's data could name any file.
        raise Misfit(row, path, "names a file, which a load does not follow. Load it as text, then use cast_column.")
    if not os.path.isfile(path):
        raise Misfit(row, path, f"is not a file on this machine. Relative paths start from {os.getcwd()}.")
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise Misfit(row, path, f"cannot be read: {error.strerror}.") from None
