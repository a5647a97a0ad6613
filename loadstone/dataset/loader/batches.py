"""Make batches of tensors, a column at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise, starmap
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.formats.numbers import Columns
from loadstone.dataset.formats.runs import Array, Layout, Runs, numbers_of
from loadstone.dataset.formats.tensors import TorchFormatter, null_error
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
        self._formatter, self._options, self._columns = formatter, options, Columns(view)
        self._token_column = token_column
        self._pad_values: dict[str | None, float] = {"labels": IGNORED_LABEL}
        if isinstance(options.pad_value, Mapping):
            self._pad_values.update(options.pad_value.items())
        elif options.pad_value:
            self._pad_values[token_column] = options.pad_value
        self._adds_mask = "attention_mask" not in view.features

    def batches(self, rows: Indices, bounds: list[int]) -> list[Batch]:
        """The batches that lie between `bounds` in `rows`. Finding the rows of many at once is quicker."""
        spans = list(starmap(slice, pairwise(bounds)))
        batches = [Batch((), rows[span]) for span in spans]
        found, formatter = self._columns.runs(rows), self._formatter
        for name, view in self._columns.views.items():
            if (runs := found.get(name)) is None:
                column = view.read(rows).column(0)
                for batch, span in zip(batches, spans, strict=True):
                    self._convert(batch, name, column[span])
            elif runs.layout.ragged:
                self._pad(batches, name, runs, bounds)
            else:
                stacked = formatter.values_of_runs(name, runs)
                for batch, span in zip(batches, spans, strict=True):
                    batch[name] = formatter.whole(stacked[span])
        return batches

    def _convert(self, batch: Batch, name: str, column: pa.ChunkedArray) -> None:
        """For booleans, blocks with nulls, lists of lists, and all that is not a number."""
        if isinstance(column.type, pa.ListType | pa.LargeListType) and (runs := self._as_runs(name, column)):
            self._pad([batch], name, runs, [0, len(column)])
        else:
            batch[name] = self._formatter.whole(self._formatter.values(name, column))

    def _as_runs(self, name: str, column: pa.ChunkedArray) -> Runs | None:
        lists = column.combine_chunks()
        if lists.null_count or not isinstance(items := self._formatter.items(name, lists), np.ndarray):
            return None
        return Runs.of(items, numbers_of(lists.value_lengths()).astype(np.int64))

    def _pad(self, batches: list[Batch], name: str, runs: Runs, bounds: list[int]) -> None:
        formatter, place = self._formatter, self._formatter.places[name]
        shortest = np.minimum.reduceat(runs.lengths, bounds[:-1]).tolist()
        widths = padded(np.maximum.reduceat(runs.lengths, bounds[:-1]), self._options.pad_to_multiple_of).tolist()
        masked = name == "input_ids" and self._adds_mask
        for batch, (start, stop), least, width in zip(batches, pairwise(bounds), shortest, widths, strict=True):
            if least == width:
                rows = formatter.cast(runs.windows(runs.starts[start:stop], width), place, copy=False)
                real = np.ones((stop - start, width), bool) if masked else None
            else:
                rows, real = self._padded(name, runs.part(start, stop), width)
            batch[name], batch.lengths[name] = formatter.one(rows), runs.lengths[start:stop]
            if masked and real is not None:
                batch["attention_mask"] = formatter.exactly(real.astype(np.int64))

    def _padded(self, name: str, runs: Runs, width: int) -> tuple[Array, Array]:
        """The rows, and which of their places are not padding."""
        real = _real_places(runs.lengths, width, self._options.left)
        rows, kept = runs.widened(real, self._options.left), real.reshape(real.shape + (1,) * len(runs.layout.shape))
        # Cleared before the cast, as what lay there need not fit the tensor. As integers, so that NaN is cleared too.
        bits = rows.view(f"u{rows.itemsize}")
        np.multiply(bits, kept, bits)
        rows = self._formatter.cast(rows, self._formatter.places[name], copy=False)
        if self._pad_values.get(name):
            np.copyto(rows, self._pad_value(name, rows), where=~kept)
        return rows, real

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

    def packed(self, order: Indices, offsets: Indices, spans: Sequence[range]) -> list[Batch]:
        """A batch for each span of blocks. `offsets` has the place of each row's first token in the epoch."""
        return [self._packed(order, offsets, span) for span in spans]

    def _packed(self, order: Indices, offsets: Indices, span: range) -> Batch:
        size = self._options.pack or 1
        start, stop = span.start * size, min(span.stop * size, offsets[-1])
        first, last = offsets.searchsorted(start, "right") - 1, offsets.searchsorted(stop)
        offsets = offsets[first : last + 1]
        batch, cuts = Batch((), order[first:last].copy()), offsets.clip(start, stop)
        found = self._columns.runs(batch.indices)
        for name in self._columns.views:
            runs = self._lists(name, found.get(name), batch.indices, offsets[1:] - offsets[:-1])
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

    def _lists(self, name: str, runs: Runs | None, rows: Indices, lengths: Indices) -> Runs:
        runs = runs or self._as_runs(name, self._columns.views[name].read(rows).column(0))
        if runs is None:
            raise null_error(name)
        if not runs.layout.ragged:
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
