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


def pixels(size: int) -> pa.Table:
    """A wide table, as images are saved: 784 columns of small integers."""
    values = np.random.default_rng(4).integers(0, 256, (784, size // 8 // 784))
    return pa.table({f"pixel{index}": column for index, column in enumerate(values)})


def cases(folder: Path) -> Iterator[Case]:
    large = SIZES["200 MB"]
    others = {
        "text with line breaks, 200 MB": partial(paragraphs, large),
        "784 columns, 200 MB": partial(pixels, large),
    }
    for index, (name, make) in enumerate([*tables("long text", "narrow numbers"), *others.items()]):
        path, write = folder / f"{index}.csv", partial(_write, make)
        yield cold_load(f"CSV, {name}", "csv", path, write, target=2, polars=pl.scan_csv, duckdb="read_csv")


def _write(make: Callable[[], pa.Table], path: Path) -> None:
    pl.from_arrow(make()).write_csv(path)
