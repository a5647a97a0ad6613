"""Make a stream from values or files, and export one, in the words that a Dataset has for it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

from loadstone.dataset.arguments import at_least
from loadstone.dataset.dataset import Dataset
from loadstone.dataset.export.frames import DEFAULT_BATCH_ROWS
from loadstone.dataset.iterable.core import StreamCore
from loadstone.store.cache import Cache

if TYPE_CHECKING:
    from loadstone.dataset.iterable.dataset import IterableDataset


def _of_values(make: Callable[..., Dataset]) -> Callable[..., IterableDataset]:
    def stream(*args: Any, num_shards: int | None = 1, **kwargs: Any) -> IterableDataset:
        return make(*args, **kwargs).to_iterable_dataset(num_shards)

    stream.__doc__ = f"`Dataset.{make.__name__}` as a stream of `num_shards` shards."
    return staticmethod(stream)


def _of_files(load: Callable[..., Any]) -> Callable[..., Any]:
    def stream(*args: Any, **kwargs: Any) -> Any:
        return load(*args, streaming=True, **kwargs)

    stream.__doc__ = f"`Dataset.{load.__name__}` with `streaming=True`."
    return staticmethod(stream)


def _through_draft[R](export: Callable[..., R]) -> Callable[..., R]:
    """The rows wait on disk, since a column that begins with nulls has its type only at the end."""

    @wraps(export)
    def verb(stream: StreamCore, /, *args: Any, **kwargs: Any) -> R:
        folder = (stream._cache or Cache.at()).claim("drafts", f"stream-{os.urandom(12).hex()}")
        try:
            return export(stream._kept(Cache.at(folder)), *args, **kwargs)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    return verb


class Converting(StreamCore):
    from_dict = _of_values(Dataset.from_dict)
    from_list = _of_values(Dataset.from_list)
    from_pandas = _of_values(Dataset.from_pandas)
    from_polars = _of_values(Dataset.from_polars)
    from_file = _of_values(Dataset.from_file)
    from_csv = _of_files(Dataset.from_csv)
    from_json = _of_files(Dataset.from_json)
    from_parquet = _of_files(Dataset.from_parquet)
    from_text = _of_files(Dataset.from_text)
    to_parquet = _through_draft(Dataset.to_parquet)
    to_json = _through_draft(Dataset.to_json)
    to_csv = _through_draft(Dataset.to_csv)
    to_sql = _through_draft(Dataset.to_sql)

    def to_list(self) -> list[dict[str, Any]]:
        """All rows, each a dict."""
        return self._kept(None).to_list()

    def to_dict(self, batch_size: int | None = None, batched: bool = False) -> Any:
        """A dict of lists; with `batched`, an iterator of them, which reads as it goes."""
        return self._batches(Dataset.to_dict, batch_size) if batched else self._kept(None).to_dict()

    def to_pandas(self, batch_size: int | None = None, batched: bool = False) -> Any:
        """A pandas DataFrame; with `batched`, an iterator of them, which reads as it goes."""
        return self._batches(Dataset.to_pandas, batch_size) if batched else self._kept(None).to_pandas()

    def to_polars(
        self,
        batch_size: int | None = None,
        batched: bool = False,
        schema_overrides: Mapping[str, Any] | None = None,
        rechunk: bool = False,
    ) -> Any:
        """A Polars DataFrame; with `batched`, an iterator of them, which reads as it goes."""
        if batched:
            return self._batches(
                partial(Dataset.to_polars, schema_overrides=schema_overrides, rechunk=rechunk), batch_size
            )
        return self._kept(None).to_polars(schema_overrides=schema_overrides, rechunk=rechunk)

    def _batches(self, export: Callable[..., Any], size: int | None) -> Any:
        size = at_least(1, "batch_size", DEFAULT_BATCH_ROWS if size is None else size)
        return self._begin().batches(lambda piece: export(Dataset(piece.view), size, True), lambda _: True, size, False)
