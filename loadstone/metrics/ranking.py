"""Metrics of how well scores rank the classes. Any score may be a threshold, so they keep their rows."""

from typing import Any

from loadstone.metrics import columns
from loadstone.metrics.classification import SKLEARN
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
    score = _call("roc_auc_score", rows, average=average, max_fpr=max_fpr, multi_class=multi_class, labels=labels)
    return {"roc_auc": score}


def average_precision(rows: Batch, *, average: str | None = "macro", pos_label: int = 1) -> Result:
    return {"average_precision": _call("average_precision_score", rows, average=average, pos_label=pos_label)}


def roc_curve(rows: Batch, *, pos_label: int | None = None, drop_intermediate: bool = True) -> Result:
    curve = _call("roc_curve", rows, pos_label=pos_label, drop_intermediate=drop_intermediate)
    return dict(zip(("fpr", "tpr", "thresholds"), curve, strict=True))


def precision_recall_curve(rows: Batch, *, pos_label: int | None = None, drop_intermediate: bool = False) -> Result:
    curve = _call("precision_recall_curve", rows, pos_label=pos_label, drop_intermediate=drop_intermediate)
    return dict(zip(("precision", "recall", "thresholds"), curve, strict=True))


def _call(function: str, rows: Batch, **options: Any) -> Any:
    return getattr(library(SKLEARN), function)(rows.references, rows.predictions, sample_weight=rows.weights, **options)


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
