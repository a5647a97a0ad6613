"""Shared by the tests of formats and of training."""

import pyarrow as pa

from loadstone import Dataset


def in_blocks(table, rng):
    """The table as a dataset of several batches: some in memory of their own, and some slices of a larger one."""
    batch, blocks = table.combine_chunks().to_batches()[0], []
    while len(batch):
        block = batch.slice(0, rng.choice([1, 3, 10, 40]))
        blocks.append(pa.concat_batches([block]) if rng.random() < 0.5 else block)
        batch = batch.slice(len(block))
    return Dataset(pa.Table.from_batches(blocks))


def plain(value):
    """Any format's output as Python's own values."""
    if isinstance(value, pa.Table):
        return value.to_pydict()
    if hasattr(value, "columns"):
        return {name: plain(value[name]) for name in value.columns}
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(value, method):
            return plain(getattr(value, method)())
    if isinstance(value, dict):
        return {name: plain(field) for name, field in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    return None if value != value else value
