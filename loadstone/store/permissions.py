"""Permissions. They follow the umask, but all in a group's shared folder (setgid, group-writable) is the group's."""

import os
import stat
from contextlib import suppress

_SHARED = stat.S_ISGID | stat.S_IWGRP


def share(path: str) -> None:
    """Give the group what the owner has, if this lies in a shared folder."""
    with suppress(OSError):  # Only the owner may, and has done so.
        if os.stat(os.path.dirname(path)).st_mode & _SHARED == _SHARED:
            mode = stat.S_IMODE(os.stat(path).st_mode)
            os.chmod(path, mode | (mode & stat.S_IRWXU) >> 3)


def make_folder(path: str) -> None:
    if not os.path.isdir(path := os.path.abspath(path)):
        if (parent := os.path.dirname(path)) != path and not os.path.exists(parent):
            make_folder(parent)
        os.makedirs(path, exist_ok=True)
        share(path)
