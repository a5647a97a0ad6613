"""What holds for every metric."""

import copy
import os
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

from loadstone.errors import DataError, MissingExtraError, UsageError
from loadstone.metrics import EpochMetric, combine, load_metric, rounds
from tests.support.metrics import EVERY_METRIC, assert_same, feed, sample


def scribble(value):
    """Overwrite a batch in place, all the way down."""
    if isinstance(value, np.ndarray):
        value[...] = 0
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            scribble(item)
        value.clear()


@pytest.mark.parametrize(("name", "config"), EVERY_METRIC)
def test_a_round(name, config):
    predictions, references, options = sample(name, config)
    metric = load_metric(name, config, **options)
    expected = metric.compute(predictions=predictions, references=references)
    with pytest.raises(UsageError, match="no rows"):
        metric.compute()

    feed(metric, predictions[:9], references[:9]).reset()
    for prediction, reference in zip(predictions[:5], references[:5], strict=True):
        metric.add(prediction=prediction, reference=reference)
    metric.add(predictions=predictions[5], references=references[5])
    buffers = copy.deepcopy([predictions[6:30], references[6:30]])
    metric.add_batch(predictions=buffers[0], references=buffers[1])
    scribble(buffers)
    with pytest.raises(DataError, match="3 predictions but 2 references"):
        metric.add_batch(predictions=predictions[:3], references=references[:2])
    last = {"predictions": predictions[30:], "references": references[30:]}
    with pytest.raises(UsageError, match="has no option 'colour'"):
        metric.compute(**last, colour="red")
    assert_same(pickle.loads(pickle.dumps(metric)).compute(**last), expected)
    assert_same(metric.compute(**last), expected)

    feed(metric, predictions, references, ids=range(40))
    assert_same(metric.compute(predictions=predictions[:3], references=references[:3], ids=[0, 1, 2]), expected)


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        pd.Series,
        pa.array,
        lambda values: np.array(values, object),
        lambda values: np.array(values, bool),
        lambda values: np.array(values, np.uint8)[:, None],
        torch.tensor,
        lambda values: torch.tensor(values, dtype=torch.float16),
        lambda values: torch.tensor(values, dtype=torch.bfloat16, requires_grad=True),
        lambda values: list(torch.tensor(values, dtype=torch.float32, requires_grad=True) * 1),
    ],
)
@pytest.mark.filterwarnings("error")
def test_kinds_of_input(convert):
    metric = combine(["accuracy", "mae"])
    result = metric.compute(predictions=convert([0, 1, 1, 0]), references=convert([0, 1, 0, 0]))
    assert result == {"accuracy": 0.75, "mae": 0.25}


def test_tensors_on_another_device():
    pytest.importorskip("torch._lazy.ts_backend").init()  # A real device other than the CPU, which needs no hardware.
    rows = {"predictions": torch.tensor([1.0, 0.0]).to("lazy"), "references": list(torch.tensor([1, 1]).to("lazy"))}
    metric = combine({"mae": "mae", "device": EpochMetric(lambda ours, theirs: ours.is_cpu and theirs[0].is_cpu)})
    assert metric.compute(**rows) == {"mae": 0.5, "device": True}


def test_a_tensor_may_be_reused():
    metric, buffer = load_metric("accuracy"), torch.ones(4, dtype=torch.int64)
    metric.add_batch(predictions=buffer, references=[1, 1, 1, 1])
    buffer.zero_()
    metric.add(prediction=buffer[0], reference=0)
    buffer.fill_(2)
    assert metric.compute() == {"accuracy": 1.0}


@pytest.mark.parametrize(
    ("name", "batch", "message"),
    [
        ("accuracy", {"predictions": [0.2, 0.9]}, "hold 0.2. Take the argmax"),
        ("accuracy", {"predictions": [0, np.nan]}, "hold nan"),
        ("accuracy", {"predictions": [[0, 1], [1, 0]]}, r"shape \(2, 2\). Take the argmax"),
        ("accuracy", {"predictions": [[0], [1, 0]]}, "differ in length"),
        ("accuracy", {"predictions": [0, None]}, "none missing"),
        ("accuracy", {"predictions": ["no", "yes"]}, "must be numbers"),
        ("accuracy", {"predictions": 1}, r"Use add\(\)"),
        ("accuracy", {"predictions": None}, "needs both"),
        ("accuracy", {"prediction_scores": [0, 1]}, "takes predictions, not"),
        ("accuracy", {"sample_weight": [1]}, "2 predictions but 1 sample_weight"),
        ("accuracy", {"sample_weight": [1, -1]}, "negative"),
        ("accuracy", {"sample_weight": [0, 0]}, "Every sample_weight is zero"),
        ("accuracy", {"ids": [1]}, "2 predictions but 1 ids"),
        ("accuracy", {"ids": [0.5, 1.5]}, "integer or string"),
        ("accuracy", {"ids": ["a", "a"]}, "id 'a' but different references"),
        ("accuracy multilabel", {}, r"shape \(rows, 2 or more\)"),
        ("accuracy multilabel", {"predictions": [[0, 2]]}, "0 or 1"),
        ("mse multilist", {"predictions": [[1]], "references": [[1, 2]]}, r"\(1, 1\) but references have \(1, 2\)"),
        ("mse", {"predictions": [0, np.inf]}, "row 1 holds inf"),
        ("mse", {"multioutput": "raw"}, "multioutput must be"),
        ("pearsonr", {"sample_weight": [1, 1]}, "takes no sample_weight"),
        ("f1", {"averag": "macro"}, "Did you mean 'average'"),
        ("f1", {"average": "mean"}, "f1: The 'average' parameter"),
        ("wer", {"predictions": "ab", "references": "ab"}, "must be a list"),
        ("wer", {}, "Decode ids"),
        ("chrf", {"predictions": ["a"], "references": [[]]}, "Row 0 of references is an empty list"),
        ("exact_match", {"predictions": ["a"], "references": ["a"], "regexes_to_ignore": ["("]}, "no regular"),
        ("exact_match", {"predictions": ["a"], "references": ["a"], "regexes_to_ignore": "ab"}, "must be a list"),
        ("squad", {}, "a dict with 'id'"),
        ("acuracy", {}, "Did you mean 'accuracy'"),
        ("glue", {}, "needs a config. Choose from 'cola'"),
        ("wer fast", {}, "no config 'fast'"),
    ],
)
def test_bad_input_is_named(name, batch, message):
    with pytest.raises((DataError, UsageError), match=message):
        load_metric(*name.split()).compute(**{"predictions": [0, 1], "references": [0, 1]} | batch)


