"""What decides a function's results from outside its own code and values."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from loadstone import Dataset
from loadstone.dataset.fingerprint import fingerprint


def cached(**columns):
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    return Dataset.from_generator(lambda: iter(rows))


def is_reused(dataset, function, **options):
    def manifests():
        return {path: path.stat().st_ino for path in Path(dataset._cache.path("entries")).iterdir()}

    dataset.map(function, **options)
    before = manifests()
    dataset.map(function, **options)
    return manifests() == before


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda row: {"text": Path(row["path"]).read_text()}, {}),
        (lambda row: {"text": Path(row["pages"][0]["file"]).read_text()}, {}),
        (lambda batch: {"text": [Path(path).read_text() for path in batch["path"]]}, {"batched": True}),
        (lambda path: {"text": Path(path).read_text()}, {"input_columns": "path"}),
    ],
)
def test_files_that_the_rows_name(tmp_path, function, options):
    files = [tmp_path / f"{at}.txt" for at in range(50)]
    for file in files:
        file.write_text("old")
    dataset = cached(path=list(map(str, files)), pages=[[{"file": str(file)}] for file in files])
    assert is_reused(dataset, function, **options)
    files[-1].write_text("newer")
    assert dataset.map(function, **options)["text"] == ["old"] * 49 + ["newer"]


def test_a_filter_on_files_that_exist(tmp_path):
    (tmp_path / "a.png").touch()
    dataset = cached(path=[str(tmp_path / "a.png"), str(tmp_path / "b.png")])
    for expected in (1, 2):
        assert len(dataset.filter(lambda row: os.path.exists(row["path"]))) == expected
        (tmp_path / "b.png").touch()


@pytest.mark.parametrize(
    "path",
    ["f'{row}.txt'", "row + '_words.txt'", "Path(__file__).parent.parent / 'en_words.txt'"],
)
def test_files_whose_names_are_put_together(tmp_path, monkeypatch, path):
    (tmp_path / "code").mkdir()
    monkeypatch.chdir(tmp_path / "code" if "__file__" in path else tmp_path)
    function = eval(f"lambda row: open({path}).read()", {"Path": Path, "__file__": str(tmp_path / "code" / "a.py")})
    seen = set()
    for text in ("old", "new", "old"):
        (tmp_path / "en_words.txt").write_text(text)
        seen.add(fingerprint(function))
    assert len(seen - {None}) == 2


@pytest.mark.parametrize("num_proc", [None, 2])
def test_chance_inside_a_library(num_proc):
    dataset, pool = cached(n=range(4)), pd.Series(range(10_000))
    assert not is_reused(dataset, lambda _: {"drawn": pool.sample().item()}, num_proc=num_proc)
    assert is_reused(dataset, lambda _: {"drawn": pool.sample(random_state=1).item()}, num_proc=num_proc)
    assert is_reused(dataset, lambda _: {"drawn": pool.sample().item()}, new_fingerprint="drawn once")


def test_dropout():
    import torch

    dataset, layer, ones = cached(n=range(2)), torch.nn.Dropout(), torch.ones(8)
    assert not is_reused(dataset, lambda _: {"out": layer(ones)})
    layer.eval()
    assert is_reused(dataset, lambda _: {"out": layer(ones)})


class Scaler:
    factor = 1

    def __getstate__(self):
        return {}

    def __call__(self, row):
        return {"n": row["n"] * self.factor}


def test_attributes_that_are_left_out_of_a_pickle():
    dataset, scaler = cached(n=[1]), Scaler()
    for scaler.factor in (2, 3):
        assert dataset.map(scaler)["n"] == [scaler.factor]


def test_the_hash_seed_and_the_time_zone_count_where_they_are_used():
    script = """
from datetime import datetime
from loadstone.dataset.fingerprint import fingerprint
print(fingerprint(lambda text: hash(text) % 10), fingerprint(lambda seconds: datetime.fromtimestamp(seconds)))
"""
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | settings).split()
        for settings in ({"PYTHONHASHSEED": "1", "TZ": "UTC0"}, {"PYTHONHASHSEED": "2", "TZ": "JST-9"})
    )
    assert len({*first, *second}) == 4


def test_a_function_may_fill_the_same_objects_again():
    dataset, out, items, array = Dataset.from_dict({"n": range(300)}), {}, [], np.zeros(2, int)

    def of_row(row):
        out["copy"] = row["n"]
        return out

    def of_batch(batch):
        items[:] = array[:] = batch["n"]
        batch["assigned"] = items
        return {"copy": items, "array": array}

    assert dataset.map(of_row)["copy"] == list(range(300))
    result = dataset.map(of_batch, batched=True, batch_size=2)
    assert result[:] == {name: list(range(300)) for name in ("n", "assigned", "copy", "array")}


def test_a_filter_may_take_its_row_for_a_dict():
    dataset = Dataset.from_dict({"n": [1, 2], "word": ["a", "b"]})
    assert dataset.filter(lambda row: isinstance(row, dict) and row["n"] > 1)["n"] == [2]
    assert dataset.filter(lambda row: row["n"] and '"word": "a"' in json.dumps(row, sort_keys=True))["n"] == [1]
