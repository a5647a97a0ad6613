"""Spare torch's default collator from stacking rows that were only just cut from a stack.

Making a tensor for each cell takes longer than all the reading. So a batch that goes straight to that collator stays
whole, and every other caller gets a plain list of rows.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from loadstone.dataset.views.many_rows import zip_rows
from loadstone.extras import require

_data = require("torch.utils.data", "torch")
# What a batch of rows passes through unread.
_OUR_MODULES = {"loadstone.dataset.core", "loadstone.dataset.formats.arrays", "loadstone.dataset.formats.tensors"}
_SUBSET = _data.Subset.__getitems__.__code__
_FETCH = _data._utils.fetch._MapDatasetFetcher.fetch.__code__


class _Whole(NamedTuple):
    columns: dict[str, Any]


_data._utils.collate.default_collate_fn_map[_Whole] = lambda rows, **_: rows[0].columns


def for_collator(columns: dict[str, Any], length: int) -> Sequence[Any]:
    """Rows from columns that are tensors or lists."""
    if all(type(column) is not list or type(column[0]) is str for column in columns.values()) and _is_for_default():
        return [_Whole(columns)]
    cells = {name: column if type(column) is list else column.unbind() for name, column in columns.items()}
    return list(zip_rows(cells, length))


def _is_for_default() -> bool:
    """A DataLoader does not tell a dataset its collator, so only the call stack can."""
    frame = sys._getframe(2)
    while frame.f_back and (frame.f_code is _SUBSET or frame.f_globals.get("__name__") in _OUR_MODULES):
        frame = frame.f_back
    return frame.f_code is _FETCH and frame.f_locals["self"].collate_fn is _data.default_collate
