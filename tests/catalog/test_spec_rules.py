"""The parts of the spec language that spare the built-in specs a script."""

import pytest
import yaml

import loadstone
from loadstone.errors import DataError, SpecError, UsageError
from tests.catalog.contract import SPECS
from tests.support.specs import write_spec


@pytest.fixture
def load(tmp_path):
    def load(body, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_text(text)
        (tmp_path / "mine.yaml").write_text(f"name: mine\nversion: 1\nbuilder: csv\n{body}")
        return list(loadstone.load_dataset(tmp_path / "mine.yaml", split="train"))

    return load


def test_join_keeps_the_spelling_of_its_pieces(load):
    body = "files: {train: a.csv}\ncolumns: {join: {text: [a, b]}}\nfeatures: {c: int8, text: string}"
    rows = load(body, a="a,b,c\n1.50,007,1\n,x,2\n")
    assert rows == [{"c": 1, "text": "1.50 007"}, {"c": 2, "text": " x"}]


def test_split_makes_lists_of_the_declared_type(load):
    body = "files: {train: a.csv}\ncolumns: {split: {ids: ','}}\nfeatures: {n: int8, ids: {list: int16}}"
    assert [row["ids"] for row in load(body, a='n,ids\n1,"1,234"\n2,\n3,5\n')] == [[1, 234], [], [5]]


@pytest.mark.parametrize("rule", ["join: {text: [title, bdy]}", "split: {bdy: ','}"])
def test_a_misspelt_column_is_named(load, rule):
    with pytest.raises(DataError, match=r"no column 'bdy'.*'body'"):
        load(f"files: {{train: a.csv}}\ncolumns: {{{rule}}}\nfeatures: {{text: string}}", a="title,body\na,b\n")


@pytest.mark.parametrize(
    "body",
    ["files: {train: a.csv}\ncolumns: {join: {c: [a, b]}}", "files: {train: {url: a.csv, columns: {split: {a: x}}}}"],
)
def test_join_and_split_need_features(load, body):
    with pytest.raises(SpecError, match="Add features"):
        load(body, a="a,b\n1.50,2\n")


@pytest.mark.parametrize(("builder", "text"), [("csv", "n\n4\n1\n"), ("json", '[{"n": 4}, {"n": 1}]')])
def test_numbers_in_a_list_of_labels_are_names_in_any_format(tmp_path, builder, text):
    body = f"builder: {builder}\nfiles: {{train: data}}\nfeatures: {{n: {{label: [1, 2, 3, 4, 5]}}}}"
    stars = loadstone.load_dataset(write_spec(tmp_path, body, {"data": text}), split="train")
    assert stars.features["n"] == loadstone.ClassLabel(names=["1", "2", "3", "4", "5"])
    assert list(stars["n"]) == list(stars.map(lambda row: {"n": row["n"]})["n"]) == [3, 0]


@pytest.mark.parametrize("streaming", [False, True])
def test_a_loaded_label_is_not_shifted_again_by_its_own_features(tmp_path, streaming):
    body = "builder: csv\nfiles: {train: a.csv}\nfeatures: {n: {label: {1: a, 2: b, 0: c}}}"
    spec, rows = write_spec(tmp_path, body, {"a.csv": "n\n1\n2\n"}), [{"n": 0}, {"n": 1}]
    loaded = loadstone.load_dataset(spec, split="train", streaming=streaming)
    mapped = loaded.map(lambda row: row)
    for features in loaded.features, loaded.info.features, loadstone.load_dataset_builder(spec).info.features:
        assert list(loadstone.Dataset.from_list(rows, features=features)) == rows
        assert list(loaded.cast(features)) == list(mapped.cast(features)) == rows
        assert list(loadstone.load_dataset(spec, split="train", features=features, streaming=streaming)) == rows


@pytest.mark.parametrize("features", ["", "features: {n: int8, ok: bool, size: float32, none: string}"])
@pytest.mark.parametrize(
    ("where", "kept"), [("ok: True", [1]), ("size: 2.50", [2]), ("n: [2, x]", [2]), ("size: x", []), ("none: x", [])]
)
def test_where_matches_a_value_as_the_file_spells_it(load, features, where, kept):
    body = f"files: {{train: a.csv}}\ncolumns: {{where: {{{where}}}}}\n{features}"
    assert [row["n"] for row in load(body, a="n,ok,size,none\n1,True,1.0,\n2,False,2.50,\n")] == kept


def test_undeclared_columns_are_dropped_only_on_request(load):
    body = "files: {train: a.csv}\nfeatures: {a: int8}\n"
    with pytest.raises(DataError, match="not among the declared"):
        load(body, a="a,b\n1,2\n")
    assert load(body + "columns: {others: drop}") == [{"a": 1}]


@pytest.mark.parametrize(("span", "numbers"), [("9..11", ["9", "10", "11"]), ("09..10", ["09", "10"])])
def test_numbered_files_are_read_in_order(load, span, numbers):
    files = {f"part{number}": f"name,n\np{number},1\n" for number in ["08", "09", "9", "10", "11", "12"]}
    rows = load(f"files:\n  train: part{{{span}}}.csv", **files)
    assert [row["name"] for row in rows] == [f"p{number}" for number in numbers]


@pytest.mark.parametrize("path", sorted(SPECS.glob("*.yaml")), ids=lambda path: path.stem)
def test_a_built_in_spec_needs_no_libyaml(path):
    """PyYAML's own parser, which serves where libyaml is missing, is the stricter."""
    assert yaml.load(path.read_bytes(), yaml.BaseLoader)["name"] == path.stem


@pytest.mark.parametrize("name", ["oracle_mnist", "spoken_digit"])
@pytest.mark.parametrize("streaming", [False, True])
def test_a_locked_split_loads_beside_an_unlocked_one(mirror, name, streaming):
    test = loadstone.load_dataset(name, split="test[:2]", locked=True, streaming=streaming)
    assert len(list(test)) == 2
    for split in None, "test+train[:1]":
        with pytest.raises(UsageError, match="no lock has a checksum"):
            loadstone.load_dataset(name, split=split, locked=True, streaming=streaming)
