"""Several splits of one dataset."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from textwrap import indent
from typing import Any, Concatenate, ParamSpec, TypeVar

from loadstone.dataset.dataset import Dataset
from loadstone.errors import suggest
from loadstone.features import Features

P = ParamSpec("P")
D = TypeVar("D")


def on_each(verb: Callable[Concatenate[Any, P], Any]) -> Callable[Concatenate[D, P], D]:
    """A verb of one split as a verb of all, with the same arguments and documentation."""

    @wraps(verb)
    def apply(splits: Any, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return type(splits)({name: verb(split, *args, **kwargs) for name, split in splits.items()})

    return apply


class SplitDict(dict[str, D]):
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


class DatasetDict(SplitDict[Dataset]):
    """The splits of a dataset, by name. A verb applies to each."""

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
