"""Huge files, huge records and many files. Each case checks its rows, and fails if it takes too much heap."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import loadstone
from benchmarks.capped import MB, load_capped
from benchmarks.harness import Case
from benchmarks.loading import long_text

HEAP = 500 * MB


@cache
def unit() -> pa.Table:
    """Files are copies of this, so that any row of theirs is known."""
    return long_text(26 * MB)


def repeated(path: Path, head: bytes, item: bytes, between: bytes, tail: bytes, copies: int) -> None:
    with path.open("wb") as file:
        file.writelines([head, item, *[between, item] * (copies - 1), tail])


def write_lines(path: Path, copies: int) -> None:
    repeated(path, b"", pl.from_arrow(unit()).write_ndjson().encode(), b"", b"", copies)


def write_array(path: Path, copies: int) -> None:
    repeated(path, b"[", pl.from_arrow(unit()).write_json().encode()[1:-1], b",", b"]", copies)


def write_csv(path: Path, copies: int) -> None:
    header, _, rows = pl.from_arrow(unit()).write_csv().encode().partition(b"\n")
    repeated(path, header + b"\n", rows, b"", b"", copies)


def write_one_row_group(path: Path, copies: int) -> None:
    pq.write_table(pa.concat_tables([unit()] * copies), path, row_group_size=copies * len(unit()))


FORMATS = {
    "JSON Lines": ("json", write_lines),
    "a JSON array": ("json", write_array),
    "CSV": ("csv", write_csv),
    "Parquet in one row group": ("parquet", write_one_row_group),
}


def loaded(builder: str, path: Path, cap: int) -> Callable[[], Any]:
    """Load under the cap, and give what opens the result."""
    arguments = {"path": builder, "data_files": path, "split": "train", "cache_dir": path.parent / "cache"}
    print(f"{path.name}: {load_capped(cap, **arguments) // MB} MB of heap", file=sys.stderr)
    return partial(loadstone.load_dataset, **arguments)


def growth(name: str, builder: str, write: Callable[[Path, int], None], folder: Path) -> Case:
    """A file whose text column passes 2 GiB, beside ten loads of a tenth of it."""
    paths = {copies: folder / f"{name}, {copies} copies" for copies in (10, 100)}

    def before() -> None:
        for copies, path in paths.items():
            if not path.exists():
                write(path, copies)
        shutil.rmtree(folder / "cache", ignore_errors=True)
        os.sync()

    def tenths() -> None:
        for _ in range(10):
            shutil.rmtree(folder / "cache", ignore_errors=True)
            loaded(builder, paths[10], HEAP)

    def check(opener: Callable[[], Any]) -> None:
        dataset, rows = opener(), unit().to_pylist()
        assert 100 * unit()["text"].nbytes > 2**31
        assert len(dataset) == 100 * len(rows)
        assert all(dataset[at] == rows[at % len(rows)] for at in map(int, np.linspace(0, len(dataset) - 1, 5000)))

    runs = {"loadstone": partial(loaded, builder, paths[100], HEAP), "ten tenths": tenths}
    return Case(f"{name}, 2 GB", runs, 1, "ten tenths", check, compared=(), before=before, repeats=1)


RECORDS = {
    "text": (b'"', json.dumps('a "line" é\n' * 1000)[1:-1].encode(), b"", b'"'),
    "digits": (b"[", ",".join("0123456789" * 100).encode(), b",", b"]"),
    "masks": (b"[", b'{"mask":[' + b",".join([b"0", b"1"] * 500) + b"]}", b",", b"]"),
    "objects": (
        b"[",
        json.dumps([{"role": "user", "text": f"turn {n}"} for n in range(99)])[1:-1].encode(),
        b",",
        b"]",
    ),
}


def one_record(name: str, folder: Path) -> Case:
    """A record of 200 MB, beside the standard library's parse of it, which writes nothing."""
    (head, item, between, tail), path = RECORDS[name], folder / f"one record of {name}"

    def before() -> None:
        repeated(path, b'{"value": ' + head, item, between, tail + b"}\n", 200 * MB // len(item))
        shutil.rmtree(folder / "cache", ignore_errors=True)

    def summary(result: Any) -> Any:
        value = (result()[0] if callable(result) else result)["value"]
        return len(value), value[::10_007]

    runs = {
        "loadstone": partial(loaded, "json", path, HEAP + 4 * 200 * MB),
        "json.loads": lambda: json.loads(path.read_bytes()),
    }
    return Case(f"one record of {name}, 200 MB", runs, None, "json.loads", summary, before=before, repeats=1)


def many_files(builder: str, warm: bool, folder: Path) -> Case:
    def load(library: Any) -> Any:
        files, cache = str(folder / f"*.{builder}"), str(folder / "cache")
        return library.load_dataset(builder, data_files=files, split="train", cache_dir=cache)

    def before() -> None:
        if not (folder / f"00000.{builder}").exists():
            write = {"json": pl.DataFrame.write_ndjson, "csv": pl.DataFrame.write_csv}.get(builder)
            rows = pl.from_arrow(long_text(100 * MB)).with_columns(pl.col("text").str.head(200), title=pl.lit("title"))
            for number, few in enumerate(rows.iter_slices(5)):
                (write or pl.DataFrame.write_parquet)(few, folder / f"{number:05}.{builder}")
        if not warm:
            shutil.rmtree(folder / "cache", ignore_errors=True)
        elif not (folder / "cache").exists():
            load(loadstone), load(datasets)

    runs = {"loadstone": partial(load, loadstone), "datasets": partial(load, datasets)}
    name = f"10,000 small {builder} files, {'warm' if warm else 'cold'}"
    return Case(name, runs, 2, summary=list, before=before, repeats=3)


def cases(folder: Path) -> Iterator[Case]:
    makers = [
        *(partial(growth, name, *how) for name, how in FORMATS.items()),
        *(partial(one_record, name) for name in RECORDS),
        *(partial(many_files, builder, warm) for builder in ("json", "csv", "parquet") for warm in (False, True)),
    ]
    for make in makers:
        (scratch := folder / "case").mkdir()
        yield make(scratch)
        shutil.rmtree(scratch)
