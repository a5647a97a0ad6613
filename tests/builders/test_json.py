"""JSON as real exports have it, through `load_dataset`."""

import gzip
import json
from decimal import Decimal

import pytest

from loadstone import ClassLabel, Features, Json, List, Value, load_dataset
from loadstone.builders.common import blocks
from loadstone.builders.json import reader
from loadstone.errors import DataError, LimitError, UsageError
from tests.support.json_files import shrink_blocks

RECORDS = [{"id": 1, "text": "é東😀", "at": "2024-03-05T10:00:00Z"}, {"id": 2, "text": "007", "at": "2024-03-06"}]


def lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


@pytest.fixture(params=[None, 64], ids=["one block", "many blocks"])
def load(request, tmp_path, monkeypatch):
    if request.param:
        shrink_blocks(monkeypatch, request.param)

    def load(*contents, **options):
        paths = [tmp_path / f"{number}.json" for number in range(len(contents))]
        for path, data in zip(paths, contents, strict=True):
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        return load_dataset("json", data_files=paths, split="train", **options)

    return load


SAVED = {
    "lines": lines(RECORDS),
    "no last line end": lines(RECORDS).rstrip(),
    "blank lines": "\n \n" + lines(RECORDS).replace("\n", "\n\n"),
    "CRLF": lines(RECORDS).replace("\n", "\r\n"),
    "CR": lines(RECORDS).replace("\n", "\r"),
    "BOM": lines(RECORDS).encode("utf-8-sig"),
    "joined with their BOMs": b"".join(lines([record]).encode("utf-8-sig") for record in RECORDS),
    "UTF-16": lines(RECORDS).encode("utf-16"),
    "UTF-16 array": json.dumps(RECORDS).encode("utf-16-be"),
    "text sequence": "".join("\x1e" + lines([record]) for record in RECORDS),
    "pretty": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "array": json.dumps(RECORDS, indent="\t"),
    "gzip": gzip.compress(json.dumps(RECORDS).encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_rows(load, form):
    assert list(load(SAVED[form])) == RECORDS


def test_another_encoding_is_named_not_guessed(load):
    data = '{"a": "x"}\n{"a": "café"}\n'.encode("cp1252")
    with pytest.raises(DataError, match=r"0\.json, line 2: .*encoding="):
        load(data)
    assert list(load(data, encoding="cp1252")["a"]) == ["x", "café"]


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [
        ('["a", "b"]', {}, [{"text": "a"}, {"text": "b"}]),
        ("1\n2\n", {}, [{"value": 1}, {"value": 2}]),
        ("[1, 2]\n[3]\n", {"lines": True}, [{"value": [1, 2]}, {"value": [3]}]),
        ('[{"a": 1}]\n[{"a": 2}]\n', {"lines": False}, [{"a": 1}, {"a": 2}]),
        ('{"a": 1}\nnull\n{}\n', {}, [{"a": 1}, {"a": None}, {"a": None}]),
        ('{"n": 2, "data": [{"a": 1}, {"a": 2}]}', {"field": "data"}, [{"a": 1}, {"a": 2}]),
        ('{"data": {"a": [1, 2], "b": [3, 4]}}', {"field": "data"}, [{"a": 1, "b": 3}, {"a": 2, "b": 4}]),
        ('{"a": {"b": [{"x": 1}]}, "a.b": [{"x": 2}]}', {"field": "a.b"}, [{"x": 2}]),
        ('{"ids": [4, 5]}', {"field": "ids"}, [{"ids": 4}, {"ids": 5}]),
        ('{"a": 1, "a": 2}', {"duplicate_keys": "first"}, [{"a": 1}]),
        ('{"a": 1, "a": 2}', {"duplicate_keys": "last"}, [{"a": 2}]),
        ('{"a": 1, "a": 1}', {}, [{"a": 1}]),
        ('{"a": 1}', {"field": None, "chunksize": 10}, [{"a": 1}]),
    ],
)
def test_layouts(load, text, options, rows):
    assert list(load(text, **options)) == rows


def test_nested_records_inherit_keys_from_before_and_after_them(load):
    articles = [
        {"paragraphs": [{"context": f"{title}{at}", "qas": [{"id": 1}, {"id": 2}]} for at in (0, 1)], "title": title}
        for title in "xy"
    ]
    dataset = load(json.dumps({"data": articles}), field="data.paragraphs.qas", inherit=["title", "context"])
    assert list(dataset) == [
        {"title": title, "context": f"{title}{at}", "id": id} for title in "xy" for at in (0, 1) for id in (1, 2)
    ]


def test_keys_and_types_that_first_appear_in_the_last_file(load):
    early = {"n": 1, "gap": None, "tags": [], "user": {"id": 1}, "mixed": 1}
    late = {"n": 0.5, "gap": "x", "tags": ["t"], "user": {"name": "u"}, "mixed": "1", "new": True}
    dataset = load(lines([early] * 20), "", lines([early] * 20 + [late]))
    assert dataset.features == Features(
        n=Value("float64"),
        gap=Value("string"),
        tags=List(Value("string")),
        user={"id": Value("int64"), "name": Value("string")},
        mixed=Json(),
        new=Value("bool"),
    )
    assert repr(dataset[0]) == repr(early | {"n": 1.0, "user": {"id": 1, "name": None}, "new": None})
    assert repr(dataset[40]) == repr(late | {"user": {"id": None, "name": "u"}})


def test_splits_agree_on_types(tmp_path):
    (tmp_path / "train.jsonl").write_text('{"a": 1}')
    (tmp_path / "test.jsonl").write_text('{"a": 1.5, "b": "x"}')
    assert repr(load_dataset(tmp_path, split="train")[0]) == repr({"a": 1.0, "b": None})


@pytest.mark.parametrize(
    "values",
    [
        [1, 2**63],
        [-1, 2**64 - 1],
        [5, -(10**40)],
        [0.5, 2**53 + 1],
        [-(2**53) - 1, 0.5],
        [[0.5], [2**63 + 1]],
        [1, True],
        [2.0, 2, "2"],
        ["x", {"name": "f", "arguments": {"a": [1, None]}}, [1], None],
        [[{"content": "hi"}], [{"content": [{"type": "image"}]}]],
    ],
    ids=repr,
)
@pytest.mark.parametrize("apart", [False, True], ids=["one file", "a file each"])
def test_no_value_is_rounded_or_retyped(load, values, apart):
    files = [lines([{"v": value}] * 9) for value in values]
    dataset = load(*files) if apart else load("".join(files))
    assert repr(list(dataset["v"])) == repr([value for value in values for _ in range(9)])


def test_objects_used_as_maps_are_json(load):
    records = [{"counts": {f"{row}-{key}": key for key in range(300)}} for row in range(4)]
    dataset = load(lines(records))
    assert (dataset.features["counts"], list(dataset)) == (Json(), records)


def test_declared_features_apply(load):
    features = Features(id=Value("decimal128(30, 0)"), code=Value("string"), label=ClassLabel(names=["no", "yes"]))
    row = load('{"Label": "yes", "code": 2, "id": 18446744073709551617}\n{"code": 2.5}', features=features)[0]
    assert row == {"id": 2**64 + 1, "code": "2", "label": 1}


def test_declared_types_get_every_digit_of_a_number(load):
    features = Features(sum=Value("decimal128(38, 20)"), v=List(Value("string")), n=Value("int64"), x=Value("float64"))
    text = (
        '{"sum": 12345678901234567.89, "v": [1.10, 2, 0.5], "n": 9007199254740993.0, "x": 1.50}\n{"sum": 1.1, "n": 1e3}'
    )
    assert list(load(text, features=features)) == [
        {"sum": Decimal("12345678901234567.89"), "v": ["1.10", "2", "0.5"], "n": 2**53 + 1, "x": 1.5},
        {"sum": Decimal("1.1"), "v": None, "n": 1000, "x": None},
    ]
    assert load('{"v": [1.10]}\n{"sum": 1e-2}', features=features)[:] == {
        "sum": [None, Decimal("0.01")],
        "v": [["1.10"], None],
        "n": [None, None],
        "x": [None, None],
    }


GOOD = lines({"a": number} for number in range(30))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (GOOD + '\n{"a": 1,}\n' + GOOD, {}, "line 32: invalid JSON"),
        (GOOD.replace("\n", "\r\n") + "{'a': 1}\r\n", {}, "line 31: invalid JSON"),
        (GOOD + '{"a": 1\n' + GOOD, {}, "line 31: .*incomplete"),
        ("```json\n" + GOOD + "```", {}, "line 1: .*Markdown code fence"),
        (GOOD + "// exported today\n" + GOOD, {}, "line 31: .*comment"),
        (GOOD + '{"a": None}', {}, "line 31: .*Python's spelling"),
        ('[{"a": 1},]', {}, "line 1: .*comma before (a|the) closing bracket"),
        (GOOD + '{"a": "cut', {}, "line 31: .*cut short"),
        ('[\n{"a": 1},\n{"a": 2}', {}, "line 3: .*cut short"),
        ('[\n{"a": 1}\n{"a": 2}]', {}, "line 3: .*(comma|delimiter)"),
        (GOOD + '{"a": 1, "a": 2}', {}, "line 31: .*duplicate_keys="),
        (GOOD + '{"a": 1e999}', {}, "line 31: .*too large for a float"),
        (GOOD + '{"b": "\\ud83d"}', {}, "line 31, column 'b'.*surrogate"),
        (GOOD + "7\n", {}, "line 31: 7 is not an object"),
        ("[1]\n[2]\n", {}, "line 2: .*lines=True"),
        ('{"data": []}', {"field": "date"}, "line 1: .*Did you mean 'data'"),
        ('{"d": [{"a": 1}]}', {"field": "d", "inherit": ["title"]}, "'title' to inherit"),
        ('{"a": 0,\n"d": [{"a": 1}]}', {"field": "d", "inherit": ["a"]}, "line 2: .*'a' of its own"),
        (GOOD + '\n{"a": 300}', {"features": {"a": Value("int8")}}, "line 32, column 'a': .*300"),
        ('[{"a": 1},\n {"a": "x"}]', {"features": {"a": Value("int8")}}, r"line 2 \(record 2\), column 'a'"),
    ],
    ids=lambda value: value[-25:] if isinstance(value, str) else "",
)
def test_errors_name_the_file_and_its_physical_line(load, text, options, message):
    with pytest.raises(DataError, match=rf"1\.json.*{message}"):
        load("" if "field" in options else GOOD, text, **options)


