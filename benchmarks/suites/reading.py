"""Opening a cached dataset, and reading its rows."""

import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Case
from benchmarks.pairs import KINDS, SIZES, files, pair, side_by_side

LOOKUPS = 20_000
# `datasets` would take a minute over a million rows, so it is this many of them that each library walks.
WALKED = 100_000
FIRST_ROW = """
import sys, {0}
print({0}.load_dataset("parquet", data_files=sys.argv[1:], split="train")[-1])
"""


@cache
def frame(folder: Path, kind: str, rows: int) -> Any:
    import polars

    return polars.read_parquet(files(folder, kind, rows)).rechunk()


def first_row(library: str, folder: Path, rows: int) -> bytes:
    return subprocess.check_output([sys.executable, "-c", FIRST_ROW.format(library), *files(folder, "text", rows)])


def walk(items: Any) -> Any:
    return deque(items, 1)[0]


def cases(folder: Path) -> Iterator[Case]:
    for rows in SIZES:
        runs = {library: partial(first_row, library, folder, rows) for library in ("loadstone", "datasets")}
        yield Case(f"new process to a cached row, {rows:,} rows", runs, 5, before=partial(pair, folder, "text", rows))
    for rows in SIZES:
        for kind in KINDS:
            yield from reads(folder, kind, rows)


def reads(folder: Path, kind: str, rows: int) -> Iterator[Case]:
    both = partial(side_by_side, folder, kind, rows)
    picks, walked = np.random.default_rng(0).integers(0, rows, LOOKUPS).tolist(), min(rows, WALKED)

    def polars_rows() -> Any:
        row = frame(folder, kind, rows).row
        return walk(row(at, named=True) for at in picks)

    lookups = both("random ds[i]", lambda ds: walk(map(ds.__getitem__, picks)), 10, per=LOOKUPS)
    lookups.runs["Polars"] = polars_rows
    yield lookups
    walking = both("iterating rows", lambda ds: walk(ds.take(walked)), 20, per=walked)
    walking.runs["Polars"] = lambda: walk(frame(folder, kind, rows).head(walked).iter_rows(named=True))
    yield walking
    yield both("iterating after a shuffle", lambda ds: walk(ds.take(walked)), 20, shuffled=True, per=walked)
    yield both("iter(1000)", lambda ds: walk(ds.take(walked).iter(1000)), 2, per=walked)
    yield both("ds[list of 64]", lambda ds: walk(ds[picks[at : at + 64]] for at in range(0, 6400, 64)), 2, per=100)
    yield both("list(ds[column])", lambda ds: list(ds.take(walked)["label"]), 2, per=walked)
