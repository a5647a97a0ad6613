"""The folders that users save and export to: on this machine, or behind an fsspec URL."""

import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, BinaryIO

from loadstone.errors import UsageError, WriteError
from loadstone.extras import require
from loadstone.plan import Resource, is_url, redact
from loadstone.store.cache import Cache, explained_writes

type Location = str | os.PathLike[str]
type Options = Mapping[str, Any] | None


class Folder:
    """A folder on this machine. A name may lie in a subfolder, as in `train/state.json`."""

    def __init__(self, root: str) -> None:
        self.root = root

    def path(self, name: str = "") -> str:
        return os.path.join(self.root, name) if name else self.root

    def shown(self, name: str = "") -> str:
        return redact(self.path(name))

    def child(self, name: str) -> Folder:
        return Folder(self.path(name))

    def names(self) -> list[str]:
        try:
            return os.listdir(self.root)
        except FileNotFoundError, NotADirectoryError:
            return []

    def read(self, name: str) -> bytes | None:
        try:
            with open(self.path(name), "rb") as file:
                return file.read()
        except FileNotFoundError, NotADirectoryError:
            return None

    def on_disk(self, names: list[str]) -> list[str]:
        """Paths on this machine that hold these files."""
        return [self.path(name) for name in names]

    def writing(self, name: str = "") -> AbstractContextManager[None]:
        """Explain the errors of writes here."""
        return explained_writes(WriteError, self.shown(name))

    def make(self) -> None:
        if not os.path.isdir(self.root):
            if os.path.lexists(self.root):
                raise UsageError(f"{self.root} is a file, where a folder is needed. Choose another path.")
            parent = Folder(os.path.dirname(self.root))
            parent.make()
            os.makedirs(self.root, exist_ok=True)
            parent.flush()

    @contextmanager
    def create(self, name: str, flush: bool = True) -> Iterator[BinaryIO]:
        """A new file, whose bytes are on disk when the block ends."""
        with open(self.path(name), "wb") as file:
            yield file
            if flush:
                file.flush()
                os.fsync(file.fileno())

    def write(self, name: str, data: bytes) -> None:
        with self.create(name) as file:
            file.write(data)

    def rename(self, name: str, new_name: str) -> None:
        with suppress(FileNotFoundError):  # A private file stays private.
            os.chmod(self.path(name), os.stat(self.path(new_name)).st_mode & 0o777)
        os.replace(self.path(name), self.path(new_name))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.path(name))

    def remove_if_empty(self) -> None:
        with suppress(OSError):
            os.rmdir(self.root)

    def stamp(self, name: str) -> list[int] | None:
        """Times that any later change to a file will alter."""
        status = os.stat(path := self.path(name))
        # Backdated, so that a change within the same tick of the clock still shows.
        with suppress(PermissionError):
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns - 2 * 10**9))
        return stamp_of(os.stat(path))

    def flush(self) -> None:
        """Put the folder's list of names on disk."""
        with self._opened() as descriptor, suppress(OSError):  # Some file systems cannot.
            if descriptor is not None:
                os.fsync(descriptor)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Wait for others who save here, such as the ranks of a training job."""
        with self._opened() as descriptor:
            if descriptor is not None:
                import fcntl

                with suppress(OSError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _opened(self) -> Iterator[int | None]:
        if os.name != "posix":
            yield None
            return
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            yield descriptor
        finally:
            os.close(descriptor)


class RemoteFolder(Folder):
    """A folder in an object store, or in another of fsspec's file systems."""

    def __init__(self, root: str, options: Options) -> None:
        self.root, self._options = root.rstrip("/"), dict(options or {})
        with self._explained():
            self._system, self._base = require("fsspec", "cloud").url_to_fs(self.root, **self._options)

    def path(self, name: str = "") -> str:
        return f"{self.root}/{name}" if name else self.root

    def child(self, name: str) -> Folder:
        return RemoteFolder(self.path(name), self._options)

    def names(self) -> list[str]:
        self._system.invalidate_cache()
        with self._explained(), suppress(FileNotFoundError):
            return [path.rstrip("/").rpartition("/")[2] for path in self._system.ls(self._base, detail=False)]
        return []

    def read(self, name: str) -> bytes | None:
        with self._explained(), suppress(FileNotFoundError):
            return bytes(self._system.cat_file(f"{self._base}/{name}"))
        return None

    def on_disk(self, names: list[str]) -> list[str]:
        from loadstone.fetch.fetcher import Fetcher

        resources = [Resource(self.path(name), revalidate=True) for name in names]
        return [file.path for file in Fetcher(Cache.at(), self._options).fetch(resources)]

    def make(self) -> None:
        with self._explained():
            self._system.makedirs(self._base, exist_ok=True)

    @contextmanager
    def create(self, name: str, flush: bool = True) -> Iterator[BinaryIO]:
        with self._explained():
            file = self._system.open(f"{self._base}/{name}", "wb")
        with file:
            yield file

    def rename(self, name: str, new_name: str) -> None:
        with self._explained():
            self._system.mv(f"{self._base}/{name}", f"{self._base}/{new_name}")

    def remove(self, name: str) -> None:
        with self._explained(), suppress(FileNotFoundError):
            self._system.rm_file(f"{self._base}/{name}")

    def remove_if_empty(self) -> None:
        """In an object store, a folder ends with its last file."""

    def stamp(self, name: str) -> None:
        return None

    @contextmanager
    def _opened(self) -> Iterator[None]:
        yield None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from loadstone.fetch.cloud import explained
        from loadstone.fetch.origins import Origin

        with explained(Origin(self.root, self._options)):
            yield


def stamp_of(status: os.stat_result) -> list[int]:
    return [status.st_mtime_ns, status.st_ctime_ns]


def _local_path(location: str) -> str | None:
    if is_url(location) and not location.startswith("file://"):
        return None
    return os.path.realpath(os.path.expanduser(location.removeprefix("file://")))


def folder_at(location: Location, options: Options) -> Folder:
    location = os.fsdecode(location)
    if not location:
        raise UsageError("The path is empty. Write '.' for the current folder.")
    path = _local_path(location)
    return RemoteFolder(location, options) if path is None else Folder(path)


def file_at(location: Location, options: Options) -> tuple[Folder, str]:
    """The folder that a file lies in, and its name there."""
    location = os.fsdecode(location)
    if (path := _local_path(location)) is None:
        root, _, name = location.rpartition("/")
        return RemoteFolder(root, options), name
    if os.path.isdir(path):
        raise UsageError(f"{path} is a folder, where a file is needed. Add the file's name.")
    return Folder(os.path.dirname(path)), os.path.basename(path)


def write_behind(file: BinaryIO, size: int) -> None:
    """Start the disk on the last `size` bytes now, so that flushing at the end has little left to wait for."""
    if size >= 1 << 20 and hasattr(os, "posix_fadvise"):
        with suppress(OSError, AttributeError):  # Not a file on this machine.
            os.posix_fadvise(file.fileno(), file.tell() - size, size, os.POSIX_FADV_DONTNEED)
