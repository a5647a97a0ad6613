"""Hashes of columns' values that, unlike a view's fingerprint, do not depend on how the rows are stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from loadstone.dataset.views.view import View
from loadstone.features.buffers import numbers_of
from loadstone.features.offsets import rebased
from loadstone.store.records import key_of
from loadstone.threads import ordered_map


def column_digests(view: View, names: Iterable[str]) -> dict[str, str]:
    return dict(ordered_map(lambda name: (name, _digest(view.project([name]))), names))


def _digest(view: View) -> str:
    hashers: defaultdict[str, xxhash.xxh3_128] = defaultdict(xxhash.xxh3_128)
    seen: defaultdict[str, int] = defaultdict(int)
    for span in view.spans():
        for chunk in view.read(span).column(0).chunks:
            for stream, data in _streams(chunk, "", seen):
                if len(data):
                    hashers[stream].update(data)
    return key_of(sorted((stream, hasher.hexdigest()) for stream, hasher in hashers.items()))


def _streams(array: pa.Array, path: str, seen: dict[str, int]) -> Iterator[tuple[str, Any]]:
    """An array's values as named streams of bytes, which come out the same wherever the column is cut."""
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if isinstance(array, pa.DictionaryArray):
        array = array.dictionary_decode()
    first, seen[path] = seen[path], seen[path] + len(array)
    if array.null_count:
        yield f"{path}/nulls", first + np.flatnonzero(numbers_of(array.is_null()))
    if array.null_count == len(array):
        return
    kind = array.type
    if kind in (pa.string_view(), pa.binary_view()):
        array = array.cast(kind := pa.large_binary())
    if array.null_count:
        array = rebased(array).drop_null()
    if pa.types.is_struct(kind):
        for field, child in zip(kind, array.flatten(), strict=True):
            yield from _streams(child, f"{path}/{field.name!r}", seen)
    elif pa.types.is_fixed_size_list(kind):
        yield f"{path}/lengths", np.full(len(array), kind.list_size, np.int64)
        items = array.values.slice(array.offset * kind.list_size, len(array) * kind.list_size)
        yield from _streams(items, f"{path}/items", seen)
    elif isinstance(array, pa.ListArray | pa.LargeListArray):
        offsets = numbers_of(array.offsets).astype(np.int64)
        yield f"{path}/lengths", np.diff(offsets)
        yield from _streams(array.values[offsets[0] : offsets[-1]], f"{path}/items", seen)
    elif kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        _, ends, data = (array := array.cast(pa.large_binary())).buffers()
        offsets = np.frombuffer(ends, np.int64, len(array) + 1, array.offset * 8)
        yield f"{path}/lengths", np.diff(offsets)
        yield f"{path}/bytes", (data or b"")[offsets[0] : offsets[-1]]
    elif kind == pa.bool_():
        yield f"{path}/bool", numbers_of(array).view(np.uint8)
    else:
        yield f"{path}/{kind}", array.buffers()[1].slice(array.offset * kind.byte_width, len(array) * kind.byte_width)
