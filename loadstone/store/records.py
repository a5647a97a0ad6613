"""Small JSON records in the cache. Each is replaced atomically and checks itself, so damage reads as absence."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import xxhash

from loadstone.errors import CacheError
from loadstone.store.permissions import make_folder, share

FORMAT = 1
TEMPORARY_SUFFIX = ".tmp"
# Every format must begin so, or older versions would take its records for damaged ones.
_HEADER = re.compile(rb'{"format": (\d{1,9}), "xxh3": "(\w+)"}\n')


def key_of(*values: Any) -> str:
    """The cache key of some JSON values. The order of an object's keys counts."""
    return xxhash.xxh3_128_hexdigest(json.dumps(values, separators=(",", ":")).encode())


def hash_file(path: str) -> str:
    hasher = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:
        # Small enough to be hashed from the processor's cache.
        block = memoryview(bytearray(min(os.fstat(file.fileno()).st_size + 1, 1 << 19)))
        while size := file.readinto(block):
            hasher.update(block[:size])
    return hasher.hexdigest()


@contextmanager
def temporary_path(folder: str) -> Iterator[str]:
    """A fresh name in `folder`. Whatever still has that name afterwards is removed."""
    make_folder(folder or os.curdir)
    # Not tempfile, whose files ignore the umask and so cannot be shared.
    path = os.path.join(folder, f".{os.urandom(12).hex()}{TEMPORARY_SUFFIX}")
    try:
        yield path
    finally:
        with suppress(FileNotFoundError):
            os.unlink(path)


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """The path of a draft beside `path`, which takes its place if the block ends well."""
    with temporary_path(os.path.dirname(path)) as draft:
        yield draft
        os.replace(draft, path)


def write_record(path: str, body: Any) -> None:
    """Write two lines: a header with the format and the body's hash, then the body."""
    text = json.dumps(body, separators=(",", ":")).encode()
    header = json.dumps({"format": FORMAT, "xxh3": xxhash.xxh3_128_hexdigest(b"%d%b" % (FORMAT, text))})
    with replacing(path) as draft:
        with open(draft, "wb") as file:
            file.write(b"%b\n%b\n" % (header.encode(), text))
        share(draft)


def read_record(path: str) -> Any:
    """A record's body, or None when it is missing, damaged or another user's secret."""
    try:
        with open(path, "rb", buffering=0) as file:
            text = body_of(file.read(), path)
    except FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError:
        return None
    return None if text is None else json.loads(text)


def body_of(record: bytes, path: str) -> bytes | None:
    """The JSON text in a record's bytes, unless they are damaged."""
    if not (header := _HEADER.match(record)):
        return None
    version, text = int(header[1]), record[header.end() :].removesuffix(b"\n")
    if header[2].decode() != xxhash.xxh3_128_hexdigest(header[1] + text):
        return None
    if version > FORMAT:
        raise CacheError(
            f"{path} has cache format {version}, and this Loadstone reads up to format {FORMAT}. "
            "Upgrade Loadstone, or set LOADSTONE_CACHE to another folder."
        )
    return text
