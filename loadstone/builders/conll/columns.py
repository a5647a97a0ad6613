"""Read a file of CoNLL columns. Its first token's line tells what the options leave open."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from loadstone.builders.base import Chunk
from loadstone.builders.conll.fields import SPACES, Fields, by_sentence
from loadstone.builders.runs import Runs, runs_of
from loadstone.builders.text_units import lines
from loadstone.errors import some
from loadstone.features.buffers import is_true
from loadstone.fetch.file import File
from loadstone.threads import ordered_map


def read_columns(file: File, names: list[str], options: Mapping[str, Any]) -> Iterator[Chunk]:
    blocks = (_tokens(runs, options) for runs in runs_of(file, lines(file, options.get("encoding"), keep_ends=False)))
    filled = (runs for runs in blocks if len(runs.lines))
    if (first := next(filled, None)) is None:
        return
    line = first.lines[0].as_py().strip()
    delimiter = options.get("delimiter") or ("\t" if "\t" in line else SPACES)
    names = names or _usual_names(int(Fields(file, first._replace(lines=first.lines[:1]), delimiter).counts[0]))
    default = options.get("default_tag")
    problem = (
        f"not the {len(names)} of {some(names)}. Check column_names= and delimiter=. "
        "Set comment_prefix= if it is a comment, or default_tag= if lines may lack their tags."
    )

    def convert(runs: Runs) -> Chunk:
        fields = Fields(file, runs, delimiter)
        fields.refuse(fields.counts != len(names) if default is None else fields.counts > len(names), problem)
        columns = {name: fields.at(position) for position, name in enumerate(names)}
        if default is not None:
            columns = {name: column.fill_null(default) for name, column in columns.items()}
        return Chunk(pa.table(by_sentence(runs, columns)), file, runs.locator())

    yield from ordered_map(convert, chain([first], filled))


def _tokens(runs: Runs, options: Mapping[str, Any]) -> Runs:
    """Without comments and the marks between documents. Such a mark also ends a sentence."""
    if prefix := options.get("comment_prefix"):
        runs = runs.where(~is_true(pc.starts_with(runs.lines, prefix)))
    if options.get("skip_docstart", True) and (marks := is_true(pc.starts_with(runs.lines, "-DOCSTART-"))).any():
        runs = runs._replace(records=runs.records + marks.cumsum()).where(~marks)
    return runs


def _usual_names(count: int) -> list[str]:
    """Four fields are those of CoNLL-2003."""
    if count == 4:
        return ["tokens", "pos_tags", "chunk_tags", "ner_tags"]
    return ["tokens", "tags"] if count == 2 else ["tokens", *(f"tags_{number}" for number in range(1, count))]
