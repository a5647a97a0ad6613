import pytest

from loadstone.errors import DataError, UsageError
from loadstone.metrics import EpochMetric, combine, load_metric
from tests.support.metrics import assert_same, feed

ROWS = {"predictions": [0, 1, 1, 1], "references": [0, 1, 0, 1]}


def test_an_option_goes_to_the_metrics_that_have_it():
    metric = combine(["accuracy", "precision", "recall"])
    assert_same(feed(metric, **ROWS).compute(average="macro"), {"accuracy": 0.75, "precision": 5 / 6, "recall": 0.75})
    with pytest.raises(UsageError, match="no rows"):
        metric.compute()
    with pytest.raises(UsageError, match="no option 'avrage'"):
        metric.compute(**ROWS, avrage="macro")


def test_names_of_results():
    micro, macro = load_metric("f1", average="micro"), load_metric("f1", average="macro")
    assert list(combine([micro, macro, "accuracy"]).compute(**ROWS)) == ["f1_0_f1", "f1_1_f1", "accuracy"]
    assert list(combine({"micro": micro, "macro": macro}).compute(**ROWS)) == ["micro_f1", "macro_f1"]
    assert list(combine({"test": "accuracy"}, force_prefix=True).compute(**ROWS)) == ["test_accuracy"]
    assert combine(["wer", "cer"]).compute(predictions=["ab c"], references=["ab d"]) == {"wer": 0.5, "cer": 0.25}
    assert combine({"rows": EpochMetric(lambda ours, _: len(ours))}).compute(**ROWS) == {"rows": 4}


@pytest.mark.parametrize("nested", [False, True])
def test_scores_go_to_the_metrics_that_rank(nested):
    metric = combine([combine(["accuracy", "roc_auc"])] if nested else ["accuracy", "roc_auc"])
    assert metric.compute(**ROWS, prediction_scores=[0.1, 0.9, 0.6, 0.7]) == {"accuracy": 0.75, "roc_auc": 1.0}
    with pytest.raises(UsageError, match="not prediction_scores"):
        combine(["accuracy"]).compute(**ROWS, prediction_scores=[0.1, 0.9, 0.6, 0.7])


def test_an_error_in_one_metric_changes_none():
    metric = feed(combine(["mae", "f1"]), **ROWS)
    with pytest.raises(DataError, match="class numbers"):
        metric.add(prediction=0.5, reference=1)
    with pytest.raises(UsageError, match="average"):
        metric.compute(average="mean")
    assert metric.compute() == {"mae": 0.25, "f1": 0.8}


@pytest.mark.parametrize("evaluations", ["f1", [], [load_metric("mae")] * 2])
def test_bad_lists(evaluations):
    with pytest.raises(UsageError, match="combine takes"):
        combine(evaluations)
