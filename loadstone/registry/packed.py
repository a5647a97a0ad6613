"""Archives of data files, which are searched as folders are."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from loadstone.plan import Input, redact
from loadstone.registry.listing import Entry
from loadstone.store.records import key_of

if TYPE_CHECKING:
    from loadstone.fetch.fetcher import Fetcher

SHELF = "members"


def members_of(archive: Entry, fetcher: Fetcher) -> list[Entry]:
    """The files in an archive. Their names are remembered, since a tar must be read to its end to learn them."""
    resource = archive.resource
    identity = fetcher.identify([resource])[0] or fetcher.fetch([resource])[0].identity
    key = key_of(identity.digest)
    if (listed := fetcher.cache.read(SHELF, key)) is None:
        start = len(redact(resource.location)) + 1
        listed = sorted(_levels(file.name[start:], file.path) for file in fetcher.files([Input(resource, ("**",))]))
        fetcher.cache.remember(SHELF, key, listed)
    members = [tuple(levels) for levels in listed]
    return [
        Entry("/".join([archive.name, *member]), resource, None, (archive.identity, member), member, members)
        for member in members
    ]


def inputs_of(entries: Sequence[Entry]) -> Iterator[Input]:
    """Inputs for these files. Members share a pattern where they can, as each input is a pass over its archive."""
    for (resource, outer, is_member), run in groupby(entries, lambda e: (e.resource, e.member[:-1], bool(e.member))):
        files = list(run)
        if not is_member:
            yield from [Input(resource)] * len(files)
            continue
        chosen = {entry.member[-1] for entry in files}
        beside = {member[len(outer)] for member in files[0].beside if member[: len(outer)] == outer}
        for pattern in _patterns(sorted(chosen), list(beside - chosen)):
            yield Input(resource, (*outer, pattern))


def _levels(name: str, path: str) -> list[str]:
    """A member's path in each level of nested archives."""
    outer = re.findall(r"(?is)(.+?\.(?:zip|t[gx]z|tbz2?|tar(?:\.\w+)?))/", name[: -len(path)])
    return [unicodedata.normalize("NFC", level) for level in (*outer, path)]


def common_start(names: list[str]) -> str:
    first, last = min(names), max(names)
    return next((first[:at] for at, letter in enumerate(first) if letter != last[at]), first)


def _patterns(chosen: list[str], others: list[str]) -> Iterator[str]:
    """A few globs that between them match all of `chosen`, which is sorted, and none of `others`."""
    if len(chosen) == 1:
        yield chosen[0]
        return
    prefix = common_start(chosen)
    suffix = common_start([name[len(prefix) :][::-1] for name in chosen])[::-1].rpartition("/")[2]
    others = [name for name in others if name.startswith(prefix)]
    if not any(name.endswith(suffix) for name in others):
        yield "**".join(re.sub(r"[*?\[]", r"[\g<0>]", end) for end in (prefix, suffix))
        return
    for _, names in groupby(chosen, lambda name: name[: len(prefix) + 1]):
        yield from _patterns(list(names), others)
