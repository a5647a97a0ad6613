"""Metrics beside torchmetrics, on CPU tensors."""

import random
from functools import partial

import torch
import torchmetrics

from benchmarks.harness import Case
from loadstone.metrics import load_metric

EPOCH = 1_000_000


def add_all(metric, batches):
    metric.reset()
    for predictions, references in batches:
        metric.add_batch(predictions=predictions, references=references)
    return metric


def update_all(metric, batches):
    metric.reset()
    for predictions, references in batches:
        metric.update(predictions, references)
    return metric


def value(result):
    """The one number in a result, or in a metric that has yet to compute it, to float32's precision."""
    result = result.compute() if hasattr(result, "compute") else result
    return round(float(next(iter(result.values())) if isinstance(result, dict) else result), 4)


def updates(name, ours, theirs, batches):
    runs = {"loadstone": partial(add_all, ours, batches), "torchmetrics": partial(update_all, theirs, batches)}
    return Case(f"{name}: add_batch of 64 rows", runs, 5, "torchmetrics", value, per=len(batches), repeats=3)


def epoch(name, ours, theirs, batches):
    runs = {
        "loadstone": lambda: add_all(ours, batches).compute(),
        "torchmetrics": lambda: update_all(theirs, batches).compute(),
    }
    rows = sum(len(references) for _, references in batches)
    title = f"{name}: epoch of {rows:,} rows in batches of {len(batches[0][1]):,}"
    return Case(title, runs, 2, "torchmetrics", value, repeats=10)


def split(columns, size):
    return list(zip(*(column.split(size) for column in columns), strict=True))


def labels(classes):
    references, guesses = torch.randint(classes, (2, EPOCH))
    return torch.where(torch.rand(EPOCH) < 0.7, references, guesses), references


def sentences(count):
    draw = random.Random(0)
    words = [f"word{number}" for number in range(500)]
    references = [draw.choices(words, k=20) for _ in range(count)]
    predictions = [[word if draw.random() < 0.8 else draw.choice(words) for word in row] for row in references]
    columns = [[" ".join(row) for row in column] for column in (predictions, references)]
    return [tuple(column[start : start + 64] for column in columns) for start in range(0, count, 64)]


def classifiers(classes):
    task = {"task": "binary"} if classes == 2 else {"task": "multiclass", "num_classes": classes}
    average = {} if classes == 2 else {"average": "macro"}
    yield f"accuracy, {classes} classes", load_metric("accuracy"), torchmetrics.Accuracy(**task)
    yield f"f1, {classes} classes", load_metric("f1", **average), torchmetrics.F1Score(**task, **average)


def cases(folder):
    torch.manual_seed(0)
    for classes, sizes in ((2, [4096]), (10, [64, 4096, EPOCH]), (1000, [4096])):
        columns = labels(classes)
        for metrics in classifiers(classes):
            # Enough batches that the time of counting them, which is put off, is included.
            yield updates(*metrics, split([column[: 64 * 1700] for column in columns], 64))
            for size in sizes:
                yield epoch(*metrics, split(columns, size))
    scores = torch.rand(EPOCH)
    yield epoch("mse", load_metric("mse"), torchmetrics.MeanSquaredError(), split([scores, torch.rand(EPOCH)], 64))
    ranked = split([scores, torch.bernoulli(scores).long()], 64)
    yield epoch("roc_auc", load_metric("roc_auc"), torchmetrics.AUROC("binary"), ranked)
    yield epoch("wer", load_metric("wer"), torchmetrics.text.WordErrorRate(), sentences(2000))
