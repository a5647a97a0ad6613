"""What a registry gave, kept in the cache. Each answer has a folder of its own, and none is ever edited."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import xxhash

from loadstone import settings
from loadstone.plan import redact
from loadstone.registry.find import SHELF, SUFFIXES, is_remote
from loadstone.store.cache import Cache
from loadstone.store.leases import hold
from loadstone.store.permissions import share
from loadstone.store.records import hash_file, key_of, replacing


class Registry(NamedTuple):
    url: str
    cache: Cache

    @property
    def is_git(self) -> bool:
        return self.url.startswith(("git+", "git://", "ssh://")) or re.search(r"\.git/?(@|#|$)", self.url) is not None

    def specs(self, stem: str, refresh: bool) -> Iterator[str | None]:
        """The spec at this path, less its suffix, in each answer so far: newest first, and None where it was absent."""
        key = key_of(self.url, None if self.is_git else stem)
        hold(self.cache, [f"{SHELF}/{key}"])
        recorded = self.cache.read(SHELF, key) or []
        answers = [files for files in recorded if self._is_intact(files, stem)]
        if recorded[:1] != answers[:1]:
            # An older answer must not pass for the newest.
            answers = self._ask(stem, key, [{}, *answers])
        elif not answers or (refresh and not settings.offline()):
            answers = self._ask(stem, key, answers)
        for files in answers:
            yield next((self._path(files, stem + suffix) for suffix in SUFFIXES if stem + suffix in files), None)

    def listed(self) -> dict[str, str]:
        """The path of each spec by its name. A web server has no listing, so it gives those asked for so far."""
        if self.is_git:
            next(self.specs("", refresh=False), None)
            names = (self.cache.read(SHELF, key_of(self.url, None)) or [{}])[0]
            stems = [os.path.splitext(name)[0] for name in names if name.endswith(SUFFIXES)]
        else:
            stems = self.cache.read(SHELF, key_of(self.url)) or []
        found = {stem: next(self.specs(stem, refresh=False), None) for stem in stems if "/" not in stem}
        return {stem: path for stem, path in found.items() if path and stem[0] != "."}

    def _ask(self, stem: str, key: str, earlier: list[dict[str, str]]) -> list[dict[str, str]]:
        from loadstone.registry.remote import git, web

        if not (contents := git.read(self.url) if self.is_git else web.read(self.url, stem)) and settings.offline():
            return earlier
        files = self._keep(contents)
        answers = [files, *(each for each in earlier if each != files)]
        self.cache.write(SHELF, key, answers)
        if files and not self.is_git:
            self.cache.remember(
                SHELF, key_of(self.url), sorted({stem, *(self.cache.read(SHELF, key_of(self.url)) or [])})
            )
        return answers

    def _keep(self, contents: Mapping[str, bytes]) -> dict[str, str]:
        files = {name: xxhash.xxh3_128_hexdigest(content) for name, content in contents.items()}
        folder = self._path(files, "")
        for name, content in contents.items():
            with self.cache.writing(), replacing(os.path.join(folder, name)) as draft:
                with open(draft, "wb") as file:
                    file.write(content)
                share(draft)
        if files and not self.is_git:
            self.cache.write(SHELF, key_of(self.url, files), [redact(self.url).rstrip("/"), list(files)])
        return files

    def _path(self, files: Mapping[str, str], name: str) -> str:
        return os.path.join(self.cache.path(SHELF, key_of(self.url, files)), name)

    def _is_intact(self, files: Mapping[str, str], stem: str) -> bool:
        """A lock that went missing would switch off its checks. Of a whole repository, only this spec counts."""
        folder = self._path(files, "")
        names = [name for name in files if not self.is_git or name.startswith(f"{stem}.") or name.endswith(".py")]
        with suppress(OSError):
            return all(hash_file(os.path.join(folder, name)) == files[name] for name in names)
        return False


def published_files(spec_path: str, cache: Cache) -> dict[str, str]:
    """The copy of a spec from a web server, of its lock and of its scripts, each by its URL."""
    if not is_remote(spec_path):
        return {}
    key = os.path.relpath(spec_path, cache.path(SHELF)).partition(os.sep)[0]
    base, names = cache.read(SHELF, key) or ("", [])
    return {f"{base}/{name}": os.path.join(cache.path(SHELF, key), name) for name in names}
