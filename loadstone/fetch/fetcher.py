"""The way in to this package. It lies on the path of a warm load, so all that moves bytes is imported on use."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO

from loadstone import settings
from loadstone.errors import CacheError, DownloadError, LoadstoneError, UsageError
from loadstone.fetch import downloads, local
from loadstone.fetch.file import File
from loadstone.fetch.identity import Fetched, Identity
from loadstone.plan import Input, Resource, is_url, redact
from loadstone.store.cache import Cache
from loadstone.threads import ordered_map

if TYPE_CHECKING:
    from loadstone.fetch.origins import Origin
    from loadstone.fetch.streaming import Streamed
    from loadstone.fetch.transfer import Batch

__all__ = ["Fetched", "Fetcher", "Identity"]

PROBE_THREADS = 3

Note = tuple[local.Seen | None, Identity | None, Fetched | None]


class Fetcher:
    """Gets the resources of one load. It settles on one version of each, so make a new one for the next load.

    With `force`, each URL is downloaded again, once, and pinned anew.
    """

    def __init__(
        self, cache: Cache, storage_options: Mapping[str, Any] | None = None, force: bool = False, offline: bool = False
    ) -> None:
        self.offline = offline or settings.offline()
        self.cache = cache
        self.storage_options = dict(storage_options or {})
        self.force = force
        self._seen: dict[Resource, local.Seen] = {}
        self._current: dict[Resource, Identity] = {}
        self._fetched: dict[Resource, Fetched] = {}
        self._unreachable: set[str] = set()
        self.streamed: list[Streamed] = []
        """The files that `stream_files` has opened at their servers. Each is checked by its `finish`."""

    def identify(self, resources: Sequence[Resource]) -> list[Identity | None]:
        """What each resource's bytes are, without downloading. None means that only a download can tell."""
        self._examine(resources)
        bare = [resource for resource in resources if resource.revalidate and resource not in self._seen]
        asked = dict(zip(bare, ordered_map(self._identity, bare, PROBE_THREADS), strict=True))
        return [asked[resource] if resource in asked else self._identity(resource) for resource in resources]

    def can_identify_quickly(self, resources: Sequence[Resource]) -> bool:
        """Whether `identify` has met these local files before, and so may not have to hash them."""
        return local.were_examined(self.cache, [resource for resource in resources if _is_local(resource)])

    def fetch(self, resources: Sequence[Resource]) -> list[Fetched]:
        """Verified files on disk, downloaded side by side where the cache lacks them."""
        self._examine(resources)
        if missing := [resource for resource in dict.fromkeys(resources) if not self._at_hand(resource)]:
            from loadstone.fetch.transfer import Batch

            batch = Batch(missing)
            self._fetched.update(batch.run(partial(self._download, batch)))
        return [
            Fetched(resource.location, seen.identity) if (seen := self._seen.get(resource)) else self._fetched[resource]
            for resource in resources
        ]

    def check_unchanged(self, resources: Sequence[Resource]) -> None:
        """Raise if a local file is no longer what it was when it was first identified or fetched."""
        for resource in resources:
            if seen := self._seen.get(resource):
                self._seen[resource] = local.check_unchanged(resource, seen)

    def only(self, resources: Sequence[Resource]) -> Fetcher:
        """A copy that is small enough to send to a worker, and holds to the same versions of these resources."""
        other = Fetcher(self.cache, self.storage_options, self.force, self.offline)
        other.learn(resources, self.notes(resources))
        return other

    def notes(self, resources: Sequence[Resource]) -> list[Note]:
        """What has been found out about each resource, for another fetcher to `learn`."""
        return [(self._seen.get(each), self._current.get(each), self._fetched.get(each)) for each in resources]

    def learn(self, resources: Sequence[Resource], notes: Sequence[Note]) -> None:
        for resource, (seen, current, fetched) in zip(resources, notes, strict=True):
            if seen:
                self._seen[resource] = seen
            if current:
                self._current[resource] = current
            if fetched:
                self._fetched[resource] = fetched

    def files(self, inputs: Sequence[Input]) -> Iterator[File]:
        """Each input's files, in order, fetched first if need be."""
        fetched = self.fetch([resource for resource, _ in inputs])
        for index, (source, (path, _)) in enumerate(zip(inputs, fetched, strict=True)):
            yield from _files_on_disk(source, index, path)

    def stream_files(self, inputs: Sequence[Input]) -> Iterator[File]:
        """Like `files`, but what is not on disk already is read from its server, and not kept."""
        from loadstone.fetch.archives import files_of
        from loadstone.fetch.origins import path_of

        for index, source in enumerate(inputs):
            resource = source.resource
            if path := self._on_disk(resource):
                yield from _files_on_disk(source, index, path)
                continue
            from loadstone.fetch.streaming import connect

            remote = connect(resource, self._expected(resource), self._origins(resource))
            self.streamed.append(remote)
            file = File(redact(resource.location), path_of(resource.location), remote.open, None, index)
            yield from files_of(file, source.members, remote.least_size)

    def glob(self, url: str) -> list[tuple[str, int]]:
        """The location and size of each file that an fsspec URL names: a file, a folder or a pattern."""
        from loadstone.fetch import cloud
        from loadstone.fetch.origins import Origin, TransientError

        origin = Origin(url, downloads.options_for(url, self.storage_options))
        key = self._key(Resource(url))
        try:
            if self.offline or settings.offline():
                raise TransientError(f"Cannot list {origin.name}: LOADSTONE_OFFLINE is set.")
            found = cloud.glob(origin)
        except TransientError:
            if (listing := self.cache.read(downloads.LISTINGS, key)) is None:
                raise
            return [(location, size) for location, size in listing]
        if all(redact(location) == location for location, _ in found):
            self.cache.remember(downloads.LISTINGS, key, found)
        return found

    def _examine(self, resources: Sequence[Resource]) -> None:
        new = [resource for resource in resources if resource not in self._seen and _is_local(resource)]
        self._seen.update(zip(new, local.examine(self.cache, new), strict=True))

    def _key(self, resource: Resource) -> str:
        return downloads.url_key(resource, self.storage_options)

    def _origins(self, resource: Resource) -> list[Origin]:
        from loadstone.fetch.origins import origins_of

        return origins_of(resource, self.storage_options, self.offline)

    def _identity(self, resource: Resource) -> Identity | None:
        if seen := self._seen.get(resource):
            return seen.identity
        if resource in self._fetched and not resource.digest:
            return self._fetched[resource].identity
        if resource.digest or not resource.revalidate:
            return self._expected(resource)
        if resource not in self._current and not self.force:
            pin = downloads.read_pin(self.cache, self._key(resource))
            if pin and self._is_current(resource, pin):
                self._current[resource] = pin.identity
        return self._current.get(resource)

    def _expected(self, resource: Resource) -> Identity | None:
        """What a download must turn out to be."""
        if resource.digest:
            return Identity(resource.digest, resource.size)
        # A key may have been made from what a bare URL was found to be, so that must hold for this load too.
        if resource in self._fetched:
            return self._fetched[resource].identity
        if resource.revalidate or self.force:
            return self._current.get(resource)
        pin = downloads.read_pin(self.cache, self._key(resource))
        return pin.identity if pin else None

    def _is_current(self, resource: Resource, pin: downloads.Pin) -> bool:
        """Whether the first origin that answers still has the pinned file. When none can be reached, it stands."""
        from loadstone.fetch.origins import BusyError, TransientError

        refused = False
        for origin in self._origins(resource):
            if origin.host in self._unreachable:
                continue
            try:
                version, size = origin.probe()
            except BusyError:
                continue
            except TransientError:
                self._unreachable.add(origin.host)
            except DownloadError:
                refused |= not origin.is_mirror
            else:
                return (
                    version is not None
                    and (origin.key, version) == (pin.origin, pin.version)
                    and size in (None, pin.size)
                )
        return not refused

    def _at_hand(self, resource: Resource) -> bool:
        return resource in self._seen or (resource in self._fetched and os.path.exists(self._fetched[resource].path))

    def _cached(self, resource: Resource) -> Fetched | None:
        identity = None if self.force and resource not in self._fetched else self._identity(resource)
        return downloads.find(self.cache, identity.digest) if identity else None

    def _download(self, batch: Batch, resource: Resource) -> Fetched:
        from loadstone.fetch.transfer import Download

        if not resource.revalidate and (fetched := self._cached(resource)):
            return fetched
        if resource in self._current and (fetched := self._cached(resource)):
            return fetched
        key = self._key(resource)
        with self.cache.lock(f"download-{key}"):
            if fetched := self._cached(resource):
                return fetched
            pin = Download(self.cache, key, resource, self._expected(resource), batch).run(self._origins(resource))
            if not resource.digest:
                self.cache.write(downloads.PINS, key, pin._asdict())
        if fetched := downloads.find(self.cache, resource.digest or pin.digest):
            return fetched
        raise CacheError(f"The download of {pin.url} was damaged or removed in {self.cache.root}. Try again.")

    def _on_disk(self, resource: Resource) -> str | None:
        """A local file, a finished download or a good copy in a mirror folder."""
        if _is_local(resource):
            local.stamp_of(resource.location)
            self._examine([resource] if resource.digest else [])
            return resource.location
        if not self._at_hand(resource) and (fetched := self._cached(resource)):
            self._fetched[resource] = fetched
        if self._at_hand(resource):
            return self._fetched[resource].path
        expected = self._expected(resource)
        for origin in self._origins(resource):
            if expected and os.path.isfile(origin.location):
                with suppress(LoadstoneError):
                    local.examine(self.cache, [Resource(origin.location, digest=expected.digest)])
                    return origin.location
        return None


def _is_local(resource: Resource) -> bool:
    if is_url(resource.location):
        return False
    if resource.anonymous:
        raise UsageError(f"A remote spec may not read the local file {resource.location}.")
    return True


def _files_on_disk(source: Input, index: int, path: str) -> Iterator[File]:
    from loadstone.fetch.archives import files_of
    from loadstone.fetch.origins import path_of

    location = source.resource.location
    file = File(redact(location), path_of(location), partial(_open, path), path, index)
    return files_of(file, source.members, partial(os.path.getsize, path), source.resource.digest is not None)


def _open(path: str) -> BinaryIO:
    try:
        return open(path, "rb")
    except OSError as error:
        raise local.unreadable(path, error) from None