@pytest.mark.parametrize("extra", ["ids", "sample_weight"])
def test_all_batches_or_none_have_ids_and_weights(extra):
    metric = feed(load_metric("accuracy"), [0], [0])
    with pytest.raises(DataError, match=f"must be alike.*{extra}"):
        metric.add(prediction=1, reference=0, **{extra: 1})
    with pytest.raises(UsageError, match="along with their rows"):
        metric.compute(**{extra: [1]})
    assert metric.compute() == {"accuracy": 1.0}


def test_a_failed_compute_can_be_repeated():
    metric = feed(load_metric("f1"), [0, 1, 2], [0, 1, 1])
    with pytest.raises(UsageError, match="multiclass"):
        metric.compute(predictions=[2], references=[2])
    assert metric.compute(predictions=[2], references=[2], average="micro") == {"f1": 0.75}


@pytest.mark.parametrize(
    ("name", "config"),
    [("accuracy", None), ("f1", None), ("f1", "multilabel"), ("confusion_matrix", None), ("mse", None), ("wer", None)],
)
def test_memory_does_not_grow_with_the_rows(monkeypatch, name, config):
    monkeypatch.setattr(rounds, "TALLY_AT", 2000)
    predictions, references, _ = sample(name, config, count=20)
    metric = load_metric(name, config)

    def size_after(batches):
        for _ in range(batches):
            metric.add_batch(predictions=predictions, references=references)
        return len(pickle.dumps(metric))

    assert size_after(320) < size_after(7) + 100 < 20_000


def test_f1_over_a_vocabulary_keeps_counts_by_class_and_not_by_pair():
    metric = load_metric("f1")
    predictions, references = np.random.default_rng(0).integers(1000, size=(2, 300_000))
    metric.add_batch(predictions=predictions, references=references)
    assert len(pickle.dumps(metric)) < 100_000


def test_single_rows_do_not_pile_up():
    metric = load_metric("accuracy")
    tracemalloc.start()
    for _ in range(5000):
        metric.add(prediction=1, reference=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 800_000


def test_a_missing_library_is_reported_on_loading(monkeypatch):
    monkeypatch.setitem(sys.modules, "jiwer", None)
    with pytest.raises(MissingExtraError, match=r"loadstone\[metrics\]"):
        load_metric("wer")


SEALED = """
import os, sys

def refuse(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR) and arguments[0] != os.devnull
    if writes or event in ("os.mkdir", "socket.connect", "socket.getaddrinfo"):
        attempts.append((event, arguments))
        raise OSError(28, "No space left on device")

attempts = []
sys.addaudithook(refuse)
from loadstone.metrics import EpochMetric, load_metric
from tests.support.metrics import EVERY_METRIC, sample

for name, config in EVERY_METRIC:
    predictions, references, options = sample(name, config)
    load_metric(name, config).compute(predictions=predictions, references=references, **options)
load_metric("rouge").compute(predictions=["running"], references=["runs"], use_stemmer=True)
assert EpochMetric(lambda ours, theirs: len(ours)).compute(predictions=[1], references=[1]) == 1
assert "torch" not in sys.modules
assert not attempts, attempts
"""


def test_metrics_need_no_torch_disk_or_network(request):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", SEALED], cwd=request.config.rootpath, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_the_options_that_place_the_files_of_evaluate_write_none(tmp_path):
    metric = load_metric("glue", "sst2", cache_dir=tmp_path / "metrics", experiment_id="a", keep_in_memory=False)
    assert metric.compute(predictions=[0, 1], references=[1, 1]) == {"accuracy": 0.5}
    assert not (tmp_path / "metrics").exists()
