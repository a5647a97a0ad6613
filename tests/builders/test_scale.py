"""Large inputs in bounded memory. Those of gigabytes are in benchmarks/suites/scale.py."""

import json
import shutil
import sys

import pytest
from isal import igzip

from benchmarks.capped import MB, Refused, load_capped
from loadstone import load_dataset

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads a process's heap from /proc")


@pytest.fixture
def path(tmp_path, cache_dir):
    yield tmp_path / "data.json"
    shutil.rmtree(tmp_path)
    shutil.rmtree(cache_dir)


def write(path, *pieces):
    with path.open("wb") as file:
        file.writelines(pieces)


def test_a_single_record_of_200_megabytes(path):
    text = 'a "long" line of text, é\n' + "x" * 970
    write(path, b'{"id": 1}\n{"text": "', *[json.dumps(text)[1:-1].encode()] * 200_000, b'"}\n{"id": 3}\n')
    load_capped(500 * MB + 4 * path.stat().st_size, path=path)
    dataset = load_dataset(path, split="train")
    assert list(dataset["id"]) == [1, None, 3]
    assert (found := dataset[1]["text"]).count(text) == 200_000 == len(found) / len(text)


def test_an_array_larger_than_the_memory(path):
    records = [{"id": number, "text": "words, [and] {brackets} " * 80} for number in range(500)]
    write(path, b"[", *[json.dumps(records)[1:-1].encode() + b","] * 420, b'{"late": true}]')
    assert path.stat().st_size > 400 * MB
    load_capped(400 * MB, path=path)
    dataset = load_dataset(path, split="train")
    assert len(dataset) == 420 * 500 + 1
    assert dataset[-2:] == {"id": [499, None], "text": [records[-1]["text"], None], "late": [None, True]}


@pytest.mark.parametrize("opener", [b"[", b'{"a":'])
def test_endless_nesting_is_refused_in_little_memory(path, opener):
    write(path, *[igzip.compress(opener * MB)] * 500)
    with pytest.raises(Refused, match=r"LimitError: .*line 1: .*500 levels"):
        load_capped(300 * MB, path=path)


@pytest.mark.parametrize(
    ("format", "head", "more"),
    [("json", b'{"a": 1}\n{"a": "', b"01234"), ("text", b"a\n", b"01234"), ("csv", b'a,b\n1,"', b"01,3\n")],
)
def test_an_endless_record_is_refused_in_little_memory(path, format, head, more):
    write(path, igzip.compress(head), *[igzip.compress(more * 2 * MB, 0)] * 120)
    with pytest.raises(Refused, match=r"LimitError: .*line 2: a record is longer than the limit of 1,024 MiB"):
        load_capped(500 * MB, path=format, data_files=path)


def test_a_long_csv_cell_full_of_quotes_and_lines(path):
    write(path, b'a,b\n1,"', *[b'""\n' * MB] * 15, b'"\n2,x\n')
    load_capped(500 * MB + 4 * path.stat().st_size, path="csv", data_files=path)
    assert list(load_dataset("csv", data_files=path, split="train")["b"]) == ['"\n' * 15 * MB, "x"]


def test_ten_thousand_files_with_1024_open_at_most(tmp_path):
    for number in range(10_000):
        (tmp_path / f"{number:05}.jsonl").write_text(f'{{"id": {number}}}\n')
    load_capped(500 * MB, path=tmp_path)
    assert list(load_dataset(tmp_path, split="train")["id"]) == list(range(10_000))


def test_the_cap_is_enforced(path):
    write(path, b"{}")
    with pytest.raises(MemoryError):
        load_capped(5 * MB, path=path)
