"""The same seeded rows, in several files, cached under both libraries."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Case
from benchmarks.loading import _lists, _prose, _with_nulls, _words, nested_records

FILES = 4
SIZES = (10_000, 1_000_000)


def _labelled(random: np.random.Generator, rows: int) -> dict[str, Any]:
    return {"id": np.arange(rows), "label": random.integers(0, 10, rows)}


def text(rows: int) -> pa.Table:
    """Passages of about 300 bytes, with text that is not ASCII, nulls and short lists."""
    random = np.random.default_rng(4)
    columns = {
        "text": _prose(random, rows, 80),
        "score": _with_nulls(random, random.random(rows)),
        "tags": _lists(random, rows, 4, lambda count: _words(random, count)),
    }
    return pa.table(_labelled(random, rows) | columns)


def tokens(rows: int) -> pa.Table:
    """Ragged lists of 8 to 128 token ids."""
    random = np.random.default_rng(5)
    ids = _lists(random, rows, 128, lambda count: pa.array(random.integers(0, 30_000, count, np.int32)), shortest=8)
    return pa.table(_labelled(random, rows) | {"input_ids": ids})


def fixed_tokens(rows: int) -> pa.Table:
    """What a tokenizer gives with padding="max_length"."""
    random = np.random.default_rng(7)
    offsets = np.arange(rows + 1, dtype=np.int32) * 128
    ids, mask = random.integers(0, 30_000, rows * 128, np.int32), np.ones(rows * 128, np.int8)
    lists = {"input_ids": ids, "attention_mask": mask}
    columns = {name: pa.ListArray.from_arrays(offsets, items) for name, items in lists.items()}
    return pa.table(_labelled(random, rows) | columns)


def nested(rows: int) -> pa.Table:
    """Conversations."""
    return nested_records(440 * rows).append_column("label", [np.random.default_rng(6).integers(0, 10, rows)])


KINDS = {"text": text, "tokens": tokens, "nested": nested}
MAKERS = KINDS | {"fixed tokens": fixed_tokens}


class Pair(NamedTuple):
    loadstone: Any
    datasets: Any


@cache
def files(folder: Path, kind: str, rows: int) -> list[str]:
    table, step = MAKERS[kind](rows), -(-rows // FILES)
    paths = [str(folder / f"{kind}-{rows}-{at}.parquet") for at in range(FILES)]
    for at, path in enumerate(paths):
        pq.write_table(table.slice(at * step, step), path, row_group_size=20_000)
    return paths


@cache
def pair(folder: Path, kind: str, rows: int) -> Pair:
    """Every kind has the integer columns `id` and `label`."""
    import datasets

    import loadstone

    paths = files(folder, kind, rows)
    return Pair(*(each.load_dataset("parquet", data_files=paths, split="train") for each in (loadstone, datasets)))


@cache
def shuffled_pair(folder: Path, kind: str, rows: int) -> Pair:
    return Pair(*(dataset.shuffle(seed=0, keep_in_memory=True) for dataset in pair(folder, kind, rows)))


def side_by_side(
    folder: Path,
    kind: str,
    rows: int,
    work: str,
    run: Callable[[Any], Any],
    target: float,
    shuffled: bool = False,
    **more: Any,
) -> Case:
    """The case that calls `run` on each library's dataset."""
    made = partial(shuffled_pair if shuffled else pair, folder, kind, rows)
    runs = {"loadstone": lambda: run(made().loadstone), "datasets": lambda: run(made().datasets)}
    return Case(f"{work}, {kind}, {rows:,} rows", runs, target, before=made, **more)
