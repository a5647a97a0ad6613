"""Map files, and stay within the kernel's limit on the mappings of one process."""

import itertools
import os
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import pyarrow as pa

FILES_AT_ONCE = 2048
"""So many files may be mapped between two counts of the mappings, and kept mapped by one piece of work."""
_COPIED_BETWEEN_COUNTS = 64 << 20

_mapped = itertools.count(1)
_keepers: WeakKeyDictionary[Any, Callable[[Any], object]] = WeakKeyDictionary()
_is_full, _copied = False, 0


def when_crowded[T](keeper: T, forget: Callable[[T], object]) -> None:
    """Have `forget(keeper)` called, from any thread, whenever mappings run short. It drops what keeps files mapped."""
    _keepers[keeper] = forget


def map_file(path: str) -> pa.Buffer:
    """A file's bytes. They need no descriptor, and are a copy only while the program holds on to too many files."""
    with open_file(path) as file:
        return file.read_buffer()


def open_file(path: str) -> pa.NativeFile:
    global _copied
    _copied += os.path.getsize(path) if _is_full else 0
    if next(_mapped) % FILES_AT_ONCE == 0 or _copied > _COPIED_BETWEEN_COUNTS:
        _copied = 0
        _make_room()
    return pa.OSFile(path) if _is_full else pa.memory_map(path)


def _make_room() -> None:
    global _is_full
    if is_crowded := _share_in_use() > 3 / 4:
        for reference in _keepers.keyrefs():
            if (keeper := reference()) is not None:
                _keepers[keeper](keeper)
    _is_full = is_crowded and _share_in_use() > 3 / 4


def _share_in_use() -> float:
    try:
        with open("/proc/sys/vm/max_map_count") as limit, open("/proc/self/maps", "rb") as mappings:
            return mappings.read().count(b"\n") / int(limit.read())
    except OSError:  # Only Linux has this limit.
        return 0
