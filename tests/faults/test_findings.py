"""Each fault that the campaign has found, at the very moment that showed it."""

import errno
import os
import resource
import stat
import subprocess
import sys
from contextlib import contextmanager

import pytest

from loadstone import Dataset, DatasetDict, load_dataset
from loadstone.cache import survey
from loadstone.dataset.folders import Folder
from loadstone.errors import WorkerError, WriteError
from tests.support.caches import job, prune_all


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


WRITERS = {
    "save": Dataset.save_to_disk,
    "save splits": lambda dataset, path: DatasetDict(train=dataset).save_to_disk(path),
    "json": Dataset.to_json,
    "csv": Dataset.to_csv,
    "parquet": Dataset.to_parquet,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_failing_save_or_export_tells_where(tmp_path, writer):
    dataset = Dataset.from_dict({"noise": [os.urandom(1000).hex() for _ in range(2000)]})
    with pytest.raises(WriteError, match=f"{tmp_path}/out: File too large") as caught, files_limited_to(1 << 20):
        WRITERS[writer](dataset, tmp_path / "out")
    assert caught.value.errno == errno.EFBIG
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def _limit_own_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))


def test_workers_that_cannot_write_their_notes_say_so():
    dataset = Dataset.from_dict({"n": range(10)})
    with pytest.raises(WriteError, match="TMPDIR"):
        dataset.map(lambda row: _limit_own_files(), num_proc=2)


def test_the_next_save_removes_what_a_failed_one_could_not(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.EIO, "")

    dataset, remove = Dataset.from_dict({"n": range(10)}), Folder.remove
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "write", fail)
        patch.setattr(Folder, "remove", lambda folder, name: (fail if ".arrow" in name else remove)(folder, name))
        with pytest.raises(WriteError):
            dataset.save_to_disk(tmp_path, num_shards=2)
    dataset.save_to_disk(tmp_path)
    assert sorted(os.listdir(tmp_path)) == ["data-00000-of-00001.arrow", "dataset_info.json", "state.json"]


def test_a_cleanup_does_not_mind_that_another_came_first(cache_dir, monkeypatch):
    dataset, read = load_dataset("demo", split="train"), survey._read_file
    [made] = dataset.map(lambda row: {"n": 1}, remove_columns=dataset.column_names).cache_files

    def read_and_lose(path):
        used, record = read(path)
        if b'"map"' in record:
            os.unlink(path)
            os.unlink(made["filename"])
        return used, record

    monkeypatch.setattr(survey, "_read_file", read_and_lose)
    assert dataset.cleanup_cache_files() == 1
    assert not os.path.exists(made["filename"])


def test_workers_that_cannot_be_started_are_a_clear_error():
    dataset = Dataset.from_dict({"n": range(10)})
    with pytest.raises(WorkerError, match="Cannot start workers"), files_limited_to(8):
        dataset.map(lambda row: row, num_proc=2)


def test_a_killed_job_holds_nothing_though_nobody_has_collected_it(cache_dir):
    with job("dataset = loadstone.load_dataset('demo'); pause()") as process:
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert not prune_all().kept
        assert not list(cache_dir.glob("arrow/*/*"))


ON_AN_EXECUTOR = """
from concurrent.futures import ThreadPoolExecutor
dataset = loadstone.load_dataset("demo", split="train")
dataset.map(lambda row, rank: pause(), with_rank=True, executor=ThreadPoolExecutor(1))
"""


def test_a_prune_removes_all_that_a_killed_job_on_an_executor_left(cache_dir):
    with job(ON_AN_EXECUTOR):
        assert {path.suffix for path in cache_dir.glob("jobs/*/*")} >= {".running", ".rank"}
    prune_all()
    assert not list(cache_dir.glob("jobs/*"))


KILLED_BEFORE_SHARING = """
import os, loadstone
os.umask(0o077)
os.chmod = lambda *_: os._exit(9)
loadstone.load_dataset("demo")
"""


def test_a_killed_user_leaves_no_folder_that_shuts_out_the_group(cache_dir):
    cache_dir.chmod(0o2770)
    assert subprocess.run([sys.executable, "-c", KILLED_BEFORE_SHARING]).returncode == 9
    load_dataset("demo")
    shelves = [path for path in cache_dir.iterdir() if not path.name.startswith(".")]
    assert shelves
    assert all(path.stat().st_mode & stat.S_IRWXG == stat.S_IRWXG for path in shelves)


CTRL_C_IN_A_FORK = """
import os, signal, loadstone
dataset = loadstone.load_dataset("demo", split="train")
signal.signal(signal.SIGINT, signal.default_int_handler)
press = lambda: signal.raise_signal(signal.SIGINT)
os.register_at_fork(after_in_parent=press, after_in_child=press)
try:
    dataset.map(lambda row: {"n": 1}, num_proc=2)
except KeyboardInterrupt:
    print("stopped")
"""


def test_ctrl_c_is_not_lost_while_workers_start():
    run = subprocess.run([sys.executable, "-c", CTRL_C_IN_A_FORK], capture_output=True, text=True, timeout=120)
    assert (run.stdout, run.stderr) == ("stopped\n", "")
