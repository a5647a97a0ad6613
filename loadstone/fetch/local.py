"""Local inputs: known by their size, times and inode, and hashed again when any of these changes."""

import os
import stat
import time
from collections.abc import Sequence
from typing import NamedTuple

from loadstone.errors import DataError, LoadstoneError, NotFoundError, close_matches, did_you_mean
from loadstone.fetch.identity import Identity, algorithm_of, check_digest, new_hasher
from loadstone.plan import Resource
from loadstone.store.cache import Cache
from loadstone.store.records import hash_file, key_of
from loadstone.threads import ordered_map

SHELF = "inputs"
# A file of this size has a record of its own. Smaller ones are cheap to hash again, so a call's share one.
LARGE_BYTES = 1 << 20


class Seen(NamedTuple):
    stamp: list[int]
    """Size, mtime, ctime and inode."""
    digest: str
    settled: bool
    """Whether the file was old enough when hashed that any later write must change its stamp."""

    @property
    def identity(self) -> Identity:
        return Identity(self.digest, self.stamp[0])


def stamp_of(path: str) -> list[int]:
    try:
        status = os.stat(path)
    except OSError as error:
        raise unreadable(path, error) from None
    if not stat.S_ISREG(status.st_mode):
        raise DataError(f"{path} is a folder, pipe or device. Give the path of a regular file.")
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


def unreadable(path: str, error: OSError) -> LoadstoneError:
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        return DataError(f"Cannot read {path}: {error.strerror}.")
    folder, name = os.path.split(path)
    matches = close_matches(name, os.listdir(folder), 1) if os.path.isdir(folder) else []
    return NotFoundError(f"{path} does not exist.{did_you_mean(matches)}")


def examine(cache: Cache, resources: Sequence[Resource]) -> list[Seen]:
    """Identify local files, and verify those that have a digest."""
    stamps = {resource: stamp_of(resource.location) for resource in resources}
    seen: dict[Resource, Seen] = {}

    def recall(group: list[Resource]) -> bool:
        seen.update((each, known) for each, known in _recorded(cache, group, stamps).items() if known.settled)
        return all(resource in seen for resource in group)

    def refresh(group: list[Resource]) -> None:
        seen.update({resource: _look(resource, stamps[resource]) for resource in group if resource not in seen})
        cache.remember(SHELF, _key(group), [seen[resource] for resource in group])

    # One more record lists all the files of a call, so that the next one reads no other.
    if stamps and not recall(list(stamps)):
        groups = _groups(stamps)
        list(ordered_map(refresh, [group for group in groups if not recall(group)]))
        if len(groups) > 1:
            refresh(list(stamps))
    for resource in resources:
        if resource.digest:
            advice = "Restore the file or, if the change is meant, raise the spec's version and run `loadstone lock`."
            check_digest(resource.location, Identity(resource.digest, resource.size), seen[resource].identity, advice)
    return [seen[resource] for resource in resources]


def were_examined(cache: Cache, resources: Sequence[Resource]) -> bool:
    stamps = {resource: stamp_of(resource.location) for resource in resources}

    def is_known(group: list[Resource]) -> bool:
        return len(_recorded(cache, group, stamps)) == len(group)

    return is_known(list(stamps)) or all(map(is_known, _groups(stamps)))


def _groups(stamps: dict[Resource, list[int]]) -> list[list[Resource]]:
    """The files that share a record."""
    large = [[resource] for resource, stamp in stamps.items() if stamp[0] >= LARGE_BYTES]
    small = [resource for resource, stamp in stamps.items() if stamp[0] < LARGE_BYTES]
    return [small, *large] if small else large


def _key(group: list[Resource]) -> str:
    return key_of([(resource.location, _algorithm(resource)) for resource in group])


def _recorded(cache: Cache, group: list[Resource], stamps: dict[Resource, list[int]]) -> dict[Resource, Seen]:
    """What the group's record says of those files that still have the same stamp."""
    entries = zip(group, cache.read(SHELF, _key(group)) or (), strict=False)
    return {resource: Seen(*entry) for resource, entry in entries if entry[0] == stamps[resource]}


def check_unchanged(resource: Resource, seen: Seen) -> Seen:
    """Gives what is known now, so that a file that has settled is not hashed yet again."""
    stamp = stamp_of(resource.location)
    if stamp != seen.stamp or (now := seen if seen.settled else _look(resource, stamp)).digest != seen.digest:
        raise DataError(f"{resource.location} changed while it was being read. Load it again once it is complete.")
    return now


def _algorithm(resource: Resource) -> str:
    return algorithm_of(resource.digest or "xxh3")


def _look(resource: Resource, stamp: list[int]) -> Seen:
    # Two writes within one tick of the file system's clock get the same times. Some tick every two seconds.
    changed_at = stamp[2]
    tick = 50_000_000 if changed_at % 1_000_000 else 2_000_000_000
    settled = time.time_ns() - changed_at > tick
    try:
        return Seen(stamp, digest_of(resource.location, _algorithm(resource)), settled)
    except OSError as error:
        raise unreadable(resource.location, error) from None


def digest_of(path: str, algorithm: str) -> str:
    if algorithm == "xxh3":
        return f"xxh3:{hash_file(path)}"
    hasher = new_hasher(algorithm)
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 19):
            hasher.update(block)
    return f"{algorithm}:{hasher.hexdigest()}"
