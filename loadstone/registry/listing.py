"""The files that a path, folder, glob or URL stands for."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from loadstone.errors import NotFoundError, UsageError, close_matches, did_you_mean
from loadstone.plan import Resource, is_url, redact

if TYPE_CHECKING:
    from loadstone.fetch.fetcher import Fetcher

GLOB = re.compile(r"[*?\[]")


class Entry(NamedTuple):
    """A file that was found."""

    name: str
    """Its path from the folder that was listed, or that the glob starts in."""
    resource: Resource
    size: int | None
    identity: object
    """Equal for two paths or links to one file."""
    member: tuple[str, ...] = ()
    """If it lies in an archive, its path in each level."""
    beside: Sequence[tuple[str, ...]] = ()
    """All the members of that archive."""


class Listing(NamedTuple):
    kind: str
    """What the location turned out to be: "file", "folder" or "glob"."""
    entries: list[Entry]


Lister = Callable[[str, "Fetcher"], Listing]


def join(base: str, location: str) -> str:
    """A location, taken from `base` unless it is absolute."""
    if is_url(location):
        return location
    location = os.path.expanduser(location)
    if is_url(base) and not os.path.isabs(location):
        return f"{base.rstrip('/')}/{location}"
    return os.path.join(base, location)


def list_files(location: str, fetcher: Fetcher) -> Listing:
    """Find at least one file, or raise. What exists is never taken for a glob."""
    if location.lower().startswith(("http://", "https://")):
        return Listing("file", [Entry(_url_name(location), Resource(location, revalidate=True), None, location)])
    listing = _remote(location, fetcher) if is_url(location) else _local(location)
    if not listing.entries:
        problem = {"file": "does not exist", "folder": "has no files", "glob": "matches no files"}[listing.kind]
        raise NotFoundError(f"{redact(location)} {problem}.{_near(location)}")
    return listing


def _url_name(url: str) -> str:
    from urllib.parse import unquote, urlsplit

    return unquote(urlsplit(url).path).rpartition("/")[2]


def _remote(url: str, fetcher: Fetcher) -> Listing:
    found, folder = fetcher.glob(url), f"{url.rstrip('/')}/"
    if [at for at, _ in found] == [url] or not (found or GLOB.search(url)):
        kind, root = "file", url
    elif found and found[0][0].startswith(folder):
        kind, root = "folder", folder
    else:
        kind, root = "glob", GLOB.split(url)[0]
    skipped = root.rfind("/") + 1
    return Listing(kind, [Entry(at[skipped:], Resource(at, revalidate=True), size, at) for at, size in sorted(found)])


def _local(path: str) -> Listing:
    path = _absolute(path)
    if os.path.isdir(path):
        return Listing("folder", _entries(path, _walk(path)))
    root, name = os.path.split(path)
    if os.path.exists(path) or not GLOB.search(path):
        entries = _entries(root, [name]) if os.path.exists(path) else []
        if os.path.exists(path) and not entries:
            raise UsageError(f"{path} is a pipe or a device, which cannot be read twice. Save it to a file first.")
        return Listing("file", entries)
    import glob

    while not os.path.isdir(root):
        root = os.path.dirname(root)
    pattern = path[len(root) :].lstrip(os.sep)
    return Listing("glob", _entries(root, glob.glob(pattern, root_dir=root, recursive=True)))


def _absolute(path: str) -> str:
    """One spelling for a file, wherever it is named from. After a link, only the system knows where `..` leads."""
    if ".." not in path.split(os.sep):
        return os.path.abspath(path)
    above, up, rest = os.path.join(os.getcwd(), path, "").rpartition(f"{os.sep}..{os.sep}")
    if os.path.isdir(above + up):
        return os.path.normpath(os.path.join(os.path.realpath(above + up), rest.lstrip(os.sep)))
    return os.path.join(os.getcwd(), path)


def _walk(folder: str) -> Iterator[str]:
    """The paths under a folder. Links are followed, but no folder is entered twice."""

    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        folders[:] = [] if real in seen else sorted(name for name in folders if not name.startswith("."))
        if real not in seen:
            seen.add(real)
            prefix = os.path.join(parent[len(folder) :].lstrip(os.sep), "")
            yield from (prefix + name for name in names if not name.startswith("."))


def _entries(root: str, paths: Iterable[str]) -> list[Entry]:
    entries, prefix = [], os.path.join(root, "")
    for relative in sorted(paths):
        path = prefix + relative
        try:
            status = os.stat(path)
        except FileNotFoundError:
            raise NotFoundError(f"{path} is a link to a file that does not exist. Mend or remove it.") from None
        if stat.S_ISREG(status.st_mode):
            # Some file systems number no inodes.
            identity = (status.st_dev, status.st_ino) if status.st_ino else path
            entries.append(Entry(relative.replace(os.sep, "/"), Resource(path), status.st_size, identity))
    return entries


def _near(location: str) -> str:
    if not is_url(location) and re.match(r"(?i)\W*h?tt?ps?[:;/]", location):
        return " A URL must start with https:// or http://, and be text rather than a Path."
    folder, name = os.path.split(os.path.abspath(location))
    matches = close_matches(name, os.listdir(folder)) if not is_url(location) and os.path.isdir(folder) else []
    return "" if name in matches else did_you_mean(matches)
