"""Seeded chains of verbs give the same rows and features as in `datasets`."""

import json
import random

import datasets
import numpy as np
import pytest

import loadstone
from loadstone.dataset.operations import derived


def rows(draw, count):
    return [
        {
            "id": at,
            "word": draw.choice(["b", "a", "é", "10", "2"]),
            "score": draw.choice([None, 0.5, -1.0, draw.random()]),
            "ids": [draw.randrange(99) for _ in range(draw.randint(1, 4))],
            "who": {"name": draw.choice([None, "x"]), "home": {"floor": at % 3}},
            "grid": [[at, 1], [2, at]],
        }
        for at in range(count)
    ]


def step(draw, at, length, columns):
    """One call, as a function of the library and the dataset. `id` stays, so that each verb has something to use."""
    seed, new, count = draw.randrange(99), f"new{at}", draw.randint(2, 4)
    other = draw.choice([name for name in columns if name != "id"] or [None])
    picks = draw.choices(range(length), k=draw.randint(8, 60))
    flag, order = draw.random() < 0.5, draw.sample(columns, len(columns))
    keys = [name for name in order if name in ("word", "score", "id")][:2]
    steps = [
        lambda _, ds: ds.shuffle(seed=seed),
        lambda _, ds: ds.select(picks),
        lambda _, ds: ds.skip(1).take(length - 2),
        lambda _, ds: ds.shard(count, 1, contiguous=flag),
        lambda _, ds: ds.sort(keys, reverse=flag),
        lambda _, ds: ds.train_test_split(0.3, seed=seed, shuffle=flag)["train" if seed % 2 else "test"],
        lambda _, ds: ds.flatten().with_format(None),  # Or else `datasets` may hide the new columns.
        lambda _, ds: ds.flatten_indices(),
        lambda _, ds: ds.repeat(2),
        lambda _, ds: ds.select_columns(order),
        lambda _, ds: ds.add_column(new, [f"v{n}" for n in range(length)]),
        lambda _, ds: ds.filter(lambda row: row["id"] % count),
        lambda _, ds: ds.filter(
            lambda ids, places: [n % 3 > 0 for n in places], True, input_columns="id", batched=True
        ),
        lambda _, ds: ds.map(lambda row, index: {new: [row["id"], index]}, with_indices=True),
        lambda _, ds: ds.map(lambda row: {"id": row["id"] + 1}, remove_columns=other),
        lambda _, ds: ds.map(lambda b: {new: [sum(b["id"]) / 2] * len(b["id"])}, batched=True, batch_size=count),
        lambda lib, ds: ds.cast_column("id", lib.Value("int32" if flag else "int64")),
        lambda lib, ds: lib.concatenate_datasets([ds.shuffle(seed=seed), ds.take(3)]),
        lambda lib, ds: lib.concatenate_datasets(
            [ds, ds.select_columns("id").rename_column("id", new).shuffle(seed=seed)], axis=1
        ),
        lambda lib, ds: lib.interleave_datasets([ds, ds.take(5)], [0.8, 0.2] if flag else None, seed),
    ]
    if other:
        steps += [lambda _, ds: ds.remove_columns(other), lambda _, ds: ds.rename_column(other, new)]
    if "word" in columns:
        steps.append(lambda _, ds: ds.class_encode_column("word").rename_column("word", new))
    return draw.choice(steps)


def described(dataset):
    return json.dumps(dataset.features.to_dict()), list(dataset)


@pytest.mark.filterwarnings("ignore:Specifying null_placement")
@pytest.mark.parametrize("seed", range(60))
def test_a_chain_of_verbs(seed, monkeypatch):
    draw = random.Random(seed)
    start = rows(draw, 60)
    ours, theirs = (library.Dataset.from_list(start) for library in (loadstone, datasets))
    if seed % 2:
        monkeypatch.setattr(derived, "SMALL_BYTES", 0)
        ours = loadstone.Dataset.from_generator(lambda: start)
    ours, theirs = (
        each.cast_column("grid", library.Array2D((2, 2), "int64"))
        for each, library in ((ours, loadstone), (theirs, datasets))
    )
    for at in range(8):
        if len(ours) >= 8:
            call = step(draw, at, len(ours), ours.column_names)
            ours, theirs = call(loadstone, ours), call(datasets, theirs)
            assert described(ours) == described(theirs)
    picks = np.arange(len(ours))[::-2].tolist()
    assert (ours[picks], ours.batch(3)["id"]) == (theirs[picks], theirs.select_columns("id").batch(3)["id"][:])
