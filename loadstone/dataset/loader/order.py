"""The order of an epoch's rows. It does not depend on the ranks or the batch size, so either may change on resuming."""

import numpy as np

from loadstone.dataset.loader.options import Options
from loadstone.dataset.views.table import Indices

MIXED_BLOCKS = 64


def epoch_order(count: int, lengths: Indices | None, options: Options, epoch: int) -> Indices:
    random = np.random.default_rng([options.seed, epoch])
    if options.shuffle == "blocks":
        order = _block_shuffled(count, options.block_rows, random)
    else:
        order = random.permutation(count) if options.shuffle else np.arange(count)
    if options.group_by_length and lengths is not None:
        _sort_windows(order, lengths, options.group_rows)
    return order


def _block_shuffled(count: int, block_rows: int, random: np.random.Generator) -> Indices:
    """Runs of neighbouring rows in a random order, a few dozen of them mixed at a time, so that reads stay local."""
    block_rows = max(1, min(block_rows, count))
    starts = random.permutation(np.arange(0, count, block_rows))
    order, filled = np.empty(count, np.int64), 0
    for at in range(0, len(starts), MIXED_BLOCKS):
        rows = (starts[at : at + MIXED_BLOCKS, None] + np.arange(block_rows)).ravel()
        rows = random.permutation(rows[rows < count])
        order[filled : filled + len(rows)] = rows
        filled += len(rows)
    return order


def _sort_windows(order: Indices, lengths: Indices, size: int) -> None:
    """The longest come first, to run out of memory early if at all. Windows alternate, so neighbours stay alike."""
    for number, start in enumerate(range(0, len(order), size)):
        window = order[start : start + size]
        keys = lengths[window]
        keys = keys - keys.min() if number % 2 else keys.max() - keys
        window[:] = window[keys.astype(np.min_scalar_type(keys.max())).argsort(kind="stable")]  # Radix, if narrow.
