"""What `map` and `filter` return, beside `datasets` wherever the two are meant to agree."""

import asyncio
import datetime
import random
from functools import partial

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import loadstone
from loadstone import ClassLabel, Dataset, DatasetDict, Features, Json, List, Value
from loadstone.dataset.mapping.usage import only_reads, usage_of
from loadstone.dataset.views.tokens import to_pylist
from loadstone.errors import DataError, UsageError
from loadstone.features import Image

ROWS = 23
COLUMNS = {
    "id": list(range(ROWS)),
    "text": [f"é {at} " * (at % 4) for at in range(ROWS)],
    "score": [None if at % 5 == 0 else at / 4 for at in range(ROWS)],
    "ids": [list(range(at % 6)) for at in range(ROWS)],
    "meta": [{"name": str(at), "tags": ["a"] * (at % 3)} for at in range(ROWS)],
    "label": [at % 2 for at in range(ROWS)],
}


def both(shuffled=False):
    made = [
        library.Dataset.from_dict(COLUMNS).cast_column("label", library.ClassLabel(names=["no", "yes"]))
        for library in (loadstone, datasets)
    ]
    return [dataset.shuffle(seed=3) for dataset in made] if shuffled else made


def assert_alike(ours, theirs):
    assert ours.column_names == theirs.column_names
    assert ours.features.to_dict() == theirs.features.to_dict()
    assert ours.with_format(None).to_list() == theirs.with_format(None).to_list()


def assign(row):
    row["new"] = row["id"] * 2
    row["text"] = "changed"
    return row


def assign_and_return_more(row):
    row["new"] = 1
    return {"more": 2}


def edit_deep(row):
    if row["id"] % 7 == 6:
        row["ids"].append(9)
        row["meta"]["tags"].insert(0, "z")
    return {}


def delete(row):
    del row["score"]
    row["words"] = row.pop("text").split()
    return row


def edit_batch(batch):
    batch["text"][0] = "first"
    batch["id"].reverse()
    return batch


def return_nothing(row):
    row["id"] = 0


async def later(row, index):
    await asyncio.sleep(0.001 * (index % 3))
    return {"twice": 2 * row["id"]}


async def later_batch(batch):
    return {"size": [len(batch["id"])] * len(batch["id"])}


