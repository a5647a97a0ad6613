"""What a file's bytes are known by, and the checks that they are the ones expected."""

import re
from typing import NamedTuple, Protocol

import xxhash

from loadstone.errors import ChecksumError, SpecError

_WEB_PAGE = rb"(?is)(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?:(?!-->).)*-->\s*)*<(?:!doctype\s+html|html)[\s>]"


class Identity(NamedTuple):
    digest: str
    """As `algorithm:hex`. It goes in cache keys, so it is the same before and after a download."""
    size: int | None


class Fetched(NamedTuple):
    path: str
    identity: Identity


class Hasher(Protocol):
    def update(self, data: bytes, /) -> None: ...
    def hexdigest(self) -> str: ...


def algorithm_of(digest: str) -> str:
    return digest.partition(":")[0]


def git_digest(blob_id: str, size: int) -> str:
    """git hashes a file's size before its bytes, so the size is part of the algorithm's name."""
    return f"git_{'sha1' if len(blob_id) == 40 else 'sha256'}_{size}:{blob_id}"


def new_hasher(algorithm: str) -> Hasher:
    if algorithm == "xxh3":
        return xxhash.xxh3_128()
    import hashlib

    if blob := re.fullmatch(r"git_(sha1|sha256)_(\d+)", algorithm):
        return hashlib.new(blob[1], b"blob %d\0" % int(blob[2]), usedforsecurity=False)
    if algorithm not in hashlib.algorithms_guaranteed or algorithm.startswith("shake"):
        raise SpecError(f"Unknown digest algorithm {algorithm!r}. Use sha256, sha512, sha1 or md5.")
    return hashlib.new(algorithm, usedforsecurity=False)


def check_digest(name: str, expected: Identity, found: Identity, advice: str = "") -> None:
    if found.digest != expected.digest.lower():
        raise ChecksumError(f"{name}: expected {describe(expected)}, but found {describe(found)}. {advice}".rstrip())


def describe(identity: Identity) -> str:
    return identity.digest + ("" if identity.size is None else f" ({identity.size:,} bytes)")


def is_web_page(head: bytes) -> bool:
    return re.match(_WEB_PAGE, head[:1024]) is not None
