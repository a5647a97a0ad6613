"""CSV files, from the file to a committed cache."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import Case
from benchmarks.loading import SIZES, cold_load, long_text, tables


def paragraphs(size: int) -> pa.Table:
    """Long text with line breaks inside its quotes."""
    table = long_text(size)
    return table.set_column(2, "text", pc.replace_substring(table["text"], " so, ", "\n"))


def wide(size: int) -> pa.Table:
    """1,000 columns of small integers, as images are saved."""
    values = np.random.default_rng(4).integers(0, 256, (1000, size // 8000))
    return pa.table({f"pixel{index}": column for index, column in enumerate(values)})


def sparse(size: int) -> pa.Table:
    """An id and 20 measurements, of which four in five are missing."""
    random, rows = np.random.default_rng(5), size // 168
    values = random.normal(size=(20, rows)).round(3)
    columns = {f"m{index}": pa.array(column, mask=random.random(rows) < 0.8) for index, column in enumerate(values)}
    return pa.table({"id": np.arange(rows), **columns})


def cases(folder: Path) -> Iterator[Case]:
    shapes = {"quoted line breaks": paragraphs, "1,000 columns": wide, "mostly nulls": sparse}
    others = [(f"{shape}, 200 MB", partial(make, SIZES["200 MB"])) for shape, make in shapes.items()]
    for index, (name, make) in enumerate([*tables("long text", "narrow numbers"), *others]):
        path, write = folder / f"{index}.csv", partial(_write, make)
        yield cold_load(f"CSV, {name}", "csv", path, write, target=2, polars=pl.scan_csv, duckdb="read_csv")
        path.unlink(missing_ok=True)


def _write(make: Callable[[], pa.Table], path: Path) -> None:
    pl.from_arrow(make()).write_csv(path)
