"""Several splits of one dataset."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import wraps
from textwrap import indent
from typing import TYPE_CHECKING, Any, Concatenate, Unpack

from loadstone.dataset.arguments import Tuning, reusable
from loadstone.dataset.dataset import Dataset
from loadstone.dataset.verbs.saving import SavingSplits
from loadstone.errors import UsageError, some, suggest
from loadstone.features import Features


def on_each[D, **P](verb: Callable[Concatenate[Any, P], Any]) -> Callable[Concatenate[D, P], D]:
    """A verb of one split as a verb of all, with the same arguments and documentation."""

    @wraps(verb)
    def apply(splits: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return type(splits)({name: verb(split, *args, **kwargs) for name, split in splits.items()})

    return reusable(apply)


class SplitDict[D](dict[str, D]):
    """A mutable dict from the names of splits to their datasets."""

    def __missing__(self, name: object) -> D:
        if not isinstance(name, str):
            raise KeyError(f"Choose a split before its rows, as in dataset[{next(iter(self), 'train')!r}][{name!r}].")
        raise KeyError(f"There is no split {name!r}. {suggest(name, self)}")

    def _of_each(self, attribute: str) -> dict[str, Any]:
        return {name: getattr(split, attribute) for name, split in self.items()}

    @property
    def column_names(self) -> dict[str, list[str]]:
        """The names of each split's columns."""
        return self._of_each("column_names")

    @property
    def features(self) -> dict[str, Features]:
        """The features of each split."""
        return self._of_each("features")

    def __repr__(self) -> str:
        splits = "".join(f"{name}: {split!r}\n" for name, split in self.items())
        return f"{type(self).__name__}({{\n{indent(splits, '    ')}}})"


