import json
import pickle
import random
import subprocess
import sys
import threading
from collections import Counter
from itertools import islice, product

import numpy as np
import pyarrow as pa
import pytest
import torch

from loadstone import Array2D, Dataset, Features, List, Value
from loadstone.errors import DataError, UsageError
from tests.support.formats import in_blocks, plain


def token_rows(rng, count):
    """No token is 0, and each says whose it is."""
    return [[100 * row + at + 1 for at in range(rng.choice([0, 1, 2, 3, 5, 9]))] for row in range(count)]


def dataset_of(rows, rng):
    return in_blocks(pa.table({"id": range(len(rows)), "input_ids": pa.array(rows, pa.list_(pa.int32()))}), rng)


def random_order(rng):
    options = {"shuffle": rng.choice([False, True, "blocks"]), "seed": rng.randrange(9), "block_rows": 3}
    if rng.random() < 0.3:
        return options | {"pack": rng.choice([1, 4, 16]), "columns": ["input_ids"]}
    return options | {"group_by_length": rng.random() < 0.5, "group_rows": 7}


def random_size(rng, order):
    if "pack" in order or rng.random() < 0.6:
        return {"batch_size": rng.choice([1, 2, 3, 8])}
    return {"max_tokens": rng.choice([9, 20, 40]), "batch_size": rng.choice([None, 3])}


def ranks(dataset, world, **options):
    return [dataset.loader(rank=rank, world_size=world, **options) for rank in range(world)]


def run(loaders, steps=None):
    """The batches of all ranks, step by step. It fails unless all take the same number of steps."""
    return [batch for step in islice(zip(*loaders, strict=True), steps) for batch in step]


def units(batches):
    """The ids of the rows, or the packed tokens, without repeats and padding."""
    real = [batch for batch in batches if not batch.repeated]
    return [n for b in real for n in (b["id"] if "id" in b else b["input_ids"][b["input_ids"] > 0]).tolist()]


@pytest.mark.parametrize("first_seed", range(0, 240, 60))
def test_resuming_on_any_world_size_loses_and_repeats_nothing(first_seed):
    for seed in range(first_seed, first_seed + 60):
        rng = random.Random(seed)
        rows = token_rows(rng, rng.choice([1, 2, 5, 17, 40]))
        dataset, order = dataset_of(rows, rng), random_order(rng)
        alone = dataset.loader(5, **order)
        alone.set_epoch(3)
        expected = units(alone)
        assert sorted(expected) == (
            sorted(n for row in rows for n in row) if "pack" in order else list(range(len(rows)))
        )
        state, seen = {**alone.state_dict(), "position": 0}, []
        for steps in (rng.randrange(4), rng.randrange(4), None):
            loaders = ranks(dataset, rng.randint(1, 4), **order, **random_size(rng, order))
            for loader in loaders:
                loader.load_state_dict(json.loads(json.dumps(state)))
                loader.set_epoch(3)
            seen += units(run(loaders, steps))
            state = loaders[0].state_dict()
            assert all(loader.state_dict() == state for loader in loaders)
        assert seen == expected, seed


def test_resuming_on_the_same_ranks_gives_the_very_same_batches():
    for seed in range(80):
        rng = random.Random(seed)
        dataset, order = dataset_of(token_rows(rng, rng.randint(1, 30)), rng), random_order(rng)
        world, options = rng.randint(1, 4), order | random_size(rng, order) | {"drop_last": seed % 3 == 0}
        loaders = ranks(dataset, world, **options)
        whole = run(loaders)
        assert len(whole) == world * len(loaders[0])
        steps = max(0, len(loaders[0]) - rng.randrange(4))
        run(loaders, steps)
        resumed = ranks(dataset, world, **options)
        for loader in resumed:
            loader.load_state_dict(loaders[0].state_dict())
        assert plain(run(resumed)) == plain(whole[steps * world :]), seed
        assert plain(run(resumed)) == plain(whole)


