"""Pruning beside running jobs, dead ones, other hosts and other users."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from loadstone import cache, load_dataset
from loadstone.cache import holders, removal
from loadstone.store import leases
from loadstone.store.cache import Cache
from tests.load.conftest import write_numbers
from tests.support.caches import age, finish, job, names, prune_all, snapshot

TRAIN, TEST = "numbers/default:train", "numbers/default:test"
TOTAL = str(sum(range(300)))

# As a DataLoader does: the workers start long after the load, and are the first to open the files.
LATE_WORKERS = """
import multiprocessing, operator
dataset = loadstone.load_dataset(sys.argv[1], split="train")
pause()
for method in ("fork", "spawn"):
    with multiprocessing.get_context(method).Pool(1) as pool:
        print(sum(pool.apply(operator.getitem, (dataset, slice(None)))["n"]))
"""


def test_a_running_job_keeps_its_files_for_workers_that_start_later(spec, cache_dir):
    load_dataset(spec)
    with job(LATE_WORKERS, spec) as process:
        assert names(prune_all().removed) == [TEST]
        assert finish(process).split() == [TOTAL, TOTAL]
    assert names(prune_all().removed) == [TRAIN]
    assert not list(cache_dir.rglob("*.arrow"))


def test_an_unpickled_dataset_is_held_by_its_new_process(spec, tmp_path):
    (path := tmp_path / "train.pickle").write_bytes(pickle.dumps(load_dataset(spec, split="train")))
    with job("import pickle; d = pickle.load(open(sys.argv[1], 'rb')); pause(); print(sum(d['n']))", path) as process:
        assert not names(prune_all().removed)
        assert finish(process) == TOTAL


AFTER_WORKERS = """
from loadstone.store import entries
commit = entries.commit
def commit_later(cache, key, entry, optional=False):
    if entry.about["kind"] == "map":
        pause()
    commit(cache, key, entry, optional)
entries.commit = commit_later
from loadstone.dataset.mapping import assemble
assemble.SHARD_ROWS = 100
dataset = loadstone.load_dataset(sys.argv[1], split="train", num_proc=2)
print(sum(dataset.map(lambda row: {"m": row["n"]}, num_proc=2)["m"]))
"""


def test_the_files_that_workers_wrote_outlast_their_leases(spec, cache_dir):
    with job(AFTER_WORKERS, spec) as process:
        assert len(list(cache_dir.rglob("*.lease"))) == 1
        prune_all()
        assert finish(process) == TOTAL


def test_the_copy_of_a_remote_spec_stays_for_its_job_and_goes_with_its_pin(spec, server, cache_dir, monkeypatch):
    shutil.copy(spec, server.folder)
    monkeypatch.setenv("LOADSTONE_PATH", server.url())
    with job("loadstone.load_dataset('numbers'); pause()"):
        [copy] = cache_dir.glob("registries/*/numbers.yaml")
        assert cache.ls().size == sum(map(len, snapshot(cache_dir).values()))
        assert [why for _, why in cache.rm("registries", kind="pin").kept] == ["in use"]
    prune_all()
    assert copy.exists()
    cache.rm("registries", kind="pin")
    assert not list(cache_dir.glob("registries/*"))


# What a process of another host leaves differs only in the name of its place.
ELSEWHERE = """
from loadstone.store import owners
owners.this_boot = lambda: "another host"
owners.HEARTBEAT_SECONDS = 0.01
dataset = loadstone.load_dataset(sys.argv[1], split="train")
pause()
"""


def wait_until(condition):
    assert any(condition() or threading.Event().wait(0.01) for _ in range(6000))


def test_a_job_on_another_host_counts_until_its_heartbeat_has_long_stopped(spec, cache_dir):
    with job(ELSEWHERE, spec):
        [lease] = cache_dir.rglob("*.lease")
        age([lease], days=2)
        silent = lease.stat().st_mtime
        lease.unlink()  # As a prune would, while the job was suspended.
        wait_until(lease.exists)
        age([lease], days=2)
        wait_until(lambda: lease.stat().st_mtime > silent + 3600)
        assert not names(prune_all().removed)
    age([lease], days=0.5)
    assert not names(prune_all().removed)
    age([lease], days=2)
    assert (names(prune_all().removed), lease.exists()) == ([TRAIN], False)


STUCK_MAP = """
from loadstone.store.writer import Writer
finish = Writer.finish
def finish_later(self, features):
    if "m" in features:
        pause()
    return finish(self, features)
