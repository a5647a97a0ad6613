"""The viewer as a real process, and its pages as a client without a browser sees them."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from html import unescape

from loadstone.store.cache import Cache
from loadstone.viewer import listing
from loadstone.viewer.address import Address
from loadstone.viewer.app import create_app
from loadstone.viewer.pages import Pages


@contextmanager
def serving(*arguments, **settings):
    """The address that `loadstone view` prints. It must end at an interrupt, whatever it is doing."""
    command = [sys.executable, "-m", "loadstone", "view", *map(str, arguments), "--port", "0", "--no-browser"]
    environment = os.environ | {name: str(value) for name, value in settings.items()}
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # A background shell has its children ignore it.
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        try:
            yield process.stdout.readline().split()[1]
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


class Page:
    def __init__(self, source, status=200):
        self.source, self.status = source, status
        self.is_busy = "<main data-busy" in source
        self.text = " ".join(unescape(re.sub(r"<[^>]*>", " ", source)).split())
        self.rows = [int(number.replace(",", "")) for number in re.findall(r'whole row">([\d,]+)<', source)]

    def urls(self, tag):
        return [unescape(url) for url in re.findall(rf'<{tag} [^>]*?(?:href|src|action)="([^"]*)"', self.source)]


class Site:
    """In this process."""

    def __init__(self, path=None, **keywords):
        given, config = listing.given(str(path), keywords, Cache.at()) if path else (None, None)
        self.start = str(Address(given.key, config)) if given else "/"
        self.client = create_app(Pages(Cache.at(), given)).test_client()

    def get(self, url=None, until=lambda page: not page.is_busy, **arguments):
        """The page once all its work is done."""
        deadline = time.monotonic() + 60
        while True:
            response = self.client.get(url or self.start, query_string=arguments or None)
            if until(page := Page(response.text, response.status_code)):
                return page
            assert time.monotonic() < deadline, page.text
            time.sleep(0.02)

    def click(self, page):
        """The button that loads a whole split."""
        (url,) = page.urls('form class="notice"')
        return self.get(self.client.post(url, headers={"Origin": "http://localhost"}).location)
