"""Choose what indexing and iterating return."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from loadstone.dataset.core import DatasetCore
from loadstone.dataset.formats import Format


class FormatVerbs(DatasetCore):
    @property
    def format(self) -> dict[str, Any]:
        """The current format. `with_format(**dataset.format)` gives it to another dataset."""
        return self._format.as_keywords(self._view.features)

    def with_format(
        self,
        /,
        type: str | None = None,
        columns: str | Iterable[str] | None = None,
        output_all_columns: bool = False,
        **format_kwargs: Any,
    ) -> Self:
        """The same rows as "python", "numpy", "torch", "arrow", "pandas" or "polars" values.

        Only `columns` are output, unless `output_all_columns` adds the others as Python's values.
        numpy takes `dtype`; torch takes `dtype`, `device`, `requires_grad` and `pin_memory`.
        """
        format = Format.of(type, columns, output_all_columns, format_kwargs, self._view.features)
        if format.columns:
            format.check_named(self._view.project(format.columns))
        return self._derive(self._view, format)

    def set_format(
        self,
        type: str | None = None,
        columns: str | Iterable[str] | None = None,
        output_all_columns: bool = False,
        **format_kwargs: Any,
    ) -> None:
        """`with_format`, in place."""
        self._reformat(self.with_format(type, columns, output_all_columns, **format_kwargs)._format)

    def reset_format(self) -> None:
        """Go back, in place, to all the columns as Python's values."""
        self._reformat(Format())

    @contextmanager
    def formatted_as(
        self,
        type: str | None = None,
        columns: str | Iterable[str] | None = None,
        output_all_columns: bool = False,
        **format_kwargs: Any,
    ) -> Iterator[None]:
        """`set_format` until the end of a `with` block."""
        before = self._format
        self.set_format(type, columns, output_all_columns, **format_kwargs)
        try:
            yield
        finally:
            self._reformat(before)

    def with_transform(
        self,
        transform: Callable[[dict[str, list[Any]]], Any] | None,
        columns: str | Iterable[str] | None = None,
        output_all_columns: bool = False,
    ) -> Self:
        """The same rows, passed through `transform` whenever they are read. It replaces the format.

        It gets a batch of `columns` as a dict of lists, even for one row, and returns the batch to output.
        """
        if transform is None:
            return self.with_format(None, columns, output_all_columns)
        return self.with_format("custom", columns, output_all_columns, transform=transform)

    def set_transform(
        self,
        transform: Callable[[dict[str, list[Any]]], Any] | None,
        columns: str | Iterable[str] | None = None,
        output_all_columns: bool = False,
    ) -> None:
        """`with_transform`, in place."""
        self._reformat(self.with_transform(transform, columns, output_all_columns)._format)
