"""The reference cases: files as people save them, each with its exact rows or what its error must mention."""

import gzip
import json

import pytest

from loadstone import ClassLabel, Features, Value, load_dataset
from loadstone.errors import LoadstoneError

CASE_COUNT = 32


def declared(column):
    return Value(column) if isinstance(column, str) else ClassLabel(**column["class_label"])


def exactly(rows):
    """As JSON, in which 1, 1.0, "1" and true all differ."""
    return [json.dumps(row, sort_keys=True) for row in rows]


@pytest.fixture(scope="module")
def cases(shared):
    listed = json.loads((shared / "cases" / "cases.json").read_bytes())
    assert len(listed) == CASE_COUNT
    return listed


@pytest.mark.parametrize("number", range(CASE_COUNT))
def test_case(shared, cases, number):
    folder, case = shared / "cases", cases[number]
    options = dict(case["kwargs"])
    if "features" in options:
        options["features"] = Features({name: declared(column) for name, column in options["features"].items()})
    expected = case.get("rows")
    if "rows_file" in case:
        expected = json.loads(gzip.decompress((folder / case["rows_file"]).read_bytes()))
    rows, message = None, ""
    try:
        files = [str(folder / name) for name in case["files"]]
        rows = list(load_dataset(case["loader"], data_files=files, split="train", **options))
    except LoadstoneError as error:
        if "error_mentions" not in case:
            raise
        message = str(error).lower()
    if rows is None:
        assert all(word.lower() in message for word in case["error_mentions"]), (case["id"], message)
    else:
        assert expected is not None, f"{case['id']} must fail"
        assert exactly(rows) == exactly(expected), case["id"]
