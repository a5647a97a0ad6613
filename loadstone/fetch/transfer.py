"""Download a resource into the cache: hashed on the way, resumable, and published only once it is right."""

import os
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from queue import SimpleQueue
from typing import BinaryIO, NamedTuple

import xxhash

from loadstone import settings
from loadstone.errors import CacheError, ChecksumError, DownloadError
from loadstone.fetch.downloads import SHELF, Pin, name_of
from loadstone.fetch.identity import Identity, algorithm_of, describe, is_web_page, new_hasher
from loadstone.fetch.origins import AbsentError, ChangedError, Origin, host_of, path_of
from loadstone.fetch.remote import Remote
from loadstone.fetch.streams import BLOCK_BYTES, BUFFER_BYTES
from loadstone.plan import Resource, redact
from loadstone.progress import Progress
from loadstone.store.cache import Cache
from loadstone.store.permissions import make_folder, share

PARTIALS = "partial"
THREADS = 16
CONNECTIONS_PER_HOST = 3
"""Some publishers allow no more. The Hub is made for many."""
RESTARTS = 3
MAX_CHECKPOINT_BYTES = 16 << 20

_slots: dict[tuple[int, str], threading.Semaphore] = {}
"""By process and host, since a forked child must not inherit slots that are taken."""


class Batch:
    """Downloads that share a progress bar, and that all stop when one fails or the user interrupts."""

    def __init__(self, resources: Sequence[Resource]) -> None:
        sizes = [resource.size or 0 for resource in resources]
        self._resources = resources
        self._progress = Progress("Downloading", sum(sizes) if all(sizes) else None, "B")
        self._stopped = False

    def advance(self, count: int) -> None:
        if self._stopped:
            raise InterruptedError
        self._progress.advance(count)

    def run[T](self, fetch: Callable[[Resource], T]) -> dict[Resource, T]:
        waiting = list(reversed(self._resources))
        results: dict[Resource, T] = {}
        outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

        def work() -> None:
            try:
                while not self._stopped and (resource := _pop(waiting)):
                    results[resource] = fetch(resource)
                outcomes.put(None)
            except BaseException as error:
                outcomes.put(error)

        # Not a pool, which would make Ctrl-C wait for every stalled connection.
        threads = [threading.Thread(target=work, daemon=True) for _ in waiting[:THREADS]]
        with self._progress:
            try:
                for thread in threads:
                    (thread.start if len(threads) > 1 else thread.run)()
                for _ in threads:
                    if error := outcomes.get():
                        raise error
            finally:
                self._stopped = True
        return results


def _pop(waiting: list[Resource]) -> Resource | None:
    with suppress(IndexError):
        return waiting.pop()
    return None


def refuse_web_page(origin: Origin, resource: Resource, head: bytes) -> None:
    if is_web_page(head) and not path_of(resource.location).lower().endswith((".html", ".htm", ".xhtml")):
        raise DownloadError(
            f"{origin.name}: expected data, but a web page (HTML) came. "
            "It may be a login or preview page: use the direct link to the file."
        )


def failure(resource: Resource, errors: Sequence[DownloadError]) -> DownloadError:
    """One error for all the origins that were tried."""
    lines = [f"Cannot fetch {redact(resource.location)}.", *map(str, errors)]
    mismatch = any(isinstance(error, ChecksumError) for error in errors)
    if mismatch and resource.digest:
        lines.append("The file was changed by its publisher or damaged on the way, and nothing of it was kept.")
    elif mismatch:
        lines.append('It has changed since its first use. To accept that, pass download_mode="force_redownload".')
    if resource.listed and (mismatch or (errors and isinstance(errors[-1], AbsentError))):
        lines.append('Its listing may have expired. To ask what is on offer, pass download_mode="force_redownload".')
    if settings.offline():
        lines.append("LOADSTONE_OFFLINE is set, so only the cache and LOADSTONE_MIRROR were tried.")
    elif not errors:
        lines.append("It is not in the cache, and local_files_only or HF_HUB_OFFLINE is set.")
    return (ChecksumError if mismatch else DownloadError)(" ".join(lines))


