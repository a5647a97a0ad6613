"""Servers that misbehave, in random runs, against each way to load a URL."""

import io
import os
import re

import pyarrow as pa
import pyarrow.parquet as pq

import loadstone
from loadstone.fetch import web
from tests.faults.harness import Verdict, from_child, judge
from tests.faults.world import as_csv, clear, packed, random_rows, write_spec
from tests.support.server import Fault, Server

NAMES = ["rows.csv", "rows.csv", "rows.csv.gz", "rows.zip", "rows.tar", "rows.parquet"]
KINDS = 17
NO_VERSION = {"ETag": None, "Last-Modified": None}


def _content(name, rows):
    if not name.endswith(".parquet"):
        return packed(name, as_csv(rows))
    pq.write_table(pa.Table.from_pylist(rows), file := io.BytesIO(), row_group_size=500, use_dictionary=False)
    return file.getvalue()


def _faults(random, name, content, replace):
    """A cut falls after a row where it can, since what is left is then a valid file. No two fall at the same byte: with
    no length and no digest, that cannot be told from a shorter file."""
    ends = [found.start() for found in re.finditer(rb"(?<=\n)\d+,", content)] if name == "rows.csv" else []
    places = random.sample(ends or range(1, len(content) - 1), 7)
    return {
        "cut": Fault(cut=places[0]),
        "stall": Fault(stall=places[1]),
        "ignore Range": Fault(ignore_range=True),
        "ignore Range and cut": Fault(ignore_range=True, cut=places[2]),
        "change the file": Fault(before=replace),
        "change the file and cut": Fault(before=replace, cut=places[3]),
        "overstate the length": Fault(headers={"Content-Length": len(content) + random.randint(1, 999)}),
        "understate the length": Fault(headers={"Content-Length": places[4]}),
        "ignore Range and understate the length": Fault(ignore_range=True, headers={"Content-Length": places[4]}),
        "no length": Fault(headers={"Content-Length": None}),
        "no length and cut": Fault(headers={"Content-Length": None}, cut=places[5]),
        "compress": Fault(compress=True),
        "compress and cut": Fault(compress=True, cut=places[6] // 8),
        "redirect to itself": Fault(status=302, headers={"Location": f"/{name}"}),
        "429": Fault(status=429, headers={"Retry-After": 0}),
        "503": Fault(status=503),
        "a web page": Fault(body=b"<!DOCTYPE html><html><body>Sign in</body></html>"),
    }


def _trial(world, random, turn):
    """The first turns try each fault alone, where nothing but the server tells what the file is."""
    name, way = random.choice(NAMES), random.choice(["locked", "unlocked", "data_files"])
    streaming, has_version = random.random() < 0.3, random.random() < 0.7
    if turn < KINDS:
        name, way, streaming = "rows.csv", "data_files", False
    old = random_rows(random, range(1500))
    # Half of the new versions have the size of the old.
    new = old[::-1] if random.random() < 0.5 else random_rows(random, range(random.randint(1000, 2000)))
    content, builder = _content(name, old), "parquet" if "parquet" in name else "csv"
    (path := world.home / name).write_bytes(content)
    current = [old]

    def replace():
        if current == [old]:
            (draft := world.home / "draft").write_bytes(_content(name, new))
            os.utime(draft, (0, 0))
            draft.replace(path)
            current[0] = new

    def load(**options):
        return list(loadstone.load_dataset(**source, split="train", **options))

    faults = _faults(random, name, content, replace)
    assert len(faults) == KINDS
    chosen = [list(faults)[turn]] if turn < KINDS else random.sample(list(faults), random.randint(1, 4))
    lasting = random.random() < 0.25 and chosen[-1] != "no length and cut"
    if not has_version:
        faults = {key: Fault(**vars(f) | {"headers": NO_VERSION | f.headers}) for key, f in faults.items()}
    with Server(world.home) as server:
        url = server.url(name)
        spec = {"builder": builder, "files": {"train": url}}
        source = {"path": write_spec(world.home, "rows", spec, {url: content} if way == "locked" else {})}
        source = {"path": builder, "data_files": url} if way == "data_files" else source
        good = Fault(headers={} if has_version else NO_VERSION)
        server.always = faults[chosen[-1]] if lasting else good
        server.script(name, *map(faults.get, chosen))
        timeouts, web.TIMEOUT_SECONDS = web.TIMEOUT_SECONDS, (10, 0.2) if "stall" in chosen else web.TIMEOUT_SECONDS
        during = judge(lambda: load(streaming=streaming), *([old] if way == "locked" else [old, new]))
        met, web.TIMEOUT_SECONDS = len(chosen) - len(server.scripts.pop(name)), timeouts
        server.always = good
        if way == "locked":
            path.write_bytes(content)
        # A spec keeps to the version that it first met, and a bare URL follows its server.
        answers = {"locked": [old], "unlocked": [old, *current], "data_files": current}[way]
        after = judge(load, *answers).unless_error()
    case = f"{name}, {way}, {streaming=}, {has_version=}, {chosen}, {lasting=}"
    return case, len(chosen), met, [during, after]


def _trials(world, random, count):
    for turn in range(count):
        clear(world.home)
        yield _trial(world, random, turn)


def bad_servers(world, random, tally, count):
    """Here a fault has landed if a request met it."""
    for message in from_child(_trials, world, random, count):
        case, injected, met, verdicts = ("the trials", 0, 0, [message]) if isinstance(message, Verdict) else message
        tally.update(injected=injected, landed=met)
        tally.calls(case, *verdicts)
