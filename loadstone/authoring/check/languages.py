"""Whether a side of a translation is in its language: by its letters, and then by py3langid's model."""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from loadstone.authoring.check.columns import Column
from loadstone.authoring.check.findings import EXAMPLES, Example, Finding
from loadstone.dataset.views.view import View
from loadstone.extras import require

SAMPLE_ROWS = 1000
SAMPLE_CHARACTERS = 500
WRONG_SHARE = 0.1
"""Names, titles and quotations stay untranslated, so a side is wrong only if more of its rows than this are."""
OWN_LETTERS = 0.2
"""The share of a text's letters that must be in the language's script."""
LETTERS_TO_TELL = {"script": 3, "language": 15}

# ISO 15924 has codes for mixtures and styles, which Unicode does not.
_SCRIPTS = {"Hans": ["Hani"], "Hant": ["Hani"], "Jpan": ["Hani", "Hira", "Kana"], "Kore": ["Hang", "Hani"]}

Judge = Callable[[str], str | None]
"""What a text is in, if that is not what it should be in."""


def side_findings(view: View, column: Column, code: str) -> Iterator[Finding]:
    """At most one finding, from a sample of the rows. A code that names no known language gives none."""
    rows = sorted(random.Random(0).sample(range(len(view)), min(len(view), SAMPLE_ROWS)))
    values = column.read(view.project(column.path[:1]).read(np.array(rows, np.int64))).to_pylist()
    texts = {row: text[:SAMPLE_CHARACTERS] for row, text in zip(rows, values, strict=True) if isinstance(text, str)}
    letters = {row: sum(map(str.isalpha, text)) for row, text in texts.items()}
    for kind, judge in _judges(code):
        verdicts = {row: judge(text) for row, text in texts.items() if letters[row] >= LETTERS_TO_TELL[kind]}
        wrong = {row: found for row, found in verdicts.items() if found}
        if len(wrong) > max(WRONG_SHARE * len(verdicts), len(verdicts) > 1):
            usual = Counter(wrong.values()).most_common(1)[0][0]
            shown = [row for row, found in wrong.items() if found == usual][:EXAMPLES]
            yield Finding(
                kind,
                f"The column {column.name!r} is in the wrong {kind} for {code!r} in {len(wrong):,} of "
                f"{len(verdicts):,} rows examined, mostly {usual}.",
                column=column.name,
                examples=[Example(row, column.shown(view, row)) for row in shown],
            )
            return


def _judges(code: str) -> Iterator[tuple[str, Judge]]:
    if (language := _language(code)) is None:
        return
    family = _family(language.language)
    likely = require("langcodes.data_dicts", "check").LIKELY_SUBTAGS
    usual = language.maximize().script if language.language in likely else None
    # The model knows a language only as it is usually written.
    is_modelled = family in map(_family, _model().nb_classes) and language.script in (None, usual)
    if script := language.script or usual:
        yield "script", partial(_other_script, script, family if is_modelled and not language.script else None)
    if is_modelled:
        yield "language", partial(_other_language, family)


def _language(code: str) -> Any:
    """The language of a code such as `de`, `pt_BR`, `eng_Latn` or `spa-ref2`."""
    langcodes = require("langcodes", "check")
    tags = filter(langcodes.tag_is_valid, (code, re.split("[-_]", code)[0]))
    language = next((langcodes.Language.get(tag).prefer_macrolanguage() for tag in tags), None)
    return language if language and language.language and code not in ("src", "ref", "tgt", "trg") else None


@cache
def _family(code: str) -> str:
    """One name for languages that a sentence seldom tells apart, such as Bosnian and Croatian."""
    language = _language(code)
    name = language.language if language else code
    return str(require("langcodes.data_dicts", "check").MACROLANGUAGES.get(name, name))


def _other_script(script: str, family: str | None, text: str) -> str | None:
    letters = "".join(filter(str.isalpha, text))
    others = _letters_of(script).sub("", letters)
    if len(others) <= (1 - OWN_LETTERS) * len(letters):
        return None
    # Serbian or Uzbek is right in either of its scripts, unless the code names one.
    if family and _family(_model().classify(text)[0]) == family:
        return None
    return Counter(unicodedata.name(letter, "unknown").split()[0] for letter in others).most_common(1)[0][0].title()


@cache
def _letters_of(script: str) -> Any:
    regex = require("regex", "check")
    try:
        return regex.compile("|".join(rf"\p{{Script={name}}}+" for name in _SCRIPTS.get(script, [script])))
    except regex.error:
        return regex.compile(".+")  # Unicode has no such script, so no letter can be held against it.


def _other_language(family: str, text: str) -> str | None:
    """Only where the model is sure of another language, and all but rules this one out."""
    best, chance = _model().classify(text)
    if chance < 0.5 or best == "zxx" or _family(best) == family:
        return None
    return repr(best) if sum(chance for code, chance in _model().rank(text) if _family(code) == family) < 0.05 else None


@cache
def _model() -> Any:
    langid = require("py3langid.langid", "check")
    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
