"""Feed a training loop."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from loadstone.dataset.arguments import column_names
from loadstone.dataset.core import DatasetCore
from loadstone.dataset.formats import Format

if TYPE_CHECKING:
    from loadstone.dataset.loader import Loader


class TrainingVerbs(DatasetCore):
    def loader(
        self,
        batch_size: int | None = None,
        *,
        shuffle: bool | Literal["blocks"] = False,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
        columns: str | Iterable[str] | None = None,
        pad_value: float | Mapping[str, float] = 0,
        padding_side: Literal["left", "right"] = "right",
        pad_to_multiple_of: int = 1,
        length_column: str | None = None,
        group_by_length: bool = False,
        group_rows: int = 4096,
        max_tokens: int | None = None,
        pack: int | None = None,
        block_rows: int = 1024,
        prefetch: int = 1,
        pin_memory: bool = False,
    ) -> Loader:
        """Batches as dicts of tensors, with `set_epoch`, `state_dict` and `load_state_dict`.

        batch_size: the rows, or packed blocks, in one rank's batch.
        shuffle: True, or "blocks" for data larger than memory, which keeps runs of `block_rows` rows near each other.
        rank, world_size: by default those of torch.distributed. All ranks take the same number of steps.
        drop_last: drop the last step if it is not full, where it would be smaller or repeat rows.
        columns: those to output; by default those that the format shows.
        pad_value: one number, or one for each column by name. Unless named, masks get 0 and `labels` -100.
        length_column: whose lists, texts or integers give the rows' lengths; by default `input_ids`, or else
            the first list of numbers.
        group_by_length: sort each `group_rows` rows of the order by length, so that batches need little padding.
        max_tokens: fill each batch up to this many tokens, padding included.
        pack: join the rows' lists, and cut them into blocks of this length.
        prefetch: the number of threads that make batches ahead.
        pin_memory: put tensors in page-locked memory, if there is a GPU.
        """
        from loadstone.dataset.loader.loader import Loader, process_group
        from loadstone.dataset.loader.options import Options

        format = self._format
        if columns is not None:
            format = format._replace(
                columns=tuple(column_names(columns, self._view.features)), output_all_columns=False
            )
            if format.type != "custom":
                Format("torch").check_named(self._view.project(format.columns or ()))
        rank, world_size = process_group(rank, world_size)
        options = Options(
            batch_size=batch_size,
            shuffle=shuffle,
            seed=seed,
            rank=rank,
            world_size=world_size,
            drop_last=drop_last,
            pad_value=pad_value,
            padding_side=padding_side,
            pad_to_multiple_of=pad_to_multiple_of,
            length_column=length_column,
            group_by_length=group_by_length,
            group_rows=group_rows,
            max_tokens=max_tokens,
            pack=pack,
            block_rows=block_rows,
            prefetch=prefetch,
            pin_memory=pin_memory,
        )
        return Loader(self._view, format, options)
