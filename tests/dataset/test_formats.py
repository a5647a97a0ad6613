import copy
import datetime as dt
import gc
import mmap
import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch

from loadstone import Array2D, Audio, ClassLabel, Dataset, DatasetDict, Features, Image, Json, List, Value
from loadstone.errors import DataError, UsageError
from loadstone.store import mappings
from tests.support.formats import in_blocks, plain

COLUMNS = {"id": [1, 2, 3], "text": ["a", "b", "c"], "score": [0.5, 1.5, 2.5], "tokens": [[1], [2, 3], [4, 5]]}


@pytest.fixture
def small():
    return Dataset.from_dict(COLUMNS)


def outline(value):
    """A value with the kind, shape and dtype of each tensor in it."""
    if isinstance(value, dict):
        return {name: outline(field) for name, field in value.items()}
    if isinstance(value, torch.Tensor):
        return value.dtype, value.shape, value.tolist()
    return list(map(outline, value)) if isinstance(value, list) else value


def test_tensors_are_those_of_datasets():
    import datasets

    table = pa.table(
        {
            **COLUMNS,
            "flag": [True, False, True],
            "byte": pa.array([1, 2, 255], pa.uint8()),
            "half": pa.array(np.array([1, 2, 3], np.float16)),
            "fixed": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int8(), 2)),
            "words": [["a"], [], ["b", "c"]],
            "grid": [[[1], [2, 3]], [[4], [5]], [[6], [7]]],
            "record": [{"n": n, "words": ["x"]} for n in range(3)],
            "records": [[{"n": 1}], [{"n": 2}], [{"n": 3}, {"n": 4}]],
        }
    )
    ours, theirs = Dataset(table).with_format("torch"), datasets.Dataset(table).with_format("torch")
    for key in (0, 1, -1, slice(None), slice(1, 3), [2, 0], [2, 1]):
        assert outline(ours[key]) == outline(theirs[key])
    assert outline(list(ours)) == outline(list(theirs))
    assert outline(list(ours.iter(2))) == outline(list(theirs.iter(2)))
    assert outline(ours["fixed"][:]) == outline(theirs["fixed"][:])
    assert ours.format == theirs.format


def random_column(rng, rows):
    leaf = rng.choice([pa.int8(), pa.uint16(), pa.int32(), pa.int64(), pa.float32(), pa.bool_(), pa.string()])
    kind = leaf
    for _ in range(rng.randrange(3)):
        kind = rng.choice([pa.list_, pa.large_list, lambda of: pa.list_(of, 2), lambda of: pa.struct({"f": of})])(kind)

    def value(kind):
        if pa.types.is_struct(kind):
            return {"f": value(kind[0].type)}
        if kind.num_fields:
            return [value(kind.value_type) for _ in range(getattr(kind, "list_size", rng.choice([0, 1, 2, 2, 2, 5])))]
        if kind == pa.string():
            return rng.choice(["", "é", None])
        return rng.random() < 0.5 if kind == pa.bool_() else rng.randrange(100)

    return pa.array([value(kind) for _ in range(rows + 3)], kind).slice(3)


@pytest.mark.parametrize("format", ["python", "numpy", "torch", "arrow", "pandas", "polars"])
def test_every_way_to_read_gives_the_stored_values(format):
    for seed in range(40):
        rng = random.Random(seed)
        count = rng.randrange(1, 30)
        table = pa.table({name: random_column(rng, count) for name in "abc"})
        dataset, rows = in_blocks(table, rng), table.to_pylist()
        if seed % 2:
            order = rng.choices(range(count), k=count)
            dataset, rows = dataset.select(order), [rows[at] for at in order]
        if seed % 3 == 0:
            dataset = dataset.add_column("d", list(range(count)))
            rows = [row | {"d": at} for at, row in enumerate(rows)]
        dataset = dataset.with_format(format)

        def columns(chosen, rows=rows):
            return {name: [rows[at][name] for at in chosen] for name in rows[0]}

        each = [columns([at]) for at in range(count)] if format in ("arrow", "pandas", "polars") else rows
        picks = rng.choices(range(count), k=rng.choice([1, 2, 9, 200]))
        assert plain(list(dataset)) == each
        assert plain([dataset[at] for at in range(count)]) == each
        assert plain(list(dataset.__getitems__(picks))) == [each[at] for at in picks]
        assert plain(dataset[picks]) == columns(picks)
        assert plain(dataset[1:]) == columns(range(1, count))
        assert plain(dataset[:0]) == columns([])
        assert plain(dataset["a"][:]) == columns(range(count))["a"]


