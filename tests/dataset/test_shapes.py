"""Wide tables and many small pieces take paths of their own, which must give the same rows."""

import pickle
import random
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loadstone import Array2D, Dataset, Features, Json, List, Value, concatenate_datasets, load_from_disk

FEATURES = Features(
    {"id": Value("int64"), "tags": List(Value("string")), "grid": Array2D((2, 2), "int32"), "any": Json()}
)


def row(n):
    return {"id": n, "tags": ["x"] * (n % 3) or None, "grid": [[n, 1], [2, n]], "any": {"n": n}}


@pytest.mark.parametrize("seed", range(6))
def test_many_pieces_give_their_rows_in_turn(tmp_path, seed):
    chance = random.Random(seed)
    Dataset.from_list([row(n) for n in range(600)], FEATURES).save_to_disk(tmp_path / "saved")
    saved, held = load_from_disk(tmp_path / "saved"), Dataset.from_list([row(n) for n in range(600)], FEATURES)
    pieces, numbers = [], []
    for _ in range(6):
        source = chance.choice([saved, held, None])
        for _ in range(chance.choice([1, 20, 40])):
            start = chance.randrange(300)
            chosen = range(start, start + chance.choice([0, 1, 7, 7, 7, 7] * 4 + [300]))
            chosen = chance.sample(chosen, len(chosen)) if chance.random() < 0.2 * (seed % 2) else chosen
            pieces.append(source.select(chosen) if source else Dataset.from_list(list(map(row, chosen)), FEATURES))
            numbers += chosen
    whole, expected = concatenate_datasets(pieces), list(map(row, numbers))
    assert list(whole) == list(pickle.loads(pickle.dumps(whole))) == expected
    assert [whole[at] for at in range(len(whole))] == expected
    assert whole.with_format("numpy")[::-1]["grid"].tolist() == [each["grid"] for each in expected[::-1]]


def test_rows_added_one_by_one_lie_in_few_chunks():
    dataset = Dataset.from_dict({"n": [0]})
    for n in range(1, 300):
        dataset = dataset.add_item({"n": n})
    assert dataset["n"][:] == list(range(300))
    assert dataset.data["n"].num_chunks < 20


@pytest.fixture
def wide():
    kinds = [
        (pa.array([1, 2, 3]), "int64"),
        (pa.array([0.5, None, 2.5]), "float64"),
        (pa.array([2**63 + 1, None, 0], pa.uint64()), "UInt64"),
        (pa.array([True, None, False]), object),
        (pa.array([True, True, False]), bool),
        (pa.array(["a", None, "c"]), pd.Series([""]).dtype),
    ] * 120
    table = pa.table({f"c{at}": array for at, (array, _) in enumerate(kinds)})
    return table, pd.DataFrame(
        {f"c{at}": pd.Series(array.to_pylist(), dtype=kind) for at, (array, kind) in enumerate(kinds)}
    )


def test_wide_frames_keep_their_columns_and_can_be_changed(wide):
    table, expected = wide
    dataset = Dataset(table)
    with warnings.catch_warnings(action="error"):  # pandas warns of a frame in many blocks.
        for frame in dataset.to_pandas(), dataset.with_format("pandas")[:]:
            pd.testing.assert_frame_equal(frame, expected)
            frame["more"] = np.arange(3)
            frame.loc[1, ["c0", "c2"]] = 9
    pd.testing.assert_frame_equal(dataset.with_format("pandas")[1], expected[1:2].reset_index(drop=True))
    assert dataset.data.equals(table)


def test_a_wide_table_is_saved_as_parquet_in_few_row_groups(tmp_path):
    table = pa.table({f"c{at}": np.arange(1000) + at for at in range(400)})
    Dataset(table).to_parquet(tmp_path / "wide.parquet")
    assert pq.read_table(tmp_path / "wide.parquet").equals(table)
    assert pq.read_metadata(tmp_path / "wide.parquet").num_row_groups == 1


@pytest.mark.parametrize(
    ("dtype", "low", "span"),
    [("int8", -128, 255), ("int64", -(2**63), 9), ("uint64", 2**64 - 300, 299), ("int32", -40000, 65535)],
)
@pytest.mark.parametrize("reverse", [False, True])
def test_labels_sort_stably_at_the_ends_of_their_types(dtype, low, span, reverse):
    chance = random.Random(0)
    keys = [low + chance.choice([0, span, chance.randint(0, span)]) for _ in range(500)]
    dataset = Dataset(pa.table({"key": pa.chunked_array([keys[:99], keys[99:]], dtype), "id": range(500)}))
    assert dataset.sort("key", reverse)["id"] == sorted(range(500), key=keys.__getitem__, reverse=reverse)
