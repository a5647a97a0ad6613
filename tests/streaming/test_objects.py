"""A stream gives back the tensors, arrays and images that a function returned."""

import io
import itertools
import json

import datasets
import numpy as np
import PIL.Image
import pytest
import torch
from torch.utils.data import DataLoader

import loadstone
from loadstone import Array2D, ClassLabel, Dataset, Image, List, Value
from loadstone.dataset.iterable.pieces import FIRST_ROWS
from loadstone.errors import DataError

ROWS = 300


def source(library=loadstone, shards=1):
    return library.Dataset.from_dict({"n": list(range(ROWS))}).to_iterable_dataset(shards)


def described(value):
    """Equal only for values of the same kinds, dtypes, shapes and contents."""
    if isinstance(value, dict):
        return {name: described(field) for name, field in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(described, value))
    if isinstance(value, PIL.Image.Image):
        return value.mode, value.size, value.tobytes()
    if hasattr(value, "dtype"):
        return type(value), str(value.dtype), tuple(value.shape), value.tolist()
    return type(value), value


def tensor(n):
    return torch.arange(6, dtype=torch.float16).reshape(2, 3) + n


def with_tensor(row):
    return {"x": tensor(row["n"])}


MAKERS = {
    "tensor": tensor,
    "bfloat16": lambda n: torch.tensor([n], dtype=torch.bfloat16),
    "complex": lambda n: torch.tensor([n + 1j]),
    "no dimensions": torch.tensor,
    "ragged array": lambda n: np.full((n % 3, 2), n, np.uint16),
    "NumPy number": np.float32,
    "image": lambda n: PIL.Image.new("HSV", (2, 1), (n % 256, 0, 0)),
    "nested": lambda n: {"parts": [{"text": "a"}, {"pair": (n, tensor(n))}]},
    "rare": lambda n: tensor(n) if n % 200 == 199 else None,
}


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_values_come_back_as_in_datasets(make, batched):
    def function(unit):
        return {"x": list(map(make, unit["n"])) if batched else make(unit["n"])}

    ours, theirs = (source(each).map(function, batched=batched, batch_size=50) for each in (loadstone, datasets))
    expected = described([{"n": n, "x": make(n)} for n in range(ROWS)])
    assert described(list(ours)) == expected == described(list(theirs))
    assert described(list(ours.iter(70))) == described(list(theirs.iter(70)))


def doubled_in_place(row):
    row["x"].mul_(2)
    return row


def reversed_in_place(batch):
    batch["x"].reverse()
    return batch


CHAINS = {
    "filter": lambda s: s.filter(lambda row: row["x"].sum() % 4 > 1),
    "batched filter": lambda s: s.filter(lambda b: torch.stack(b["x"])[:, 0, 0] > 99, batched=True, batch_size=7),
    "map of another column": lambda s: s.map(lambda row: {"n": -row["n"]}),
    "map": lambda s: s.map(lambda row: {"y": row["x"].T.numpy()}),
    "map to a number": lambda s: s.map(lambda row: {"x": row["x"].sum().item()}),
    "input_columns": lambda s: s.map(lambda x: {"y": x + 1}, input_columns="x", remove_columns="x"),
    "edit": lambda s: s.map(doubled_in_place),
    "edit of a batch": lambda s: s.map(reversed_in_place, batched=True, batch_size=9),
    "more rows": lambda s: s.map(lambda b: {"x": torch.cat(b["x"])}, batched=True, remove_columns="n"),
    "arrays": lambda s: s.map(lambda b: {"x": np.stack(b["x"]), "n": np.int16(b["n"])}, batched=True),
    "batch": lambda s: s.batch(7),
    "rename": lambda s: s.rename_column("x", "y").rename_column("n", "x"),
    "select": lambda s: s.select_columns(["x"]),
    "remove": lambda s: s.remove_columns("x"),
    "take": lambda s: s.filter(lambda row: row["n"]).skip(130).take(20).repeat(2),
}


@pytest.mark.parametrize("name", CHAINS)
def test_later_verbs_pass_them_on(name):
    ours, theirs = (CHAINS[name](source(each).map(with_tensor)) for each in (loadstone, datasets))
    assert described(list(ours)) == described(list(theirs))


def mixture():
    first = source(shards=3).map(with_tensor).shuffle(seed=0, buffer_size=40).filter(lambda row: row["n"] % 5)
    second = source().map(lambda batch: {"x": torch.stack([tensor(n) for n in batch["n"]])}, batched=True, batch_size=9)
    return loadstone.interleave_datasets([first, second], [0.5, 0.5], seed=1).shuffle(seed=2, buffer_size=30)


def test_they_stay_with_their_rows_and_resume_exactly():
    rows = list(mixture())
    assert len(rows) > ROWS
    assert described(rows) == described([{"n": r["n"], "x": tensor(r["n"])} for r in rows])
    seen, stream = [], mixture()
    for count in (1, 150, 77, None):
        seen += itertools.islice(stream, count)
        state, stream = json.loads(json.dumps(stream.state_dict())), mixture()
        stream.load_state_dict(state)
    assert described(seen) == described(rows)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_stock_loader_stacks_them(workers):
    batches = list(DataLoader(source().map(with_tensor).shuffle(seed=0), 25, num_workers=workers))
    assert sorted(n for batch in batches for n in batch["n"].tolist()) == list(range(ROWS))
    for batch in batches:
        assert described(batch["x"]) == described(torch.stack([tensor(n) for n in batch["n"].tolist()]))