def test_numpy_keeps_the_stored_dtype_and_every_value():
    table = pa.table(
        {
            "byte": pa.array([[1, 2], [3, 4]], pa.list_(pa.uint8())),
            "double": [0.1, None],
            "big": [2**62 + 1, None],
            "text": ["a\0", "b"],
            "when": [dt.datetime(2020, 1, 2), None],
            "ragged": [[1], None],
        }
    )
    dataset = Dataset(table).with_format("np")
    batch = dataset[:]
    assert (batch["byte"].dtype, batch["byte"].shape) == (np.uint8, (2, 2))
    np.testing.assert_array_equal(batch["double"], np.array([0.1, np.nan]), strict=True)
    assert batch["big"].tolist() == [2**62 + 1, None]
    assert batch["text"].tolist() == ["a\0", "b"]
    assert batch["when"].tolist() == [dt.datetime(2020, 1, 2), None]
    assert plain(batch["ragged"]) == [[1], None]
    assert (type(dataset[0]["big"]), dataset[1]["big"]) == (np.int64, None)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["numpy", "torch"])
def test_writing_to_what_was_read_changes_nothing(format):
    stored = {"n": [1, 2], "lists": [[1, 2], [3, 4]], "ragged": [[1], [2, 3]]}
    dataset = Dataset.from_dict(stored).with_format(format)
    for unit in (dataset[0], dataset[:], dataset[[1, 0]], next(iter(dataset)), dataset.__getitems__([0, 1])[1]):
        unit["lists"][...] = 9
        unit["ragged"][0] *= 9
        unit["n"] *= 9
    assert plain(dataset[:]) == stored


def test_dtypes_of_tensors():
    features = Features(n=Value("int8"), x=Value("float64"), grid=Array2D((None, 2), "uint8"), y=ClassLabel(2))
    dataset = Dataset.from_dict({"n": [1], "x": [2.0], "grid": [[[1, 2]]], "y": [1]}, features)

    def dtypes(**options):
        formatted = dataset.with_format("pt", **options)
        found = [[each.dtype for each in unit.values()] for unit in (formatted[0], formatted[:], formatted[[0]])]
        assert found[0] == found[1] == found[2]
        return found[0]

    assert dtypes() == [torch.int64, torch.float32, torch.uint8, torch.int64]
    for dtype in (torch.int16, torch.float16, torch.bfloat16):
        assert dtypes(dtype=dtype) == [dtype] * 4
    for default in (torch.float64, torch.bfloat16):
        torch.set_default_dtype(default)
        try:
            assert dtypes() == [torch.int64, default, torch.uint8, torch.int64]
        finally:
            torch.set_default_dtype(torch.float32)
    row = dataset.with_format("pytorch", device="meta", requires_grad=True)[0]
    assert (row["x"].device.type, row["x"].requires_grad, row["n"].requires_grad) == ("meta", True, False)


