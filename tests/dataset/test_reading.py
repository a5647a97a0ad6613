import gc
import json
import pickle
import random
import sys

import numpy as np
import pyarrow as pa
import pytest

from loadstone import Array3D, Dataset, DatasetDict, Json, concatenate_datasets
from loadstone.errors import UsageError
from tests.support.tables import random_table


@pytest.mark.parametrize("seed", range(150))
def test_every_way_of_reading_agrees_with_a_list(seed):
    draw = random.Random(seed)
    table = random_table(draw, 30)
    dataset, rows = Dataset(table), table.to_pylist()
    for step in range(draw.randint(0, 4)):
        verb = draw.choice(["slice", "pick", "twice", "column"])
        if verb == "slice":
            dataset, rows = dataset.skip(2).take(25), rows[2:27]
        elif verb == "pick":
            picks = draw.choices(range(len(rows)), k=20)
            dataset, rows = dataset.select(picks), [rows[at] for at in picks]
        elif verb == "twice":
            dataset, rows = concatenate_datasets([dataset.skip(1), dataset]), rows[1:] + rows
        else:
            dataset = dataset.add_column(f"n{step}", range(len(rows)))
            rows = [row | {f"n{step}": at} for at, row in enumerate(rows)]

    def columns(some):
        return {name: [row[name] for row in some] for name in rows[0]}

    assert [dataset[at] for at in range(len(rows))] == list(dataset) == rows
    assert list(dataset[-1].items()) == list(rows[-1].items())
    assert (dataset[3:-2], dataset[::-3], dataset[[4, -1, 4]]) == tuple(
        map(columns, (rows[3:-2], rows[::-3], [rows[4], rows[-1], rows[4]]))
    )
    assert list(dataset.iter(7)) == [columns(rows[at : at + 7]) for at in range(0, len(rows), 7)]
    assert list(dataset["c0"]) == [dataset["c0"][at] for at in range(len(rows))] == columns(rows)["c0"]
    assert list(pickle.loads(pickle.dumps(dataset))) == rows


def test_deep_and_wide_rows():
    deep = 1
    for level in range(40):
        deep = [deep] if level % 2 else {"k": deep}
    row = {"deep": deep, **{f"c{at}": str(at) for at in range(600)}}
    dataset = Dataset.from_list([row])
    assert dataset[0] == next(iter(dataset)) == row


def test_token_ids_outlive_their_dataset_and_are_rows_of_their_own():
    draw = random.Random(0)
    lists = [[draw.randrange(50_000) for _ in range(draw.randint(0, 90))] for _ in range(600)]
    dataset = Dataset.from_dict({"ids": lists}).skip(3)
    first, rows = dataset[:]["ids"], [row["ids"] for row in dataset]
    counts = sys.getrefcount(first[0][0])
    assert dataset[:]["ids"] == lists[3:]
    after = sys.getrefcount(first[0][0])
    del dataset
    gc.collect()
    first[0].clear()
    assert (after, rows) == (counts, lists[3:])


def test_json_values_are_decoded():
    values = [{"a": [1]}, None, "text", 2]
    dataset = Dataset.from_dict({"j": values, "l": [values] * 4}, {"j": Json(), "l": [Json()]})
    assert [dataset[at] for at in range(4)] == list(dataset) == [{"j": value, "l": values} for value in values]


@pytest.fixture
def five():
    return Dataset.from_dict({"n": range(5), "s": [{"t": str(n)} for n in range(5)]})


def test_bad_keys_are_explained(five):
    with pytest.raises(IndexError, match="Row 5 is out of bounds for a dataset of 5 rows"):
        five[5]
    with pytest.raises(IndexError, match="Row -6"):
        five[[0, -6]]
    with pytest.raises(UsageError, match="no column 'm'"):
        five["m"]
    with pytest.raises(TypeError, match="flatnonzero"):
        five[[True, False]]
    with pytest.raises(KeyError, match="Choose a split before its rows"):
        DatasetDict(train=five)[0]


def test_a_column_stands_in_for_a_list(five):
    column = five["n"]
    assert isinstance(column, list)
    assert (column + [5], column.tolist(), column[np.int64(-1)]) == (list(range(6)), list(range(5)), 4)  # noqa: RUF005
    assert np.array(column).tolist() == pa.array(column).to_pylist() == json.loads(json.dumps(column[:]))
    assert five["s"]["t"][:2] == ["0", "1"]


def test_reprs(five):
    assert repr(DatasetDict(train=five)) == (
        "DatasetDict({\n    train: Dataset({\n        features: ['n', 's'],\n        num_rows: 5\n    })\n})"
    )
    assert repr(five["n"]) == "Column([0, 1, 2, 3, 4])"


def test_arrays_survive_a_shuffle_of_a_slice():
    images = np.arange(40 * 2 * 3 * 2, dtype=np.int16).reshape(40, 2, 3, 2)
    dataset = Dataset.from_dict(
        {"id": range(40), "image": images}, {"id": "int64", "image": Array3D((2, 3, 2), "int16")}
    )
    mixed = concatenate_datasets([dataset.skip(7), dataset.skip(31)]).shuffle(seed=0)[:]
    assert mixed["image"] == images[mixed["id"]].tolist()
