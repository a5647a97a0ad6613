"""`map` and `filter`. Each run fingerprints its function and writes its result, and none is served from a cache."""

import subprocess
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Case
from benchmarks.pairs import KINDS, SIZES, files, pair, side_by_side
from tests.support import models

AFRESH = {"load_from_cache_file": False}

# For each kind: a function of a row, of a batch and a test of a row, over its main column.
OF_LENGTHS = {
    "text": (
        lambda row: {"size": len(row["text"])},
        lambda batch: {"size": [len(text) for text in batch["text"]]},
        lambda row: len(row["text"]) > 300,
    ),
    "tokens": (
        lambda row: {"size": len(row["input_ids"])},
        lambda batch: {"size": [len(ids) for ids in batch["input_ids"]]},
        lambda row: len(row["input_ids"]) > 64,
    ),
    "nested": (
        lambda row: {"size": len(row["turns"])},
        lambda batch: {"size": [len(turns) for turns in batch["turns"]]},
        lambda row: len(row["turns"]) > 2,
    ),
}
OF_VALUES = {
    "text": (
        lambda row: {"start": row["text"][:20].lower()},
        lambda batch: {"start": [text[:20].lower() for text in batch["text"]]},
        lambda row: "the" in row["text"],
    ),
    "tokens": (
        lambda row: {"last": row["input_ids"][-1]},
        lambda batch: {"last": [ids[-1] for ids in batch["input_ids"]]},
        lambda row: row["input_ids"][0] > 15_000,
    ),
    "nested": (
        lambda row: {"question": row["turns"][0]["content"]},
        lambda batch: {"question": [turns[0]["content"] for turns in batch["turns"]]},
        lambda row: row["author"]["age"] > 50,
    ),
}
OF_LABEL = (
    lambda row: {"next": row["label"] + 1},
    lambda batch: {"next": [label + 1 for label in batch["label"]]},
    lambda row: row["label"] < 5,
)


def assign(row: Any) -> Any:
    row["next"] = row["label"] + 1
    return row


def crunch(row: Any) -> dict[str, int]:
    return {"sum": sum(number * number % 7 for number in range(row["id"], row["id"] + 5000))}


def sample(dataset: Any) -> Any:
    return len(dataset), dataset[:: len(dataset) // 200 + 1]


def cases(folder: Path) -> Iterator[Case]:
    # A million rows, one by one, take `datasets` up to a minute a case.
    for rows in (SIZES[0], 10 * SIZES[0]):
        for kind in KINDS:
            for shuffled in (False, True):
                yield from plain_cases(folder, kind, rows, shuffled)
        yield tokenizer_case(folder, rows // 5)
    yield workers_case(folder)
    yield hit_case(folder)


def plain_cases(folder: Path, kind: str, rows: int, shuffled: bool) -> Iterator[Case]:
    def case(work: str, verb: str, function: Any, target: float, **options: Any) -> Case:
        def run(dataset: Any) -> Any:
            return getattr(dataset, verb)(function, **options, **AFRESH)

        name = f"{work}{' after a shuffle' * shuffled}"
        return side_by_side(folder, kind, rows, name, run, target, shuffled, summary=sample, repeats=3)

    functions = {"a label": OF_LABEL, "lengths": OF_LENGTHS[kind], "values": OF_VALUES[kind]}
    for column, (of_row, of_batch, test) in functions.items():
        yield case(f"map by row over {column}", "map", of_row, 20)
        yield case(f"batched map over {column}", "map", of_batch, 8, batched=True)
        yield case(f"filter on {column}", "filter", test, 4)
    yield case("map by row that assigns to it", "map", assign, 20)


@cache
def tokenizer() -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(models.folder_of("google-bert/bert-base-cased"))


def tokenizer_case(folder: Path, rows: int) -> Case:
    """Its target is to take under 10% longer than the tokenizer does on texts that are already in lists."""
    made = partial(pair, folder, "text", rows)
    texts = cache(lambda: [batch["text"] for batch in made().loadstone.iter(1000)])

    def alone() -> None:
        for batch in texts():
            tokenizer()(batch, truncation=True)

    def mapped(library: str) -> Any:
        tokenize = tokenizer()
        dataset = getattr(made(), library)
        return dataset.map(lambda batch: tokenize(batch["text"], truncation=True), batched=True, **AFRESH)

    runs = {"the tokenizer alone": alone} | {name: partial(mapped, name) for name in ("loadstone", "datasets")}
    return Case(
        f"tokenize with bert-base-cased, {rows:,} rows",
        runs,
        target=0.91,
        rival="the tokenizer alone",
        summary=sample,
        compared=("datasets",),
        before=lambda: (texts(), tokenizer()),
    )


def workers_case(folder: Path) -> Case:
    made = partial(pair, folder, "text", SIZES[0])
    runs = {
        "loadstone": lambda: made().loadstone.map(crunch, num_proc=2, **AFRESH),
        "one process": lambda: made().loadstone.map(crunch, **AFRESH),
        "datasets": lambda: made().datasets.map(crunch, num_proc=2, **AFRESH),
    }
    return Case("a CPU-bound function, num_proc=2", runs, 1.8, "one process", sample, before=made, repeats=2)


SCRIPT = """
import sys, {library} as library
dataset = library.load_dataset("parquet", data_files=sys.argv[1:], split="train")
print(dataset.map(lambda row: {{"size": len(row["text"])}}).filter(lambda row: row["size"] > 300)[0])
"""


def hit_case(folder: Path) -> Case:
    def run(library: str) -> bytes:
        command = [sys.executable, "-c", SCRIPT.format(library=library), *files(folder, "text", SIZES[0])]
        return subprocess.run(command, capture_output=True, check=True).stdout

    runs = {library: partial(run, library) for library in ("loadstone", "datasets")}
    fill = cache(lambda: [each() for each in runs.values()])
    return Case("a new process finds its map and filter in the cache", runs, 2, before=fill)
