"""The things in a cache, as users see them and as pruning does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from loadstone.errors import NotFoundError, UsageError, some, suggest

LEFTOVER, MEMO, PIN = "leftover", "memo", "pin"
SHORTEST_ID = 6


class Item(NamedTuple):
    """One thing in the cache."""

    id: str
    kind: str
    """`load`, `part`, `download`, a verb such as `map`, or `pin`, `memo` or `leftover`."""
    name: str
    origin: str
    """What it came from: a URL, a path, or the dataset that a verb was given."""
    rows: int | None
    size: int
    """Bytes, with the files that it shares."""
    own_size: int
    """The bytes that no other item shares."""
    last_used: datetime
    in_use: bool
    """Whether a running process holds it."""


@dataclass(slots=True)
class Stored:
    """An item with its files. A file goes when the last item that lists it does."""

    id: str
    kind: str
    name: str
    used: float
    paths: list[str]
    """From the cache's root, in the order of their removal. A folder ends with a slash."""
    hashes: Sequence[str] = ()
    """Of its Arrow files."""
    claim: str | None = None
    """The name under which leases hold its paths."""
    origin: str = ""
    rows: int | None = None
    input: str | None = None
    """For a verb's result, the hash of the first file that it was given."""

    def is_held(self, held: set[str]) -> bool:
        return held.issuperset(self.hashes) if self.hashes else self.claim in held


def arrow_path(digest: str) -> str:
    return f"arrow/{digest[:2]}/{digest}.arrow"


def chosen(things: Iterable[Stored], names: Sequence[str], kind: str | None) -> list[Stored]:
    """Those of this kind that any of the names stands for. With no name, all of the kind."""
    things = list(things)
    kinds = dict.fromkeys(["load", "part", "download", "map", "filter", PIN, MEMO, LEFTOVER, *(t.kind for t in things)])
    if kind is not None and kind not in kinds:
        raise NotFoundError(f"The cache has no item of the kind {kind!r}. {suggest(kind, kinds)}")
    things = [thing for thing in things if kind in (None, thing.kind)]
    if not names:
        return things
    # A pin has its download's URL, and must not go with it by accident.
    things = [thing for thing in things if kind or thing.kind not in (PIN, MEMO, LEFTOVER)]
    found: dict[int, Stored] = {}
    for name in names:
        if not (named := [thing for thing in things if _is_called(thing, name)] or _with_id(things, name)):
            known = dict.fromkeys(thing.name for thing in things if thing.name)
            raise NotFoundError(f"The cache has no {kind or 'item'} {name!r}. {suggest(name, known)}")
        found |= {id(thing): thing for thing in named}
    return list(found.values())


def _is_called(thing: Stored, name: str) -> bool:
    has_origin = name == thing.origin and thing.kind in ("load", "part", "download", PIN)
    return bool(name) and (has_origin or name == thing.name or thing.name.startswith((f"{name}/", f"{name}:")))


def _with_id(things: list[Stored], start: str) -> list[Stored]:
    found = [thing for thing in things if thing.id.startswith(start)] if len(start) >= SHORTEST_ID else []
    if len(found) > 1:
        raise UsageError(f"{start} begins the ids {some(thing.id for thing in found)}. Give more of the one you mean.")
    return found
