"""Streams of local files, from `load_dataset` to the last row as a Python dict. Nothing is cached."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

import loadstone
from benchmarks.harness import Case
from benchmarks.loading import _prose, long_text, narrow_numbers

ROWS = 60_000
IMAGES = 2000


def tokens(shortest: int, longest: int) -> pa.Table:
    random = np.random.default_rng(0)
    offsets = np.append(0, random.integers(shortest, longest + 1, ROWS).cumsum()).astype(np.int32)
    ids = pa.ListArray.from_arrays(offsets, random.integers(0, 50_000, offsets[-1]))
    return pa.table({"id": np.arange(ROWS), "input_ids": ids, "label": random.integers(0, 4, ROWS)})


def sentences() -> pa.Table:
    random = np.random.default_rng(0)
    return pa.table({"id": np.arange(ROWS), "text": _prose(random, ROWS, 100), "label": random.integers(0, 4, ROWS)})


SHAPES: dict[str, tuple[Callable[[], pa.Table], str]] = {
    "128 tokens": (partial(tokens, 128, 128), "input_ids"),
    "16 to 256 tokens": (partial(tokens, 16, 256), "input_ids"),
    "text of 400 bytes": (sentences, "text"),
    "text of 2 kB": (partial(long_text, ROWS * 1000), "text"),
    "five numbers": (partial(narrow_numbers, ROWS * 80), "id"),
}
# Each format's builder, writer, target and shapes.
FORMATS = {
    "JSON Lines": ("json", pl.DataFrame.write_ndjson, 12, list(SHAPES)[:4]),
    "CSV": ("csv", pl.DataFrame.write_csv, 2, list(SHAPES)[2:]),
    "Parquet": ("parquet", pl.DataFrame.write_parquet, 2, list(SHAPES)[1:3]),
}


def plain(stream: Any, column: str) -> Any:
    return stream


def mapped(stream: Any, column: str) -> Any:
    return stream.shuffle(seed=0).map(
        lambda row: {"long": row["id"] > 100 if column == "id" else len(row[column]) > 99}
    )


def mapped_in_batches(stream: Any, column: str) -> Any:
    return stream.shuffle(seed=0).map(lambda batch: {"next": [n + 1 for n in batch["id"]]}, batched=True)


WORK = {"plain": plain, "shuffle and map": mapped, "shuffle and batched map": mapped_in_batches}


def stacked(stream: Any) -> Any:
    for _ in range(5):
        stream = stream.map(lambda row: {"id": row["id"] + 1}).filter(lambda row: row["id"] % 100)
    return stream


def one_by_one(stream: Any) -> Any:
    return ({"id": batch["id"][0]} for batch in stream.iter(1))


# Each case's builder, its files, their rows and columns, and the work.
UNTUNED: dict[str, tuple[str, int, int, int, Callable[[Any], Any]]] = {
    "300 JSON files of 10 rows": ("json", 300, 10, 3, iter),
    "300 JSON files of 10 rows, ten transforms": ("json", 300, 10, 3, stacked),
    "300 CSV files of 10 rows": ("csv", 300, 10, 3, iter),
    "CSV of 500 columns": ("csv", 1, 2000, 500, iter),
    "CSV of 500 columns, ten transforms": ("csv", 1, 2000, 500, stacked),
    "CSV of 500 columns and 200 rows": ("csv", 1, 200, 500, iter),
    "the first row of 100 JSON files of 10 rows": ("json", 100, 10, 3, lambda stream: stream.take(1)),
    "Parquet, batches of one row": ("parquet", 1, 5000, 10, one_by_one),
}


def cases(folder: Path) -> Iterator[Case]:
    for format, (builder, write, target, shapes) in FORMATS.items():
        for shape in shapes:
            make, column = SHAPES[shape]
            path = folder / f"{shape}.{builder}"
            for name, work in WORK.items():
                read = partial(_read, builder, path, partial(work, column=column))
                runs = {"loadstone": partial(read, loadstone), "datasets": partial(read, datasets)}
                yield Case(
                    f"{format}, {shape}, {name}", runs, target, before=partial(_write, make, write, path), repeats=3
                )
    path = folder / "images.parquet"
    runs = {library.__name__: partial(_feed, path, library) for library in (loadstone, datasets)}
    yield Case("images to 3x224x224 tensors, by a stock DataLoader", runs, 1, before=partial(_write_images, path))
    for name, (builder, files, rows, columns, work) in UNTUNED.items():
        place = folder / f"{files} of {rows} by {columns}.{builder}"
        read = partial(_read, builder, place / "*", work)
        runs = {"loadstone": partial(read, loadstone), "datasets": partial(read, datasets)}
        write = partial(_write_files, builder, place, files, rows, columns)
        yield Case(name, runs, 1, before=write, repeats=3)
    runs = {library.__name__: partial(_generated, library) for library in (loadstone, datasets)}
    yield Case("a generator in 200 shards of 5 rows", runs, 1)


def _generated(library: Any) -> list[dict[str, int]]:
    def rows(shards: list[int]) -> Iterator[dict[str, int]]:
        yield from ({"id": 5 * shard + at} for shard in shards for at in range(5))

    return list(library.IterableDataset.from_generator(rows, gen_kwargs={"shards": list(range(200))}))


def _write_files(builder: str, folder: Path, files: int, rows: int, columns: int) -> None:
    if not folder.exists():
        folder.mkdir()
        write = next(write for name, write, _, _ in FORMATS.values() if name == builder)
        cells = np.random.default_rng(0).integers(0, 100, (rows, columns - 1))
        for at in range(files):
            write(pl.DataFrame(cells, orient="row").with_columns(id=pl.int_range(rows)), folder / f"{at:04}.{builder}")


def _write_images(path: Path) -> None:
    def jpeg(seed: int) -> bytes:
        file, pixels = io.BytesIO(), np.random.default_rng(seed).integers(0, 256, (28, 28, 3), np.uint8)
        Image.fromarray(pixels).resize((224, 224)).save(file, "JPEG")
        return file.getvalue()

    if not path.exists():
        pq.write_table(pa.table({"image": [{"bytes": jpeg(at), "path": f"{at}.jpg"} for at in range(IMAGES)]}), path)


def _feed(path: Path, library: Any) -> list[float]:
    import torch

    def pixels(row: Any) -> dict[str, Any]:
        return {"pixel_values": torch.from_numpy(np.array(row["image"])).permute(2, 0, 1) / 255}

    stream = library.load_dataset("parquet", data_files=str(path), split="train", streaming=True)
    stream = stream.cast_column("image", library.Image()).map(pixels, remove_columns="image")
    return [batch["pixel_values"][-1, 0, 0, 0].item() for batch in torch.utils.data.DataLoader(stream, 32)]


def _write(make: Callable[[], pa.Table], write: Callable[[Any, Path], None], path: Path) -> None:
    if not path.exists():
        write(pl.from_arrow(make()), path)


def _read(builder: str, path: Path, work: Callable[[Any], Any], library: Any) -> tuple[int, list[str]]:
    total, row = 0, {}
    for row in work(library.load_dataset(builder, data_files=str(path), split="train", streaming=True)):
        total += row["id"]
    return total, list(row)
