"""`python -m benchmarks.viewer [ROWS]`: the pages of a large cached dataset, and a streamed preview, over HTTP."""

import lzma
import os
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import loadstone
from benchmarks.harness import duration
from tests.support.server import Server
from tests.support.viewer import Page, serving

PAGE_SECONDS, PREVIEW_SECONDS, POLL_SECONDS = 0.1, 2.0, 0.1
WORDS = pa.array([f"word{number}" for number in range(50_000)])
SPEC = f"""
name: large
version: 1.0.0
builder: parquet
files: {{train: large.parquet}}
features:
  text: string
  label: {{label: [{", ".join(f"class{number}" for number in range(77))}]}}
  score: float64
  ids: {{list: int32}}
"""


def main(rows: int = 10_000_000) -> None:
    with tempfile.TemporaryDirectory(prefix="loadstone-bench-") as name, Server(name) as mirror:
        folder = Path(name)
        os.environ.update(
            LOADSTONE_CACHE=f"{name}/cache", LOADSTONE_PATH=name, LOADSTONE_MIRROR=mirror.url(), LOADSTONE_OFFLINE="1"
        )
        write_cc100(folder)
        write_large(folder, rows)
        loadstone.load_dataset("large")
        time_pages(rows)


def time_pages(rows: int) -> None:
    print(
        "| page | first answer | rows in it | slowest answer | first rows | complete | target |",
        "|---" * 7 + "|",
        sep="\n",
    )
    with serving() as root:
        large = urljoin(root, "/datasets/large")
        visit(f"first visit, {rows:,} rows", large)
        visit("last page", f"{large}?page={rows}")
        visit("one row", f"{large}?row={rows // 2}", has_table=False)
        visit("search, a common word", f"{large}?q=word1")
        visit("search, a rare word", f"{large}?q=word49999")
        visit("filter by class", f"{large}?column=label&test=is&value=class7")
        visit("sort by a number", f"{large}?sort=score")
        visit("sort by text", f"{large}?sort=text")
        visit("a later page of that", f"{large}?sort=text&page={rows // 50}")
        visit("front page", root, has_table=False)
    with serving() as root:
        visit("cc100 preview, first visit", urljoin(root, "/datasets/cc100?config=af"), is_preview=True)


def visit(name: str, url: str, has_table: bool = True, is_preview: bool = False) -> None:
    """Ask until the page is complete, as its script does."""
    opener, start = build_opener(ProxyHandler({})), time.perf_counter()
    answers: list[tuple[float, float, Page]] = []
    while not answers or answers[-1][2].is_busy:
        time.sleep(POLL_SECONDS * bool(answers))
        asked = time.perf_counter()
        source = opener.open(url).read().decode()
        answers.append(((now := time.perf_counter()) - asked, now - start, Page(source)))
    _, complete, last = answers[-1]
    if 'class="message"' in last.source or (has_table and not last.rows):
        raise AssertionError(f"{name}: {last.text}")
    slowest = max(seconds for seconds, _, _ in answers)
    first_rows = next((since for _, since, page in answers if page.rows), complete)
    measured, limit, what = (first_rows, PREVIEW_SECONDS, "rows") if is_preview else (slowest, PAGE_SECONDS, "answers")
    target = f"{what} in {duration(limit)}" + " (missed)" * (measured > limit)
    shown = len(answers[0][2].rows) if has_table else ""
    cells = [name, duration(answers[0][0]), shown, *map(duration, (slowest, first_rows, complete)), target]
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def lists(values: pa.Array, length: int) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(0, len(values) + 1, length, np.int32), values)


def sentences(rng: np.random.Generator, count: int) -> pa.Array:
    return pc.binary_join(lists(WORDS.take(rng.integers(0, len(WORDS), count * 8)), 8), " ")


def write_large(folder: Path, rows: int) -> None:
    rng, count = np.random.default_rng(0), rows // 20

    def table() -> pa.Table:
        score = pa.array(rng.normal(size=count), mask=rng.random(count) < 0.01)
        ids = lists(pa.array(rng.integers(0, 30_000, count * 16, np.int32)), 16)
        return pa.table(
            {"text": sentences(rng, count), "label": rng.integers(0, 77, count), "score": score, "ids": ids}
        )

    with pq.ParquetWriter(folder / "large.parquet", table().schema, use_dictionary=False) as writer:
        for _ in range(20):
            writer.write_table(table())
    (folder / "large.yaml").write_text(SPEC)


def write_cc100(folder: Path) -> None:
    """A gigabyte, of which only the head is real: a preview that read on would fail."""
    (file := folder / "data.statmt.org/cc-100/af.txt.xz").parent.mkdir(parents=True)
    text = "\n".join(sentences(np.random.default_rng(1), 200_000).to_pylist())
    file.write_bytes(lzma.compress(text.encode(), preset=0)[:-100])
    os.truncate(file, 1 << 30)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
