import hashlib
import json

import pytest

from loadstone import load_dataset, load_dataset_builder
from loadstone.authoring.lock import lock_spec
from loadstone.authoring.validate import validate_spec
from loadstone.errors import ChecksumError, SpecError, UsageError
from tests.support.server import Server
from tests.support.specs import write_spec


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as server:
        yield server


@pytest.fixture
def spec(tmp_path, server):
    body = f"""
        params: {{language: {{choices: [de, en]}}}}
        builder: text
        files:
          train: ["{server.url("${language}.txt")}", beside.txt]
        splits: {{train: "train[1:]"}}
    """
    return write_spec(tmp_path, body, {"de.txt": "ja\nnein\n", "en.txt": "yes\n", "beside.txt": "ok\n"})


def entry(content):
    return {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}


def replace_in(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_lock_has_each_files_hash_and_each_parts_rows(spec, server, tmp_path):
    lock_spec(spec)
    text = (tmp_path / "toy.lock.json").read_text()
    files = {server.url("de.txt"): entry(b"ja\nnein\n"), server.url("en.txt"): entry(b"yes\n")}
    assert json.loads(text) == {
        "format": 1,
        "version": "1.0.0",
        "files": files | {"beside.txt": entry(b"ok\n")},
        "rows": {"de": {"train": [2, 1]}, "en": {"train": [1, 1]}},
    }
    lock_spec(spec)
    assert (tmp_path / "toy.lock.json").read_text() == text
    server.stop()
    assert load_dataset_builder(spec, "de", cache_dir=tmp_path / "empty").info.splits["train"].num_examples == 2


def test_locked_refuses_the_configs_that_are_not_yet_locked(spec):
    lock_spec(spec, ["de"])
    assert len(load_dataset(spec, "de", split="train", locked=True)) == 2
    with pytest.raises(UsageError, match=r"no lock has a checksum for .*en\.txt"):
        load_dataset(spec, "en", locked=True)
    assert set(lock_spec(spec, params={"language": "en"}).rows) == {"de", "en"}


@pytest.mark.parametrize("name", ["de.txt", "beside.txt"])
def test_changed_bytes_need_a_new_version(spec, tmp_path, name):
    lock_spec(spec)
    (tmp_path / name).write_text("new\nnew\n")
    with pytest.raises(ChecksumError, match=entry(b"new\nnew\n")["sha256"]):
        load_dataset(spec, "de", download_mode="force_redownload", verification_mode="no_checks")
    with pytest.raises(ChecksumError, match="raise the version"):
        lock_spec(spec)
    replace_in(tmp_path / "toy.yaml", "1.0.0", "1.1.0")
    assert "Run `loadstone lock`" in validate_spec(spec)[0].message
    lock_spec(spec)
    assert validate_spec(spec) == []
    assert "new" in load_dataset(spec, "de", split="train", locked=True)["text"]


def test_changed_rows_need_a_new_version(spec, tmp_path):
    lock_spec(spec)
    replace_in(tmp_path / "toy.yaml", "builder: text", "builder: text\noptions: {sample_by: document}")
    with pytest.raises(ChecksumError, match="rows"):
        load_dataset(spec, "de")
    with pytest.raises(ChecksumError, match="had 3 rows and now has 2"):
        lock_spec(spec)


def test_the_same_bytes_may_move(spec, server, tmp_path):
    lock_spec(spec)
    replace_in(tmp_path / "toy.yaml", "${language}.txt", "${language}.txt?moved")
    assert server.url("de.txt?moved") in lock_spec(spec).files


def test_a_lock_holds_no_password(spec, tmp_path):
    replace_in(tmp_path / "toy.yaml", "http://", "http://me:hunter2@")
    lock_spec(spec)
    assert "hunter2" not in (tmp_path / "toy.lock.json").read_text()
    assert len(load_dataset(spec, "de", split="train", locked=True)) == 2


def test_aligned_languages_share_one_count(tmp_path):
    body = """
        params: {pair: {type: language_pair, languages: [a, b, c]}}
        builder: parallel_text
        options: {languages: ["${pair.first}", "${pair.second}"]}
        files: {test: ["${pair.first}", "${pair.second}"]}
    """
    spec = write_spec(tmp_path, body, dict.fromkeys("abc", "1\n2\n"))
    assert lock_spec(spec).rows == {"*": {"test": 2}}
    assert load_dataset_builder(spec, "c-b").info.splits["test"].num_examples == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"files"', "<<<<<<< HEAD", r"toy\.lock\.json:4:3: The lock is damaged"),
        ('"sha256": "', '"sha256": "../', "must have a sha256"),
        ("[2, 1]", "[2, -1]", "must be a count"),
        ("[2, 1]", "[2, 1, 1]", "has 3 parts"),
        ('"format": 1', '"format": 2', "Upgrade"),
    ],
)
def test_a_damaged_lock_is_never_ignored(spec, tmp_path, old, new, message):
    lock_spec(spec)
    replace_in(tmp_path / "toy.lock.json", old, new)
    with pytest.raises(SpecError, match=message):
        load_dataset(spec, "de")
