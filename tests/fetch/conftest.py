import os
import random

import pytest

from loadstone.fetch import remote
from loadstone.fetch.fetcher import Fetcher
from loadstone.store.cache import Cache
from tests.support.server import Server


@pytest.fixture(autouse=True)
def plain_network(monkeypatch, tmp_path):
    """No proxy or login of the user's, and no waiting between attempts."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setattr(remote, "BACKOFF_SECONDS", 0)


@pytest.fixture(scope="session")
def data():
    return random.Random(0).randbytes(300_000)


@pytest.fixture
def site(tmp_path, data):
    folder = tmp_path / "site"
    folder.mkdir()
    (folder / "a.bin").write_bytes(data)
    return folder


@pytest.fixture
def server(site):
    with Server(site) as server:
        yield server


@pytest.fixture
def other(site):
    """Another host with the same files."""
    with Server(site) as server:
        yield server


@pytest.fixture
def fetch():
    """A resource's bytes, as a new load gets them."""

    def fetch(resource, **options):
        [fetched] = Fetcher(Cache.at(), **options).fetch([resource])
        with open(fetched.path, "rb") as file:
            return file.read()

    return fetch
