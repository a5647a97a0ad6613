import io
import random
import re

import pytest

from loadstone.builders.common import blocks
from loadstone.builders.common.blocks import check_utf8, line_at, line_blocks, open_utf8
from loadstone.errors import DataError, LimitError, UsageError
from loadstone.fetch.file import File


def file_of(data):
    return File("notes.txt", "notes.txt", lambda: io.BytesIO(data))


@pytest.mark.parametrize("text", ["", "a", "crème\r\nbrûlée\r" * 9000], ids=len)
@pytest.mark.parametrize(
    ("saved", "option"),
    [("utf-8", None), ("utf-8-sig", None), ("utf-8-sig", "UTF8"), ("utf-16", None), ("utf-32", None), ("cp1252",) * 2],
)
def test_any_encoding_gives_utf8_without_a_mark(text, saved, option):
    with open_utf8(file_of(text.encode(saved)), option) as stream:
        assert stream.read() == text.encode()


def test_a_mark_is_dropped_when_the_option_names_the_byte_order():
    assert open_utf8(file_of("\ufeffé".encode("utf-16-be")), "utf-16-be").read() == "é".encode()


def test_a_wrong_or_unknown_encoding_names_the_option():
    with pytest.raises(DataError, match=r"notes\.txt is not valid.*encoding="):
        open_utf8(file_of("ab".encode("utf-16")[:-1])).read()
    with pytest.raises(UsageError, match="utf-9"):
        open_utf8(file_of(b"a"), "utf-9")


@pytest.mark.parametrize("seed", range(40))
def test_blocks_end_where_lines_do(seed, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 7)
    rng = random.Random(seed)
    data = b"".join(rng.choices([b"\n", b"\r", b"\r\n", b"ab", b"c" * 30], k=60))
    starts = [0, *(match.end() for match in re.finditer(rb"\r\n|\r|\n", data))]
    found = list(line_blocks(file_of(data), None, rng.randint(1, 20)))
    assert len(found) > 5
    assert b"".join(block.data for block in found) == data
    for block in found:
        assert data.startswith(block.data, block.offset)
        assert line_at(file_of(data), None, block.offset) == starts.index(block.offset) + 1


def test_the_first_block_is_small():
    sizes = [len(block.data) for block in line_blocks(file_of(b"0123456\n" * 6_000_000))]
    assert sizes[0] <= 256 << 10 < 4 << 20 == max(sizes)


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(blocks, "MAX_RECORD_BYTES", 1000)
    with pytest.raises(LimitError, match=r"notes\.txt, line 3"):
        list(line_blocks(file_of(b"a\nb\n" + b"c" * 5000), None, 100))


def test_bytes_that_are_not_utf8_are_located():
    file = file_of("é\r\nb\n".encode() + b"caf\xe9\n")
    first, *rest = line_blocks(file, None, 5)
    check_utf8(file, None, first)
    with pytest.raises(DataError, match=r"notes\.txt, line 3.*encoding="):
        check_utf8(file, None, rest[-1])
