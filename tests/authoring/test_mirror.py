import json

import pytest
from click.testing import CliRunner

from loadstone import load_dataset
from loadstone.authoring.lock import lock_spec
from loadstone.authoring.mirror import mirror_dataset
from loadstone.cli import main
from loadstone.errors import ChecksumError, UsageError
from tests.support.server import Server
from tests.support.specs import write_spec


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "site") as server:
        body = f"""
            builder: text
            params:
              language: {{choices: [de, en]}}
            files:
              train: {server.url("data/${language}%20x.txt?v=1")}
        """
        server.spec = write_spec(server.folder, body, {"data/de x.txt": "hallo", "data/en x.txt": "hello"})
        yield server


@pytest.fixture
def air_gap(tmp_path, monkeypatch):
    def move():
        monkeypatch.setenv("LOADSTONE_CACHE", str(tmp_path / "other-cache"))
        monkeypatch.setenv("LOADSTONE_MIRROR", str(tmp_path / "mirror"))
        monkeypatch.setenv("LOADSTONE_OFFLINE", "1")

    return move


def test_a_remote_spec_loads_from_the_mirror_alone(server, tmp_path, air_gap, monkeypatch):
    lock_spec(server.spec)
    monkeypatch.setenv("LOADSTONE_PATH", server.url())
    done = json.loads(CliRunner().invoke(main, ["mirror", "toy", str(tmp_path / "mirror"), "--json"]).stdout)
    assert (len(done["copied"]), done["unlocked"]) == (2, [])
    air_gap()
    assert [load_dataset("toy", name, split="train", locked=True)[0]["text"] for name in ("de", "en")] == [
        "hallo",
        "hello",
    ]


def test_only_what_is_missing_or_damaged_is_copied(server, tmp_path):
    lock_spec(server.spec, cache_dir=str(tmp_path / "author"))
    folder = tmp_path / "mirror"
    [german] = mirror_dataset(server.spec, folder, ["de"]).copied
    server.requests.clear()
    done = mirror_dataset(server.spec, folder, cache_dir=str(tmp_path / "empty"))
    assert (done.kept, [request.path for request in server.requests]) == ([german], ["data/en x.txt"])
    (folder / german).write_text("HALLO")
    assert mirror_dataset(server.spec, folder, params={"language": "de"}).copied == [german]
    assert (folder / german).read_text() == "hallo"


def test_wrong_bytes_are_never_copied(server, tmp_path):
    lock_spec(server.spec, cache_dir=str(tmp_path / "author"))
    (server.folder / "data/de x.txt").write_text("HALLO")
    with pytest.raises(ChecksumError):
        mirror_dataset(server.spec, tmp_path / "mirror", ["de"])
    assert not (tmp_path / "mirror").exists()


def test_unlocked_manual_and_local_files_are_named(server, tmp_path):
    body = f"builder: text\nfiles: {{a: '{server.url('toy.yaml')}', b: b.txt, c: {{url: c.txt, manual: Ask.}}}}"
    output = CliRunner().invoke(main, ["mirror", write_spec(tmp_path, body), str(tmp_path / "mirror")]).output
    assert all(words in output for words in ("Copied 1 file", "No checksum", "Skipped b.txt", "Skipped c.txt"))


def test_a_spec_without_end_needs_a_config(tmp_path, monkeypatch):
    monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
    with pytest.raises(UsageError, match="--config"):
        mirror_dataset("wikipedia", tmp_path)


def test_a_publishers_list_of_files_is_mirrored_too(server, tmp_path, air_gap):
    script = (
        "from loadstone.builders.base import Listed\n"
        "from loadstone.builders.text import TextBuilder\n"
        "class FromList(TextBuilder):\n"
        "    @classmethod\n"
        "    def list_files(cls, params, read):\n"
        "        return [Listed(name, None, None) for name in read('files.lst').decode().split()]\n"
    )
    files = {"listed.py": script, "site/files.lst": "a.txt", "site/a.txt": "listed"}
    spec = write_spec(tmp_path, f"builder: ./listed.py\nfiles: {{train: '{server.url()}'}}", files)
    mirror_dataset(spec, tmp_path / "mirror")
    air_gap()
    assert load_dataset(spec, split="train")["text"] == ["listed"]


def test_a_hub_repository_loads_from_the_mirror_alone(hub, tmp_path, air_gap):
    commit = hub.push("acme/plain", {"train.csv": "a\n1\n", "test.csv": "a\n2\n"})
    assert len(mirror_dataset("acme/plain", tmp_path / "mirror").copied) == 2
    air_gap()
    for path in f"acme/plain@{commit}", "acme/plain":
        assert load_dataset(path, split="train+test")["a"] == [1, 2]
