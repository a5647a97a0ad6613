"""A small dataset on a loopback server, the right answers in plain Python, and the steps that faults strike."""

import csv
import gc
import gzip
import hashlib
import io
import json
import os
import shutil
import tarfile
import threading
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import loadstone
from loadstone import cache
from loadstone.fetch.fetcher import Fetcher
from loadstone.plan import Resource
from loadstone.store.cache import Cache
from tests.faults.harness import WRONG, Changes, Child, Verdict, in_child, judge
from tests.support.caches import prune_all
from tests.support.server import Server

WORDS = ["stone", "é", "北", "a,b", 'say "so"', "two\nlines", "needle", "iron" * 20]


def random_rows(random, numbers, fractions=False):
    return [
        {"n": n, "score": random.randrange(99) + fractions / 2, "text": " ".join(random.choices(WORDS, k=8))}
        for n in numbers
    ]


def as_csv(rows):
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows([list(rows[0]), *([row["n"], f"{row['score']:g}", row["text"]] for row in rows)])
    return text.getvalue().encode()


def packed(name, content):
    """The bytes of a file of this name that holds a CSV file."""
    file = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo("rows.csv"), content)
    elif name.endswith(".tar"):
        with tarfile.open(fileobj=file, mode="w") as archive:
            (member := tarfile.TarInfo("rows.csv")).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue() or (gzip.compress(content, mtime=0) if name.endswith(".gz") else content)


def write_spec(folder, name, body, locked={}):  # noqa: B006
    """`locked` has the bytes of each URL that the lock lists."""
    (path := folder / f"{name}.yaml").write_text(json.dumps({"name": name, "version": "1.0.0", **body}))
    if locked:
        files = {url: {"sha256": hashlib.sha256(data).hexdigest(), "size": len(data)} for url, data in locked.items()}
        (folder / f"{name}.lock.json").write_text(
            json.dumps({"format": 1, "version": "1.0.0", "files": files, "rows": {}})
        )
    return str(path)


def measure(row):
    return {"size": len(row["text"]), "loud": row["text"].upper()}


def is_kept(row):
    return row["size"] % 3 > 0


def rows_of(splits):
    return {name: list(split) for name, split in splits.items()}


class World:
    """Its types are not declared, and its last file widens one, so that parts are built twice."""

    def __init__(self, folder, random):
        self.folder, self.site, self.home = folder, folder / "site", folder / "home"
        self.site.mkdir()
        self.home.mkdir()
        self.files = {
            "a.csv": random_rows(random, range(1000)),
            "b.csv.gz": random_rows(random, range(1000, 1200)),
            "c.zip": random_rows(random, range(1200, 1400), fractions=True),
            "test.tar": random_rows(random, range(5000, 5050)),
        }
        for name, rows in self.files.items():
            (self.site / name).write_bytes(packed(name, as_csv(rows)))
        *train, test = self.files.values()
        self.loaded = {"train": [row for rows in train for row in rows], "test": test}
        self.mapped = {
            name: list(filter(is_kept, (row | measure(row) for row in rows))) for name, rows in self.loaded.items()
        }
        self._starts = {}

    def publish(self, base):
        *train, test = self.urls = [base + name for name in self.files]
        self.spec = write_spec(self.folder, "rows", {"builder": "csv", "files": {"train": train, "test": test}})

    def move_to(self, home):
        self.home = home
        os.environ["LOADSTONE_CACHE"] = str(home / "cache")

    def reset(self, step):
        """Put the cache and the saved files in the state that a step starts from."""
        clear(self.home)
        if step.arrange in self._starts:
            shutil.copytree(self._starts[step.arrange], self.home, dirs_exist_ok=True)
        else:
            assert in_child(lambda: [step.arrange(self) and None]) == [None]
            self._starts[step.arrange] = shutil.copytree(self.home, self.folder / f"start-{len(self._starts)}")

    def download(self):
        Fetcher(Cache.at()).fetch(list(map(Resource, self.urls)))

    def load(self, **options):
        return loadstone.load_dataset(self.spec, **options)

    def map(self, **options):
        return self.load().map(measure, **options).filter(is_kept, **options)

    def save_old(self):
        self.map()
        self.load().save_to_disk(self.home / "saved")
        self.load()["train"].to_json(self.home / "rows.jsonl")

    def save(self, **options):
        self.map().save_to_disk(self.home / "saved", num_shards={"train": 3}, **options)

    def saved(self):
        return rows_of(loadstone.load_from_disk(self.home / "saved"))

    def export(self):
        self.map()["train"].to_json(self.home / "rows.jsonl")

    def exported(self):
        return list(map(json.loads, (self.home / "rows.jsonl").read_bytes().splitlines()))


