"""A Wikipedia dump, from bzip2 to plain text. It needs the sample of enwiki in the reference files."""

import bz2
import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mwparserfromhell

import loadstone
from benchmarks.harness import Case

SAMPLES = Path(__file__).parents[3] / "shared" / "sources" / "samples"
COPIES = 10


def write_long(sample: Path, path: Path, multistream: bool) -> None:
    """The sample with its pages many times over: as a classic dump's streams, or as one."""
    if not path.exists():
        head, start, rest = bz2.decompress(sample.read_bytes()).partition(b"<page>")
        pages, tail, _ = (start + rest).rpartition(b"</mediawiki>")
        if multistream:
            path.write_bytes(bz2.compress(head) + bz2.compress(pages) * COPIES + bz2.compress(tail))
        else:
            path.write_bytes(bz2.compress(head + pages * COPIES + tail))


def with_strip_code(path: Path) -> dict[str, list[str]]:
    rows: dict[str, list[str]] = {"id": [], "text": []}
    with bz2.open(path) as file:
        for _, page in ElementTree.iterparse(file):
            if page.tag.endswith("}page"):
                if page.findtext("{*}ns") == "0" and page.find("{*}redirect") is None:
                    rows["id"].append(page.findtext("{*}id", ""))
                    rows["text"].append(mwparserfromhell.parse(page.findtext("{*}revision/{*}text")).strip_code())
                page.clear()
    return rows


def with_loadstone(path: Path, cache: Path, cores: int | None = None) -> Any:
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        return loadstone.load_dataset("mediawiki", data_files=str(path), split="train", cache_dir=cache)
    finally:
        os.sched_setaffinity(0, allowed)


def cases(folder: Path) -> Iterator[Case]:
    [sample] = SAMPLES.glob("enwiki-*")
    cache = folder / "cache"
    empty = partial(shutil.rmtree, cache, ignore_errors=True)

    def ids(rows: Any) -> list[str]:
        return list(rows["id"])

    runs = {"loadstone": partial(with_loadstone, sample, cache, 1), "strip_code": partial(with_strip_code, sample)}
    yield Case("6 MB of XML, per core", runs, 3, "strip_code", ids, before=empty)

    for layout in "many streams", "one stream":
        path = folder / f"{layout}.xml.bz2"
        write = partial(write_long, sample, path, layout == "many streams")
        load = partial(with_loadstone, path, cache)
        yield Case(
            f"{6 * COPIES} MB of XML in {layout}, on {len(os.sched_getaffinity(0))} cores",
            {"loadstone": load, "one core": partial(load, 1)},
            rival="one core",
            summary=lambda rows: list(rows["text"]),
            before=lambda write=write: (write(), empty()),
        )
