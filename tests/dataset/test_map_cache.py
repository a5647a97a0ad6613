"""What `map` and `filter` read, write and reuse, alone and on workers."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import loadstone
from loadstone import Dataset
from loadstone.dataset.fingerprint import fingerprint
from loadstone.dataset.mapping import assemble, job
from loadstone.dataset.views.table import Table
from loadstone.errors import WorkerError

ROWS = 3000


@pytest.fixture
def articles(tmp_path):
    columns = {"id": range(ROWS), "text": [f"{at} " * 200 for at in range(ROWS)], "ids": [[at] for at in range(ROWS)]}
    pq.write_table(pa.table(columns), tmp_path / "rows.parquet")
    return loadstone.load_dataset("parquet", data_files=str(tmp_path / "rows.parquet"), split="train")


class Counter:
    """A function that counts its calls, which its fingerprint leaves out."""

    def __init__(self, function=lambda row: {"next": row["id"] + 1}):
        self.function, self.calls = function, 0

    def __loadstone_fingerprint__(self):
        return self.function

    def __call__(self, *args, **kwargs):
        self.calls += 1
        return self.function(*args, **kwargs)


def written_columns(result, source):
    paths = [file["filename"] for file in result.cache_files if file not in source.cache_files]
    return {name for path in paths for name in pa.ipc.open_stream(path).schema.names}


def assign(row):
    row["next"] = row["id"] + sum(row["ids"])
    return row


def append_once(row):
    if row["id"] == 2000:
        row["ids"].append(0)
    return row


@pytest.mark.parametrize(
    "run",
    [
        lambda ds: ds.map(assign),
        lambda ds: ds.map(lambda batch: {"next": batch["id"]}, batched=True),
        lambda ds: ds.map(lambda at: {"next": at}, input_columns="id"),
        lambda ds: ds.with_format("numpy").map(assign),
        lambda ds: ds.filter(lambda row: row["id"] % 2),
        lambda ds: ds.filter(pc.field("id") > 5),
    ],
)
def test_the_text_is_never_read(articles, monkeypatch, run):
    names, read = set(), Table.read

    def noting(table, rows):
        names.update(table.schema.names if len(rows) else ())
        return read(table, rows)

    monkeypatch.setattr(Table, "read", noting)
    run(articles.shuffle(seed=1))
    assert "id" in names
    assert "text" not in names


def test_only_what_is_produced_is_written(articles):
    def append(table):
        return table.append_column("next", table["id"])

    assert written_columns(articles.map(assign), articles) == {"next"}
    assert written_columns(articles.map(lambda row: {**row, "next": 1}), articles) == {"next"}
    assert written_columns(articles.with_format("arrow").map(append, batched=True), articles) == {"next"}
    assert written_columns(articles.filter(lambda row: row["id"] % 2), articles) == set()
    edited = articles.map(append_once)
    assert written_columns(edited, articles) == {"ids"}
    assert edited["ids"] == [[at, 0] if at == 2000 else [at] for at in range(ROWS)]


@pytest.mark.parametrize("verb", ["map", "filter"])
def test_results_are_reused(articles, verb):
    counter, run = Counter(), getattr(articles, verb)
    first = run(counter)
    assert run(counter, desc="other", writer_batch_size=7).to_list() == first.to_list()
    assert counter.calls == ROWS
    run(counter, load_from_cache_file=False)
    assert counter.calls == 2 * ROWS
    loadstone.disable_caching()
    try:
        run(counter)
    finally:
        loadstone.enable_caching()
    assert counter.calls == 3 * ROWS


def test_a_function_that_returns_nothing_is_always_called(articles):
    counter = Counter(lambda row: None)
    for _ in range(2):
        assert articles.map(counter, remove_columns="id").column_names == articles.column_names
    assert counter.calls == 2 * ROWS


def test_results_without_rows_or_columns(articles):
    for _ in range(2):
        nothing = articles.map(lambda batch: {"id": []}, batched=True, remove_columns=["text", "ids"])
        assert (nothing.features, nothing.to_list()) == (articles.select_columns("id").features, [])
        assert articles.map(remove_columns=articles.column_names).shape == (ROWS, 0)
        assert articles.filter(lambda row: False).shape == (0, 3)


def test_all_that_decides_a_result_is_in_its_key(articles):
    def show(*args, **kwargs):
        text = repr((args, kwargs))[-200:]
        return {"seen": [text] * len(args[0]) if isinstance(args[0], list) else text}

    head = articles.take(4).select_columns(["id", "ids"])
    results = [
        head.map(show),
        head.map(show, with_indices=True),
        head.map(show, fn_kwargs={"a": 1}),
        head.map(show, fn_kwargs={"a": 2}),
        head.map(show, input_columns="id"),
        head.map(show, input_columns="id", batched=True),
        head.map(show, input_columns="id", batched=True, batch_size=3),
        head.map(show, input_columns="id", batched=True, batch_size=3, drop_last_batch=True),
        head.map(show, remove_columns="id"),
        head.with_format("numpy").map(show).with_format(None),
        head.rename_column("id", "key").map(show),
        head.select([1, 0, 2, 3]).map(show).sort("id").map(lambda row, at: {"seen": at}, with_indices=True),
    ]
    assert len({repr(result.to_list()) for result in results}) == len(results)


def test_what_has_no_fingerprint_is_computed_again_unless_named(articles):
    def stamp(batch):
        return {"at": [time.time_ns()] * len(batch["id"])}

    def first(**options):
        return articles.map(stamp, batched=True, **options).map(lambda row: {"copy": row["at"]})[0]["copy"]

    assert first() != first()
    assert first(new_fingerprint="a") == first(new_fingerprint="a") != first(new_fingerprint="b")
    assert first(new_fingerprint="a") != first(new_fingerprint="a", load_from_cache_file=False)


def test_results_in_memory(articles, cache_dir):
    before, counter = set(cache_dir.rglob("*")), Counter()
    assert articles.map(counter, keep_in_memory=True, num_proc=2)["next"] == list(range(1, ROWS + 1))
    small = Dataset.from_dict({"id": [1]})
    assert small.map(counter)["next"] == small.map(counter)["next"] == [2]
    assert (counter.calls, set(cache_dir.rglob("*"))) == (2, before)
    assert [small.map(counter, load_from_cache_file=True)["next"] for _ in range(2)] == [[2], [2]]
    assert counter.calls == 3


def test_an_in_memory_dataset_of_over_4_gb():
    block = pa.record_batch({"text": ["x" * 2**20] * 16, "id": range(16)})
    dataset = Dataset(pa.Table.from_batches([block] * 260))
    assert dataset.data.nbytes > 2**32
    result = dataset.map(lambda row: {"start": row["id"] or len(row["text"])}, num_proc=2)
    assert result["start"] == [2**20, *range(1, 16)] * 260


def test_a_named_cache_file_is_never_stale(articles, tmp_path):
    path = tmp_path / "new" / "rows.arrow"
    for value in (1, 2):
        result = articles.map(lambda row, value=value: {"a": value}, cache_file_name=path)
        assert result[0]["a"] == value
        assert pa.ipc.open_stream(path).read_all().to_pylist() == result.to_list()


def test_a_damaged_result_is_rebuilt(articles):
    path = articles.map(Counter()).select_columns("next").cache_files[0]["filename"]
    os.remove(path)
    assert articles.map(Counter())["next"] == list(range(1, ROWS + 1))


def uneven(row):
    at = row["id"]
    return {"a": None if at < 100 else at if at < 2000 else at / 2, "b": [{"c": "x" * (at % 9)}] * (at % 3)}


def pack(batch):
    return {"sum": [sum(batch["id"])] * (batch["id"][0] % 3)}


@pytest.fixture(params=["num_proc", "threads", "processes", "dask"])
def workers(request):
    if request.param == "num_proc":
        yield {"num_proc": 2}
    elif request.param == "dask":
        from distributed import Client

        with Client(processes=False, n_workers=2, host="127.0.0.1", protocol="tcp", dashboard_address=None) as client:
            yield {"executor": client}
    else:
        pool = ThreadPoolExecutor(3) if request.param == "threads" else ProcessPoolExecutor(1, get_context("spawn"))
        with pool:
            yield {"executor": pool}


def test_workers_change_neither_rows_nor_keys(articles, workers, monkeypatch, cache_dir):
    if not isinstance(workers.get("executor"), ProcessPoolExecutor):
        monkeypatch.setattr(assemble, "BATCH_BYTES", 5000)
    monkeypatch.setattr(assemble, "SHARD_ROWS", 1100)

    def run(**options):
        shuffled = articles.shuffle(seed=2).sort("id")
        packed = shuffled.map(pack, batched=True, batch_size=70, remove_columns=articles.column_names, **options)
        return [shuffled.map(uneven, **options), packed, shuffled.filter(lambda row: row["id"] % 3, **options)]

    local = run()
    entries = set((cache_dir / "entries").iterdir())
    for ours, theirs in zip(local, run(load_from_cache_file=False, **workers), strict=True):
        assert ours.to_list() == theirs.to_list()
        assert ours._fingerprint == theirs._fingerprint
    assert local[0].select_columns(["a", "b"]).to_list() == [uneven({"id": at}) for at in range(ROWS)]
    assert set((cache_dir / "entries").iterdir()) == entries
    assert not list((cache_dir / "drafts").iterdir())


def test_each_worker_has_one_rank(articles):
    result = articles.map(lambda row, rank: {"rank": rank, "pid": os.getpid()}, with_rank=True, num_proc=2)
    pairs = set(zip(result["pid"], result["rank"], strict=True))
    assert sorted(rank for _, rank in pairs) == list(range(len({pid for pid, _ in pairs})))
    assert os.getpid() not in result["pid"]


def test_a_fault_in_a_worker_names_its_row(articles):
    with pytest.raises(ZeroDivisionError, match="row 1234"):
        articles.map(lambda row: {"a": 1 / (row["id"] - 1234)}, num_proc=2)
    with pytest.raises(WorkerError, match=r"row 1234\b"):
        articles.filter(lambda row: row["id"] == 1234 and os.kill(os.getpid(), signal.SIGKILL), num_proc=2)


def test_a_damaged_piece_is_computed_again(articles, monkeypatch, cache_dir):
    monkeypatch.setattr(job, "SAVE_SECONDS", 0)
    monkeypatch.setattr(job, "STEP_ROWS", 500)
    counter, failing = Counter(), [True]

    def function(row):
        if failing and row["id"] == 2900:
            raise KeyboardInterrupt
        return counter(row)

    with pytest.raises(KeyboardInterrupt):
        articles.map(function, new_fingerprint="one")
    piece = max((cache_dir / "drafts").rglob("*.tmp"), key=os.path.getsize)
    piece.write_bytes(piece.read_bytes()[:-100] + bytes(100))
    failing.clear()
    counter.calls = 0
    assert articles.map(function, new_fingerprint="one")["next"] == list(range(1, ROWS + 1))
    assert 100 < counter.calls <= 1100


SCRIPT = """
import os, sys, loadstone, helper
from loadstone.dataset.mapping import job
job.SAVE_SECONDS, job.STEP_ROWS = 0, 100

