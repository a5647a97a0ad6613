"""Metrics of predicted numbers."""

from typing import Any

import numpy as np

from loadstone.errors import UsageError
from loadstone.metrics import columns
from loadstone.metrics.counts import Sums
from loadstone.metrics.nesting import Array
from loadstone.metrics.recipe import Recipe, Recipes, Result, library
from loadstone.metrics.rounds import Batch, Tally

STATS = "scipy.stats"


def sum_squared_errors(batch: Batch) -> Sums:
    return Sums.of(np.square(batch.predictions - batch.references), batch.weights)


def sum_absolute_errors(batch: Batch) -> Sums:
    return Sums.of(np.abs(batch.predictions - batch.references), batch.weights)


def mse(errors: Sums, *, multioutput: Any = "uniform_average", squared: bool = True) -> Result:
    return {"mse": _over_outputs(errors.mean() if squared else np.sqrt(errors.mean()), multioutput)}


def mae(errors: Sums, *, multioutput: Any = "uniform_average") -> Result:
    return {"mae": _over_outputs(errors.mean(), multioutput)}


def _over_outputs(errors: Array, multioutput: Any) -> float | Array:
    errors = np.atleast_1d(errors)
    if not isinstance(multioutput, str):
        weights = columns.weights(multioutput, "multioutput")
        if len(weights) != len(errors) or not weights.any():
            raise UsageError(f"multioutput needs a weight for each of the {len(errors)} outputs, not all of them zero.")
        return float(np.average(errors, weights=weights))
    if multioutput not in ("raw_values", "uniform_average"):
        raise UsageError(f"multioutput must be 'raw_values', 'uniform_average' or weights, not {multioutput!r}.")
    return errors if multioutput == "raw_values" else float(errors.mean())


def pearsonr(rows: Batch, *, return_pvalue: bool = False) -> Result:
    score, pvalue = map(float, library(STATS).pearsonr(rows.references, rows.predictions))
    return {"pearsonr": score, "p-value": pvalue} if return_pvalue else {"pearsonr": score}


def spearmanr(rows: Batch, *, return_pvalue: bool = False) -> Result:
    score, pvalue = map(float, library(STATS).spearmanr(rows.references, rows.predictions))
    return {"spearmanr": score, "spearmanr_pvalue": pvalue} if return_pvalue else {"spearmanr": score}


def mean_error(score: Any, tally: Tally) -> dict[str | None, Recipe]:
    return {
        None: Recipe(score, columns.numbers, columns.numbers, tally, takes_weights=True),
        "multilist": Recipe(score, columns.number_lists, columns.number_lists, tally, takes_weights=True),
    }


def correlation(score: Any) -> Recipe:
    return Recipe(score, columns.numbers, columns.numbers, needs=STATS)


RECIPES: Recipes = {
    "mse": mean_error(mse, sum_squared_errors),
    "mae": mean_error(mae, sum_absolute_errors),
    "pearsonr": {None: correlation(pearsonr)},
    "spearmanr": {None: correlation(spearmanr)},
}
