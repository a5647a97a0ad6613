"""Make batches of tensors, a column at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.formats.arrays import Values
from loadstone.dataset.formats.numbers import Numbers
from loadstone.dataset.formats.runs import Array, Layout, Runs
from loadstone.dataset.formats.tensors import TorchFormatter
from loadstone.dataset.loader.options import Options
from loadstone.dataset.table import Indices
from loadstone.dataset.view import View
from loadstone.errors import DataError, UsageError, some

# The target that torch's and transformers' losses skip.
IGNORED_LABEL = -100


class Batch(dict[str, Any]):
    """A dict of columns. What describes it is in attributes, so that `model(**batch)` gets the columns alone."""

    indices: Any
    """The numbers of its rows in the dataset, as an array."""
    lengths: dict[str, Any]
    """For each padded column, an array of how many of each row's items are not padding."""
    repeated = False
    """Whether it only repeats a row, so that this rank takes as many steps as the others."""

    def __init__(self, columns: Any = (), indices: Any = None) -> None:
        super().__init__(columns)
        self.indices, self.lengths = indices, {}


class Collator:
    """Stacks each column of numbers, padding lists to the longest in their batch."""

    def __init__(self, view: View, formatter: TorchFormatter, options: Options, token_column: str | None) -> None:
        self._formatter, self._options = formatter, options
        self._views = {name: view.project([name]) for name in view.features}
        self._numbers = {name: Numbers.of(column) for name, column in self._views.items()}
        given = options.pad_value if isinstance(options.pad_value, Mapping) else {token_column: options.pad_value}
        self._pad_values = {"labels": IGNORED_LABEL} | {
            name: value for name, value in given.items() if value or isinstance(options.pad_value, Mapping)
        }
        self._adds_mask = "attention_mask" not in view.features

    def batches(self, parts: Sequence[Indices]) -> list[Batch]:
        """A batch for each list of rows. Finding the rows of many at once is quicker."""
        batches = [Batch((), rows.copy()) for rows in parts]
        for name in self._views:
            for batch, rows in zip(batches, self._read(name, parts), strict=True):
                if not isinstance(rows, Runs):
                    batch[name] = self._formatter.whole(rows)
                elif rows.layout.ragged:
                    self._pad(batch, name, rows)
                else:
                    batch[name] = self._formatter.whole(self._formatter.values_of_runs(name, rows))
        return batches

    def _read(self, name: str, parts: Sequence[Indices]) -> Iterator[Runs | Values]:
        rows, numbers = np.concatenate(parts), self._numbers[name]
        bounds = pairwise(accumulate(map(len, parts), initial=0))
        if numbers and (runs := numbers.runs(rows)):
            return (runs.part(start, stop) for start, stop in bounds)
        column = self._views[name].read(rows).column(0)
        return (self._converted(name, column.slice(start, stop - start)) for start, stop in bounds)

    def _converted(self, name: str, column: pa.ChunkedArray) -> Runs | Values:
        """For booleans, blocks with nulls, lists of lists, and all that is not a number."""
        if isinstance(column.type, pa.ListType | pa.LargeListType) and not column.null_count:
            lists = column.combine_chunks()
            if isinstance(items := self._formatter.items(name, lists), np.ndarray):
                return Runs.of(items, lists.value_lengths().to_numpy().astype(np.int64))
        return self._formatter.values(name, column)

    def _pad(self, batch: Batch, name: str, runs: Runs) -> None:
        lengths, left = runs.lengths, self._options.left
        width = padded(int(lengths.max()), self._options.pad_to_multiple_of)
        place, real = self._formatter.places[name], None
        if lengths.min() == width:
            rows = self._formatter.cast(runs.windows(runs.starts, width), place, copy=False)
        else:
            real = _real_places(lengths, width, left)
            rows, padding = runs.widened(real, left), ~real.reshape(real.shape + (1,) * len(runs.layout.shape))
            np.copyto(rows, rows.dtype.type(0), where=padding)  # What lay there need not fit the tensor.
            rows = self._formatter.cast(rows, place, copy=False)
            if self._pad_values.get(name):
                np.copyto(rows, self._pad_value(name, rows), where=padding)
        batch[name], batch.lengths[name] = self._formatter.one(rows), lengths.copy()
        if name == "input_ids" and self._adds_mask:
            mask = np.ones((len(lengths), width), np.int64) if real is None else real.astype(np.int64)
            batch["attention_mask"] = self._formatter.exactly(mask)

    def _pad_value(self, name: str, rows: Array) -> Array:
        value = np.array(self._pad_values.get(name, 0))
        with np.errstate(all="ignore"):
            fitted = value.astype(rows.dtype)
        if rows.dtype.kind != "f" and fitted != value:
            raise UsageError(f"Column {name!r} is {rows.dtype}, so it cannot be padded with {value}. Set pad_value.")
        return fitted


