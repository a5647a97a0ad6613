"""One of three ranks: `python -m tests.support.metric_ranks RANK FOLDER` pickles what each scenario gave it."""

import pickle
import sys
import threading
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.data import DistributedSampler

from loadstone.metrics import EpochMetric, combine, load_metric
from tests.support.metrics import EVERY_METRIC, feed, sample

RANKS = 3
DTYPES = [torch.bool, torch.uint16, torch.int64, torch.bfloat16, torch.float8_e4m3fn, torch.complex64]


class TwoPartError(KeyError):
    """Pickles, but cannot be unpickled."""

    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


def uneven(rank, name, config):
    predictions, references, options = sample(name, config)
    rows = [slice(0, 0), slice(0, 29), slice(29, None)][rank]
    return feed(load_metric(name, config), predictions[rows], references[rows], rank).compute(**options)


def padded(name, config):
    predictions, references, options = sample(name, config)
    ids = list(DistributedSampler(references))
    assert len(ids) * RANKS > len(references)
    metric = feed(load_metric(name, config), [predictions[i] for i in ids], [references[i] for i in ids], ids=ids)
    return metric.compute(**options)


def nested():
    metric = EpochMetric(lambda ours, theirs: {"rows": (ours, theirs), "noise": torch.rand(3)})
    for ids in torch.tensor(list(DistributedSampler(range(10)))).split(3):
        metric.add_batch(predictions={"each": [ids.to(dtype) for dtype in DTYPES]}, references=ids.tolist(), ids=ids)
    result = metric.compute()
    ours, theirs = result["rows"]
    return [(tensor.dtype, tensor.tolist()) for tensor in ours["each"]], theirs, result["noise"].tolist()


def odd_shapes():
    table = torch.arange(6).reshape(2, 3)
    return [[tensor.to(dtype) for dtype in DTYPES] for tensor in (table.T, table[1, 1], table[:0])], table[:, 1]


def failing(error):
    def compute_fn(predictions, references):
        raise error

    return EpochMetric(compute_fn).compute(predictions=[1], references=[1])


def scenarios(rank):
    rows = {"predictions": [0, 1], "references": [0, rank]}
    for metric in EVERY_METRIC:
        yield ("uneven", *metric), lambda metric=metric: uneven(rank, *metric)
        yield ("padded", *metric), lambda metric=metric: padded(*metric)
    yield "nested", nested
    yield "odd shapes", lambda: repr(EpochMetric(lambda *_: odd_shapes()).compute(**rows))
    yield "raises", lambda: failing(ZeroDivisionError("no positives"))
    yield "raises oddly", lambda: failing(TwoPartError("no", "positives"))
    yield "raises with a lock", lambda: failing(ValueError("no positives", threading.Lock()))
    yield "returns text", lambda: EpochMetric(lambda *_: "high").compute(**rows)
    yield "one bad batch", lambda: load_metric("mae").compute(predictions=[0] * (1 + (rank == 2)), references=[0])
    yield "one bad option", lambda: combine(["mae", "mse"]).compute(**rows, **({"colour": 1} if rank == 1 else {}))
    yield "ids on one rank", lambda: load_metric("mae").compute(**rows, ids=[0, 1] if rank == 1 else None)
    yield "ids restart", lambda: load_metric("mae").compute(**rows, ids=[0, 1])
    yield "different metrics", lambda: load_metric("mae" if rank else "mse").compute(**rows)
    yield "no rows", load_metric("mae").compute
    yield "combined", lambda: combine(["accuracy", "mse"]).compute(**rows)
    # Only one rank computes these, so an exchange would never finish.
    if rank == 1:
        yield "local", lambda: load_metric("mae", distributed=False).compute(**rows)
        yield "local combined", lambda: combine(["mae"], distributed=False).compute(**rows)
        yield "local epoch", lambda: EpochMetric(lambda _, theirs: theirs, distributed=False).compute(**rows)


def main(rank, folder):
    torch.manual_seed(rank)
    store = (folder / "store").as_uri()
    dist.init_process_group("gloo", store, timedelta(seconds=120), RANKS, rank)
    outcomes = {}
    for name, run in scenarios(rank):
        try:
            outcomes[name] = run()
        except Exception as error:
            outcomes[name] = error
    (folder / f"{rank}.pickle").write_bytes(pickle.dumps(outcomes))
    dist.barrier()
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), Path(sys.argv[2]))
