"""Cold loads of plain text, from the files to the committed cache."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow.compute as pc

from benchmarks.harness import Case
from benchmarks.loading import SIZES, cold_load, long_text


def cases(folder: Path) -> Iterator[Case]:
    for label, size in SIZES.items():
        for lines, word in (("long lines", None), ("short lines", " an ")):
            path = folder / f"{lines}, {label}.txt"
            yield cold_load(path.stem, "text", path, partial(_write, size, "\n", word), target=2, polars=_lines)
            path.unlink(missing_ok=True)
    write = partial(_write, SIZES["200 MB"], "\n\n", " an ")
    yield cold_load("paragraphs, 200 MB", "text", folder / "paragraphs.txt", write, target=2, sample_by="paragraph")


def _write(size: int, between: str, broken_at: str | None, path: Path) -> None:
    texts = long_text(size)["text"]
    if broken_at:
        texts = pc.replace_substring(texts, broken_at, "\n")
    path.write_text(between.join(texts.to_pylist()), "utf-8")


def _lines(path: str) -> pl.LazyFrame:
    return pl.scan_lines(path)
