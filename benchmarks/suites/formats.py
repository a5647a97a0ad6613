"""Rows, batches, columns and iteration in each output format."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import pairs
from benchmarks.harness import Case

ROWS = 100_000
FORMATS = ("python", "numpy", "torch", "arrow", "pandas", "polars", "transform")
PICKS = np.random.default_rng(0).integers(0, ROWS, 3200).tolist()
BATCHES = [PICKS[at : at + 64] for at in range(0, len(PICKS), 64)]


def total(labels: Any) -> int:
    if hasattr(labels, "to_pylist"):
        labels = labels.to_pylist()
    return int(np.sum(np.asarray(labels)))


def label_sum(units: list[Any]) -> int:
    return sum(total(unit["label"]) for unit in units)


# Each job with its number of rows, and what must agree.
WORK: dict[str, tuple[Callable[[Any], Any], int, Callable[[Any], Any]]] = {
    "rows": (lambda dataset: [dataset[at] for at in PICKS[:500]], 500, label_sum),
    "scattered batches of 64": (lambda dataset: [dataset[batch] for batch in BATCHES], len(PICKS), label_sum),
    "slices of 1,000": (lambda dataset: [dataset[at : at + 1000] for at in range(0, 10_000, 1000)], 10_000, label_sum),
    "a column": (lambda dataset: dataset["label"][:], ROWS, total),
    "iteration": (lambda dataset: list(islice(dataset, 2000)), 2000, label_sum),
}


@cache
def formatted(folder: Path, kind: str, format: str) -> pairs.Pair:
    both = pairs.pair(folder, kind, ROWS)
    return pairs.Pair(
        *(each.with_transform(dict) if format == "transform" else each.with_format(format) for each in both)
    )


def cases(folder: Path) -> Iterator[Case]:
    for format in FORMATS:
        for kind in ("text", "tokens", "nested"):
            made = partial(formatted, folder, kind, format)
            for work, (run, rows, summary) in WORK.items():
                runs = {name: lambda r=run, m=made, n=name: r(getattr(m(), n)) for name in pairs.Pair._fields}
                yield Case(f"{format}: {work}, {kind}", runs, 2, summary=summary, before=made, per=rows, repeats=3)
