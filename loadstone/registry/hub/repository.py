"""One commit of a repository: its files and its card, from the cache wherever that cannot be stale."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

from loadstone import settings
from loadstone.errors import DownloadError, LimitError, NotFoundError, UsageError, close_matches, did_you_mean
from loadstone.fetch.downloads import options_for
from loadstone.fetch.fetcher import Fetcher
from loadstone.plan import Resource, redact
from loadstone.registry.find import spec_names
from loadstone.registry.listing import GLOB, Entry, Listing
from loadstone.store.cache import Cache
from loadstone.store.records import key_of

SHELF = "hub"
MAX_CARD_BYTES = 16 << 20


class Repository(NamedTuple):
    name: str
    revision: str
    """As it was asked for."""
    commit: str
    files: Mapping[str, tuple[str, int]]
    """The digest and size of each file, by its path."""
    card: dict[str, Any]
    fetcher: Fetcher
    """It holds the token, so it may be given no URL but this repository's."""

    @property
    def page(self) -> str:
        return f"{settings.hub_endpoint()}/datasets/{self.name}"

    @property
    def root(self) -> str:
        return f"{self.page}/resolve/{self.commit}"

    def snapshot(self) -> dict[str, Any]:
        return {"commit": self.commit, "files": self.files, "card": self.card}

    def list_files(self, location: str, _: Fetcher) -> Listing:
        """As for a location on disk, but it must lie under `root`."""
        if not f"{location}/".startswith(f"{self.root}/"):
            raise UsageError(f"The files of {self.name} are named by their paths in it, not as {redact(location)}.")
        pattern = "/".join(step for step in location[len(self.root) :].split("/") if step not in ("", "."))
        folder = f"{pattern}/".lstrip("/")
        if pattern in self.files:
            kind, paths, start = "file", [pattern], pattern.rfind("/") + 1
        elif paths := [path for path in self.files if path.startswith(folder)]:
            kind, start = "folder", len(folder)
        else:
            from loadstone.fetch.archives import compile_glob

            paths = list(filter(compile_glob(pattern).fullmatch, self.files))
            kind, start = "glob", GLOB.split(pattern)[0].rfind("/") + 1
        if not paths:
            near = did_you_mean(close_matches(pattern, list(self.files)[:2000], 1))
            raise NotFoundError(f"{self.name} has no file that matches {pattern or '*'!r} at {self.revision}.{near}")
        return Listing(kind, [Entry(at[start:], self.resource(at), self.files[at][1], at) for at in sorted(paths)])

    def resource(self, path: str) -> Resource:
        # A commit fixes every digest, as a lock does.
        return Resource(f"{self.root}/{quote(path)}", (), *self.files[path], locked=self.revision == self.commit)

    def read(self, path: str) -> bytes:
        if path not in self.files:
            return b""
        if self.files[path][1] > MAX_CARD_BYTES:
            raise LimitError(f"{path} of {self.name} is over {MAX_CARD_BYTES >> 20} MiB, the limit for a card.")
        with open(self.fetcher.fetch([self.resource(path)])[0].path, "rb") as file:
            return file.read()


def open_repository(
    path: str,
    cache: Cache,
    revision: str | None = None,
    token: str | bool | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Repository:
    """`path` is `owner/repo` or `owner/repo@revision`. A branch or a tag costs one request, and a known commit none."""
    name, _, suffix = path.partition("@")
    if suffix and revision not in (None, suffix):
        raise UsageError(f"{path} names a revision already, so leave out revision={revision!r}.")
    revision = str(revision or suffix or "main")
    if settings.offline() or settings.hub_offline():
        return _offline(Repository(name, revision, "", {}, {}, Fetcher(cache, offline=True)), "Offline mode is on.")

    from loadstone.fetch.origins import TransientError
    from loadstone.registry.hub.client import Client

    client = Client(settings.hub_endpoint(), name, token)
    options = dict(options_for(settings.hub_endpoint(), storage_options or {}))
    if client.token:
        options["headers"] = {**options.get("headers", {}), "Authorization": f"Bearer {client.token}"}
    asked = Repository(name, revision, "", {}, {}, Fetcher(cache, options))
    if re.fullmatch(r"[0-9a-f]{40,64}", revision) and (known := _known(asked, revision)):
        return known
    try:
        commit = client.commit(revision)
        found = _known(asked, commit) or _with_card(asked._replace(commit=commit, files=client.files(commit)))
    except TransientError as error:
        return _offline(asked, str(error), DownloadError)
    except NotFoundError as error:
        raise NotFoundError(f"{error}{_built_in_like(name)}") from None
    if cache.read(SHELF, key := key_of(asked.page, "points to", revision)) != commit:
        cache.remember(SHELF, key, commit)
    return found


def snapshot_url(repository: Repository, revision: str) -> str:
    """No Hub serves this. It gives a mirror a place for what the Hub's client would be asked."""
    return f"{repository.page}/snapshots/{quote(revision)}.json"


def _known(asked: Repository, commit: str | None) -> Repository | None:
    snapshot = asked.fetcher.cache.read(SHELF, key_of(asked.page, commit))
    return asked._replace(**snapshot) if snapshot else None


def _with_card(repository: Repository) -> Repository:
    from loadstone.registry.hub.card import parse_card

    card = parse_card(repository.name, repository.read("README.md"), repository.read(".huggingface.yaml"))
    repository = repository._replace(card=card)
    repository.fetcher.cache.remember(SHELF, key_of(repository.page, repository.commit), repository.snapshot())
    return repository


def _offline(asked: Repository, why: str, error: type[Exception] = NotFoundError) -> Repository:
    """The commit that the revision had when it was last loaded, or else when a mirror was filled."""
    cache = asked.fetcher.cache
    if known := _known(asked, cache.read(SHELF, key_of(asked.page, "points to", asked.revision)) or asked.revision):
        return known
    if settings.mirror():
        listing = Resource(snapshot_url(asked, asked.revision), revalidate=True)
        with suppress(DownloadError), open(Fetcher(cache, offline=True).fetch([listing])[0].path, "rb") as file:
            return asked._replace(**json.load(file))
    raise error(
        f"There is no file or folder {asked.name!r}, and neither the cache nor a mirror has the Hub repository of "
        f"that name at {asked.revision}. {why}{_built_in_like(asked.name)}"
    )


def _built_in_like(name: str) -> str:
    return did_you_mean(close_matches(os.path.basename(name), spec_names(), 1))
