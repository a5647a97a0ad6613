"""Awkward columns go through every way of rebuilding a dataset, and must come out as they went in."""

import copy
import decimal
import itertools
import json
import pickle

import datasets
import numpy as np
import pandas as pd
import PIL.Image
import pyarrow as pa
import pytest

from loadstone import Array2D, Array3D, ClassLabel, Dataset, DatasetDict, Image, Json, List, load_from_disk
from loadstone.dataset.operations import derived
from loadstone.errors import DataError, UsageError

ROWS = range(12)
GRID = np.arange(4).reshape(2, 2)
COLUMNS = {
    "grid": (Array2D((2, 2), "int32"), [None if n == 5 else GRID + 10 * n for n in ROWS]),
    "ragged": (Array3D((None, 2, 2), "float32"), [np.full((n % 3, 2, 2), n) for n in ROWS]),
    "struct": (
        {"grid": Array2D((2, 2), "int8"), "any": Json()},
        [None if n == 7 else {"grid": GRID + n, "any": [n, "a"]} for n in ROWS],
    ),
    "json": (Json(), [[1, "a", {"k": None}, None, 2.5, [1, "x"]][n % 6] for n in ROWS]),
    "image": (Image(), [None if n == 4 else PIL.Image.new("RGB", (2, 2), (n, 0, 0)) for n in ROWS]),
    "images": (List(Image()), [[PIL.Image.new("L", (2, 2), n)] * (n % 3) for n in ROWS]),
    "gaps": (List("float64"), [[n / 2, None] for n in ROWS]),
    "decimal": ("decimal128(9, 2)", [decimal.Decimal(n) / 4 for n in ROWS]),
}


def copied(row):
    return copy.deepcopy(dict(row))


def unbatched(batches, features):
    def joined(batch):
        return {name: list(itertools.chain(*runs)) for name, runs in batch.items()}

    return batches.map(joined, batched=True, features=features)


def written(dataset, path, write, read):
    write(dataset, path)
    return read(str(path))


WAYS = {
    "map": lambda d, _: d.map(copied, batched=True, batch_size=5),
    "map of arrays": lambda d, _: d.remove_columns("gaps").with_format("numpy").map(copied).with_format(),
    "map of frames": lambda d, _: d.with_format("pandas").map(lambda frame: frame, batched=True).with_format(),
    "pandas": lambda d, _: Dataset.from_pandas(d.to_pandas(), d.features),
    "add_item": lambda d, _: d.take(len(d) - 1).add_item(d[-1]),
    "batch": lambda d, _: unbatched(d.batch(by_column=["json", "grid"]), d.features),
    "parquet": lambda d, path: written(d, path / "rows.parquet", Dataset.to_parquet, Dataset.from_parquet),
    "save": lambda d, path: written(d, path, Dataset.save_to_disk, load_from_disk),
}


