"""Three real processes on gloo, over loopback. They run once, and each test reads what they saw."""

import os
import pickle
import subprocess
import sys

import pytest
import torch

from loadstone.errors import DataError, UsageError
from loadstone.metrics import load_metric
from tests.support.metric_ranks import DTYPES, RANKS, odd_shapes
from tests.support.metrics import EVERY_METRIC, assert_same, sample


@pytest.fixture(scope="module")
def ranks(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    environment = os.environ | {
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "OMP_NUM_THREADS": "1",
    }
    command = [sys.executable, "-m", "tests.support.metric_ranks"]
    processes = [
        subprocess.Popen([*command, str(rank), folder], cwd=request.config.rootpath, env=environment)
        for rank in range(RANKS)
    ]
    try:
        assert [process.wait(180) for process in processes] == [0] * RANKS
    finally:
        for process in processes:
            process.kill()
    return [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(RANKS)]


@pytest.mark.parametrize(("name", "config"), EVERY_METRIC)
def test_every_rank_gets_the_result_of_one_process(ranks, name, config):
    predictions, references, options = sample(name, config)
    expected = load_metric(name, config).compute(predictions=predictions, references=references, **options)
    for outcomes in ranks:
        assert_same(outcomes["uneven", name, config], expected)
        assert_same(outcomes["padded", name, config], expected)


def test_nested_tensors_of_any_dtype_come_back_in_the_datasets_order(ranks):
    tensors, references, _ = ranks[0]["nested"]
    assert tensors == [(dtype, torch.arange(10).to(dtype).tolist()) for dtype in DTYPES]
    assert references == list(range(10))
    assert ranks[0]["nested"] == ranks[1]["nested"] == ranks[2]["nested"]


def test_results_keep_their_shapes_and_dtypes(ranks):
    assert [outcomes["odd shapes"] for outcomes in ranks] == [repr(odd_shapes())] * RANKS


@pytest.mark.parametrize(
    ("scenario", "kind", "message", "origin"),
    [
        ("raises", ZeroDivisionError, "no positives", 0),
        ("raises oddly", KeyError, "TwoPartError", 0),
        ("raises with a lock", ValueError, "no positives", 0),
        ("returns text", TypeError, "type str", 0),
        ("one bad batch", DataError, "2 predictions but 1 references", 2),
        ("one bad option", UsageError, "no option 'colour'", 1),
        ("ids on one rank", DataError, "must be alike", 0),
        ("ids restart", DataError, "id 1 but different references", 0),
        ("different metrics", UsageError, "different metrics", 0),
        ("no rows", UsageError, "no rows", 0),
    ],
)
def test_an_error_is_raised_on_every_rank(ranks, scenario, kind, message, origin):
    for outcomes in ranks:
        error = outcomes[scenario]
        assert type(error) is kind
        assert message in str(error)
        assert [note.partition(":")[0] for note in error.__notes__] == [f"Raised on rank {origin}"]


def test_the_ranks_are_still_in_step_after_errors(ranks):
    for outcomes in ranks:
        assert_same(outcomes["combined"], {"accuracy": 4 / 6, "mse": 2 / 6})


def test_a_local_metric_waits_for_nobody(ranks):
    assert ranks[1]["local"] == ranks[1]["local combined"] == {"mae": 0}
    assert ranks[1]["local epoch"] == [0, 1]
