"""What an IterableDataset is made of, and how it is read. The verbs build on this."""

from __future__ import annotations

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from loadstone.dataset.arguments import at_least, column_names
from loadstone.dataset.dataset import Dataset
from loadstone.dataset.formats import Format, Formatter
from loadstone.dataset.iterable.board import Board
from loadstone.dataset.iterable.keeping import kept
from loadstone.dataset.iterable.passes import Pass
from loadstone.dataset.iterable.pieces import Piece
from loadstone.dataset.iterable.storing import numbered
from loadstone.dataset.iterable.stream import Stream
from loadstone.dataset.mapping.call import TABLE_FORMATS
from loadstone.dataset.views.many_rows import lazy_values, zip_rows
from loadstone.dataset.views.view import View
from loadstone.errors import UsageError
from loadstone.extras import require
from loadstone.features import Features
from loadstone.info import DatasetInfo
from loadstone.splits import NamedSplit
from loadstone.store.cache import Cache

if TYPE_CHECKING:
    from torch.utils.data.dataset import IterableDataset

    class _TorchBase(IterableDataset[Any]): ...

else:

    class _TorchBase:
        @property
        def __class__(self):
            """`isinstance` asks this, so a stream is torch's as soon as torch is there, without importing it."""
            base = getattr(sys.modules.get("torch.utils.data"), "IterableDataset", None)
            return _with_base(type(self), base) if base and not issubclass(type(self), base) else type(self)

        def __add__(self, other):
            return require("torch.utils.data", "torch").ChainDataset([self, other])


@cache
def _with_base(plain: type, base: type) -> type:
    return type(plain.__name__, (plain, base), {"__module__": plain.__module__})


