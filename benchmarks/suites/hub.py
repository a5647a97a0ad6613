"""A Hub repository on a loopback stand-in. Each library runs in a process of its own, set up for that endpoint."""

import importlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.harness import Case

LIBRARIES = ("loadstone", "datasets")
REPOSITORIES = {
    "1 MB in 2 files": (1 << 20, 2),
    "200 MB in 4 files": (200 << 20, 4),
    "20 MB in 200 files": (20 << 20, 200),
}
ROUND_TRIP_SECONDS = 0.03
DOWNLOAD_BYTES = 200 << 20


def cases(folder: Path) -> Iterator[Case]:
    from tests.support.hub import Hub
    from tests.support.server import Fault

    output = folder / "output"

    def empty() -> None:
        shutil.rmtree(output, ignore_errors=True)
        os.sync()

    with Hub(folder / "hub") as hub, patch.dict(os.environ, _environment(hub.endpoint, output)):
        workers = {library: ProcessPoolExecutor(1, get_context("spawn")) for library in LIBRARIES}

        def runs(function: Callable[..., Any], *arguments: Any) -> dict[str, Callable[[], Any]]:
            return {name: partial(_in_worker, workers[name], function, name, *arguments) for name in LIBRARIES}

        def publish(repo: str, make: Callable[[], dict[str, bytes]], then: Callable[[], Any]) -> None:
            if repo not in hub.refs:
                hub.push(repo, make())
            then()

        for name, (size, count) in REPOSITORIES.items():
            repo = f"bench/shards{count}"
            ready, loads = partial(publish, repo, partial(_shards, size, count)), runs(_load, repo)
            yield Case(f"cold load, {name}", loads, 2, before=partial(ready, empty), repeats=4)
            yield Case(f"warm load, {name}", loads, 2, before=partial(ready, lambda: None))
            yield Case(
                f"first streamed row, {name}", runs(_first_row, repo), 2, before=partial(ready, empty), repeats=4
            )
            hub.always = hub.cdn.always = Fault(before=partial(time.sleep, ROUND_TRIP_SECONDS))
            yield Case(f"cold load over 30 ms round trips, {name}", loads, 2, before=partial(ready, empty), repeats=3)
            hub.always = hub.cdn.always = Fault()
            if count == 2:
                programs = {library: partial(_program, library, repo) for library in LIBRARIES}
                yield Case(f"cold load in a new process, {name}", programs, 2, before=partial(ready, empty), repeats=3)
                yield Case(f"warm load in a new process, {name}", programs, 2, before=partial(ready, lambda: None))
        blob = partial(publish, "bench/blob", lambda: {"blob.tar": os.urandom(DOWNLOAD_BYTES)}, empty)
        for name, verify in ("the rival unverified", False), ("both verified", True):
            ours, theirs = runs(_download, verify).values()
            downloads = {"loadstone": ours, "huggingface_hub": theirs}
            yield Case(f"download 200 MB, {name}", downloads, rival="huggingface_hub", before=blob, repeats=4)
        for worker in workers.values():
            worker.shutdown()


def _environment(endpoint: str, output: Path) -> dict[str, str]:
    return {
        "HF_ENDPOINT": endpoint,
        "HF_HOME": str(output / "home"),
        "HF_DATASETS_CACHE": str(output / "datasets"),
        "LOADSTONE_CACHE": str(output / "loadstone"),
        "HF_TOKEN": "",
        "HF_HUB_ETAG_TIMEOUT": "10",
        **dict.fromkeys(("HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "HF_UPDATE_DOWNLOAD_COUNTS"), "0"),
        **dict.fromkeys(("HF_HUB_DISABLE_XET", "HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"), "1"),
    }


def _shards(size: int, count: int) -> dict[str, bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from benchmarks.loading import long_text

    table = long_text(size)
    files = {"README.md": b"---\nconfigs:\n- config_name: default\n  data_files: [{split: train, path: data/*}]\n---\n"}
    step = len(table) // count
    for at in range(count):
        pq.write_table(table.slice(at * step, step), sink := pa.BufferOutputStream(), row_group_size=1000)
        files[f"data/train-{at:05}-of-{count:05}.parquet"] = sink.getvalue().to_pybytes()
    return files


def _in_worker(worker: ProcessPoolExecutor, function: Callable[..., Any], *arguments: Any) -> Any:
    return worker.submit(function, *arguments).result()


def _library(name: str) -> Any:
    library = importlib.import_module(name)
    library.disable_progress_bars()
    if name == "datasets":
        library.config.USE_PARQUET_EXPORT = False
    return library


def _load(library: str, repo: str) -> Any:
    dataset = _library(library).load_dataset(repo, split="train")
    return len(dataset), dataset[0], dataset[-1]


def _first_row(library: str, repo: str) -> Any:
    return next(iter(_library(library).load_dataset(repo, split="train", streaming=True)))


def _program(library: str, repo: str) -> bytes:
    setup = "library.config.USE_PARQUET_EXPORT = False" if library == "datasets" else "library.disable_progress_bars()"
    code = f"import {library} as library; {setup}; print(library.load_dataset({repo!r}, split='train')[0])"
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stdout


def _download(library: str, verify: bool) -> int:
    if library == "loadstone":
        from loadstone.registry.hub.repository import open_repository
        from loadstone.store.cache import Cache

        _library(library)
        repository = open_repository("bench/blob", Cache.at())
        return os.path.getsize(repository.fetcher.fetch([repository.resource("blob.tar")])[0].path)
    import hashlib

    from huggingface_hub import hf_hub_download

    with open(hf_hub_download("bench/blob", "blob.tar", repo_type="dataset"), "rb") as file:
        if verify:
            hashlib.file_digest(file, "sha256")
        return file.seek(0, os.SEEK_END)
