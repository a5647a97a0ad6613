"""Serve the pages on loopback."""

import errno
import gc
import logging
import os
import socket
import sys
from collections.abc import Mapping
from typing import Any

from loadstone.errors import UsageError
from loadstone.extras import require
from loadstone.store.cache import Cache
from loadstone.viewer.jobs import any_unfinished

USUAL_PORT = 8470


class Viewer:
    """Listens once it is made. `request` has the arguments of `load_dataset` for the dataset to begin with."""

    def __init__(self, request: Mapping[str, Any], port: int | None = None) -> None:
        require("flask", "viewer")
        waitress = require("waitress", "viewer")
        from loadstone.viewer import listing
        from loadstone.viewer.address import Address
        from loadstone.viewer.app import create_app
        from loadstone.viewer.pages import Pages

        keywords, cache = dict(request), Cache.at(request.get("cache_dir"))
        path = keywords.pop("path", None)
        given, config = listing.given(path, keywords, cache) if path else (None, None)
        listener = _listener(port)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # It warns whenever a page has many images.
        self._server = waitress.create_server(create_app(pages := Pages(cache, given)), sockets=[listener], threads=6)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}{Address(given.key, config) if given else '/'}"
        _warm_up()
        pages.front()

    def serve(self) -> None:
        """Until it is interrupted."""
        # A page lets go of the GIL at each call to Arrow, and would wait 5 ms to get it back from a job.
        sys.setswitchinterval(0.0002)
        gc.freeze()  # Or each full collection would walk all the libraries, while a page waits.
        self._server.run()
        if any_unfinished():
            # Python would wait for a download's own threads. The cache takes no harm, and the download can resume.
            os._exit(0)


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listener(0)
        reason = os.strerror(error.errno or errno.EINVAL)
        raise UsageError(f"Cannot listen on port {port}: {reason}. Choose another with --port.") from None


def _warm_up() -> None:
    """Arrow imports pandas on first use. On a job's thread, that would slow the page that started the job."""
    import pyarrow as pa

    pa.array([0]).to_numpy()
