"""Spare torch's default collator from stacking rows that were only just cut from a stack.

Making a tensor for each cell takes longer than all the reading, so the rows are made only if a collator looks at them.
"""

from __future__ import annotations

from collections import UserList
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from loadstone.dataset.python import zip_rows
from loadstone.extras import require

_collating = require("torch.utils.data._utils.collate", "torch")


class _FirstRow(dict[str, Any]):
    """The default collator chooses its method by the type of a batch's first row."""

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class CollatedRows(UserList[dict[str, Any]]):
    """A list of rows, given as what the default collator would make of them: tensors, and lists of text."""

    def __init__(self, columns: dict[str, Any], length: int) -> None:
        self._columns, self._length = columns, length
        self._first_cells = {name: column[0] for name, column in columns.items()}
        self._first = _FirstRow(self._first_cells)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # Collators insist on a list. A real subclass would look empty to C code that reads a list's storage.
        return list

    @cached_property
    def data(self) -> list[dict[str, Any]]:  # type: ignore[override]
        rows = rows_of(self._columns, self._length)
        rows[0] = self._first
        return rows

    def __getitem__(self, key: Any) -> Any:
        return self._first if "data" not in vars(self) and key == 0 else self.data[key]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data) if "data" in vars(self) else self._length

    def __reduce_ex__(self, _: object) -> tuple[Any, ...]:
        return list, (self.data,)

    def __copy__(self) -> Any:
        return self.data.copy()

    def untouched(self) -> dict[str, Any] | None:
        """The columns, unless something may have changed the rows."""
        first, cells = self._first, self._first_cells
        same = list(first) == list(cells) and all(first[name] is cell for name, cell in cells.items())
        return dict(self._columns) if same and "data" not in vars(self) else None


def rows_of(columns: dict[str, Any], length: int) -> list[dict[str, Any]]:
    cells = {name: column if type(column) is list else column.unbind() for name, column in columns.items()}
    return list(zip_rows(cells, length))


def _collate(rows: Sequence[Any], *, collate_fn_map: Any = None) -> Any:
    if type(rows) is CollatedRows and (columns := rows.untouched()) is not None:
        return columns
    return _collating.collate([dict(rows[0]), *rows[1:]], collate_fn_map=collate_fn_map)


_collating.default_collate_fn_map[_FirstRow] = _collate
