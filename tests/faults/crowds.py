"""Many processes in one cache, of one user or two, and some that die."""

import os
import signal
import time
from contextlib import ExitStack
from random import Random

from loadstone import cache
from loadstone.store.cache import Cache
from tests.faults.harness import Changes, Child, in_child, judge
from tests.faults.world import STEPS, clear, rows_of
from tests.support.caches import prune_all

GROUP, FIRST_USER = 60000, 60001
NEEDS_ROOT = "not run, since only root can be two users"


def _shared_cache(world):
    clear(world.home)
    os.mkdir(root := Cache.at().root)
    os.chown(root, 0, GROUP)
    os.chmod(root, 0o2770)


def _become(user):
    os.setgroups([GROUP])
    os.setgid(user)
    os.setuid(user)
    os.umask(0o077)


def _actions(world):
    def read_after_a_prune():
        splits = world.map()
        prune_all()
        return rows_of(splits)

    return {
        "load": (lambda: rows_of(world.load()), world.loaded),
        "slice": (lambda: list(world.load(split="train[900:1300]")), world.loaded["train"][900:1300]),
        "download again": (lambda: rows_of(world.load(download_mode="force_redownload")), world.loaded),
        "build again": (lambda: rows_of(world.load(download_mode="reuse_cache_if_exists")), world.loaded),
        "map": (lambda: rows_of(world.map()), world.mapped),
        "map on workers": (lambda: rows_of(world.map(num_proc=2)), world.mapped),
        "map again": (lambda: rows_of(world.map(load_from_cache_file=False)), world.mapped),
        "read after a prune": (read_after_a_prune, world.mapped),
        "prune": (lambda: prune_all() and None, None),
        "verify": (lambda: cache.verify(repair=True).problems, []),
    }


def _member(world, seed, turns, user):
    """Each turn is a new process, since pruning would leave alone all that a long-lived one has used."""
    if user:
        _become(user)
    random, actions = Random(seed), _actions(world)
    for name in random.choices(list(actions), k=turns):
        began = time.monotonic()
        verdicts = in_child(lambda name: [judge(*actions[name]).unless_error()], name)
        yield name, began, time.monotonic(), verdicts


def crowd(world, random, tally, processes, turns, users):
    """Here a fault is a call, and it has landed if another overlapped it."""
    if users > 1 and os.geteuid():
        tally.note = NEEDS_ROOT
        return
    if users > 1:
        _shared_cache(world)
    with ExitStack() as stack:
        owners = [FIRST_USER + at % users if users > 1 else None for at in range(processes)]
        members = [stack.enter_context(Child(_member, world, random.random(), turns, user)) for user in owners]
        said = [message for member in members for message in member.messages()]
    tally.calls("a member", *(message for message in said if len(message) == 2))
    calls = [message for message in said if len(message) > 2]
    for name, began, ended, verdicts in calls:
        tally.fault(landed=sum(call[1] < ended and began < call[2] for call in calls) > 1)
        tally.calls(name, *verdicts)


def _locks_held():
    """By this process."""
    with open("/proc/locks") as locks:
        return [line for line in locks if line.split()[1] == "FLOCK" and int(line.split()[4]) == os.getpid()]


def _holder(world, step, at):
    """Stops at the first change from `at` on that it makes under a lock."""
    holder = os.getpid()

    def stop(number, _):
        if number >= at and os.getpid() == holder and _locks_held():
            os.kill(holder, signal.SIGSTOP)

    with Changes(stop):
        step.act(world)
    yield from ()


def dead_holders(world, random, tally, count):
    """A process dies with a lock, while three others want the same rows."""
    steps = [(step, step.changes(world)) for step in (*STEPS["download"], *STEPS["build"][:2], *STEPS["map"])]
    for _ in range(count):
        step, changes = random.choice(steps)
        world.reset(step)
        with ExitStack() as stack:
            holder = stack.enter_context(Child(_holder, world, step, at := random.randrange(changes * 3 // 4)))
            state = os.waitid(os.P_PID, holder.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            others = [stack.enter_context(Child(step.again, world)) for _ in range(3)]
            is_waited_for = not others[0].has_spoken(0.4)
            holder.signal(signal.SIGKILL)
            tally.fault(landed=state.si_code == os.CLD_STOPPED and is_waited_for)
            said = [*holder.messages(may_be_killed=True), *(each for other in others for each in other.messages())]
        tally.calls(f"{step.name}, its holder killed from change {at} on", *said)


def _dying_user(world, at):
    _become(FIRST_USER)
    with Changes(lambda number, _: number == at and os.kill(os.getpid(), signal.SIGKILL)) as changes:
        world.map()
    yield changes.count


def _next_user(world):
    _become(FIRST_USER + 1)
    yield from STEPS["prune"][0].aftermath(world)
    prune_all()


def dead_users(world, random, tally, count):
    """One user is killed with files that nobody else may read yet, and another goes on."""
    if os.geteuid():
        tally.note = NEEDS_ROOT
        return
    _shared_cache(world)
    [changes] = in_child(_dying_user, world, None)
    for at in random.sample(range(changes), min(count, changes)):
        _shared_cache(world)
        tally.fault(landed=not in_child(_dying_user, world, at, may_be_killed=True))
        tally.calls(f"killed at change {at}", *in_child(_next_user, world))
