"""Run through an epoch on one rank, and know how far all ranks have come."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import xxhash

from loadstone.dataset.arguments import at_least, column_names
from loadstone.dataset.formats import Format
from loadstone.dataset.formats.tensors import TorchFormatter, torch
from loadstone.dataset.loader.batches import Batch, Collator, padded
from loadstone.dataset.loader.lengths import row_lengths, token_column
from loadstone.dataset.loader.options import Options
from loadstone.dataset.loader.order import epoch_order
from loadstone.dataset.loader.packing import Packer
from loadstone.dataset.loader.steps import plan_steps
from loadstone.dataset.views.table import Indices
from loadstone.dataset.views.view import View
from loadstone.errors import DataError, UsageError
from loadstone.features.media import has_media
from loadstone.store.records import key_of
from loadstone.threads import ordered_map

# Batches are made in groups of about this much stored data: enough to share the overhead, and still light to hold.
GROUP_BYTES = 1 << 20
GROUP_STEPS = 32
# This many groups take milliseconds in all, which a thread would only add to.
_FEW_GROUPS = 16
_SAMPLE_ROWS = 16


class _Epoch(NamedTuple):
    number: int
    order: Indices
    size: int
    """The number of rows, or of blocks if they are packed."""
    offsets: Indices | None
    """For packing, the number of tokens before each place in `order`, and then of all."""
    widths: Indices | None
    """For a token budget, the padded length at each place."""
    bounds: dict[int, Indices]
    """The bounds of the batches, by the place at which they start."""


class Loader:
    """What `Dataset.loader` returns. Each iteration runs through the current epoch once."""

    def __init__(self, view: View, format: Format, options: Options) -> None:
        self._view, self._format, self._options = view, format, options
        self._shown = view.project(format.shown(view.features))
        self._epoch_number = self._position = 0
        self._resuming = False
        self._latest: _Epoch | None = None
        self._token_column = token_column(self._shown.features)
        self._lengths = self._measure()
        if isinstance(options.pad_value, Mapping):
            column_names(options.pad_value, self._shown.features)
        if format.type == "custom" and (
            options.pack or options.pad_value or options.pad_to_multiple_of > 1 or options.left
        ):
            raise UsageError(
                "With a transform, the loader neither pads nor packs: it yields what the transform returns."
            )
        self._make  # noqa: B018  Bad columns show now, and not at the first batch.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_make"} | {"_latest": None}

    @property
    def epoch(self) -> int:
        """The current epoch, as `set_epoch` or `load_state_dict` left it."""
        return self._epoch_number

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next iteration. The epoch of a state that was just loaded keeps its place."""
        if not (self._resuming and epoch == self._epoch_number):
            self._epoch_number, self._position, self._resuming = at_least(0, "epoch", epoch), 0, False

    def __len__(self) -> int:
        """The number of steps in the whole of the current epoch. It is the same on all ranks."""
        return (len(self._bounds(self._epoch(), 0)) - 1) // self._options.world_size

    def __iter__(self) -> Iterator[Batch]:
        if not self._resuming:
            self._position = 0
        self._resuming = False
        return self._run(self._epoch(), self._position)

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was yielded. It is the same on all ranks at the same step."""
        return {"epoch": self._epoch_number, "position": self._position, **self._identity}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next iteration go on from that place, on any number of ranks and with any batch size."""
        if not {"epoch", "position", *self._identity} <= set(state):
            raise UsageError("This is not a loader's state. Pass what its state_dict() returned.")
        for name, value in self._identity.items():
            if state[name] != value:
                raise UsageError(
                    f"The state was saved with {name}={state[name]!r}, but this loader has {name}={value!r}, so rows "
                    "would be lost or repeated. Resume with the same rows and order, or go on with set_epoch."
                )
        self._epoch_number, self._position = (at_least(0, name, state[name]) for name in ("epoch", "position"))
        self._resuming = True

    @cached_property
    def _identity(self) -> dict[str, Any]:
        """All that decides the order. A sample stands for the rows, as their files may differ between machines."""
        options, count = self._options, len(self._view)
        sample = self._shown.read(np.unique(np.linspace(0, count - 1, min(count, _SAMPLE_ROWS), dtype=np.int64)))
        lengths = self._lengths if options.group_by_length or options.pack else None
        return {
            "num_rows": count,
            "shuffle": options.shuffle,
            "seed": options.seed if options.shuffle else None,
            "block_rows": options.block_rows if options.shuffle == "blocks" else None,
            "group_rows": options.group_rows if options.group_by_length else None,
            "pack": options.pack,
            "rows_hash": key_of([(name, repr(sample[name].to_pylist())) for name in sorted(sample.column_names)]),
            "lengths_hash": None if lengths is None else xxhash.xxh3_64_hexdigest(lengths.data),
        }

    def _measure(self) -> Indices | None:
        options = self._options
        if options.length_column is not None:
            column_names([options.length_column], self._view.features)
        if not options.uses_lengths:
            return None
        if (name := options.length_column or self._token_column) is None:
            raise UsageError("There is no list of numbers to take the rows' lengths from. Give length_column.")
        lengths = row_lengths(self._view, name)
        if options.max_tokens and len(lengths):
            longest = int(lengths.argmax())
            if (width := padded(lengths[longest], options.pad_to_multiple_of)) > options.max_tokens:
                raise DataError(
                    f"Row {longest} of {name!r} takes {width} tokens, which is more than "
                    f"max_tokens={options.max_tokens}. Raise that, or shorten or drop such rows."
                )
        return lengths

    def _epoch(self) -> _Epoch:
        if self._latest is None or self._latest.number != self._epoch_number:
            options, lengths = self._options, self._lengths
            order = epoch_order(len(self._view), lengths, options, self._epoch_number)
            size, offsets, widths = len(order), None, None
            if lengths is not None and options.pack:
                offsets = np.concatenate([[0], lengths[order].cumsum()])
                size = int(offsets[-1] if options.drop_last else padded(offsets[-1], options.pack)) // options.pack
            elif lengths is not None and options.max_tokens:
                widths = padded(lengths[order], options.pad_to_multiple_of).clip(1)
            self._latest = _Epoch(self._epoch_number, order, size, offsets, widths, {})
        return self._latest

    def _bounds(self, epoch: _Epoch, start: int) -> Indices:
        if start not in epoch.bounds:
            epoch.bounds[start] = plan_steps(min(start, epoch.size), epoch.size, epoch.widths, self._options)
        return epoch.bounds[start]

    def _run(self, epoch: _Epoch, start: int) -> Iterator[Batch]:
        options, bounds = self._options, self._bounds(epoch, start)
        rank, world = options.rank, options.world_size
        starts, stops, reached = bounds[rank:-1:world], bounds[rank + 1 :: world], bounds[world::world]
        if not len(starts):
            return
        steps = self._group_steps(float((stops - starts).mean()))
        groups = ((starts[at : at + steps], stops[at : at + steps]) for at in range(0, len(starts), steps))
        # A new thread would use GPU 0 on every rank, and refill memory that the caller's stream has yet to read.
        uses_cuda = (
            torch.cuda.is_available() if options.pin_memory else self._format.kwargs and torch.cuda.is_initialized()
        )
        make = partial(self._group, epoch, torch.cuda.current_stream() if uses_cuda else None)
        brief = steps > 1 and len(starts) <= _FEW_GROUPS * steps
        made = ordered_map(make, groups, options.prefetch) if options.prefetch and not brief else map(make, groups)
        for batch, position in zip(chain.from_iterable(made), reached, strict=True):
            if self._epoch_number == epoch.number and not self._resuming:
                self._position = min(int(position), epoch.size)
            yield batch

    def _group_steps(self, batch_size: float) -> int:
        if self._format.type == "custom" or any(map(has_media, self._shown.features.values())):
            return 1  # What is stored says little of the size of what is made.
        unit_bytes = self._shown.row_bytes
        if self._options.pack and self._lengths is not None:
            unit_bytes *= self._options.pack / self._lengths.mean()
        return int(np.clip(GROUP_BYTES / (batch_size * unit_bytes + 1), 1, GROUP_STEPS))

    def _group(self, epoch: _Epoch, stream: Any, bounds: tuple[Indices, Indices]) -> list[Batch]:
        starts, stops = bounds
        firsts = starts % epoch.size
        sizes = stops - starts
        with nullcontext() if stream is None else _using(stream):
            if epoch.offsets is None:
                ends = sizes.cumsum()
                rows = epoch.order[(firsts + sizes - ends).repeat(sizes) + np.arange(ends[-1])]
                batches: list[Batch] = self._make(rows, [0, *ends.tolist()])
            else:
                batches = self._make(epoch.order, epoch.offsets, list(map(range, firsts, firsts + sizes, strict=True)))
            if self._options.pin_memory and stream is not None:
                batches = [batch._each_tensor(_pinned) for batch in batches]
        if starts[-1] >= epoch.size:
            for at in np.flatnonzero(starts >= epoch.size):
                batches[at].repeated = True
        return batches

    @cached_property
    def _make(self) -> Any:
        view, format, options = self._shown, self._format, self._options
        if format.type == "custom":
            read = format.formatter(view.features).batch_reader(view).batch
            return lambda rows, _: [Batch(read(rows), rows)]
        formatter = TorchFormatter(view.features, **(format.kwargs or {}) if format.type == "torch" else {})
        if options.pack:
            return Packer(view, formatter, options, options.length_column or self._token_column).packed
        return Collator(view, formatter, options).batches


@contextmanager
def _using(stream: Any) -> Iterator[None]:
    # Leaving the stream alone would select GPU 0 again, and so start a context there.
    with torch.cuda.device(stream.device), torch.cuda.stream(stream):
        yield


def _pinned(tensor: Any) -> Any:
    return tensor.pin_memory() if tensor.is_cpu else tensor


def process_group(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """The rank and the number of ranks: as given, or else torch.distributed's."""
    if rank is not None and world_size is not None:
        return rank, world_size
    if world_size == 1:
        return 0, 1
    distributed = torch.distributed
    if distributed.is_available() and distributed.is_initialized():
        group = distributed.get_rank(), distributed.get_world_size()
    elif world_size is None and os.environ.get("WORLD_SIZE", "1") == "1":
        group = 0, 1
    else:
        raise UsageError(
            "There are several ranks, but torch.distributed is not initialized, so all would get the same rows. "
            "Call init_process_group first, or give both rank and world_size."
        )
    return group[0] if rank is None else rank, group[1] if world_size is None else world_size
