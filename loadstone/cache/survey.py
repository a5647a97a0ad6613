"""Find all that Loadstone wrote in a cache."""

import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec

from loadstone.cache import entries
from loadstone.cache.holders import Holders, let_go, unreadable
from loadstone.cache.items import LEFTOVER, MEMO, PIN, Item, Stored, arrow_path, chosen
from loadstone.cache.shelves import SHELVES, TEMPORARY, Role
from loadstone.collector import collector_paused
from loadstone.store import leases, owners
from loadstone.store.cache import Cache
from loadstone.store.records import body_of, hash_file

# No lease covers a record while it is being written, and that never takes so long.
TEMPORARY_SECONDS = 3600


class Listing(NamedTuple):
    """What `ls` found."""

    folder: str
    items: list[Item]
    """The most recently used first."""
    size: int
    """The bytes of these items, with each shared file counted once."""


def ls(*names: str, kind: str | None = None, cache_dir: str | os.PathLike[str] | None = None) -> Listing:
    """The items in the cache, or only those with these names, ids or origins."""
    let_go(cache := Cache.at(cache_dir))
    with collector_paused():
        survey = Survey(Holders(cache))
        things = sorted(chosen(survey.things, names, kind), key=lambda thing: -thing.used)
        return Listing(cache.root, list(map(survey.item, things)), survey.size_of(things))


class Survey:
    """A cache at one moment. Others may add and remove files while it is taken."""

    def __init__(self, holders: Holders) -> None:
        self.cache, self.holders = holders.cache, holders
        self.things: list[Stored] = []
        self.sizes: dict[str, int] = {}
        """Of each file that exists: an Arrow file by its hash, and any other by its path."""
        self.damaged: list[Stored] = []
        """The records that fail their own hash."""
        # Files come last, so that each one that a manifest lists was in place before they were looked for.
        for shelf in sorted(SHELVES, key=lambda shelf: SHELVES[shelf].role is Role.ARROW):
            self.things += _READERS[SHELVES[shelf].role](self, shelf, self._ours(shelf))
        self.users = Counter(chain.from_iterable(map(files_of, self.things)))
        """How many items list each file."""

    def path(self, relative: str) -> str:
        return f"{self.cache.root}/{relative}"

    def size_of(self, things: Iterable[Stored]) -> int:
        return sum(self.sizes.get(name, 0) for name in set(chain.from_iterable(map(files_of, things))))

    def item(self, thing: Stored) -> Item:
        size = own_size = 0
        for name in files_of(thing):
            size += (each := self.sizes.get(name, 0))
            own_size += each * (self.users[name] == 1)
        used, in_use = datetime.fromtimestamp(thing.used, UTC), thing.is_held(self.holders.held)
        return Item(thing.id, thing.kind, thing.name, thing.origin, thing.rows, size, own_size, used, in_use)

    def _ours(self, shelf: str) -> list[os.DirEntry[str]]:
        """A shelf's own files and folders. Old temporary files are noted on the way."""
        found, is_ours = [], re.compile(SHELVES[shelf].names).fullmatch
        for each in _within(self.cache.path(shelf)):
            if is_ours(each.name):
                found.append(each)
            elif re.fullmatch(TEMPORARY, each.name) and each.is_file():
                used = self._measure(path := f"{shelf}/{each.name}", each)
                if used is not None and time.time() - used > TEMPORARY_SECONDS:
                    self.things.append(Stored(each.name[1:-4], LEFTOVER, shelf, used, [path]))
        return found

    def _measure(self, name: str, file: os.DirEntry[str]) -> float | None:
        """Note a file's size. Gives its mtime, unless it has gone."""
        try:
            status = file.stat()
        except FileNotFoundError:
            return None
        self.sizes[name] = status.st_size
        return status.st_mtime

    def _read(self, shelf: str, files: list[os.DirEntry[str]]) -> Iterator[tuple[str, float, bytes | None]]:
        """Each record's key, mtime and body. A damaged one has no body."""
        for file in filter(os.DirEntry.is_file, files):
            try:
                used, record = _read_file(file.path)
            except FileNotFoundError:
                continue
            except OSError as error:
                if SHELVES[shelf].role is Role.ENTRIES:
                    raise unreadable(file.path, error) from None
                continue
            if (body := body_of(record, file.path)) is not None or not _is_foreign(record):
                self.sizes[f"{shelf}/{file.name}"] = len(record)
                yield file.name.removesuffix(".json"), used, body

    def _intact(self, shelf: str, files: list[os.DirEntry[str]]) -> Iterator[tuple[str, float, bytes]]:
        for key, used, body in self._read(shelf, files):
            if body is None:
                self.damaged.append(Stored(key, LEFTOVER, shelf, used, [f"{shelf}/{key}.json"]))
                self.things.append(self.damaged[-1])
            else:
                yield key, used, body

    def _entries(self, shelf: str, files: list[os.DirEntry[str]]) -> list[Stored]:
        return entries.grouped((key, used, entries.decode(body)) for key, used, body in self._intact(shelf, files))

    def _arrow(self, shelf: str, folders: list[os.DirEntry[str]]) -> Iterator[Stored]:
        listed = set(chain.from_iterable(thing.hashes for thing in self.things))
        is_ours = re.compile(SHELVES[shelf].inside).fullmatch
        for folder in folders:
            for file in _within(folder.path):
                if is_ours(file.name) and file.name[:2] == folder.name and file.is_file():
                    used = self._measure(digest := file.name[:32], file)
                    if used is not None and digest not in listed:
                        yield Stored(digest, LEFTOVER, shelf, used, [], (digest,))

    def _downloads(self, shelf: str, files: list[os.DirEntry[str]]) -> Iterator[Stored]:
        for key, used, body in self._read(shelf, files):
            data = f"{shelf}/{key}"
            url = _url_in(body)
            name = url.partition("?")[0].rpartition("/")[2]
            # The record goes last, since it is what shows that the file is ours.
            thing = Stored(key.partition("-")[2], "download", name, used, [data, f"{data}.json"], (), data, url)
            try:
                self.sizes[data] = os.stat(self.path(data)).st_size
            except FileNotFoundError:
                thing.kind, thing.name = LEFTOVER, shelf
            if body is None:
                self.damaged.append(thing)
            yield thing

    def _records(self, shelf: str, files: list[os.DirEntry[str]]) -> list[Stored]:
        kind = PIN if SHELVES[shelf].role is Role.PINS else MEMO
        return [
            Stored(key, kind, shelf, used, [f"{shelf}/{key}.json"], origin=_url_in(body) if kind == PIN else "")
            for key, used, body in self._intact(shelf, files)
        ]

    def _copies(self, shelf: str, found: list[os.DirEntry[str]]) -> Iterator[Stored]:
        copies = defaultdict(list)
        for folder in filter(os.DirEntry.is_dir, found):
            for name, file in _tree(folder.path):
                with suppress(OSError):
                    copies[name, hash_file(file.path)].append(path := f"{shelf}/{folder.name}/{name}")
                    self._measure(path, file)
        for key, used, body in self._intact(shelf, [each for each in found if each.name.endswith(".json")]):
            listed = {
                pair for answer in msgspec.json.decode(body) if isinstance(answer, dict) for pair in answer.items()
            }
            files = [path for pair in listed for path in copies.get(pair, ())]
            folders = sorted({f"{up}/" for path in files for up in PurePosixPath(path).parents[:-2]}, reverse=True)
            self.sizes |= dict.fromkeys(folders, 0)
            yield Stored(key, PIN, shelf, used, [*files, *folders, f"{shelf}/{key}.json"], (), f"{shelf}/{key}")

    def _work(self, shelf: str, found: list[os.DirEntry[str]]) -> Iterator[Stored]:
        is_ours = re.compile(SHELVES[shelf].inside).fullmatch
        for each in found:
            path, is_folder = f"{shelf}/{each.name}", each.is_dir()
            if (used := self._measure(path + "/" * is_folder, each)) is None:
                continue
            paths = [path]
            if is_folder:
                files = {f"{path}/{f.name}": f for f in _within(each.path) if is_ours(f.name) and f.is_file()}
                used = max([used, *(self._measure(name, file) or 0 for name, file in files.items())])
                paths, self.sizes[f"{path}/"] = [*files, f"{path}/"], 0
            yield Stored(each.name, LEFTOVER, shelf, used, paths, (), path.removesuffix(".json"))

    def _owned(self, shelf: str, files: list[os.DirEntry[str]]) -> Iterator[Stored]:
        for file in filter(os.DirEntry.is_file, files):
            ended = file.path in self.holders.ended if shelf == leases.LEASES else not owners.is_alive(file.path)
            if ended and (used := self._measure(path := f"{shelf}/{file.name}", file)) is not None:
                yield Stored(file.name, LEFTOVER, shelf, used, [path])


