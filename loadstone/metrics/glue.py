"""The metrics that GLUE reports for each of its tasks."""

from loadstone.metrics import classification, regression
from loadstone.metrics.counts import Sums
from loadstone.metrics.recipe import Recipes, Result
from loadstone.metrics.rounds import Batch

ACCURACY_TASKS = ("sst2", "mnli", "mnli_matched", "mnli_mismatched", "qnli", "rte", "wnli", "hans")


def accuracy_and_f1(margins: classification.Margins) -> Result:
    matches = Sums.of(margins.true.columns[1], margins.true.weights)
    return classification.accuracy(matches) | classification.class_score("f1", margins)


def correlations(rows: Batch) -> Result:
    return {"pearson": regression.pearsonr(rows)["pearsonr"]} | regression.spearmanr(rows)


RECIPES: Recipes = {
    "glue": {
        "cola": classification.single_label(classification.matthews_correlation),
        **dict.fromkeys(("mrpc", "qqp"), classification.single_label(accuracy_and_f1, classification.count_margins)),
        "stsb": regression.correlation(correlations),
        **dict.fromkeys(ACCURACY_TASKS, classification.RECIPES["accuracy"][None]),
    }
}
