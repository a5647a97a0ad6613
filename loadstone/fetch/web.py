"""One HTTP request for a range of a file. Errors never quote `requests`, whose messages hold whole URLs."""

import http.client
import os
import re
import ssl
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.utils import parsedate_to_datetime
from functools import cache
from itertools import chain
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter

from loadstone import settings
from loadstone.errors import DownloadError, LoadstoneError, UsageError, some
from loadstone.fetch.compression import Budget, decompress
from loadstone.fetch.origins import TO_THE_END, AbsentError, BusyError, Origin, Reply, TransientError, path_of
from loadstone.fetch.streams import BLOCK_BYTES, Blocks, BlockStream, buffered
from loadstone.version import __version__

TIMEOUT_SECONDS = (10.0, 30.0)
"""To connect, and between bytes."""
PROBE_TIMEOUT_SECONDS = (3.0, 5.0)

_TRANSIENT_STATUSES = {408, 425, 429, 500, 502, 503, 504}
_REFUSED = " If it needs a login, put that in ~/.netrc or in storage_options={'headers': ...}."


def _user_agent() -> str:
    return f"loadstone/{__version__} ({settings.contact() or 'dataset loader'}) python-requests/{requests.__version__}"


@cache
def _connections(pid: int) -> HTTPAdapter:
    """Kept open between requests, but never shared with a forked child."""
    return HTTPAdapter(pool_maxsize=16)


class _Session(requests.Session):
    def __init__(self, origin: Origin) -> None:
        super().__init__()
        if unknown := sorted(origin.options.keys() - {"headers"}):
            raise UsageError(
                f"{origin.name}: the only storage option for HTTP is 'headers', not {some(unknown)}. "
                "Put those of another protocol under its name, as in {'s3': {...}}."
            )
        self._anonymous = origin.anonymous
        self._private: Mapping[str, str] = origin.options.get("headers") or {}
        if not isinstance(self._private, Mapping):
            raise UsageError(f"{origin.name}: the storage option 'headers' must be a dict of names and values.")
        self.headers.update({"User-Agent": _user_agent(), "Accept-Encoding": "identity", **self._private})
        if origin.anonymous or "Authorization" in self.headers:
            # Having an `auth` keeps ~/.netrc unread.
            self.auth = lambda request: request
        for scheme in ("http://", "https://"):
            self.mount(scheme, _connections(os.getpid()))

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        if self.should_strip_auth(response.request.url, prepared_request.url):  # type: ignore[no-untyped-call]
            for name in self._private:
                prepared_request.headers.pop(name, None)
        if not self._anonymous:
            super().rebuild_auth(prepared_request, response)  # type: ignore[no-untyped-call]


def get(origin: Origin, start: int, stop: int | None, version: str | None) -> Reply:
    headers = {}
    if start or stop:
        headers["Range"] = f"bytes={start}-{stop - 1 if stop and stop != TO_THE_END else ''}"
        if version:
            headers["If-Range"] = version
    response = _request(origin, "GET", headers, TIMEOUT_SECONDS)
    # A range of compressed bytes cannot be decoded by itself, and refusing the first byte need not mean an empty file.
    if (response.status_code != 200 and _encoding(response)) or (response.status_code == 416 and not start):
        response.close()
        response = _request(origin, "GET", {}, TIMEOUT_SECONDS)
    return _decoded(origin, response) if _encoding(response) else _reply(origin, response, start)


def probe(origin: Origin) -> Reply:
    try:
        response = _request(origin, "HEAD", {}, PROBE_TIMEOUT_SECONDS)
    except TransientError:
        raise
    except DownloadError:
        # A signed URL is often good for GET alone.
        response = _request(origin, "GET", {"Range": "bytes=0-0"}, PROBE_TIMEOUT_SECONDS)
    reply = _reply(origin, response, 0)
    return reply._replace(size=None) if _encoding(response) else reply


def _request(origin: Origin, method: str, headers: dict[str, str], timeout: tuple[float, float]) -> requests.Response:
    with _explained(origin):
        response = _Session(origin).request(method, origin.location, headers=headers, stream=True, timeout=timeout)
    status = response.status_code
    if status == 200 or (status in (206, 416) and headers):
        return response
    response.close()
    message = f"{origin.name}: the server answered {status} {http.client.responses.get(status, '')}".rstrip() + "."
    if status in _TRANSIENT_STATUSES:
        raise BusyError(message, _retry_after(response.headers.get("Retry-After", "")))
    if status in (404, 410):
        raise AbsentError(message)
    raise DownloadError(message + _REFUSED * (status in (401, 403) and not origin.anonymous))


