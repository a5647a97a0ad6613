"""A flat FAISS index beside that of `datasets`. Both hand the search itself to the same FAISS."""

from functools import partial

import datasets
import numpy as np
import pyarrow as pa

import loadstone
from benchmarks.harness import Case


def saved(folder, rows, width, dtype):
    """The same rows in each library, mapped from files that it wrote itself."""
    vectors = np.random.default_rng(0).random((rows, width), np.float32).astype(dtype)
    column = pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) * width, vectors.ravel())
    table = pa.table({"text": [f"passage {row}" for row in range(rows)], "vector": column})
    both = {}
    for library in (loadstone, datasets):
        path = str(folder / f"{library.__name__}-{rows}-{width}")
        library.Dataset(table).save_to_disk(path)
        both[library.__name__] = library.load_from_disk(path)
    return both, vectors[:32].astype(np.float32)


def each(both, work, *arguments):
    return {library: partial(work, dataset, *arguments) for library, dataset in both.items()}


def building(name, both, queries):
    def drop():
        for dataset in both.values():
            for index in dataset.list_indexes():
                dataset.drop_index(index)

    def found(dataset):
        return dataset.search_batch("vector", queries[:2]).total_indices.tolist()

    runs = each(both, lambda dataset: dataset.add_faiss_index("vector"))
    return Case(f"flat index of {name}", runs, 2, summary=found, before=drop)


def nearest(dataset, queries):
    return [dataset.get_nearest_examples("vector", query).examples for query in queries]


def nearest_batch(dataset, queries):
    return dataset.get_nearest_examples_batch("vector", queries).total_examples


def cases(folder):
    for rows, width, dtype in (
        (2_000, 384, "float32"),
        (100_000, 384, "float32"),
        (500_000, 32, "float32"),
        (20_000, 768, "float64"),
    ):
        both, queries = saved(folder, rows, width, dtype)
        name = f"{rows:,} vectors of {width} {dtype}"
        order = np.random.default_rng(1).permutation(rows)
        yield building(f"{name}, shuffled", {library: ds.select(order) for library, ds in both.items()}, queries)
        yield building(name, both, queries)
        if width == 384:
            for dataset in both.values():
                dataset.add_faiss_index("vector")
            # In a large index nearly all the time is FAISS's, and that varies by more than the libraries differ.
            for verb, work, some in (("", nearest, queries[:8]), ("_batch", nearest_batch, queries)):
                yield Case(
                    f"get_nearest_examples{verb} in {name}", each(both, work, some), 1, repeats=40, per=len(some)
                )
