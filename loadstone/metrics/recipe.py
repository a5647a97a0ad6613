"""The shape that every built-in metric has."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from loadstone.errors import DataError, LoadstoneError, UsageError
from loadstone.extras import require
from loadstone.metrics.base import SingleMetric, check_length
from loadstone.metrics.columns import Reader
from loadstone.metrics.rounds import Tally

Result = dict[str, Any]


@dataclass(frozen=True)
class Recipe:
    score: Callable[..., Any]
    """Takes a round's totals, or its rows if there is no `tally`. Its keyword-only parameters are the options."""
    predictions: Reader
    references: Reader
    tally: Tally | None = None
    needs: str | None = None
    """A module to import on loading, so that its absence is known before an epoch is spent."""
    takes_weights: bool = False
    takes_scores: bool = False


Recipes = dict[str, dict[str | None, Recipe]]
"""By metric, then by config."""


def library(module: str) -> Any:
    return require(module, "metrics")


class RecipeMetric(SingleMetric):
    def __init__(self, name: str, recipe: Recipe, defaults: dict[str, Any], distributed: bool) -> None:
        super().__init__(name, recipe.tally, distributed)
        self._recipe = recipe
        self._defaults = defaults
        self._takes_weights = recipe.takes_weights
        self._takes_scores = recipe.takes_scores
        parameters = inspect.signature(recipe.score).parameters.values()
        self._options = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
        self._check_options(defaults)
        if recipe.needs:
            library(recipe.needs)

    def _read_pair(self, predictions: Any, references: Any) -> tuple[Any, Any, int, Any]:
        predictions = self._recipe.predictions(predictions, "predictions")
        references = self._recipe.references(references, "references")
        shape = predictions.shape
        if shape != references.shape:
            check_length(shape[0], len(references), "references")
            if shape[0] and references.ndim > 1:
                raise DataError(f"predictions have the shape {shape} but references have {references.shape}.")
        return predictions, references, shape[0], shape[1:]

    def _score(self, data: Any, options: dict[str, Any]) -> Any:
        try:
            return self._recipe.score(data, **self._defaults | options)
        except LoadstoneError:
            raise
        except (TypeError, ValueError) as error:  # How the reference libraries refuse an option.
            raise UsageError(f"{self.name}: {error}") from error