def _reply(origin: Origin, response: requests.Response, asked: int) -> Reply:
    def read(count: int) -> bytes:
        raw: Any = response.raw
        with _explained(origin):
            # Only what arrives along with the last byte can show that a whole file's length was understated.
            if response.status_code == 200 and raw.length_remaining:
                count = min(count, raw.length_remaining - 1) or 1
                # urllib3 has no public way to that buffer. `requests` takes this one too, for cookies.
                if raw.length_remaining == 1 and raw._original_response.peek()[1:].strip():
                    raise DownloadError(f"{origin.name}: the server sent more bytes than its Content-Length said.")
            return raw.read1(count, decode_content=False) or b""

    version = _version(response.headers)
    if response.status_code == 200:
        length = response.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() and not response.raw.chunked else None
        return Reply(read, response.close, 0, size, size, version, size is not None or response.raw.chunked)
    span = re.fullmatch(r"bytes (?:(\d+)-(\d+)|\*)/(?:(\d+)|\*)", response.headers.get("Content-Range", ""))
    size = int(span[3]) if span and span[3] else None
    if response.status_code == 416:
        return Reply(lambda _: b"", response.close, asked, asked, asked if size is None else size, version)
    if not span or not span[1] or not int(span[1]) <= asked <= int(span[2]):
        response.close()
        raise DownloadError(f"{origin.name}: the server sent another range than the one from byte {asked:,}.")
    return Reply(read, response.close, int(span[1]), int(span[2]) + 1, size, version)


def _decoded(origin: Origin, response: requests.Response) -> Reply:
    """The reply of a server that compresses in transit, although it was asked not to."""

    def blocks() -> Blocks:
        if _encoding(response) not in ("gzip", "x-gzip"):
            yield from response.raw.stream(BLOCK_BYTES, decode_content=True)
            return
        head = response.raw.read(4096, decode_content=False)
        raw = (block for block in chain([head], response.raw.stream(BLOCK_BYTES, decode_content=False)))
        # Some servers label a .gz file as encoded, and send it as it is.
        is_gzip_file = path_of(origin.location).lower().endswith((".gz", ".tgz"))
        if is_gzip_file and zlib.decompressobj(31).decompress(head, 2) != b"\x1f\x8b":
            yield from raw
        else:
            yield from decompress("gzip", buffered(BlockStream(raw)))

    def read(count: int) -> bytes:
        with _explained(origin):
            block = stream.read(count) or b""
        budget.spend(len(block))
        return block

    if _encoding(response) not in response.raw.CONTENT_DECODERS:
        response.close()
        raise DownloadError(f"{origin.name}: the server sent the unknown encoding {_encoding(response)!r}.")
    stream, budget = BlockStream(blocks()), Budget(origin.name, response.raw.tell)
    return Reply(read, response.close, 0, None, None, _version(response.headers))


def _encoding(response: requests.Response) -> str:
    # Object stores repeat whatever the uploader put there, such as a character set.
    encoding = response.headers.get("Content-Encoding", "").strip().lower()
    return encoding if encoding in ("gzip", "x-gzip", "deflate", "br", "zstd", "compress") else ""


def _version(headers: Mapping[str, str]) -> str | None:
    """A validator that is sure to change with the bytes, which a weak ETag or a date in this very second is not."""
    if (etag := headers.get("ETag")) and not etag.startswith("W/"):
        return etag
    modified = _timestamp(headers.get("Last-Modified", ""))
    now = _timestamp(headers.get("Date", "")) or time.time()
    return headers["Last-Modified"] if modified is not None and now - modified >= 2 else None


def _retry_after(text: str) -> float:
    if text.strip().isdecimal():
        return float(text)
    return max(0.0, (_timestamp(text) or 0.0) - time.time())


def _timestamp(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text).timestamp()
    except ValueError:
        return None


@contextmanager
def _explained(origin: Origin) -> Iterator[None]:
    try:
        yield
    except LoadstoneError:
        raise
    except requests.TooManyRedirects:
        raise DownloadError(f"{origin.name}: the server redirects in a loop.") from None
    except ValueError:
        raise DownloadError(f"{origin.name}: the URL, a redirect, a header or the proxy is not valid.") from None
    except Exception as error:
        cause: BaseException = error
        while earlier := cause.__cause__ or cause.__context__:
            cause = earlier
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise DownloadError(
                f"{origin.name}: the server's certificate is not trusted ({cause.verify_message}). "
                "For a private authority, set REQUESTS_CA_BUNDLE."
            ) from None
        via = " through the proxy" * isinstance(error, requests.exceptions.ProxyError)
        raise TransientError(f"{origin.name}: the connection{via} failed ({_reason(cause)}).") from None


def _reason(cause: BaseException) -> str:
    if isinstance(cause, TimeoutError | urllib3.exceptions.TimeoutError):
        return "timed out"
    if isinstance(cause, http.client.IncompleteRead | EOFError):
        return "the body was cut short"
    return getattr(cause, "strerror", None) or type(cause).__name__