def test_the_last_steps_shrink_and_repeat_only_where_they_must():
    numbers = Dataset.from_dict({"id": list(range(13))})
    for count, size, world in product(range(14), (1, 2, 3), (1, 2, 3, 5)):
        dataset, steps = numbers.take(count), -(-count // (size * world))
        batches = run(ranks(dataset, world, batch_size=size, prefetch=0))
        assert units(batches) == list(range(count))
        assert len(batches) == steps * world
        assert all(0 < len(batch["id"]) <= size for batch in batches)
        assert sum(len(batch["id"]) for batch in batches if batch.repeated) == max(0, steps * world - count)
        dropped = run(ranks(dataset, world, batch_size=size, drop_last=True, prefetch=0))
        assert units(dropped) == list(range(count - count % (size * world)))
        assert all(len(batch["id"]) == size for batch in dropped)
    assert [len(batch["id"]) for batch in run(ranks(numbers, 4, batch_size=8))] == [4, 3, 3, 3]


def test_the_order_depends_on_the_seed_and_the_epoch():
    dataset = Dataset.from_dict({"id": list(range(100))})
    orders = []
    for seed, epoch in product((0, 1), (0, 1)):
        loader = dataset.loader(7, shuffle=True, seed=seed)
        loader.set_epoch(epoch)
        orders.append(tuple(units(loader)))
        assert tuple(units(pickle.loads(pickle.dumps(loader)))) == orders[-1]
    assert len(set(orders)) == 4


def test_a_block_shuffle_reads_few_blocks_at_a_time():
    ids = np.array(units(Dataset(pa.table({"id": np.arange(6400)})).loader(640, shuffle="blocks", block_rows=10)))
    assert sorted(ids) == list(range(6400))
    for window in ids.reshape(10, 640):
        assert Counter(Counter(window // 10).values()) == {10: 64}
        assert np.ptp(window) > 3000
        assert np.mean(np.diff(window // 10) == 0) < 0.1


@pytest.mark.parametrize("kind", [pa.uint16(), pa.float64(), pa.bool_()])
def test_padding_is_that_of_a_plain_loop(kind):
    for seed in range(30):
        rng = random.Random(seed)
        rows = token_rows(rng, 90)
        other = pa.array(rows, pa.list_(pa.int64())).cast(pa.large_list(kind))
        table = pa.table({"input_ids": rows, "labels": pa.array(rows, pa.list_(pa.uint16())), "other": other})
        side, multiple = rng.choice(["left", "right"]), rng.choice([1, 4])
        options = {"pad_value": 7, "padding_side": side, "pad_to_multiple_of": multiple}
        for batch in in_blocks(table, rng).loader(rng.choice([1, 3, 20]), shuffle=True, **options):
            chosen = [rows[at] for at in batch.indices]
            width = -(-max(map(len, chosen)) // multiple) * multiple

            def padded(lists, value, side=side, width=width):
                pads = [[value] * (width - len(row)) for row in lists]
                return [pad + row if side == "left" else row + pad for row, pad in zip(lists, pads, strict=True)]

            assert plain(batch) == {
                "input_ids": padded(chosen, 7),
                "attention_mask": padded([[1] * len(row) for row in chosen], 0),
                "labels": padded(chosen, -100),
                "other": padded(other.take(batch.indices).to_pylist(), 0 if kind == pa.bool_() else 7),
            }
            assert batch.lengths["other"].tolist() == list(map(len, chosen))


def test_all_kinds_of_columns():
    features = Features(
        frames=Array2D((None, 2), "float16"),
        spans=List(List(Value("int32"))),
        gaps=List(Value("float32")),
        pair=List(Value("int8"), 2),
        text=Value("string"),
        flag=Value("bool"),
    )
    columns = {
        "frames": [[[1, 2]], [[3, 4], [5, 6]]],
        "spans": [[[0, 1], [1, 4]], [[0, 2]]],
        "gaps": [[None], [1, 2]],
        "pair": [[1, 2], [3, 4]],
        "text": ["a", "b"],
        "flag": [True, False],
    }
    dataset = Dataset.from_dict(columns, features)
    [batch] = dataset.loader(2, pad_value={"frames": -1, "spans": 9}, pin_memory=True)
    assert plain(batch) == columns | {
        "frames": [[[1, 2], [-1, -1]], [[3, 4], [5, 6]]],
        "spans": [[[0, 1], [1, 4]], [[0, 2], [9, 9]]],
        "gaps": [[None, 0], [1, 2]],
    }
    assert [batch[name].dtype for name in ("frames", "spans", "flag")] == [torch.float16, torch.int64, torch.bool]
    assert batch["pair"].is_pinned() == batch["frames"].is_pinned() == torch.cuda.is_available()
    [batch] = dataset.with_format("torch", ["pair"], dtype=torch.int16).loader(2)
    assert {name: tensor.dtype for name, tensor in batch.items()} == {"pair": torch.int16}


def test_a_neighbour_that_does_not_fit_is_not_blamed_on_a_batch():
    rows = pa.array([[1], [2**63], [1, 2], [3], [4]], pa.list_(pa.uint64()))
    [batch] = Dataset(pa.table({"ids": rows})).select([0, 2]).loader(2)
    assert batch["ids"].tolist() == [[1, 0], [1, 2]]


def test_a_transform_makes_the_batches():
    dataset = Dataset.from_dict({"text": ["bb", "a", "cccc", "ddd"]})
    sizes = dataset.with_transform(lambda batch: {"size": torch.tensor(list(map(len, batch["text"])))})
    batches = sizes.loader(2, group_by_length=True, length_column="text")
    assert plain(list(batches)) == [{"size": [4, 3]}, {"size": [2, 1]}]
    with pytest.raises(UsageError, match="neither pads nor packs"):
        sizes.loader(2, pad_value=1)


def test_grouping_and_budgets_leave_little_padding():
    rng = random.Random(0)
    rows = [[1] * rng.randint(1, 100) for _ in range(3000)]
    dataset, tokens = dataset_of(rows, rng), sum(map(len, rows))

    def sizes(**options):
        return [batch["input_ids"].numel() for batch in dataset.loader(shuffle=True, group_rows=1000, **options)]

    assert sum(sizes(batch_size=16)) > 1.7 * tokens
    assert sum(sizes(batch_size=16, group_by_length=True)) < 1.03 * tokens
    budgeted = sizes(max_tokens=1000, group_by_length=True, pad_to_multiple_of=8)
    assert 900 < np.mean(budgeted) < max(budgeted) <= 1000
    assert max(sizes(max_tokens=1000)) <= 1000


def test_packing():
    rows = [[1, 2, 3], [], [4, 5, 6, 7, 8, 9], [10]]
    dataset = Dataset.from_dict({"input_ids": rows, "labels": rows, "keep": [[n > 2 for n in row] for row in rows]})
    first, last = dataset.loader(2, pack=4, pad_value=99)
    assert plain(first) == {
        "input_ids": [[1, 2, 3, 4], [5, 6, 7, 8]],
        "labels": [[1, 2, 3, 4], [5, 6, 7, 8]],
        "keep": [[False, False, True, True], [True] * 4],
        "position_ids": [[0, 1, 2, 0], [0, 1, 2, 3]],
    }
    assert plain([last["input_ids"], last["labels"]]) == [[[9, 10, 99, 99]], [[9, 10, -100, -100]]]
    assert (last.lengths["input_ids"].tolist(), last.indices.tolist()) == ([2], [2, 3])
    assert len(dataset.loader(1, pack=4, drop_last=True)) == 2
    fixed = Dataset(pa.table({"ids": pa.array([[1, 2, 3], [4, 5, 6]], pa.list_(pa.int8(), 3))}))
    assert [batch["ids"].tolist() for batch in fixed.loader(2, pack=2)] == [[[1, 2], [3, 4]], [[5, 6]]]
    with pytest.raises(DataError, match="Row 1 has 1 items in 'odd' but 0 in 'input_ids'"):
        list(dataset.add_column("odd", [row or [1] for row in rows]).loader(2, pack=4))


def test_batches_are_made_ahead_but_count_only_once_yielded():
    third_made = threading.Event()

    def transform(batch):
        if batch["id"] == [2]:
            third_made.set()
        return batch

    loader = Dataset.from_dict({"id": list(range(9))}).with_transform(transform).loader(1, prefetch=2)
    batches = iter(loader)
    assert next(batches) == {"id": [0]}
    assert third_made.wait(60)
    assert loader.state_dict()["position"] == 1


def test_threads_give_the_same_batches():
    rng = random.Random(0)
    dataset = dataset_of(token_rows(rng, 1500), rng)
    alone, threaded = (plain(list(dataset.loader(1, shuffle=True, prefetch=threads))) for threads in (0, 3))
    assert alone == threaded


def test_a_state_for_other_rows_or_another_order_is_refused():
    dataset = Dataset.from_dict({"id": list(range(50))})
    state = dataset.loader(2, shuffle=True).state_dict()
    assert len(json.dumps(state)) < 300
    for other, difference in [
        (dataset.loader(2, shuffle=True, seed=1), "seed"),
        (dataset.loader(2), "shuffle"),
        (dataset.take(49).loader(2, shuffle=True), "num_rows"),
        (dataset.shuffle(0).loader(2, shuffle=True), "rows_hash"),
    ]:
        with pytest.raises(UsageError, match=f"saved with {difference}="):
            other.load_state_dict(state)
    with pytest.raises(UsageError, match="not a loader's state"):
        dataset.loader(2).load_state_dict({"epoch": 1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": None}, "a batch_size, or max_tokens"),
        ({"batch_size": 0}, "batch_size must be a whole number of at least 1"),
        ({"seed": None}, "seed must be a whole number"),
        ({"rank": 2, "world_size": 2}, "rank must be below"),
        ({"world_size": 2}, "give both rank and world_size"),
        ({"shuffle": "block"}, "False, True or 'blocks'"),
        ({"padding_side": "both"}, "'left' or 'right'"),
        ({"pad_value": {"input_id": 1}}, "Did you mean 'input_ids'"),
        ({"length_column": "id"}, "Give one of them too"),
        ({"pad_value": None}, "pad_value must be a number"),
        ({"pad_value": 0.5}, "cannot be padded with 0.5"),
        ({"pack": 4}, "'id' are not"),
        ({"pack": 4, "max_tokens": 8}, "takes none of"),
        ({"max_tokens": 2}, "Row 1 of 'input_ids' takes 3 tokens"),
        ({"group_by_length": True, "columns": ["id"]}, "Give length_column"),
    ],
)
def test_bad_arguments(options, message):
    dataset = Dataset.from_dict({"id": [0, 1], "input_ids": [[1], [1, 2, 3]]})
    with pytest.raises((UsageError, DataError), match=message):
        list(dataset.loader(**{"batch_size": 2} | options))


RANK = """
import json, sys
import torch.distributed as distributed
import loadstone

distributed.init_process_group("gloo", "file://" + sys.argv[1], rank=int(sys.argv[2]), world_size=2)
loader = loadstone.Dataset.from_dict({"id": list(range(41))}).loader(4, shuffle=True, seed=5)
ids, states = [], []
for batch in loader:
    distributed.barrier()  # It would never return if one rank took more steps.
    ids.append([] if batch.repeated else batch["id"].tolist())
    states.append(loader.state_dict())
print(json.dumps([ids, states]))
distributed.destroy_process_group()
"""


def test_gloo_ranks_share_an_epoch_that_three_others_can_finish(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    command = [sys.executable, "-c", RANK, str(tmp_path / "store")]
    processes = [subprocess.Popen([*command, rank], stdout=subprocess.PIPE) for rank in "01"]
    try:
        (ids, states), (other_ids, other_states) = (json.loads(each.communicate(timeout=200)[0]) for each in processes)
    finally:
        for process in processes:
            process.kill()
    order = [n for first, second in zip(ids, other_ids, strict=True) for n in first + second]
    assert (sorted(order), states) == (list(range(41)), other_states)
    loaders = ranks(Dataset.from_dict({"id": list(range(41))}), 3, batch_size=2, shuffle=True, seed=5)
    for loader in loaders:
        loader.load_state_dict(states[1])
    assert units(run(loaders)) == order[16:]


def test_a_launched_job_must_say_which_rank_it_is(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    dataset = Dataset.from_dict({"id": [0, 1]})
    with pytest.raises(UsageError, match="init_process_group"):
        dataset.loader(1)
    assert units(dataset.loader(1, world_size=1)) == [0, 1]


def test_a_batch_keeps_its_attributes_on_another_device():
    [batch] = Dataset.from_dict({"input_ids": [[1, 2]], "text": ["a"]}).loader(1, rank=1, world_size=2)
    moved = batch.to("meta")
    assert (moved["input_ids"].is_meta, batch["input_ids"].is_meta, moved["text"]) == (True, False, ["a"])
    assert (moved.repeated, moved.indices.tolist(), moved.lengths["input_ids"].tolist()) == (True, [0], [2])
    assert not hasattr(type(batch)(dict(batch)), "repeated")  # False would have this repeat scored.


@pytest.mark.parametrize("values", [[1, 2, 3], [[1], [2, 3], []]])
def test_a_block_that_lacks_rows_is_never_read_past_its_end(values):
    dataset = Dataset(pa.table({"n": values}))
    table = dataset._view.groups[0].table
    table._batches[0] = table.batch(0).slice(0, 2)
    with pytest.raises(DataError, match="fewer rows"):
        list(dataset.loader(3))
