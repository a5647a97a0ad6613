"""Saving, opening and exporting. Loadstone flushes what it writes, and `datasets` does not."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import polars as pl

import loadstone
from benchmarks.harness import Case
from benchmarks.pairs import KINDS, pair

SIZES = (10_000, 100_000)
LIBRARIES = {"loadstone": loadstone, "datasets": datasets}
READERS = {
    "save_to_disk": lambda path: datasets.load_from_disk(path).with_format("arrow")["id"][:],
    "to_parquet": lambda path: pl.read_parquet(path, columns=["id"])["id"],
    "to_json": lambda path: pl.read_ndjson(path, schema={"id": pl.Int64})["id"],
    "to_csv": lambda path: pl.read_csv(path, columns=["id"])["id"],
}
CONVERSIONS = {
    "to_list": lambda rows: rows[::100],
    "to_dict": lambda columns: {name: values[::100] for name, values in columns.items()},
    "to_pandas": lambda frame: list(frame["id"]),
    "to_polars": lambda frame: frame[::100].to_dicts(),
}


def written(dataset: Any, verb: str, path: Path) -> Path:
    getattr(dataset, verb)(path)
    return path


def first_row(library: Any, path: Path) -> Any:
    return library.load_from_disk(path)[0]


def cases(folder: Path) -> Iterator[Case]:
    out = folder / "exported"

    def empty() -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()

    for rows in SIZES:
        for kind in KINDS:
            fresh = pair(folder, kind, rows)._asdict()
            for order, both in {"": fresh, ", shuffled": {n: d.shuffle(seed=0) for n, d in fresh.items()}}.items():
                for verb, read in READERS.items():
                    yield Case(
                        f"{verb}, {rows:,} rows of {kind}{order}",
                        {name: partial(written, dataset, verb, out / name) for name, dataset in both.items()},
                        10 if order and verb == "save_to_disk" else 2,
                        summary=lambda path, read=read: pl.Series(read(path)).to_list(),
                        before=empty,
                    )
                for verb, summary in CONVERSIONS.items():
                    runs = {name: getattr(dataset, verb) for name, dataset in both.items()}
                    yield Case(f"{verb}, {rows:,} rows of {kind}{order}", runs, 2, summary=summary)
            saved = {name: written(d, "save_to_disk", folder / f"saved-{name}") for name, d in fresh.items()}
            for whose, paths in {"own": saved, "datasets'": dict.fromkeys(saved, saved["datasets"])}.items():
                runs = {name: partial(first_row, LIBRARIES[name], path) for name, path in paths.items()}
                yield Case(f"load_from_disk, {rows:,} rows of {kind}, {whose} folder", runs, 2)
            for path in saved.values():
                shutil.rmtree(path)