BATCHED = {"batched": True, "batch_size": 5}
MAPS = {
    "add": (lambda row: {"size": len(row["text"])}, {}),
    "overwrite and add": (lambda row: {"new": [row["id"]], "text": row["text"].upper()}, {}),
    "spread": (lambda row: {**row, "new": 1}, {}),
    "union": (lambda row: row | {"new": sorted(row), "has": "id" in row, "get": row.get("absent", len(row))}, {}),
    "assign": (assign, {}),
    "assign and return more": (assign_and_return_more, {}),
    "edit deep": (edit_deep, {}),
    "delete": (delete, {}),
    "nothing": (return_nothing, {"remove_columns": "text"}),
    "no function": (None, {"remove_columns": ["text", "id"]}),
    "removed but returned": (lambda row: {"text": row["id"], "a": 1}, {"remove_columns": ["text", "ids"]}),
    "removed and reassigned": (assign, {"remove_columns": "text"}),
    "indices": (lambda row, index: {"at": index}, {"with_indices": True}),
    "rank": (lambda row, index, rank: {"at": index, "rank": rank}, {"with_indices": True, "with_rank": True}),
    "input columns": (lambda a, b, k: {"c": a * k + len(b)}, {"input_columns": ["id", "ids"], "fn_kwargs": {"k": 3}}),
    "label names": (lambda row: {"label": ["yes", "no"][row["label"]]}, {}),
    "label numbers": (lambda row: {"label": 1 - row["label"]}, {}),
    "label to floats": (lambda row: {"label": row["label"] + 0.5}, {}),
    "int in floats": (lambda row: {"score": 1}, {}),
    "not the original type": (lambda batch: {"score": batch["id"]}, {**BATCHED, "try_original_type": False}),
    "text in ints": (lambda row: {"id": "x"}, {}),
    "fewer keys": (lambda row: {"meta": {"name": "x"}}, {}),
    "a set": (lambda row: {"distinct": set(row["ids"]), "values": {"a": 1}.values()}, {}),
    "narrow names": (lambda row: {"input_ids": [1, 70_000], "attention_mask": [1, 0]}, {}),
    "values": (lambda row: {"a": np.arange(2, dtype="f4"), "b": (1, None), "c": datetime.date(2020, 1, 2)}, {}),
    "async": (later, {"with_indices": True}),
    "batch": (lambda batch, rows: {"first": [rows[0]] * len(rows)}, {**BATCHED, "with_indices": True}),
    "one batch": (lambda batch: {"n": [len(batch["id"])] * ROWS}, {"batched": True, "batch_size": None}),
    "drop last": (lambda batch: {"a": np.array(batch["id"]) * 2}, {**BATCHED, "drop_last_batch": True}),
    "edit batch": (edit_batch, BATCHED),
    "more rows": (lambda batch: {name: batch[name] * 2 for name in batch}, BATCHED),
    "fewer rows": (lambda ids: {"sum": [sum(ids)]}, {**BATCHED, "input_columns": "id", "remove_columns": [*COLUMNS]}),
    "some empty": (
        lambda batch: {"a": [at for at in batch["id"] if at > 9]},
        {**BATCHED, "remove_columns": [*COLUMNS]},
    ),
    "table": (lambda batch: pa.table({"only": batch["id"]}), BATCHED),
    "async batch": (later_batch, BATCHED),
}


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("name", MAPS)
def test_map_agrees(name, shuffled):
    function, options = MAPS[name]
    assert_alike(*(dataset.map(function, **options) for dataset in both(shuffled)))


FILTERS = {
    "row": (lambda row: row["id"] % 3 == 0, {}),
    "length": (lambda row: len(row["ids"]) > 2, {}),
    "none kept": (lambda row: False, {}),
    "all kept": (None, {}),
    "indices": (lambda row, index: index < 4, {"with_indices": True}),
    "columns": (lambda a, b, k: a + b > k, {"input_columns": ["id", "label"], "fn_kwargs": {"k": 9}}),
    "batch": (lambda batch: [len(text) > 5 for text in batch["text"]], BATCHED),
    "array": (lambda batch: np.array(batch["id"]) > 7, BATCHED),
    "async": (later, {"with_indices": True}),
}


@pytest.mark.parametrize("name", FILTERS)
def test_filter_agrees(name):
    function, options = FILTERS[name]
    assert_alike(*(dataset.filter(function, **options) for dataset in both(shuffled=True)))


FORMATTED = {
    "numpy": (lambda row: {"sum": row["ids"].sum(), "kind": type(row["id"]).__name__}, {}),
    "torch": (lambda batch: {"next": batch["id"] + 1}, BATCHED),
    "arrow": (lambda table: table.append_column("next", pc.add(table["id"], 1)).drop_columns("text"), BATCHED),
    "pandas": (lambda frame: frame[["id", "label"]].assign(next=frame["id"] + 1)[frame["id"] > 3], BATCHED),
    "polars": (lambda frame: frame.select("id", next=frame["id"] + 1), BATCHED),
}


@pytest.mark.parametrize("format", FORMATTED)
def test_functions_see_the_format(format):
    function, options = FORMATTED[format]
    ours, theirs = (dataset.with_format(format).map(function, **options) for dataset in both())
    assert_alike(ours, theirs)
    assert ours.format["type"] == format


@pytest.mark.parametrize("format", FORMATTED)
def test_filters_see_the_format(format):
    def test(batch):
        return pc.greater(batch["id"], 7) if format == "arrow" else batch["id"] > 7

    assert both()[0].with_format(format).filter(test, **BATCHED).with_format(None)["id"] == list(range(8, ROWS))