def test_verbs_that_change_other_columns_leave_them():
    stream, expected = source().map(with_tensor), described([tensor(n) for n in range(ROWS)])
    for changed in (
        stream.cast_column("n", Value("int16")),
        stream.cast({**stream.features, "n": Value("string")}),
        stream.add_column("more", range(ROWS)).flatten().decode(False),
        stream.with_format("numpy", columns="n", output_all_columns=True),
        stream.with_transform(lambda batch: {"x": [x.clone() for x in batch["x"]]}),
    ):
        assert described([row["x"] for row in changed]) == expected
    groups = stream.map(lambda row: {"n": np.int64(row["n"] // 7)}).batch(by_column="n")
    assert described([x for row in groups for x in row["x"]]) == expected


def test_they_mix_with_stored_lists_and_missing_columns():
    lists = Dataset.from_dict({"x": [[1.5]]}, {"x": List(Value("float32"))})
    mixed = loadstone.interleave_datasets([source().map(lambda _: {"x": torch.ones(2)}), lists, source()])
    assert described([row["x"] for row in mixed]) == described([torch.ones(2), [1.5], None])
    chained = loadstone.concatenate_datasets([source().take(1).map(lambda _: {"x": torch.ones(2)}), lists])
    assert described(next(chained.iter(2))) == described({"n": [0, None], "x": [torch.ones(2), [1.5]]})


def test_they_are_stored_as_by_a_dataset_where_arrow_is_needed():
    def function(row):
        made = {"x": tensor(row["n"]), "input_ids": np.arange(2), "label": np.int64(1)}
        return made | {"image": PIL.Image.new("L", (1, 1), row["n"])}

    dataset = Dataset.from_dict({"n": [1, 2, 3], "label": [0] * 3}, {"n": "int64", "label": ClassLabel(2)})
    stream, expected = dataset.to_iterable_dataset().map(function), dataset.map(function)
    assert stream.features == stream.to_dataset().features == expected.features
    assert described(list(stream.to_dataset())) == described(list(expected))
    assert described(list(stream.batch(2).to_dataset())) == described(list(expected.batch(2)))
    assert described(list(stream.with_format("torch"))) == described(list(expected.with_format("torch")))
    assert next(stream.to_dict(batched=True)) == expected.to_dict()
    assert list(stream.with_format("numpy").filter(lambda row: row["x"].max() > 7).with_format()["n"]) == [3]
    assert next(iter(stream.cast_column("x", List(List("int8")))))["x"] == [[1, 2, 3], [4, 5, 6]]


def test_declared_types_are_checked():
    def function(row):
        return with_tensor(row) | {"n": np.int8(1), "image": np.zeros((1, 2), np.uint8)}

    features = {"n": Value("float64"), "x": Array2D((2, 3), "float32"), "image": Image(mode="RGB")}
    stream = source().take(2).map(function, features=features)
    assert described(next(iter(stream))) == described({"n": 1.0, "x": tensor(0), "image": PIL.Image.new("RGB", (2, 1))})
    assert stream.to_dataset().features == features
    with pytest.raises(DataError, match="'x'"):
        list(source().map(function, features=features | {"x": Array2D((3, 3), "float32")}))


@pytest.mark.parametrize("edits", [False, True])
def test_an_image_that_is_removed_and_returned_keeps_its_file_unless_it_was_edited(edits):
    def function(row):
        if edits:
            row["image"].putpixel((0, 0), 9)
        return {"image": row["image"]}

    file = io.BytesIO()
    PIL.Image.new("L", (1, 1)).save(file, "BMP")
    stream = Dataset.from_dict({"image": [file.getvalue()]}, {"image": Image()}).to_iterable_dataset()
    stream = stream.map(function, remove_columns="image")
    assert next(iter(stream))["image"].getpixel((0, 0)) == 9 * edits
    assert (next(iter(stream.decode(False)))["image"]["bytes"] == file.getvalue()) != edits


def test_a_stored_type_cannot_change_midway():
    stream = source().map(lambda row: {"x": np.full(1, 0.5 if row["n"] >= 128 else 1)})
    with pytest.raises(DataError, match="cannot change midway"):
        list(stream.with_format("numpy"))


def test_large_ones_are_made_only_a_little_ahead():
    made = []
    rows = iter(source().map(lambda row: made.append(row["n"]) or {"x": np.empty(2 << 20, np.uint8)}))
    for count, _ in enumerate(rows):
        assert len(made) <= max(FIRST_ROWS, count + 16)


@pytest.mark.parametrize("streaming", [False, True], ids=["dataset", "stream"])
def test_a_function_may_draw_on_one_image_again(streaming):
    canvas = PIL.Image.new("L", (2, 2))

    def draw(row):
        canvas.putpixel((0, 0), row["n"])
        return {"image": canvas}

    rows = Dataset.from_dict({"n": range(20)})
    drawn = (rows.to_iterable_dataset() if streaming else rows).map(draw)
    assert [row["image"].getpixel((0, 0)) for row in drawn] == list(range(20))
