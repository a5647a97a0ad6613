import math
import os
import random

import datasets
import numpy as np
import pyarrow as pa
import pytest

import loadstone
from loadstone import ClassLabel, Dataset, DatasetDict, List, Value, concatenate_datasets, interleave_datasets
from loadstone.dataset.operations import derived
from loadstone.errors import DataError, UsageError


def rows_of(dataset):
    return list(dataset)


@pytest.fixture
def small():
    return Dataset.from_dict({"n": [3, 1, 2, None], "word": ["b", "a", "b", None], "at": [{"x": 1, "y": {"z": 2}}] * 4})


@pytest.fixture
def cached(monkeypatch):
    """Rows in the cache, whose derived columns go there too."""
    monkeypatch.setattr(derived, "SMALL_BYTES", 0)
    return Dataset.from_generator(lambda: ({"n": n, "word": f"w{n % 7}", "digits": str(n)} for n in range(5000)))


@pytest.mark.parametrize("seed", range(25))
def test_a_stratified_split_has_the_rows_of_datasets(seed):
    draw = random.Random(seed)
    labels = [label for label in range(draw.randint(2, 5)) for _ in range(draw.choice([4, 4, 6, 9, 30]))]
    draw.shuffle(labels)
    sizes = draw.choice([{"test_size": 0.3}, {"test_size": 0.5}, {"train_size": 0.4, "test_size": 0.3}])
    found = []
    for library in (loadstone, datasets):
        whole = library.Dataset.from_dict({"id": range(len(labels)), "y": labels}).class_encode_column("y")
        splits = whole.train_test_split(**sizes, stratify_by_column="y", seed=seed)
        found.append({name: split["id"][:] for name, split in splits.items()})
    assert found[0] == found[1]


@pytest.mark.parametrize("strategy", ["first_exhausted", "all_exhausted", "all_exhausted_without_replacement"])
@pytest.mark.parametrize("probabilities", [None, [0.5, 0.3, 0.2]])
@pytest.mark.parametrize("lengths", [(3, 5, 2), (1, 4, 4), (900, 1500, 700)])
def test_interleaving_has_the_rows_of_datasets(strategy, probabilities, lengths):
    found = []
    for library in (loadstone, datasets):
        sources = [library.Dataset.from_dict({"n": range(at * 5000, at * 5000 + n)}) for at, n in enumerate(lengths)]
        found.append(library.interleave_datasets(sources, probabilities, seed=1, stopping_strategy=strategy)["n"][:])
    assert found[0] == found[1]


def test_interleaving_ends_though_a_source_is_empty_or_never_drawn():
    a, b = Dataset.from_dict({"n": [1, 2]}), Dataset.from_dict({"n": [7]})
    assert interleave_datasets([a, b], [1, 0], stopping_strategy="all_exhausted")["n"] == [1, 2]
    assert interleave_datasets([a, b.take(0)], stopping_strategy="all_exhausted")["n"] == [1, 2]
    assert interleave_datasets([a, b.take(0)])["n"] == []


def test_the_global_seed_decides_an_unseeded_shuffle():
    found = []
    for library in (loadstone, datasets):
        np.random.seed(3)
        whole = library.Dataset.from_dict({"n": range(20)})
        found.append([whole.shuffle()["n"][:], whole.train_test_split()["test"]["n"][:], whole.shuffle()["n"][:]])
    assert found[0] == found[1]


def random_column(draw, count):
    prefix = draw.choice(["", "é" * 9, "x" * 40])
    make, kind = draw.choice(
        [
            (lambda: draw.randint(-3, 3), "int8"),
            (lambda: draw.choice([-(2**63), 2**63 - 1, draw.getrandbits(62)]), "int64"),
            (lambda: draw.choice([0, 2**64 - 1, draw.getrandbits(64)]), "uint64"),
            (lambda: draw.choice([0.0, -0.0, math.nan, math.inf, -math.inf, draw.gauss(0, 1)]), "float32"),
            (lambda: draw.gauss(0, 1e9), "float64"),
            (lambda: draw.random() < 0.5, "bool"),
            (lambda: draw.randint(-(10**9), 10**9), "timestamp[s]"),
            (lambda: draw.choice(["b", "", "a", "é"]), "string"),
            (lambda: prefix + "".join(draw.choices("ab\0é", k=draw.randint(0, 9))), "string"),
        ]
    )
    nulls = draw.choice([0, 0, 0.2, 1])
    values = pa.array([None if draw.random() < nulls else make() for _ in range(count)], pa.type_for_alias(kind))
    return pa.chunked_array([values[:700], values[700:]])