@pytest.mark.parametrize("kind", [pa.table, dict])
def test_a_table_for_each_row(kind):
    def double(table):
        return kind({"id": pc.multiply(table["id"], 2)})

    assert_alike(*(dataset.with_format("arrow").map(double) for dataset in both()))


def test_the_columns_of_a_format():
    ours, theirs = (ds.with_format("numpy", ["id"]).map(lambda row: {"seen": " ".join(row)}) for ds in both())
    assert_alike(ours, theirs)
    assert set(ours[0]) == set(theirs[0]) == {"id", "seen"}


def test_a_transform_comes_first():
    def transform(batch):
        return {"big": [at * 10 for at in batch["id"]]}

    assert_alike(*(ds.with_transform(transform).map(lambda row: {"new": row["big"] + 1}) for ds in both()))


@pytest.mark.parametrize("format", ["numpy", "torch"])
def test_a_format_rounds_no_column_that_is_only_read(format):
    def function(row):
        row["sum"] = float(row["x"].sum())
        row["y"] += 1
        return row

    result = Dataset.from_dict({"x": [[0.1]], "y": [[1]]}).with_format(format).map(function).with_format(None)
    assert (result[0]["x"], result[0]["y"]) == ([0.1], [2])


def test_declared_features():
    def run(library, dataset):
        features = library.Features({"id": library.Value("int8"), "side": library.ClassLabel(names=["l", "r"])})
        return dataset.select_columns("id").map(lambda row: {"side": "lr"[row["id"] % 2]}, features=features)

    assert_alike(*map(run, (loadstone, datasets), both(), strict=True))
    with pytest.raises(UsageError, match="must list the columns of the result"):
        both()[0].map(lambda row: {"a": 1}, features=Features({"a": Value("int8")}))
    with pytest.raises(DataError, match="row 13, column 'id': 130 does not fit"):
        both()[0].select_columns("id").map(lambda row: {"id": row["id"] * 10}, features={"id": "int8"})


def test_an_empty_dataset_gains_no_column():
    assert_alike(*(dataset.select([]).map(lambda row: {"a": 1}, remove_columns="id") for dataset in both()))
    assert len(both()[0].select([]).filter(lambda row: True).filter(pc.field("id") > 1)) == 0


def test_splits():
    def run(library, dataset):
        splits = library.DatasetDict(a=dataset, b=dataset.select([1, 2]))
        splits = splits.map(lambda row, at, split: {"at": f"{split}{at}"}, with_indices=True, with_split=True)
        return splits.filter(lambda row: row["id"] % 2)

    ours, theirs = map(run, (loadstone, datasets), both(), strict=True)
    assert isinstance(ours, DatasetDict)
    assert ours["b"]["at"] == ["b0"]
    assert ours["a"].to_list() == theirs["a"].to_list()
    assert ours.map(remove_columns=iter(COLUMNS)).column_names == {"a": ["at"], "b": ["at"]}


@pytest.mark.parametrize(
    ("early", "late", "feature"),
    [
        (None, "text", Value("string")),
        (1, 0.5, Value("float64")),
        ([], ["text"], List(Value("string"))),
        ({"a": None}, {"a": [1]}, {"a": List(Value("int64"))}),
        (1, "text", Json()),
        (2**60 + 1, 0.5, Json()),
    ],
)
@pytest.mark.parametrize("name", ["new", "id"])
def test_types_widen(early, late, feature, name):
    result = Dataset.from_dict({"id": range(3000)}).map(lambda row: {name: late if row["id"] > 2500 else early})
    assert result.features[name] == feature
    assert result[name] == [early] * 2501 + [late] * 499


def test_mixed_types_can_be_refused():
    with pytest.raises(DataError, match="'a'"):
        both()[0].map(lambda row: {"a": "x" if row["id"] % 2 else 1}, on_mixed_types=None)


