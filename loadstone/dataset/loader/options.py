"""The loader's arguments, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from loadstone.dataset.arguments import at_least
from loadstone.errors import UsageError

_LOWEST = {"seed": 0, "rank": 0, "prefetch": 0}
_OPTIONAL = ("batch_size", "max_tokens", "pack")
_COUNTS = ("world_size", "block_rows", "group_rows", "pad_to_multiple_of", *_OPTIONAL, *_LOWEST)


@dataclass(frozen=True)
class Options:
    """`Dataset.loader` explains each."""

    batch_size: int | None
    shuffle: bool | str
    seed: int
    rank: int
    world_size: int
    drop_last: bool
    pad_value: float | Mapping[str, float]
    padding_side: str
    pad_to_multiple_of: int
    length_column: str | None
    group_by_length: bool
    group_rows: int
    max_tokens: int | None
    pack: int | None
    block_rows: int
    prefetch: int
    pin_memory: bool

    def __post_init__(self) -> None:
        for name in _COUNTS:
            if (value := getattr(self, name)) is not None or name not in _OPTIONAL:
                object.__setattr__(self, name, at_least(_LOWEST.get(name, 1), name, value))
        if self.rank >= self.world_size:
            raise UsageError(f"rank must be below world_size, which is {self.world_size}, not {self.rank}.")
        if self.batch_size is None and self.max_tokens is None:
            raise UsageError("Give the loader a batch_size, or max_tokens.")
        if self.shuffle not in (False, True, "blocks"):
            raise UsageError(f"shuffle must be False, True or 'blocks', not {self.shuffle!r}.")
        if self.padding_side not in ("left", "right"):
            raise UsageError(f"padding_side must be 'left' or 'right', not {self.padding_side!r}.")
        pad_values = self.pad_value.values() if isinstance(self.pad_value, Mapping) else [self.pad_value]
        if not all(isinstance(value, Real) for value in pad_values):
            raise UsageError(f"pad_value must be a number, or a dict of one for each column, not {self.pad_value!r}.")
        if self.length_column is not None and not self.uses_lengths:
            raise UsageError("length_column is for group_by_length, max_tokens and pack. Give one of them too.")
        if self.pack and (self.max_tokens or self.group_by_length or self.pad_to_multiple_of > 1 or self.left):
            raise UsageError(
                "pack makes blocks of one length, so it takes none of max_tokens, group_by_length, "
                "pad_to_multiple_of and padding_side."
            )

    @property
    def uses_lengths(self) -> bool:
        return bool(self.pack or self.group_by_length or self.max_tokens)

    @property
    def left(self) -> bool:
        return self.padding_side == "left"