def clear(folder):
    for path in folder.iterdir():
        (shutil.rmtree if path.is_dir() else os.unlink)(path)


def _prune_at_once(world=None):
    gc.freeze()  # This skips the search for datasets that the process has dropped, which would take most of the time.
    return prune_all()


@contextmanager
def served_world(folder, random):
    def serve():
        with Server(world.site) as server:
            yield server.url()
            threading.Event().wait()

    world = World(folder, random)
    with Child(serve) as server:
        world.publish(server.receive())
        world.move_to(world.home)
        yield world


def _load_again(world):
    yield judge(lambda: rows_of(world.load()), world.loaded).unless_error()


def _map_again(world):
    yield judge(lambda: rows_of(world.map()), world.mapped).unless_error()


def _save_again(world):
    """A first save that was stopped leaves no dataset, which is a clear error."""
    yield judge(world.saved, world.mapped)
    yield judge(lambda: world.save() or world.saved(), world.mapped).unless_error()
    if len(files := [path.name for path in (world.home / "saved").rglob("*") if path.is_file()]) != 9:
        yield Verdict(WRONG, f"the next save left {sorted(files)}")


def _replace_again(world):
    yield judge(world.saved, world.loaded, world.mapped).unless_error()
    yield from list(_save_again(world))[1:]


def _export_again(world):
    yield judge(world.exported, world.loaded["train"], world.mapped["train"])
    yield judge(lambda: world.export() or world.exported(), world.mapped["train"]).unless_error()


def swept():
    """A prune must know all that a fault can leave. Temporary files beside the records wait for an hour."""
    _prune_at_once()
    root = Path(Cache.at().root)
    files = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    files = [path for path in files if path.parts[0] not in ("pins", "members", "specs", "inputs")]
    if left := [str(path) for path in files if path.suffix != ".tmp" or len(path.parts) > 2]:
        yield Verdict(WRONG, f"the next prune left {left}")


class Step(NamedTuple):
    name: str
    arrange: Callable
    act: Callable
    again: Callable
    """The verdicts on the calls that follow a fault."""

    def aftermath(self, world):
        yield from self.again(world)
        if problems := cache.verify().problems:
            yield Verdict(WRONG, f"the cache stays damaged: {problems}")

    def verdicts(self, world):
        return in_child(self.aftermath, world) + in_child(swept)

    def changes(self, world):
        """How many changes to files it makes."""

        def counted():
            with Changes() as changes:
                self.act(world)
            yield changes.count

        world.reset(self)
        [count] = in_child(counted)
        assert isinstance(count, int), count
        return count


def _nothing(world):
    pass


def _forced(world):
    return world.load(download_mode="force_redownload")


def _map_on_an_executor(world):
    with ThreadPoolExecutor(2) as executor:
        return world.map(executor=executor)


STEPS = {
    "download": [Step("download", _nothing, World.download, _load_again)],
    "build": [
        Step("build", World.download, World.load, _load_again),
        Step("build on workers", World.download, lambda world: world.load(num_proc=2), _load_again),
        Step("forced load", World.map, _forced, _map_again),
    ],
    "map": [
        Step("map", World.load, World.map, _map_again),
        Step("map on an executor", World.load, _map_on_an_executor, _map_again),
        Step("map on workers", World.load, lambda world: world.map(num_proc=2), _map_again),
    ],
    "save": [
        Step("first save", World.map, World.save, _save_again),
        Step("save over a dataset", World.save_old, World.save, _replace_again),
        Step("save on workers", World.save_old, lambda world: world.save(num_proc=2), _replace_again),
        Step("export over a file", World.save_old, World.export, _export_again),
    ],
    "prune": [Step("prune", World.map, _prune_at_once, _map_again)],
}
ALL_STEPS = [step for steps in STEPS.values() for step in steps]
