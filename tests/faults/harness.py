"""What all parts of the campaign share: child processes, verdicts and the tally."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import traceback
from collections import Counter
from contextlib import suppress
from itertools import count
from multiprocessing.connection import wait
from typing import NamedTuple

from loadstone.errors import LoadstoneError

RIGHT, CLEAR, WRONG = "right", "clear", "wrong"
PATIENCE_SECONDS = 90
"""A child that is silent for so long counts as hanging."""

_FORK = multiprocessing.get_context("fork")
_CHANGES = {f"os.{name}" for name in ("chmod", "fsync", "link", "mkdir", "remove", "rename", "rmdir", "utime")}


class Verdict(NamedTuple):
    kind: str
    detail: str = ""

    def unless_error(self):
        """For a call that has no excuse, since the fault is over."""
        return Verdict(WRONG, f"an error where rows were due: {self.detail}") if self.kind == CLEAR else self


def judge(call, *answers):
    """Whether `call()` gives one of the answers. Only Loadstone's own errors are clear."""
    try:
        got = call()
    except LoadstoneError as error:
        return Verdict(CLEAR, f"{type(error).__name__}: {error}")
    except Exception as error:
        return Verdict(WRONG, "".join(traceback.format_exception(error, limit=-7, chain=False)))
    return Verdict(RIGHT) if got in answers else Verdict(WRONG, f"gave {got!r:.300}\nand not {answers[:1]!r:.300}")


class Tally(Counter):
    def __init__(self):
        super().__init__()
        self.note = ""

    def fault(self, landed=True):
        """One has landed if it met the operation under way."""
        self.update(injected=1, landed=int(landed))

    def calls(self, case, *verdicts):
        self.update(verdict.kind for verdict in verdicts)
        for verdict in verdicts:
            if verdict.kind == WRONG:
                print(f"\nWRONG {case}: {verdict.detail}", file=sys.stderr, flush=True)


class Child:
    """A forked process, in a group of its own, that sends what a generator yields. The campaign's own process never
    loads a dataset, so each child starts with the modules imported and nothing else."""

    def __init__(self, generator, *arguments):
        self._pipe, end = _FORK.Pipe(duplex=False)
        self._process = _FORK.Process(target=_serve, args=(end, generator, arguments))
        self._process.start()
        end.close()
        self.pid = self._process.pid

    def has_spoken(self, seconds):
        return self._pipe.poll(seconds)

    def receive(self):
        """The next message. Raises EOFError once it has ended."""
        if not self._pipe.poll(PATIENCE_SECONDS):
            raise TimeoutError
        return self._pipe.recv()

    def messages(self, may_be_killed=False):
        """All the rest. A hang or a crash adds a verdict."""
        try:
            while True:
                yield self.receive()
        except TimeoutError:
            self.signal(signal.SIGUSR1)
            self.has_ended(1)
            yield Verdict(WRONG, "it hangs, or left a worker behind")
        except EOFError, OSError:
            self._process.join()
            if (code := self._process.exitcode) and not (may_be_killed and code == -signal.SIGKILL):
                yield Verdict(WRONG, f"it ended with the status {code}")

    def signal(self, number, workers_too=False):
        with suppress(ProcessLookupError):
            (os.killpg if workers_too else os.kill)(self.pid, number)

    def has_ended(self, seconds):
        """Its workers have inherited the sentinel, so this waits for them too."""
        return bool(wait([self._process.sentinel], seconds))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if not self.has_ended(0):
            self.signal(signal.SIGKILL, workers_too=True)
            self._process.kill()
        self._process.join()
        self._process.close()
        self._pipe.close()


def _serve(pipe, generator, arguments):
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    faulthandler.register(signal.SIGUSR1)
    for message in generator(*arguments):
        pipe.send(message)


def from_child(generator, *arguments, may_be_killed=False):
    with Child(generator, *arguments) as child:
        yield from child.messages(may_be_killed)


def in_child(generator, *arguments, **options):
    return list(from_child(generator, *arguments, **options))


class Changes:
    """Calls `strike(number, event)` before each change that this process, or a worker, makes to a file or folder."""

    def __init__(self, strike=lambda number, event: None):
        self._strike, self._numbers, self._is_on = strike, count(), False
        self.count = 0
        sys.addaudithook(self._hear)
        flush = os.fsync
        os.fsync = lambda descriptor: (sys.audit("os.fsync"), flush(descriptor))[1]

    def _hear(self, event, arguments):
        if self._is_on and (event in _CHANGES or is_write(event, arguments)):
            self.count = (number := next(self._numbers)) + 1
            self._strike(number, event)

    def __enter__(self):
        self._is_on = True
        return self

    def __exit__(self, *_):
        self._is_on = False


def is_write(event, arguments):
    """Whether an audit event opens a file, by its name, for writing."""
    if event != "open" or isinstance(arguments[0], int):
        return False
    return bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)) and arguments[0] != os.devnull
