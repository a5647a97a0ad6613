"""Long lists of integers take a route of their own. It must agree with the standard library, or stand aside."""

import json
import random

import pyarrow as pa
import pytest

from loadstone.builders.json import fast, integers
from loadstone.errors import DataError
from tests.support.json_files import read, rows_in, shrink_blocks

IDS = json.dumps(list(range(100, 140)))


@pytest.fixture(autouse=True)
def taken(monkeypatch):
    """For each piece that was offered to the route, whether it took it."""
    outcomes, lift = [], integers.read_lifting

    def watched(*arguments):
        outcomes.append((table := lift(*arguments)) is not None)
        return table

    monkeypatch.setattr(integers, "read_lifting", watched)
    monkeypatch.setattr(integers, "MIN_TEXT_BYTES", 0)
    monkeypatch.setattr(fast, "SAMPLE_BYTES", 100)
    return outcomes


def around(line):
    return "\n".join([f'{{"ids": {IDS}}}'] * 5 + [line] + [f'{{"ids": {IDS}}}'] * 5)


@pytest.mark.parametrize("seed", range(24))
def test_random_lists(seed, taken):
    rng = random.Random(seed)

    def ids():
        signs = [1, -1] if seed % 2 else [1]
        return [rng.choice(signs) * rng.randrange(10 ** rng.randint(1, 8)) for _ in range(rng.randint(1, 60))]

    def record(makers):
        cells = [(name, rng.choice(makers)()) for name in ("a", "b")]
        cells += [("text", rng.choice(['"a":[1,2]', "see [1]", "]", "[", "\\", "é"])), ("x", rng.random())]
        return dict(rng.sample(cells, 4))

    records = [record([ids])] + [record([ids, ids, ids, list, lambda: None]) for _ in range(60)]
    separators = (",", ":") if seed % 4 < 2 else (", ", ": ")
    lines = [json.dumps(each, separators=separators) for each in records]
    assert rows_in("\n".join(lines) if seed % 3 else f"[{','.join(lines)}]") == records
    assert taken == [True]


@pytest.mark.parametrize(
    "items",
    [
        *("123456789", "-123456789", "9223372036854775807", "-0", "0", "1 , 2", "1,  2", " 1", "1,\t2", "1, null"),
        *("null", "1, 2.5", "1e2", '1, "2"', "1, [2]", '1, {"ids": [2]}', "9081726354000000005", "1, true"),
        " 9081726354000000005",
    ],
)
def test_unusual_items(items):
    line = f'{{"ids": [{items}]}}'
    assert rows_in(around(line)) == [json.loads(each) for each in around(line).splitlines()]


@pytest.mark.parametrize(
    "items",
    ["01", "1, 007", "-01", "1,", "1,,2", "1, ", "-", "1, -", "1, - 2", "--1", "1-", "1 2", "1,+2", "0x1", "1:"],
)
def test_broken_items(items):
    with pytest.raises(DataError, match="line 6"):
        rows_in(around(f'{{"ids": [{items}]}}'))


def test_lists_that_are_not_cells_of_integers_are_left_to_arrow(taken):
    record = {"ids": json.loads(IDS), "inner": {"ids": [7]}, "floats": [1, 0.5]}
    assert rows_in("\n".join([json.dumps(record)] * 9)) == [record] * 9
    assert taken == [False]


def test_a_column_without_any_items():
    text = bytearray(f'{{"a": {IDS}, "b": []}}\n{{"a": {IDS}}}'.encode())
    schema = pa.schema({"a": integers.LISTS, "b": integers.LISTS})
    table = integers.read_lifting(text, lambda rest: fast._read(rest, schema, 1 << 20))
    assert table.to_pydict() == {"a": [json.loads(IDS)] * 2, "b": [[], None]}


@pytest.mark.parametrize("odd", [None, -129, 128, 70_000, 2**63 - 1, -(2**63), 0.5])
@pytest.mark.parametrize("wrap", [lambda n: n, lambda n: [n, 1], lambda n: {"mask": [n], "name": "é"}])
def test_the_parts_of_a_huge_list_keep_their_values_however_narrow(odd, wrap, monkeypatch):
    shrink_blocks(monkeypatch, 128)
    digits = [wrap(n % 10) for n in range(200)]
    record = {"value": [*digits, wrap(odd), *[None] * 60, *digits]}
    rows, features = read(json.dumps(record))
    assert rows == [record]
    assert ("float64" if odd == 0.5 else "int64") in repr(features)


@pytest.mark.parametrize("item", [[None] * 3, [[None] * 3], {"n": 1, "gaps": [None] * 3}])
def test_a_huge_list_may_hold_lists_of_nulls(item, monkeypatch):
    shrink_blocks(monkeypatch, 128)
    record = {"value": [item] * 50}
    assert rows_in(json.dumps(record)) == [record]
