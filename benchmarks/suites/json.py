"""Cold loads of JSON, from the file to the committed cache."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa
from isal import igzip

from benchmarks.harness import Case
from benchmarks.loading import cold_load, tables


def write_lines(make: Callable[[], pa.Table], path: Path) -> None:
    with (igzip.open if path.suffix == ".gz" else open)(path, "wb") as file:
        pl.from_arrow(make()).write_ndjson(file)


def write_array(make: Callable[[], pa.Table], path: Path) -> None:
    pl.from_arrow(make()).write_json(path)


LAYOUTS = [
    ("JSON Lines", "jsonl", write_lines, 2.5, pl.scan_ndjson),
    ("gzipped JSON Lines", "jsonl.gz", write_lines, 2, pl.scan_ndjson),
    ("JSON array", "json", write_array, 2, pl.read_json),
]


def cases(folder: Path) -> Iterator[Case]:
    for layout, suffix, write, target, polars in LAYOUTS:
        for name, make in tables():
            path, name = folder / f"data.{suffix}", f"{layout}, {name}"
            yield cold_load(name, "json", path, partial(write, make), target=target, polars=polars, duckdb="read_json")
            path.unlink(missing_ok=True)
