"""Ways to make a dataset from what a program has at hand."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from loadstone.dataset.arguments import check_on_mixed_types, listed
from loadstone.dataset.core import DatasetCore
from loadstone.features import Features
from loadstone.info import DatasetInfo
from loadstone.store.cache import Cache


class Constructors(DatasetCore):
    @classmethod
    def from_dict(
        cls,
        mapping: Mapping[str, Any],
        features: Mapping[str, Any] | None = None,
        info: DatasetInfo | None = None,
        split: str | None = None,
        on_mixed_types: str | None = None,
    ) -> Self:
        """A dataset in memory, from a list or an array for each column. Values of mixed types are always Json."""
        from loadstone.dataset.operations.building import from_columns

        check_on_mixed_types(on_mixed_types)
        return cls(from_columns(mapping, _declared(features, info)), info, split)

    @classmethod
    def from_list(
        cls,
        mapping: Iterable[Mapping[str, Any]],
        features: Mapping[str, Any] | None = None,
        info: DatasetInfo | None = None,
        split: str | None = None,
        on_mixed_types: str | None = None,
    ) -> Self:
        """A dataset in memory, from a dict for each row. A key that a row lacks is None there."""
        from loadstone.dataset.operations.building import from_rows

        check_on_mixed_types(on_mixed_types)
        return cls(from_rows(list(mapping), _declared(features, info)), info, split)

    @classmethod
    def from_pandas(
        cls,
        df: Any,
        features: Mapping[str, Any] | None = None,
        info: DatasetInfo | None = None,
        split: str | None = None,
        preserve_index: bool | None = None,
    ) -> Self:
        """A dataset in memory, from a pandas DataFrame. By default its index is a column unless it is a range."""
        from loadstone.dataset.operations.building import from_table
        from loadstone.features.frames import from_frame

        declared = _declared(features, info)
        return cls(from_table(from_frame(df, declared, preserve_index), declared), info, split)

    @classmethod
    def from_polars(
        cls,
        df: Any,
        features: Mapping[str, Any] | None = None,
        info: DatasetInfo | None = None,
        split: str | None = None,
    ) -> Self:
        """A dataset in memory, from a Polars DataFrame."""
        from loadstone.dataset.operations.building import from_table

        return cls(from_table(df.to_arrow(), _declared(features, info)), info, split)

    @classmethod
    def from_sql(
        cls,
        sql: Any,
        con: Any,
        features: Mapping[str, Any] | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        keep_in_memory: bool = False,
        *,
        chunksize: int | None = None,
        **options: Any,
    ) -> Self:
        """A dataset in memory, from a query that is run at every call. The options are those of `pandas.read_sql`."""
        from loadstone.extras import require

        exact = {"coerce_float": False, "dtype_backend": "numpy_nullable"}
        frame = require("pandas").read_sql(sql, con, **exact | options)
        return cls(cls.from_pandas(frame, features)._view, split="train", cache=Cache.at(cache_dir))

    @classmethod
    def from_generator(
        cls,
        generator: Callable[..., Iterable[Mapping[str, Any]]],
        features: Mapping[str, Any] | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        keep_in_memory: bool = False,
        gen_kwargs: Mapping[str, Any] | None = None,
        num_proc: int | None = None,
        split: str = "train",
        fingerprint: str | None = None,
        writer_batch_size: int | None = None,
    ) -> Self:
        """A dataset in the cache, from the dicts that `generator(**gen_kwargs)` yields. It may be larger than memory.

        With `num_proc`, each process gets a share of the lists in `gen_kwargs`. The generator runs at every call,
        unless `fingerprint` names its rows: those that were generated under the same text are then reused.
        """
        from loadstone.dataset.operations.building import from_generator

        cache = Cache.at(cache_dir)
        view = from_generator(generator, gen_kwargs or {}, _declared(features, None), cache, num_proc, fingerprint)
        return cls(view.copied() if keep_in_memory else view, split=split, cache=cache)

    @staticmethod
    def from_csv(path_or_paths: Any, split: str | None = None, features: Any = None, **options: Any) -> Any:
        """`load_dataset("csv", ...)` as one split, or as a DatasetDict if given a mapping from splits to files."""
        return _loaded("csv", path_or_paths, split, features, **options)

    @staticmethod
    def from_json(path_or_paths: Any, split: str | None = None, features: Any = None, **options: Any) -> Any:
        """The same for JSON and JSON Lines."""
        return _loaded("json", path_or_paths, split, features, **options)

    @staticmethod
    def from_parquet(path_or_paths: Any, split: str | None = None, features: Any = None, **options: Any) -> Any:
        """The same for Parquet."""
        return _loaded("parquet", path_or_paths, split, features, **options)

    @staticmethod
    def from_text(path_or_paths: Any, split: str | None = None, features: Any = None, **options: Any) -> Any:
        """The same for text."""
        return _loaded("text", path_or_paths, split, features, **options)


def _declared(features: Mapping[str, Any] | None, info: DatasetInfo | None) -> Features | None:
    features = features if features is not None or info is None else info.features
    return None if features is None else Features(features)


def _loaded(builder: str, files: Any, split: str | None, features: Any, **options: Any) -> Any:
    # These are only other spellings of `load_dataset`, which they call as a user would.
    from loadstone import load_dataset

    if not isinstance(files, Mapping):
        files = {(split := str(split or "train")): files}
    if (columns := options.pop("columns", None)) is not None:
        columns = listed(columns)
        options |= {"csv": {"usecols": columns}, "parquet": {"columns": columns}}.get(builder, {})
    loaded = load_dataset(builder, data_files=files, split=split, features=features, **options)
    return loaded if columns is None else loaded.select_columns(columns)
