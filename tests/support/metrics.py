"""Seeded rows for every metric, and a way to feed them in uneven batches."""

import random
from itertools import pairwise

import numpy as np

from loadstone.metrics.catalog import RECIPES

EVERY_METRIC = [(name, config) for name, configs in RECIPES.items() for config in configs]
WORDS = ["the", "a", "cat", "Cat", "cats", "sat", "running", "runs", "on", "mat,", "7", "café", "!"]
TAGS = ["O", "O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def feed(metric, predictions, references, seed=0, **more):
    """Add all the rows in batches of random sizes, some of them empty."""
    cuts = sorted(random.Random(seed).choices(range(len(references) + 1), k=6))
    columns = {"predictions": predictions, "references": references, **more}
    for start, stop in pairwise([0, 0, *cuts, len(references)]):
        metric.add_batch(**{name: column[start:stop] for name, column in columns.items() if column is not None})
    return metric


def sentences(seed, count, shortest=1, longest=9):
    draw = random.Random(seed)
    return [" ".join(draw.choices(WORDS, k=draw.randint(shortest, longest))) for _ in range(count)]


def tagged(seed, count, tags=TAGS):
    draw = random.Random(seed)
    references = [draw.choices(tags, k=draw.randint(1, 8)) for _ in range(count)]
    return [[tag if draw.random() < 0.7 else draw.choice(tags) for tag in row] for row in references], references


def answered(count, unanswerable):
    draw = random.Random(0)
    predictions = [
        {"id": f"q{row}", "prediction_text": text, "no_answer_probability": draw.choice([0.1, 0.5, 0.9])}
        for row, text in enumerate(sentences(1, count, 0, 3))
    ]
    references = [
        {"id": f"q{row}", "answers": {"text": sentences(row, draw.randint(0 if unanswerable else 1, 3), 1, 3)}}
        for row in range(count)
    ]
    return predictions, references


def sample(name, config, count=40):
    """Predictions, references, and the options that a metric needs to score them."""
    rng = np.random.default_rng(0)
    classes, numbers = rng.integers(2, size=(2, count)), rng.random((2, count))
    flags, tables = rng.integers(2, size=(2, count, 3)), rng.dirichlet(np.ones(3), size=(2, count))
    if name in ("squad", "squad_v2"):
        return *answered(count, name == "squad_v2"), {}
    if name == "seqeval":
        return *tagged(0, count), {}
    if name in ("exact_match", "sacrebleu", "chrf", "rouge", "wer", "cer"):
        longest = 1 if name == "exact_match" else 9
        return sentences(0, count, 1, longest), sentences(1, count, 1, longest), {}
    if name in ("mse", "mae", "pearsonr", "spearmanr") or config == "stsb":
        return *(tables if config == "multilist" else numbers), {}
    if name in ("roc_auc", "average_precision", "roc_curve", "precision_recall_curve"):
        if config == "multiclass":
            return tables[0], np.arange(count) % 3, {"multi_class": "ovr"} if name == "roc_auc" else {}
        return (tables[0], flags[1], {}) if config else (numbers[0], classes[1], {})
    if config == "multilabel":
        return *flags, {} if name == "accuracy" else {"average": "macro"}
    return *classes, {}


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key, value in theirs.items():
            assert_same(ours[key], value)
    else:
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)
