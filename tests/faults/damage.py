"""Every file of a cache and of a saved dataset, cut, altered or removed."""

import os
import signal
from glob import glob

import loadstone
from loadstone import cache
from tests.faults.harness import WRONG, Changes, Verdict, in_child, judge
from tests.faults.world import Step, measure, rows_of, write_spec


def _flipped(content, random):
    at = random.randrange(len(content))
    return content[:at] + bytes([content[at] ^ 1 << random.randrange(8)]) + content[at + 1 :]


HARMS = {
    "removed": None,
    "emptied": lambda content, random: b"",
    "cut": lambda content, random: content[: random.randrange(len(content))],
    "altered": _flipped,
    "zeroed": lambda content, random: bytes(len(content)),
    # As by a failing disk, with size and mtime as they were. Only `verify` can find this.
    "rotten": _flipped,
}


def _local(world):
    return loadstone.load_dataset("csv", data_files=str(world.site / "a.csv"), split="train")


def _finished(world):
    os.environ["LOADSTONE_PATH"] = world.registry
    world.save()
    _local(world)
    loadstone.load_dataset("remote")


def _killed(work, ending):
    """Leaves unfinished work that the next call would resume."""

    def until_killed(world):
        def strike(*_):
            if len(glob(ending, root_dir=world.home / "cache")) >= 1 + ("drafts" in ending):
                os.kill(os.getpid(), signal.SIGKILL)

        with Changes(strike):
            work(world)
        yield Verdict(WRONG, "it left no unfinished work")

    def arrange(world):
        assert not in_child(until_killed, world, may_be_killed=True)

    return arrange


STARTS = {
    "finished work": Step("", _finished, None, None),
    "a killed download": Step("", _killed(lambda world: world.download(), "partial/*.json"), None, None),
    "a killed map": Step("", _killed(lambda world: world.load().map(measure), "drafts/*/*.json"), None, None),
}


def _harm(path, harm, random):
    status = path.stat()
    if HARMS[harm] is None:
        path.unlink()
    else:
        path.write_bytes(HARMS[harm](path.read_bytes(), random))
    if harm == "rotten":
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _next_calls(world, name, harm, random, is_finished):
    os.environ["LOADSTONE_PATH"] = world.registry
    path = world.home / name
    opened = world.map() if is_finished and harm != "rotten" and random.random() < 0.5 else None
    _harm(path, harm, random)
    if name.startswith("saved"):
        yield judge(world.saved, world.mapped)
        return
    if opened:
        yield judge(lambda: rows_of(opened), world.mapped)
    if harm == "rotten":
        cache.verify(repair=True)
    calls = [(lambda: rows_of(world.map()), world.mapped)]
    if is_finished:
        calls += [
            (lambda: list(_local(world)), world.files["a.csv"]),
            (lambda: list(loadstone.load_dataset("remote", split="test")), world.loaded["test"]),
        ]
    if "downloads" in name:
        calls.append((lambda: rows_of(world.load(download_mode="reuse_cache_if_exists")), world.loaded))
    for call in calls:
        yield judge(*call).unless_error()
    yield judge(lambda: cache.verify(repair=True) and cache.verify().problems, []).unless_error()


def damage(world, random, tally, count):
    """Each harm to each file, or `count` of those. A dataset that is open already may give an error."""
    world.registry = world.urls[0].rpartition("/")[0]
    body = {"builder": "csv", "files": {"test": world.urls[-1]}}
    write_spec(world.site, "remote", body, {world.urls[-1]: (world.site / "test.tar").read_bytes()})
    cases = []
    for start, step in STARTS.items():
        world.reset(step)
        files = [path for path in sorted(world.home.rglob("*")) if path.is_file() and path.stat().st_size]
        if start != "finished work":
            files = [path for path in files if {"partial", "drafts", "leases"} & set(path.parts)]
        cases += [(start, str(path.relative_to(world.home)), harm) for path in files for harm in HARMS]
    for start, name, harm in random.sample(cases, count or len(cases)):
        world.reset(STARTS[start])
        tally.fault()
        verdicts = in_child(_next_calls, world, name, harm, random, start == "finished work")
        tally.calls(f"{name} of {start} {harm}", *verdicts)
    tally.note = f"{len(cases) // len(HARMS)} files"
