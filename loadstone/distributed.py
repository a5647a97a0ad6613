"""Divide a dataset among the processes of a distributed job."""

from loadstone.dataset.arguments import at_least
from loadstone.dataset.dataset import Dataset
from loadstone.dataset.iterable.dataset import IterableDataset
from loadstone.dataset.iterable.stream import Share
from loadstone.errors import UsageError


def split_dataset_by_node[D: (Dataset, IterableDataset)](dataset: D, rank: int, world_size: int) -> D:
    """One rank's share of the rows.

    Of a Dataset it is a run of rows. Of a stream it is whole files, if their number is a multiple of `world_size`,
    and otherwise every `world_size`-th row.
    """
    if at_least(0, "rank", rank) >= at_least(1, "world_size", world_size):
        raise UsageError(f"rank must be below world_size, which is {world_size}, not {rank}.")
    if isinstance(dataset, Dataset):
        return dataset.shard(world_size, rank)
    if not isinstance(dataset, IterableDataset):
        raise UsageError(f"Expected a Dataset or an IterableDataset, not {type(dataset).__name__}. Choose one split.")
    stream, share = dataset._stream, Share(int(rank), int(world_size))
    if stream.drawn_seeds and world_size > 1:
        raise UsageError("All ranks must shuffle and interleave alike, or rows would be lost. Pass seed= there.")
    return dataset._derive(stream.strided(share) if stream.num_shards % world_size else stream.divided(share))
