"""Metrics of how well scores rank the classes. Any score may be a threshold, so they keep their rows."""

from typing import Any

import numpy as np

from loadstone.metrics import columns
from loadstone.metrics.classification import SKLEARN
from loadstone.metrics.nesting import Array
from loadstone.metrics.recipe import Recipe, Recipes, Result, library
from loadstone.metrics.rounds import Batch


def roc_auc(
    rows: Batch,
    *,
    average: str | None = "macro",
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Result:
    is_binary = rows.references.ndim == rows.predictions.ndim == 1 and np.ptp(rows.references) == 1
    if is_binary and average == "macro" and max_fpr is None:
        if rows.weights is None:
            return {"roc_auc": _share_in_order(rows.predictions, rows.references == rows.references.max())}
        # What roc_auc_score does, without its checks of the classes, which take half of its time.
        fpr, tpr, _ = _call("roc_curve", rows, pos_label=rows.references.max(), drop_intermediate=False)
        return {"roc_auc": library(SKLEARN).auc(fpr, tpr)}
    score = _call("roc_auc_score", rows, average=average, max_fpr=max_fpr, multi_class=multi_class, labels=labels)
    return {"roc_auc": score}


def _share_in_order(scores: Array, is_positive: Array) -> float:
    """The area is the share of the pairs of a negative and a positive that are in order, a tie counting half."""
    negatives, positives = np.sort(scores.compress(~is_positive)), np.sort(scores.compress(is_positive))
    below = negatives.searchsorted(positives)
    tied = negatives.take(below, mode="clip") == positives
    halves = 2 * int(below.sum()) + int((negatives.searchsorted(positives[tied], "right") - below[tied]).sum())
    return halves / (2 * len(negatives) * len(positives))


def average_precision(rows: Batch, *, average: str | None = "macro", pos_label: int = 1) -> Result:
    return {"average_precision": _call("average_precision_score", rows, average=average, pos_label=pos_label)}


def roc_curve(rows: Batch, *, pos_label: int | None = None, drop_intermediate: bool = True) -> Result:
    curve = _call("roc_curve", rows, pos_label=pos_label, drop_intermediate=drop_intermediate)
    return dict(zip(("fpr", "tpr", "thresholds"), curve, strict=True))


def precision_recall_curve(rows: Batch, *, pos_label: int | None = None, drop_intermediate: bool = False) -> Result:
    curve = _call("precision_recall_curve", rows, pos_label=pos_label, drop_intermediate=drop_intermediate)
    return dict(zip(("precision", "recall", "thresholds"), curve, strict=True))


def _call(function: str, rows: Batch, **options: Any) -> Any:
    references, scores = rows.references, rows.predictions
    if scores.ndim == 1 and rows.weights is None:
        references, scores = _presorted(references, scores)
    return getattr(library(SKLEARN), function)(references, scores, sample_weight=rows.weights, **options)


def _presorted(references: Array, scores: Array) -> tuple[Array, Array]:
    """Binary rows by class and then by score, with classes as floats. scikit-learn scores those far more quickly."""
    parts = [np.sort(scores.compress(references == label)) for label in (0, 1)]
    if sum(map(len, parts)) < len(scores):
        return references, scores
    return np.arange(2, dtype=np.float32).repeat([len(part) for part in parts]), np.concatenate(parts)


def ranked(score: Any, scores: columns.Reader = columns.numbers, references: columns.Reader = columns.labels) -> Recipe:
    return Recipe(score, scores, references, needs=SKLEARN, takes_weights=True, takes_scores=True)


def area(score: Any) -> dict[str | None, Recipe]:
    return {
        None: ranked(score),
        "multiclass": ranked(score, columns.number_lists),
        "multilabel": ranked(score, columns.number_lists, columns.label_sets),
    }


RECIPES: Recipes = {
    "roc_auc": area(roc_auc),
    "average_precision": area(average_precision),
    "roc_curve": {None: ranked(roc_curve)},
    "precision_recall_curve": {None: ranked(precision_recall_curve)},
}
