"""The places that may have a resource, in the order in which they are tried."""

import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from loadstone import settings
from loadstone.errors import DownloadError, UsageError
from loadstone.fetch.downloads import options_for
from loadstone.plan import Resource, is_url, redact
from loadstone.store.records import key_of

TO_THE_END = 1 << 62
"""As a `stop`: all the rest, but asked for as a range."""


class TransientError(DownloadError):
    """A fault that may pass, so that it is worth trying again."""

    retry_after = 0.0


class BusyError(TransientError):
    """The server can be reached, but cannot serve this now."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class AbsentError(DownloadError):
    """The origin says that it has no such file."""


class ChangedError(DownloadError):
    """The file is no longer the one whose first bytes were read."""


class Reply(NamedTuple):
    """An origin's answer to a request for some of a file. It may start earlier and end later than asked."""

    read: Callable[[int], bytes]
    close: Callable[[], object]
    start: int
    stop: int | None
    size: int | None
    """Of the whole file."""
    version: str | None
    """Changes whenever the file does."""
    marks_end: bool = True
    """Whether the end of the body can be told from a cut."""


class Origin(NamedTuple):
    location: str
    options: Mapping[str, Any]
    """The storage options that may be sent there."""
    anonymous: bool = False
    is_mirror: bool = False

    @property
    def name(self) -> str:
        return redact(self.location)

    @property
    def key(self) -> str:
        return key_of(self.location)

    @property
    def host(self) -> str:
        return host_of(self.location)

    def get(self, start: int, stop: int | None, version: str | None) -> Reply:
        """Ask for a range, provided that the file still has `version`."""
        if not is_url(self.location):
            return _read_disk(self.location, start)
        if _is_http(self.location):
            from loadstone.fetch import web

            return web.get(self, start, stop, version)
        from loadstone.fetch import cloud

        return cloud.get(self, start, stop)

    def probe(self) -> tuple[str | None, int | None]:
        """The file's version and size, asked for once and without much patience."""
        if _is_http(self.location):
            from loadstone.fetch import web

            reply = web.probe(self)
        else:
            reply = self.get(0, 1, None)
        reply.close()
        return reply.version, reply.size


def origins_of(resource: Resource, storage_options: Mapping[str, Any], offline: bool = False) -> list[Origin]:
    """LOADSTONE_MIRROR's copies, and then, unless offline, the publisher and its fallbacks."""
    urls = [resource.location, *resource.mirrors]
    if resource.anonymous and not all(map(is_url, urls)):
        raise UsageError(f"A remote spec may not read local files, as it asks to for {redact(resource.location)}.")
    origins = []
    if mirror := settings.mirror():
        copies = (_in_mirror(mirror, name) for url in urls for name in _mirror_names(url, resource))
        origins += [Origin(copy, {}, is_mirror=True) for copy in copies]
    if not (offline or settings.offline()):
        for url in urls:
            trusted = not resource.anonymous and host_of(url) == host_of(resource.location)
            origins.append(Origin(url, options_for(url, storage_options) if trusted else {}, resource.anonymous))
    return origins


def host_of(location: str) -> str:
    return redact(location).partition("://")[2].partition("/")[0].partition("?")[0].lower()


def path_of(location: str) -> str:
    if _is_http(location):
        return unquote(urlsplit(location).path)
    return location.partition("://")[2].partition("/")[2] if is_url(location) else location.replace(os.sep, "/")


def mirror_name(url: str) -> str | None:
    """Where a mirror keeps `url`, or None if that would lie outside it. A query is hashed, as it may be secret."""
    name = f"{host_of(url)}/{path_of(url).lstrip('/')}"
    if not host_of(url) or "\0" in name or ".." in name.replace("\\", "/").split("/"):
        return None
    query = urlsplit(url).query if _is_http(url) else ""
    return f"{name}@{key_of(query)[:16]}" if query else name


def _mirror_names(url: str, resource: Resource) -> list[str]:
    # Only a digest can tell that the file without the query is the one that the query picks.
    names = [mirror_name(url), mirror_name(url.partition("?")[0]) if resource.digest else None]
    return list(dict.fromkeys(filter(None, names)))


def _in_mirror(mirror: str, name: str) -> str:
    if not is_url(mirror):
        return os.path.join(os.path.abspath(os.path.expanduser(mirror)), name)
    return f"{mirror.rstrip('/')}/{quote(name, safe='/:@') if _is_http(mirror) else name}"


def _is_http(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def _read_disk(path: str, start: int) -> Reply:
    try:
        file = open(path, "rb", buffering=0)  # noqa: SIM115 (the reply's reader closes it)
    except OSError as error:
        kind = AbsentError if isinstance(error, FileNotFoundError) else DownloadError
        raise kind(f"{path}: {error.strerror}.") from None
    status = os.fstat(file.fileno())
    version = key_of(status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return Reply(file.read, file.close, file.seek(start), status.st_size, status.st_size, version)
