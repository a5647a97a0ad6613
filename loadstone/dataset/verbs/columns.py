"""Verbs that add, drop, rename, retype and reshape columns. Each reads and writes only the columns that it changes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Self, Unpack

from loadstone.dataset.arguments import Tuning, at_least, check_tuning, column_names
from loadstone.dataset.core import DatasetCore
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError, brief, some
from loadstone.features import Features


class ColumnVerbs(DatasetCore):
    def _column(self, name: str) -> View:
        return self._view.project(column_names([name], self._view.features))

    def _columns(self, new_names: Mapping[str, str]) -> Self:
        format = self._format
        if format.columns is not None:
            format = format._replace(columns=tuple(new_names[name] for name in format.columns if name in new_names))
        return self._derive(self._view.project(new_names), format)

    def select_columns(self, column_names: str | Iterable[str], **tuning: Unpack[Tuning]) -> Self:
        """Only these columns, in this order."""
        check_tuning(tuning)
        return self._columns({name: name for name in self._named(column_names)})

    def remove_columns(self, column_names: str | Iterable[str], **tuning: Unpack[Tuning]) -> Self:
        """All columns but these."""
        removed = set(self._named(column_names))
        return self.select_columns((name for name in self._view.features if name not in removed), **tuning)

    def _named(self, names: str | Iterable[str]) -> list[str]:
        return column_names(names, self._view.features)

    def rename_column(self, original_column_name: str, new_column_name: str, **tuning: Unpack[Tuning]) -> Self:
        """With another name for one column."""
        return self.rename_columns({original_column_name: new_column_name}, **tuning)

    def rename_columns(self, column_mapping: Mapping[str, str], **tuning: Unpack[Tuning]) -> Self:
        """With other names for some columns, given as `{old: new}`."""
        check_tuning(tuning)
        if not isinstance(column_mapping, Mapping):
            raise UsageError(f"Give the names as a dict, {{old: new}}, not as {brief(column_mapping)}.")
        self._named(column_mapping)
        new_names = {name: column_mapping.get(name, name) for name in self._view.features}
        _check_names(new_names.values())
        return self._columns(new_names)

    def add_column(self, name: str, column: Any, new_fingerprint: str | None = None, feature: Any = None) -> Self:
        """With one more column, made of a list or an array that has a value for each row."""
        from loadstone.dataset.operations.building import from_columns

        _check_names([*self._view.features, name])
        added = from_columns({name: column}, None if feature is None else Features({name: feature}))
        if not self._view.features and not len(self):
            return self._derive(added)
        if len(added) != len(self):
            raise UsageError(f"The column {name!r} has {len(added)} values, but the dataset has {len(self)} rows.")
        format = self._format
        if format.columns is not None:
            format = format._replace(columns=(*format.columns, name))
        return self._derive(self._view.join(added), format)

    def add_item(self, item: Mapping[str, Any], new_fingerprint: str | None = None) -> Self:
        """With one more row at the end. Columns that only it, or only the other rows, have are filled with None."""
        from loadstone.dataset.operations.building import with_row

        return self._derive(with_row(self._view, item, self._cache))

    def cast(self, features: Mapping[str, Any], **tuning: Unpack[Tuning]) -> Self:
        """With these types, and in this order, for all columns. A value that does not fit is an error."""
        from loadstone.dataset.operations.retyping import cast

        check_tuning(tuning)
        names = self._named(features)
        if missing := [name for name in self._view.features if name not in features]:
            raise UsageError(f"The features lack the columns {some(missing)}. Add them, or use cast_column.")
        view = cast(self._view, Features(features).copy(), self._cache, tuning.get("keep_in_memory", False))
        return self._derive(view.project(names))

    def cast_column(self, column: str, feature: Any, **tuning: Unpack[Tuning]) -> Self:
        """With another type for one column."""
        return self.cast({**self._view.features, column: feature}, **tuning)

    def class_encode_column(self, column: str, include_nulls: bool = False) -> Self:
        """With a column as a ClassLabel, whose names are its values as text, sorted."""
        return self._class_encoded(column, include_nulls, ())

    def _class_encoded(self, column: str, include_nulls: bool, more: Iterable[Any]) -> Self:
        from loadstone.dataset.operations.retyping import class_encoded

        return self._derive(self._view.join(class_encoded(self._column(column), include_nulls, more, self._cache)))

    def align_labels_with_mapping(self, label2id: Mapping[str, int], label_column: str) -> Self:
        """With the ids that a model's `label2id` has for a column's labels. Letter case need not match."""
        from loadstone.dataset.operations.retyping import aligned

        return self._derive(self._view.join(aligned(self._column(label_column), label2id, self._cache)))

    def unique(self, column: str) -> list[Any]:
        """A column's distinct values, in the order in which they first appear."""
        from loadstone.dataset.operations.distinct import unique

        return unique(self._column(column))

    def flatten(self, new_fingerprint: str | None = None, max_depth: int = 16) -> Self:
        """With a column, named like "answers.text", for each field of a struct. Lists stay whole."""
        from loadstone.dataset.operations.reshaping import flattened

        format = self._format
        if format.columns is not None:
            format = format._replace(
                columns=tuple(flattened(self._view.project(format.columns), max_depth - 1).features)
            )
        return self._derive(flattened(self._view, max_depth - 1), format)

    def flatten_indices(self, *, features: Mapping[str, Any] | None = None, **tuning: Unpack[Tuning]) -> Self:
        """The same rows, stored in their present order, so that reading them in turn copies nothing."""
        from loadstone.dataset.operations.derived import computed, derived

        check_tuning(tuning)
        view = self._view
        if names := [name for table, rows in view.groups if not isinstance(rows, range) for name in table.schema.names]:
            source, in_memory = view.project(names), tuning.get("keep_in_memory", False)
            tables = computed(source, lambda table: table)
            view = view.join(derived(source, ("flatten_indices",), source.features, tables, self._cache, in_memory))
        return self._derive(view) if features is None else self._derive(view).cast(features, **tuning)

    def batch(
        self,
        batch_size: int | None = None,
        by_column: str | Iterable[str] | None = None,
        drop_last_batch: bool = False,
        num_proc: int | None = None,
        new_fingerprint: str | None = None,
    ) -> Self:
        """A row of lists for each `batch_size` rows, or else for each run of rows that are equal in `by_column`."""
        from loadstone.dataset.operations.reshaping import batched

        by = [] if by_column is None else self._named(by_column)
        size = None if by else at_least(1, "batch_size", batch_size)
        return self._derive(batched(self._view, size, by, drop_last_batch, self._cache))


def _check_names(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if not isinstance(name, str) or not name:
            raise UsageError(f"A column's name must be some text, not {brief(name)}.")
        if count > 1:
            raise UsageError(f"There is already a column {name!r}. Remove or rename it first.")
