"""Cold loads of Parquet, from the file to the committed cache."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from benchmarks.harness import Case
from benchmarks.loading import SIZES, cold_load, long_text, tables

BESIDE = {"polars": pl.scan_parquet, "duckdb": "read_parquet"}


def cases(folder: Path) -> Iterator[Case]:
    for name, make in tables():
        path = folder / f"{name}.parquet"
        yield cold_load(name, "parquet", path, lambda path, make=make: pq.write_table(make(), path), target=2, **BESIDE)
        path.unlink(missing_ok=True)

    def in_small_groups(path: Path) -> None:
        pq.write_table(long_text(SIZES["200 MB"]), path, row_group_size=1000)

    name = "long text in 100 row groups, 200 MB"
    yield cold_load(name, "parquet", folder / "groups.parquet", in_small_groups, target=2, **BESIDE)
