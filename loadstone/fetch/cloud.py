"""Object stores and other file systems, through fsspec."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from loadstone.errors import DownloadError, LoadstoneError, MissingExtraError, UsageError
from loadstone.extras import require
from loadstone.fetch.origins import Origin, Reply, TransientError
from loadstone.store.records import key_of

RANGE_BYTES = 16 << 20

_ANONYMOUS: dict[str, dict[str, Any]] = {"s3": {"anon": True}, "gs": {"token": "anon"}, "gcs": {"token": "anon"}}
_VERSION_FIELDS = ("ETag", "etag", "generation", "md5Hash", "LastModified", "last_modified", "mtime", "created")


def get(origin: Origin, start: int, stop: int | None) -> Reply:
    with explained(origin):
        system, path = _open(origin)
        size, version = _describe(system, path)
    end = min(stop or size, size)
    position = start
    rest = memoryview(b"")

    def read(count: int) -> bytes:
        nonlocal position, rest
        if not rest and position < end:
            with explained(origin):
                rest = memoryview(system.cat_file(path, start=position, end=min(position + RANGE_BYTES, end)))
                # Stores have no common way to ask for a range of one version, so look again afterwards.
                if _describe(system, path) != (size, version):
                    raise TransientError(f"{origin.name}: the file changed while it was being read.")
            position += len(rest)
        block, rest = rest[:count], rest[count:]
        return bytes(block)

    return Reply(read, lambda: None, start, max(start, end), size, version)


def glob(origin: Origin) -> list[tuple[str, int]]:
    """The files that a URL names: itself, those below it, or those that it matches as a pattern."""
    with explained(origin):
        system, path = _open(origin)
        system.invalidate_cache()
        if system.isfile(path):
            return [(origin.location, system.size(path))]
        is_pattern = re.search(r"[*?[]", path) and not system.isdir(path)
        found = system.glob(path, detail=True) if is_pattern else system.find(path, detail=True)
    # What the file system took off the URL, such as a host, goes back on.
    prefix, seen, _ = origin.location.rpartition(path)
    return sorted(
        (prefix + name if seen else system.unstrip_protocol(name), entry["size"])
        for name, entry in found.items()
        if entry["type"] == "file" and not name.endswith("/")
    )


def _open(origin: Origin) -> tuple[Any, str]:
    fsspec = require("fsspec", "cloud")
    protocol = origin.location.partition("://")[0].lower()
    if origin.anonymous and (protocol not in _ANONYMOUS or "::" in origin.location):
        raise UsageError(f"A remote spec may only use http, https, s3 and gs URLs, not {origin.name}.")
    if protocol not in fsspec.available_protocols() and protocol not in fsspec.registry:
        raise UsageError(f"{origin.name} has the unknown protocol {protocol!r}.")
    try:
        system, path = fsspec.url_to_fs(origin.location, **_ANONYMOUS[protocol] if origin.anonymous else origin.options)
    except ImportError as error:
        raise MissingExtraError(f"Cannot read {origin.name}. {error}") from None
    return system, path


def _describe(system: Any, path: str) -> tuple[int, str | None]:
    system.invalidate_cache(path)
    entry = system.info(path)
    if entry["type"] == "directory":
        raise FileNotFoundError(path)
    marks = [str(entry[field]) for field in _VERSION_FIELDS if entry.get(field)]
    return entry["size"], key_of(marks) if marks else None


@contextmanager
def explained(origin: Origin) -> Iterator[None]:
    """Each store has errors of its own, whose text may hold keys or signed URLs."""
    try:
        yield
    except LoadstoneError:
        raise
    except FileNotFoundError:
        raise DownloadError(f"{origin.name}: there is no such file.") from None
    except Exception as error:
        kind = type(error).__name__
        if isinstance(error, PermissionError) or "Credential" in kind:
            raise DownloadError(f"{origin.name}: access was refused ({kind}). Check storage_options.") from None
        if isinstance(error, TypeError | ValueError):
            names = ", ".join(origin.options) or "none"
            raise UsageError(f"{origin.name}: the URL or storage_options ({names}) are not valid ({kind}).") from None
        raise TransientError(f"{origin.name}: the store could not be read ({kind}).") from None