_READERS = {
    Role.ENTRIES: Survey._entries,
    Role.ARROW: Survey._arrow,
    Role.DOWNLOADS: Survey._downloads,
    Role.MEMOS: Survey._records,
    Role.PINS: Survey._records,
    Role.COPIES: Survey._copies,
    Role.WORK: Survey._work,
    Role.OWNED: Survey._owned,
}


def files_of(thing: Stored) -> list[str]:
    """An item's files, each once, by their names in `Survey.sizes`."""
    return [*thing.paths, *(thing.hashes if len(thing.hashes) < 2 else dict.fromkeys(thing.hashes))]


def relative_path(name: str) -> str:
    return name if "/" in name else arrow_path(name)


def _within(folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds, but for links: Loadstone makes none."""
    try:
        with os.scandir(folder) as found:
            return [each for each in found if not each.is_symlink()]
    except FileNotFoundError, NotADirectoryError:
        return []
    except OSError as error:
        if os.path.basename(folder.rstrip(os.sep)) == "entries":
            raise unreadable(folder, error) from None
        return []


def _tree(folder: str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    for each in _within(folder):
        if each.is_dir():
            yield from _tree(each.path, f"{prefix}{each.name}/")
        elif each.is_file():
            yield prefix + each.name, each


def _read_file(path: str) -> tuple[float, bytes]:
    """A file's mtime and bytes, in half the system calls that `open` makes."""
    descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        status = os.fstat(descriptor)
        data = os.read(descriptor, status.st_size)
        while len(data) < status.st_size and (more := os.read(descriptor, status.st_size)):
            data += more
        return status.st_mtime, data
    finally:
        os.close(descriptor)


def _is_foreign(record: bytes) -> bool:
    """Whether this is some other program's JSON, and not what damage has left of a record."""
    try:
        msgspec.json.decode(record)
    except msgspec.DecodeError, UnicodeError:
        return False
    return not record.startswith(b'{"format": ')


def _url_in(body: bytes | None) -> str:
    record = msgspec.json.decode(body) if body and body.startswith(b'{"url":') else {}
    return str(record.get("url", ""))
