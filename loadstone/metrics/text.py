"""Metrics of generated text."""

import re
import string
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import zip_longest
from statistics import fmean
from types import SimpleNamespace
from typing import Any

import numpy as np

from loadstone.errors import DataError, MissingExtraError, UsageError, some
from loadstone.metrics import columns
from loadstone.metrics.counts import Sums
from loadstone.metrics.recipe import Recipe, Recipes, Result, library
from loadstone.metrics.rounds import Batch

# sacrebleu's other tokenizers download a SentencePiece model.
BLEU_TOKENIZERS = ("13a", "intl", "char", "zh", "ja-mecab", "ko-mecab", "none")
BLEU_SMOOTHING = ("exp", "floor", "add-k", "none")
ROUGE = "rouge_score.rouge_scorer"
ROUGE_TYPES = ("rouge1", "rouge2", "rougeL", "rougeLsum")


def exact_match(
    rows: Batch,
    *,
    regexes_to_ignore: Sequence[str] | None = None,
    ignore_case: bool = False,
    ignore_punctuation: bool = False,
    ignore_numbers: bool = False,
) -> Result:
    try:
        patterns = [re.compile(regex) for regex in columns.rows(regexes_to_ignore or [], "regexes_to_ignore")]
    except re.error as error:
        raise UsageError(f"{error.pattern!r} in regexes_to_ignore is no regular expression: {error}.") from None
    dropped = str.maketrans(
        "", "", string.punctuation * bool(ignore_punctuation) + string.digits * bool(ignore_numbers)
    )

    def clean(text: str) -> str:
        for pattern in patterns:
            text = pattern.sub("", text)
        return (text.lower() if ignore_case else text).translate(dropped)

    pairs = zip(rows.predictions, rows.references, strict=True)
    return {"exact_match": fmean(clean(prediction) == clean(reference) for prediction, reference in pairs)}


def sacrebleu(
    rows: Batch,
    *,
    smooth_method: str = "exp",
    smooth_value: float | None = None,
    force: bool = False,
    lowercase: bool = False,
    tokenize: str | None = None,
    use_effective_order: bool = False,
) -> Result:
    if tokenize is not None and tokenize not in BLEU_TOKENIZERS:
        raise UsageError(f"tokenize must be one that needs no download ({some(BLEU_TOKENIZERS)}), not {tokenize!r}.")
    if smooth_method not in BLEU_SMOOTHING:
        raise UsageError(f"smooth_method must be one of {some(BLEU_SMOOTHING)}, not {smooth_method!r}.")
    try:
        scorer = library("sacrebleu").BLEU(
            lowercase, force, tokenize, smooth_method, smooth_value, effective_order=use_effective_order
        )
    except RuntimeError as error:  # MeCab is missing, and the message says how to install it.
        raise MissingExtraError(str(error).strip()) from None
    return _corpus_score(scorer, rows, ("score", "counts", "totals", "precisions", "bp", "sys_len", "ref_len"))


def chrf(
    rows: Batch,
    *,
    char_order: int = 6,
    word_order: int = 0,
    beta: int = 2,
    lowercase: bool = False,
    whitespace: bool = False,
    eps_smoothing: bool = False,
) -> Result:
    scorer = library("sacrebleu").CHRF(char_order, word_order, beta, lowercase, whitespace, eps_smoothing)
    return _corpus_score(scorer, rows, ("score", "char_order", "word_order", "beta"))


def _corpus_score(scorer: Any, rows: Batch, fields: tuple[str, ...]) -> Result:
    # sacrebleu takes all the first references, then all the second, with None where a row has no more.
    score = scorer.corpus_score(rows.predictions.tolist(), list(zip_longest(*rows.references)))
    return {field: getattr(score, field) for field in fields}


def rouge(
    rows: Batch,
    *,
    rouge_types: Sequence[str] | None = None,
    use_aggregator: bool = True,
    use_stemmer: bool = False,
    tokenizer: Callable[[str], list[str]] | None = None,
) -> Result:
    if tokenizer is None:
        _check_latin(rows)
        tokenizer = library("rouge_score.tokenizers").DefaultTokenizer(use_stemmer).tokenize
    elif use_stemmer:
        raise UsageError("use_stemmer applies only to the default tokenizer. Stem within your own.")
    kinds = columns.rows(rouge_types or ROUGE_TYPES, "rouge_types")
    scores: dict[str, list[float]] = {kind: [] for kind in kinds}
    for prediction, references in zip(rows.predictions, rows.references, strict=True):
        # The scorer asks for a text's tokens again for each reference, and for rougeLsum.
        scorer = library(ROUGE).RougeScorer(kinds, tokenizer=SimpleNamespace(tokenize=cache(tokenizer)))
        for kind, score in scorer.score_multi(references, prediction).items():
            scores[kind].append(float(score.fmeasure))
    return {kind: fmean(each) if use_aggregator else each for kind, each in scores.items()}


def _check_latin(rows: Batch) -> None:
    """The default tokenizer keeps only a-z and 0-9, so it would score two equal Russian texts as 0."""
    letters = "".join(filter(str.isalpha, "".join(references[0] for references in rows.references)))
    if 2 * len(letters.encode("ascii", "ignore")) < len(letters):
        raise DataError(
            "ROUGE's default tokenizer reads only the letters a to z, and would drop most of these references. "
            "Give a tokenizer, such as tokenizer=str.split, or tokenizer=list for text without spaces."
        )


def count_edits(align: str, batch: Batch) -> Sums:
    """The edits that jiwer's function `align` finds, weighed against the length of the references."""
    found = getattr(library("jiwer"), align)(batch.references.tolist(), batch.predictions.tolist())
    wrong = found.substitutions + found.deletions
    return Sums(np.asarray(wrong + found.insertions), wrong + found.hits)


def error_rate(edits: Sums, *, concatenate_texts: bool = False) -> float:
    if concatenate_texts:
        raise UsageError(
            "Each row is aligned as it is added. In place of concatenate_texts, join the texts in one row."
        )
    return float(edits.total / max(edits.weight, 1))


RECIPES: Recipes = {
    "exact_match": {None: Recipe(exact_match, columns.texts, columns.texts)},
    "sacrebleu": {None: Recipe(sacrebleu, columns.texts, columns.alternatives, needs="sacrebleu")},
    "chrf": {None: Recipe(chrf, columns.texts, columns.alternatives, needs="sacrebleu")},
    "rouge": {None: Recipe(rouge, columns.texts, columns.alternatives, needs=ROUGE)},
    "wer": {None: Recipe(error_rate, columns.texts, columns.texts, partial(count_edits, "process_words"), "jiwer")},
    "cer": {
        None: Recipe(error_rate, columns.texts, columns.texts, partial(count_edits, "process_characters"), "jiwer")
    },
}
