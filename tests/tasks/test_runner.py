import importlib
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from loadstone.errors import CacheError, UsageError, WorkerError
from loadstone.store.cache import Cache
from loadstone.tasks import Runner, processes

SPAWN = multiprocessing.get_context("spawn")
# The same path names another folder in a process that works elsewhere, like a disk that is not shared.
UNSHARED = Cache("/proc/self/cwd/cache")


@pytest.fixture(scope="module")
def pool():
    with ProcessPoolExecutor(2, SPAWN) as executor:
        yield executor


@pytest.fixture
def runner(request, monkeypatch):
    if request.param == "pool":
        yield Runner(executor=request.getfixturevalue("pool"))
    elif request.param == "threads":
        with ThreadPoolExecutor(2) as executor:
            yield Runner(executor=executor)
    else:
        monkeypatch.setattr(processes, "can_fork", lambda: request.param == "fork")
        yield Runner(None if request.param == "here" else 2)


def on(*kinds):
    return pytest.mark.parametrize("runner", kinds or ["here", "fork", "spawn", "threads", "pool"], indirect=True)


def results(runner, job, tasks):
    return [result for _, result in sorted(runner.run(job, tasks, "row {}".format))]


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@on()
def test_small_and_large_results(runner, cache_dir):
    letter = "x"
    assert results(runner, lambda n: letter * 10**n, range(7)) == ["x" * 10**n for n in range(7)]
    assert results(runner, abs, []) == []
    assert not list(cache_dir.glob("jobs/*"))


@on("here", "fork", "pool")
def test_tasks_are_drawn_lazily(runner):
    tasks = itertools.count()
    run = runner.run(abs, tasks)
    next(run)
    run.close()
    assert next(tasks) <= 4


class Picky(Exception):
    def __init__(self, row, reason):
        super().__init__(f"{reason} in row {row}")
        self.row, self.stream = row, (x for x in "")


@on()
def test_an_error_keeps_its_type_and_traceback(runner):
    def faulty(row):
        if row == 3:
            raise Picky(row, "trouble")

    with pytest.raises(Picky, match=r"^trouble in row 3$") as caught:
        results(runner, faulty, range(9))
    assert caught.value.row == 3
    assert "in faulty" in "".join(traceback.format_exception(caught.value))


@on("fork", "spawn")
def test_a_dead_worker_names_its_task(runner):
    with pytest.raises(WorkerError, match=r"died while working on .*row 5\b"):
        results(runner, lambda row: row == 5 and os.kill(os.getpid(), signal.SIGKILL), range(50))


@on("spawn", "pool")
def test_a_job_is_loaded_once_by_each_worker(runner):
    counter = iter(range(20))
    counts = results(runner, lambda _: (os.getpid(), next(counter)), range(20))
    assert len(set(counts)) == 20


ANNOTATED = """
import dataclasses, typing
if typing.TYPE_CHECKING:
    from nowhere import Missing

@dataclasses.dataclass
class Step:
    size: Missing = 2

class Pair(typing.NamedTuple):
    left: Missing

def f(n: Missing, *, step: Step = Step()) -> list[Missing]:
    return Pair(n).left * step.size if n < 3 else f(n - 3)
"""


@on("spawn", "pool")
def test_annotations_may_name_what_is_not_imported(runner):
    exec(ANNOTATED, namespace := {"__name__": "__main__"})
    assert results(runner, namespace["f"], range(5)) == [0, 2, 4, 0, 2]


HINTED = """
import functools, typing

type Tree[T] = T | list[Tree[T]] | Missing
type Size = int
Id = typing.NewType("Id", int)

def logged[**P, R: Missing, *Rest](function: typing.Callable[P, R]):
    def wrapper(*arguments: P.args, **more: tuple[*Rest]) -> R:
        return function(*arguments)
    return wrapper

@functools.singledispatch
def depth(tree: Tree[Size]):
    return Id(0)

@depth.register
def _(tree: list):
    return 1 + max(map(depth, tree))

@logged
def f(n: Size):
    return depth([[n]] if n else n), Size.__value__("7")
"""


@on("spawn")
def test_a_job_may_use_aliases_type_variables_and_dispatch(runner):
    exec(HINTED, namespace := {"__name__": "__main__"})
    assert results(runner, namespace["f"], range(2)) == [(0, 7), (2, 7)]


@on("pool")
def test_a_variable_that_is_read_with_a_default_is_sent(runner, monkeypatch):
    assert results(runner, lambda _: os.getenv("COLOUR", default="none"), range(4)) == ["none"] * 4
    monkeypatch.setenv("COLOUR", "red")
    assert results(runner, lambda _: os.getenv("COLOUR", default="none"), range(4)) == ["red"] * 4


