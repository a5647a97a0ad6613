"""What a load gives after its spec, script or lock was edited, and what it says of a wrong call."""

import json
import subprocess
import sys

import pytest

from loadstone import load_dataset
from loadstone.authoring.lock import lock_spec
from loadstone.errors import LoadstoneError, UsageError
from tests.support.server import Server
from tests.support.specs import write_spec

SCRIPT = """
from loadstone import Builder
{top}

class Toy(Builder):
    def read_file(self, file):
        {inside}
        yield {{"n": number()}}
"""
LISTER = """
from loadstone.builders.base import Listed
from loadstone.builders.text import TextBuilder

class Toy(TextBuilder):
    @classmethod
    def list_files(cls, params, read):
        return [Listed({!r})]
"""
SECRET = "sesame1234"


@pytest.fixture
def own_package(tmp_path, monkeypatch):
    (folder := tmp_path / "own_tools").mkdir()
    (folder / "__init__.py").touch()
    (folder / "front.py").write_text("from .back import N\n\ndef number():\n    return N\n")
    (folder / "back.py").write_text("N = 1")
    monkeypatch.syspath_prepend(tmp_path)
    yield folder
    for name in [name for name in sys.modules if name.startswith("own_tools")]:
        del sys.modules[name]


@pytest.mark.parametrize("place", ["top", "inside"])
def test_editing_a_module_that_a_script_imports_rebuilds_the_rows(tmp_path, own_package, place):
    script = SCRIPT.format(**{"top": "", "inside": "", place: "from own_tools.front import number"})
    spec = write_spec(tmp_path, "builder: ./toy.py\nfiles: {train: a.txt}", {"toy.py": script, "a.txt": "a"})
    for number in 1, 22, 1, 333:
        (own_package / "back.py").write_text(f"N = {number}")
        assert load_dataset(spec, split="train")[0] == {"n": number}
    (own_package / "back.py").write_text("N = 4444")
    program = "import loadstone; print(loadstone.load_dataset('toy.yaml', split='train')[0])"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "{'n': 4444}\n"


def test_editing_a_script_renews_its_list_of_files(tmp_path):
    with Server(tmp_path) as server:
        for name in "a", "b":
            files = {"toy.py": LISTER.format(f"{name}.txt"), f"{name}.txt": name}
            spec = write_spec(tmp_path, f"builder: ./toy.py\nfiles:\n  train: {server.url()}", files)
            assert list(load_dataset(spec, split="train")) == [{"text": name}]


@pytest.mark.parametrize("features", ["", "features: {n: int8}"])
def test_locked_covers_the_files_that_settle_the_types(tmp_path, features):
    body = f"builder: csv\nfiles: {{a: a.csv, b: b.csv}}\nsplits: {{train: a, test: b}}\n{features}"
    spec = write_spec(tmp_path, body, {"a.csv": "n\n1\n", "b.csv": "n\n2\n"})
    lock_spec(spec)
    lock = json.loads((path := tmp_path / "toy.lock.json").read_text())
    del lock["files"]["b.csv"]
    path.write_text(json.dumps(lock))
    with pytest.raises(UsageError, match=r"no lock has a checksum for .*b\.csv"):
        load_dataset(spec, split="test" if features else "train", locked=True)
    if features:
        assert list(load_dataset(spec, split="train", locked=True)) == [{"n": 1}]


@pytest.mark.parametrize(
    ("entry", "url"),
    [
        ("http://me:{secret}@{host}", "${site.part}/a.csv"),
        ("me:{secret}@", "http://${site.part}{host}/a.csv"),
        ("?key={secret}", "http://{host}/a.csv${site.part}"),
        ("http://{host}", "${site.part}/a.csv?{secret}"),
    ],
)
def test_a_login_that_a_template_completes_is_not_cached(tmp_path, cache_dir, entry, url):
    with Server(tmp_path) as server:
        body = f"""
            builder: csv
            params:
              site: {{choices: [one], tables: {{part: {{one: "{entry}"}}}}}}
            files:
              train: {url}
        """.replace("{secret}", SECRET).replace("{host}", f"127.0.0.1:{server.server_port}")
        assert list(load_dataset(write_spec(tmp_path, body, {"a.csv": "n\n1\n"}), "one", split="train")) == [{"n": 1}]
    assert not any(SECRET.encode() in path.read_bytes() for path in cache_dir.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        (f"http://me:{SECRET}@127.0.0.1/toy.yaml", {}, "URL of its folder in LOADSTONE_PATH"),
        (f"http://127.0.0.1/toy.yaml?key={SECRET}", {}, "URL of its folder in LOADSTONE_PATH"),
        (f"http://me:{SECRET}@127.0.0.1/toy.yaml", {"data_files": "a.csv"}, "data_files goes with a format"),
        ("csv", {"data_files": [f"http://me:{SECRET}@127.0.0.1/a.csv", 3]}, "must be a path"),
        ("demo", {"storage_options": SECRET}, "must be a dict"),
        ("csv", {"data_files": "http://127.0.0.1/a.csv", "storage_options": {"headers": SECRET}}, "must be a dict"),
        (["a.csv"], {}, "not by a list"),
        ("demo", {"split": 0.8}, "split must be text"),
        ("demo", {"split": "valid", "token": SECRET}, 'For example: load_dataset.*split="validation"'),
        ("demo", {"name": "train"}, "'train' is a split"),
        ("demo", {"stream": True}, "Did you mean 'streaming'"),
        (f"https:/me:{SECRET}@127.0.0.1/a.csv", {}, "must start with https://"),
        (f"http//127.0.0.1/a.csv?key={SECRET}", {}, "must start with https://"),
        (f" http://me:{SECRET}@127.0.0.1/a.csv", {}, "must start with https://"),
        (f"me:{SECRET}@127.0.0.1/a.csv", {}, "127.0.0.1/a.csv does not exist"),
        (f"https:/me:{SECRET}@127.0.0.1/toy.yaml", {}, "There is no spec"),
        (f"https:/me:{SECRET}@127.0.0.1/toy", {}, "There is no dataset"),
        (f"http://127.0.0.1/toy.yaml#{SECRET}", {}, "URL of its folder in LOADSTONE_PATH"),
    ],
)
def test_a_wrong_call_is_explained_without_its_secrets(path, options, message):
    with pytest.raises(LoadstoneError, match=message) as caught:
        load_dataset(path, **options)
    assert SECRET not in str(caught.value)


def test_an_unknown_split_gets_a_call_that_works(tmp_path):
    (tmp_path / "a.txt").write_text("x|1\n")
    with pytest.raises(LoadstoneError) as caught:
        load_dataset("csv", data_files={"test": tmp_path / "a.txt"}, names=["a", "b"], sep="|", split="tst")
    assert list(eval(str(caught.value).partition("For example: ")[2])) == [{"a": "x", "b": 1}]


def test_a_file_has_one_name_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "real" / "inner").mkdir(parents=True)
    (file := tmp_path / "real" / "a.txt").write_text("x")
    (tmp_path / "link").symlink_to(tmp_path / "real" / "inner")
    monkeypatch.chdir(tmp_path / "real" / "inner")
    for path in ("../a.txt", "../../link/../a.txt", "../*.txt", ".."):
        assert list(load_dataset(path, split="train").info.download_checksums) == [str(file)]