def test_returned_values_are_kept_exactly():
    def in_place(batch):
        batch["id"][:] = map(float, batch["id"])
        return {}

    features = {"id": "int64", "small": "float32", "label": ClassLabel(names=["1", "b"])}
    source = Dataset.from_dict({"id": [1, 2], "small": [0.5, 1.0], "label": [0, 1]}, features=Features(features))
    assert source.map(in_place, batched=True).features["id"] == Value("float64")
    assert source.map(lambda row: {"id": 1.0}).features["id"] == Value("float64")
    assert source.map(lambda row: {"id": "007"})["id"] == ["007", "007"]
    assert source.map(lambda row: {"small": row["small"] * 2}).features["small"] == Value("float32")
    assert source.map(lambda row: {"small": 0.1})["small"] == [0.1, 0.1]
    assert source.map(lambda row: {"label": ["b", "other"][row["label"]]})["label"] == ["b", "other"]
    assert source.map(lambda row: {"label": row["label"] + 1}).features["label"] == Value("int64")
    assert source.map(lambda row: {"attention_mask": [300]})["attention_mask"] == [[300], [300]]


@pytest.mark.parametrize("seed", range(12))
def test_rows_that_each_do_their_own_thing(seed):
    """Against the same function on plain dicts."""
    rng = random.Random(seed)
    rows = [{"a": at, "b": [at], "c": str(at)} for at in range(300)]
    actions = [rng.randrange(7) if rng.random() < seed / 12 else seed % 7 for _ in rows]

    def function(row, at):
        match actions[at]:
            case 0:
                row["b"].append(1)
            case 1:
                row["new"] = at
            case 2:
                del row["c"]
            case 3:
                return {"a": at / 2, "other": "x"}
            case 4:
                return {**row, "c": None}
            case 5:
                return None
        return row

    result = Dataset.from_list(rows).map(function, with_indices=True)
    expected = [row | (function(row, at) or {}) for at, row in enumerate(rows)]
    names = {name for row in expected for name in row}
    assert result.to_list() == [{name: row.get(name) for name in names} for row in expected]


def reassign_long(row):
    if len(row["ids"]) > 3:
        row["ids"] = [0]
    return row


def sum_lengths(batch):
    total = 0
    for ids in batch["ids"]:
        total += len(ids)
    return {"n": [total for _ in batch["ids"]]}


@pytest.mark.parametrize(
    ("function", "options", "measured"),
    [
        (lambda row: {"n": len(row["ids"])}, {}, True),
        (lambda row: {"ids": [0]} if len(row["ids"]) > 3 else {}, {}, True),
        (lambda ids: {"n": len(ids)}, {"input_columns": ("ids",)}, True),
        (lambda batch: {"n": [len(ids) > 1 for ids in batch["ids"]]}, BATCHED, True),
        (sum_lengths, BATCHED, True),
        (lambda batch: {"n": [*(len(ids) for ids in batch["ids"])]}, BATCHED, True),
        (lambda batch: {"n": list(repr(ids) for ids in batch["ids"])}, BATCHED, False),  # noqa: C400
        (lambda batch: {"n": list(map(lambda ids: repr(ids), batch["ids"]))}, BATCHED, False),  # noqa: C417
        (
            lambda batch: {"n": [all(ids) for ids in batch["ids"] if all(len(x) < 9 for x in batch["ids"])]},
            BATCHED,
            False,
        ),
        (lambda batch: {"n": [*(len(ids) for ids in batch["ids"][::-1])]}, BATCHED, False),
        (lambda batch: {"n": [*(len(ids) for ids in batch["ids"].copy())]}, BATCHED, False),
        (reassign_long, {}, False),
        (lambda row: {"n": len(row["ids"]), "all": repr(row["ids"])}, {}, False),
        (lambda row: {"n": len(row["ids"]), "all": repr(row.get("ids"))}, {}, False),
        (lambda row: {"n": str((repr if row["id"] else len)(row["ids"]))}, {}, False),
        (lambda row: {"n": len(row["ids"]), "all": [repr(row["ids"]) for _ in "a"]}, {}, False),
        (lambda row: {"n": len(row["ids"]), "all": repr(locals()["row"]["ids"])}, {}, False),
        (lambda row, len=repr: {"n": len(row["ids"])}, {}, False),
        (lambda batch: {"n": [repr(ids) * len(ids) for ids in batch["ids"]]}, BATCHED, False),
        (lambda batch: {"n": [len(ids) for ids in batch["ids"]], "all": batch["ids"]}, BATCHED, False),
    ],
)
def test_lists_that_are_only_measured_are_not_made(function, options, measured):
    assert ("ids" in usage_of(function, options.get("input_columns"), "batched" in options).measured) == measured
    dataset = Dataset.from_dict(COLUMNS)
    assert dataset.map(function, **options).to_list() == dataset.map(partial(function), **options).to_list()


