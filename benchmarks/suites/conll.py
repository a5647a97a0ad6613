"""Cold loads of CoNLL columns and CoNLL-U, from the files to the committed cache."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Case
from benchmarks.loading import cold_load, long_text

# CoNLL-2003's training file has 200,000 tokens, and OntoNotes about two million.
TOKENS = {"20,000 tokens": 20_000, "200,000 tokens": 200_000, "2,000,000 tokens": 2_000_000}
LINES = {
    "two tab fields": (["tokens", "ner_tags"], "{word}\t{tag}"),
    "four spaced fields": (["tokens", "pos_tags", "chunk_tags", "ner_tags"], "{word} NN B-NP {tag}"),
}
UNIVERSAL = ["ids", "tokens", "lemmas", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
WORD = "{number}\t{word}\t{word}\tNOUN\tNN\tNumber=Sing\t0\troot\t0:root\t_"


def cases(folder: Path) -> Iterator[Case]:
    for label, tokens in TOKENS.items():
        for shape, (names, line) in LINES.items():
            path = folder / f"{shape}, {label}.conll"
            yield cold_load(path.stem, "conll", path, partial(_write, tokens, line, ""), target=2, column_names=names)
            path.unlink(missing_ok=True)
        yield _universal(folder / f"CoNLL-U, {label}.conllu", tokens)


def _universal(path: Path, tokens: int) -> Case:
    """`datasets` has no reader for CoNLL-U, so it splits the ten fields and does nothing more."""
    write = partial(_write, tokens, WORD, "# sent_id = 1\n# text = A sentence.\n")
    case = cold_load(path.stem, "conllu", path, write, target=2)
    plain = cold_load(path.stem, "conll", path, write, target=2, column_names=UNIVERSAL, comment_prefix="#")
    case.runs = {"loadstone": case.runs["loadstone"], "datasets": plain.runs["datasets"]}
    case.summary = lambda dataset: [row["tokens"] for row in plain.summary(dataset)[1]]
    return case


def _write(tokens: int, line: str, comments: str, path: Path) -> None:
    random = np.random.default_rng(0)
    words = " ".join(long_text(10 * tokens)["text"].to_pylist()).split()[:tokens]
    tags = random.choice(["O", "B-PER", "I-PER", "B-LOC"], len(words), p=[0.85, 0.05, 0.05, 0.05]).tolist()
    with path.open("w", encoding="utf-8") as file:
        start = 0
        while start < len(words):
            sentence = slice(start, start := start + int(random.integers(3, 35)))
            pairs = enumerate(zip(words[sentence], tags[sentence], strict=True), 1)
            lines = (line.format(number=number, word=word, tag=tag) + "\n" for number, (word, tag) in pairs)
            file.write(comments + "".join(lines) + "\n")
