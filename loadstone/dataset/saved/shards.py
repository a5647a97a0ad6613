"""Write rows as Arrow streams that `datasets` can map."""

import json
import operator
import re
from collections.abc import Iterator
from itertools import accumulate, pairwise, starmap
from typing import Any

import pyarrow as pa
import xxhash

from loadstone.dataset.folders import Folder, write_behind
from loadstone.dataset.saved.files import END_OF_STREAM, Shard
from loadstone.dataset.views.table import InMemory
from loadstone.dataset.views.view import MAX_READ_BYTES, Group, View
from loadstone.errors import UsageError, brief
from loadstone.features import ArrayND, Feature, Features, Json, LargeList, List, Value, feature_of
from loadstone.progress import Progress
from loadstone.threads import ordered_map

SHARD_BYTES = 500 * 10**6
# Smaller batches are joined, since each adds to the cost of opening and of shuffled reads.
SMALL_BATCH_BYTES = 1 << 18


def peer_schema(features: Features) -> pa.Schema:
    """The schema that `datasets` has for these features. It differs from ours in Array2D to Array5D alone."""
    return pa.schema([_peer_field(name, feature) for name, feature in features.items()], features.arrow_schema.metadata)


def for_peer(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """With its `peer_schema`. A cast of the table would break its lists of nulls."""
    from loadstone.features.convert import convert_column

    columns = map(convert_column, table.columns, map(feature_of, schema.types), strict=True)
    return pa.Table.from_arrays(list(columns), schema=schema)


def _peer_field(name: str, feature: Feature) -> pa.Field:
    if isinstance(feature, dict):
        return pa.field(name, pa.struct([_peer_field(*field) for field in feature.items()]))
    if isinstance(feature, List):
        item = _peer_field("item", feature.feature)
        return pa.field(name, pa.large_list(item) if isinstance(feature, LargeList) else pa.list_(item, feature.length))
    if isinstance(feature, ArrayND):
        kind = Value(feature.dtype).pa_type
        for _ in feature.shape:
            kind = pa.list_(kind)
        extension = {
            "ARROW:extension:name": f"datasets.features.features.{type(feature).__name__}ExtensionType",
            "ARROW:extension:metadata": json.dumps([feature.shape, feature.dtype]),
        }
        return pa.field(name, kind, metadata=extension)
    if isinstance(feature, Value | Json):
        return pa.field(name, feature.pa_type)
    return _peer_field(name, feature.storage)


def shard_rows(view: View, max_shard_size: Any, num_shards: Any) -> list[range]:
    """The rows of each shard. Their counts differ by one at most."""
    if num_shards is None:
        limit = SHARD_BYTES if max_shard_size is None else _bytes_in(max_shard_size)
        count = min(int(view.row_bytes * len(view) // limit) + 1, max(1, len(view)))
    elif max_shard_size is not None:
        raise UsageError("Give max_shard_size or num_shards, not both.")
    elif not hasattr(num_shards, "__index__") or not 0 < (count := operator.index(num_shards)) <= max(1, len(view)):
        raise UsageError(f"num_shards must be from 1 to the number of rows, {len(view)}, not {brief(num_shards)}.")
    size, longer = divmod(len(view), count)
    starts = [at * size + min(at, longer) for at in range(count + 1)]
    return list(starmap(range, pairwise(starts)))


def _bytes_in(size: Any) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(I?))?B?", str(size).strip().upper())
    if match and (count := int(float(match[1]) * (1024 if match[3] else 1000) ** " KMGT".index(match[2] or " "))):
        return count
    raise UsageError(f"max_shard_size must be a number of bytes, or a size such as '500MB', not {brief(size)}.")


def _spans(view: View, rows: range) -> Iterator[range]:
    """Large enough for a quick gather, and at least two from a megabyte on, so that threads overlap."""
    row_bytes = view.row_bytes + 8
    largest = min(2 * view.read_size, MAX_READ_BYTES / row_bytes)
    size = int(min(largest, max(len(rows) / 2, (1 << 20) / row_bytes))) + 1
    return (rows[start : start + size] for start in range(0, len(rows), size))


def write_shard(folder: Folder, name: str, view: View, rows: range, progress: Progress | None = None) -> Shard:
    """Threads gather, lay out and hash the next batches while this one is written."""
    schema, sliced = peer_schema(view.features), any(map(_is_slice, view.groups))

    def encode(span: range) -> list[tuple[list[Any], str, int]]:
        table = view.read(span)
        if table.schema.types != schema.types:
            table = for_peer(table, schema)
        batches = table.to_batches()
        if len(batches) > 1 and view.row_bytes * len(span) < SMALL_BATCH_BYTES * len(batches):
            batches = table.combine_chunks().to_batches()
        if sliced:  # Arrow pads a slice with the bytes that follow it, which are of rows that were left out.
            batches = [pa.concat_batches([batch]) for batch in batches]
        return [(*_message(batch), batch.num_rows) for batch in batches if batch.num_rows]

    head = schema.serialize()
    sizes, hashes, batch_rows = [head.size], [xxhash.xxh3_128_hexdigest(head)], []
    with folder.create(name) as file:
        file.write(head)
        for messages in ordered_map(encode, _spans(view, rows)):
            for pieces, digest, count in messages:
                sizes.append(sum(map(file.write, pieces)))
                hashes.append(digest)
                batch_rows.append(count)
                write_behind(file, sizes[-1])
                if progress:
                    progress.advance(count)
        file.write(END_OF_STREAM)
    return Shard(name, list(accumulate(sizes)), hashes, batch_rows, folder.stamp(name))


def _is_slice(group: Group) -> bool:
    """Whether a group is read without a copy from batches that may go on past its rows."""
    table, rows = group
    return isinstance(rows, range) and (
        rows.stop < len(table)
        or any(isinstance(b.segment, InMemory) or b.stop < b.segment.batch_rows[b.batch] for b in table.blocks)
    )


class _Pieces(list[Any]):
    """A sink that keeps what it is given. Arrow gives it a batch's own buffers, so nothing is copied."""

    closed = False
    write = list.append


def _message(batch: pa.RecordBatch) -> tuple[list[Any], str]:
    """A batch as it lies in a stream, and the hash of that."""
    pieces = _Pieces()
    with pa.ipc.new_stream(pa.PythonFile(pieces, "w"), batch.schema) as stream:
        stream.write_batch(batch)
        written = pieces.copy()
    head = batch.schema.serialize().size
    while head > 0:
        head -= len(written.pop(0))
    hasher = xxhash.xxh3_128()
    for piece in written:
        hasher.update(piece)
    return written, hasher.hexdigest()