def test_a_row_that_is_kept_can_be_read_later():
    kept = []
    Dataset.from_dict({"a": range(500)}).shuffle(seed=1).sort("a").map(lambda row: kept.append(row))
    assert [row["a"] for row in reversed(kept)] == list(range(499, -1, -1))


def test_async_calls_overlap_even_inside_a_running_loop():
    together = asyncio.Barrier(ROWS)

    async def function(row):
        await asyncio.wait_for(together.wait(), 30)
        return {"a": row["id"]}

    async def notebook():
        return both()[0].map(function)

    assert asyncio.run(notebook())["a"] == COLUMNS["id"]


async def failing_later(row):
    await asyncio.sleep(0 if row["id"] == 11 else 60)
    raise ZeroDivisionError


@pytest.mark.parametrize(
    ("function", "options", "error", "message"),
    [
        (lambda row: {"a": 1 / (row["id"] - 11)}, {}, ZeroDivisionError, "row 11"),
        (lambda batch: 1 / (12 not in batch["id"]) and {}, BATCHED, ZeroDivisionError, "rows 10 to 14"),
        (failing_later, {}, ZeroDivisionError, "row 11"),
        (lambda row: next(iter(row["ids"])), {}, RuntimeError, "row 0"),
        (lambda row: row["absent"], {}, KeyError, "absent"),
        (lambda row: 5, {}, TypeError, "returned 5 for row 0"),
        (lambda row: {1: 2}, {}, TypeError, "Names must be text"),
        (lambda row: {"a": object() if row["id"] == 9 else None}, {}, DataError, "row 9, column 'a'"),
        (lambda batch: {"a": "hello"}, BATCHED, TypeError, "must be a list"),
        (lambda batch: {"a": [1]}, BATCHED, DataError, "remove_columns"),
        (lambda batch: {"a": [1], "b": []}, BATCHED, DataError, "different lengths"),
        (lambda batch: batch["id"].pop() and batch, BATCHED, DataError, "no longer line up"),
        (assign, {"remove_columns": "txt"}, UsageError, "Did you mean 'text'"),
        (assign, {"input_columns": "txt"}, UsageError, "Did you mean 'text'"),
        (assign, {"disable_nullable": True}, UsageError, "disable_nullable"),
        (assign, {"num_proc": -1}, UsageError, "num_proc"),
        (assign, {"keep_in_memory": True, "cache_file_name": "x"}, UsageError, "not both"),
        ("text", {}, UsageError, "callable"),
    ],
)
def test_errors(function, options, error, message):
    with pytest.raises(error, match=message):
        Dataset.from_dict(COLUMNS).map(function, **options)


def test_a_batched_filter_must_judge_each_row():
    with pytest.raises(UsageError, match="5 booleans"):
        both()[0].filter(lambda batch: True, **BATCHED)


@pytest.mark.parametrize(
    ("expression", "test"),
    [
        (pc.field("score") > 2, lambda row: (row["score"] or 0) > 2),
        ((pc.field("meta", "name") == "4") | (pc.field("label") == 1), lambda row: row["id"] == 4 or row["label"]),
        (pc.list_value_length(pc.field("ids")) > pc.field(5), lambda row: len(row["ids"]) > row["label"]),
        (pc.scalar(True), lambda row: True),
    ],
)
def test_expressions(expression, test):
    dataset = both(shuffled=True)[0]
    assert dataset.filter(expression).to_list() == [row for row in dataset if test(row)]


