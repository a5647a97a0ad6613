"""Metrics of predicted classes. They keep counts, which scikit-learn scores as a few weighted rows."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from loadstone.errors import UsageError
from loadstone.metrics import columns
from loadstone.metrics.counts import Counts, Sums
from loadstone.metrics.nesting import Array
from loadstone.metrics.recipe import Recipe, Recipes, Result, library
from loadstone.metrics.rounds import Batch, Tally

SKLEARN = "sklearn.metrics"
FEW_CLASSES = 64

# The four outcomes for one label: true positive, false positive, false negative and true negative.
IS_TRUE = np.array([1, 0, 1, 0])
IS_PREDICTED = np.array([1, 1, 0, 0])


@dataclass(frozen=True)
class Margins:
    """What precision and recall need of single-label rows. Unlike all pairs, these stay few for many classes."""

    true: Counts
    """The rows, by their reference and by whether the prediction was right."""
    predicted: Counts
    """The same, by their prediction."""

    def __add__(self, other: Margins) -> Margins:
        return Margins(self.true + other.true, self.predicted + other.predicted)

    def classes(self) -> Array:
        return np.union1d(self.true.columns[0], self.predicted.columns[0])

    def weighted_rows(self, labels: Array) -> tuple[Any, Any, Array]:
        """References, predictions and weights that score as the real rows do on `labels`."""
        classes = self.classes()
        true, right = self.true.columns
        if len(classes) <= 2:
            other = np.where(true == classes[0], classes[-1], classes[0])
            return true, np.where(right, true, other), self.true.weights
        # Each mistake is split in two rows, each against a class that is not scored.
        unscored = labels.min(initial=classes[0]) - 1
        predicted, also_right = self.predicted.columns
        wrong = also_right == 0
        return (
            np.concatenate([true, np.full(wrong.sum(), unscored)]),
            np.concatenate([np.where(right, true, unscored), predicted[wrong]]),
            np.concatenate([self.true.weights, self.predicted.weights[wrong]]),
        )


@dataclass(frozen=True)
class Outcomes:
    """The totals of multilabel rows."""

    by_label: Array
    """For each label, the weight of each of the four outcomes."""
    by_row: Counts
    """The rows, by how many true positives, false positives and false negatives they have."""

    def __add__(self, other: Outcomes) -> Outcomes:
        return Outcomes(self.by_label + other.by_label, self.by_row + other.by_row)

    def weighted_rows(self, average: str | None) -> tuple[Any, Any, Array]:
        """References, predictions and weights that score as the real rows do under `average`."""
        width = len(self.by_label)
        if average == "samples":
            hits, extras, misses = (column[:, None] for column in self.by_row.columns)
            place = np.arange(width)
            references = place < misses + hits
            return references, (place >= misses) & (place < misses + hits + extras), self.by_row.weights
        sparse = library("scipy.sparse")
        one_label = sparse.identity(width, dtype=int)
        references, predictions = (sparse.kron(one_label, flags[:, None], "csr") for flags in (IS_TRUE, IS_PREDICTED))
        return references, predictions, self.by_label.ravel()


def count_matches(batch: Batch) -> Sums:
    matches = batch.predictions == batch.references
    return Sums.of(matches if matches.ndim == 1 else matches.all(axis=1), batch.weights)


def count_pairs(batch: Batch) -> Counts:
    return Counts.of((batch.references, batch.predictions), batch.weights)


def count_margins(batch: Batch) -> Margins:
    sides: tuple[Array, ...] = batch.references, batch.predictions
    weights = batch.weights
    if batch.references[:1000].max() < FEW_CLASSES:  # Then one pass, in place of two, leaves only a few rows.
        pairs = count_pairs(batch)
        sides, weights = pairs.columns, pairs.weights
    right = np.equal(*sides).view(np.int8)
    return Margins(*(Counts.of((classes, right), weights) for classes in sides))


def count_outcomes(batch: Batch) -> Outcomes:
    true, predicted = batch.references, batch.predictions
    outcomes = [true & predicted, ~true & predicted, true & ~predicted, ~true & ~predicted]
    by_label = np.stack([Sums.of(outcome, batch.weights).total for outcome in outcomes], axis=1)
    return Outcomes(by_label, Counts.of(tuple(outcome.sum(axis=1) for outcome in outcomes[:3]), batch.weights))


def accuracy(matches: Sums, *, normalize: bool = True) -> Result:
    return {"accuracy": float(matches.mean() if normalize else matches.total)}


def class_score(
    name: str,
    totals: Margins | Outcomes,
    *,
    labels: Any = None,
    pos_label: int = 1,
    average: str | None = "binary",
    zero_division: Any = "warn",
) -> Result:
    """Precision, recall or F1, by `name`."""
    if isinstance(totals, Margins):
        labels = totals.classes() if labels is None else columns.labels(labels, "labels")
        references, predictions, weights = totals.weighted_rows(labels)
    elif average == "samples" and labels is not None:
        raise UsageError("average='samples' takes no labels. Pick those columns before adding the rows.")
    else:
        references, predictions, weights = totals.weighted_rows(average)
    score = getattr(library(SKLEARN), f"{name}_score")(
        references,
        predictions,
        sample_weight=weights,
        labels=labels,
        pos_label=pos_label,
        average=average,
        zero_division=zero_division,
    )
    return {name: score if average is None else float(score)}


def matthews_correlation(pairs: Counts) -> Result:
    score = library(SKLEARN).matthews_corrcoef(*pairs.columns, sample_weight=pairs.weights)
    return {"matthews_correlation": float(score)}


def multilabel_matthews_correlation(outcomes: Outcomes, *, average: str | None = None) -> Result:
    if average not in (None, "macro"):
        raise UsageError(f"average must be None or 'macro', not {average!r}.")
    correlate = library(SKLEARN).matthews_corrcoef
    scores = [float(correlate(IS_TRUE, IS_PREDICTED, sample_weight=weights)) for weights in outcomes.by_label]
    return {"matthews_correlation": float(np.mean(scores)) if average else scores}


def cohen_kappa(pairs: Counts, *, labels: Any = None, weights: str | None = None) -> Result:
    kappa = library(SKLEARN).cohen_kappa_score
    return {"cohen_kappa": float(kappa(*pairs.columns, sample_weight=pairs.weights, labels=labels, weights=weights))}


def confusion_matrix(pairs: Counts, *, labels: Any = None, normalize: str | None = None) -> Result:
    matrix = library(SKLEARN).confusion_matrix
    return {"confusion_matrix": matrix(*pairs.columns, sample_weight=pairs.weights, labels=labels, normalize=normalize)}


def single_label(score: Any, tally: Tally = count_pairs) -> Recipe:
    return Recipe(score, columns.labels, columns.labels, tally, SKLEARN, takes_weights=True)


def multilabel(score: Any) -> Recipe:
    return Recipe(score, columns.label_sets, columns.label_sets, count_outcomes, SKLEARN, takes_weights=True)


RECIPES: Recipes = {
    "accuracy": {
        None: Recipe(accuracy, columns.labels, columns.labels, count_matches, takes_weights=True),
        "multilabel": Recipe(accuracy, columns.label_sets, columns.label_sets, count_matches, takes_weights=True),
    },
    **{
        name: {
            None: single_label(partial(class_score, name), count_margins),
            "multilabel": multilabel(partial(class_score, name)),
        }
        for name in ("precision", "recall", "f1")
    },
    "matthews_correlation": {
        None: single_label(matthews_correlation),
        "multilabel": multilabel(multilabel_matthews_correlation),
    },
    "cohen_kappa": {None: single_label(cohen_kappa)},
    "confusion_matrix": {None: single_label(confusion_matrix)},
}
