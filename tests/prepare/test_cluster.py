"""Loading, mapping and exporting on a real Dask cluster of processes, and on the standard executors."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from loadstone import load_dataset
from loadstone.cli.prepare import command
from loadstone.dataset.export.base import Exporter
from loadstone.dataset.export.parquet import Parquet
from loadstone.errors import CacheError, DataError, NotFoundError, UsageError, WorkerError
from loadstone.fetch.transfer import CONNECTIONS_PER_HOST
from loadstone.prepare import sections
from loadstone.prepare.build import Preparer
from loadstone.prepare.parts import PartBuilder
from loadstone.tasks.mailbox import Mailbox
from tests.support.server import Fault, Server

ROWS = [{"n": n, "word": f"é{n}"} for n in range(600)]
SPAWN = multiprocessing.get_context("spawn")

# Each file holds one word. A file named `die` makes the reader of that word kill the process named in it, once.
SCRIPT = """
import os, pathlib, signal, loadstone
HERE = pathlib.Path(__file__).parent
class Words(loadstone.Builder):
    def read_file(self, file):
        word = file.open().read().decode()
        with open(HERE / "log", "a") as log:
            log.write(word + "\\n")
        if word == "w9" and (HERE / "die").exists():
            victim = int((HERE / "die").read_text() or os.getpid())
            (HERE / "die").unlink()
            os.kill(victim, signal.SIGKILL)
        yield {"word": word}