def test_a_misfit_among_many_small_files_names_its_own(load):
    files = ['{"a": 1}\n{"a": 2}'] * 5
    with pytest.raises(DataError, match=r"/5\.json, line 2, column 'a'"):
        load(*files, '{"a": 1}\n{"a": 300}', *files, features={"a": Value("int8")})


def test_an_unknown_option_gets_a_suggestion(load):
    with pytest.raises(UsageError, match="'field'"):
        load("{}", feild="data")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": ' + "[" * 501 + "]" * 501 + "}", "500 levels"),
        ('{"a": ' * 70 + "1" + "}" * 70, "60 levels.*Json"),
        ('{"a": ' + "9" * 5000 + "}", "4,300 digits"),
        (json.dumps(dict.fromkeys(map(str, range(10_001)), 1)), "10,000 columns"),
    ],
    ids=["brackets", "typed levels", "digits", "columns"],
)
def test_limits(tmp_path, text, message):
    (tmp_path / "data.json").write_text('{"b": 1}\n' + text)
    with pytest.raises(LimitError, match=rf"data\.json, line [12].*{message}"):
        load_dataset(tmp_path / "data.json")


def test_deep_values_can_be_declared_as_json(load):
    text = '{"a": ' + "[" * 200 + "]" * 200 + "}"
    assert load(text, features={"a": Json()})[0] == json.loads(text)