class StreamCore(_TorchBase):
    def __init__(
        self,
        stream: Stream,
        info: DatasetInfo | None = None,
        split: str | None = None,
        cache: Cache | None = None,
        format: Format | None = None,
        locked: bool = False,
        epoch: int = 0,
    ) -> None:
        self._stream, self._cache, self._locked = stream, cache, locked
        self._info = info or DatasetInfo()
        self._split = None if split is None else NamedSplit(split)
        self._format = format or Format()
        self._board = Board(epoch)
        self._pass: Pass | None = None
        self._loaded: Mapping[str, Any] | None = None

    def _derive(self, stream: Stream, format: Format | None = None) -> Self:
        if stream is not self._stream:
            self._refuse_if_resuming()
        format = format or self._format
        derived = type(self)(stream, self._info, self._split, self._cache, format, self._locked, self.epoch)
        derived._loaded = self._loaded
        return derived

    def _refuse_if_resuming(self) -> None:
        if self._loaded is not None:
            raise UsageError(
                "This stream has a loaded state, but whatever is made from it would start over. "
                "Apply all verbs first, and then call load_state_dict."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        from loadstone.tasks.pickling import dumps  # For the lambdas in a stream, on their way to spawned workers.

        plain = {name: vars(self)[name] for name in ("_info", "_split", "_cache", "_locked", "_board", "_loaded")}
        return _unpickled, (type(self), dumps((self._stream, self._format)), plain)

    def __loadstone_fingerprint__(self) -> object:
        # What a stream reads cannot be known beforehand, so nothing made from it may be reused.
        return os.urandom(16)

    @property
    def features(self) -> Features:
        """The type of each column. Unless they were declared, this reads the first rows."""
        return Features(self._stream.features)

    @property
    def column_names(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self._stream.features)

    @property
    def num_columns(self) -> int:
        """The number of columns."""
        return len(self._stream.features)

    @property
    def info(self) -> DatasetInfo:
        """The dataset's card. Its `features` are None unless they are known without reading."""
        self._info = replace(self._info, features=self.features if self._stream.is_typed else None)
        return self._info

    @property
    def split(self) -> NamedSplit | None:
        """The split expression that was loaded."""
        return self._split

    @property
    def num_shards(self) -> int:
        """How many workers or ranks can each read files of their own."""
        return self._stream.num_shards

    n_shards = num_shards

    @property
    def epoch(self) -> int:
        """That of a state that was just loaded, or else what `set_epoch` was last given."""
        return self._board.epoch if self._loaded is None else int(self._loaded["epoch"])

    def set_epoch(self, epoch: int) -> None:
        """Give shuffles and weighted interleavings the order of this epoch, in DataLoader workers too."""
        if at_least(0, "epoch", epoch) != self.epoch:
            self._loaded = None
        if epoch != self._board.epoch:
            self._board.set_epoch(epoch)
            self._pass = None

    def state_dict(self) -> dict[str, Any]:
        """Where the latest iteration stands, as a few JSON values."""
        return (self._pass or Pass(self._stream, self._board, self._loaded)).state()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Make the next iteration give exactly the rows that were still to come when the state was saved."""
        Pass(self._stream, self._board, state_dict)
        self._board.note_reader(is_worker=False)
        self._pass, self._loaded = None, deepcopy(state_dict)

    def _begin(self) -> Pass:
        self._pass, self._loaded = Pass(self._stream, self._board, self._loaded), None
        return self._pass

    def __iter__(self) -> Iterator[Any]:
        show = _shower(self._format)

        def rows(piece: Piece) -> Iterator[Any]:
            if not (piece.converted or piece.objects) or self._format.type is not None:
                formatter, table = show(numbered(piece))
                return formatter.rows([table])
            formatter, table = show(piece)
            at_hand = {**piece.converted, **{name: objects.values for name, objects in piece.objects.items()}}
            columns = {
                name: at_hand.get(name) or lazy_values(table[name], feature)
                for name, feature in formatter.features.items()
            }
            return zip_rows(columns, piece.rows)

        return self._begin().rows(rows, self._needs_arrow)

    def iter(self, batch_size: int, drop_last_batch: bool = False) -> Iterator[Any]:
        """Iterate over batches of rows, each a dict of lists."""
        show, size = _shower(self._format), at_least(1, "batch_size", batch_size)

        def batches(piece: Piece) -> Iterator[Any]:
            formatter, table = show(numbered(piece))
            if piece.rows <= size:
                return iter([formatter.batch(table)])
            return formatter.batches(View.in_memory(table, formatter.features), size)

        return self._begin().batches(batches, self._needs_arrow, size, drop_last_batch)

    def _needs_arrow(self, name: str) -> bool:
        """Whether the format converts this column, even if a function returned it as objects."""
        kind = self._format.type
        return kind in TABLE_FORMATS or (kind not in (None, "custom") and self._format.converts(name))

    def to_dataset(self, keep_in_memory: bool = False) -> Dataset:
        """Read all the rows, and keep them in the cache. They never serve a later `load_dataset`.

        If some come from a remote file that was not read to its end, `info.verified` is False; or, under
        `locked=True`, they are refused.
        """
        return self._kept(None if keep_in_memory else self._cache or Cache.at())

    def _kept(self, cache: Cache | None) -> Dataset:
        self._refuse_if_resuming()
        view, verified = kept(self._stream, self.epoch, cache, self._locked)
        info = replace(self._info, verified=self._info.verified and verified)
        return Dataset(view, info, self._split, cache=self._cache)._derive(view, self._format)

    def _repr_html_(self) -> str:
        from loadstone.dataset.display import notebook

        return notebook.of_stream(self.features if self._stream.is_typed else None, self.num_shards)

    def __repr__(self) -> str:
        names = self.column_names if self._stream.is_typed else "Unknown"
        return f"IterableDataset({{\n    features: {names},\n    num_shards: {self.num_shards}\n}})"


def _unpickled(kind: Any, pickled: bytes, plain: dict[str, Any]) -> Any:
    stream, format = pickle.loads(pickled)
    dataset = kind(stream, format=format)
    vars(dataset).update(plain)
    return dataset


def _shower(format: Format) -> Callable[[Piece], tuple[Formatter, Any]]:
    """From a piece to its formatter and the columns to give it. A formatter is kept while the types stay."""
    features: Features | None = None
    names: list[str] = []
    formatter = Formatter(Features())

    def show(piece: Piece) -> tuple[Formatter, Any]:
        nonlocal features, names, formatter
        if piece.features is not features and piece.features != features:
            features, names = piece.features, format.shown(piece.features)
            if format.columns:
                format.check_named(piece.view.project(column_names(format.columns, features)))
            formatter = format.formatter(Features({name: features[name] for name in names}))
        return formatter, piece.table if piece.table.column_names == names else piece.table.select(names)

    return show