class Log:
    def __loadstone_fingerprint__(self):
        return "log"

    def note(self, at):
        os.write(1, b".")
        if str(at) in sys.argv:
            os.kill(os.getpid(), 9)

log = Log()
dataset = loadstone.load_dataset("parquet", data_files="rows.parquet", split="train")
print(sum(dataset.map(lambda row: log.note(row["id"]) or {"a": helper.scale(row["id"])})["a"]), file=sys.stderr)
"""


def start(folder, *arguments):
    command = [sys.executable, "-B", "-c", SCRIPT, *arguments]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def calls_and_sum(process):
    calls, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return len(calls), int(errors.split()[-1])


def test_ranks_compute_once_and_see_an_edited_helper(articles, tmp_path):
    Path(tmp_path, "helper.py").write_text("def scale(x): return 2 * x")
    ranks = [start(tmp_path) for _ in range(3)]
    total = sum(range(ROWS))
    assert sorted(map(calls_and_sum, ranks)) == [(0, 2 * total), (0, 2 * total), (ROWS, 2 * total)]
    Path(tmp_path, "helper.py").write_text("def scale(x): return 3 * x")
    assert calls_and_sum(start(tmp_path)) == (ROWS, 3 * total)


def test_a_killed_run_resumes(articles, tmp_path):
    Path(tmp_path, "helper.py").write_text("def scale(x): return x")
    killed = start(tmp_path, "2500")
    killed.communicate(timeout=120)
    assert killed.returncode == -signal.SIGKILL
    calls, total = calls_and_sum(start(tmp_path))
    assert 500 <= calls <= 600
    assert total == sum(range(ROWS))


def test_a_tokenizer_has_one_fingerprint_before_and_after_use(articles, pretrained):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(pretrained("google-bert/bert-base-cased"))
    counter = Counter(lambda batch: tokenizer(batch["text"], truncation=True, padding=True, max_length=8))
    before = fingerprint(tokenizer)
    for _ in range(2):
        articles.take(20).map(counter, batched=True)
    assert before is not None
    assert (fingerprint(tokenizer), counter.calls) == (before, 1)
