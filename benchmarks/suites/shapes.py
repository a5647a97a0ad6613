"""Data of unusual shapes: wide, deep, mostly null, in many files or pieces, tiny, large, or after many transforms."""

import io
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Case
from benchmarks.loading import _prose, cold_load
from benchmarks.suites.verbs import library_of, sample


def table(rows: int, **columns: Any) -> pa.Table:
    return pa.table({"id": np.arange(rows), "label": np.random.default_rng(0).integers(0, 10, rows), **columns})


def passages(rows: int) -> pa.Table:
    return table(rows, text=_prose(np.random.default_rng(1), rows, 20))


def wide() -> pa.Table:
    numbers = np.random.default_rng(2).integers(0, 10**6, (1000, 1000))
    return table(1000, **{f"c{at}": column if at % 2 else column / 8 for at, column in enumerate(numbers)})


def wide_with_nulls() -> pa.Table:
    numbers = np.random.default_rng(5).integers(0, 10, (1000, 500))
    return table(500, **{f"c{at}": pa.array(column, mask=column < 5) for at, column in enumerate(numbers)})


def deep() -> pa.Table:
    def tree(depth: int, row: int) -> dict[str, Any]:
        return {"n": row, "below": [tree(depth - 1, row)] * (1 + depth % 2)} if depth else {"word": f"w{row}"}

    return table(5000, tree=[tree(6, row) for row in range(5000)])


def sparse() -> pa.Table:
    random, values = np.random.default_rng(3), {"n": 1, "x": 0.5, "text": "word", "list": [1, None], "struct": {"a": 1}}
    columns = {name: pa.array([value] * 50_000, mask=random.random(50_000) < 0.9) for name, value in values.items()}
    return table(50_000, **columns)


def images() -> pa.Table:
    from PIL import Image

    def png(pixels: np.ndarray) -> bytes:
        Image.fromarray(pixels).save(file := io.BytesIO(), "png")
        return file.getvalue()

    pictures = np.random.default_rng(4).integers(0, 256, (2000, 32, 32, 3), np.uint8)
    return table(2000, image=[{"bytes": png(pixels), "path": None} for pixels in pictures])


def transformed(ds: Any) -> Any:
    ds = ds.shuffle(seed=0).map(lambda batch: {"a": [n + 1 for n in batch["id"]]}, batched=True)
    ds = ds.filter(lambda n: n % 7 > 0, input_columns="id").rename_column("text", "words").sort("label")
    ds = ds.map(lambda batch: {"b": [n * 2 for n in batch["a"]]}, batched=True).select(range(50, len(ds)))
    return ds.cast_column("label", library_of(ds).Value("int32")).add_column("c", np.arange(len(ds))).shuffle(seed=1)


def in_pieces(ds: Any) -> Any:
    return library_of(ds).concatenate_datasets([ds.select(range(at, at + 9)) for at in range(0, len(ds), 10)])


def decoded(ds: Any) -> Any:
    return ds.cast_column("image", library_of(ds).Image())


def scattered_rows(ds: Any) -> list[Any]:
    return [ds[at * 7919 % len(ds)] for at in range(20)]


def numpy_rows(ds: Any) -> list[Any]:
    return scattered_rows(ds.with_format("numpy"))


def with_a_column(ds: Any) -> Any:
    return ds.map(lambda row: {"next": row["id"] + 1}, load_from_cache_file=False)


def with_sums(ds: Any) -> Any:
    return ds.take(200).map(lambda row: {"sum": sum(row.values())}, load_from_cache_file=False)


def by_label(ds: Any) -> Any:
    return ds.sort("label", load_from_cache_file=False)


def even_rows(ds: Any) -> Any:
    return ds.filter(lambda row: row["id"] % 2 == 0, load_from_cache_file=False)


@cache
def in_python(ds: Any) -> dict[str, Any]:
    return {"from_list": ds.to_list(), "from_pandas": ds.data.table.to_pandas(integer_object_nulls=True)}


