"""Remove items from the cache, without harm to those that remain or to a running job."""

import errno
import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from typing import NamedTuple

from loadstone.cache.holders import Holders, let_go, sweeping
from loadstone.cache.items import LEFTOVER, MEMO, PIN, Item, Stored, chosen
from loadstone.cache.shelves import SHELVES
from loadstone.cache.survey import Survey, files_of, relative_path
from loadstone.collector import collector_paused
from loadstone.errors import UsageError
from loadstone.store.cache import Cache

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_BYTES = {"": 1, "b": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgtp", 1)
    for suffix, base in (("b", 1000), ("ib", 1024))
}


class Removal(NamedTuple):
    """What `prune` or `rm` did, or would do."""

    removed: list[Item]
    kept: list[tuple[Item, str]]
    """The items that were due to go but stayed, each with the reason."""
    freed: int
    size: int
    """The bytes that remain in the cache."""


def prune(
    *,
    older_than: timedelta | str | None = None,
    max_size: int | str | None = None,
    leftovers: bool = False,
    grace: timedelta | str = "1h",
    dry_run: bool = False,
    cache_dir: str | os.PathLike[str] | None = None,
) -> Removal:
    """Remove what was last used longer ago than `older_than` ("30d"), the least recently used until the cache fits in
    `max_size` ("50GB"), and the `leftovers` of work that ended. All that was used within `grace` stays.
    """
    if older_than is None and max_size is None and not leftovers:
        raise UsageError("Say what to prune: by age (older_than), down to a size (max_size), or leftovers.")
    now = time.time()
    oldest = None if older_than is None else now - _seconds(older_than)
    budget, recent = None if max_size is None else _bytes(max_size), now - _seconds(grace)
    with removing(Cache.at(cache_dir), dry_run) as remover:
        things = sorted((thing for thing in remover.survey.things if thing.kind != PIN), key=lambda thing: thing.used)
        rest = []
        for thing in things:
            if (leftovers and thing.kind == LEFTOVER) or (oldest is not None and thing.used < oldest):
                remover.remove(thing, recent)
            elif thing.kind != MEMO:  # A memo is tiny, and may save hashing a huge file.
                rest.append(thing)
        for thing in sorted(rest, key=lambda thing: thing.kind != LEFTOVER):
            if budget is not None and remover.size > budget:
                remover.remove(thing, recent)
        return remover.result()


def rm(
    *names: str, kind: str | None = None, dry_run: bool = False, cache_dir: str | os.PathLike[str] | None = None
) -> Removal:
    """Remove the items with these names, ids or origins, or all of a kind. Those that a process holds stay."""
    if not names and kind is None:
        raise UsageError("Say what to remove: a name, id or origin that `ls` shows, or a kind.")
    with removing(Cache.at(cache_dir), dry_run) as remover:
        for thing in chosen(remover.survey.things, names, kind):
            remover.remove(thing)
        return remover.result()


class _Remover:
    def __init__(self, survey: Survey, dry_run: bool) -> None:
        self.survey, self._dry_run = survey, dry_run
        self.size = self._size_before = survey.size_of(survey.things)
        self._users = survey.users.copy()
        self._removed: list[Stored] = []
        self._kept: list[tuple[Stored, str]] = []

    def remove(self, thing: Stored, recent: float = float("inf")) -> None:
        if thing.is_held(self.survey.holders.now()):
            reason: str | None = "in use"
        else:
            reason = "used within the grace period" if thing.used > recent else self._remove_files(thing)
        if reason:
            self._kept.append((thing, reason))
        else:
            self._removed.append(thing)

    def _remove_files(self, thing: Stored) -> str | None:
        """Manifests go before their files, so that stopping anywhere breaks nothing. Gives the reason for a stop."""
        for name in files_of(thing):
            if self._users[name] == 1 and name in self.survey.sizes:
                held = self.survey.holders.now()
                if thing.claim in held:
                    return "in use"
                if "/" not in name and name in held:
                    continue
                try:
                    self._delete(self.survey.path(relative_path(name)))
                except OSError as error:
                    if error.errno != errno.ENOENT:
                        return f"{relative_path(name)}: {error.strerror}"
                self.size -= self.survey.sizes[name]
            self._users[name] -= 1
        return None

    def _delete(self, path: str) -> None:
        if not self._dry_run:
            (os.rmdir if path.endswith("/") else os.unlink)(path)

    def result(self) -> Removal:
        item = self.survey.item
        kept = [(item(thing), reason) for thing, reason in self._kept]
        return Removal(list(map(item, self._removed)), kept, self._size_before - self.size, self.size)


@contextmanager
def removing(cache: Cache, dry_run: bool) -> Iterator[_Remover]:
    let_go(cache)
    # A folder that is no cache is left as it is.
    dry_run = dry_run or not any(os.path.isdir(cache.path(shelf)) for shelf in SHELVES)
    watch: AbstractContextManager[Holders] = nullcontext(Holders(cache)) if dry_run else sweeping(cache)
    with watch as holders, collector_paused():
        yield _Remover(Survey(holders), dry_run)


def _seconds(span: timedelta | str) -> float:
    if isinstance(span, timedelta) and span >= timedelta(0):
        return span.total_seconds()
    return _amount("0s" if span == "0" else span, _SECONDS, "a length of time, such as 90s, 30m, 12h, 30d or 4w")


def _bytes(size: int | str) -> float:
    return _amount(size, _BYTES, "a size, such as 500MB, 50GB or 2TiB")


def _amount(given: object, units: dict[str, int], what: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-zA-Z]*)", str(given).strip())
    # Only sizes may have capitals: 6M could be meant as months.
    if not match or (unit := match[2].lower() if units is _BYTES else match[2]) not in units:
        raise UsageError(f"{given!r} is not {what}.")
    return float(match[1]) * units[unit]
