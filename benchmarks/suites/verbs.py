"""The verbs other than `map` and `filter`, and the constructors. No result is reused from a cache."""

import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import Case
from benchmarks.pairs import KINDS, SIZES, side_by_side


def library_of(dataset: Any) -> Any:
    return sys.modules[type(dataset).__module__.partition(".")[0]]


def as_labels(dataset: Any) -> Any:
    return dataset.cast_column("label", library_of(dataset).ClassLabel(names=list("abcdefghij")))


def halves(dataset: Any) -> list[Any]:
    return [dataset.shard(2, 0), dataset.shard(2, 1)]


ON_ALL = {
    "shuffle": lambda ds: ds.shuffle(seed=1),
    "select": lambda ds: ds.select(np.arange(0, len(ds), 3)),
    "sort by a label": lambda ds: ds.sort("label"),
    "batch": lambda ds: ds.batch(64),
    "flatten_indices": lambda ds: ds.flatten_indices(),
}
ON_KIND = {
    "text": {
        "sort by floats": lambda ds: ds.sort("score", reverse=True),
        "sort by text": lambda ds: ds.sort("text"),
        "sort by two columns": lambda ds: ds.sort(["label", "score"]),
        "train_test_split": lambda ds: ds.train_test_split(0.1, seed=1)["test"],
        "cast to labels, stratified split": lambda ds: as_labels(ds).train_test_split(
            0.1, seed=1, stratify_by_column="label"
        )["test"],
        "shard": lambda ds: ds.shard(7, 1, contiguous=False),
        "unique labels": lambda ds: ds.unique("label"),
        "unique texts": lambda ds: ds.unique("text"),
        "cast_column": lambda ds: ds.cast_column("id", library_of(ds).Value("int32")),
        "class_encode_column": lambda ds: ds.class_encode_column("label"),
        "add_column": lambda ds: ds.add_column("new", list(range(len(ds)))),
        "add_item": lambda ds: ds.add_item(ds[0]),
        "rename and remove columns": lambda ds: ds.rename_column("id", "key").remove_columns("tags"),
        "repeat": lambda ds: ds.repeat(3),
        "concatenate_datasets": lambda ds: library_of(ds).concatenate_datasets(halves(ds)),
        "interleave_datasets": lambda ds: library_of(ds).interleave_datasets(halves(ds), [0.7, 0.3], seed=1),
    },
    "nested": {"flatten": lambda ds: ds.flatten()},
}
CONSTRUCTORS = {
    "from_dict": (lambda table: table.to_pydict(), lambda kind, columns: kind.from_dict(columns)),
    "from_list": (lambda table: table.to_pylist(), lambda kind, rows: kind.from_list(rows)),
    "from_pandas": (lambda table: table.to_pandas(), lambda kind, frame: kind.from_pandas(frame)),
}


def sample(result: Any) -> Any:
    if isinstance(result, list):  # After a shuffle, `datasets` still gives unique values in the order before it.
        return set(result)
    return len(result), [result[row] for row in np.linspace(0, len(result) - 1, 50, dtype=int).tolist()]


def cases(folder: Path) -> Iterator[Case]:
    import datasets

    import loadstone

    for library in (loadstone, datasets):
        library.disable_caching()
    for rows in (SIZES[0], 10 * SIZES[0]):
        for kind in KINDS:
            for shuffled in (False, True):
                for name, verb in (ON_ALL | ON_KIND.get(kind, {})).items():
                    work, target = name + " after a shuffle" * shuffled, 3 if name.startswith("sort") else 2
                    yield side_by_side(folder, kind, rows, work, verb, target, shuffled, summary=sample, repeats=3)
    for name, verb in ON_KIND["text"].items():
        if name.startswith(("sort", "unique")):
            target = 3 if name.startswith("sort") else 2
            yield side_by_side(folder, "text", SIZES[1], name, verb, target, summary=sample, repeats=3)
    for rows in (1000, 100_000):
        for kind in KINDS:
            for name, (convert, build) in CONSTRUCTORS.items():
                given = cache(partial(lambda convert, make, rows: convert(make(rows)), convert, KINDS[kind], rows))
                runs = {
                    library.__name__: lambda library=library, build=build, given=given: build(library.Dataset, given())
                    for library in (loadstone, datasets)
                }
                yield Case(f"{name}, {kind}, {rows:,} rows", runs, 2, summary=sample, before=given, repeats=3)
    for library in (loadstone, datasets):
        library.enable_caching()