@pytest.mark.parametrize("seed", range(80))
def test_sorting_agrees_with_arrow(seed):
    draw = random.Random(seed)
    count = draw.choice([0, 30, 2500, 2500, 2500])
    table = pa.table({f"k.{at}": random_column(draw, count) for at in range(draw.randint(1, 3))})
    reverse, placement = [draw.random() < 0.5 for _ in table.columns], draw.choice(["at_end", "at_start"])
    keys = [(f"k{at}", "descending" if down else "ascending", placement) for at, down in enumerate(reverse)]
    expected = pa.compute.sort_indices(table.rename_columns([key[0] for key in keys]), keys).to_pylist()
    numbered = Dataset(table.append_column("id", [np.arange(count)]))
    assert numbered.sort(table.column_names, reverse, placement)["id"] == expected


def test_casts_write_only_their_column_and_are_reused(cached, cache_dir):
    cast = cached.shuffle(seed=0).cast_column("digits", Value("int32"))
    assert cast["digits"] == cast["n"]
    [new] = [file for file in cast.cache_files if file not in cached.cache_files]
    assert pa.ipc.open_stream(new["filename"]).schema.names == ["digits"]
    assert cached.shuffle(seed=0).cast_column("digits", Value("int32")).cache_files == cast.cache_files
    assert cached.shuffle(seed=1).cast_column("digits", Value("int32"))["digits"] == cached.shuffle(seed=1)["n"]


def test_a_value_that_does_not_fit_a_cast_is_named(cached):
    with pytest.raises(DataError, match="Row 128, column 'n': 128 does not fit the type int8"):
        cached.cast_column("n", Value("int8"))
    with pytest.raises(DataError, match="Row 2, column 'n': 2 is not a label"):
        cached.cast_column("n", ClassLabel(names=["a", "b"]))


def test_strings_become_labels(small):
    labelled = small.cast_column("word", ClassLabel(names=["b", "a"]))
    assert labelled["word"] == [0, 1, 0, None]
    assert labelled.align_labels_with_mapping({"A": 0, "B": 1}, "word")["word"] == [1, 0, 1, None]
    with pytest.raises(UsageError, match="lacks 'b'"):
        labelled.align_labels_with_mapping({"a": 0}, "word")
    assert small.class_encode_column("word", include_nulls=True).features["word"].names == ["None", "a", "b"]


def test_lists_of_labels_are_aligned():
    tags = Dataset.from_dict({"t": [[0, 1], None, [-1]]}, {"t": List(ClassLabel(names=["O", "PER"]))})
    aligned = tags.align_labels_with_mapping({"PER": 0, "O": 1}, "t")
    assert (aligned["t"], aligned.features["t"].feature.names) == ([[1, 0], None, [-1]], ["PER", "O"])


def test_a_label_has_one_index_in_all_splits():
    splits = DatasetDict(train=Dataset.from_dict({"y": ["a", "b"]}), test=Dataset.from_dict({"y": ["b"]}))
    assert splits.class_encode_column("y")["test"]["y"] == [1]


@pytest.mark.parametrize("late", [[], [9], [None], [-1], [4]])
def test_unique_sees_late_values(late):
    values = [2, 0, 1] * 11_000 + late
    assert Dataset.from_dict({"n": values}).unique("n") == [2, 0, 1, *late]
    assert Dataset.from_dict({"n": list(map(str, values))}).unique("n") == ["2", "0", "1", *map(str, late)]


@pytest.mark.parametrize("repeats", [0, 1, 40, 3000])
@pytest.mark.parametrize("texts", [False, True])
def test_unique_of_values_that_seldom_repeat(repeats, texts):
    draw = random.Random(repeats)
    values = draw.sample(range(-(10**6), 10**6), 31_000)
    if texts:
        values = [f"{value} é " * draw.randint(2, 5) for value in values]
    if repeats:
        # These differ only where a sketch does not look, or are too short for one.
        alike = [f"{at}{'b' * 30}" for at in range(5)] + ["", "a", "b", "a"] if texts else [0]
        for value in [None, None, *alike, *draw.choices(values, k=repeats)]:
            values.insert(draw.randint(300, len(values)), value)
    batches = pa.table({"v": values}).slice(3).to_batches(len(values) - 4)
    dataset, values = Dataset(pa.Table.from_batches(batches)), values[3:]
    assert dataset.unique("v") == list(dict.fromkeys(values))
    assert dataset.select(range(len(values))[::-1]).unique("v") == list(dict.fromkeys(values[::-1]))


def test_flatten_keeps_nulls_and_order(small):
    flat = small.add_item({"n": 9}).select([4, 0]).flatten()
    assert rows_of(flat) == [
        {"n": 9, "word": None, "at.x": None, "at.y.z": None},
        {"n": 3, "word": "b", "at.x": 1, "at.y.z": 2},
    ]
    assert flat[1] == rows_of(flat)[1]
    assert small.flatten(max_depth=2).column_names == ["n", "word", "at.x", "at.y"]


