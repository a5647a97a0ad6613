"""Decompressing bzip2 on threads gives what reading it in sequence does."""

import bz2
import io
import random

import pytest

from loadstone.errors import DataError
from loadstone.fetch import bzip2, compression
from loadstone.fetch.compression import Budget, decompressing

RANDOM = random.Random(3)
TEXTS = [bytes(RANDOM.choices(b"abcdefgh \n", k=size)) for size in (950_000, 0, 7, 120_000)]
PACKED = b"".join(bz2.compress(text, 1) for text in TEXTS)


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(compression, "thread_count", lambda: 2)


def read(packed):
    with decompressing("a.bz2", "bzip2", lambda: io.BytesIO(packed), Budget("a.bz2", packed.__len__))() as stream:
        return stream.read()


@pytest.mark.parametrize("step", [5, 4099, 1 << 20])
def test_blocks_are_found_at_any_bit_and_across_any_cut(step):
    texts = TEXTS if step > 5 else [b"a" * count + b"xyz"[: count % 4] for count in range(40)]
    packed = b"".join(bz2.compress(text, 1) for text in texts)
    source = (packed[at : at + step] for at in range(0, len(packed), step))
    assert b"".join(bzip2.decompress_on_threads(source)) == b"".join(texts)


def test_padding_and_data_that_looks_like_a_mark_lose_nothing(monkeypatch):
    assert read(PACKED + bytes(100) + PACKED) == 2 * b"".join(TEXTS)
    marks = bzip2._marks
    monkeypatch.setattr(bzip2, "_marks", lambda data, start: [*marks(data, start), *[800_003] * (len(data) > 150_000)])
    assert read(PACKED) == b"".join(TEXTS)


def test_damage_is_never_taken_for_the_end():
    packed = bz2.compress(TEXTS[3], 1) + bz2.compress(b"more")
    rng, second = random.Random(4), packed.rindex(b"BZh9")
    for at in [
        *range(second - 9, second - 1),
        *range(second, second + 3),
        second + 5,
        *rng.sample(range(99, second), 5),
    ]:
        for damaged in packed[:at] + b"B", packed[:at] + bytes([packed[at] ^ 0x10]) + packed[at + 1 :]:
            with pytest.raises(DataError, match="cut short or damaged"):
                read(damaged)
