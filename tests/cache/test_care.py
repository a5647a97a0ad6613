import ast
import gc
import json
import os
import random
import re
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

import loadstone
from loadstone import cache, load_dataset
from loadstone.cache.shelves import SHELVES
from loadstone.cli import main
from loadstone.errors import CacheError, NotFoundError, UsageError
from loadstone.store import records
from tests.load.conftest import write_numbers
from tests.load.test_cache import READ_ONLY
from tests.support.caches import age, names, prune_all, snapshot

TRAIN, TEST = "numbers/default:train", "numbers/default:test"


def double(row):
    return {"twice": 2 * row["n"]}


def only(**filters):
    [item] = cache.ls(*filters.pop("names", ()), **filters).items
    return item


def file_of(dataset, at=0):
    return Path(dataset.cache_files[at]["filename"])


def test_ls_tells_what_each_item_is(spec, server, cache_dir):
    train = load_dataset(spec)["train"]
    mapped = train.map(double)
    listing = cache.ls()
    load, result = only(names=[TRAIN]), only(kind="map")
    assert (load.kind, load.rows, load.origin) == ("load", 300, f"{server.url('train-0.csv')} and 2 more")
    assert (result.name, result.rows, result.origin, result.in_use) == ("double", 300, TRAIN, True)
    assert result.size == file_of(mapped, -1).stat().st_size + (cache_dir / f"entries/{result.id}.json").stat().st_size
    assert abs(datetime.now(UTC) - load.last_used) < timedelta(minutes=5)
    assert {item.origin for item in listing.items if item.kind == "download"} == {
        server.url(path.name) for path in server.folder.iterdir()
    }
    assert not names(listing.items, "part")
    assert listing.size == sum(map(len, snapshot(cache_dir).values()))


def test_a_slice_is_listed_as_its_parts(spec):
    load_dataset(spec, split="train[:10]")
    assert [item.rows for item in cache.ls("numbers").items] == [100]


def test_a_shared_file_is_counted_once_and_goes_with_its_last_user(tmp_path):
    for name in "ab":
        write_numbers(tmp_path / f"{name}.csv", range(1000))
        shared = file_of(load_dataset("csv", data_files=tmp_path / f"{name}.csv", split="train"))
    first = load_dataset("csv", data_files={"other": str(tmp_path / "a.csv")}, split="other", delimiter=",")
    assert file_of(first) == shared
    del first
    listing, size = cache.ls(kind="load"), shared.stat().st_size
    assert size < listing.size < 2 * size
    assert all(item.size - item.own_size >= size for item in listing.items)
    *others, last = listing.items
    assert cache.rm(*(item.id for item in others)).freed < size
    assert (shared.exists(), cache.verify().problems) == (True, [])
    assert cache.rm(last.id[:8]).freed > size
    assert not shared.exists()


def test_prune_by_age_goes_by_last_use(spec, server, cache_dir):
    load_dataset(spec).map(double)
    age(snapshot(cache_dir), days=40)
    load_dataset(spec, split="train")
    removal = cache.prune(older_than="30d")
    assert (names(removal.removed), len(names(removal.removed, "map", "download"))) == ([TEST], 6)
    # The pins and the parts have stayed, though a warm load touches neither.
    server.requests.clear()
    assert load_dataset(spec, split="train[95:105]")["n"] == list(range(95, 105))
    assert not server.requests
    assert not cache.prune(older_than=timedelta(days=30)).removed


def test_prune_to_a_size_takes_the_least_recently_used(tmp_path, cache_dir):
    for at in range(5):
        write_numbers(path := tmp_path / f"{at}.csv", range(at, at + 2000))
        before = snapshot(cache_dir)
        load_dataset("csv", data_files=path)
        age(snapshot(cache_dir).keys() - before.keys(), days=[3, 5, 1, 4, 2][at])
    budget = cache.ls().size // 2
    removal = cache.prune(max_size=budget)
    assert [Path(item.origin).stem for item in removal.removed if item.kind == "load"] == ["1", "3", "0"]
    assert removal.size == sum(map(len, snapshot(cache_dir).values())) <= budget


def test_a_dry_run_changes_nothing_and_tells_the_same(spec, cache_dir):
    load_dataset(spec).map(double)
    before = snapshot(cache_dir)
    told = prune_all(dry_run=True)
    assert (len(cache.rm("numbers", dry_run=True).removed), snapshot(cache_dir)) == (2, before)
    assert told == prune_all()
    assert told.freed == sum(map(len, before.values())) - sum(map(len, snapshot(cache_dir).values())) > 0


def test_the_grace_period_keeps_what_was_just_used(spec, cache_dir):
    load_dataset(spec)
    removal = cache.prune(max_size="0B")
    assert not removal.removed
    assert {reason for item, reason in removal.kept if item.kind == "load"} == {"used within the grace period"}


