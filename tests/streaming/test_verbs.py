import itertools
import json
import pickle
import random

import numpy as np
import pyarrow as pa
import pytest

from loadstone import (
    Array2D,
    ClassLabel,
    Dataset,
    Image,
    IterableDataset,
    IterableDatasetDict,
    List,
    Value,
    concatenate_datasets,
    interleave_datasets,
    load_dataset,
    split_dataset_by_node,
)
from loadstone.builders.json import JsonBuilder
from loadstone.dataset.combine import STRATEGIES
from loadstone.dataset.iterable.pieces import START, Piece
from loadstone.dataset.iterable.stream import Reading, Share
from loadstone.dataset.views.view import MAX_READ_BYTES
from loadstone.errors import DataError, UsageError
from tests.streaming.conftest import numbers, write_shards
from tests.support.formats import plain as plainly
from tests.support.media import picture


def counting(start, stop=None, shards=1):
    values = range(start) if stop is None else range(start, stop)
    return Dataset.from_dict({"n": list(values)}, {"n": Value("int64")}).to_iterable_dataset(shards)


def doubled(batch):
    return {"n": [value for n in batch["n"] for value in (2 * n, 2 * n + 1)]}


def random_chain(draw, files):
    """A stream of distinct numbers; the same numbers in a list; and whether the list has the stream's order."""
    stream, plain = draw.choice(
        [
            (load_dataset("json", data_files=files, split="train", streaming=True).select_columns("n"), range(700)),
            (counting(900, shards=draw.randint(1, 5)), range(900)),
            (IterableDataset.from_generator(rows_of, gen_kwargs={"runs": [range(300), range(300, 450)]}), range(450)),
        ]
    )
    plain, ordered = list(plain), True
    for step in range(1, draw.randint(2, 5)):
        k, verb = draw.randint(0, len(plain)), draw.randrange(9)
        other = range(-1000 * 10**step, -1000 * 10**step + k)
        if verb < 2:
            seed, size = draw.choice([None, k]), draw.choice([1, 7, 100, 10**9])
            stream, ordered = stream.shuffle(seed, buffer_size=size), False
        elif verb < 4:
            plain = plain if ordered else numbers(stream)
            stream, plain = (stream.take(k), plain[:k]) if verb == 2 else (stream.skip(k // 2), plain[k // 2 :])
        elif verb == 4:
            stream, plain = stream.map(lambda row: {"n": row["n"] + 1}), [n + 1 for n in plain]
        elif verb == 5:
            stream, plain = stream.filter(lambda row: row["n"] % 3), [n for n in plain if n % 3]
        elif verb == 6:
            stream, plain = stream.map(doubled, batched=True, batch_size=k // 9 + 1), doubled({"n": plain})["n"]
        elif verb == 7:
            stream, plain = concatenate_datasets([stream, counting(other.start, other.stop)]), [*plain, *other]
        else:
            mix = [stream, counting(other.start, other.stop, 2)]
            stream = interleave_datasets(mix, [0.7, 0.3], draw.choice([None, k]), stopping_strategy=STRATEGIES[2])
            plain, ordered = [*plain, *other], False
    return stream, plain, ordered


def rows_of(runs):
    return ({"n": n} for run in runs for n in run)


@pytest.mark.parametrize("seed", range(40))
def test_random_chains_give_the_right_rows_resume_exactly_and_divide(tmp_path, seed):
    files, draw = write_shards(tmp_path, 0, 300, 301, 700), random.Random(seed)
    stream, plain, ordered = random_chain(random.Random(seed), files)
    stream.set_epoch(seed % 3)
    rows = numbers(stream)
    assert rows == plain if ordered else sorted(rows) == sorted(plain)

    seen, current = [], stream
    for count in (0, draw.randint(0, len(rows)), 1, draw.randint(0, 200), len(rows), 1):
        seen += numbers(itertools.islice(current, count))
        state = json.loads(json.dumps(current.state_dict()))
        current = random_chain(random.Random(seed), files)[0]  # With other seeds, wherever none was given.
        current.load_state_dict(state)
    assert seen == rows

    parts = draw.randint(2, 5)
    workers = [stream._derive(stream._stream.divided(Share(at, parts, is_worker=True))) for at in range(parts)]
    assert sorted(n for worker in workers for n in numbers(worker)) == sorted(rows)


def test_a_shuffled_resume_loses_no_row_and_its_state_is_small():
    stream = counting(5000, shards=4).shuffle(42)
    head = numbers(itertools.islice(stream, 1500))
    resumed = counting(5000, shards=4).shuffle(42)
    resumed.load_state_dict(state := stream.state_dict())
    assert head + numbers(resumed) == numbers(stream)
    assert len(json.dumps(state)) < 500
    assert numbers(resumed) == numbers(stream), "only one pass resumes"


def test_a_late_resume_works_only_on_the_rows_near_it():
    calls = []
    stream = counting(60_000).map(lambda batch: calls.extend(batch["n"]), batched=True).shuffle(0, buffer_size=100)
    rows = iter(stream)
    head = numbers(itertools.islice(rows, 59_000))
    state, rest = stream.state_dict(), numbers(rows)
    calls.clear()
    stream.load_state_dict(state)
    assert numbers(stream) == rest
    assert min(calls) > 15_000
    assert sorted(head + rest) == list(range(60_000))


def test_batches_resume_and_a_state_fits_only_its_own_stream():
    stream = counting(100).shuffle(1, buffer_size=10)
    first = next(stream.iter(30))["n"]
    stream.load_state_dict(state := stream.state_dict())
    assert [len(batch["n"]) for batch in stream.iter(30, drop_last_batch=True)] == [30, 30]
    stream.load_state_dict(state)
    assert first + numbers(stream) == numbers(stream)
    stream.load_state_dict(state)
    stream.set_epoch(1)
    assert len(list(stream)) == 100
    with pytest.raises(UsageError, match="another stream"):
        counting(100).shuffle(2, buffer_size=10).load_state_dict(state)
    with pytest.raises(UsageError, match="what state_dict"):
        stream.load_state_dict({"epoch": 0})


def test_a_shuffle_is_a_buffer_of_its_size_and_mixes_shards():
    rows = np.array(numbers(counting(20_000).shuffle(3, buffer_size=200)))
    early = rows - np.arange(len(rows))
    assert 190 < early.max() < 200
    assert 170 < early.std() < 230
    assert len({n // 1000 for n in numbers(counting(8000, shards=8).shuffle(3, buffer_size=100).take(100))}) == 8
    stream, firsts = counting(4).shuffle(0), []
    for epoch in range(200):
        stream.set_epoch(epoch)
        firsts.append(next(iter(stream))["n"])
    assert min(np.bincount(firsts)) > 30


def test_take_and_skip_stay_apart_in_every_epoch():
    shuffled = counting(300, shards=3).shuffle(5, buffer_size=50)
    test, train = shuffled.take(30), shuffled.skip(30).shuffle(1)
    before = numbers(train)
    train.set_epoch(4)
    assert numbers(train) != before
    assert sorted(numbers(test) + numbers(train)) == list(range(300))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_interleaved_streams_have_the_rows_of_interleaved_datasets(strategy):
    draw = random.Random(0)
    for seed in range(25):
        lengths = [draw.choice([0, 1, 5, 128, 300]) if seed % 2 else draw.randint(1, 400) for _ in range(3)]
        streams = [counting(1000 * at, 1000 * at + length) for at, length in enumerate(lengths)]
        options = {"probabilities": draw.choice([None, [0.5, 0.3, 0.2], [0.6, 0, 0.4]]), "seed": seed}
        mixed = interleave_datasets(streams, stopping_strategy=strategy, **options)
        kept = [stream.to_dataset(keep_in_memory=True) for stream in streams]
        rows = numbers(interleave_datasets(kept, stopping_strategy=strategy, **options))
        assert numbers(mixed) == rows
        head = numbers(itertools.islice(mixed, draw.randint(0, len(rows))))
        mixed.load_state_dict(mixed.state_dict())
        assert head + numbers(mixed) == rows


TABLE = {
    "n": list(range(700)),
    "group": [n // 150 for n in range(700)],
    "meta": [{"a": n, "b": str(n)} for n in range(700)],
}


@pytest.mark.parametrize(
    "verb",
    [
        lambda ds: ds.select_columns(["meta", "n"]),
        lambda ds: ds.remove_columns("n").rename_column("group", "n"),
        lambda ds: ds.cast_column("group", ClassLabel(names=list("abcde"))).align_labels_with_mapping(
            {name: at for at, name in enumerate("edcba")}, "group"
        ),
        lambda ds: ds.flatten().cast({"n": Value("float32"), "group": "int8", "meta.a": "string", "meta.b": "int16"}),
        lambda ds: ds.add_column("more", np.arange(700) / 2),
        lambda ds: ds.batch(64),
        lambda ds: ds.batch(64, drop_last_batch=True),
        lambda ds: ds.batch(by_column="group"),
        lambda ds: ds.batch(by_column="n", drop_last_batch=True),
        lambda ds: ds.skip(650).repeat(3),
        lambda ds: ds.map(lambda n, at, by: {"m": n * at + by}, True, input_columns="n", fn_kwargs={"by": 2}),
        lambda ds: ds.map(lambda b: {"sum": [sum(b["n"])]}, batched=True, batch_size=None, remove_columns=list(TABLE)),
        lambda ds: ds.map(
            lambda b, at: {"at": at}, with_indices=True, batched=True, batch_size=33, drop_last_batch=True
        ),
        lambda ds: ds.map(lambda row: {"late": [row["n"]] if row["n"] > 600 else []}, remove_columns="meta"),
        lambda ds: ds.filter(lambda b, at: [n % 2 == 0 for n in at], with_indices=True, batched=True),
        lambda ds: ds.filter(lambda row: False),
        lambda ds: ds.with_format("numpy", ["n"]).rename_column("n", "m").map(lambda row: {"k": row["m"].item() * 2}),
        lambda ds: ds.with_transform(lambda batch: {"twice": [2 * n for n in batch["n"]]}),
        lambda ds: concatenate_datasets([ds.select_columns("n"), ds.remove_columns("n")]),
        lambda ds: concatenate_datasets([ds.select_columns("meta"), ds.select_columns("n")], axis=1),
    ],
)
def test_a_verb_gives_what_it_gives_for_a_dataset(verb):
    expected = verb(Dataset.from_dict(TABLE))
    stream = pickle.loads(pickle.dumps(verb(Dataset.from_dict(TABLE).to_iterable_dataset(3))))
    assert list(stream) == list(expected)
    assert stream.column_names == expected.column_names
    assert (kept := stream.to_dataset()).features == expected.features
    assert list(kept) == list(expected)
    head = list(itertools.islice(stream, len(expected) * 2 // 3))
    stream.load_state_dict(stream.state_dict())
    assert head + list(stream) == list(expected)


def test_formats_columns_and_endless_streams():
    stream = counting(5)
    assert next(stream.with_format("arrow").iter(3)) == pa.table({"n": [0, 1, 2]})
    assert next(stream.with_format("numpy").iter(3))["n"].tolist() == [0, 1, 2]
    assert list(stream.repeat(None).take(12)["n"]) == [0, 1, 2, 3, 4] * 2 + [0, 1]
    assert list(stream.take(0).repeat(None)) == []
    endless = IterableDataset.from_generator(rows_of, gen_kwargs={"runs": (itertools.count(),)})
    assert len(list(endless.map(lambda row: {"m": {"k": 1}}).shuffle(0).take(9)["m"]["k"])) == 9


def test_a_take_calls_a_map_on_its_own_rows_alone():
    calls = []
    stream = counting(1000).map(lambda row: calls.append(row["n"]))
    assert not calls
    assert numbers(stream.skip(10).take(3)) == calls == [10, 11, 12]


def test_the_batches_of_a_map_are_neighbours_under_a_shuffle_and_in_workers():
    def pairs(batch):
        return {"gap": np.diff(batch["n"])}

    stream = counting(1200, shards=2).map(pairs, batched=True, batch_size=50, remove_columns="n").shuffle(0)
    shares = [stream._derive(stream._stream.divided(Share(at, 5, is_worker=True))) for at in range(5)]
    assert [gap for share in shares for gap in share["gap"]] == list(stream["gap"]) == [1] * 24 * 49


def test_a_function_cannot_change_a_type_midway():
    def half(row):
        return {"x": 0.5 if row["n"] == 900 else 1}

    with pytest.raises(DataError, match=r"float64.* 'x'.*int64.*features="):
        list(counting(1000).map(half))
    assert sum(counting(1000).map(half, features={"n": "int64", "x": "float64"})["x"]) == 999.5
    with pytest.raises(DataError, match="The generator has the column 'x'"):
        list(IterableDataset.from_generator(lambda: ({"n": 1} if n < 900 else {"x": 1} for n in range(1000))))

    stream = counting(20_000).map(lambda row: {"x": 1 if row["n"] else 0.5})
    next(itertools.islice(stream, 15_000, None))
    stream.load_state_dict(stream.state_dict())
    assert {type(row["x"]) for row in stream} == {float}


def test_a_value_that_does_not_fit_is_reported_with_its_row_in_the_stream():
    with pytest.raises(DataError, match=r"(?i)row 128"):
        list(counting(1000, shards=10).cast_column("n", "int8"))
    with pytest.raises(DataError, match=r"(?i)row 128"):
        list(IterableDataset.from_generator(rows_of, {"n": "int8"}, {"runs": [range(1000)]}))


def test_a_generator_has_shards_and_features():
    runs = [range(3), range(3, 5), range(5, 9)]
    stream = IterableDataset.from_generator(rows_of, {"n": Value("float32")}, {"runs": runs})
    assert (stream.num_shards, stream.info.features) == (3, {"n": Value("float32")})
    assert numbers(stream.shard(2, 0)) == [0.0, 1.0, 2.0, 3.0, 4.0]
    assert numbers(stream.shard(2, 1, contiguous=False)) == [3.0, 4.0]
    assert IterableDataset.from_generator(lambda: [{"x": [1]}, {"x": [0.5]}]).features == {"x": List(Value("float64"))}


def test_ranks_get_whole_files_or_else_every_nth_row():
    from loadstone.distributed import split_dataset_by_node as split

    assert split is split_dataset_by_node
    assert numbers(split(counting(8, shards=4), 1, 2)) == [2, 3, 6, 7]
    assert numbers(split(counting(8, shards=4), 1, 3)) == [1, 4, 7]
    assert numbers(split(counting(8).to_dataset(), 1, 3)) == [3, 4, 5]
    for world in (2, 3):
        ranks = [split(counting(600, shards=4).shuffle(9, buffer_size=20), rank, world) for rank in range(world)]
        for rank in ranks:
            rank.set_epoch(2)
        assert sorted(n for rank in ranks for n in numbers(rank)) == list(range(600))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda ds: ds.take(-1), "at least 0"),
        (lambda ds: ds.shuffle(buffer_size=0), "buffer_size"),
        (lambda ds: ds.shard(2, 2), "below num_shards"),
        (lambda ds: ds.remove_columns("m"), "no column 'm'"),
        (lambda ds: list(ds.map(lambda row: {}).map(len, remove_columns="m")), "no column 'm'"),
        (lambda ds: list(ds.map(lambda row: {}).with_format("numpy", "m")), "no column 'm'"),
        (lambda ds: list(ds.add_column("m", [1])), "same number of rows"),
        (lambda ds: concatenate_datasets([ds, ds.cast_column("n", "string")]), "cast_column first"),
        (lambda ds: concatenate_datasets(ds), "a list"),
        (lambda ds: split_dataset_by_node(ds.shuffle(), 0, 2), "seed="),
        (lambda ds: split_dataset_by_node(ds, 2, 2), "below world_size"),
        (lambda ds: IterableDataset.from_generator(iter(ds)), "function itself"),
    ],
)
def test_a_mistake_is_explained(mistake, message):
    with pytest.raises(UsageError, match=message):
        mistake(counting(5))


@pytest.mark.parametrize("format", [None, "numpy"])
def test_arrays_keep_their_values_where_rows_are_picked_from_a_slice(format):
    grids = [None if n % 7 == 3 else [[n, n + 1], [n + 2, n + 3]] for n in range(400)]
    features = {"n": Value("int64"), "grid": Array2D((2, 2), "int32")}
    stream = IterableDataset.from_dict({"n": range(400), "grid": grids}, features).with_format(format)
    rest = stream.filter(lambda row: True).skip(5)
    for picked in (stream.skip(5), stream.filter(lambda row: row["n"] % 2), rest.shuffle(0), rest.shard(3, 1)):
        rows = list(picked)
        assert len(rows) > 100
        assert [plainly(row["grid"]) for row in rows] == [grids[row["n"]] for row in rows]


def test_a_loaded_state_is_never_dropped_silently():
    stream = counting(20).shuffle(0)
    stream.set_epoch(3)
    rows = iter(stream)
    next(rows)
    resumed = counting(20).shuffle(0)
    resumed.load_state_dict(stream.state_dict())
    assert resumed.epoch == 3
    resumed.set_epoch(resumed.epoch)
    for use in (lambda: resumed.take(5), resumed.to_list, lambda: concatenate_datasets([stream, resumed])):
        with pytest.raises(UsageError, match="Apply all verbs first"):
            use()
    assert numbers(resumed.with_format("numpy")) == numbers(resumed) == numbers(rows)


def test_a_state_beyond_the_end_is_an_error():
    def stream(count):
        return IterableDataset.from_generator(rows_of, gen_kwargs={"runs": [range(count)]})

    list(itertools.islice(longer := stream(20), 15))
    (shorter := stream(10)).load_state_dict(longer.state_dict())
    with pytest.raises(DataError, match="ends before the place"):
        list(shorter)


@pytest.mark.parametrize(("error", "raised"), [(KeyError, KeyError), (StopIteration, RuntimeError)])
def test_no_rows_are_passed_over_after_an_error(error, raised):
    def transform(batch):
        if batch["n"] == [3]:
            raise error
        return batch

    rows = iter(stream := counting(2000).with_transform(transform))
    with pytest.raises(raised):
        list(rows)
    assert not list(rows)
    stream.load_state_dict(stream.state_dict())
    assert numbers(stream.with_format(None)) == list(range(3, 2000))


def test_types_come_from_the_first_rows_that_there_are():
    late = IterableDataset.from_generator(rows_of, gen_kwargs={"runs": [range(0), range(2)]})
    assert numbers(concatenate_datasets([late, counting(1)])) == [0, 1, 0]
    options = {"batched": True, "batch_size": 10, "remove_columns": "n"}
    kept = counting(500).map(lambda batch: {"m": [n for n in batch["n"] if n > 300]}, **options)
    assert kept.features == {"m": Value("int64")}


def test_batches_of_any_size_can_be_shared_out():
    whole = counting(4).batch(3).map(lambda batch: batch, batched=True, batch_size=None)
    assert [row for at in range(2) for row in numbers(whole.shard(2, at))] == [[0, 1, 2], [3]]


def test_exports_and_constructors(tmp_path, cache_dir):
    rows = [{"n": n, "late": "x" if n > 250 else None} for n in range(300)]
    stream = IterableDataset.from_generator(lambda: rows).with_format("numpy")
    assert stream.to_list() == stream.to_polars().to_dicts() == rows
    assert stream.to_dict()["n"] == stream.to_pandas()["n"].tolist() == list(range(300))
    for kind in ("parquet", "json", "csv"):
        size = getattr(stream, f"to_{kind}")(path := tmp_path / f"rows.{kind}")
        assert size == path.stat().st_size
        assert isinstance(again := getattr(IterableDataset, f"from_{kind}")(str(path)), IterableDataset)
        assert list(again) == rows
    assert not list(cache_dir.rglob("*.arrow"))
    endless = IterableDataset.from_list(rows[:2], num_shards=2).repeat(None)
    assert endless.num_shards == 2
    for export in (endless.to_dict, endless.to_pandas, endless.to_polars):
        assert list(next(export(3, batched=True))["n"]) == [0, 1, 0]


def grow(row):
    row["ids"].append(7)
    return {"size": len(row["ids"])}


def scribble(row):
    row["ids"].append(7)  # Without a result, nothing changes.


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (lambda row: {"sum": sum(row["ids"]) + len(row["text"])}, {}),
        (lambda row: {"size": len(row["ids"])}, {}),
        (lambda row: {**row, "copy": row["ids"]}, {}),
        (lambda row: {"text": row["text"].upper(), "sum": sum(row["ids"])}, {"remove_columns": "ids"}),
        (lambda row: {"sum": sum(row["ids"])}, {"features": {"text": "string", "ids": ["float64"], "sum": "int8"}}),
        (lambda ids: {"last": ids.pop()}, {"input_columns": "ids"}),
        (lambda batch: {"sum": list(map(sum, batch["ids"]))}, {"batched": True, "batch_size": 7}),
        (grow, {}),
        (scribble, {}),
    ],
)
def test_columns_that_a_map_has_read_come_out_as_from_a_dataset(function, options):
    dataset = Dataset.from_dict({"text": [f"a{n}" for n in range(300)], "ids": [[n % 9, 1] for n in range(300)]})
    stream, expected = dataset.to_iterable_dataset(2).map(function, **options), list(dataset.map(function, **options))
    assert repr(list(stream)) == repr(expected)
    assert list(concatenate_datasets([stream, stream]).skip(5)) == (expected * 2)[5:]
    assert list(stream.with_format(columns="text")) == [{"text": row["text"]} for row in expected]


def test_a_map_of_splits_can_pass_their_names():
    splits = IterableDatasetDict(a=counting(1), b=counting(1))
    named = splits.map(lambda row, at, name: {"name": f"{name}{at}"}, with_indices=True, with_split=True)
    assert [row["name"] for split in named.values() for row in split] == ["a0", "b0"]


def test_decoding_can_be_turned_off_and_on():
    dataset = Dataset.from_dict({"images": [[picture(0)]]}, {"images": List(Image(mode="L"))})
    raw = dataset.to_iterable_dataset().decode(False)
    assert list(raw) == [{"images": [{"bytes": picture(0), "path": None}]}]
    assert next(iter(raw.decode()))["images"][0].mode == "L"


def test_small_files_are_gathered_and_every_place_in_them_resumes(tmp_path):
    files = write_shards(tmp_path, *range(0, 121, 3))

    def opened():
        stream = load_dataset("json", data_files=files, split="train", streaming=True)
        return stream.rename_column("word", "w").filter(lambda row: row["n"] != 7)

    expected = [n for n in range(120) if n != 7]
    assert len(list(opened()._stream.read(START, Reading()))) < 8
    for size in 1, 7:
        stream, given = opened(), []
        for batch in itertools.islice(stream.iter(size), 0, 40):
            given += batch["n"]
            (resumed := opened()).load_state_dict(stream.state_dict())
            assert given + numbers(itertools.islice(resumed, 5)) == expected[: len(given) + 5]


def test_the_rows_before_a_broken_small_shard_are_given():
    def rows(shards):
        for n in shards:
            yield {"n": 1 // (n - 9) * 0 + n}

    given = []
    with pytest.raises(ZeroDivisionError):
        given.extend(row["n"] for row in IterableDataset.from_generator(rows, gen_kwargs={"shards": list(range(20))}))
    assert given == list(range(9))


def test_the_small_files_that_settle_the_types_are_read_once_and_not_kept(tmp_path, monkeypatch):
    files, opened, read = write_shards(tmp_path, 0, 2, 4, 6), [], JsonBuilder.read_file
    monkeypatch.setattr(JsonBuilder, "read_file", lambda self, file: opened.append(file) or read(self, file))
    stream = load_dataset("json", data_files=files, split="train", streaming=True)
    assert numbers(stream) == list(range(6))
    assert len(opened) == 3

    stream = load_dataset("json", data_files=files, split="train", streaming=True)
    next(iter(stream))
    write_shards(tmp_path, 4, 7)
    assert numbers(stream) == list(range(7))


def test_the_pieces_of_a_very_wide_stream_stay_bounded():
    piece = Piece.of(Dataset.from_dict({f"c{at}": [0.5] * 8 for at in range(2000)})._view)
    size = 8
    for _ in range(6):
        size = piece.next_size(size)
        piece = piece._replace(table=pa.table(dict.fromkeys(piece.features, pa.array([0.5] * size))))
    assert MAX_READ_BYTES / 2 < size * 2000 * 8 <= MAX_READ_BYTES