@on("fork")
def test_forking_beside_a_thread_warns_of_nothing(runner, recwarn):
    with ThreadPoolExecutor(1) as threads:
        threads.submit(int).result()
        assert (results(runner, abs, [-1, -2]), recwarn.list) == ([1, 2], [])


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
@on("spawn")
def test_a_lazy_import_that_fails_matters_only_where_it_is_used(runner):
    exec("lazy import nowhere\nf = lambda n: nowhere.x if n > 1 else n", namespace := {"__name__": "__main__"})
    assert results(runner, namespace["f"], range(2)) == [0, 1]
    with pytest.raises(ImportError, match="nowhere"):
        results(runner, namespace["f"], range(3))


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
@on("spawn")
def test_a_job_may_use_a_lazy_import(runner):
    exec(
        "lazy from fractions import Fraction\nf = lambda n: str(Fraction(n, 4))", namespace := {"__name__": "__main__"}
    )
    assert results(runner, namespace["f"], range(3)) == ["0", "1/4", "1/2"]


@on("fork", "spawn", "pool")
def test_workers_run_the_code_that_is_loaded(runner, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for number in "12":
        folder = tmp_path / number
        folder.mkdir()
        (folder / "note").write_text(number)
        (folder / "edited_late.py").write_text(f"N = '{number}'")
        (folder / "edited.py").write_text(
            "import edited, functools, os\nunpicklable = (x for x in '')\n"
            f"@functools.cache\ndef inner(): return '{number}'\n"
            "def f():\n import edited_late\n"
            " return edited.inner() + edited_late.N + os.environ['SOME'] + open('note').read()"
        )
        monkeypatch.syspath_prepend(folder)
        monkeypatch.chdir(folder)
        monkeypatch.setenv("SOME", number)
        module = importlib.import_module("edited")
        importlib.import_module("edited_late")
        try:
            for name in ("edited.py", "edited_late.py"):
                (folder / name).write_text("raise ImportError('this was never loaded')")
            assert results(runner, lambda _, module=module: module.f(), range(4)) == [number * 4] * 4
        finally:
            del sys.modules["edited"], sys.modules["edited_late"]


@on("fork")
def test_forked_workers_draw_different_numbers(runner):
    both = multiprocessing.get_context("fork").Barrier(2)
    np.random.seed(0)
    assert len(set(results(runner, lambda _: (both.wait(30), np.random.rand())[1], range(2)))) == 2


@on("pool")
def test_a_job_that_cannot_be_sent(runner):
    local = threading.local()
    with pytest.raises(UsageError, match="cannot be sent"):
        results(runner, lambda _: local, [0])


@pytest.mark.parametrize(
    "arguments",
    [{"num_proc": -1}, {"num_proc": "2"}, {"executor": 2}, {"num_proc": 2, "executor": ThreadPoolExecutor()}],
)
def test_bad_arguments(arguments):
    with pytest.raises(UsageError):
        Runner(**arguments)


def is_alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("fork", [True, False])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_workers_end_with_a_script_that_has_no_main_guard(tmp_path, fork, stop):
    (tmp_path / "script.py").write_text(f"""
import os, signal
from loadstone.tasks import Runner, processes
signal.signal(signal.SIGINT, signal.default_int_handler)
processes.can_fork = lambda: {fork}
def stuck(_):
    os.write(1, b"%d\\n" % os.getpid())
    sum(range(10**13))
list(Runner(2).run(stuck, range(9)))
""")
    command, environment = [sys.executable, tmp_path / "script.py"], {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as driver:
        try:
            workers = [int(driver.stdout.readline()) for _ in range(2)]
            driver.send_signal(stop)
            assert driver.wait(30) == -stop
            eventually(lambda: not any(map(is_alive, workers)))
        finally:
            driver.kill()


def test_thread_pools_that_were_used_before_do_not_hang_workers():
    script = """
import polars as pl
from loadstone.tasks import Runner
job = lambda n: pl.DataFrame({"a": range(n)}).lazy().sort("a").sum().collect().item()
assert dict(Runner(2).run(job, [job(5)])) == {0: 45}
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


def test_a_worker_that_cannot_see_the_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ProcessPoolExecutor(1, SPAWN, os.chdir, ("/",)) as executor, pytest.raises(CacheError, match="cannot see"):
        results(Runner(executor=executor, cache=UNSHARED), lambda _: (tmp_path / "ran").touch(), [0])
    assert not (tmp_path / "ran").exists()


def test_a_dask_cluster(tmp_path, monkeypatch):
    import dask
    from distributed import Client, LocalCluster

    def job(row):
        with open(tmp_path / "log", "a") as log:
            log.write(f"{row}\n")
        if row == -1 or (row == 10 and not (tmp_path / "killed").exists()):
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return 1 / (row - 100)

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "silence_logs": 50}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        monkeypatch.chdir(tmp_path)
        with pytest.raises(CacheError, match="cannot see the cache"):
            results(Runner(executor=client, cache=UNSHARED), job, [0])
        assert not (tmp_path / "log").exists()

        runner = Runner(executor=client)
        with pytest.raises(ZeroDivisionError):
            results(runner, job, [100])
        assert results(runner, job, range(40)) == [1 / (row - 100) for row in range(40)]
        runs = (tmp_path / "log").read_text().split()
        assert runs.count("10") >= 2
        assert len(runs) < 50
        with pytest.raises(WorkerError, match="row -1: KilledWorker"):
            results(runner, job, [-1])
