"""Writes that fail, and disks that fill."""

import ctypes
import errno
import os
import resource
import subprocess
import tempfile
from contextlib import contextmanager
from multiprocessing.sharedctypes import RawValue

from tests.faults.harness import RIGHT, Changes, Verdict, from_child, in_child, judge
from tests.faults.world import ALL_STEPS, rows_of
from tests.support.caches import prune_all

_CLONE_NEWNS = 0x20000
_PAGE = 4096


def _attempt(world, step, fault):
    """A call that returns in spite of a fault must have done all of its work."""
    outcome = []
    with fault:
        verdict = judge(lambda: outcome.append(step.act(world)), None)
    if verdict.kind == RIGHT:
        done = {"save": (world.saved, world.mapped), "export": (world.exported, world.mapped["train"])}
        if check := next((done[word] for word in step.name.split() if word in done), None):
            return judge(*check).unless_error()
        if isinstance(outcome[0], dict):
            return judge(lambda: rows_of(outcome[0]), world.mapped if "map" in step.name else world.loaded)
    return verdict


def _limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


def _failing(world, step, at, how, size):
    struck, before = RawValue("b"), resource.getrlimit(resource.RLIMIT_FSIZE)[0]

    def strike(number, event):
        if how == "short writes" and number == at:
            struck.value = True
            _limit_files(size)  # The kernel cuts the write that crosses this size, and refuses the next.
        elif (how == "one EIO" and number == at) or (how == "lasting ENOSPC" and number >= at and event != "os.remove"):
            struck.value = True
            raise OSError(code := errno.EIO if how == "one EIO" else errno.ENOSPC, os.strerror(code))

    @contextmanager
    def fault():
        with Changes(strike):
            yield
        _limit_files(before)

    verdict = _attempt(world, step, fault())
    yield bool(struck.value)
    yield verdict


def _record(tally, case, said):
    tally.fault(landed=said[0] is True)
    tally.calls(case, *(each for each in said if isinstance(each, Verdict)))


def failing_writes(kind_steps, world, random, tally, count):
    """At each change that a step makes to a file, or at `count` of them."""
    for step in kind_steps:
        changes = step.changes(world)
        for at in sorted(random.sample(range(changes), min(count or changes, changes))):
            how = random.choice(["one EIO", "lasting ENOSPC", "short writes"])
            size = int(2 ** random.uniform(0, 17))
            world.reset(step)
            case = f"{step.name}, {how} at change {at}" + f" past {size} bytes" * (how == "short writes")
            _record(tally, case, in_child(_failing, world, step, at, how, size))
            tally.calls(case, *step.verdicts(world))


def _mount(folder):
    """A small disk that only this process and its children see, and that goes when they do."""
    if ctypes.CDLL(None).unshare(_CLONE_NEWNS):
        return False
    commands = ["mount", "--make-rprivate", "/"], ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder]
    return not any(subprocess.run(command, capture_output=True).returncode for command in commands)


@contextmanager
def _room_for(size, folder):
    status = os.statvfs(folder)
    with tempfile.TemporaryFile(dir=folder) as ballast:
        os.posix_fallocate(ballast.fileno(), 0, status.f_bavail * status.f_frsize - size)
        yield


def _used(folder):
    status = os.statvfs(folder)
    return (status.f_blocks - status.f_bfree) * status.f_frsize


def _on_a_small_disk(world, random, count):
    (disk := world.folder / "disk").mkdir()
    if not _mount(disk):
        return
    world.move_to(disk)
    for step in ALL_STEPS:
        world.reset(step)
        before = _used(disk)
        step.changes(world)
        needed = max(_used(disk) - before, 64 * _PAGE)
        for turn in range(count):
            world.reset(step)
            room = random.randrange(0, needed, _PAGE) if turn or count == 1 else 0
            said = in_child(lambda step, room: [_attempt(world, step, _room_for(room, disk))], step, room)
            yield f"{step.name} with {room} bytes free", said, step.verdicts(world)
    world.reset(ALL_STEPS[-1])
    with _room_for(0, disk):
        said = in_child(lambda: [judge(lambda: prune_all().freed > 0, True).unless_error()])
    yield "a prune of a full disk", said, ALL_STEPS[-1].verdicts(world)


def full_disks(world, random, tally, count):
    """Here a fault has landed if the call ran out of room."""
    for message in from_child(_on_a_small_disk, world, random, count):
        case, during, after = ("the disk", [message], []) if isinstance(message, Verdict) else message
        tally.fault(landed=during[0].kind != RIGHT)
        tally.calls(case, *during, *after)
    if not tally:
        tally.note = "not run, since only root may mount a small disk"
