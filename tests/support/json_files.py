"""Read JSON bytes with the builder alone, settling types over its chunks as a load does."""

import io

import pyarrow as pa

from loadstone.builders.common import blocks
from loadstone.builders.json import JsonBuilder, fast, reader, scan
from loadstone.features import Features, Json
from loadstone.features.convert import convert_table
from loadstone.features.infer import observe, settled, unify, widens_exactly
from loadstone.features.types import decoder_of
from loadstone.fetch.file import File


def chunks_in(data, wanted=None, **options):
    data = data.encode() if isinstance(data, str) else data
    return JsonBuilder(options, wanted).read([File("data.json", "data.json", lambda: io.BytesIO(data))])


def read(data, **options):
    """The rows and their features."""
    chunks = list(chunks_in(data, **options))
    found, features = [observe(chunk.table) for chunk in chunks], Features()
    for narrow in found:
        features = unify(features, narrow, Json())
    features = settled(features)
    if not all(widens_exactly(settled(narrow), features) for narrow in found):
        chunks = list(chunks_in(data, features, **options))
    if not features:
        return [{}] * sum(chunk.table.num_rows for chunk in chunks), features
    table = pa.concat_tables(convert_table(chunk.table, features) for chunk in chunks)
    table.validate(full=True)
    return list(map(decoder_of(features) or dict, table.to_pylist())), features


def rows_in(data, **options):
    return read(data, **options)[0]


def shrink_blocks(monkeypatch, size):
    """Make a small file take the routes of a huge one."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", size)
    monkeypatch.setattr(blocks, "FIRST_BLOCK_BYTES", size // 2)
    monkeypatch.setattr(scan, "WINDOW", size // 2 + 1)
    monkeypatch.setattr(fast, "SAMPLE_BYTES", size // 3)
    monkeypatch.setattr(fast, "ARROW_BLOCK_BYTES", size // 2)
    monkeypatch.setattr(reader, "BATCH_BYTES", size // 2)