CONVERSIONS = {
    "the first row": lambda ds: [next(iter(ds))],
    "iter(32)": lambda ds: list(ds.iter(32)),
    "to_dict": lambda ds: [ds.to_dict()],
    "to_pandas": lambda ds: ds.to_pandas(),
    "pandas batches": lambda ds: list(ds.with_format("pandas").iter(250))[-1],
}
CONVERTED = ("1,000 columns", "1,000 columns with nulls", "12 levels of nesting", "90% nulls", "500 files")

# For each shape: its table, its number of files, what is done to it beforehand, and the work that is timed.
SHAPES: dict[str, tuple[Callable[[], pa.Table], int, Any, dict[str, Callable[[Any], Any]]]] = {
    "1,000 columns": (wide, 1, None, {"20 rows in NumPy": numpy_rows, "map over 200 whole rows": with_sums}),
    "1,000 columns with nulls": (wide_with_nulls, 1, None, {"iterate": list}),
    "12 levels of nesting": (deep, 1, None, {"iterate": list, "map": with_a_column}),
    "90% nulls": (sparse, 1, None, {"iterate": list, "filter": even_rows}),
    "500 files": (partial(passages, 5000), 500, None, {"shuffle and iterate": lambda ds: list(ds.shuffle(seed=0))}),
    "2,000 images": (images, 1, decoded, {"20 rows": scattered_rows, "filter": even_rows}),
    "after ten transforms": (partial(passages, 20_000), 1, transformed, {"iterate": list, "map": with_a_column}),
    "500 pieces": (partial(passages, 5000), 1, in_pieces, {"to_list": lambda ds: ds.to_list(), "filter": even_rows}),
    "100 rows": (partial(passages, 100), 1, None, {"iterate": list, "map": with_a_column}),
    "10,000,000 rows": (partial(table, 10**7), 4, None, {"sort": by_label}),
}


def cases(folder: Path) -> Iterator[Case]:
    import datasets

    import loadstone

    @cache
    def files(shape: str) -> list[str]:
        make, count, _, _ = SHAPES[shape]
        rows, paths = make(), [str(folder / f"{list(SHAPES).index(shape)}-{at}.parquet") for at in range(count)]
        for at, path in enumerate(paths):
            pq.write_table(rows.slice(at * len(rows) // count, len(rows) // count), path)
        return paths

    def load(library: Any, shape: str) -> Any:
        return library.load_dataset("parquet", data_files=files(shape), split="train")

    @cache
    def pair(shape: str) -> dict[Any, Any]:
        prepare = SHAPES[shape][2] or (lambda ds: ds)
        return {library: prepare(load(library, shape)) for library in (loadstone, datasets)}

    def case(shape: str, work: str, run: Callable[[Any], Any]) -> Case:
        runs = {library.__name__: partial(run, library) for library in (loadstone, datasets)}
        return Case(f"{work}, {shape}", runs, 1, summary=summary, before=partial(pair, shape), repeats=3)

    for shape, (_, _, _, works) in SHAPES.items():
        for work, run in (works | (CONVERSIONS if shape in CONVERTED else {})).items():
            yield case(shape, work, lambda library, shape=shape, run=run: run(pair(shape)[library]))
    for shape, verb in product(CONVERTED, ("from_list", "from_pandas")):
        given = partial(lambda shape: in_python(pair(shape)[datasets]), shape)
        built = case(shape, verb, lambda library, verb=verb, given=given: getattr(library.Dataset, verb)(given()[verb]))
        yield replace(built, before=given)
    for shape in "1,000 columns", "500 files":
        yield case(shape, "warm load", partial(load, shape=shape))

    def write_lines(path: Path) -> None:
        path.write_text("".join(json.dumps(row) + "\n" for row in wide().to_pylist()))

    yield cold_load("cold JSON Lines, 1,000 columns", "json", folder / "wide.jsonl", write_lines, target=1)


def summary(result: Any) -> Any:
    """Images are compared by their pixels, and frames, whose types differ, by their ids."""
    if hasattr(result, "iloc"):
        return result.shape, result["id"].tolist()
    rows = result if isinstance(result, list) else sample(result)[1]
    return len(result), [row["image"].tobytes() if "image" in row else row for row in rows]
