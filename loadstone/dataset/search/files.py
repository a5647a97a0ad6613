"""A saved index: FAISS's own file, then a record of the rows that it is for, which FAISS reads past."""

import json
import mmap
import os
import struct
from typing import Any

import xxhash

from loadstone.dataset.export.base import opened_for_writing
from loadstone.dataset.folders import Location, Options, file_at
from loadstone.dataset.search.digests import column_digests
from loadstone.dataset.search.index import FaissIndex, explained, faiss
from loadstone.dataset.views.view import View
from loadstone.errors import DataError, NotFoundError, some

MAGIC = b"loadstone-index1"
# The record's size, the hash of all before this footer, and MAGIC.
FOOTER = struct.Struct("<Q16s16s")


def save(index: FaissIndex, view: View, target: Location, options: Options) -> None:
    record = json.dumps({"column": index.column, "digests": column_digests(view, view.features)}).encode()
    hasher = xxhash.xxh3_128()
    with opened_for_writing(target, options) as file:

        def write(data: bytes) -> None:
            hasher.update(data)
            file.write(data)

        with explained("save the index"):
            faiss.write_index(index.checked(), faiss.PyCallbackIOWriter(write))
        write(record)
        file.write(FOOTER.pack(len(record), hasher.digest(), MAGIC))


def load(view: View, source: Location, options: Options, check_rows: bool) -> FaissIndex:
    folder, name = file_at(source, options)
    [path], shown = folder.on_disk([name]), folder.shown(name)
    if not os.path.isfile(path):
        raise NotFoundError(f"There is no index file {shown}.")
    with open(path, "rb") as file:
        record = _record(file.fileno(), shown)
        if check_rows and record is None:
            raise DataError(
                f"{shown} does not say which rows it is for: it was cut short, or saved by another program. "
                "If you know that it was built from these rows in this order, pass check_rows=False."
            )
        column = record["column"] if record else None
        if check_rows and record:
            _check_rows(view, column, record["digests"], shown)
        try:
            index = faiss.read_index(faiss.PyCallbackIOReader(file.read))
        except RuntimeError as error:
            raise DataError(f"{shown} is not a whole FAISS index: {error}") from None
    if index.ntotal != len(view):
        raise DataError(
            f"{shown} was saved for other rows: {index.ntotal} of them, where this dataset has {len(view)}."
        )
    # Only a column that was just checked may vouch for the index when it is saved again.
    return FaissIndex(index, len(view), column if check_rows and column in view.features else None)


def _record(descriptor: int, shown: str) -> Any:
    if os.fstat(descriptor).st_size < FOOTER.size:
        return None
    with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as data:
        size, digest, magic = FOOTER.unpack(data[-FOOTER.size :])
        if magic != MAGIC:
            return None
        end = len(data) - FOOTER.size
        if xxhash.xxh3_128_digest(memoryview(data)[:end]) != digest or size > end:
            raise DataError(f"{shown} is damaged. Build the index and save it again.")
        return json.loads(data[end - size : end])


def _check_rows(view: View, column: str | None, saved: dict[str, str], shown: str) -> None:
    """The indexed column decides. Without it, every column that both datasets have must be equal."""
    shared = (
        [column]
        if column is not None and column in view.features
        else [name for name in saved if name in view.features]
    )
    if not shared:
        raise DataError(
            f"{shown} was saved for a dataset with the columns {some(saved)}, and this one has none of them. "
            "If you know that these are the same rows in the same order, pass check_rows=False."
        )
    if changed := [name for name, digest in column_digests(view, shared).items() if digest != saved[name]]:
        raise DataError(
            f"{shown} was saved for other rows: the values of {some(changed)}, or their order, differ. "
            "Load it on the dataset that it was built from, or build it again."
        )
