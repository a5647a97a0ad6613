"""Write a small cache and a saved dataset in today's formats, which every later version must open.

    python -m tests.cache.make_fixtures

Run it after raising a format's number. It leaves the fixtures that exist: those of a released format must never change.
"""

import datetime
import decimal
import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import loadstone
from loadstone.dataset.saved import layout
from loadstone.store import files, records
from loadstone.store.cache import Cache
from loadstone.store.entries import open_entry

FOLDER = Path(__file__).parent / "formats"
FEATURES = loadstone.Features(
    {
        "n": loadstone.Value("int32"),
        "text": loadstone.Value("string"),
        "label": loadstone.ClassLabel(names=["even", "odd"]),
        "scores": loadstone.List(loadstone.Value("float64")),
        "place": {"x": loadstone.Value("int64"), "open": loadstone.Value("bool")},
    }
)
SPEC = """\
name: sample
version: 1.0.0
builder: json
files:
  train: [https://example.org/sample/a.jsonl, https://example.org/sample/b.jsonl]
features:
  n: int32
  text: string
  label: {label: {0: even, 1: odd}}
  scores: {list: float64}
  place: {struct: {x: int64, open: bool}}
"""
ROWS = [
    {
        "n": n,
        "text": None if n == 3 else f"row {n} é字",
        "label": n % 2,
        "scores": [n / 4] * (n % 3),
        "place": {"x": -n, "open": n > 2},
    }
    for n in range(6)
]
MORE = {
    "day": [datetime.date(2020, 2, 24 + n) for n in range(6)],
    "price": [decimal.Decimal(n) / 4 for n in range(6)],
    "raw": [bytes([n, 255]) for n in range(6)],
}


def make_cache(target, scratch):
    (site := scratch / "mirror/example.org/sample").mkdir(parents=True)
    for name, rows in (("a", ROWS[:4]), ("b", ROWS[4:])):
        (site / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (scratch / "sample.yaml").write_text(SPEC)
    settings = {"CACHE": scratch / "cache", "MIRROR": scratch / "mirror", "OFFLINE": 1}
    with mock.patch.dict(os.environ, {f"LOADSTONE_{name}": str(value) for name, value in settings.items()}):
        dataset = loadstone.load_dataset(str(scratch / "sample.yaml"), split="train")
        dataset.map(lambda row: {"twice": 2 * row["n"]}, desc="double")
    with mock.patch.object(files, "WRITEBACK_SECONDS", 0):  # So that no manifest keeps this machine's boot id.
        for manifest in list((scratch / "cache/entries").iterdir()):
            open_entry(Cache.at(scratch / "cache"), manifest.stem)
    for shelf in ("arrow", "downloads", "entries", "pins"):
        shutil.copytree(scratch / "cache" / shelf, target / shelf)
    return dataset


def make_saved(target, dataset):
    for name, values in MORE.items():
        dataset = dataset.add_column(name, values)
    splits = {"train": dataset, "test": dataset.select([5, 0])}
    loadstone.DatasetDict(splits).save_to_disk(target, num_shards={"train": 2, "test": 1})


def make(folder):
    """Write the fixtures that `folder` lacks."""
    with tempfile.TemporaryDirectory() as name:
        cache, saved = Path(name, f"cache-{records.FORMAT}"), Path(name, f"saved-{layout.FORMAT}")
        make_saved(saved, make_cache(cache, Path(name)))
        for made in (cache, saved):
            if not (folder / made.name).exists():
                shutil.copytree(made, folder / made.name)


if __name__ == "__main__":
    make(FOLDER)
