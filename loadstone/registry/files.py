"""From a spec's `files` to the inputs of a Plan."""

import math
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from loadstone.builders.base import Listed
from loadstone.errors import NotFoundError, UsageError
from loadstone.plan import Input, Resource, is_url
from loadstone.registry.declared import listed
from loadstone.registry.find import is_remote
from loadstone.registry.lock import Lock

NESTING = "!/"
"""Steps into an archive that is itself a member."""
_NUMBERS = r"\{([0-9]{1,5})\.\.([0-9]{1,5})\}"


class Entry(NamedTuple):
    """One URL, path or glob of a source."""

    url: str
    members: list[str]
    mirrors: list[str]
    manual: str | None
    listed: Listed | None = None
    """What its publisher says of it, where a builder found it in a list."""


def entries_of(source: Any) -> Iterator[Entry]:
    return (entry._replace(url=url) for entry in written_entries(source) for url in numbered(entry.url))


def written_entries(source: Any) -> Iterator[Entry]:
    """As the spec has them, where one may stand for a range of numbered files."""
    for file in listed(source):
        file = file if isinstance(file, Mapping) else {"url": file}
        for url in listed(file["url"]):
            yield Entry(url, listed(file.get("member", [])), listed(file.get("mirrors", [])), file.get("manual"))


def file_count(url: str) -> int:
    return math.prod(max(int(last) - int(first) + 1, 1) for first, last in set(re.findall(_NUMBERS, url)))


def numbered(url: str) -> list[str]:
    """A URL with each number of each `{1..12}` in turn. `{000..127}` pads them, as a shell does."""
    if not (found := re.search(_NUMBERS, url)) or int(found[1]) > int(found[2]):
        return [url]
    width = len(found[1]) if found[1].startswith("0") else 0
    urls = (url.replace(found[0], str(number).zfill(width)) for number in range(int(found[1]), int(found[2]) + 1))
    return [each for url in urls for each in numbered(url)]


class Locator:
    """Finds a spec's files: on the web, beside the spec or in the user's `data_dir`."""

    def __init__(self, spec_path: str, lock: Lock, data_dir: str | None) -> None:
        self._spec_path = spec_path
        self._is_remote = is_remote(spec_path)
        self._lock = lock
        self._data_dir = None if data_dir is None else os.path.abspath(os.path.expanduser(data_dir))
        self.keys: dict[str, str] = {}
        """The key in the lock of each location found so far."""

    def inputs(self, entry: Entry) -> Iterator[Input]:
        for key, location in self._locate(entry).items():
            self.keys[location] = key
            resource = Resource(location, tuple(entry.mirrors), anonymous=self._is_remote and entry.manual is None)
            if entry.listed:
                resource = resource._replace(digest=entry.listed.digest, size=entry.listed.size, listed=True)
            resource = self._lock.pinned(key, resource)
            for levels in [member.split(NESTING) for member in entry.members] or [[]]:
                yield Input(resource, tuple(levels))

    def _locate(self, entry: Entry) -> dict[str, str]:
        if entry.manual is not None:
            return self._locate_manual(entry)
        if is_url(entry.url):
            return {lock_key(entry.url): entry.url}
        if self._is_remote:
            raise UsageError(
                f"{self._spec_path}: A remote spec may not read the local path {entry.url!r}. It needs a URL."
            )
        folder = os.path.dirname(self._spec_path)
        if found := matches(folder, entry.url):
            return found
        raise NotFoundError(f"{self._spec_path}: No file matches {entry.url!r}. Paths start from the spec's folder.")

    def _locate_manual(self, entry: Entry) -> dict[str, str]:
        pattern = entry.url
        if is_url(pattern):
            from urllib.parse import unquote, urlsplit

            pattern = os.path.basename(unquote(urlsplit(pattern).path))
        what = "the files, at any depth," if pattern.startswith("**/") else repr(pattern)
        how = f"{(entry.manual or '').strip()}\nThen pass the folder that holds {what} as data_dir= (or --data-dir)."
        if self._data_dir is None:
            raise UsageError(f"This dataset must be downloaded by hand. {how}")
        found = matches(self._data_dir, pattern)
        if self._is_remote and not all(path.startswith(os.path.join(self._data_dir, "")) for path in found.values()):
            raise UsageError(f"{self._spec_path}: A remote spec may not read {pattern!r}, which lies outside data_dir.")
        if not found:
            raise NotFoundError(f"No file in {self._data_dir} matches {pattern!r}. {how}")
        return {lock_key(entry.url): next(iter(found.values()))} if is_url(entry.url) else found


def lock_key(url: str) -> str:
    """A URL without its user and password, which do not decide the bytes."""
    return re.sub(r"://[^/?#]*@", "://", url, count=1) if "@" in url else url


def matches(folder: str, pattern: str) -> dict[str, str]:
    """The absolute path of each matching file, by its path as the spec would write it. A file's name is no glob."""
    names = [pattern]
    if not os.path.isfile(os.path.join(folder, os.path.expanduser(pattern))):
        from glob import glob

        names = sorted(glob(os.path.expanduser(pattern), root_dir=folder, recursive=True))
    paths = {os.path.normpath(name): os.path.normpath(os.path.join(folder, os.path.expanduser(name))) for name in names}
    return {name.replace(os.sep, "/"): path for name, path in paths.items() if os.path.isfile(path)}