class DatasetDict(SplitDict[Dataset], SavingSplits):
    """The splits of a dataset, by name. A verb applies to each."""

    _split_class = Dataset

    if not TYPE_CHECKING:  # Else a type checker would accept any attribute.

        def __getattr__(self, name):
            message = f"A DatasetDict has no attribute {name!r}."
            if not name.startswith("_") and hasattr(Dataset, name):
                message += f" Choose a split first, as in dataset[{next(iter(self), 'train')!r}].{name}."
            raise AttributeError(message, name=name, obj=self)

    def _repr_html_(self) -> str | None:
        from loadstone.dataset.display import notebook

        views = {name: split._view for name, split in self.items() if isinstance(split, Dataset)}
        return notebook.of_splits(views) if len(views) == len(self) else None

    select_columns = on_each(Dataset.select_columns)
    remove_columns = on_each(Dataset.remove_columns)
    rename_column = on_each(Dataset.rename_column)
    rename_columns = on_each(Dataset.rename_columns)
    cast = on_each(Dataset.cast)
    cast_column = on_each(Dataset.cast_column)
    align_labels_with_mapping = on_each(Dataset.align_labels_with_mapping)
    flatten_indices = on_each(Dataset.flatten_indices)
    sort = on_each(Dataset.sort)
    with_format = on_each(Dataset.with_format)
    with_transform = on_each(Dataset.with_transform)
    from_csv = staticmethod(Dataset.from_csv)
    from_json = staticmethod(Dataset.from_json)
    from_parquet = staticmethod(Dataset.from_parquet)
    from_text = staticmethod(Dataset.from_text)

    def flatten(self, max_depth: int = 16) -> DatasetDict:
        """`Dataset.flatten` on each split."""
        return DatasetDict({name: split.flatten(max_depth=max_depth) for name, split in self.items()})

    def shuffle(
        self,
        seeds: int | Mapping[str, int | None] | None = None,
        seed: int | Mapping[str, int | None] | None = None,
        generators: Mapping[str, Any] | None = None,
        **tuning: Unpack[Tuning],
    ) -> DatasetDict:
        """Shuffle each split, with one seed for all, or with a seed or generator for each."""
        if seed is not None and seeds is not None:
            raise UsageError("Give seed= or seeds=, not both.")
        seeds = seed if seeds is None else seeds
        for given in (seeds, generators):
            if isinstance(given, Mapping) and given.keys() != self.keys():
                raise UsageError(f"Give a seed or a generator for each of {some(self)}, not for {some(given)}.")
        each = seeds if isinstance(seeds, Mapping) else dict.fromkeys(self, seeds)
        return DatasetDict(
            {name: split.shuffle(each[name], (generators or {}).get(name), **tuning) for name, split in self.items()}
        )

    def set_format(self, *args: Any, **kwargs: Any) -> None:
        """`with_format`, in place. If one split refuses the format, none changes."""
        self._adopt_formats(self.with_format(*args, **kwargs))

    def set_transform(self, *args: Any, **kwargs: Any) -> None:
        """`with_transform`, in place."""
        self._adopt_formats(self.with_transform(*args, **kwargs))

    def reset_format(self) -> None:
        """Go back, in place, to all the columns as Python's values."""
        self.set_format()

    @reusable
    @contextmanager
    def formatted_as(self, *args: Any, **kwargs: Any) -> Iterator[None]:
        """`set_format` until the end of a `with` block."""
        with ExitStack() as stack:
            for split in self.values():
                stack.enter_context(split.formatted_as(*args, **kwargs))
            yield

    def _adopt_formats(self, formatted: DatasetDict) -> None:
        for name, split in self.items():
            split._reformat(formatted[name]._format)

    @reusable
    def map(
        self,
        function: Callable[..., Any] | None = None,
        with_indices: bool = False,
        with_rank: bool = False,
        with_split: bool = False,
        *args: Any,
        cache_file_names: Mapping[str, str | None] | None = None,
        **kwargs: Any,
    ) -> DatasetDict:
        """`Dataset.map` on each split. `with_split` passes the split's name after the function's other arguments."""
        from loadstone.dataset.mapping.options import for_splits, with_last_argument

        splits = DatasetDict()
        for name, options in for_splits(self, cache_file_names, kwargs).items():
            own = with_last_argument(function, str(name)) if with_split and function else function
            splits[name] = self[name].map(own, with_indices, with_rank, *args, **options)
        return splits

    @reusable
    def filter(
        self, function: Any = None, *args: Any, cache_file_names: Mapping[str, str | None] | None = None, **kwargs: Any
    ) -> DatasetDict:
        """`Dataset.filter` on each split."""
        from loadstone.dataset.mapping.options import for_splits

        each = for_splits(self, cache_file_names, kwargs)
        return DatasetDict({name: self[name].filter(function, *args, **options) for name, options in each.items()})

    def unique(self, column: str) -> dict[str, list[Any]]:
        """A column's distinct values in each split."""
        return {name: split.unique(column) for name, split in self.items()}

    def class_encode_column(self, column: str, include_nulls: bool = False) -> DatasetDict:
        """With a column as a ClassLabel of its values in all splits, so that a label has one index in all."""
        values = [value for distinct in self.unique(column).values() for value in distinct]
        return DatasetDict({name: split._class_encoded(column, include_nulls, values) for name, split in self.items()})

    def cleanup_cache_files(self) -> dict[str, int]:
        """`Dataset.cleanup_cache_files` on each split."""
        return {name: split.cleanup_cache_files() for name, split in self.items()}

    def __enter__(self) -> DatasetDict:
        return self

    def __exit__(self, *_: object) -> None:
        """As for a Dataset, there is nothing to close."""

    @property
    def data(self) -> dict[str, Any]:
        """The rows of each split, as an Arrow table."""
        return self._of_each("data")

    @property
    def num_rows(self) -> dict[str, int]:
        """The number of rows in each split."""
        return self._of_each("num_rows")

    @property
    def num_columns(self) -> dict[str, int]:
        """The number of columns in each split."""
        return self._of_each("num_columns")

    @property
    def shape(self) -> dict[str, tuple[int, int]]:
        """The numbers of rows and of columns in each split."""
        return self._of_each("shape")

    @property
    def cache_files(self) -> dict[str, list[dict[str, str]]]:
        """The files that each split's rows lie in."""
        return self._of_each("cache_files")
