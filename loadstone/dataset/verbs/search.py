"""Find the rows whose vectors lie nearest to a query."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from loadstone.dataset.arguments import column_names
from loadstone.dataset.core import DatasetCore
from loadstone.errors import UsageError, suggest

if TYPE_CHECKING:
    from loadstone.dataset.folders import Location, Options
    from loadstone.dataset.formats import Format
    from loadstone.dataset.search.index import FaissIndex
    from loadstone.dataset.search.results import (
        BatchedNearestExamplesResults,
        BatchedSearchResults,
        NearestExamplesResults,
        SearchResults,
    )
    from loadstone.dataset.views.view import View


class SearchVerbs(DatasetCore):
    # Replaced and never changed, so that copies of a dataset may share it.
    _indexes: Mapping[str, FaissIndex] = {}

    def _derive(self, view: View, format: Format | None = None) -> Self:
        derived = super()._derive(view, format)
        if view is self._view:
            derived._indexes = self._indexes
        return derived

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_indexes": self._indexes}

    def __loadstone_fingerprint__(self) -> object:
        return super().__loadstone_fingerprint__(), self._indexes

    def add_faiss_index(
        self,
        column: str,
        index_name: str | None = None,
        device: None = None,
        string_factory: str | None = None,
        metric_type: int | None = None,
        custom_index: Any = None,
        batch_size: int = 1000,
        train_size: int | None = None,
        faiss_verbose: bool = False,
        dtype: Any = np.float32,
    ) -> Self:
        """Index a column of vectors, in place, and return this dataset. The default is an exact index by L2 distance.

        Args:
            index_name: By default, the column's name.
            string_factory: A description for `faiss.index_factory`, such as "IVF1024,Flat" or "HNSW32".
            metric_type: Such as `faiss.METRIC_INNER_PRODUCT`.
            custom_index: An empty `faiss.Index` to fill.
            batch_size: Cannot change the index: vectors are added as they lie.
            train_size: Train on this many rows from the start. By default, on a sample of all, if the index needs it.
        """
        from loadstone.dataset.search.index import build
        from loadstone.dataset.search.vectors import Vectors

        vectors = Vectors(self._view.project(column_names([column], self._view.features)))
        index = build(
            vectors, column, device, string_factory, metric_type, custom_index, train_size, faiss_verbose, dtype
        )
        return self._attach(column if index_name is None else index_name, index)

    def add_faiss_index_from_external_arrays(
        self,
        external_arrays: Any,
        index_name: str,
        device: None = None,
        string_factory: str | None = None,
        metric_type: int | None = None,
        custom_index: Any = None,
        batch_size: int = 1000,
        train_size: int | None = None,
        faiss_verbose: bool = False,
        dtype: Any = np.float32,
    ) -> Self:
        """`add_faiss_index` for an array or tensor that has a vector for each row."""
        from loadstone.dataset.search.index import build
        from loadstone.dataset.search.vectors import external

        vectors = external(external_arrays, len(self))
        index = build(
            vectors, None, device, string_factory, metric_type, custom_index, train_size, faiss_verbose, dtype
        )
        return self._attach(index_name, index)

    def search(self, index_name: str, query: Any, k: int = 10, **kwargs: Any) -> SearchResults:
        """The scores and numbers of up to `k` rows, nearest first. `kwargs`, such as `params`, go to FAISS."""
        return self.get_index(index_name).search(query, k, **kwargs)

    def search_batch(self, index_name: str, queries: Any, k: int = 10, **kwargs: Any) -> BatchedSearchResults:
        """`search` for each query: two matrices, or two lists of arrays where some find fewer rows than others."""
        return self.get_index(index_name).search_batch(queries, k, **kwargs)

    def get_nearest_examples(self, index_name: str, query: Any, k: int = 10, **kwargs: Any) -> NearestExamplesResults:
        """`search`, with the rows themselves as one batch in the dataset's format."""
        from loadstone.dataset.search.results import NearestExamplesResults

        scores, rows = self.search(index_name, query, k, **kwargs)
        return NearestExamplesResults(scores, self[rows])

    def get_nearest_examples_batch(
        self, index_name: str, queries: Any, k: int = 10, **kwargs: Any
    ) -> BatchedNearestExamplesResults:
        """`get_nearest_examples` for each query, as two lists."""
        from loadstone.dataset.search.results import BatchedNearestExamplesResults

        scores, found = self.search_batch(index_name, queries, k, **kwargs)
        return BatchedNearestExamplesResults(list(scores), [self[rows] for rows in found])

    def save_faiss_index(self, index_name: str, file: Location, storage_options: Options = None) -> None:
        """Write an index, with a hash of each column, to a path or an fsspec URL."""
        from loadstone.dataset.search.files import save

        save(self.get_index(index_name), self._view, file, storage_options)

    def load_faiss_index(
        self,
        index_name: str,
        file: Location,
        device: None = None,
        storage_options: Options = None,
        *,
        check_rows: bool = True,
    ) -> None:
        """Attach an index that was saved for these rows. With `check_rows=False`, only their number is checked."""
        from loadstone.dataset.search.files import load
        from loadstone.dataset.search.index import check_device

        check_device(device)
        self._attach(index_name, load(self._view, file, storage_options, check_rows))

    def list_indexes(self) -> list[str]:
        """The names of this dataset's indexes."""
        return list(self._indexes)

    def is_index_initialized(self, index_name: str) -> bool:
        """Whether this dataset has such an index."""
        return index_name in self._indexes

    def get_index(self, index_name: str) -> FaissIndex:
        """An index, whose `faiss_index` has settings such as `nprobe`."""
        if index_name not in self._indexes:
            choices = f"{suggest(str(index_name), self._indexes)} " if self._indexes else ""
            raise UsageError(
                f"This dataset has no index {index_name!r}. {choices}Call add_faiss_index or load_faiss_index: "
                "an index does not pass to a dataset with other rows or columns."
            )
        return self._indexes[index_name]

    def drop_index(self, index_name: str) -> None:
        """Remove an index, in place."""
        self.get_index(index_name)
        self._indexes = {name: index for name, index in self._indexes.items() if name != index_name}

    def _attach(self, name: str, index: FaissIndex) -> Self:
        self._indexes = {**self._indexes, name: index}
        return self
