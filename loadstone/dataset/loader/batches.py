"""Make batches of tensors, a column at a time."""

from collections.abc import Callable, Mapping
from itertools import pairwise, starmap
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.formats.arrays import innermost
from loadstone.dataset.formats.numbers import Columns
from loadstone.dataset.formats.runs import Array, Layout, Runs
from loadstone.dataset.formats.tensors import TorchFormatter, torch
from loadstone.dataset.loader.options import Options
from loadstone.dataset.views.table import Indices
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError
from loadstone.features import Feature, Features, Value, arrow_type
from loadstone.features.buffers import numbers_of

# What transformers pads these with. -100 is the target that losses skip.
_USUAL_PADDING = {"labels": -100, "special_tokens_mask": 1, "token_type_ids": 0, "position_ids": 0}


class Batch(dict[str, Any]):
    """A dict of columns. What describes it is in attributes, so that `model(**batch)` gets the columns alone."""

    indices: Any
    """The numbers of its rows in the dataset, as an array."""
    lengths: dict[str, Any]
    """For each padded column, an array of how many of each row's items are not padding."""
    repeated: bool
    """Whether it only repeats a row, so that this rank takes as many steps as the others."""

    def __init__(self, columns: Any = (), indices: Any = None) -> None:
        super().__init__(columns)
        if indices is not None:  # A library that rebuilds a batch, as `type(batch)(columns)`, does not pass these on.
            self.indices, self.lengths, self.repeated = indices, {}, False

    def to(self, device: Any, non_blocking: bool = False) -> Batch:
        """The same batch and attributes, with its tensors on `device`."""
        return self._each_tensor(lambda tensor: tensor.to(device=device, non_blocking=non_blocking))

    def _each_tensor(self, change: Callable[[Any], Any]) -> Batch:
        def changed(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: changed(field) for name, field in value.items()}
            if isinstance(value, list):
                return list(map(changed, value))
            if isinstance(value, tuple):
                return getattr(value, "_make", tuple)(map(changed, value))
            return change(value) if isinstance(value, torch.Tensor) else value

        batch = Batch(changed(self))
        vars(batch).update(vars(self))
        return batch


class Collator:
    """Stacks each column of numbers, padding lists to the longest in their batch."""

    def __init__(self, view: View, formatter: TorchFormatter, options: Options) -> None:
        self._formatter, self._options, self._columns = formatter, options, Columns(view)
        self._pad_values = _pad_values(view.features, options.pad_value)
        self._paddable = {name for name, feature in view.features.items() if _is_paddable(feature)}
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
        if name in self._paddable and (runs := self._as_runs(name, column)):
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


def padded(length: Any, multiple: int) -> Any:
    return length + -length % multiple


def _is_paddable(feature: Feature) -> bool:
    numeric = Layout.of(arrow_type(innermost(feature))) is not None
    return numeric and isinstance(arrow_type(feature), pa.ListType | pa.LargeListType)


def _pad_values(features: Features, given: float | Mapping[str, float]) -> dict[str, float]:
    """One number for all is a tokenizer's padding token, so it is not meant for masks."""
    if isinstance(given, Mapping):
        return _USUAL_PADDING | dict(given)
    masks = [name for name, kind in features.items() if name.endswith("_mask") or innermost(kind) == Value("bool")]
    return dict.fromkeys(features, given) | dict.fromkeys(masks, 0) | _USUAL_PADDING


def _real_places(lengths: Indices, width: int, left: bool) -> Array:
    """Each row is a window on one step from true to false, which is quicker to copy than to compute."""
    step = (np.arange(2 * width) < width) != left
    windows: Array = np.ndarray((width + 1, width), bool, step, 0, (1, 1))
    return windows[lengths if left else width - lengths]
