"""A FAISS index whose vector `i` belongs to row `i` of one dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

import numpy as np
import xxhash

from loadstone.dataset.arguments import at_least
from loadstone.dataset.formats.runs import Array
from loadstone.dataset.search.results import BatchedSearchResults, SearchResults
from loadstone.dataset.search.vectors import Vectors, as_numbers, as_queries
from loadstone.dataset.views.table import Rows
from loadstone.errors import UsageError, brief
from loadstone.extras import require
from loadstone.progress import Progress

faiss = require("faiss", "search")

METRICS = [value for name, value in vars(faiss).items() if name.startswith("METRIC_")]
DEFAULT_TRAIN_SIZE = 200_000


@dataclass(frozen=True, eq=False)
class FaissIndex:
    faiss_index: Any
    """FAISS's own object, for settings such as `nprobe`."""
    rows: int
    column: str | None
    """Where the vectors came from, if from a column."""

    def __post_init__(self) -> None:
        _IN_USE.add(self)

    def __loadstone_fingerprint__(self) -> str:
        """Of the vectors and the settings as they are now, since both decide what a search finds."""
        hasher = xxhash.xxh3_128()
        faiss.write_index(self.faiss_index, faiss.PyCallbackIOWriter(hasher.update))
        return hasher.hexdigest()

    def search(self, query: Any, k: int = 10, **options: Any) -> SearchResults:
        vector = as_numbers(query, "query")
        if vector.shape[:-1] not in ((), (1,)):
            raise UsageError(f"query must be one vector, not of the shape {vector.shape}. For more, search a batch.")
        scores, rows = self.search_batch(vector.reshape(1, -1), k, **options)
        return SearchResults(scores[0], rows[0])

    def search_batch(self, queries: Any, k: int = 10, **options: Any) -> BatchedSearchResults:
        index = self.checked()
        queries, k = as_queries(queries, index.d), min(at_least(1, "k", k), self.rows)
        if not len(queries):
            return BatchedSearchResults(np.empty((0, k), np.float32), np.empty((0, k), np.int64))
        with explained("search"):
            scores, rows = index.search(queries, k, **options)
        if rows.max() >= self.rows or rows.min() < -1:
            raise UsageError("The ids in this index are not row numbers. Build it again with add_faiss_index.")
        return BatchedSearchResults(scores, rows) if rows.min() >= 0 else _only_found(scores, rows)

    def checked(self) -> Any:
        if (vectors := self.faiss_index.ntotal) != self.rows:
            raise UsageError(f"The index has {vectors} vectors, but the dataset has {self.rows} rows. Build it again.")
        return self.faiss_index


_IN_USE: WeakSet[FaissIndex] = WeakSet()


def _only_found(scores: Array, rows: Array) -> BatchedSearchResults:
    """Without the -1 that FAISS gives for each neighbour that it did not find."""
    found = rows >= 0
    counts = found.sum(axis=1)
    if (counts == counts[0]).all():
        return BatchedSearchResults(*(each[found].reshape(len(rows), -1) for each in (scores, rows)))
    return BatchedSearchResults(*(np.split(each[found], counts.cumsum()[:-1]) for each in (scores, rows)))


@contextmanager
def explained(action: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise UsageError(f"FAISS could not {action}: {error}") from None


def check_device(device: object) -> None:
    if device is not None:
        raise UsageError("Indexes are kept on the CPU, so leave out device.")


def build(
    vectors: Vectors,
    column: str | None,
    device: object,
    string_factory: str | None,
    metric_type: int | None,
    custom_index: Any,
    train_size: int | None,
    verbose: bool,
    dtype: Any,
) -> FaissIndex:
    check_device(device)
    if np.dtype(dtype) != np.float32:
        raise UsageError("FAISS takes float32, so leave out dtype. To store halves, use string_factory='SQfp16'.")
    index = _empty_index(vectors.width, string_factory, metric_type, custom_index)
    index.verbose |= verbose
    _train(index, vectors, train_size)
    _fill(index, vectors)
    return FaissIndex(index, len(vectors.view), column)


def _empty_index(width: int, string_factory: str | None, metric_type: int | None, custom_index: Any) -> Any:
    if metric_type is not None and metric_type not in METRICS:
        raise UsageError(f"metric_type must be one such as faiss.METRIC_INNER_PRODUCT, not {brief(metric_type)}.")
    if custom_index is None:
        metric = faiss.METRIC_L2 if metric_type is None else metric_type
        with explained(f"make the index {string_factory!r}"):
            index = faiss.index_factory(width, string_factory or "Flat", metric)
    elif string_factory is None:
        index = _unused(custom_index, width)
    else:
        raise UsageError("Give string_factory or custom_index, not both.")
    if metric_type not in (None, index.metric_type):
        raise UsageError(f"This index has the metric_type {index.metric_type}, and cannot take {metric_type}.")
    return index


def _unused(index: Any, width: int) -> Any:
    if not isinstance(index, faiss.Index):
        raise UsageError(f"custom_index must be a faiss.Index of float vectors, not {brief(index)}.")
    if index.ntotal or any(other.faiss_index is index for other in _IN_USE):
        raise UsageError(
            "custom_index is already in use. Give an empty one: faiss.clone_index it, and reset the clone."
        )
    if index.d != width:
        raise UsageError(f"custom_index takes vectors of {index.d} numbers, but these have {width}.")
    return index


def _train(index: Any, vectors: Vectors, train_size: int | None) -> None:
    """On the first `train_size` rows; without it, on a sample of all, if the index needs training."""
    length = len(vectors.view)
    if train_size is not None:
        rows: Rows = range(min(at_least(1, "train_size", train_size), length))
    elif index.is_trained:
        return
    else:
        rows = np.sort(np.random.default_rng(0).choice(length, min(length, DEFAULT_TRAIN_SIZE), replace=False))
    sample: Array = np.concatenate(vectors.read(rows))
    with explained(f"train the index on {len(rows)} rows"):
        index.train(sample)


def _fill(index: Any, vectors: Vectors) -> None:
    """Add every row, or none."""
    length = len(vectors.view)
    if isinstance(index, faiss.IndexFlatCodes):  # Reserve the room, or FAISS would move the vectors again and again.
        index.codes.resize(length * index.code_size)
        index.codes.resize(0)
    try:
        with Progress("Indexing", length) as progress, explained("add the vectors"):
            for matrix in [np.concatenate(list(vectors))] if _is_built_at_once(index) else vectors:
                if isinstance(index, faiss.IndexIDMap):
                    index.add_with_ids(matrix, index.ntotal + np.arange(len(matrix)))
                else:
                    index.add(matrix)
                progress.advance(len(matrix))
    except BaseException:
        index.reset()
        raise


def _is_built_at_once(index: Any) -> bool:
    """Whether it is, or wraps, a graph that takes no more vectors after its first."""
    if inner := getattr(index, "index", None) or getattr(index, "base_index", None):
        return _is_built_at_once(faiss.downcast_index(inner))
    return isinstance(index, faiss.IndexNSG | faiss.IndexNNDescent)
