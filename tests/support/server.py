"""A real HTTP server on loopback that serves a folder, keeps a log, and misbehaves on request.

with Server(folder) as server:
    server.script("a.csv", Fault(status=503), Fault(cut=100))  # the next two requests
    load(server.url("a.csv"))
    assert server.bytes_sent < 1000
"""

import gzip
import io
import re
import sys
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit


@dataclass(frozen=True)
class Fault:
    """How one answer differs from a good server's."""

    status: int | None = None
    """Answer with this status and no file."""
    headers: dict = field(default_factory=dict)
    """Headers to add or replace. None as a value leaves one out."""
    body: bytes | None = None
    """Serve these bytes in place of the file's."""
    cut: int | None = None
    """Close the connection after this many bytes of the body."""
    stall: int | None = None
    """Fall silent after this many bytes of the body, until the server stops."""
    ignore_range: bool = False
    compress: bool = False
    """Gzip the body in transit, whatever the client accepts."""
    before: Callable[[], object] | None = None
    """Called first: change the file, or wait for something."""


@dataclass
class Request:
    method: str
    path: str
    """Without the leading slash or the query."""
    target: str
    """As in the request line."""
    headers: Message
    status: int = 0
    sent: int = 0
    """Bytes of the body."""


class Server(ThreadingHTTPServer):
    """Serves while its `with` block lasts. It also answers as a proxy would, by the URL's path alone."""

    request_queue_size = 64

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = Path(folder)
        self.requests = []
        self.always = Fault()
        """How requests are answered when nothing is scripted for them."""
        self.stalled = threading.Event()
        self.stopping = threading.Event()
        self.scripts = defaultdict(deque)

    def url(self, path=""):
        return f"http://127.0.0.1:{self.server_port}/{path}"

    def script(self, path, *faults):
        """Answer the next requests for `path` with these faults, one each."""
        self.scripts[path].extend(faults)

    @property
    def paths_requested(self):
        return sorted({request.path for request in self.requests})

    @property
    def bytes_sent(self):
        return sum(request.sent for request in self.requests)

    def stop(self):
        """Become unreachable, also on connections that were kept open."""
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        if self.server.stopping.is_set():
            self.close_connection = True
            return
        name = unquote(urlsplit(self.path).path).lstrip("/")
        self.entry = Request(self.command, name, self.path, self.headers)
        self.server.requests.append(self.entry)
        script = self.server.scripts[name]
        self.fault = script.popleft() if script else self.server.always
        if self.fault.before:
            self.fault.before()
        path = self.server.folder / name
        if self.fault.status:
            self.answer(self.fault.status, {})
        elif self.fault.body is not None:
            self.serve(io.BytesIO(self.fault.body), {})
        elif path.is_file() and ".." not in path.parts:
            stat = path.stat()
            etag = f'"{stat.st_size:x}-{stat.st_mtime_ns:x}"'
            with path.open("rb") as file:
                self.serve(file, {"ETag": etag, "Last-Modified": formatdate(stat.st_mtime, usegmt=True)})
        else:
            self.answer(404, {})

    do_HEAD = do_GET

    def serve(self, file, headers):
        if self.fault.compress:
            file = io.BytesIO(gzip.compress(file.read(), 1, mtime=0))
            headers["Content-Encoding"] = "gzip"
        size = file.seek(0, io.SEEK_END)
        status, start, stop = 200, 0, size
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if wanted and not self.fault.ignore_range and self.headers["If-Range"] in (None, *headers.values()):
            status, start, stop = 206, int(wanted[1]), min(int(wanted[2] or size) + 1, size)
            headers["Content-Range"] = f"bytes {start}-{stop - 1}/{size}"
            if start >= size:
                status, stop, headers["Content-Range"] = 416, start, f"bytes */{size}"
        file.seek(start)
        self.answer(status, headers, file, stop - start)

    def answer(self, status, headers, file=None, length=0):
        headers = {"Content-Length": length, **headers, **self.fault.headers}
        self.close_connection |= headers["Content-Length"] != length
        self.entry.status = status
        self.send_response(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command == "HEAD":
            return
        limit = min(count for count in (length, self.fault.cut, self.fault.stall) if count is not None)
        while self.entry.sent < limit and (block := file.read(min(limit - self.entry.sent, 1 << 16))):
            self.entry.sent += len(block)
            self.wfile.write(block)
        if self.entry.sent < length:
            self.close_connection = True
            if self.fault.stall is not None:
                self.server.stalled.set()
                self.server.stopping.wait()

    def log_message(self, *_):
        pass
