"""The cache folder: where each kind of file lives, and the locks that keep writers from doing work twice."""

import errno
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NamedTuple, Self

from loadstone import settings
from loadstone.errors import CacheError, LoadstoneError
from loadstone.store.leases import hold
from loadstone.store.permissions import is_shared, make_folder, share
from loadstone.store.records import read_record, temporary_path, write_record

_WRITE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EPERM, errno.EIO}


@contextmanager
def explained_writes(kind: type[OSError], place: str, other: str = "path") -> Iterator[None]:
    """The system's own error often has no file name, and so does not tell which disk is full."""
    try:
        yield
    except OSError as error:
        if isinstance(error, LoadstoneError) or error.errno not in _WRITE_FAULTS:
            raise
        explained = kind(
            f"Cannot write to {place}: {os.strerror(error.errno)}. "
            f"Make room or fix its permissions, or choose another {other}."
        )
        explained.errno = error.errno
        raise explained from error


class Cache(NamedTuple):
    """One cache folder. Each kind of file has a subfolder, a "shelf", which `cache/shelves.py` must list."""

    root: str

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None = None) -> Self:
        """The cache in `folder`, or the default one."""
        return cls(os.path.abspath(os.path.expanduser(folder or settings.cache_dir())))

    def path(self, shelf: str, name: str = "") -> str:
        return os.path.join(self.root, shelf, name)

    def claim(self, shelf: str, name: str) -> str:
        """The path for some work in progress, which pruning leaves alone while this process runs."""
        hold(self, [f"{shelf}/{name}"])
        with self.writing():
            make_folder(self.path(shelf))
        return self.path(shelf, name)

    def read(self, shelf: str, key: str) -> Any:
        """The record under `key`, or None."""
        return read_record(self.path(shelf, f"{key}.json"))

    def write(self, shelf: str, key: str, body: Any) -> None:
        with self.writing():
            write_record(self.path(shelf, f"{key}.json"), body)

    def remember(self, shelf: str, key: str, body: Any) -> None:
        """Write a record that only saves time, so that a read-only or full cache is no error."""
        with suppress(OSError):
            self.write(shelf, key, body)

    def writing(self) -> AbstractContextManager[None]:
        """Explain the errors of writes to this cache."""
        return explained_writes(CacheError, f"the cache at {self.root}", "folder with LOADSTONE_CACHE or cache_dir=")

    @contextmanager
    def lock(self, key: str) -> Iterator[None]:
        """Wait for others who work on `key`. Only time depends on this, never correctness."""
        from filelock import FileLock

        lock = FileLock(path := self.claim("locks", f"{key}.lock"), poll_interval=0.02)
        with self.writing():
            if is_shared(self.path("locks")) and not os.path.exists(path):
                # Linked into place, so that no other user ever meets it with narrower permissions.
                with temporary_path(self.path("locks")) as draft, open(draft, "w"), suppress(OSError):
                    share(draft)
                    os.link(draft, path)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
