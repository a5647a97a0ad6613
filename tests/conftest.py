import gc
import ipaddress
import os
import socket
import tempfile
from pathlib import Path

import pytest

from loadstone.progress import disable_progress_bars
from tests.support import models

SHARED = Path(__file__).parents[2] / "shared"

disable_progress_bars()
# `datasets`, the peer that tests compare with, would report each load to a server and fill the user's own cache.
PEER_CACHE = tempfile.TemporaryDirectory(prefix="loadstone-peer-")
os.environ.update(
    HF_DATASETS_CACHE=PEER_CACHE.name,
    HF_DATASETS_DISABLE_PROGRESS_BARS="1",
    # Loadstone honours this too, so that a path such as "a/b" asks no Hub. The `hub` fixture has a stand-in.
    HF_DATASETS_OFFLINE="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
)
# Tests run side by side, and the threads of torch would spin while they wait for a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time, so their bytes would give a test another name in each worker."""
    return argname if isinstance(val, bytes) else None


def pytest_collection_finish():
    """By now torch and others are imported, whose objects would take a second of each garbage collection."""
    gc.freeze()


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch):
    """Every test has an empty cache of its own, and none of the user's settings."""
    for name in [name for name in os.environ if name.startswith("LOADSTONE_")]:
        monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("LOADSTONE_CACHE", str(folder))
    return folder


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Fail a test at its first attempt to reach, or look up, another machine."""

    def check(host):
        if host not in (None, "", "localhost", socket.gethostname()):
            try:
                local = ipaddress.ip_address(host).is_loopback
            except ValueError:
                local = False
            if not local:
                pytest.fail(f"Tests may only use loopback, not {host}")

    lookup, connect = socket.getaddrinfo, socket.socket.connect

    def checked_lookup(host, *args, **kwargs):
        check(host)
        return lookup(host, *args, **kwargs)

    def checked_connect(self, address):
        if self.family != socket.AF_UNIX:
            check(address[0])
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", checked_lookup)
    monkeypatch.setattr(socket.socket, "connect", checked_connect)


@pytest.fixture(scope="session")
def shared():
    """The folder of real files and reference cases, which lies beside the checkout."""
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the reference files in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def pretrained():
    """From a name listed in tests/support/models.py to the folder to give `from_pretrained`."""

    def folder(name):
        if not (found := models.folder_of(name)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name}: run `make models`")
        return str(found)

    return folder


@pytest.fixture(scope="session")
def bert_tokenizer(pretrained):
    """The real tokenizer of bert-base-cased. All tests share it, so do not change it."""
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(pretrained("google-bert/bert-base-cased"))


@pytest.fixture
def mirror(shared, monkeypatch):
    """The real files stand in for their publishers."""
    monkeypatch.setenv("LOADSTONE_MIRROR", str(shared / "sources" / "files"))
    monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
    return shared / "sources" / "files"


@pytest.fixture
def hub(tmp_path_factory, monkeypatch):
    """A stand-in Hub, which the real client asks, with nobody logged in."""
    from huggingface_hub import constants

    from tests.support.hub import Hub

    folder = tmp_path_factory.mktemp("hub")
    with Hub(folder / "files") as hub:
        for name in "HF_DATASETS_OFFLINE", "HF_HUB_OFFLINE", "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN":
            monkeypatch.delenv(name, raising=False)
        for name, value in {"HF_ENDPOINT": hub.endpoint, "HF_HOME": folder, "HF_HUB_DISABLE_TELEMETRY": 1}.items():
            monkeypatch.setenv(name, str(value))
        # The client read these when it was imported.
        monkeypatch.setattr(constants, "ENDPOINT", hub.endpoint)
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(folder / "token"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        yield hub