def plain(value):
    if isinstance(value, dict):
        return {name: plain(field) for name, field in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    return value.tobytes() if isinstance(value, PIL.Image.Image) else value


@pytest.mark.parametrize("way", WAYS)
def test_values_and_types_are_kept(way, tmp_path):
    whole = Dataset.from_dict({n: c[1] for n, c in COLUMNS.items()}, {n: c[0] for n, c in COLUMNS.items()})
    for rows in (range(3, 12), [11, 5, 4, 7, 1]):
        result = WAYS[way](whole.select(rows), tmp_path)
        for name in result.column_names:
            assert plain(result[name][:]) == [plain(whole[row][name]) for row in rows], name
            assert result.features[name] == whole.features[name]
        assert result.num_columns >= len(COLUMNS) - 1


@pytest.mark.parametrize("width", [1, 2, 3])
@pytest.mark.parametrize("sep", ",\t")
def test_csv_keeps_rows_that_look_blank(tmp_path, width, sep):
    rows = [dict(zip("abc", cells, strict=False)) for cells in itertools.product([None, "x", " ", ""], repeat=width)]
    Dataset.from_list(rows).to_csv(path := tmp_path / "rows.csv", sep=sep)
    assert list(Dataset.from_csv(str(path))) == [{name: cell or None for name, cell in row.items()} for row in rows]
    assert len(pd.read_csv(path, sep=sep)) == len(rows)


def test_csv_without_quotes_still_loses_its_blank_rows(tmp_path):
    (path := tmp_path / "rows.csv").write_text('a,b\n"x\n,\n",1\n,\n\n"",\n ,\n')
    assert Dataset.from_csv(str(path))[:] == {"a": ["x\n,\n", None], "b": [1, None]}


def test_objects_in_pandas_keep_their_values():
    frame = pd.DataFrame(
        {
            "mixed": [1.5, True, np.nan],
            "picture": [PIL.Image.new("L", (1, 1), 7), None, pd.NA],
            "record": [{"word": "a"}, {"word": np.nan}, None],
            "numbers": [[1.0, np.inf], [], pd.NaT],
        }
    )
    expected = {
        "mixed": [1.5, True, None],
        "picture": [b"\7", None, None],
        "record": [{"word": "a"}, {"word": None}, None],
        "numbers": [[1.0, np.inf], [], None],
    }
    mapped = Dataset.from_dict({"n": range(3)}).map(lambda _: frame, batched=True)
    for dataset in (Dataset.from_pandas(frame), Dataset.from_dict(dict(frame.items())), mapped):
        assert repr(plain(dataset[:])) == repr(expected)
        assert dataset.features["picture"] == Image()


def test_missing_values_of_pandas_and_numpy_are_none():
    day, moment = pd.Timestamp("2020-01-02"), pd.Timedelta(1001)
    columns = {"day": [day, pd.NaT], "n": [1, pd.NA], "masked": np.ma.masked_equal([1, 2], 2), "gap": [moment, None]}
    assert Dataset.from_dict(columns)[:] == {
        "day": [day, None],
        "n": [1, None],
        "masked": [1, None],
        "gap": [moment, None],
    }
    with pytest.raises(DataError, match="no Arrow type"):
        Dataset.from_dict({"month": np.array(["2020-01"], "M8[M]")})


def test_from_hf_embeds_the_files_that_paths_name(tmp_path):
    PIL.Image.new("L", (1, 1), 9).save(path := tmp_path / "a.png")
    theirs = datasets.Dataset.from_dict({"image": [str(path), None]}).cast_column("image", datasets.Image())
    ours = Dataset.from_hf(theirs.select([1, 0]))
    path.unlink()
    assert plain(ours["image"][:]) == [None, b"\t"]


def test_a_column_is_a_list_to_other_libraries():
    columns = {"pair": [[1, 2], [3, 4]], "mixed": [1, "a"], "word": ["a\0", "b"], "n": [2, 1]}
    dataset = Dataset.from_dict(columns)
    assert pd.DataFrame({name: dataset[name] for name in columns}).to_dict("list") == columns
    assert np.array(dataset["pair"]).tolist() == pickle.loads(pickle.dumps(dataset["pair"])) == columns["pair"]
    assert json.dumps(dataset["n"].copy()) == json.dumps(sorted(dataset["n"], reverse=True)) == "[2, 1]"
    with pytest.raises(TypeError, match="Column is not JSON"):
        json.dumps(dataset["n"])
    with pytest.raises(TypeError):
        dataset.with_format("numpy")["n"] + dataset.with_format("numpy")["n"]


def test_a_transformed_column_has_the_type_of_its_values():
    dataset = Dataset.from_dict({"n": ["a", "bc"]})
    lengths = dataset.with_transform(lambda batch: {"n": list(map(len, batch["n"]))})["n"]
    assert dataset.add_column("length", lengths)["length"] == [1, 2]


def test_every_split_gets_the_names_of_a_generator(tmp_path):
    split = Dataset.from_dict({"first": [1], "second": [2]})
    splits = DatasetDict(train=split, test=split)
    assert splits.remove_columns(iter(["first"]))["test"][0] == {"second": 2}
    assert splits.map(lambda row: {}, remove_columns=iter(["first"]))["test"][0] == {"second": 2}
    with splits.formatted_as(columns=iter(["second"])):
        assert split[0] == {"second": 2}
    split.to_csv(tmp_path / "a.csv"), split.to_parquet(tmp_path / "a.parquet")
    for read, name in ((Dataset.from_csv, "a.csv"), (Dataset.from_parquet, "a.parquet")):
        for columns in ("second", iter(["second"])):
            assert read(str(tmp_path / name), columns=columns)[0] == {"second": 2}
    with pytest.raises(UsageError, match="for each of 'train', 'test'"):
        splits.shuffle(generators={"tain": np.random.default_rng(0)})


def test_add_item_fills_in_types_and_keeps_few_pieces():
    dataset = Dataset.from_dict({"tags": [[], []], "n": np.array([0, 1], "int8")}).select([1, 0])
    for n in range(2, 127):
        dataset = dataset.add_item({"tags": [str(n)], "n": n})
    assert dataset[:] == {"tags": [[], [], *([str(n)] for n in range(2, 127))], "n": [1, 0, *range(2, 127)]}
    for _ in range(200):
        dataset = dataset.flatten_indices().add_item({"n": 0})
    assert (len(dataset), dataset.features["n"].dtype) == (327, "int8")
    assert dataset.data["n"].num_chunks < 80


def test_labels_that_a_loss_ignores_are_kept():
    tags = Dataset.from_dict({"tags": [[0, -100, 1, -1, None]]}).cast_column("tags", List(ClassLabel(names=["a", "b"])))
    assert tags.align_labels_with_mapping({"b": 0, "a": 1}, "tags")["tags"] == [[1, -100, 0, -1, None]]


def test_include_nulls_is_in_the_cache_key(monkeypatch):
    monkeypatch.setattr(derived, "SMALL_BYTES", 0)
    words = Dataset.from_generator(lambda: [{"word": "None"}, {"word": None}])
    assert words.class_encode_column("word")["word"] == [0, None]
    assert words.class_encode_column("word", include_nulls=True)["word"] == [0, 0]


def test_a_table_that_differs_only_in_the_sign_of_zero_is_written():
    zeros = Dataset.from_dict({"x": [[-0.0]]}).with_format("arrow")
    assert repr(zeros.map(lambda _: pa.table({"x": [[0.0]]}), batched=True).to_dict()) == "{'x': [[0.0]]}"


def test_rows_without_columns_reach_a_function_of_tables():
    bare = Dataset.from_dict({"n": range(3)}).remove_columns("n").with_format("arrow")
    assert bare.map(lambda _, n: {"n": n}, with_indices=True).to_dict() == {"n": [0, 1, 2]}


@pytest.mark.parametrize("batched", [False, True])
def test_values_that_end_up_as_json_are_as_the_function_returned_them(batched):
    contents = [[{"text": "a"}, {"url": "b"}], [{"text": "c"}], "plain"]
    scores, calls = [[1, 2.5], [0.5], ["none"]], []

    def made(n):
        calls.append(n)
        return {"content": contents[n], "score": scores[n]}

    function = (lambda batch: {name: [value] for name, value in made(*batch["n"]).items()}) if batched else None
    source = Dataset.from_dict({"n": range(3)})
    result = source.map(function or (lambda row: made(row["n"])), batched=batched, batch_size=1)
    assert json.dumps([result["content"][:], result["score"][:]]) == json.dumps([contents, scores])
    assert calls.count(2) == 1
