"""Leases: each process lists what it uses, so that pruning leaves that alone.

Neither side takes a lock. A process adds to its lease and then looks for a sweep; a prune announces each sweep and then
reads the leases. So either the sweep sees the new name, or the process waits for that sweep and then sees what is left.
"""

from __future__ import annotations

import atexit
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from loadstone.store import owners
from loadstone.store.permissions import make_folder, share
from loadstone.store.records import replacing

if TYPE_CHECKING:
    from loadstone.store.cache import Cache

LEASES, PRUNES = "leases", "prunes"
SWEEP_SECONDS = 60
"""A sweep removes nothing after half of this time, so nobody waits for one for longer."""


class _Lease:
    def __init__(self, cache: Cache) -> None:
        self.cache, self.pid = cache, os.getpid()
        self.path = cache.path(LEASES, owners.new_name("lease"))
        self.names: set[str] = set()

    def add(self, names: set[str]) -> None:
        if os.path.exists(self.path):
            _append(self.path, names)
        else:
            self.write(self.names | names)
        self.names |= names

    def write(self, names: set[str]) -> None:
        make_folder(self.cache.path(PRUNES))  # A network file system may remember for a while that it was missing.
        with replacing(self.path) as draft:
            _append(draft, names)
            share(draft)

    def renew(self) -> None:
        try:
            os.utime(self.path)
        except FileNotFoundError:
            if os.path.isdir(self.cache.path(LEASES)):  # This process was silent for so long that it passed for dead.
                self.write(self.names)

    def end(self) -> None:
        # A prune that is under way has not seen the entries that this process made, and learns of their files here.
        if announced(self.cache, "prune"):
            os.utime(self.path, (0, 0))  # Later prunes, on any host, see that it has ended.
        else:
            os.unlink(self.path)


_leases: dict[str, _Lease] = {}
_waited_for: set[str] = set()
_lock = threading.RLock()


def hold(cache: Cache, names: Iterable[str]) -> None:
    """Keep these from being pruned while this process runs. Check that they exist only afterwards.

    A name is the hash of an Arrow file, or else `shelf/name`. A process that cannot write holds nothing.
    """
    with _lock, suppress(OSError):
        lease = _leases.get(cache.root)
        new = set(names) - lease.names if lease else set(names)
        if not (lease and lease.pid == os.getpid()):
            if not new and (not lease or lease.pid == os.getppid()):
                return  # A forked worker relies on its parent for as long as that lives.
            new |= lease.names if lease else set()
            if not _own_leases():
                _begin()
            lease = _leases[cache.root] = _Lease(cache)
        if new:
            lease.add(new)
            _wait_for_sweeps(cache)


def narrow(cache: Cache, still_needed: Callable[[set[str]], set[str]]) -> None:
    """Let go of all that this process holds but no longer needs."""
    with _lock, suppress(OSError):
        if (lease := _leases.get(cache.root)) and lease.pid == os.getpid():
            names = still_needed(lease.names)
            if names != lease.names and not announced(cache, "prune"):
                lease.names &= names
                lease.write(names)


def announced(cache: Cache, suffix: str, silence: float = owners.SILENCE_SECONDS) -> list[str]:
    """The paths that announce each "prune" or "sweep" that is under way."""
    try:
        names = os.listdir(cache.path(PRUNES))
    except FileNotFoundError:
        return []
    paths = [cache.path(PRUNES, name) for name in names if re.fullmatch(rf"{owners.OWNER}\.{suffix}", name)]
    return [path for path in paths if owners.is_alive(path, silence)]


def _wait_for_sweeps(cache: Cache) -> None:
    deadline = time.monotonic() + SWEEP_SECONDS
    for path in announced(cache, "sweep", 10 * SWEEP_SECONDS):
        while path not in _waited_for and owners.is_alive(path) and time.monotonic() < deadline:
            time.sleep(0.005)
            os.listdir(cache.path(PRUNES))  # This makes a network file system ask its server again.
        _waited_for.add(path)


def _append(path: str, names: Iterable[str]) -> None:
    with open(path, "ab") as file:
        # The first line break ends what a full disk may have left of a line.
        file.write("\n".join(["", *names, ""]).encode())


def _own_leases() -> list[_Lease]:
    return [lease for lease in list(_leases.values()) if lease.pid == os.getpid()]


def _begin() -> None:
    with suppress(RuntimeError):  # The process is ending, or may have no more threads.
        threading.Thread(target=_keep_alive, name="loadstone-leases", daemon=True).start()
    if util := sys.modules.get("multiprocessing.util"):  # Its forked workers skip the exit handlers.
        util.Finalize(None, _end, exitpriority=-1)


def _keep_alive() -> None:
    while not threading.Event().wait(owners.HEARTBEAT_SECONDS):
        for lease in _own_leases():
            with _lock, suppress(OSError):
                lease.renew()


@atexit.register
def _end() -> None:
    for lease in _own_leases():
        with suppress(OSError):
            lease.end()


def _unlock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unlock)
