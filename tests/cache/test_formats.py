"""Every version opens what each earlier format wrote."""

import json
import re
import shutil

import pytest

from loadstone import Dataset, cache, load_dataset, load_from_disk
from loadstone.dataset.saved import layout
from loadstone.dataset.views.view import View
from loadstone.errors import DataError
from loadstone.store import records
from loadstone.store.cache import Cache
from loadstone.store.entries import open_entry
from tests.cache.make_fixtures import FEATURES, FOLDER, MORE, ROWS, SPEC, make
from tests.support.caches import prune_all


def check_cache(fixture, cache_dir, tmp_path):
    shutil.copytree(fixture, cache_dir, dirs_exist_ok=True)
    assert not cache.verify().problems
    items = cache.ls().items
    assert sorted((item.kind, item.name, item.rows) for item in items if item.kind != "pin") == [
        ("download", "a.jsonl", None),
        ("download", "b.jsonl", None),
        ("load", "sample/default:train", 6),
        ("map", "double", 6),
    ]

    def opened(kind):
        entry = open_entry(Cache.at(), next(item.id for item in items if item.kind == kind))
        return Dataset(View.of(entry.features, entry.mapped(Cache.at())))

    assert (list(opened("load")), opened("load").features) == (ROWS, FEATURES)
    assert opened("map")["twice"] == [0, 2, 4, 6, 8, 10]
    # A later version may have other keys. It must then build from these downloads, for there is no other source.
    (tmp_path / "sample.yaml").write_text(SPEC)
    assert list(load_dataset(str(tmp_path / "sample.yaml"), split="train")) == ROWS
    prune_all()
    assert not list(cache_dir.rglob("*.arrow"))


def check_saved(fixture):
    splits = load_from_disk(fixture)
    rows = [row | {name: values[at] for name, values in MORE.items()} for at, row in enumerate(ROWS)]
    assert {name: list(split) for name, split in splits.items()} == {"train": rows, "test": [rows[5], rows[0]]}
    assert (splits["train"].features["label"], splits["train"].info.dataset_name) == (FEATURES["label"], "sample")


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("LOADSTONE_OFFLINE", "1")


@pytest.mark.parametrize("version", range(1, records.FORMAT + 1))
def test_a_cache_of_each_format_opens(version, cache_dir, tmp_path):
    check_cache(FOLDER / f"cache-{version}", cache_dir, tmp_path)


@pytest.mark.parametrize("version", range(1, layout.FORMAT + 1))
def test_a_saved_dataset_of_each_format_opens(version):
    check_saved(FOLDER / f"saved-{version}")


def test_the_script_makes_such_fixtures_with_no_trace_of_its_machine(cache_dir, tmp_path):
    make(made := tmp_path / "made")
    check_cache(made / f"cache-{records.FORMAT}", cache_dir, tmp_path)
    check_saved(made / f"saved-{layout.FORMAT}")
    for path in [*made.rglob("*.json"), *FOLDER.rglob("*.json")]:
        assert not re.search(r'"(/|[A-Z]:\\)|"boot":"', path.read_text(encoding="utf-8")), path


def test_a_dataset_saved_in_a_newer_format_is_refused(tmp_path):
    folder = shutil.copytree(FOLDER / "saved-1/train", tmp_path / "newer")
    state = json.loads((folder / "state.json").read_text())
    state["_loadstone"]["format"] = layout.FORMAT + 1
    (folder / "state.json").write_text(json.dumps(state))
    with pytest.raises(DataError, match="Upgrade Loadstone"):
        load_from_disk(folder)