def test_only_a_record_past_the_limit_is_refused(tmp_path, monkeypatch):
    shrink_blocks(monkeypatch, 1000)
    monkeypatch.setattr(blocks, "MAX_RECORD_BYTES", 5000)
    records = [{"a": letter * size} for letter, size in zip("abcd", (4000, 9, 1100, 4500), strict=True)]
    for text in (lines(records), json.dumps(records)):
        (tmp_path / "data.json").write_text(text)
        assert list(load_dataset(tmp_path / "data.json", split="train")) == records
    (tmp_path / "data.json").write_text(GOOD + lines([{"a": "x" * 9000}]))
    with pytest.raises(LimitError, match="line 31: a record is longer than the limit"):
        load_dataset(tmp_path / "data.json")


@pytest.mark.parametrize("data", ["{}\n" * 50, json.dumps([{}] * 50)], ids=["lines", "array"])
def test_records_without_keys_are_still_rows(load, data):
    assert list(load(data)) == list(load(data, streaming=True)) == [{}] * 50
    assert list(load(data, '{"a": 1}')) == [{"a": None}] * 50 + [{"a": 1}]


def test_a_misfit_in_a_late_batch_has_its_own_line(load, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ROWS", 7)
    monkeypatch.setattr(reader, "BATCH_BYTES", 40)
    with pytest.raises(DataError, match=r"line 31, column 'a'.*surrogate"):
        load('{"a": "x"}\n' * 30 + '{"a": "\\ud83d"}\n' + '{"a": "x"}\n' * 9)


def test_a_huge_object_with_keys_that_are_data_is_kept_as_json(load):
    record = {"by_id": {f"k{n}": {"text": "é" * 40, "list": [n] * 30} for n in range(1002)}, "after": 1}
    dataset = load(lines([record]))
    assert dataset.features["by_id"] == Json()
    assert list(dataset) == [record]