@pytest.mark.parametrize(
    ("values", "dtype", "message"),
    [
        (pa.array([1, None]), None, "has a null"),
        (pa.array([True, None]), None, "has a null"),
        (pa.array([[1], [None]]), None, "has a null"),
        (pa.array([[1.0], None]), None, "has a null"),
        (pa.array([1, 2**63], pa.uint64()), None, "holds 9223372036854775808"),
        (pa.array([[1.0], [1e300]]), None, "holds 1e\\+300"),
        (pa.array([1, 300]), torch.uint8, "holds 300"),
        (pa.array([1, -1]), torch.uint8, "holds -1"),
        (pa.array([1, 0.5]), torch.int64, "holds 0.5"),
        (pa.array([1, 70_000]), torch.float16, "holds 70000"),
        (pa.array([1, 3.4e38]), torch.bfloat16, "holds 3.3"),
    ],
)
def test_what_a_tensor_cannot_hold_is_an_error_naming_the_column(values, dtype, message):
    dataset = Dataset(pa.table({"bad": values})).with_format("torch", dtype=dtype)
    assert dataset[0]["bad"].item() == 1
    for read in (lambda: dataset[1], lambda: dataset[:], lambda: dataset[[1, 0]], lambda: list(dataset.loader(2))):
        with pytest.raises(DataError, match=f"Column 'bad' {message}"):
            read()


def test_a_list_of_arrays_keeps_their_dtype():
    features = Features(grids=List(Array2D((1, 2), "uint8")))
    dataset = Dataset.from_dict({"grids": [[[[1, 2]]]]}, features).with_format("torch")
    units = (dataset[0], dataset[:], dataset[[0]], *dataset, *dataset.loader(1))
    assert {unit["grids"].dtype for unit in units} == {torch.uint8}


def test_images_and_sounds_are_arrays():
    pixels, samples = np.arange(24, dtype=np.uint8).reshape(2, 4, 3), np.array([0, 0.5, -0.25], np.float32)
    columns = {
        "image": [pixels] * 2,
        "grey": [pixels[..., 0], pixels[:1, :, 0]],
        "bits": [pixels[..., 0] > 5] * 2,
        "audio": [{"array": samples, "sampling_rate": 8000}] * 2,
    }
    dataset = Dataset.from_dict(columns, Features(image=Image(), grey=Image(), bits=Image(), audio=Audio()))
    arrays, tensors = dataset.with_format("numpy"), dataset.with_format("torch")
    np.testing.assert_array_equal(arrays[:]["image"], np.stack([pixels] * 2), strict=True)
    np.testing.assert_array_equal(arrays[0]["audio"]["array"], samples, strict=True)
    for batch in (tensors[:], *dataset.loader(2)):
        torch.testing.assert_close(batch["image"], torch.from_numpy(np.stack([pixels] * 2)).permute(0, 3, 1, 2))
        assert [grey.shape for grey in batch["grey"]] == [(1, 2, 4), (1, 1, 4)]
        assert batch["bits"].view(torch.uint8).sum() == 12
        torch.testing.assert_close(batch["audio"][1]["array"], torch.from_numpy(samples))
    assert outline(list(tensors)) == outline([tensors[0], tensors[1]])
    assert dataset.with_format("pandas")[0]["image"][0].size == (4, 2)
    assert list(tensors.cast_column("image", Image(decode=False))[0]["image"]) == ["bytes", "path"]


def test_lists_in_a_csv_are_tensors_once_declared(tmp_path):
    path = tmp_path / "tokens.csv"
    path.write_text('ids,text\n"[101, 2054]",[sic] one\n"[101, 7]",two\n')
    declared = Dataset.from_csv(str(path), features=Features(ids=List(Value("int32")), text=Value("string")))
    assert declared.with_format("torch", ["ids", "text"])[:]["ids"].tolist() == [[101, 2054], [101, 7]]
    text = Dataset.from_csv(str(path))
    for ask in (
        lambda: text.set_format("torch", columns=["ids"]),
        lambda: text.with_format("torch")["ids"],
        lambda: text.loader(2, columns=["ids"]),
    ):
        with pytest.raises(UsageError, match=r"'ids' is text.*List\(Value\('int32'\)\)"):
            ask()
    assert text.cast_column("ids", List(Value("int32"))).with_format("torch")["ids"][1].tolist() == [101, 7]
    assert text.with_format(**text.with_format("torch").format)[0]["ids"] == "[101, 2054]"