@pytest.mark.parametrize(("expression", "message"), [(pc.field("no") > 1, "No match"), (pc.field("id"), "booleans")])
def test_bad_expressions(expression, message):
    with pytest.raises(UsageError, match=message):
        both()[0].filter(expression)


@pytest.mark.parametrize("odd", [[], [None], [[None]], [[-1]], [[2**40]]])
def test_token_ids_convert_as_arrow_does(odd):
    rng = np.random.default_rng(0)
    lists = pa.array([rng.integers(0, 60_000, rng.integers(90)).tolist() for _ in range(400)] + odd)[7:]
    assert to_pylist(pa.chunked_array([lists, lists[:0], lists])) == 2 * lists.to_pylist()


def test_images_are_decoded_one_by_one_and_kept_unless_changed(tmp_path):
    from PIL.Image import new

    new("RGB", (4, 2), "red").save(path := tmp_path / "red.jpg")
    files = [{"bytes": b"broken" if at == 5 else path.read_bytes()} for at in range(9)]
    source = Dataset.from_dict({"image": files}, features=Features({"image": Image()}))

    def opens(row):
        try:
            return row["image"].width == 4
        except DataError:
            return False

    def shrink(row):
        row["image"].thumbnail((2, 2))
        return row

    sound = source.filter(opens)
    assert len(sound) == 8
    assert sound.map(lambda row: {**row, "width": row["image"].width}).data["image"] == sound.data["image"]
    assert [row["image"].size for row in sound.map(shrink)] == [(2, 1)] * 8
    assert sound.map(lambda row: {"grey": row["image"].convert("L")})[7]["grey"].mode == "L"
    declared = Dataset.from_dict({"a": [1]}).map(lambda row: {"a": str(path)}, features={"a": Image()})
    assert declared[0]["a"].size == (4, 2)


def test_a_real_tokenizer(bert_tokenizer):
    def tokenize(batch):
        return bert_tokenizer(batch["text"], truncation=True, max_length=6, return_offsets_mapping=True)

    assert_alike(*(dataset.map(tokenize, **BATCHED) for dataset in both()))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("n = ' '.join(str(x) for x in row['ids'] + [0]).upper()", [2, 1]),
        ("n = [TEXT.format(x) for x in sorted(row.get('ids'))]", [2, 1]),
        ("ids = row['ids']; ids += [0]", [2, 1, 0]),
        ("ids = row['ids']; ids *= 2", [2, 1, 2, 1]),
        ("row['ids'][0] = 0", [0, 1]),
        ("row['ids'][:1] = []", [1]),
        ("del row['ids'][0]", [1]),
        ("[ids.sort() for ids in [row['ids']]]", [1, 2]),
        ("max([row['ids']], key=lambda ids: ids.pop())", [2]),
        ("getattr(row['ids'], 'pop')()", [2]),
        ("min(row['ids'])", [2]),
        ("from heapq import heapify; heapify(row['ids'])", [1, 2]),
    ],
)
def test_only_functions_that_cannot_edit_in_place_go_unwatched(body, expected):
    namespace = {"TEXT": "<{}>", "min": list.pop}
    exec(f"def function(row):\n    {body}\n    return row", namespace)
    assert only_reads(namespace["function"]) == (expected == [2, 1])
    assert Dataset.from_dict({"ids": [[2, 1]]}).map(namespace["function"])["ids"] == [expected]


def test_a_closure_goes_unwatched_only_over_plain_values():
    def with_key(key):
        return lambda row: {"first": max([row["ids"]], key=key)[0]}

    assert only_reads(with_key("text"))
    assert not only_reads(with_key(list.pop))
    assert Dataset.from_dict({"ids": [[2, 1]]}).map(with_key(list.pop))[0] == {"ids": [2], "first": 2}
