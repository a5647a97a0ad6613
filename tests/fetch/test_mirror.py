import hashlib

import pytest

from loadstone import load_dataset
from loadstone.errors import DownloadError
from loadstone.plan import Resource
from tests.support.server import Server


@pytest.fixture(params=["folder", "http"])
def use_mirror(request, monkeypatch, tmp_path):
    with Server(tmp_path) as server:

        def use(folder):
            server.folder = folder
            monkeypatch.setenv("LOADSTONE_MIRROR", str(folder) if request.param == "folder" else server.url())

        yield use


@pytest.fixture
def copies(server, tmp_path, use_mirror):
    """The mirror's folder for `server`."""
    folder = tmp_path / "mirror" / f"127.0.0.1:{server.server_port}"
    folder.mkdir(parents=True)
    use_mirror(folder.parent)
    return folder


def test_the_mirror_comes_before_the_publisher(fetch, server, copies, data):
    (copies / "é 1.bin").write_bytes(b"copy")
    assert fetch(Resource(server.url("%C3%A9%201.bin"))) == b"copy"
    assert not server.requests
    assert fetch(Resource(server.url("a.bin"))) == data


def test_a_bad_copy_is_passed_over(fetch, server, copies, data):
    (copies / "a.bin").write_bytes(data[:-1])
    assert fetch(Resource(server.url("a.bin"), digest=f"sha256:{hashlib.sha256(data).hexdigest()}")) == data


def test_a_query_does_not_get_the_file_without_it(fetch, server, copies, data):
    (copies / "a.bin").write_bytes(b"another page of the results")
    assert fetch(Resource(server.url("a.bin?page=2"))) == data


@pytest.mark.parametrize("path", ["a.bin", "../../site/a.bin", "%2e%2e/%2e%2e/site/a.bin", "..%2f..%2fsite/a.bin"])
def test_offline_nothing_outside_the_mirror_is_read(fetch, server, copies, monkeypatch, path):
    monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
    with pytest.raises(DownloadError, match="LOADSTONE_OFFLINE is set"):
        fetch(Resource(server.url(path)))
    assert not server.requests


def test_the_real_files_load_through_a_mirror(mirror, use_mirror):
    use_mirror(mirror)
    banking = load_dataset("banking77", split="train[:98%]", locked=True)
    assert (len(banking), banking[0]["text"]) == (9803, "I am still waiting on my card?")
    assert set(load_dataset("flores", "en-ne", split="dev")[0]["translation"]) == {"en", "ne"}
