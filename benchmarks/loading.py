"""What the suites that time cold loads share: seeded tables of three shapes, and the case that loads one file."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import Case

SIZES = {"2 MB": 2_000_000, "200 MB": 200_000_000}
"""About how many bytes a table takes in memory."""

_SYLLABLES = [
    "the",
    "an",
    "ing",
    "er",
    "st",
    "on",
    "re",
    "al",
    "ti",
    "co",
    "ma",
    "de",
    "lo",
    "ur",
    "is",
    "ch",
    "en",
    "or",
    "pe",
    "qui",
]
_FOREIGN = ["café", "naïve", "Straße", "данные", "λόγος", "数据", "नमस्ते", "🙂", '"quoted"', "so,"]


def _words(random: np.random.Generator, count: int) -> pa.Array:
    """Words as prose has them: a few are very common, and about one in fifty is not ASCII."""
    vocabulary = ["".join(random.choice(_SYLLABLES, random.integers(1, 5))) for _ in range(4000)]
    vocabulary[20:120:10] = _FOREIGN
    return pa.array(vocabulary).take((len(vocabulary) ** random.random(count, np.float32)).astype(np.int16) - 1)


def _lists(
    random: np.random.Generator, rows: int, longest: int, items: Callable[[int], pa.Array], shortest: int = 0
) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum(random.integers(shortest, longest + 1, rows))]).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, items(offsets[-1]))


def _prose(random: np.random.Generator, rows: int, longest: int) -> pa.Array:
    return pc.binary_join(_lists(random, rows, longest, lambda count: _words(random, count), shortest=2), " ")


def _with_nulls(random: np.random.Generator, values: Any) -> pa.Array:
    return pc.if_else(random.random(len(values)) < 0.05, None, values)


def long_text(size: int) -> pa.Table:
    """Documents of about 2 kB, without line breaks."""
    random, rows = np.random.default_rng(1), size // 2000
    return pa.table(
        {
            "id": np.arange(rows),
            "title": _with_nulls(random, _prose(random, rows, 10)),
            "text": _prose(random, rows, 560),
        }
    )


def narrow_numbers(size: int) -> pa.Table:
    """Three integers and two floats. The gaps are in a float column, where all libraries keep the type."""
    random, rows = np.random.default_rng(2), size // 40
    return pa.table(
        {
            "id": np.arange(rows),
            "user": random.integers(0, 1_000_000, rows),
            "rating": random.integers(1, 6, rows),
            "price": random.integers(1, 100_000, rows) / 100,
            "score": _with_nulls(random, random.normal(size=rows).round(6)),
        }
    )


def nested_records(size: int) -> pa.Table:
    """Conversations, with a struct, a list of text and a list of structs."""
    random, rows = np.random.default_rng(3), size // 440

    def turns(count: int) -> pa.Array:
        roles = pa.array(["user", "assistant"]).take(np.arange(count) % 2)
        return pa.StructArray.from_arrays([roles, _prose(random, count, 32)], ["role", "content"])

    author = [_with_nulls(random, _prose(random, rows, 3)), pa.array(random.integers(18, 90, rows))]
    return pa.table(
        {
            "id": np.arange(rows),
            "author": pa.StructArray.from_arrays(author, ["name", "age"]),
            "tags": _lists(random, rows, 5, lambda count: _words(random, count)),
            "turns": _lists(random, rows, 4, turns, shortest=1),
            "score": _with_nulls(random, random.random(rows).round(4)),
        }
    )


SHAPES = {"long text": long_text, "narrow numbers": narrow_numbers, "nested records": nested_records}


def tables(*shapes: str) -> Iterator[tuple[str, Callable[[], pa.Table]]]:
    """A name and a maker for each size of each shape. By default, all shapes."""
    for shape in shapes or SHAPES:
        for label, size in SIZES.items():
            yield f"{shape}, {label}", lambda shape=shape, size=size: SHAPES[shape](size)


def cold_load(
    name: str,
    builder: str,
    path: Path,
    write: Callable[[Path], Any],
    *,
    target: float,
    polars: Callable[[str], Any] | None = None,
    duckdb: str | None = None,
    **options: Any,
) -> Case:
    """Time `load_dataset(builder, data_files=path, **options)` from empty caches.

    `write(path)` makes the file, once the case is run. Beside the two loaders, the frame that `polars(path)` gives and
    the rows of the table function named `duckdb` are written as Arrow.
    """
    import datasets

    import loadstone

    output = path.parent / "output"

    def before() -> None:
        if not path.exists():
            write(path)
        shutil.rmtree(output, ignore_errors=True)
        output.mkdir()
        # Or else one library would wait for the pages that another left to be written.
        os.sync()

    def load(library: Any) -> Any:
        return library.load_dataset(builder, data_files=str(path), split="train", cache_dir=str(output), **options)

    runs = {"loadstone": lambda: load(loadstone), "datasets": lambda: load(datasets)}
    if polars:
        runs["Polars"] = lambda: _polars_to_arrow(polars(str(path)), output / "polars.arrow")
    if duckdb:
        runs["DuckDB"] = lambda: _duckdb_to_arrow(duckdb, path, output / "duckdb.arrow")
    return Case(name, runs, target, summary=_sample, compared=("datasets",), before=before)


def _sample(dataset: Any) -> tuple[int, list[dict[str, Any]]]:
    return len(dataset), [dataset[int(row)] for row in np.linspace(0, len(dataset) - 1, 500)]


def _polars_to_arrow(frame: Any, target: Path) -> None:
    write = frame.sink_ipc if hasattr(frame, "sink_ipc") else frame.write_ipc
    write(target, compression="uncompressed")


def _duckdb_to_arrow(function: str, path: Path, target: Path) -> None:
    import duckdb

    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        reader = connection.table_function(function, [str(path)]).to_arrow_reader(1 << 15)
        with pa.ipc.new_stream(str(target), reader.schema) as writer:
            for batch in reader:
                writer.write_batch(batch)
