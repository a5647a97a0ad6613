"""Join the chunks of small files, since typing and converting a chunk costs as much for five rows as for a thousand."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import pyarrow as pa

from loadstone.builders.base import Chunk

SMALL_BYTES = 64 << 10
MAX_MEMBERS = 128


class Joined(Chunk):
    """Chunks with the same columns and types. Only they know where their rows came from."""

    members: list[Chunk]


def joined(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    run: list[Chunk] = []
    for chunk in chunks:
        is_small = chunk.table.num_columns and chunk.table.get_total_buffer_size() < SMALL_BYTES
        if run and not (is_small and len(run) < MAX_MEMBERS and _alike(run[0], chunk)):
            yield _join(run)
            run = []
        if is_small:
            run.append(chunk)
        else:
            yield chunk
    if run:
        yield _join(run)


def _alike(first: Chunk, second: Chunk) -> bool:
    return first.table.schema.equals(second.table.schema) and first.features == second.features


def _join(run: list[Chunk]) -> Chunk:
    if len(run) == 1:
        return run[0]
    table = pa.concat_tables(chunk.table for chunk in run)
    with suppress(pa.ArrowException):  # Some dictionaries cannot be merged.
        table = table.combine_chunks()
    whole = Joined(table, run[0].file, None, run[0].features)
    whole.members = run
    return whole
