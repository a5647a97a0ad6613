"""The downloads in the cache: files named by their digest, and what each URL gave when it was last fetched."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from loadstone.errors import SpecError
from loadstone.fetch.identity import Fetched, Identity, algorithm_of
from loadstone.fetch.local import digest_of
from loadstone.plan import Resource
from loadstone.store.cache import Cache
from loadstone.store.leases import hold
from loadstone.store.records import hash_file, key_of

SHELF = "downloads"
PINS = "pins"
LISTINGS = "listings"
_PROTOCOLS = {"http", "https", "s3", "gs", "gcs", "az", "abfs", "hf"}


class Pin(NamedTuple):
    """What a URL with no digest of its own gave."""

    url: str
    """Redacted."""
    digest: str
    size: int
    origin: str
    """The key of the place that it came from, whose `version` of it this is."""
    version: str | None

    @property
    def identity(self) -> Identity:
        return Identity(self.digest, self.size)


def options_for(url: str, storage_options: Mapping[str, Any]) -> Mapping[str, Any]:
    """Options are given either as they are, or under the name of their protocol."""
    protocol = url.partition("://")[0].lower()
    if protocol in storage_options or storage_options.keys() & _PROTOCOLS:
        return dict(storage_options.get(protocol, {}))
    return storage_options


def url_key(resource: Resource, storage_options: Mapping[str, Any]) -> str:
    """A bare URL has another key than a spec's, so that following its changes never moves a spec's pin."""
    options = options_for(resource.location, storage_options)
    endpoint = options.get("endpoint_url") or (options.get("client_kwargs") or {}).get("endpoint_url")
    return key_of(resource.location, resource.revalidate, endpoint)


def read_pin(cache: Cache, key: str) -> Pin | None:
    record = cache.read(PINS, key)
    return Pin(**record) if record else None


def name_of(digest: str) -> str:
    if not re.fullmatch(r"\w+:[0-9a-fA-F]+", digest):
        raise SpecError(f"{digest!r} is not a digest. Write it as algorithm:hex, such as sha256:9f86d0...")
    return digest.lower().replace(":", "-")


def find(cache: Cache, digest: str) -> Fetched | None:
    """The finished download with this digest, if its bytes are still right."""
    name = name_of(digest)
    path = cache.path(SHELF, name)
    hold(cache, [f"{SHELF}/{name}"])
    with suppress(OSError):
        os.utime(f"{path}.json")  # The record's mtime is the download's last use.
    try:
        # The record's hash was taken of verified bytes, and is several times quicker to check than the digest.
        record = cache.read(SHELF, name)
        intact = (
            hash_file(path) == record["xxh3"] if record else digest_of(path, algorithm_of(digest)) == digest.lower()
        )
        return Fetched(path, Identity(digest, os.path.getsize(path))) if intact else None
    except OSError:
        return None
