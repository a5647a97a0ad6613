"""`loadstone check` on a million built rows, beside ten checks of a tenth as many: linear growth gives a ratio of 1."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Case
from loadstone import load_dataset
from loadstone.authoring.check import check_spec

ROWS = 1_000_000
TENTHS = "a tenth, ten times"
SPEC = """
name: reviews
version: 1.0.0
builder: parquet
files: {data: data.parquet}
features: {id: int64, text: string, tokens: {list: int32}, label: {label: [a, b]}}
splits: {train: "data[:90%]", test: "data[89%:]"}
"""


def _built(folder: Path, rows: int) -> str:
    folder.mkdir()
    rng = np.random.default_rng(0)
    columns = {
        "id": np.arange(rows),
        "text": [f"Review {at} " + "says much the same. " * (at % 19) for at in range(rows)],
        "tokens": pa.ListArray.from_arrays(np.arange(rows + 1) * 16, rng.integers(30_000, size=rows * 16, dtype="i4")),
        "label": rng.choice(["a", "b"], rows),
    }
    pq.write_table(pa.table(columns), folder / "data.parquet")
    (spec := folder / "reviews.yaml").write_text(SPEC)
    load_dataset(str(spec))
    return str(spec)


def _leaked(spec: str) -> int:
    return sum(finding.rows or 0 for finding in check_spec(spec).findings)


def cases(folder: Path) -> Iterator[Case]:
    large, small = _built(folder / "large", ROWS), _built(folder / "small", ROWS // 10)
    runs = {"loadstone": lambda: _leaked(large), TENTHS: lambda: sum(_leaked(small) for _ in range(10))}
    yield Case("check a million rows", runs, target=0.8, rival=TENTHS, repeats=3)
