"""Entities in tagged sequences, scored by seqeval."""

from typing import Any

from loadstone.errors import DataError, UsageError, some, suggest
from loadstone.metrics import columns
from loadstone.metrics.recipe import Recipe, Recipes, Result, library
from loadstone.metrics.rounds import Batch

SEQEVAL = "seqeval.metrics"

# The marks that each scheme's tags may carry.
SCHEMES = {"IOB1": "IOB", "IOB2": "IOB", "IOE1": "IOE", "IOE2": "IOE", "IOBES": "IOBES", "BILOU": "BILOU"}


def seqeval(
    rows: Batch,
    *,
    suffix: bool = False,
    scheme: str | None = None,
    mode: str | None = None,
    zero_division: Any = "warn",
) -> Result:
    if mode not in (None, "strict"):
        raise UsageError(f"mode must be None or 'strict', not {mode!r}.")
    if scheme is not None and scheme not in SCHEMES:
        raise UsageError(f"There is no scheme {scheme!r}. {suggest(str(scheme), SCHEMES)}")
    if scheme == "BILOU" and mode is None:
        raise UsageError("The scheme 'BILOU' needs mode='strict'.")
    _check_tags(rows, suffix, SCHEMES[scheme] if scheme else "IOBESLU" if mode else "IOBES")
    references, predictions = ([list(tags) for tags in column] for column in (rows.references, rows.predictions))
    report = library(SEQEVAL).classification_report(
        references,
        predictions,
        suffix=suffix,
        scheme=scheme and getattr(library("seqeval.scheme"), scheme),
        mode=mode,
        zero_division=zero_division,
        output_dict=True,
    )
    overall = _scores(report.pop("micro avg"))
    del report["macro avg"], report["weighted avg"]
    return {
        **{entity: _scores(line) | {"number": int(line["support"])} for entity, line in report.items()},
        **{f"overall_{name}": score for name, score in overall.items()},
        "overall_accuracy": library(SEQEVAL).accuracy_score(references, predictions),
    }


def _scores(line: dict[str, Any]) -> Result:
    return {"precision": float(line["precision"]), "recall": float(line["recall"]), "f1": float(line["f1-score"])}


def _check_tags(rows: Batch, suffix: bool, marks: str) -> None:
    for row, (predicted, true) in enumerate(zip(rows.predictions, rows.references, strict=True)):
        if len(predicted) != len(true):
            raise DataError(f"Row {row} has {len(predicted)} predicted tags but {len(true)} reference tags.")
    tags = set().union(*rows.references)
    if not tags:
        raise DataError("There are no tags to score: every row is empty.")
    # seqeval would score these as entities of a mangled type: "NOUN" as "OUN".
    if odd := sorted(tag for tag in tags if tag.split("-")[-1 if suffix else 0] not in set(marks)):
        raise DataError(
            f"The reference tags {some(odd)} do not {'end' if suffix else 'start'} with one of {some(marks)}. "
            "Check suffix and scheme (BILOU tags need mode='strict'), or use accuracy for tags that mark no spans."
        )


RECIPES: Recipes = {"seqeval": {None: Recipe(seqeval, columns.text_lists, columns.text_lists, needs=SEQEVAL)}}
