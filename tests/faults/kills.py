"""SIGKILL and Ctrl-C at random moments."""

import os
import signal
import threading
import time
from contextlib import suppress
from itertools import cycle

import loadstone
from tests.faults.harness import PATIENCE_SECONDS, WRONG, Changes, Child, Verdict, in_child, judge
from tests.faults.world import ALL_STEPS, STEPS, World, rows_of
from tests.support.server import Fault, Server


def _timed(world, step):
    yield "begun"
    began = time.monotonic()
    step.act(world)
    yield time.monotonic() - began


def _duration(world, step):
    world.reset(step)
    return in_child(_timed, world, step)[1]


def _killed_at_change(world, step, at):
    """Most states between two changes last for microseconds, so a clock alone would seldom find them."""
    driver = os.getpid()
    yield "begun"
    with Changes(lambda number, _: number == at and os.kill(driver, signal.SIGKILL)):
        step.act(world)
    yield 0.0


def kills(kind, world, random, tally, count):
    """Until `count` have landed. Half go by the clock and half by changes to files, and some strike the retry too."""
    steps = cycle([(step, step.changes(world), _duration(world, step)) for step in STEPS[kind]])
    while tally["landed"] < count and tally["injected"] < 20 * count:
        step, changes, seconds = next(steps)
        world.reset(step)
        moments = []
        for _ in range(random.choice([1, 1, 1, 2])):
            by_clock, share = random.random() < 0.5, random.random()
            moments.append(f"after {share * seconds:.4f} s" if by_clock else f"at change {int(share * changes)}")
            work = (_timed, world, step) if by_clock else (_killed_at_change, world, step, int(share * changes))
            with Child(*work) as child:
                child.receive()
                if by_clock and not child.has_spoken(share * seconds):
                    child.signal(signal.SIGKILL)
                said = list(child.messages(may_be_killed=True))
            tally.fault(landed=not said)
            tally.calls(f"{step.name}, killed {moments}", *(each for each in said if isinstance(each, Verdict)))
            if said or tally["landed"] == count:
                break
        tally.calls(f"{step.name}, killed {moments}", *step.verdicts(world))


def _interrupted(world, step, seconds):
    """The same process then goes on, as a notebook does."""
    timer = threading.Timer(seconds, os.killpg, (0, signal.SIGINT))
    errors, landed = [], True
    with suppress(KeyboardInterrupt):
        timer.start()
        try:
            step.act(world)
            landed = False
        except Exception as error:
            errors.append(Verdict(WRONG, f"Ctrl-C became {error!r}"))
        timer.join()
        time.sleep(0.01)
    yield landed
    yield from errors
    yield from step.aftermath(world)


def _stuck(row):
    open(os.path.join(os.environ["BEGUN"], str(os.getpid())), "w").close()
    time.sleep(600)


def _spinning(row):
    open(os.path.join(os.environ["BEGUN"], str(os.getpid())), "w").close()
    sum(range(10**12))  # One call of native code, which no Python handler can interrupt.


def _stalled_load(world, **options):
    def note():
        open(os.path.join(os.environ["BEGUN"], os.urandom(8).hex()), "w").close()

    with Server(world.site) as server:
        server.always = Fault(stall=100, before=note)
        loadstone.load_dataset("csv", data_files=[server.url("a.csv"), server.url("b.csv.gz")], **options)


ENDLESS = {
    "stalled downloads": (2, _stalled_load),
    "a map that waits": (1, lambda world: world.load().map(_stuck)),
    "workers that wait": (2, lambda world: world.load().map(_stuck, num_proc=2)),
    "workers in native code": (2, lambda world: world.load().filter(_spinning, num_proc=2)),
}


def _endless(world, work, folder):
    os.environ["BEGUN"] = str(folder)
    with suppress(KeyboardInterrupt):
        work(world)
        yield Verdict(WRONG, "it went on")


def interrupts(world, random, tally, count, limit_seconds):
    steps = cycle([(step, _duration(world, step)) for step in random.sample(ALL_STEPS, min(count, len(ALL_STEPS)))])
    for _ in range(count):
        step, seconds = next(steps)
        world.reset(step)
        said = in_child(_interrupted, world, step, delay := random.uniform(0, seconds))
        tally.fault(landed=said[0] is True)
        tally.calls(f"{step.name}, Ctrl-C after {delay:.4f} s", *(each for each in said if isinstance(each, Verdict)))
    slowest = 0
    for turn, (name, (workers, work)) in enumerate(list(ENDLESS.items()) * (1 + count // 50)):
        world.reset(STEPS["map"][0])
        (begun := world.folder / f"begun-{turn}").mkdir()
        with Child(_endless, world, work, begun) as child:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while len(os.listdir(begun)) < workers and time.monotonic() < deadline and not child.has_ended(0.01):
                pass
            tally.fault(landed=len(os.listdir(begun)) >= workers)
            began = time.monotonic()
            child.signal(signal.SIGINT, workers_too=random.random() < 0.5)
            has_ended = child.has_ended(limit_seconds)
            slowest = max(slowest, time.monotonic() - began)
            tally.calls(name, *(child.messages() if has_ended else [Verdict(WRONG, "Ctrl-C did not stop it in time")]))
        tally.calls(name, *in_child(lambda: [judge(lambda: rows_of(World.map(world)), world.mapped).unless_error()]))
    tally.note = f"the slowest stop took {slowest:.2f} s"
