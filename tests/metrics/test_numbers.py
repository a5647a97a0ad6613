"""The metrics of classes, scores and numbers, against scikit-learn and SciPy on all the rows at once."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

from loadstone.errors import UsageError
from loadstone.metrics import load_metric, rounds
from tests.support.metrics import assert_same, feed

pytestmark = pytest.mark.filterwarnings("error")
ROWS = 200


@pytest.fixture(autouse=True)
def tally_often(monkeypatch):
    monkeypatch.setattr(rounds, "TALLY_AT", 500)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=["unweighted", "weighted"])
def weights(request, rng):
    return rng.integers(4, size=ROWS) / 3 if request.param == "weighted" else None


def ours(name, config, predictions, references, weights=None, /, **options):
    return feed(load_metric(name, config), predictions, references, sample_weight=weights).compute(**options)


@pytest.mark.parametrize("classes", [[0, 1], [0, 1, 2, 3, 4], [-100, 3, 70_000, 2**62]])
@pytest.mark.parametrize(
    ("name", "reference", "options"),
    [
        ("accuracy", sk.accuracy_score, {}),
        ("accuracy", sk.accuracy_score, {"normalize": False}),
        ("matthews_correlation", sk.matthews_corrcoef, {}),
        ("cohen_kappa", sk.cohen_kappa_score, {}),
        ("cohen_kappa", sk.cohen_kappa_score, {"weights": "quadratic"}),
        ("confusion_matrix", sk.confusion_matrix, {}),
        ("confusion_matrix", sk.confusion_matrix, {"normalize": "true", "labels": [3, 1, 9]}),
        ("f1", sk.f1_score, {"average": "macro"}),
    ],
)
def test_classes(rng, weights, classes, name, reference, options):
    predictions, references = rng.choice(classes, size=(2, ROWS))
    expected = reference(references, predictions, sample_weight=weights, **options)
    result = ours(name, None, predictions, references, weights, **options)
    assert_same(result, {name: expected})
    assert np.asarray(result[name]).dtype == np.asarray(expected).dtype


@pytest.mark.parametrize("name", ["precision", "recall", "f1"])
@pytest.mark.parametrize(
    ("config", "classes", "options"),
    [
        (None, 2, {}),
        (None, 2, {"pos_label": 0}),
        *[(None, 5, {"average": average}) for average in ("micro", "macro", "weighted", None)],
        (None, 5, {"average": "macro", "labels": [4, 1, 7, -1], "zero_division": 1}),
        (None, 5, {"average": "micro", "labels": [4, 1]}),
        (None, 150, {"average": "weighted", "zero_division": np.nan}),
        (None, 2, {"average": None, "labels": [1, 0, 2], "zero_division": 0}),
        (None, 1, {"zero_division": 1}),
        *[("multilabel", 2, {"average": average}) for average in ("micro", "macro", "weighted", None)],
        *[("multilabel", 2, {"average": "samples", "zero_division": value}) for value in (0, 1, np.nan)],
        ("multilabel", 2, {"average": "micro", "labels": [2, 0]}),
    ],
)
def test_every_average(rng, weights, name, config, classes, options):
    predictions, references = rng.integers(classes, size=(2, ROWS, 3) if config else (2, ROWS))
    expected = getattr(sk, f"{name}_score")(references, predictions, sample_weight=weights, **options)
    assert_same(ours(name, config, predictions, references, weights, **options), {name: expected})


@pytest.mark.parametrize(
    ("name", "options"),
    [("f1", {"average": "macro"}), ("matthews_correlation", {}), ("cohen_kappa", {}), ("confusion_matrix", {})],
)
def test_many_classes_with_few_mistakes_are_not_taken_for_regression(name, options):
    labels = np.arange(3000) % 30
    expected = np.eye(30) * 100 if name == "confusion_matrix" else 1
    assert_same(ours(name, None, labels, labels, **options), {name: expected})


def test_multilabel_accuracy_and_correlation(rng, weights):
    predictions, references = rng.integers(2, size=(2, ROWS, 3))
    rows = ("multilabel", predictions, references, weights)
    assert_same(ours("accuracy", *rows)["accuracy"], sk.accuracy_score(references, predictions, sample_weight=weights))
    each = [sk.matthews_corrcoef(references[:, at], predictions[:, at], sample_weight=weights) for at in range(3)]
    assert_same(ours("matthews_correlation", *rows), {"matthews_correlation": each})
    assert_same(ours("matthews_correlation", *rows, average="macro"), {"matthews_correlation": np.mean(each)})
    with pytest.raises(UsageError, match="takes no labels"):
        ours("f1", *rows, average="samples", labels=[0])


@pytest.mark.parametrize(
    ("name", "reference", "options"),
    [
        ("mse", sk.mean_squared_error, {}),
        ("mse", sk.root_mean_squared_error, {"squared": False}),
        ("mae", sk.mean_absolute_error, {}),
    ],
)
@pytest.mark.parametrize(
    ("config", "multioutput"),
    [(None, "uniform_average"), *[("multilist", way) for way in ("uniform_average", "raw_values", [1, 0, 3])]],
)
def test_errors(rng, weights, name, reference, options, config, multioutput):
    predictions, references = rng.normal(size=(2, ROWS, 3) if config else (2, ROWS))
    expected = reference(references, predictions, sample_weight=weights, multioutput=multioutput)
    result = ours(name, config, predictions, references, weights, multioutput=multioutput, **options)
    assert_same(result, {name: expected})


@pytest.mark.parametrize(("name", "pvalue"), [("pearsonr", "p-value"), ("spearmanr", "spearmanr_pvalue")])
def test_correlations(rng, name, pvalue):
    predictions, references = rng.normal(size=(2, ROWS)).round(1)
    expected = getattr(stats, name)(predictions, references)
    assert_same(ours(name, None, predictions, references), {name: expected.statistic})
    result = ours(name, None, predictions, references, return_pvalue=True)
    assert_same(result, {name: expected.statistic, pvalue: expected.pvalue})


@pytest.mark.parametrize(
    ("name", "config", "options"),
    [
        ("roc_auc", None, {}),
        ("roc_auc", None, {"max_fpr": 0.3}),
        ("roc_auc", "multiclass", {"multi_class": "ovr", "average": "weighted"}),
        ("roc_auc", "multilabel", {"average": None}),
        ("average_precision", None, {"pos_label": 0}),
        ("average_precision", "multiclass", {}),
        ("average_precision", "multilabel", {"average": "micro"}),
    ],
)
def test_areas(rng, weights, name, config, options):
    scores = rng.dirichlet(np.ones(3), ROWS) if config else rng.random(ROWS).round(1)
    references = rng.integers(3, size=ROWS) if config == "multiclass" else rng.integers(2, size=scores.shape)
    expected = getattr(sk, f"{name}_score")(references, scores, sample_weight=weights, **options)
    metric = feed(load_metric(name, config), None, references, prediction_scores=scores, sample_weight=weights)
    assert_same(metric.compute(**options), {name: expected})


@pytest.mark.parametrize(
    ("name", "keys"),
    [("roc_curve", ["fpr", "tpr", "thresholds"]), ("precision_recall_curve", ["precision", "recall", "thresholds"])],
)
def test_curves(rng, weights, name, keys):
    scores, references = rng.random(ROWS).round(2), rng.integers(2, size=ROWS)
    expected = getattr(sk, name)(references, scores, sample_weight=weights)
    assert_same(ours(name, None, scores, references, weights), dict(zip(keys, expected, strict=True)))


@pytest.mark.parametrize("classes", [[1, 2], [-1, 0], [-1, 1], [0, 5]])
def test_scores_of_classes_other_than_0_and_1(rng, classes):
    scores, references = rng.random(ROWS).round(1), rng.choice(classes, ROWS)
    assert_same(ours("roc_auc", None, scores, references), {"roc_auc": sk.roc_auc_score(references, scores)})


def test_glue(rng):
    predictions, references = rng.integers(2, size=(2, ROWS))
    accuracy = {"accuracy": sk.accuracy_score(references, predictions)}
    expected = {
        "cola": {"matthews_correlation": sk.matthews_corrcoef(references, predictions)},
        **{task: accuracy | {"f1": sk.f1_score(references, predictions)} for task in ("mrpc", "qqp")},
        **dict.fromkeys(["sst2", "mnli", "mnli_matched", "mnli_mismatched", "qnli", "rte", "wnli", "hans"], accuracy),
    }
    assert_same({task: ours("glue", task, predictions, references) for task in expected}, expected)
    pair = rng.random((2, ROWS))
    assert_same(
        ours("glue", "stsb", *pair), {"pearson": stats.pearsonr(*pair)[0], "spearmanr": stats.spearmanr(*pair)[0]}
    )