Writer.finish = finish_later
dataset = loadstone.load_dataset(sys.argv[1], split="train")
print(sum(dataset.map(lambda row: {"m": row["n"]}, new_fingerprint="m")["m"]))
"""


def test_work_in_progress_stays(spec, cache_dir):
    with job(STUCK_MAP, spec) as process:
        before = snapshot(cache_dir)
        assert list(cache_dir.glob("drafts/*/*.tmp"))
        assert (prune_all().freed, snapshot(cache_dir)) == (0, before)
        assert finish(process) == TOTAL


def test_a_lock_holder_that_dies_frees_those_who_wait(spec):
    dataset, results = load_dataset(spec, split="train"), []
    with job(STUCK_MAP, spec):
        waiter = threading.Thread(target=lambda: results.append(dataset.map(lambda row: {"m": 1}, new_fingerprint="m")))
        waiter.start()
        waiter.join(0.3)
        assert not results
    waiter.join(60)
    assert len(results[0]) == 300


KILLED = """
import threading
from loadstone.fetch import transfer
transfer.BUFFER_BYTES = transfer.BLOCK_BYTES = 100
appended, append = threading.Event(), transfer._Partial.append
def append_and_stop(self, block):
    append(self, block)
    appended.set()
    threading.Event().wait()
transfer._Partial.append = append_and_stop
threading.Thread(target=loadstone.load_dataset, args=("csv",), kwargs={"data_files": sys.argv[1]}, daemon=True).start()
appended.wait()
pause()
"""


ON_AN_EXECUTOR = """
from concurrent.futures import ProcessPoolExecutor
from loadstone.dataset.mapping import job
from loadstone.tasks.mailbox import Mailbox
job.SAVE_SECONDS = 0
with ProcessPoolExecutor(1) as executor:
    Mailbox.collect = lambda *_: (executor.shutdown(), pause())
    loadstone.load_dataset(sys.argv[1], split="train").map(lambda row: {"x": 1}, executor=executor)
"""


def test_leftovers_are_all_that_killed_jobs_left(spec, server, cache_dir):
    load_dataset(spec, split="train")
    prune_all(dry_run=True)
    before = snapshot(cache_dir)
    write_numbers(server.folder / "other.csv", range(5000))
    with job(STUCK_MAP, spec), job(KILLED, server.url("other.csv")), job(ON_AN_EXECUTOR, spec):
        pass
    left = snapshot(cache_dir).keys() - before.keys()
    assert {path.relative_to(cache_dir).parts[0] for path in left} >= {"drafts", "jobs", "partial", "locks"}
    assert not cache.prune(leftovers=True).removed
    cache.prune(leftovers=True, grace="0s")
    assert snapshot(cache_dir).keys() == before.keys()
    assert (len(list(cache_dir.rglob("*.lease"))), list(cache_dir.glob("drafts/*"))) == (1, [])


def test_a_job_that_comes_and_goes_during_a_prune_keeps_its_entry_whole(spec, cache_dir, monkeypatch):
    """Its file is a leftover when the prune looks, and is listed by an entry by the time that its turn comes."""
    load_dataset(spec, split="test")
    shutil.rmtree(cache_dir / "entries")
    survey = removal.Survey

    def survey_then_load(holders):
        found = survey(holders)
        subprocess.run([sys.executable, "-m", "loadstone", "prepare", spec, "-s", "test"], check=True)
        return found

    with monkeypatch.context() as patch:
        patch.setattr(removal, "Survey", survey_then_load)
        prune_all()
    assert (names(cache.ls().items), cache.verify().problems) == ([TEST], [])
    assert names(prune_all().removed) == [TEST]


def test_a_new_holder_waits_for_the_sweep_that_missed_it(cache_dir):
    with holders.sweeping(Cache.at()) as sweep:
        assert "name" not in sweep.now()
        holder = threading.Thread(target=leases.hold, args=(Cache.at(), ["name"]))
        holder.start()
        holder.join(2 * holders.SWEEP_SECONDS)
        assert holder.is_alive()
        wait_until(lambda: "name" in sweep.now())
        wait_until(lambda: sweep.now() and not holder.is_alive())


def test_a_prune_that_was_killed_holds_nobody_up(spec, cache_dir):
    code = "from loadstone.cache.holders import *\nwith sweeping(Cache.at()) as sweep:\n sweep.now(); pause()"
    with job(code):
        pass
    assert len(list(cache_dir.glob("prunes/*"))) == 2
    assert not leases.announced(Cache.at(), "sweep")
    prune_all()
    assert not list(cache_dir.glob("prunes/*"))


CHURN = """
from loadstone import cache
pause()
for turn in range(12):
    dataset = loadstone.load_dataset(sys.argv[1], split="train").map(lambda row: {"m": row["n"]})
    assert dataset["n"] == dataset["m"] == list(range(300))
    del dataset
    cache.prune(max_size=0, leftovers=True, grace="0s")
