"""The torch format."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.dataset.formats.arrays import NumpyFormatter, Place, Values, misfit
from loadstone.dataset.formats.collated import for_collator
from loadstone.dataset.formats.runs import Array, Layout
from loadstone.dataset.views.view import View
from loadstone.errors import DataError, UsageError, brief
from loadstone.extras import require
from loadstone.features import Features
from loadstone.features.dtypes import is_text

torch = require("torch", "torch")

_INT64, _FLOAT32 = np.dtype(np.int64), np.dtype(np.float32)
_LIST_OF_NUMBERS = re.compile(r"\s*\[[-+.,eE\d\s\[\]]*\]\s*")
_SAMPLE_ROWS = 32


class TorchFormatter(NumpyFormatter):
    def __init__(
        self,
        features: Features,
        dtype: Any = None,
        device: Any = None,
        requires_grad: bool = False,
        pin_memory: bool = False,
    ) -> None:
        if not isinstance(dtype, torch.dtype | None):
            raise UsageError(f"dtype must be one of torch's, such as torch.float32, not {dtype!r}.")
        super().__init__(features)
        self._torch_dtype, self._requires_grad = dtype, requires_grad
        self._device = None if device is None else torch.device(device)
        self._pins = pin_memory and (self._device is None or self._device.type == "cpu") and torch.cuda.is_available()
        self._plain = device is None and not requires_grad and not self._pins

    def values(self, name: str, column: pa.ChunkedArray) -> Values:
        if column.null_count and column.type.num_fields and Layout.of(column.type):
            raise null_error(name)
        return super().values(name, column)

    def whole(self, values: Values) -> Any:
        if isinstance(values, np.ndarray):
            return self.one(values)
        if values and all(isinstance(value, torch.Tensor) and value.shape == values[0].shape for value in values):
            return self._pinned(torch.stack(values))
        return values

    def each(self, values: Values) -> list[Any]:
        if not isinstance(values, np.ndarray):
            return values
        # Unlike a slice of a tensor, each has a storage of its own, so it is saved or sent without the others.
        rows = values if values.ndim > 1 else (values[at, ...] for at in range(len(values)))
        return list(map(self._maker(values), rows))

    def for_collator(self, columns: dict[str, Values], length: int) -> Sequence[Any]:
        if not length or self._requires_grad:
            return super().for_collator(columns, length)
        made = {
            name: self.one(values) if isinstance(values, np.ndarray) else values for name, values in columns.items()
        }
        return for_collator(made, length)

    def one(self, array: Array) -> Any:
        return self._maker(array)(array)

    def exactly(self, array: Array) -> Any:
        """A tensor on the format's device, with the array's own dtype."""
        return self._pinned(
            torch.from_numpy(array) if self._device is None else torch.from_numpy(array).to(self._device)
        )

    def _pinned(self, tensor: Any) -> Any:
        """A DataLoader's worker may be unable to use CUDA, and what it sends arrives unpinned."""
        return tensor.pin_memory() if self._pins and torch.utils.data.get_worker_info() is None else tensor

    def _split(self, items: Array, lengths: list[int]) -> list[Any]:
        if self._requires_grad:
            return super()._split(items, lengths)
        # Only autograd could tell these from the slower `split`, and only if their base, which nobody has, changed.
        return list(self.one(items).unsafe_split_with_sizes(lengths))

    def _cut(self, items: Values, offsets: list[int]) -> list[Any]:
        make = self._maker(items) if isinstance(items, np.ndarray) else self.whole
        return [make(items[start:stop]) for start, stop in pairwise(offsets)]

    def _maker(self, array: Array) -> Any:
        return torch.from_numpy if self._plain and not self._narrower(array.dtype) else self._tensor

    def _narrower(self, dtype: np.dtype[Any]) -> Any:
        """The dtype that is wanted, if it is one that NumPy lacks."""
        wanted = self._torch_dtype or (torch.get_default_dtype() if dtype == _FLOAT32 else None)
        return wanted if wanted is not None and _numpy_dtype(wanted) is None else None

    def _tensor(self, array: Array) -> Any:
        tensor = self._pinned(torch.from_numpy(array).to(self._device, self._narrower(array.dtype)))
        return tensor.requires_grad_(self._requires_grad and tensor.is_floating_point())

    def cast(self, numbers: Array, place: Place, copy: bool = True) -> Array:
        cast = super().cast(numbers, place, copy)
        if (narrower := self._narrower(cast.dtype)) and (over := np.abs(cast) > torch.finfo(narrower).max).any():
            for value in cast[over & np.isfinite(cast)][:1]:
                raise misfit(place, value, narrower)
        return cast

    def _dtype_for(self, stored: np.dtype[Any], place: Place) -> np.dtype[Any]:
        if self._torch_dtype is None and (place.keeps_dtype or stored.kind != "f"):
            return stored if place.keeps_dtype or stored.kind == "b" else _INT64
        dtype = _numpy_dtype(self._torch_dtype or torch.get_default_dtype())
        return _FLOAT32 if dtype is None else dtype

    def _with_nulls(self, numbers: Array, missing: Array, place: Place) -> Values:
        raise null_error(place.column)

    def _others(self, array: pa.Array) -> Values:
        values: list[Any] = array.to_pylist()
        return values

    def _pixels(self, pixels: Array) -> Array:
        return np.atleast_3d(pixels).transpose(2, 0, 1)


def refuse_lists_as_text(view: View) -> None:
    """For columns that were asked for by name as tensors."""
    names = [field.name for field in view.features.type if is_text(field.type)]
    head = view.project(names).read(range(min(len(view), _SAMPLE_ROWS)))
    for name in names:
        texts = [text for text in head[name].to_pylist() if text]
        if texts and all(map(_LIST_OF_NUMBERS.fullmatch, texts)):
            dtype = "float32" if any("." in text for text in texts) else "int32"
            raise UsageError(
                f"Column {name!r} is text, such as {brief(texts[0], 40)}, so it cannot be a tensor. Declare it as a "
                f"list when loading, with features=Features({{{name!r}: List(Value({dtype!r})), ...}}), or call "
                f"cast_column({name!r}, List(Value({dtype!r})))."
            )


@cache
def _numpy_dtype(dtype: Any) -> np.dtype[Any] | None:
    try:
        found: np.dtype[Any] = torch.empty(0, dtype=dtype, device="cpu").numpy().dtype
    except TypeError:
        return None
    return found


def null_error(column: str) -> DataError:
    return DataError(
        f"Column {column!r} has a null, which its tensor cannot hold. Fill it with map, drop its row with "
        "filter, or leave the column out with columns=."
    )
