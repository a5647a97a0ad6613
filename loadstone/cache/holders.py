"""The pruning side of leases: who holds what, and the sweeps within which it is safe to remove the rest."""

import gc
import multiprocessing
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loadstone.cache.shelves import SHELVES
from loadstone.errors import CacheError
from loadstone.fetch import downloads
from loadstone.fetch.fetcher import Fetcher
from loadstone.store import leases, owners
from loadstone.store.cache import Cache
from loadstone.store.files import ArrowFile
from loadstone.store.permissions import make_folder

# A job that starts during a prune waits for so long at most.
SWEEP_SECONDS = 0.25


class Holders:
    """All that was held at any time since this was made. Make it before reading the entries."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.held: set[str] = set()
        self._read_up_to: dict[tuple[str, int], int] = {}
        self.ended = {path for path in self._leases() if not owners.is_alive(path)}
        for path in self.ended:
            with suppress(FileNotFoundError):
                status = os.stat(path)
                self._read_up_to[path, status.st_ino] = status.st_size
        self.refresh()

    def refresh(self) -> None:
        for path in self._leases():
            try:
                with open(path, "rb") as file:
                    start = self._read_up_to.get(key := (path, os.fstat(file.fileno()).st_ino), 0)
                    file.seek(start)
                    lines = file.read().rpartition(b"\n")[0]
            except FileNotFoundError:
                continue
            except PermissionError as error:
                if path in self.ended:
                    continue
                raise unreadable(path, error) from None
            self._read_up_to[key] = start + len(lines)
            self.held.update(lines.decode(errors="replace").split())

    def now(self) -> set[str]:
        """The names that may not be removed. Any other may be, at once."""
        return self.held

    def _leases(self) -> list[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            names = os.listdir(self.cache.path(leases.LEASES))
            pattern = SHELVES[leases.LEASES].names
            return [self.cache.path(leases.LEASES, name) for name in names if re.fullmatch(pattern, name)]
        return []


class _Sweeping(Holders):
    _sweep: str | None = None
    _until = 0.0

    def now(self) -> set[str]:
        while time.monotonic() >= self._until:
            self.end_sweep()
            started = time.monotonic()
            self._sweep = _announce(self.cache, "sweep")
            self.refresh()
            self._until = min(time.monotonic() + SWEEP_SECONDS, started + leases.SWEEP_SECONDS / 2)
        return self.held

    def end_sweep(self) -> None:
        _withdraw(self._sweep)


@contextmanager
def sweeping(cache: Cache) -> Iterator[Holders]:
    """Holders whose answers stay true while files are being removed."""
    prune = _announce(cache, "prune")
    try:
        holders = _Sweeping(cache)
        if set(leases.announced(cache, "prune")) - {prune}:
            holders.ended = set()  # An earlier prune may still have to read those leases.
        try:
            yield holders
        finally:
            holders.end_sweep()
    finally:
        _withdraw(prune)


def _announce(cache: Cache, suffix: str) -> str:
    with cache.writing():
        make_folder(cache.path(leases.PRUNES))
        with open(path := cache.path(leases.PRUNES, owners.new_name(suffix)), "x"):
            return path


def _withdraw(path: str | None) -> None:
    with suppress(FileNotFoundError):
        if path:
            os.unlink(path)


def let_go(cache: Cache) -> None:
    """Stop holding the datasets that this process has dropped, so that a notebook can remove what it loaded."""
    if not multiprocessing.active_children():  # Forked workers rely on this lease.
        leases.narrow(cache, _still_needed)


def _still_needed(names: set[str]) -> set[str]:
    gc.collect()
    users = [each for each in gc.get_objects() if type(each) in (ArrowFile, Fetcher) or each is names]
    # gc.freeze() hides all that is older than it. The lease's own set is as old as anything that it protects.
    if not any(each is names for each in users):
        return names
    hashes = {each.hash for each in users if isinstance(each, ArrowFile)}
    is_fetching = any(isinstance(each, Fetcher) for each in users)
    return {
        name
        for name in names
        if name in hashes or ("/" in name and (is_fetching or not name.startswith(f"{downloads.SHELF}/")))
    }


def unreadable(path: str, error: OSError) -> CacheError:
    return CacheError(
        f"Cannot read {path}: {error.strerror}. It tells which files are needed, so ask its owner to make it readable."
    )