"""


def test_jobs_that_load_map_and_prune_at_once_break_nothing(spec):
    with job(CHURN, spec) as first, job(CHURN, spec) as second, job(CHURN, spec) as third:
        for process in (first, second, third):
            print(file=process.stdin, flush=True)
        while any(process.poll() is None for process in (first, second, third)):
            prune_all()
        assert [process.returncode for process in (first, second, third)] == [0, 0, 0]
    assert not cache.verify().problems


# All is imported first, since these users may not be able to read the installation.
AS_USER = """
import os, tempfile
from loadstone import cache
def work(split):
    dataset = loadstone.load_dataset(sys.argv[1], split=split, download_mode=sys.argv[3])
    return dataset.map(lambda row: {"m": row["n"]}, load_from_cache_file=sys.argv[3] != "force_redownload")
shared = os.environ["LOADSTONE_CACHE"]
with tempfile.TemporaryDirectory() as os.environ["LOADSTONE_CACHE"]:
    work("train")["m"][0], cache.verify()
os.environ["LOADSTONE_CACHE"] = shared
os.setgroups([60000]); os.setgid(int(sys.argv[2])); os.setuid(int(sys.argv[2])); os.umask(0o077)
dataset = work(sys.argv[4])
removed = cache.prune(max_size=0, leftovers=True, grace="0s").removed if sys.argv[5:] else []
pause()
print(sum(dataset["m"]), len(cache.verify().problems), *[item.name for item in removed if item.kind == "load"])
"""


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root can be two users")
def test_two_users_share_a_group_folder_whatever_their_umask(spec, server, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, 0, 60000)
        os.chmod(folder, 0o2770)
        spec = shutil.copy(spec, folder)
        monkeypatch.setenv("LOADSTONE_CACHE", folder)
        with job(AS_USER, spec, 60001, "reuse_dataset_if_exists", "train+test") as first:
            assert finish(first) == f"{sum(range(300)) + sum(range(1000, 1010))} 0"
        with job(AS_USER, spec, 60001, "reuse_dataset_if_exists", "train") as first:
            with job(AS_USER, spec, 60002, "force_redownload", "train[:100]", "prune") as second:
                assert finish(second) == f"{sum(range(100))} 0 {TEST}"
            assert finish(first) == f"{TOTAL} 0"
        assert {path.stat().st_uid for path in Path(folder).glob("entries/*")} == {60001, 60002}
        assert not [path for path in Path(folder).glob("*/**/*") if path.stat().st_mode & 0o007]
