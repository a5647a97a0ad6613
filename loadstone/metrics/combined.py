"""Several metrics over the same rows."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from loadstone.errors import UsageError
from loadstone.metrics.base import Inputs, Metric
from loadstone.metrics.catalog import load_metric


def combine(
    evaluations: Iterable[str | Metric] | Mapping[str, str | Metric],
    force_prefix: bool = False,
    *,
    distributed: bool = True,
) -> Metric:
    """One metric that feeds several and merges their results. An option goes to each metric that has it.

    A result that two metrics name alike is prefixed with the metric's name, or with its key if `evaluations` is a
    dict; with `force_prefix`, all are. With `distributed=False` all of them score only this process's rows.
    """
    if isinstance(evaluations, str | Metric):
        raise UsageError(f"combine takes a list or dict of metrics: combine([{evaluations!r}]).")
    given = evaluations.values() if isinstance(evaluations, Mapping) else evaluations
    metrics = [metric if isinstance(metric, Metric) else load_metric(metric) for metric in given]
    if not metrics or len(set(metrics)) < len(metrics):
        raise UsageError("combine takes one metric or more, and each object only once.")
    names = list(evaluations) if isinstance(evaluations, Mapping) else _numbered([metric.name for metric in metrics])
    return Combined(dict(zip(names, metrics, strict=True)), force_prefix, distributed)


def _numbered(names: list[str]) -> list[str]:
    return [f"{name}_{names[:at].count(name)}" if names.count(name) > 1 else name for at, name in enumerate(names)]


class Combined(Metric):
    def __init__(self, metrics: dict[str, Metric], force_prefix: bool, distributed: bool) -> None:
        self.name = "+".join(metrics)
        self.distributed = distributed
        self._metrics = metrics
        self._force_prefix = force_prefix
        self._options = sorted({option for metric in metrics.values() for option in metric._options})
        self._takes_scores = any(metric._takes_scores for metric in metrics.values())

    def reset(self) -> None:
        for metric in self._metrics.values():
            metric.reset()

    def _read(self, inputs: Inputs) -> list[Any]:
        return [metric._read(self._share(inputs, metric)) for metric in self._metrics.values()]

    def _keep(self, checked: list[Any]) -> None:
        for metric, batch in zip(self._metrics.values(), checked, strict=True):
            metric._keep(batch)

    def _evaluate(self, inputs: Inputs | None, options: dict[str, Any], local: bool) -> dict[str, Any]:
        results = {}
        for name, metric in self._metrics.items():
            # An option that no metric has goes to all, to be refused where every rank hears of it.
            foreign = set(self._options).difference(metric._options)
            its_options = {option: value for option, value in options.items() if option not in foreign}
            its_inputs = inputs and self._share(inputs, metric)
            results[name] = metric._evaluate(its_inputs, its_options, local or not self.distributed)
        return self._merge(results)

    def _share(self, inputs: Inputs, metric: Metric) -> Inputs:
        """Scores go to the metrics that rank, and predictions to the others."""
        if inputs.prediction_scores is None or not self._takes_scores:
            return inputs
        if not metric._takes_scores:
            return inputs._replace(prediction_scores=None)
        return inputs if isinstance(metric, Combined) else inputs._replace(predictions=None)

    def _merge(self, results: dict[str, Any]) -> dict[str, Any]:
        keyed = {name: result if isinstance(result, dict) else {name: result} for name, result in results.items()}
        uses = Counter(key for result in keyed.values() for key in result)
        merged = {}
        for name, result in keyed.items():
            for key, value in result.items():
                final = f"{name}_{key}" if self._force_prefix or uses[key] > 1 else key
                if final in merged:
                    raise UsageError(f"Two results would be called {final!r}. Name the metrics apart, in a dict.")
                merged[final] = value
        return merged
