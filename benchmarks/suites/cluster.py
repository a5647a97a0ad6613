"""What a cluster is sized by: the cost of 100,000 parts, and of one core's work on a real Dask worker."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from distributed import Client, LocalCluster
from isal import igzip

import loadstone
from benchmarks.harness import Case
from benchmarks.loading import SHAPES
from benchmarks.suites.wikipedia import SAMPLES

PARTS = 100_000
UNIT_BYTES = 20_000_000


def load(builder: str, files: Path, cache_dir: Path, split: str = "train", **options: Any) -> Any:
    return loadstone.load_dataset(builder, data_files=str(files), split=split, cache_dir=cache_dir, **options)


def ends(dataset: Any) -> tuple[int, Any, Any]:
    return len(dataset), dataset[0], dataset[-1]


@contextmanager
def files_count_as_large() -> Iterator[None]:
    """So that tiny files are a part each and have a record each, as those of 100 MB do."""
    with patch("loadstone.registry.data_files.PART_FILES", 1), patch("loadstone.fetch.local.LARGE_BYTES", 0):
        yield


@cache
def tiny_files(folder: Path, count: int) -> Path:
    (folder := folder / f"{count} files").mkdir()
    for number in range(count):
        (folder / f"{number:06}.txt").write_text(f"{number}\n")
    return folder / "*.txt"


def many_parts(folder: Path) -> Iterator[Case]:
    """Each beside ten times the same for a tenth of the parts, so that a ratio near 1 means linear growth."""
    cache_dir = folder / "many"

    def plan(count: int) -> None:
        files = str(tiny_files(folder, count))
        assert len(loadstone.load_dataset_builder("text", data_files=files).plan.sources["train"].parts) == count

    def open_rows(count: int, rows: int | None = None) -> None:
        dataset = load("text", tiny_files(folder, count), cache_dir, f"train[:{rows}]" if rows else "train")
        assert ends(dataset) == (rows or count, {"text": "0"}, {"text": str((rows or count) - 1)})

    def case(name: str, run: Callable[[int], None], before: Callable[[int], Any]) -> Case:
        runs = {"loadstone": partial(run, PARTS), "ten tenths": lambda: [run(PARTS // 10) for _ in range(10)]}
        both = cache(lambda: (before(PARTS), before(PARTS // 10)))
        return Case(f"{PARTS:,} parts: {name}", runs, None, "ten tenths", compared=(), before=both, repeats=3)

    @cache
    def build(count: int) -> None:
        open_rows(count)
        with patch("loadstone.store.files.WRITEBACK_SECONDS", 0):  # Flushed, as a cluster's workers leave them.
            os.sync()
            open_rows(count)

    yield case("list and plan", plan, partial(tiny_files, folder))
    yield case("plan, open and read two rows", open_rows, build)
    yield case("the same for the first 10 rows", partial(open_rows, rows=10), build)


@contextmanager
def one_core(folder: Path) -> Iterator[Client]:
    """A cluster whose scheduler and only worker, with all their threads, are held to one core."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder, "silence_logs": 50}
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(allowed)])
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        os.sched_setaffinity(0, allowed)
        yield client


def write(path: Path, shape: str, copies: int) -> None:
    unit = SHAPES[shape](UNIT_BYTES)
    if path.suffix == ".parquet":
        pq.write_table(pa.concat_tables([unit] * copies), path, row_group_size=len(unit))
        return
    text = "\n".join([*unit["text"].to_pylist(), ""]) if path.suffix == ".txt" else pl.from_arrow(unit).write_ndjson()
    data = igzip.compress(text.encode()) if path.suffix == ".gz" else text.encode()
    with path.open("wb") as file:
        file.writelines([data] * copies)


def cold(name: str, folder: Path, make: Callable[[], Any], runs: dict[str, Callable[[], Any]], rival: str) -> Case:
    def before() -> None:
        make()
        shutil.rmtree(folder / "cache", ignore_errors=True)
        os.sync()

    return Case(name, runs, None, rival, ends, before=before, repeats=3)


def cases(folder: Path) -> Iterator[Case]:
    with files_count_as_large():
        yield from many_parts(folder)

    builders = {"txt": "text", "jsonl": "json", "parquet": "parquet"}
    for suffix, builder in builders.items():
        run = partial(load, builder, path := folder / f"huge.{suffix}", folder / "cache")
        runs = {"loadstone": run, "whole": patch("loadstone.prepare.sections.SECTION_BYTES", 1 << 50)(run)}
        make = cache(partial(write, path, "long text", 100 if suffix == "parquet" else 50))
        yield cold(f"one local {suffix} file of about 1 GB, in sections", folder, make, runs, "whole")
        path.unlink(missing_ok=True)

    with one_core(folder) as client:

        def per_core(name: str, builder: str, path: Path, make: Callable[[], Any]) -> Case:
            run = partial(load, builder, path, folder / "cache")
            runs = {"loadstone": lambda: run(executor=client), "no executor": run}
            return cold(f"one core of a Dask worker: {name}", folder, make, runs, "no executor")

        kinds = [("long text", suffix) for suffix in (*builders, "jsonl.gz")] + [("nested records", "jsonl")]
        for shape, suffix in kinds:
            path = folder / f"{shape}.{suffix}"
            make = cache(partial(write, path, shape, 10))
            yield per_core(f"200 MB of {shape} as {suffix}", builders.get(suffix, "json"), path, make)
        for sample in SAMPLES.glob("enwiki-*"):
            yield per_core("1.7 MB of a Wikipedia dump", "mediawiki", sample, lambda: None)
        with files_count_as_large():
            files = folder / "500 files" / "*.txt"
            yield per_core("500 tiny parts", "text", files, partial(tiny_files, folder, 500))