"""
WORDS = [f"w{n}" for n in range(16)]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    from distributed import Client, LocalCluster

    folder = tmp_path_factory.mktemp("dask")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, SPAWN) as executor:
        yield executor


@pytest.fixture
def threads():
    with ThreadPoolExecutor(6) as executor:
        yield executor


@pytest.fixture(params=["dask", "processes", "threads"])
def executor(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def small_sections(monkeypatch):
    monkeypatch.setattr(sections, "SECTION_BYTES", 3000)


@pytest.fixture
def words(tmp_path):
    for word in WORDS:
        (tmp_path / word).write_text(word)
    (tmp_path / "words.py").write_text(SCRIPT)
    spec = tmp_path / "words.yaml"
    spec.write_text(f"name: words\nversion: 1.0.0\nbuilder: ./words.py\nfiles: {{train: [{', '.join(WORDS)}]}}")
    return str(spec)


def readings(folder):
    return Counter((folder / "log").read_text().split())


def write(path, rows):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=50)
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def spec_of(folder, names, rules="", builder="json"):
    (spec := folder / "a.yaml").write_text(
        f"name: a\nversion: 1.0.0\nbuilder: {builder}\nfiles: {{train: {names}}}\n{rules}"
    )
    return spec


def keys(cache):
    return sorted(os.listdir(cache / "entries"))


@pytest.mark.parametrize("suffix", ["jsonl", "txt", "parquet"])
def test_a_huge_file_loads_as_it_does_locally(executor, suffix, tmp_path, cache_dir):
    rows = [*ROWS, {"n": 0.5, "word": None}]
    path = write(tmp_path / f"a.{suffix}", rows)
    shared = load_dataset(path, split="train", executor=executor)
    local = load_dataset(path, split="train", cache_dir=tmp_path / "local")
    assert shared.to_list() == ([{"text": json.dumps(row)} for row in rows] if suffix == "txt" else rows)
    assert len(shared.cache_files) > 2
    assert (shared.features, shared._fingerprint) == (local.features, local._fingerprint)
    assert keys(cache_dir) == keys(tmp_path / "local")


def test_map_filter_and_exports_equal_a_local_run(executor, tmp_path, monkeypatch):
    for exporter in Exporter, Parquet:
        monkeypatch.setattr(exporter, "rows_per_piece", lambda *_: 70)
    path, made = write(tmp_path / "a.jsonl", ROWS), []
    for name, where in ("local", None), ("shared", executor):
        dataset = load_dataset(path, split="train", cache_dir=tmp_path / name)
        dataset = dataset.map(
            lambda batch: {"twice": [2 * n for n in batch["n"]]}, batched=True, batch_size=50, executor=where
        )
        dataset = dataset.filter(lambda row: row["twice"] % 3, executor=where)
        for format in "json", "csv", "parquet":
            getattr(dataset, f"to_{format}")(tmp_path / f"{name}.{format}", executor=where)
        texts = [(tmp_path / f"{name}.{format}").read_bytes() for format in ("json", "csv")]
        made.append((dataset.to_list(), dataset._fingerprint, texts))
    expected = [{**row, "twice": 2 * row["n"]} for row in ROWS if row["n"] % 3]
    assert made[0] == made[1]
    assert made[1][0] == pq.read_table(tmp_path / "shared.parquet").to_pylist() == expected


def test_an_error_on_a_worker_gives_the_physical_line(dask, tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"n": 1}\n\n' * 1000 + '{"n": oops}\n')
    with pytest.raises(DataError, match=r"a\.jsonl, line 2001\b"):
        load_dataset(str(path), executor=dask)


def test_workers_download_each_file_once_within_the_hosts_limit(dask, tmp_path, monkeypatch):
    names = [os.path.basename(write(tmp_path / f"{at}.jsonl", ROWS[at::8])) for at in range(8)]
    under_way, counts = set(), []

    def linger():
        under_way.add(threading.get_ident())
        counts.append(len(under_way))
        time.sleep(0.1)
        under_way.remove(threading.get_ident())

    monkeypatch.setattr("loadstone.fetch.transfer.Download.run", lambda *_: pytest.fail("The driver downloaded."))
    monkeypatch.setenv("LOADSTONE_CONTACT", "https://example.org/lab")
    with Server(tmp_path) as server:
        server.always = Fault(before=linger)
        dataset = load_dataset("json", data_files=list(map(server.url, names)), split="train", executor=dask)
    assert dataset.to_list() == [row for at in range(8) for row in ROWS[at::8]]
    downloads = [request for request in server.requests if request.method == "GET"]
    assert sorted(request.path for request in downloads) == names
    assert all("example.org/lab" in request.headers["User-Agent"] for request in downloads)
    assert max(counts) <= CONNECTIONS_PER_HOST


def test_workers_hash_large_inputs(processes, tmp_path, monkeypatch):
    (path := tmp_path / "a.txt").write_text("line\n" * 300_000)
    monkeypatch.setattr(sections, "SECTION_BYTES", 500_000)
    monkeypatch.setattr("loadstone.fetch.local.digest_of", lambda *_: pytest.fail("The driver hashed."))
    assert len(load_dataset(str(path), split="train", executor=processes)) == 300_000


def test_what_travels_does_not_grow_with_the_dataset(processes, tmp_path, cache_dir, monkeypatch):
    class Measuring:
        _max_workers = 2

        def submit(self, *call):
            assert not any(job.stat().st_mode & 0o077 for job in cache_dir.glob("jobs/*/[jb]*"))
            calls.append((call, processes.submit(*call)))
            return calls[-1][1]

    monkeypatch.setattr(sections, "SECTION_BYTES", 1 << 40)
    largest = []
    for count, text in (2, "x"), (20, "x" * 20_000):
        calls, rows = [], [{"text": text}] * 10
        names = [write(tmp_path / f"{count:02}-{at:02}.jsonl", rows) for at in range(count)]
        dataset = load_dataset(spec_of(tmp_path, names), split="train", executor=Measuring())
        dataset = dataset.map(lambda row: {"loud": row["text"].upper()}, executor=Measuring())
        dataset.to_parquet(tmp_path / "out.parquet", batch_size=10, executor=Measuring())
        assert pq.read_table(tmp_path / "out.parquet")["loud"].to_pylist() == [text.upper()] * 10 * count
        largest.append(max(len(pickle.dumps(call)) for call, _ in calls))
        assert max(len(pickle.dumps(future.result())) for _, future in calls) < 2500
    assert largest[1] < largest[0] + 20 < 2500


def test_row_numbers_do_not_make_parts_wait_for_each_other(threads, tmp_path, cache_dir, monkeypatch):
    names = [write(tmp_path / f"{at}.jsonl", rows) for at, rows in enumerate([ROWS[:7], ROWS, [], ROWS[:9], ROWS])]
    spec = spec_of(tmp_path, names, "columns: {row_number: id, where: {word: [é1, é8, é599]}}")
    local = load_dataset(spec, split="train", cache_dir=tmp_path / "local")
    together, read = threading.Barrier(2, timeout=60), PartBuilder._read

    def meeting(self, task, *others):
        if task.part in (0, 3):
            together.wait()
        return read(self, task, *others)

    monkeypatch.setattr(PartBuilder, "_read", meeting)
    shared = load_dataset(spec, split="train", executor=threads)
    assert (shared["id"], shared["n"]) == (list(range(9)), [1, 1, 8, 599, 1, 8, 1, 8, 599])
    assert (shared._fingerprint, keys(cache_dir)) == (local._fingerprint, keys(tmp_path / "local"))


def test_row_numbers_go_on_through_sections_that_are_widened(dask, tmp_path):
    names = [write(tmp_path / "a.jsonl", ROWS), write(tmp_path / "b.jsonl", [*ROWS, {"n": 0.5, "word": None}])]
    dataset = load_dataset(spec_of(tmp_path, names, "columns: {row_number: id}"), split="train", executor=dask)
    assert (dataset["id"], dataset["n"]) == (list(range(1201)), [*range(600), *range(600), 0.5])


@pytest.mark.parametrize("rules", ["", "columns: {row_number: id}"])
@pytest.mark.parametrize("on_workers", [False, True])
def test_a_head_builds_its_parts_in_strides(threads, tmp_path, cache_dir, monkeypatch, rules, on_workers):
    for at in range(100):
        (tmp_path / f"{at}.txt").write_text(f"{2 * at}\n{2 * at + 1}\n")
    spec, strides, count = spec_of(tmp_path, [f"{at}.txt" for at in range(100)], rules, "text"), [], Preparer.count
    monkeypatch.setattr(Preparer, "count", lambda self, *parts: strides.append(parts[1]) or count(self, *parts))
    head = load_dataset(spec, split="train[3:159]", executor=threads if on_workers else None)
    assert head["text"] == list(map(str, range(3, 159)))
    assert not rules or head["id"] == list(range(3, 159))
    assert len(list(cache_dir.glob("arrow/*/*.arrow"))) == 80
    assert len(strides) < (10 if on_workers else 60)


@pytest.mark.parametrize("size", [1, 1 << 20], ids=["when read", "when hashed"])
def test_a_worker_that_cannot_see_an_input(dask, tmp_path, monkeypatch, size):
    (tmp_path / "a.txt").write_text("x" * size)
    dask.run(os.chdir, "/")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("loadstone.tasks.shipping.os", SimpleNamespace(**vars(os) | {"getcwd": lambda: "/"}))
    with pytest.raises(NotFoundError, match=r"A worker on \S+ cannot see /proc/self/cwd/a\.txt"):
        load_dataset("text", data_files="/proc/self/cwd/a.txt", executor=dask)


def test_a_worker_that_cannot_see_the_cache_stops_a_load_before_it_starts(dask, words, tmp_path, monkeypatch):
    # This path names another folder in a process that works elsewhere, like a disk that is not shared.
    dask.run(os.chdir, "/")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CacheError, match=r"A worker on \S+ cannot see the cache at /proc/self/cwd/cache"):
        load_dataset(words, cache_dir="/proc/self/cwd/cache", executor=dask)
    assert not (tmp_path / "log").exists()


def test_a_worker_with_another_version_is_refused(tmp_path):
    with pytest.raises(WorkerError, match=r"and the driver 0\.0\.1"):
        (mailbox := Mailbox(str(tmp_path), False, "0.0.1")).collect(mailbox.perform(0, None))


def test_the_command_line_and_a_killed_driver_resumes(dask, words, tmp_path):
    arguments = [words, "--scheduler", dask.scheduler.address, "--json"]
    doomed = ["sh", "-c", 'echo $$ > die; exec "$@"', "sh", sys.executable, "-m", "loadstone", "prepare", *arguments]
    assert subprocess.run(doomed, cwd=tmp_path, timeout=120).returncode == -9
    assert json.loads(CliRunner().invoke(command, arguments).stdout) == {"splits": {"train": 16}}
    assert load_dataset(words, split="train")["word"] == WORDS
    assert readings(tmp_path) == Counter(WORDS)


def test_a_scheduler_that_does_not_answer(words, tmp_path):
    import dask

    with Server(tmp_path) as server:
        address = f"tcp://127.0.0.1:{server.server_port}"
    with dask.config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        result = CliRunner().invoke(command, [words, "--scheduler", address])
    assert f"Cannot reach a Dask scheduler at {address}" in str(result.exception)


def test_a_killed_dask_worker_costs_only_its_tasks(dask, words, tmp_path):
    (tmp_path / "die").touch()
    assert load_dataset(words, split="train", executor=dask)["word"] == WORDS
    repeated = readings(tmp_path) - Counter(WORDS)
    assert "w9" in repeated
    assert repeated.total() <= 2


def test_a_map_outlives_a_killed_dask_worker(dask, tmp_path):
    def doubled(batch):
        with open(tmp_path / "log", "a") as log:
            log.write(f"{batch['n'][0]}\n")
        if batch["n"][0] == 300 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"twice": [2 * n for n in batch["n"]]}

    dataset = load_dataset(write(tmp_path / "a.jsonl", ROWS), split="train")
    assert dataset.map(doubled, batched=True, batch_size=10, executor=dask)["twice"] == list(range(0, 1200, 2))
    assert readings(tmp_path)["300"] == 2


def test_a_process_pool_that_breaks_keeps_the_finished_parts(words, tmp_path):
    (tmp_path / "die").touch()
    with ProcessPoolExecutor(1, SPAWN) as pool, pytest.raises(WorkerError, match=r"died while working on .*w9"):
        load_dataset(words, executor=pool)
    assert load_dataset(words, split="train")["word"] == WORDS
    assert readings(tmp_path) == Counter([*WORDS, "w9"])


def test_a_mistyped_scheduler_ends_the_command():
    command = [sys.executable, "-m", "loadstone", "prepare", "demo", "--scheduler", "tpc://127.0.0.1:1"]
    assert "unknown address scheme" in subprocess.run(command, capture_output=True, text=True, timeout=60).stderr


def test_a_closed_client_is_refused(dask, words):
    with type(dask)(dask.scheduler.address, set_as_default=False) as client:
        pass
    with pytest.raises(UsageError, match="client is closed"):
        load_dataset(words, executor=client)