def test_frames_are_those_of_the_exports():
    table = pa.table(
        {
            **COLUMNS,
            "gaps": [2**62 + 1, None, 3],
            "nan": [float("nan"), None, 1.0],
            "flags": [True, None, False],
            "when": pa.array([1, 2, None], pa.timestamp("us")),
            "zoned": pa.array([1, 2, None], pa.timestamp("ms", "UTC")),
            "span": pa.array([1, 2, None], pa.duration("s")),
            "day": [dt.date(2020, 1, 1)] * 3,
            "bytes": [b"a", None, b""],
        }
    )
    dataset = Dataset(table).add_column("any", [1, "a", {"b": 2}], feature=Json())
    frames = dataset.with_format("pandas")
    pd.testing.assert_frame_equal(frames[:], dataset.to_pandas())
    rows = frames.remove_columns("any")
    pd.testing.assert_frame_equal(pd.concat(rows, ignore_index=True), rows.to_pandas())
    pd.testing.assert_series_equal(frames["when"], dataset.to_pandas()["when"])
    frame = frames[:]
    frame.iloc[0, :3] = [9, "z", 9.0]
    frame.columns.name = "changed"
    assert (frames[0].iloc[0, :3].tolist(), frames[0].columns.name) == ([1, "a", 0.5], None)
    assert dataset.with_format("polars")[:].equals(dataset.to_polars())
    assert isinstance(dataset.with_format("pl")["id"], pl.Series)
    assert dataset.with_format("arrow")["id"] == table["id"]


def test_columns_and_output_all_columns(small):
    chosen = small.with_format("torch", columns=(name for name in ["tokens", "id"]))
    assert list(chosen[0]) == list(chosen[:]) == ["id", "tokens"]
    assert chosen["text"] == COLUMNS["text"]
    assert list(chosen.rename_column("id", "key").add_column("new", [7, 8, 9])[0]) == ["key", "tokens", "new"]
    every = small.with_format("torch", "id", output_all_columns=True)
    for row in (every[1], list(every)[1], every.__getitems__([1])[0]):
        assert outline(row) == {"id": (torch.int64, (), 2), "text": "b", "score": 1.5, "tokens": [2, 3]}
    for batch in (every[:], every[[0, 1, 2]], next(every.iter(3))):
        assert outline(batch) == COLUMNS | {"id": (torch.int64, (3,), [1, 2, 3])}


def test_formats_are_set_in_place_and_passed_back(small):
    assert small.format == {"type": None, "format_kwargs": {}, "columns": list(COLUMNS), "output_all_columns": False}
    assert small["id"][0] == 1
    small.set_format("numpy", ["id"], dtype=np.float32)
    saved = small.format
    assert small["id"][0].dtype == small.with_format("arrow").with_format(**saved)[0]["id"].dtype == np.float32
    with pytest.raises(ZeroDivisionError), small.formatted_as("arrow"):
        small[0].num_rows / 0
    assert small.format == saved
    assert pickle.loads(pickle.dumps(small)).format == copy.deepcopy(small).format == saved
    small.reset_format()
    assert small[:] == COLUMNS


def test_a_dataset_dict_formats_all_its_splits_or_none(small):
    splits = DatasetDict(train=small, test=small.remove_columns("id"))
    with pytest.raises(UsageError, match="no column 'id'"):
        splits.set_format("numpy", ["id"])
    with splits.formatted_as("arrow"):
        assert all(isinstance(split[0], pa.Table) for split in splits.values())
    assert splits["train"][:] == COLUMNS
    assert isinstance(splits.with_format("torch")["test"][0]["score"], torch.Tensor)
    splits.set_transform(lambda batch: {"upper": [text.upper() for text in batch["text"]]})
    assert [split[0] for split in splits.values()] == [{"upper": "A"}] * 2
    splits.reset_format()
    assert splits["train"][:] == COLUMNS


