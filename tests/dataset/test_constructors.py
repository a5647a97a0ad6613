import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from loadstone import ClassLabel, Dataset, DatasetDict, Json, Value
from loadstone.errors import DataError, UsageError


def test_from_list_keeps_keys_that_come_late():
    assert Dataset.from_list([{"a": 1}, {"b": [1.5]}])[:] == {"a": [1, None], "b": [None, [1.5]]}


def test_arrays_that_do_not_join_keep_their_values():
    times = [np.ones((1, 1), "M8[ns]"), np.ones((1, 2), "M8[ns]")]
    dataset = Dataset.from_dict({"time": times, "text": [np.array(["a"], "T"), np.array(["b", "c"], "T")]})
    time = pd.Timestamp(1)
    assert dataset[:] == {"time": [[[time]], [[time, time]]], "text": [["a"], ["b", "c"]]}


def test_declared_features_are_applied():
    dataset = Dataset.from_dict({"y": ["b", "a"], "n": [1, 2]}, {"n": Value("int8"), "y": ClassLabel(names=["a", "b"])})
    assert (dataset[:], dataset.data.schema.field("n").type) == ({"n": [1, 2], "y": [1, 0]}, "int8")
    with pytest.raises(DataError, match="Row 1, column 'n': 300"):
        Dataset.from_dict({"n": [1, 300]}, {"n": Value("int8")})


def test_columns_must_be_lists_of_one_length():
    with pytest.raises(DataError, match="'a' has 1, 'b' has 2"):
        Dataset.from_dict({"a": [1], "b": [1, 2]})
    with pytest.raises(UsageError, match="needs a list"):
        Dataset.from_dict({"a": "text"})


def test_later_edits_do_not_reach_a_dataset():
    array, frame = np.arange(3), pd.DataFrame({"n": [0, 1, 2]})
    made = [Dataset.from_dict({"n": array}), Dataset.from_pandas(frame), Dataset.from_dict({"n": frame["n"]})]
    array[0] = frame.loc[0, "n"] = 9
    assert [dataset["n"] for dataset in made] == [[0, 1, 2]] * 3


def test_rows_of_other_mappings_are_not_asked_for_keys_that_they_lack():
    rows = [Counter(a=1), Counter(b=2), defaultdict(int, a=3)]
    assert Dataset.from_list(rows)[:] == {"a": [1, None, 3], "b": [None, 2, None]}
    assert Dataset.from_list([{"a": 1}, {"b": 2}])[:] == {"a": [1, None], "b": [None, 2]}
    assert rows[2] == {"a": 3}


def test_a_bad_value_after_nulls_is_named_by_its_row():
    with pytest.raises(DataError, match=r"Row 3, column 'x\.k'"):
        Dataset.from_dict({"x": [None, [{"k": "a"}, None], None, [None, {"k": "\ud800"}]]})


@pytest.mark.parametrize("odd", [1, -1, 2**40, True, None, 1.0, "", [], b"1", Decimal(1)], ids=repr)
def test_masks_keep_a_value_of_another_kind(odd):
    masks = [[1] * (at % 40) + [0] * (at % 3) for at in range(1, 1200)]
    masks[700][3] = odd
    if isinstance(odd, bytes | Decimal):
        with pytest.raises(DataError, match="Row 700"):
            Dataset.from_dict({"mask": masks})
        return
    stored = Dataset.from_dict({"mask": masks})["mask"][:]
    assert stored == masks
    assert type(stored[700][3]) is type(odd)


def test_frames():
    columns = {"word": ["é", None], "ids": [[1], []]}
    assert Dataset.from_pandas(pd.DataFrame(columns))[:] == Dataset.from_polars(pl.DataFrame(columns))[:] == columns
    assert Dataset.from_pandas(pd.DataFrame({"c": pd.Categorical(["x", "y", "x"])}))["c"] == ["x", "y", "x"]


def test_a_column_of_another_dataset_keeps_its_labels():
    labelled = Dataset.from_dict({"y": ["a", "b"]}).class_encode_column("y")
    assert labelled.add_column("z", labelled["y"]).features["z"] == ClassLabel(names=["a", "b"])


def rows_in(shards):
    for shard in shards:
        for n in range(40):
            yield {"shard": shard, "late": n / 2 if shard == 2 else None, "mixed": "text" if shard == 1 else n}


@pytest.mark.parametrize("num_proc", [None, 2])
def test_a_generator_s_types_widen(num_proc):
    dataset = Dataset.from_generator(rows_in, gen_kwargs={"shards": [0, 1, 2]}, num_proc=num_proc)
    assert list(dataset) == list(rows_in([0, 1, 2]))
    assert dataset.features == {"shard": Value("int64"), "late": Value("float64"), "mixed": Json()}


def test_a_generator_runs_again_unless_its_rows_are_named():
    outside = [1]

    def rows():
        yield {"n": outside[0]}

    first = [Dataset.from_generator(rows)[0], Dataset.from_generator(rows, fingerprint="v1")[0]]
    outside[0] = 2
    assert first == [{"n": 1}] * 2
    assert [Dataset.from_generator(rows)[0], Dataset.from_generator(rows, fingerprint="v1")[0]] == [{"n": 2}, {"n": 1}]


def test_files_as_one_split_or_several(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n")
    (tmp_path / "a.jsonl").write_text('{"x": 1, "y": 2}\n')
    assert Dataset.from_csv(tmp_path / "a.csv", columns=["y"])[:] == {"y": [2]}
    assert Dataset.from_json([tmp_path / "a.jsonl"], split="test", columns=["y"]).split == "test"
    splits = DatasetDict.from_text({"a": tmp_path / "a.csv", "b": tmp_path / "a.jsonl"})
    assert splits.num_rows == {"a": 2, "b": 1}


def test_from_sql_keeps_values_and_sees_new_rows():
    columns = {"n": [2**60 + 1, None], "word": [None, "007"], "x": [0.1, 2.0]}
    with closing(sqlite3.connect(":memory:")) as database:
        for times in (1, 2):
            Dataset.from_dict(columns).to_sql("rows", database, if_exists="append")
            assert Dataset.from_sql("select * from rows", database)[:] == {k: v * times for k, v in columns.items()}
