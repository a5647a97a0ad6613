"""The files that a function may read, found from the strings and paths that it holds."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from glob import iglob
from pathlib import Path

from xxhash import xxh3_128, xxh3_128_digest

from loadstone import settings
from loadstone.dataset.fingerprint.graph import Unstable, encode

# Up to here files are known by their contents, and past it by their size, times and inode.
MAX_READ_BYTES = 64 << 20
MAX_READ_FILES = 1000
MAX_FOLDER_FILES = 1_000_000
MAX_PATH_LENGTH = 1024

looks_like_path = re.compile(r"[/\\]|\.\w{1,12}\Z").search
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%\d*[sd]")
_LOCAL_PATTERN = re.compile(r"[\w-]*\*[\w*/-]*(\.\w+)+")
_END_OF_NAME = re.compile(r"([._-][\w-]*)?\.[A-Za-z]\w{1,11}")


class _Budget:
    def __init__(self) -> None:
        self._bytes, self._files = MAX_READ_BYTES, MAX_READ_FILES

    def spend(self, size: int) -> bool:
        if size > self._bytes or not self._files:
            return False
        self._bytes -= size
        self._files -= 1
        return True


def signature(*texts: str) -> str:
    """A hash of the files that these strings name. Those that name none add nothing."""
    total, budget = xxh3_128(), _Budget()
    named = set(_named(texts))
    if named.issubset(texts) and not any(map(os.path.isdir, named)):
        # With no folder or start of a name to go with it, an end such as in f"{language}.txt" stands alone.
        named.update(path for end in filter(_END_OF_NAME.fullmatch, texts) for path in iglob(f"*{end}"))
    for path in sorted(named):
        for count, file in enumerate(_files(path) if os.path.isdir(path) else [path]):
            if count > MAX_FOLDER_FILES:
                raise Unstable(f"{path} holds too many files")
            total.update(encode((file, _identity(file, budget))))
    return total.hexdigest()


def stamps(paths: Iterable[str]) -> str:
    """A hash of the sizes and times of many files, none of which is read."""
    total = xxh3_128()
    for path in paths:
        try:
            total.update(encode([_stamp(os.stat(file)) for file in (_files(path) if os.path.isdir(path) else [path])]))
        except OSError, ValueError:
            total.update(encode(None))
    return total.hexdigest()


def beside_scripts(texts: list[str]) -> Iterator[str]:
    """What these strings would name from a script's folder or one above, as in `Path(__file__).parent / "words"`."""
    for script in (text for text in texts if text.endswith(".py")):
        for folder in Path(os.path.abspath(script)).parents[:3]:
            yield from filter(os.path.exists, (os.path.join(folder, text.lstrip("/\\")) for text in texts))


def _named(texts: Iterable[str]) -> Iterator[str]:
    is_folder = cache(os.path.isdir)
    for text in texts:
        if len(text) > MAX_PATH_LENGTH or "\n" in text or "\0" in text or text == os.devnull:
            continue
        path = os.path.expanduser(text.removeprefix("file://")) if text != "~" else text
        pattern = _PLACEHOLDER.sub("*", path)
        folder = os.path.dirname(re.split(r"[*?[]", pattern, maxsplit=1)[0])
        if folder and not is_folder(folder):
            continue
        if os.path.exists(path):
            yield path
        elif folder.strip("/\\") or _LOCAL_PATTERN.fullmatch(pattern):
            # A glob, a template, or the start of a name such as f"data/part-{number}.txt".
            complete = pattern != path or "*" in pattern or os.path.splitext(path)[1]
            yield from iglob(pattern if complete else f"{pattern}*", recursive=True)


def _files(top: str) -> Iterator[str]:
    seen = {os.path.realpath(settings.cache_dir())}
    for folder, subfolders, names in os.walk(top, followlinks=True):
        real = os.path.realpath(folder)
        if real in ("/", "/proc", "/sys", "/dev"):
            raise Unstable(f"{folder} holds more than files")
        if real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and name != "__pycache__")
        yield from (os.path.join(folder, name) for name in sorted(names))


def _identity(path: str, budget: _Budget) -> object:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unstable(f"{path} is not a regular file")
        if not budget.spend(status.st_size):
            return _stamp(status)
        with open(path, "rb") as file:
            return xxh3_128_digest(file.read())
    except (FileNotFoundError, PermissionError) as error:
        return error.errno


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
