"""Output formats: what indexing and iterating return. Each but the default is imported on use."""

from collections.abc import Collection, Iterable, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from loadstone.dataset.arguments import column_names
from loadstone.dataset.formats.base import BatchReader, Formatter
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, some, suggest
from loadstone.features import Features

__all__ = ["BatchReader", "Format", "Formatter"]

# Each type's module, class and keyword arguments.
_TYPES: dict[str, tuple[str, str, tuple[str, ...]]] = {
    "python": ("base", "Formatter", ()),
    "numpy": ("arrays", "NumpyFormatter", ("dtype",)),
    "torch": ("tensors", "TorchFormatter", ("dtype", "device", "requires_grad", "pin_memory")),
    "arrow": ("frames", "ArrowFormatter", ()),
    "pandas": ("frames", "PandasFormatter", ()),
    "polars": ("frames", "PolarsFormatter", ()),
    "custom": ("transform", "TransformFormatter", ("transform",)),
}
_ALIASES = {"np": "numpy", "pt": "torch", "pytorch": "torch", "pa": "arrow", "pyarrow": "arrow"}
_ALIASES |= {"pd": "pandas", "pl": "polars"}


class _AllColumns(list[str]):
    """The columns of a format that names none. Passed back unchanged, they still name none."""


class Format(NamedTuple):
    """The arguments of `with_format`."""

    type: str | None = None
    columns: tuple[str, ...] | None = None
    output_all_columns: bool = False
    kwargs: Mapping[str, Any] | None = None

    @classmethod
    def of(
        cls,
        type: str | None = None,
        columns: str | Iterable[str] | None = None,
        output_all_columns: bool = False,
        kwargs: Mapping[str, Any] | None = None,
        known: Collection[str] | None = None,
    ) -> Format:
        """Check what a user passed to `with_format`. `known` are the dataset's columns, if it knows them."""
        name = _ALIASES.get(type or "", type or "python")
        if name not in _TYPES:
            raise UsageError(f"There is no format {type!r}. {suggest(str(type), list(_TYPES)[:-1])}")
        kwargs = dict(kwargs or {})
        kwargs = {**kwargs.pop("format_kwargs", {}), **kwargs}
        if unknown := [key for key in kwargs if key not in _TYPES[name][2]]:
            takes = some(_TYPES[name][2]) or "no options"
            raise UsageError(f"The {name} format does not take {some(unknown)}. It takes {takes}.")
        if columns is None or (isinstance(columns, _AllColumns) and columns == list(known or columns)):
            names = None
        else:
            names = (columns,) if isinstance(columns, str) else tuple(columns)
            column_names(names, names if known is None else known)
        format = cls(None if name == "python" else name, names, output_all_columns, kwargs or None)
        format.formatter(Features())  # A missing package or a bad option shows now, and not at the first row.
        return format

    def as_keywords(self, names: Iterable[str]) -> dict[str, Any]:
        """The `format` of a dataset that has these columns."""
        return {
            "type": self.type,
            "format_kwargs": dict(self.kwargs or {}),
            "columns": _AllColumns(names) if self.columns is None else list(filter(self.converts, names)),
            "output_all_columns": self.output_all_columns,
        }

    def converts(self, name: str) -> bool:
        return self.columns is None or name in self.columns

    def shown(self, names: Iterable[str]) -> list[str]:
        """The columns that this format outputs."""
        return [name for name in names if self.output_all_columns or self.converts(name)]

    def check_named(self, view: View) -> None:
        """Refuse columns that were asked for by name, if they cannot be what was meant."""
        if self.type == "torch":
            from loadstone.dataset.formats.tensors import refuse_lists_as_text

            refuse_lists_as_text(view)

    def formatter(self, features: Features) -> Formatter:
        """`features` are those of the shown columns."""
        if self.type is None:
            return Formatter(features)
        module, name, _ = _TYPES[self.type]
        kind = getattr(import_module(f"{__name__}.{module}"), name)
        converted = features if kind.tabular else Features((n, f) for n, f in features.items() if self.converts(n))
        formatter: Formatter = kind(converted, **self.kwargs or {})
        if len(converted) == len(features):
            return formatter
        from loadstone.dataset.formats.partly import PartlyFormatter

        return PartlyFormatter(features, formatter)
