"""The IterableDataset class: its verbs only describe a stream, and read nothing."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from operator import methodcaller
from typing import Any, Self

import numpy as np

from loadstone.dataset.arguments import at_least, listed
from loadstone.dataset.dataset import Dataset
from loadstone.dataset.formats import Format
from loadstone.dataset.iterable.combining import Shards, Zipped
from loadstone.dataset.iterable.converting import Converting
from loadstone.dataset.iterable.shuffling import Shuffled
from loadstone.dataset.iterable.sources import Viewed, generated
from loadstone.dataset.iterable.stream import Repeated, Share, Stream
from loadstone.dataset.iterable.transforms import Batched, Each, Filtered, Grouped, Mapped
from loadstone.dataset.mapping import options
from loadstone.dataset.mapping.apply import Call
from loadstone.dataset.operations.sampling import random_source, shard_rows
from loadstone.dataset.views.view import View
from loadstone.errors import brief
from loadstone.features import Feature, Features, List
from loadstone.features.infer import NULL
from loadstone.features.media import Media
from loadstone.info import Card


def seed_of(seed: int | None, generator: np.random.Generator | None = None) -> int:
    """The seed of a stream's draws. It is drawn once, so that all workers share it."""
    if generator is None and seed is not None:
        return at_least(0, "seed", seed)
    return int(random_source(seed, generator).integers(1 << 48))


def _names(columns: str | Iterable[str] | None) -> tuple[str, ...]:
    return () if columns is None else tuple(listed(columns))


def _decoding(feature: Feature, enable: bool) -> Feature:
    if isinstance(feature, dict):
        return {name: _decoding(field, enable) for name, field in feature.items()}
    if isinstance(feature, List):
        return feature.of(_decoding(feature.feature, enable))
    return type(feature)(**feature.settings() | {"decode": enable}) if isinstance(feature, Media) else feature


