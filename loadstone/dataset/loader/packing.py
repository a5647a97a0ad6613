"""Join the lists of consecutive rows, and cut them into blocks of one length."""

from collections.abc import Sequence
from math import prod

import numpy as np

from loadstone.dataset.formats.runs import Layout, Runs
from loadstone.dataset.formats.tensors import TorchFormatter, null_error
from loadstone.dataset.loader.batches import Batch, Collator
from loadstone.dataset.loader.options import Options
from loadstone.dataset.views.table import Indices
from loadstone.dataset.views.view import View
from loadstone.errors import DataError, UsageError, some


class Packer(Collator):
    def __init__(self, view: View, formatter: TorchFormatter, options: Options, token_column: str | None) -> None:
        super().__init__(view, formatter, options)
        self._token_column = token_column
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


def _positions(cuts: Indices, blocks: int, size: int) -> Indices:
    """Each token's place in its row, counted anew in each block. Attention kernels tell rows apart by these."""
    firsts = np.sort(np.concatenate([cuts, np.arange(0, blocks * size + 1, size)]))
    positions: Indices = np.arange(blocks * size) - firsts[:-1].repeat(firsts[1:] - firsts[:-1])
    return positions.reshape(blocks, size)