def test_batches_by_size_and_by_column(cached):
    assert cached.batch(2048)["n"] == [list(range(start, min(start + 2048, 5000))) for start in (0, 2048, 4096)]
    assert len(cached.batch(2048, drop_last_batch=True)) == 2
    assert len(cached.take(0).batch(2)) == 0
    assert [set(words) for words in cached.sort("word").batch(by_column="word")["word"]] == [
        {f"w{n}"} for n in range(7)
    ]


def test_concatenation_fills_gaps_and_refuses_two_types(small):
    other = Dataset.from_dict({"extra": [True], "n": [None]})
    assert concatenate_datasets([small.take(1), other]).select_columns(["n", "extra"])[:] == {
        "n": [3, None],
        "extra": [None, True],
    }
    with pytest.raises(UsageError, match=r"'n' is Value\('int64'\) in one dataset and Value\('int32'\)"):
        concatenate_datasets([small, small.cast_column("n", "int32")])
    beside = concatenate_datasets([small.shuffle(seed=1), Dataset.from_dict({"k": range(4)})], axis=1)
    assert rows_of(beside) == [row | {"k": k} for k, row in enumerate(small.shuffle(seed=1))]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: d.remove_columns("wort"), "Did you mean 'word'"),
        (lambda d: d.rename_column("n", "word"), "already a column 'word'"),
        (lambda d: d.add_column("k", [1]), "has 1 values, but the dataset has 4 rows"),
        (lambda d: d.cast({"n": "int8"}), "lack the columns 'word', 'at'"),
        (lambda d: d.shard(2, 2), "below num_shards"),
        (lambda d: d.sort("at"), "have no order"),
        (lambda d: d.take(-1), "at least 0"),
        (lambda d: d.train_test_split(test_size=1.0), "fraction between 0 and 1"),
        (lambda d: d.train_test_split(0.5, stratify_by_column="word"), "Only one row has 'a'"),
        (lambda d: d.shuffle(indices_cache_file_name="x"), "leave out indices_cache_file_name"),
        (lambda d: concatenate_datasets([d, d], axis=1), "More than one dataset has the columns"),
        (lambda d: interleave_datasets([d, d], [0.5, 0.6]), "add up to 1"),
    ],
)
def test_a_bad_argument_is_explained(small, call, message):
    with pytest.raises(UsageError, match=message):
        call(small)


def test_a_format_follows_its_columns(small):
    shown = small.with_format("python", columns=["n", "at"]).rename_column("n", "m").flatten().add_column("k", range(4))
    assert shown.remove_columns("at.x")[0] == {"m": 3, "at.y.z": 2, "k": 0}


def test_editing_the_features_leaves_the_dataset_alone():
    dataset = Dataset.from_dict({"y": ["b", "a"]}, {"y": ClassLabel(names=["b", "a"])})
    dataset.features["y"].names.sort()
    assert dataset.features["y"].int2str(dataset["y"]) == ["b", "a"]
    assert Dataset(dataset.data, fingerprint="any").features == dataset.features
    assert dataset.align_labels_with_mapping({"a": "0", "b": "1"}, "y")["y"] == [1, 0]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_flattened_features_are_those_of_the_flattened_dataset(small, depth):
    flat = DatasetDict(train=small).flatten(depth)["train"]
    assert list(flat.features.items()) == list(small.features.flatten(depth).items())
    assert flat.num_columns == (3 if depth == 1 else 4)


def test_splits_take_their_seeds_and_file_names_as_in_datasets(small):
    options = {"seed": {"a": 1, "b": 2}, "indices_cache_file_names": {"a": None, "b": None}}
    with DatasetDict(a=small, b=small) as splits, splits["b"] as second:
        assert rows_of(splits.shuffle(**options)["b"]) == rows_of(second.to_hf().shuffle(2))


def test_cleanup_removes_only_this_datasets_unused_results(cached):
    other = Dataset.from_generator(lambda: iter([{"n": 1}]))
    others = other.map(lambda row: {"m": 1}).cache_files
    kept = cached.map(lambda row: {"m": 2})
    first = cached.map(lambda row: {"m": 3}, remove_columns=cached.column_names)
    dropped = first.cache_files + first.map(lambda row: {"m": 4}).cache_files
    del first
    assert DatasetDict(train=cached).cleanup_cache_files() == {"train": 2}
    assert not any(os.path.exists(file["filename"]) for file in dropped)
    assert all(os.path.exists(file["filename"]) for file in others + kept.cache_files)
