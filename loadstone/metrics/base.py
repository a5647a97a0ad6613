"""The four methods that every metric has, and the round of rows behind them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from loadstone.errors import DataError, UsageError, suggest
from loadstone.metrics import columns
from loadstone.metrics.ranks import across_ranks
from loadstone.metrics.rounds import Batch, Layout, Round, Tally, merge


class Inputs(NamedTuple):
    """A batch as the caller gave it."""

    predictions: Any
    references: Any
    prediction_scores: Any
    sample_weight: Any
    ids: Any


class OneRow(list[Any]):
    """A value from `add`, as a batch of one."""


class Metric(ABC):
    """Takes rows a batch at a time, and scores all that came since the last `compute`."""

    name: str
    _options: Collection[str] = ()
    _takes_scores = False

    def add_batch(
        self,
        *,
        predictions: Any = None,
        references: Any = None,
        prediction_scores: Any = None,
        sample_weight: Any = None,
        ids: Any = None,
    ) -> None:
        """Add rows: lists, arrays or tensors, which are copied. Rows that share an id in `ids` count once."""
        self._keep(self._read(Inputs(predictions, references, prediction_scores, sample_weight, ids)))

    def add(self, *, prediction: Any = None, reference: Any = None, **inputs: Any) -> None:
        """Add one row. The arguments of `add_batch` work too, each with that row's value."""
        for name, value in (("predictions", prediction), ("references", reference)):
            if value is not None and inputs.setdefault(name, value) is not value:
                raise UsageError(f"Give {name[:-1]} or {name}, not both.")
        self.add_batch(**{name: OneRow([value]) for name, value in inputs.items() if value is not None})

    def compute(
        self,
        *,
        predictions: Any = None,
        references: Any = None,
        prediction_scores: Any = None,
        sample_weight: Any = None,
        ids: Any = None,
        **options: Any,
    ) -> Any:
        """Score the round's rows, with any given here, and start a new round. After an error the round is unchanged.

        Under torch.distributed, every rank must call this, and gets the result for the rows of all ranks.
        """
        inputs = Inputs(predictions, references, prediction_scores, sample_weight, ids)
        result = self._evaluate(inputs if any(value is not None for value in inputs) else None, options, local=False)
        self.reset()
        return result

    @abstractmethod
    def reset(self) -> None:
        """Drop the round's rows."""

    @abstractmethod
    def _read(self, inputs: Inputs) -> Any:
        """Check and copy a batch, changing nothing."""

    @abstractmethod
    def _keep(self, checked: Any) -> None:
        """Add what `_read` returned to the round."""

    @abstractmethod
    def _evaluate(self, inputs: Inputs | None, options: dict[str, Any], local: bool) -> Any:
        """The result for the round and `inputs`, changing nothing."""

    def _check_options(self, options: Iterable[str]) -> None:
        for option in options:
            if option not in self._options:
                is_input = option in ("labels", "targets", "y_true", "preds", "y_pred")
                hint = "Give predictions= and references=." if is_input else suggest(option, self._options)
                raise UsageError(f"{self.name} has no option {option!r}. {hint}")

    def __repr__(self) -> str:
        return f"<metric {self.name}>"


class SingleMetric(Metric):
    """A metric with a round of its own."""

    _takes_weights = False

    def __init__(self, name: str, tally: Tally | None, distributed: bool) -> None:
        self.name = name
        self.distributed = distributed
        self._round = Round(tally)

    def reset(self) -> None:
        self._round = Round(self._round.tally)

    @abstractmethod
    def _read_pair(self, predictions: Any, references: Any) -> tuple[Any, Any, int, Any]:
        """Copies of both, their number of rows, and the shape of a row."""

    @abstractmethod
    def _score(self, data: Any, options: dict[str, Any]) -> Any:
        """The result for a whole round's batch or totals."""

    def _read(self, inputs: Inputs) -> tuple[Batch, Layout] | None:
        predictions, references, scores, weights, ids = inputs
        if scores is not None:
            if not self._takes_scores:
                raise UsageError(f"{self.name} takes predictions, not prediction_scores.")
            if predictions is not None:
                raise UsageError(f"Give {self.name} prediction_scores or predictions, not both.")
            predictions = scores
        if predictions is None or references is None:
            hint = "" if weights is None and ids is None else " Give sample_weight and ids along with their rows."
            raise UsageError(f"{self.name} needs both predictions and references.{hint}")
        predictions, references, length, row_shape = self._read_pair(predictions, references)
        if weights is not None:
            if not self._takes_weights:
                raise UsageError(f"{self.name} takes no sample_weight.")
            weights = columns.weights(weights, "sample_weight")
            check_length(length, len(weights), "sample_weight")
        if ids is not None:
            ids = columns.row_ids(ids, "ids")
            check_length(length, len(ids), "ids")
        if not length:
            return None
        id_kind = None if ids is None else "string" if ids.dtype == object else "integer"
        layout = Layout(row_shape, weights is not None, id_kind)
        self._round.check(layout)
        return Batch(predictions, references, weights, ids), layout

    def _keep(self, checked: tuple[Batch, Layout] | None) -> None:
        if checked:
            self._round.add(*checked)

    def _evaluate(self, inputs: Inputs | None, options: dict[str, Any], local: bool) -> Any:
        def prepare() -> tuple[str, Round]:
            self._check_options(options)
            ours = self._round.copy()
            if inputs and (checked := self._read(inputs)):
                ours.add(*checked)
            ours.pack()
            return self.name, ours

        def finish(parts: list[tuple[str, Round]]) -> Any:
            names, rounds = zip(*parts, strict=True)
            if len(set(names)) > 1:
                raise UsageError(f"The ranks are computing different metrics: {names}. Compute them in one order.")
            return self._score(merge(rounds), options)

        return finish([prepare()]) if local or not self.distributed else across_ranks(prepare, finish)


def check_length(predictions: int, others: int, name: str) -> None:
    if predictions != others:
        raise DataError(f"The batch has {predictions} predictions but {others} {name}. Give one of each for every row.")
