"""The built-in metrics, by name."""

from typing import Any

from loadstone.errors import UsageError, some, suggest
from loadstone.metrics import classification, glue, ranking, regression, squad, tagging, text
from loadstone.metrics.base import Metric
from loadstone.metrics.recipe import RecipeMetric, Recipes

RECIPES: Recipes = {
    name: configs
    for family in (classification, glue, ranking, regression, squad, tagging, text)
    for name, configs in family.RECIPES.items()
}
# Options of `evaluate.load` that only place its files, of which there are none here.
_ABOUT_FILES = ("cache_dir", "experiment_id", "keep_in_memory")


def list_metrics() -> list[str]:
    """The names that `load_metric` knows."""
    return sorted(RECIPES)


def load_metric(
    name: str, config: str | None = None, *, config_name: str | None = None, distributed: bool = True, **options: Any
) -> Metric:
    """A built-in metric, such as `load_metric("f1", average="macro")` or `load_metric("glue", "mrpc")`.

    `config_name` is another name for `config`. `options` are defaults for `compute`. With `distributed=False` the
    metric scores only this process's rows, even under torch.distributed.
    """
    if not isinstance(name, str) or name not in RECIPES:
        raise UsageError(f"There is no metric {name!r}. {suggest(str(name), list_metrics())}")
    if config and config_name:
        raise UsageError("Give config or config_name, not both.")
    config = config or config_name
    configs = RECIPES[name]
    recipe = configs.get(None if config == "default" else config)
    if recipe is None:
        problem = "needs a config" if config is None else f"has no config {config!r}"
        choices = some(filter(None, configs), limit=len(configs))
        raise UsageError(f"{name} {problem}. {f'Choose from {choices}.' if choices else 'Leave it out.'}")
    options = {option: value for option, value in options.items() if option not in _ABOUT_FILES}
    return RecipeMetric(name, recipe, options, distributed)