def test_a_transform_gets_batches_and_its_output_replaces_the_row(small):
    def transform(batch):
        return {"double": [2 * n for n in batch["id"]], "seen": [(len(batch["id"]), *batch)] * len(batch["id"])}

    dataset = small.with_format("torch").with_transform(transform, ["id"])
    assert dataset[1] == list(dataset)[1] == {"double": 4, "seen": (1, "id")}
    assert dataset[1:] == next(dataset.skip(1).iter(2)) == {"double": [4, 6], "seen": [(2, "id")] * 2}
    assert dataset.__getitems__([2, 0]) == [{"double": 6, "seen": (2, "id")}, {"double": 2, "seen": (2, "id")}]
    assert dataset["double"] == dataset["double"][:] == [2, 4, 6]
    assert small.with_format(**dataset.format)[1] == dataset[1]
    assert small.with_transform(transform, "id", output_all_columns=True)[0]["text"] == "a"
    assert dataset.with_format()[:] == dataset.with_transform(None)[:] == COLUMNS
    with pytest.raises(UsageError, match="returns no column 'id'"):
        dataset["id"][0]
    with pytest.raises(UsageError, match="batch of 1, and must return as many values for 'n'"):
        small.with_transform(lambda _: {"n": [1, 2]})[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"type": "troch"}, "Did you mean 'torch'"),
        ({"type": "tensorflow"}, "no format 'tensorflow'"),
        ({"type": "arrow", "dtype": "int8"}, "does not take 'dtype'"),
        ({"type": "torch", "dtype": np.int8}, "one of torch's"),
        ({"type": "numpy", "dtype": torch.int8}, "one of NumPy's"),
        ({"type": "numpy", "columns": ["txt"]}, "Did you mean 'text'"),
        ({"type": "custom", "transform": 3}, "function of a batch"),
    ],
)
def test_bad_formats_are_refused_at_once(small, arguments, message):
    with pytest.raises(UsageError, match=message):
        small.with_format(**arguments)


def test_long_rows_are_gathered_from_blocks_that_lie_far_apart():
    size = 1 << 20
    near = np.full(size, 1, np.uint8)
    far = np.frombuffer(mmap.mmap(-1, size), np.uint8)
    blocks = [pa.record_batch({"x": pa.FixedSizeListArray.from_arrays(pa.array(each), size)}) for each in (near, far)]
    rows = Dataset(pa.Table.from_batches(blocks)).with_format("numpy")[[1, 0]]["x"]
    assert rows.sum(1).tolist() == [0, size]
    assert rows.flags.writeable


def test_damaged_offsets_are_never_followed():
    offsets = np.array([0, 1, 2], np.int32)
    lists = pa.ListArray.from_arrays(pa.array(offsets), pa.array([1, 2]))
    dataset = Dataset(pa.table({"x": lists})).with_format("numpy")
    offsets[1] = 1 << 30
    with pytest.raises(DataError, match="damaged"):
        dataset[[1, 0]]


def test_gathered_rows_outlive_a_shortage_of_mappings(monkeypatch):
    rows = [[n] * (n + 50) for n in range(40)]
    dataset = Dataset.from_generator(lambda: ({"x": row} for row in rows)).with_format("numpy")
    assert plain(dataset[[3, 1]]["x"]) == [rows[3], rows[1]]
    monkeypatch.setattr(mappings, "_is_full", False)
    monkeypatch.setattr(mappings, "_share_in_use", lambda: 1)
    mappings._make_room()
    gc.collect()
    assert plain(dataset[[39, 0]]["x"]) == [rows[39], rows[0]]
