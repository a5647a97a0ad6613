"""Read CoNLL-U: ten fields for each word, under comments that give the sentence's id and text."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.builders.base import Chunk
from loadstone.builders.conll.fields import Fields, by_sentence
from loadstone.builders.runs import Runs, runs_of
from loadstone.builders.text_units import lines
from loadstone.features.buffers import as_arrow, is_true
from loadstone.features.texts import is_in, matches, nulled
from loadstone.fetch.file import File
from loadstone.threads import ordered_map

_ALWAYS_TEXT = ("ids", "tokens", "lemmas", "upos")
"""In the other fields, an underscore means no value."""


def read_universal(file: File, names: Sequence[str], all_lines: bool, encoding: str | None) -> Iterator[Chunk]:
    """`names` are those of the ten fields."""

    def convert(runs: Runs) -> Chunk:
        is_comment = is_true(pc.starts_with(runs.lines, "#"))
        tokens = runs.where(~is_comment)
        fields = Fields(file, tokens, "\t")
        fields.refuse(fields.counts != len(names), "where CoNLL-U has 10, with tabs between them and _ in empty ones.")
        is_word = _words(fields)
        fields.refuse(_restarts(fields, tokens), "and starts a sentence. Put a blank line between sentences.")
        columns = {name: _column(fields, at, name) for at, name in enumerate(names) if at or all_lines}
        if not (all_lines or is_word.all()):
            tokens = tokens.where(is_word)
            columns = {name: column.filter(as_arrow(is_word)) for name, column in columns.items()}
        comments, sentences = runs.where(is_comment), tokens.records[tokens.offsets()[:-1]]
        about = {"idx": _noted(comments, "sent_id", sentences), "text": _noted(comments, "text", sentences)}
        return Chunk(pa.table(about | by_sentence(tokens, columns)), file, tokens.locator())

    blocks = runs_of(file, lines(file, encoding, keep_ends=False))
    return ordered_map(convert, (runs for runs in blocks if len(runs.lines)))


def _words(fields: Fields) -> np.ndarray:
    """Which lines are words, rather than multiword tokens (3-4) or empty nodes (8.1)."""
    ids = fields.at(0)
    is_word = is_true(pc.ascii_is_decimal(ids))
    unknown = ~is_word
    unknown[~is_word] = ~matches(ids.filter(as_arrow(~is_word)), r"\d+[-.]\d+")
    fields.refuse(unknown, "and the first is no ID such as 3, 3-4 or 3.1.")
    return is_word


def _restarts(fields: Fields, tokens: Runs) -> np.ndarray:
    """Which lines are a second word 1 in their sentence, as where files were joined without a blank line."""
    firsts = np.flatnonzero(is_in(fields.at(0), ["1"]))
    restarts = np.zeros(len(tokens.records), bool)
    restarts[firsts[1:]] = np.diff(tokens.records[firsts]) == 0
    return restarts


def _column(fields: Fields, position: int, name: str) -> pa.Array:
    column = fields.at(position)
    return column if name in _ALWAYS_TEXT else nulled(column, is_in(column, ["_"]))


def _noted(comments: Runs, key: str, sentences: np.ndarray) -> pa.Array:
    """The value of each sentence's first `# key = value`, or null."""
    start = rf"^#[\t\pZ]*{key}[\t\pZ]*="
    found = comments.where(is_true(pc.match_substring_regex(comments.lines, start)))
    values = pc.utf8_trim_whitespace(pc.replace_substring_regex(found.lines, start, ""))
    return values.take(as_arrow(np.searchsorted(found.records, sentences), np.isin(sentences, found.records)))