class IterableDataset(Converting, Card):
    """Rows that are read as they are needed. It is a `torch.utils.data.IterableDataset` once torch is imported."""

    @classmethod
    def from_generator(
        cls,
        generator: Callable[..., Iterable[Mapping[str, Any]]],
        features: Mapping[str, Any] | None = None,
        gen_kwargs: Mapping[str, Any] | None = None,
        split: str = "train",
    ) -> Self:
        """The dicts that `generator(**gen_kwargs)` yields. Each item of the lists in `gen_kwargs` is a shard."""
        shards = generated(generator, gen_kwargs or {}, None if features is None else Features(features))
        return cls(Shards(shards), split=split)

    def __getitem__(self, column: Any) -> IterableColumn:
        """The values of one column."""
        if not isinstance(column, str):
            raise TypeError(f"A stream has no row {brief(column)}. Use take(n), skip(n) or to_dataset().")
        return IterableColumn(self.select_columns(column), column)

    def take(self, n: int) -> Self:
        """The first `n` rows. They stay the same in later epochs, and with any number of workers."""
        return self._derive(self._stream.sliced(0, at_least(0, "n", n), self.epoch))

    def skip(self, n: int) -> Self:
        """All the rows that `take(n)` leaves."""
        return self._derive(self._stream.sliced(at_least(0, "n", n), None, self.epoch))

    def repeat(self, num_times: int | None) -> Self:
        """All the rows, `num_times` over, or for ever if that is None."""
        return self._derive(Repeated(self._stream, None if num_times is None else at_least(0, "num_times", num_times)))

    def shard(self, num_shards: int, index: int, contiguous: bool = True) -> Self:
        """One of `num_shards` shares: a run of the files, or else every `num_shards`-th. Too few files share rows."""
        shard_rows(0, num_shards, index, contiguous)
        return self._derive(self._stream.divided(Share(int(index), int(num_shards), contiguous)))

    def shuffle(
        self,
        seed: int | None = None,
        generator: np.random.Generator | None = None,
        buffer_size: int = 1000,
        max_buffer_input_shards: int = 10,
    ) -> Self:
        """The files in a random order, and their rows through a buffer. `set_epoch` gives another order.

        Args:
            seed: Without it or `generator`, NumPy's global state decides the order.
            generator: A NumPy generator to draw the seed from.
            buffer_size: How many rows each one is drawn from. As many as there are make a perfect shuffle.
            max_buffer_input_shards: How many files feed the buffer at once.
        """
        size = at_least(1, "buffer_size", buffer_size)
        width = at_least(1, "max_buffer_input_shards", max_buffer_input_shards)
        is_given = seed is not None or generator is not None
        return self._derive(Shuffled(self._stream, seed_of(seed, generator), is_given, size, width))

    def map(
        self,
        function: Callable[..., Any] | None = None,
        with_indices: bool = False,
        input_columns: str | Iterable[str] | None = None,
        batched: bool = False,
        batch_size: int | None = 1000,
        drop_last_batch: bool = False,
        remove_columns: str | Iterable[str] | None = None,
        features: Mapping[str, Any] | None = None,
        fn_kwargs: Mapping[str, Any] | None = None,
    ) -> Self:
        """As `Dataset.map`, but done as the rows are read, and never kept."""
        call = self._call(function, with_indices, input_columns, batched, batch_size, fn_kwargs)
        removed = _names(remove_columns)
        call = options.for_map(call, self._having(removed), removed, features, False, True, "use_json")
        format = self._format if self._format.columns is None else self._format_after_map(call)
        return self._derive(Mapped(self._stream, call, batched and drop_last_batch), format)

    def _format_after_map(self, call: Call) -> Format:
        """A format that names columns also gets those that a map adds."""
        before, after = self._stream.features, Mapped(self._stream, call).features
        return self._format._replace(columns=tuple(n for n in after if n not in before or self._format.converts(n)))

    def filter(
        self,
        function: Callable[..., Any] | None = None,
        with_indices: bool = False,
        input_columns: str | Iterable[str] | None = None,
        batched: bool = False,
        batch_size: int | None = 1000,
        fn_kwargs: Mapping[str, Any] | None = None,
    ) -> Self:
        """As `Dataset.filter`, but done as the rows are read."""
        if function is None:
            return self._derive(self._stream)
        call = self._call(function, with_indices, input_columns, batched, batch_size, fn_kwargs)
        return self._derive(Filtered(self._stream, call))

    def _call(self, function: Any, with_indices: bool, columns: Any, batched: bool, size: Any, kwargs: Any) -> Call:
        names, size = _names(columns), options.batch_rows(batched, size, sys.maxsize)
        return options.call_of(self._having(names), self._format, function, with_indices, False, names, size, kwargs)

    def _having(self, names: Iterable[str]) -> View:
        """No rows of this stream's columns. Where those are not known yet, `names` are taken on trust."""
        return View.of(self._stream.features if self._stream.is_typed else Features(dict.fromkeys(names, NULL)), [])

    def batch(
        self, batch_size: int | None = None, by_column: str | Iterable[str] | None = None, drop_last_batch: bool = False
    ) -> Self:
        """A row of lists for each `batch_size` rows, or else for each run of rows that are equal in `by_column`."""
        if by_column is not None:
            return self._derive(Grouped(self._stream, _names(by_column), drop_last_batch))
        return self._derive(Batched(self._stream, at_least(1, "batch_size", batch_size), drop_last_batch))

    def _each(self, verb: str, *arguments: Any, new_names: Mapping[str, str] | None = None) -> Self:
        """With a verb of Dataset applied to each piece. Where the columns are known, a mistake shows at once."""
        apply, format = methodcaller(verb, *arguments), self._format
        if self._stream.is_typed or format.columns is not None:
            format = apply(Dataset(View.of(self._stream.features, []), format=format))._format
        return self._derive(Each(self._stream, apply, new_names), format)

    def select_columns(self, column_names: str | Iterable[str]) -> Self:
        """Only these columns, in this order."""
        return self._each("select_columns", _names(column_names), new_names={})

    def remove_columns(self, column_names: str | Iterable[str]) -> Self:
        """All columns but these."""
        return self._each("remove_columns", _names(column_names), new_names={})

    def rename_column(self, original_column_name: str, new_column_name: str) -> Self:
        """With another name for one column."""
        return self.rename_columns({original_column_name: new_column_name})

    def rename_columns(self, column_mapping: Mapping[str, str]) -> Self:
        """With other names for some columns, given as `{old: new}`."""
        return self._each("rename_columns", dict(column_mapping), new_names=dict(column_mapping))

    def cast(self, features: Mapping[str, Any]) -> Self:
        """With these types, and in this order, for all columns. A value that does not fit is an error."""
        return self._each("cast", Features(features).copy())

    def cast_column(self, column: str, feature: Any) -> Self:
        """With another type for one column."""
        return self._each("cast_column", column, feature)

    def decode(self, enable: bool = True) -> Self:
        """With images and sounds decoded, or else as dicts of `bytes` and `path`, at any depth."""
        return self.cast({name: _decoding(feature, enable) for name, feature in self.features.items()})

    def align_labels_with_mapping(self, label2id: Mapping[str, int], label_column: str) -> Self:
        """With the ids that a model's `label2id` has for a column's labels."""
        return self._each("align_labels_with_mapping", dict(label2id), label_column)

    def flatten(self, max_depth: int = 16) -> Self:
        """With a column, named like "answers.text", for each field of a struct."""
        return self._each("flatten", None, max_depth)

    def add_column(self, name: str, column: Any, feature: Any = None) -> Self:
        """With one more column, made of a list or an array that has a value for each row."""
        added: Stream = Viewed(Dataset.from_dict({name: column}, None if feature is None else {name: feature})._view)
        format = self._format
        format = format if format.columns is None else format._replace(columns=(*format.columns, name))
        return self._derive(Zipped((self._stream, added)), format)

    def with_format(
        self,
        /,
        type: str | None = None,
        columns: str | Iterable[str] | None = None,
        output_all_columns: bool = False,
        **format_kwargs: Any,
    ) -> Self:
        """The same rows as "python", "numpy", "torch", "arrow", "pandas" or "polars" values, as for a Dataset."""
        known = self._stream.features if self._stream.is_typed else None
        return self._derive(self._stream, Format.of(type, columns, output_all_columns, format_kwargs, known))

    def with_transform(
        self,
        transform: Callable[[dict[str, list[Any]]], Any],
        columns: str | Iterable[str] | None = None,
        output_all_columns: bool = False,
    ) -> Self:
        """The same rows, passed through `transform` on their way out. It may return objects of any kind."""
        return self.with_format("custom", columns, output_all_columns, transform=transform)


class IterableColumn:
    """One column of a stream."""

    def __init__(self, source: Iterable[Any], key: str) -> None:
        self._source, self._key = source, key

    def __iter__(self) -> Iterator[Any]:
        return (None if row is None else row[self._key] for row in self._source)

    def __getitem__(self, field: str) -> IterableColumn:
        """One field of a column of structs."""
        return IterableColumn(self, field)
