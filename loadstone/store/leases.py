"""Leases: each process notes the files that it uses, so that pruning leaves them alone."""

import atexit
import os
from collections.abc import Iterable
from contextlib import suppress

from loadstone.store.cache import Cache
from loadstone.store.files import this_boot

_held: dict[str, set[str]] = {}


def hold(cache: Cache, hashes: Iterable[str]) -> None:
    """Keep these files until this process ends. A reader that cannot write has only the grace period."""
    path = cache.path("leases", f"{this_boot()}.{os.getpid()}.lease")
    if path not in _held:
        _held[path] = set()
        atexit.register(_release, path, os.getpid())
    if new := set(hashes) - _held[path]:
        with suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "a") as lease:
                lease.write("".join(f"{name}\n" for name in new))
            _held[path] |= new


def _release(path: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child inherits the parent's exit handlers.
        with suppress(OSError):
            os.unlink(path)