def test_a_dataset_of_this_process_stays_until_it_is_dropped(spec):
    train = load_dataset(spec)["train"]
    removal = cache.rm("numbers")
    assert (names(removal.removed), [(item.name, why) for item, why in removal.kept]) == ([TEST], [(TRAIN, "in use")])
    assert train["n"] == list(range(300))
    del train
    assert names(cache.rm("numbers").removed) == [TRAIN]


def test_a_dataset_that_the_collector_cannot_see_stays(spec):
    train = load_dataset(spec, split="train")
    gc.freeze()
    assert not cache.rm("numbers").removed
    assert train["n"] == list(range(300))


def test_a_pin_goes_only_when_it_is_named_as_one(spec, server):
    load_dataset(spec, split="test")
    url = server.url("test.csv")
    assert sorted(item.kind for item in cache.rm(url).removed) == ["download", "load"]
    cache.prune(older_than="0s", grace="0s")
    write_numbers(server.folder / "test.csv", [7])
    with pytest.raises(loadstone.errors.ChecksumError):
        load_dataset(spec, split="test")
    cache.rm(url, kind="pin")
    assert load_dataset(spec, split="test")["n"] == [7]


def test_files_of_others_are_never_touched(spec, cache_dir, tmp_path):
    load_dataset(spec).map(double)
    key, outside = "ab" * 16, tmp_path / "outside"
    foreign = ["notes.txt", f"entries/{key}.json", "arrow/ab/mine.arrow", f"drafts/{key}/notes.tmp", "drafts/x/y.tmp"]
    foreign += [f"downloads/sha256-{key}{key}", *(f"{s}/{n}" for s in SHELVES for n in ("a.json", ".a.tmp", "a.lock"))]
    for path in [*(cache_dir / name for name in foreign), outside / f"{key[:16]}.tmp"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text('{"mine": true}')
    (link := cache_dir / "drafts" / ("cd" * 16)).symlink_to(outside)
    (other_link := cache_dir / f"arrow/ab/{key}.arrow").symlink_to(cache_dir / "notes.txt")
    age(snapshot(cache_dir), days=9)
    assert not cache.verify(repair=True).problems
    assert names(cache.prune(older_than="0s", max_size=0, leftovers=True, grace="0s").removed) == [TEST, TRAIN]
    assert [name for name in foreign if not (cache_dir / name).exists()] == []
    assert (link.is_symlink(), other_link.is_symlink(), len(list(outside.iterdir()))) == (True, True, 1)


def test_a_folder_that_is_no_cache_stays_as_it_is(tmp_path):
    assert prune_all(cache_dir=tmp_path / "absent") == prune_all(cache_dir=tmp_path) == ([], [], 0, 0)
    assert not list(tmp_path.iterdir())


def test_a_manifest_that_cannot_be_removed_keeps_its_files(spec, monkeypatch):
    load_dataset(spec)
    unlink, stuck = os.unlink, only(names=[TRAIN]).id

    def refuse(path):
        if stuck in path:
            raise PermissionError(13, "Permission denied")
        unlink(path)

    monkeypatch.setattr(os, "unlink", refuse)
    assert [why for item, why in prune_all().kept if item.kind == "load"] == [
        f"entries/{stuck}.json: Permission denied"
    ]
    assert (names(cache.ls().items), cache.verify().problems) == ([TRAIN], [])


def test_a_prune_that_is_stopped_anywhere_breaks_nothing(spec, monkeypatch):
    load_dataset(spec).map(double)
    unlink, stops = os.unlink, 0

    def unlink_and_stop(path):
        unlink(path)
        if re.search(r"/(entries|arrow|downloads)/\w", path):
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "unlink", unlink_and_stop)
    while True:
        try:
            prune_all()
            break
        except KeyboardInterrupt:
            stops += 1
        assert not cache.verify().problems
    assert stops == 8 + 6 + 2 * 4  # Manifests, Arrow files, and downloads with their records.


def test_a_read_only_cache_can_be_examined_but_not_pruned(spec):
    load_dataset(spec)
    code = READ_ONLY.partition("import loadstone")[0] + (
        "from loadstone import cache\n"
        "pins = cache.rm(kind='pin', dry_run=True).removed\n"
        "print(len(cache.ls('numbers').items), cache.verify().problems, len(pins))\n"
        "cache.rm('numbers')"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.stdout, "Cannot write to the cache" in result.stderr) == ("2 [] 4\n", True)


def test_a_newer_format_stops_all_care_before_it_removes_anything(spec, cache_dir, monkeypatch):
    load_dataset(spec, split="train")
    with monkeypatch.context() as newer:
        newer.setattr(records, "FORMAT", records.FORMAT + 1)
        load_dataset(spec, split="test")
    before = snapshot(cache_dir)
    for call in (cache.ls, prune_all, lambda: cache.verify(repair=True), lambda: cache.rm("numbers")):
        with pytest.raises(CacheError, match=f"has cache format {records.FORMAT + 1}.*Upgrade Loadstone"):
            call()
    assert snapshot(cache_dir) == before


