"""Files that are named after a process, and how another process, on any host, tells whether that one still runs."""

import os
import time
from functools import cache

import xxhash

OWNER = r"[0-9a-f]{16}\.\d{1,9}\.[0-9a-f]{12}"
HEARTBEAT_SECONDS = 300
# Long enough for a job that its scheduler has suspended, and for clocks that disagree.
SILENCE_SECONDS = 24 * 3600


@cache
def this_boot() -> str:
    try:
        with open("/proc/sys/kernel/random/boot_id") as file:
            return file.read().strip()
    except OSError:  # Elsewhere only this process can be sure that the machine has not restarted.
        return os.urandom(16).hex()


def _this_place() -> str:
    """The same for processes that see the same process ids: those of one boot of one host, in one container."""
    try:
        return xxhash.xxh3_64_hexdigest(os.fsencode(this_boot() + os.uname()[1] + os.readlink("/proc/self/ns/pid")))
    except OSError, AttributeError:
        return os.urandom(8).hex()


def new_name(suffix: str) -> str:
    return f"{_this_place()}.{os.getpid()}.{os.urandom(6).hex()}.{suffix}"


def is_alive(path: str, silence: float = SILENCE_SECONDS) -> bool:
    """Whether a file's owner may still run. One in another place does, unless it has not touched the file of late."""
    place, pid, *_ = os.path.basename(path).split(".")
    try:
        touched = os.stat(path).st_mtime
        if place != _this_place():
            return time.time() - touched < silence
        os.kill(int(pid), 0)
    except FileNotFoundError, ProcessLookupError:
        return False
    except PermissionError:  # It is another user's.
        pass
    return not _is_zombie(pid)


def _is_zombie(pid: str) -> bool:
    """A killed job's workers stay so for good in a container whose first process collects no orphans."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b") ")[2].startswith(b"Z")
    except OSError:
        return False