class Download(NamedTuple):
    cache: Cache
    key: str
    resource: Resource
    expected: Identity | None
    batch: Batch

    def run(self, origins: Sequence[Origin]) -> Pin:
        errors = []
        for origin in origins:
            most = THREADS if origin.host == host_of(settings.hub_endpoint()) else CONNECTIONS_PER_HOST
            slots = _slots.setdefault((os.getpid(), origin.host), threading.Semaphore(most))
            try:
                with slots, self.cache.writing():
                    return self._from(origin)
            except DownloadError as error:
                errors.append(error)
        raise failure(self.resource, errors)

    def _from(self, origin: Origin) -> Pin:
        restarts = 0
        while True:
            with closing(_Partial(self.cache, f"{self.key}-{origin.key[:8]}", origin, self.expected)) as partial:
                try:
                    self._copy(partial)
                    return partial.publish(redact(self.resource.location))
                except (ChangedError, ChecksumError) as error:
                    partial.discard()
                    restarts += 1
                    # Bytes from several answers may be of two versions, so one clean attempt is due.
                    if restarts == RESTARTS or not (isinstance(error, ChangedError) or partial.resumed):
                        raise

    def _copy(self, partial: _Partial) -> None:
        remote, expected = partial.remote, self.expected
        self.batch.advance(partial.size)
        block = remote.read_at(partial.size, BLOCK_BYTES)
        self._check_room((remote.size or self.resource.size or 0) - partial.size)
        while block:
            partial.append(block)
            self.batch.advance(len(block))
            if not expected and partial.size - len(block) < 1024:
                try:
                    refuse_web_page(remote.origin, self.resource, partial.head)
                except DownloadError:
                    partial.discard()
                    raise
            # Go on for a while, so that the error can give the digest of a file that has grown.
            if expected and expected.size is not None and partial.size > 2 * expected.size + (64 << 20):
                raise ChecksumError(f"{remote.origin.name}: expected {describe(expected)}, but far more came.")
            block = remote.read_at(partial.size, BLOCK_BYTES)

    def _check_room(self, needed: int) -> None:
        if needed > (free := shutil.disk_usage(self.cache.root).free):
            raise CacheError(
                f"{redact(self.resource.location)} needs {needed:,} bytes, and the cache at {self.cache.root} has "
                f"{free:,} free. Make room, set LOADSTONE_CACHE or cache_dir= to another folder, or use streaming=True."
            )


class _Partial:
    """The first bytes of a file. A checkpoint vouches for them, since a crash may leave anything on disk."""

    def __init__(self, cache: Cache, key: str, origin: Origin, expected: Identity | None) -> None:
        self._cache, self._key, self._origin, self._expected = cache, key, origin, expected
        self._path = cache.claim(PARTIALS, key)
        self._algorithm = algorithm_of(expected.digest) if expected else "sha256"
        self._file: BinaryIO | None = None
        if not self._resume():
            self.discard()
            self._start(None)
        self._saved = self._resumed_at = self.size

    @property
    def resumed(self) -> bool:
        return self._resumed_at > 0 or self.remote.connections > 1

    def _start(self, version: str | None) -> None:
        self.remote = Remote(self._origin, checked=self._expected is not None, lazy=False, version=version)
        self.size = 0
        self.head = b""
        self._hasher = new_hasher(self._algorithm)
        self._quick = xxhash.xxh3_128()

    def _resume(self) -> bool:
        if not (checkpoint := self._cache.read(PARTIALS, self._key)):
            return False
        self._start(checkpoint["version"])
        try:
            self._file = file = open(self._path, "r+b")  # noqa: SIM115 (kept for appending)
        except OSError:
            return False
        while block := file.read(min(BLOCK_BYTES, checkpoint["size"] - self.size)):
            self._count(block)
            self.remote.skip_known(block)
        file.truncate()
        return bool(self._quick.hexdigest() == checkpoint["xxh3"])

    def _count(self, block: bytes) -> None:
        self._hasher.update(block)
        self._quick.update(block)
        self.head += block[: max(0, 1024 - self.size)]
        self.size += len(block)

    def _opened(self) -> BinaryIO:
        if not self._file:
            make_folder(self._cache.path(PARTIALS))
            self._file = open(self._path, "wb")  # noqa: SIM115
        return self._file

    def append(self, block: bytes) -> None:
        self._opened().write(block)
        self._count(block)
        due = min(max(self.size // 16, BUFFER_BYTES), MAX_CHECKPOINT_BYTES)
        if self.size - self._saved >= due and self.size != self.remote.size:
            self._opened().flush()
            checkpoint = {"size": self.size, "xxh3": self._quick.hexdigest(), "version": self.remote.version}
            self._cache.write(PARTIALS, self._key, {"url": self._origin.name, **checkpoint})
            self._saved = self.size

    def publish(self, url: str) -> Pin:
        found = Identity(f"{self._algorithm}:{self._hasher.hexdigest()}", self.size)
        if self._expected and found.digest != self._expected.digest.lower():
            page = "a web page (HTML), " * is_web_page(self.head)
            raise ChecksumError(
                f"{self._origin.name}: expected {describe(self._expected)}, but got {page}{describe(found)}."
            )
        self._opened().close()
        name = name_of(found.digest)
        path = self._cache.claim(SHELF, name)
        share(self._path)
        self._cache.write(SHELF, name, {"url": url, "size": self.size, "xxh3": self._quick.hexdigest()})
        try:
            os.replace(self._path, path)
        except FileNotFoundError:
            raise ChangedError(f"{self._origin.name}: the unfinished download was removed from the cache.") from None
        self.discard()
        return Pin(url, found.digest, self.size, self._origin.key, self.remote.version)

    def discard(self) -> None:
        if self._file:
            self._file.close()
            self._file = None
        for path in (f"{self._path}.json", self._path):
            with suppress(FileNotFoundError):
                os.unlink(path)

    def close(self) -> None:
        self.remote.close()
        if self._file:
            self._file.close()
        if not self._saved:
            self.discard()
