"""What a dataset is made of, and how it is read. The verbs build on this."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

import pyarrow as pa

from loadstone.dataset.arguments import at_least, column_names, out_of_bounds, row_numbers
from loadstone.dataset.column import Column
from loadstone.dataset.formats import BatchReader, Format, Formatter
from loadstone.dataset.formats.torch_class import torch_class
from loadstone.dataset.views.single_rows import Reader
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError
from loadstone.features import Features
from loadstone.info import DatasetInfo
from loadstone.splits import NamedSplit
from loadstone.store.cache import Cache
from loadstone.store.files import first_input

if TYPE_CHECKING:  # At run time a dataset gains this base with the torch format, so that torch need not be imported.
    from torch.utils.data.dataset import Dataset as TorchDataset

    _Base = TorchDataset[Any]
else:
    _Base = object


class DatasetCore(_Base):
    def __init__(
        self,
        arrow_table: pa.Table | View,
        info: DatasetInfo | None = None,
        split: str | None = None,
        *,
        fingerprint: str | None = None,
        cache: Cache | None = None,
        format: Format | None = None,
    ) -> None:
        """Wrap an Arrow table. `cache` is where the results of transforms are kept, if not in the default one.

        `fingerprint` has no effect, since rows are known by their values.
        """
        self._view = arrow_table if isinstance(arrow_table, View) else _view_of(arrow_table, info)
        self._info = info or DatasetInfo()
        self._split = None if split is None else NamedSplit(split)
        self._cache = cache
        self._reformat(format or Format())

    def _derive(self, view: View, format: Format | None = None) -> Self:
        """A dataset like this one, with other rows or columns."""
        return type(self)(view, self._info, self._split, cache=self._cache, format=format or self._format)

    def _reformat(self, format: Format) -> None:
        """Change the format in place."""
        self._format = format
        for name in ("_shown", "_formatter", "_read_row", "_reader", "_named_columns"):
            vars(self).pop(name, None)
        plain = vars(type(self)).get("_plain_class", type(self))
        self.__class__ = torch_class(plain) if format.type == "torch" else plain

    def __getstate__(self) -> dict[str, Any]:
        state = {name: vars(self)[name] for name in ("_view", "_info", "_split", "_cache", "_format")}
        if self._format.type == "custom":
            from loadstone.tasks.pickling import for_new_process

            state["_format"] = for_new_process(self._format)
        return state

    @property
    def _fingerprint(self) -> str:
        return self._view.fingerprint

    def __loadstone_fingerprint__(self) -> object:
        return self._fingerprint, self._format

    @cached_property
    def info(self) -> DatasetInfo:
        """The dataset's card, and what it was built from."""
        self._info = replace(self._info, features=self._view.features.copy())
        return self._info

    @property
    def features(self) -> Features:
        """The type of each column. Changing them does not change the dataset: use `cast`."""
        return self._view.features.copy()

    @property
    def split(self) -> NamedSplit | None:
        """The split expression that was loaded."""
        return self._split

    @property
    def column_names(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self._view.features)

    @property
    def num_columns(self) -> int:
        """The number of columns."""
        return len(self._view.features)

    @property
    def num_rows(self) -> int:
        """The number of rows."""
        return self._view.length

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self.num_rows, self.num_columns

    @property
    def data(self) -> pa.Table:
        """The visible rows as an Arrow table. It is a copy only where the rows were reordered."""
        return self._view.read().replace_schema_metadata(self._view.features.arrow_schema.metadata)

    @property
    def cache_files(self) -> list[dict[str, str]]:
        """The files that the rows lie in."""
        return [{"filename": path} for path in dict.fromkeys(part.path for part in self._view.segments) if path]

    def cleanup_cache_files(self) -> int:
        """Remove the cached results of verbs on this dataset that no process uses, and return their number."""
        from loadstone.cache.results import remove_results

        sources = {first_input([segment]) for segment in self._view.segments}
        return remove_results(self._cache or Cache.at(), {source for source in sources if source})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to close: files are unmapped when the last dataset that uses them goes."""

    @cached_property
    def _shown(self) -> View:
        names = self._format.shown(self._view.features)
        return self._view if len(names) == self.num_columns else self._view.project(names)

    @cached_property
    def _formatter(self) -> Formatter:
        return self._format.formatter(self._shown.features)

    @cached_property
    def _read_row(self) -> Reader:
        return self._formatter.row_reader(self._shown)

    @cached_property
    def _reader(self) -> BatchReader:
        return self._formatter.batch_reader(self._shown)

    def __len__(self) -> int:
        return self._view.length

    @overload
    def __getitem__(self, key: str) -> Column: ...
    @overload
    def __getitem__(self, key: SupportsIndex | slice | Iterable[int]) -> Any: ...
    def __getitem__(self, key: Any) -> Any:
        """A row as a dict; a slice or a list of rows as a dict of lists; or a column by its name."""
        length = self._view.length
        if type(key) is int and 0 <= key < length:
            return self._read_row(key)
        if isinstance(key, str):
            return self._formatted_column(key)
        if isinstance(key, slice) or getattr(key, "ndim", isinstance(key, Iterable)):
            return self._reader.batch(row_numbers(key, length))
        if not -length <= (index := operator.index(key)) < length:
            raise out_of_bounds(index, length)
        return self._read_row(index % length)

    def _formatted_column(self, name: str) -> Any:
        if (column := self._named_columns.get(name)) is None:
            column = self._named_columns[name] = self._new_column(name)
        whole = self._formatter.tabular and self._format.converts(name)
        return column._formatter.column(column._view.read()) if whole else column

    @cached_property
    def _named_columns(self) -> dict[str, Column]:
        return {}

    def _new_column(self, name: str) -> Column:
        if self._format.type == "custom" and (name not in self._view.features or self._format.converts(name)):
            return Column(self._shown, self._format, name)  # A transform may need, and make, any columns.
        view = self._view.project(column_names(name, self._view.features))
        if not self._format.converts(name):
            return Column(view, Format())
        self._format.check_named(view)
        return Column(view, self._format)

    def __getitems__(self, indices: Iterable[int]) -> Sequence[Any]:
        """A list of rows. PyTorch's DataLoader calls this once for each batch."""
        return self._reader.rows(row_numbers(indices, self._view.length))

    def __iter__(self) -> Iterator[Any]:
        # A look at the first row should be quick, but other formats choose their types by the rows around it.
        spans = self._shown.spans() if self._format.type else self._shown.spans(first=1)
        return self._formatter.rows(map(self._shown.read, spans))

    def iter(self, batch_size: int, drop_last_batch: bool = False) -> Iterator[Any]:
        """Iterate over batches of rows, each a dict of lists."""
        at_least(1, "batch_size", batch_size)
        view = self._shown.select(range(len(self) - len(self) % batch_size)) if drop_last_batch else self._shown
        return self._formatter.batches(view, batch_size)

    def _repr_html_(self) -> str:
        from loadstone.dataset.display import notebook

        return notebook.of_view(self._view)

    def __repr__(self) -> str:
        return f"Dataset({{\n    features: {self.column_names},\n    num_rows: {self.num_rows}\n}})"


def _view_of(table: pa.Table, info: DatasetInfo | None) -> View:
    from loadstone.features.convert import convert_table

    if not isinstance(table, pa.Table):
        raise UsageError(f"Dataset() wraps an Arrow table, not {type(table).__name__}. Use from_dict or from_list.")
    features = Features(info.features) if info and info.features else Features.from_arrow_schema(table.schema)
    return View.in_memory(convert_table(table, features) if features else table, features)