class Packer(Collator):
    """Joins the lists of consecutive rows, and cuts them into blocks of one length."""

    def __init__(self, view: View, formatter: TorchFormatter, options: Options, token_column: str | None) -> None:
        super().__init__(view, formatter, options, token_column)
        layouts = {field.name: Layout.of(field.type) for field in view.features.type}
        if others := [name for name, layout in layouts.items() if not (layout and (layout.ragged or layout.shape))]:
            raise UsageError(
                f"pack joins lists of numbers, and {some(others)} are not. Choose the lists with columns=."
            )
        self._token_column = token_column

    def packed(self, order: Indices, offsets: Indices, spans: Sequence[range]) -> list[Batch]:
        """A batch for each span of blocks. `offsets` has the place of each row's first token in the epoch."""
        return [self._packed(order, offsets, span) for span in spans]

    def _packed(self, order: Indices, offsets: Indices, span: range) -> Batch:
        size = self._options.pack or 1
        start, stop = span.start * size, min(span.stop * size, offsets[-1])
        first, last = offsets.searchsorted(start, "right") - 1, offsets.searchsorted(stop)
        offsets = offsets[first : last + 1]
        batch, cuts = Batch((), order[first:last].copy()), offsets.clip(start, stop)
        for name in self._views:
            runs = self._lists(name, batch.indices, offsets[1:] - offsets[:-1])
            skipped = (cuts - offsets)[:-1] * prod(runs.layout.shape)
            items = runs._replace(starts=runs.starts + skipped, lengths=cuts[1:] - cuts[:-1]).joined()
            items = self._formatter.cast(items, self._formatter.places[name], copy=False)
            if missing := len(span) * size - len(items):
                items = np.concatenate([items, np.full((missing, *items.shape[1:]), self._pad_value(name, items))])
            batch[name] = self._formatter.one(items.reshape(len(span), size, *items.shape[1:]))
            batch.lengths[name] = np.minimum(stop - np.arange(start, stop, size), size)
        if "position_ids" not in batch:
            batch["position_ids"] = self._formatter.exactly(_positions(cuts - start, len(span), size))
        return batch

    def _lists(self, name: str, rows: Indices, lengths: Indices) -> Runs:
        [runs] = self._read(name, [rows])
        if not isinstance(runs, Runs):  # Lists of a fixed length that had to be converted.
            runs = Runs.of(np.concatenate(runs), np.full(len(rows), len(runs[0])))
        elif not runs.layout.ragged:
            length, *shape = runs.layout.shape
            runs = runs._replace(lengths=runs.lengths * length, layout=Layout(True, tuple(shape), runs.layout.leaf))
        for at in np.flatnonzero(runs.lengths != lengths)[:1]:
            raise DataError(
                f"Row {rows[at]} has {runs.lengths[at]} items in {name!r} but {lengths[at]} in {self._token_column!r}, "
                "so they cannot be packed together. Leave one out with columns=."
            )
        return runs


def padded(length: Any, multiple: int) -> Any:
    return length + -length % multiple


def _real_places(lengths: Indices, width: int, left: bool) -> Array:
    """Each row is a window on one step from true to false, which is quicker to copy than to compute."""
    step = (np.arange(2 * width) < width) != left
    windows: Array = np.ndarray((width + 1, width), bool, step, 0, (1, 1))
    return windows[lengths if left else width - lengths]


def _positions(cuts: Indices, blocks: int, size: int) -> Indices:
    """Each token's place in its row, counted anew in each block. Attention kernels tell rows apart by these."""
    firsts = np.sort(np.concatenate([cuts, np.arange(0, blocks * size + 1, size)]))
    positions: Indices = np.arange(blocks * size) - firsts[:-1].repeat(firsts[1:] - firsts[:-1])
    return positions.reshape(blocks, size)
