"""Commands, each in a new process: beside the script that does the same in `datasets`, or beside bare imports."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.harness import Case
from benchmarks.pairs import text
from loadstone.registry.find import BUILT_IN, spec_names

SPECS = 45
FLOOR = "import click, yaml"
PROGRAM = Path(sys.executable).with_name("loadstone")
LOAD = 'import datasets, json, sys; ds = datasets.load_dataset("json", data_files=sys.argv[1], split="train"); '


def cases(folder: Path) -> Iterator[Case]:
    yield from instant_cases(folder)
    for rows in (10_000, 300_000):
        yield from file_cases(folder, rows)


def file_cases(folder: Path, rows: int) -> Iterator[Case]:
    source, output = folder / f"{rows}.jsonl", folder / "output.parquet"

    def empty_caches() -> None:
        if not source.exists():
            pl.from_arrow(text(rows)).write_ndjson(source)
        for name in ("LOADSTONE_CACHE", "HF_DATASETS_CACHE"):
            shutil.rmtree(os.environ[name], ignore_errors=True)

    def case(name: str, arguments: list[str], script: str, **more: Any) -> Case:
        commands = {
            "loadstone": [PROGRAM, name, source, *arguments],
            "datasets": [sys.executable, "-c", LOAD + script, source, output],
        }
        runs = {
            library: partial(subprocess.check_output, command, stderr=subprocess.DEVNULL)
            for library, command in commands.items()
        }
        return Case(f"loadstone {name}, {rows:,} rows", runs, 2, before=empty_caches, repeats=3, **more)

    yield case("prepare", [], "", compared=())
    yield case("show", ["--json"], "print(json.dumps(list(ds.take(5))))", summary=json.loads)
    yield case("export", ["-o", str(output)], "ds.to_parquet(sys.argv[2])", summary=lambda _: last_rows(output))


def last_rows(path: Path) -> list[dict[str, Any]]:
    return pl.read_parquet(path).drop("score").tail(100).to_dicts()


def instant_cases(folder: Path) -> Iterator[Case]:
    for number in range(SPECS - len(spec_names())):
        shutil.copy(Path(BUILT_IN, "banking77.yaml"), folder / f"copy{number}.yaml")
    environment = os.environ | {"LOADSTONE_PATH": str(folder)}
    run = partial(subprocess.run, env=environment, check=True, stdout=subprocess.DEVNULL)
    for argument in "--help", "list":
        runs = {
            "loadstone": partial(run, [PROGRAM, argument]),
            FLOOR: partial(run, [sys.executable, "-c", FLOOR]),
        }
        # Half as fast is twice the time.
        yield Case(f"loadstone {argument}", runs, target=0.5, rival=FLOOR, compared=(), repeats=15)
