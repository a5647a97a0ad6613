"""From one input's bytes to the files that a builder reads: through compression and nested archives."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from loadstone.errors import DataError, LimitError, NotFoundError, suggest
from loadstone.fetch.compression import Budget, codec_of, decompressing
from loadstone.fetch.file import File
from loadstone.fetch.identity import is_web_page
from loadstone.fetch.streams import ReadAt, Replay, Window, buffered, file_reader

if TYPE_CHECKING:
    from loadstone.fetch.members import Member

MAX_DEPTH = 8
MAX_NAMES_KEPT = 10_000

_ARCHIVE_NAME = re.compile(r"(?i)\.(zip|tgz|tbz2?|txz|tar(\.(gz|bz2|xz|zst))?)$")
_NEVER_HTML = re.compile(r"(?i)\.(csv|tsv|jsonl?|ndjson|parquet|arrow|xlsx|zip|tar|tgz|gz|bz2|xz|zst)$")
_LITTER = re.compile(r"(^|/)(__MACOSX/|\._[^/]*$|\.DS_Store$|Thumbs\.db$|desktop\.ini$)")
_NOT_DATA = re.compile(r"(?i)(^|/)(\.[^./]|(readme|licen[cs]e|copying|citation|changelog)(\.(md|txt|rst|cff))?$)")
_GLOB_TOKENS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def files_of(file: File, members: Sequence[str], size: Callable[[], int], verified: bool = False) -> Iterator[File]:
    """The files that `members` picks from `file`, which opens the `size()` bytes as they were published.

    `verified` says that those bytes are known to match their digest, so nothing is read only to check them.
    """
    return _Walk(Budget(file.name, size), verified).files(file, tuple(members), 0)


class _Walk:
    def __init__(self, budget: Budget, verified: bool) -> None:
        self._budget = budget
        self._verified = verified

    def files(self, file: File, patterns: tuple[str, ...], depth: int) -> Iterator[File]:
        head = _head(file)
        if not depth and not self._verified and _NEVER_HTML.search(file.path) and is_web_page(head):
            raise DataError(f"{file.name} is a web page (HTML), not data. Download the raw file instead.")
        level = depth
        while codec := codec_of(file.name, head, file.path.rpartition(".")[2].lower() if level == depth else ""):
            level = _deeper(file, level)
            file = file._replace(open=decompressing(file.name, codec, file.open, self._budget), local_path=None)
            head = _head(file)
        # A member that is not named like an archive, such as an .npz, is data whatever it is made of.
        kind = _archive_kind(file.path, head) if patterns or not depth or _ARCHIVE_NAME.search(file.path) else None
        if kind:
            yield from self._unpack(file, kind, patterns, _deeper(file, level))
        elif patterns:
            raise DataError(f"{file.name} is not a zip or tar archive, so it has no member {patterns[0]!r}.")
        else:
            yield file

    def _unpack(self, file: File, kind: str, patterns: tuple[str, ...], depth: int) -> Iterator[File]:
        from loadstone.fetch.members import open_zip, plain_path, tar_members, zip_members

        replay = Replay(file.open)
        read_at: ReadAt = replay.read_at
        size: Callable[[], int] = replay.size
        if file.local_path:
            read_at, size = file_reader(file.local_path), partial(os.path.getsize, file.local_path)
        if kind == "tar":
            members = tar_members(file.name, read_at, size, self._budget)
        else:
            is_remote = depth == 1 and not file.local_path
            archive = open_zip(file.name, file.open() if is_remote else buffered(Window(read_at, size)))
            if not patterns and _is_document(file.path, archive.namelist()):
                yield file
                return
            members = zip_members(file.name, archive, self._budget)
        try:
            for member in self._select(file.name, members, plain_path(patterns[0]) if patterns else None):
                if member.open is None:
                    raise DataError(f"{file.name}/{member.path} is a link, which is never followed. Name its target.")
                inner = File(f"{file.name}/{member.path}", member.path, member.open, None, file.input_index)
                yield from self.files(inner, patterns[1:], depth)
        finally:
            replay.release()

    def _select(self, name: str, members: Iterable[Member], pattern: str | None) -> Iterator[Member]:
        wanted = _normal(pattern or "**")
        matches = compile_glob(wanted).fullmatch
        chosen: set[str] = set()
        passed: list[str] = []
        # With brackets in the pattern, only the end of the archive tells whether a member has that very name.
        waiting: list[Member] = []
        for member in members:
            path = _normal(member.path)
            if path != wanted and (_LITTER.search(path) or (not pattern and _NOT_DATA.search(path))):
                continue
            if member.open is None and wanted == "**":
                continue
            if path != wanted and not matches(path):
                passed += [path] * (len(passed) < MAX_NAMES_KEPT)
            elif path in chosen:
                raise DataError(f"{name} holds two members named {path!r}. Unpack it and load the one you mean.")
            elif path != wanted and "[" in wanted:
                chosen.add(path)
                waiting.append(member)
            else:
                chosen.add(path)
                yield member
                if path == wanted and self._verified:
                    return
        if wanted not in chosen:
            yield from waiting
        if not chosen and pattern:
            raise NotFoundError(f"{name} has no member that matches {pattern!r}. {suggest(wanted, passed)}")
        if not chosen:
            raise NotFoundError(f"{name} holds no data files.")


def _head(file: File) -> bytes:
    with file.open() as stream:
        return stream.read(1024)


def _deeper(file: File, depth: int) -> int:
    if depth >= MAX_DEPTH:
        raise LimitError(f"{file.name} lies in over {MAX_DEPTH} levels of archives and compression, the limit.")
    return depth + 1


def _archive_kind(path: str, head: bytes) -> str | None:
    if head[257:265] in (b"ustar\x0000", b"ustar  \0"):
        return "tar"
    if head.startswith((b"PK\3\4", b"PK\5\6", b"PK\7\x08")):
        return "zip"
    # The oldest tars have no mark, and a damaged archive must not pass for data.
    if named := _ARCHIVE_NAME.search(path):
        return "zip" if named[1].lower() == "zip" else "tar"
    return None


def _is_document(path: str, names: list[str]) -> bool:
    """Whether a zip is a file format of its own: a spreadsheet, or NumPy arrays."""
    is_office = "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= set(names)
    return is_office or path.lower().endswith(".npz")


def _normal(path: str) -> str:
    # macOS writes an accent as a character of its own.
    return unicodedata.normalize("NFC", path)


def compile_glob(pattern: str) -> re.Pattern[str]:
    def translate(token: re.Match[str]) -> str:
        if token[1]:
            characters = re.escape(token[1].removeprefix("!")).replace(r"\-", "-")
            return f"[^/{characters}]" if token[1].startswith("!") else f"[{characters}]"
        return _GLOB_TOKENS.get(token[0]) or re.escape(token[0])

    try:
        return re.compile(re.sub(r"\*\*/?|\[(!?[^]!][^]]*)\]|.", translate, re.sub(r"\*{3,}", "**", pattern)), re.S)
    except re.error:
        return re.compile(re.escape(pattern))
