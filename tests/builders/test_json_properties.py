"""Random records in every layout, against the standard library's reading of them."""

import json
import random

import pytest

from loadstone.errors import DataError
from loadstone.features import Json, List, Value
from tests.support.json_files import read, rows_in, shrink_blocks

TEXTS = ["", "2024-03-05", "2024-03-05T10:00:00Z", "007", "null", '"', "\\", '\\"}', "},\n{", "a:b", "[", "é東😀", "\0"]
KEYS = ["a", "b", "c", "a.b", "", '"}', "é"]
SCALARS = [
    lambda rng: rng.randint(-9, 999),
    lambda rng: rng.choice([1, 2**53, 2**53 + 1, -(2**63), 2**63, 10**25]),
    lambda rng: rng.choice([1, 2.0, rng.random(), 1e300, -1e-300]),
    lambda rng: rng.choice([0.5, 2**53 + 1, 2**64 - 1, float("nan"), float("-inf")]),
    lambda rng: rng.random() < 0.5,
    lambda rng: rng.choice(TEXTS[1:3]),
    lambda rng: "".join(rng.choices(TEXTS, k=rng.choice([1, 1, 3, 60]))),
]


def random_shape(rng, depth):
    """A function that makes values of mostly one type."""
    kind = rng.choice("ssslo" if depth < 3 else "s") if depth else "o"
    if kind == "l":
        item = random_shape(rng, depth + 1)
        make = lambda rng: [item(rng) for _ in range(rng.choice([0, 1, 2, 6]))]  # noqa: E731
    elif kind == "o":
        fields = {key: random_shape(rng, depth + 1) for key in rng.sample(KEYS, rng.randint(1, 3))}
        make = lambda rng: {key: field(rng) for key, field in fields.items() if rng.random() < 0.9}  # noqa: E731
    else:
        make = rng.choice(SCALARS)
    odd = rng.choice(SCALARS) if rng.random() < 0.15 else lambda rng: None
    return lambda rng: rng.choice([odd, lambda rng: None])(rng) if depth and rng.random() < 0.2 else make(rng)


def expected(value, feature):
    """A value as its column must give it back: only absent keys and integers among floats may differ."""
    if value is None or isinstance(feature, Json):
        return value
    if isinstance(feature, dict):
        assert value.keys() <= feature.keys()
        return {key: expected(value.get(key), field) for key, field in feature.items()}
    if isinstance(feature, List):
        return [expected(item, feature.feature) for item in value]
    if feature == Value("float64") and type(value) is int:
        assert float(value) == value
        return float(value)
    return value


LAYOUTS = {
    "lines": lambda records, dumps: ("\n".join(map(dumps, records)), {}),
    "old mac lines": lambda records, dumps: ("".join(dumps(record) + "\r" for record in records), {}),
    "joined": lambda records, dumps: ("".join(map(dumps, records)), {}),
    "pretty": lambda records, dumps: ("\r\n".join(dumps(record, indent=1) for record in records), {}),
    "array": lambda records, dumps: (dumps(records), {}),
    "pretty array": lambda records, dumps: (dumps(records, indent=1), {}),
    "field": lambda records, dumps: (dumps({"a": records[:3], "data": records, "z": 1}), {"field": "data"}),
    "pages": lambda records, dumps: (
        "\n".join(dumps({"page": [{"rows": records[at : at + 7]}]}) for at in range(0, len(records), 7)),
        {"field": "page.rows"},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_records_load_back_equal(layout, monkeypatch):
    for seed in range(30):
        rng = random.Random(f"{layout} {seed}")
        shrink_blocks(monkeypatch, rng.choice([60, 300, 1500, 1 << 20]))
        shape, escape = random_shape(rng, 0), rng.random() < 0.5
        records = [shape(rng) for _ in range(rng.choice([1, 4, 25]))]
        text, options = LAYOUTS[layout](records, lambda v, e=escape, **more: json.dumps(v, ensure_ascii=e, **more))
        rows, features = read(text, **options)
        assert repr(rows) == repr([expected(record, features) for record in records]), seed


@pytest.mark.parametrize("seed", range(4))
def test_the_types_do_not_depend_on_where_blocks_end(seed, monkeypatch):
    rng = random.Random(seed)
    for _ in range(8):
        shape = random_shape(rng, 0)
        text = "\n".join(json.dumps(shape(rng)) for _ in range(20))
        results = []
        for size in (1 << 20, 400, 70):
            shrink_blocks(monkeypatch, size)
            results.append(repr(read(text)))
        assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("size", [24, 90, 1 << 20])
def test_damaged_text_is_read_as_the_standard_library_reads_it_or_refused(size, monkeypatch):
    shrink_blocks(monkeypatch, size)
    rng = random.Random(size)
    whole = json.dumps([{"id": index, "tags": ["a", 'b"'], "at": {"x": 1.5}} for index in range(5)], indent=0)
    refused = 0
    for _ in range(150):
        at = rng.randrange(1, len(whole))
        text = whole[:at] + rng.choice(["", *'{}[],:"\\x0']) + rng.choice([whole[at:], whole[at + 1 :], ""])
        try:
            records = json.loads(text)
        except ValueError:
            refused += 1
            with pytest.raises(DataError, match=r"data\.json, line \d+"):
                rows_in(text)
        else:
            rows, features = read(text)
            assert rows == [expected(record, features) for record in records]
    assert 50 < refused < 150
