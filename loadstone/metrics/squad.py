"""Extractive question answering, scored by the rules of SQuAD 1.1 and 2.0."""

import re
import string
from collections import Counter
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from loadstone.errors import DataError, brief, some
from loadstone.metrics import columns
from loadstone.metrics.nesting import Array
from loadstone.metrics.recipe import Recipe, Recipes, Result
from loadstone.metrics.rounds import Batch

NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
ARTICLE = re.compile(r"\b(?:an?|the)\b")


class Guess(NamedTuple):
    id: str
    text: str
    no_answer_probability: float


class Question(NamedTuple):
    id: str
    answers: tuple[str, ...]


def guesses(values: Any, name: str) -> Array:
    return columns.objects([_guess(row, name, 0.0) for row in columns.rows(values, name)])


def guesses_with_doubt(values: Any, name: str) -> Array:
    rows = columns.rows(values, name)
    doubts = columns.numbers([_field(row, "no_answer_probability", name) for row in rows], "no_answer_probability")
    return columns.objects([_guess(row, name, doubt) for row, doubt in zip(rows, doubts.tolist(), strict=True)])


def questions(values: Any, name: str) -> Array:
    return columns.objects([_question(row, name) for row in columns.rows(values, name)])


def _guess(row: Any, name: str, doubt: float) -> Guess:
    return Guess(_id(row, name), columns.text(_field(row, "prediction_text", name), "prediction_text"), doubt)


def _question(row: Any, name: str) -> Question:
    answers = _field(row, "answers", name)
    # Datasets hold a dict of lists, and SQuAD's own files a list of dicts.
    if isinstance(answers, list):
        answers = {"text": [_field(answer, "text", "answers") for answer in answers]}
    return Question(_id(row, name), columns.strings(_field(answers, "text", "answers"), "answers['text']"))


def _id(row: Any, name: str) -> str:
    value = _field(row, "id", name)
    return str(value.item() if hasattr(value, "item") else value)


def _field(row: Any, key: str, name: str) -> Any:
    try:
        return row[key]
    except LookupError, TypeError:
        raise DataError(f"Each of the {name} must be a dict with {key!r}, not {brief(row)}.") from None


def squad(rows: Batch) -> Result:
    exact, f1 = [], []
    for guess, question in _by_question(rows):
        if not question.answers:
            raise DataError(f"Question {question.id!r} has no answer. Use squad_v2 for such questions.")
        words, answers = _words(guess.text), [_words(answer) for answer in question.answers]
        exact.append(words in answers)
        f1.append(max(_overlap(words, answer) for answer in answers))
    return {"exact_match": 100 * fmean(exact), "f1": 100 * fmean(f1)}


def squad_v2(rows: Batch, *, no_answer_threshold: float = 1.0) -> Result:
    pairs = _by_question(rows)
    answerable = np.array([bool(question.answers) for _, question in pairs])
    doubts = np.array([guess.no_answer_probability for guess, _ in pairs])
    exact, f1 = np.array([_score_v2(*pair) for pair in pairs]).T
    scores = {"exact": exact, "f1": f1}
    abstains = doubts > no_answer_threshold
    result: Result = {}
    for prefix, group in (("", np.ones_like(answerable)), ("HasAns_", answerable), ("NoAns_", ~answerable)):
        if group.any():
            for name, score in scores.items():
                result[prefix + name] = 100 * fmean(np.where(abstains, ~answerable, score)[group])
            result[f"{prefix}total"] = int(group.sum())
    answered = np.array([bool(guess.text) for guess, _ in pairs])
    for name, score in scores.items():
        gains = np.where(answerable, score, -1.0 * answered)
        gain, threshold = _best_threshold(doubts, gains)
        result[f"best_{name}"] = 100 * (int((~answerable).sum()) + gain) / len(pairs)
        result[f"best_{name}_thresh"] = threshold
    return result


def _score_v2(guess: Guess, question: Question) -> tuple[float, float]:
    words = _words(guess.text)
    answers = [answer for answer in map(_words, question.answers) if answer]
    if not answers:
        return not words, not words
    return float(words in answers), max(_overlap(words, answer) for answer in answers)


def _best_threshold(doubts: Array, gains: Array) -> tuple[float, float]:
    """The most that answering up to some doubt gains over never answering, and that doubt.

    No threshold parts questions of equal doubt, so they go together, and the order of the rows does not matter.
    """
    thresholds, places = np.unique(doubts, return_inverse=True)
    totals = np.bincount(places, gains).cumsum()
    best = totals.argmax()
    return (float(totals[best]), float(thresholds[best])) if totals[best] > 0 else (0.0, 0.0)


def _by_question(rows: Batch) -> list[tuple[Guess, Question]]:
    """Each question once, with its prediction, in the order of their ids."""
    asked: dict[str, Question] = {}
    for question in rows.references:
        if asked.setdefault(question.id, question) != question:
            raise DataError(f"Two references have the id {question.id!r} but different answers.")
    guessed = {guess.id: guess for guess in reversed(rows.predictions)}
    if unmatched := asked.keys() ^ guessed.keys():
        raise DataError(f"These ids lack either a prediction or a reference: {some(sorted(unmatched))}.")
    return [(guessed[key], asked[key]) for key in sorted(asked)]


def _words(answer: str) -> list[str]:
    return ARTICLE.sub(" ", answer.lower().translate(NO_PUNCTUATION)).split()


def _overlap(words: list[str], answer: list[str]) -> float:
    """The F1 of two bags of words."""
    shared = (Counter(words) & Counter(answer)).total()
    return 2 * shared / (len(words) + len(answer)) if shared else 0.0


RECIPES: Recipes = {
    "squad": {None: Recipe(squad, guesses, questions)},
    "squad_v2": {None: Recipe(squad_v2, guesses_with_doubt, questions)},
}
