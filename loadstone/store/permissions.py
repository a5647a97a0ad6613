"""Permissions. They follow the umask, but all in a group's shared folder (setgid, group-writable) is the group's."""

import os
import stat
from contextlib import suppress

_SHARED = stat.S_ISGID | stat.S_IWGRP


def is_shared(folder: str) -> bool:
    return os.stat(folder).st_mode & _SHARED == _SHARED


def share(path: str) -> None:
    """Give the group what the owner has, if this lies in a shared folder."""
    with suppress(OSError):  # Only the owner may, and has done so.
        if is_shared(os.path.dirname(path)):
            mode = stat.S_IMODE(os.stat(path).st_mode)
            os.chmod(path, mode | (mode & stat.S_IRWXU) >> 3)


def make_folder(path: str) -> None:
    if not os.path.isdir(path := os.path.abspath(path)):
        if (parent := os.path.dirname(path)) != path and not os.path.exists(parent):
            make_folder(parent)
        if is_shared(parent):
            _make_shared(parent, path)
        else:
            os.makedirs(path, exist_ok=True)


def _make_shared(parent: str, path: str) -> None:
    """Renamed into place, since a maker killed before it had shared the folder would shut the others out for good."""
    import fcntl

    draft, descriptor = os.path.join(parent, f".{os.urandom(12).hex()}.tmp"), os.open(parent, os.O_RDONLY)
    try:
        # A rename replaces an empty folder, which another process may be about to use.
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if not os.path.isdir(path):
            os.mkdir(draft)
            share(draft)
            os.rename(draft, path)
    except OSError:
        if not os.path.isdir(path):
            raise
    finally:
        with suppress(OSError):
            os.rmdir(draft)
        with suppress(OSError):  # Closing would not do, if another thread has forked meanwhile.
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