def flip(path):
    """Damage that neither the size nor the mtime shows."""
    status, data = path.stat(), bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_verify_finds_and_repairs_damage_to_any_file(spec, cache_dir):
    def work():
        return load_dataset(spec, split="train").map(double).to_dict()

    right, dice = work(), random.Random(0)
    assert not cache.verify().problems
    paths = sorted(path for path, data in snapshot(cache_dir).items() if data)
    assert {path.relative_to(cache_dir).parts[0] for path in paths} >= {"arrow", "entries", "downloads", "pins"}
    for path in paths:
        load_dataset(spec, split="train", download_mode="force_redownload").map(double, load_from_cache_file=False)
        dice.choice([flip, lambda path: path.write_bytes(path.read_bytes()[:-9])])(path)
        assert [problem[:2] for problem in cache.verify(repair=True).problems] == [(str(path), "damaged")]
        assert (cache.verify().problems, work()) == ([], right)


def test_repair_costs_only_the_damaged_part(spec, server):
    path = file_of(load_dataset(spec)["train"], 1)
    cache.rm(kind="download")
    path.unlink()
    assert not cache.verify(TEST).problems
    [problem] = cache.verify("numbers", repair=True).problems
    assert (problem.fault, names(problem.items)) == ("missing", [TRAIN])
    server.requests.clear()
    assert load_dataset(spec, split="train")["n"] == list(range(300))
    assert {request.path for request in server.requests} == {"train-1.csv"}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (cache.prune, UsageError, "Say what to prune"),
        (cache.rm, UsageError, "Say what to remove"),
        (lambda: cache.prune(older_than="30"), UsageError, "'30' is not a length of time"),
        (lambda: cache.prune(older_than="6M"), UsageError, "not a length of time"),
        (lambda: cache.prune(older_than=timedelta(days=-1)), UsageError, "not a length of time"),
        (lambda: cache.prune(max_size=-1), UsageError, "-1 is not a size"),
        (lambda: cache.prune(max_size="5 gigs"), UsageError, "not a size"),
        (lambda: cache.rm("numbers", "nubmers/default:test"), NotFoundError, f"Did you mean '{TEST}'"),
        (lambda: cache.rm(""), NotFoundError, "has no item ''"),
        (lambda: cache.rm(kind="downloads"), NotFoundError, "Did you mean 'download'"),
    ],
)
def test_bad_arguments_remove_nothing(spec, cache_dir, call, error, message):
    load_dataset(spec, split="test")
    before = snapshot(cache_dir)
    with pytest.raises(error, match=message):
        call()
    assert snapshot(cache_dir) == before


def test_the_commands(spec, cache_dir):
    def run(*arguments, code=0):
        result = CliRunner().invoke(main, ["cache", *arguments], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    held = load_dataset(spec)["train"]
    assert re.search(rf"load +{TRAIN} +300 +[\d.]+ kB +in use +http", run("ls"))
    assert [item["rows"] for item in json.loads(run("ls", TEST, "--json"))["items"]] == [10]
    assert ": 0 problems." in run("verify")
    assert "Kept 1 item" in run("rm", TRAIN, code=1)
    assert "Would free" in run("prune", "--max-size", "1kB", "--grace", "0", "--dry-run")
    assert "Give --older-than" in run("prune", code=2)
    flip(path := file_of(held))
    assert f"{path} is damaged: load {TRAIN}" in run("verify", code=1)
    assert json.loads(run("verify", "--repair", "--json"))["problems"][0]["path"] == str(path)
    removal = json.loads(run("prune", "--older-than", "0s", "--grace", "0s", "--json"))
    assert TEST in [item["name"] for item in removal["removed"]]
    assert time.time() - datetime.fromisoformat(removal["removed"][0]["last_used"]).timestamp() < 300


def shelves_used(path, module):
    """The first argument of each call that takes a shelf, on anything whose name ends in `cache`."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        function = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        if function.endswith(("join", "Path")) and node.args:
            assert not ast.unparse(node.args[0]).endswith("cache.root"), f"{path} must name its shelf with Cache.path."
        if re.search(r"(?i)cache(\.at\(.*\))?\.(path|claim|read|write|remember)$", function):
            shelf = ast.unparse(node.args[0])
            yield eval(shelf, vars(import_module(module)) if shelf.isupper() or "." in shelf else {})


def test_every_shelf_that_the_code_uses_is_looked_after():
    root, used = Path(loadstone.__file__).parent, {"arrow", "locks"}  # These two are named within the store.
    for path in root.rglob("*.py"):
        parts = path.relative_to(root).with_suffix("").parts
        if parts[0] != "cache" and "cache" in path.read_text(encoding="utf-8").lower():
            used.update(shelves_used(path, ".".join(["loadstone", *parts])))
    assert used == SHELVES.keys(), "Each shelf needs a line in loadstone/cache/shelves.py."
