"""Every subfolder of a cache, and how what lies there is looked after. A new shelf needs one line here."""

from enum import Enum, auto
from typing import NamedTuple

from loadstone.store.owners import OWNER

KEY = "[0-9a-f]{32}"
RECORD = rf"{KEY}\.json"
TEMPORARY = r"\.[0-9a-f]{24}\.tmp"


class Role(Enum):
    ENTRIES = auto()
    ARROW = auto()
    DOWNLOADS = auto()
    MEMOS = auto()
    """Records that only save time. They are pruned by age."""
    PINS = auto()
    """Records that decide what a load gives, or that it needs offline. They are never pruned."""
    COPIES = auto()
    """Pins that list, by name and hash, the files in the folders beside them."""
    WORK = auto()
    """What `Cache.claim` names. It is left over once no lease holds it."""
    OWNED = auto()
    """Files named after a process. They are left over once it has ended."""


class Shelf(NamedTuple):
    role: Role
    names: str = RECORD
    """A pattern for the names that Loadstone gives here. No other file is ever touched."""
    inside: str = "(?!)"
    """The same for the files within those that are folders."""


SHELVES = {
    "entries": Shelf(Role.ENTRIES),
    "arrow": Shelf(Role.ARROW, "[0-9a-f]{2}", rf"{KEY}\.arrow"),
    "downloads": Shelf(Role.DOWNLOADS, r"\w+-[0-9a-f]{32,}\.json"),
    "inputs": Shelf(Role.MEMOS),
    "specs": Shelf(Role.MEMOS),
    "hub": Shelf(Role.PINS),
    "latest": Shelf(Role.PINS),
    "listings": Shelf(Role.PINS),
    "members": Shelf(Role.PINS),
    "pins": Shelf(Role.PINS),
    "published": Shelf(Role.PINS),
    "registries": Shelf(Role.COPIES, rf"{KEY}(\.json)?"),
    "drafts": Shelf(Role.WORK, rf"{KEY}(\.\d+)?|export-[0-9a-f]{{24}}", r"\.?[0-9a-f]{16,24}(\.tmp|\.json)?"),
    "jobs": Shelf(Role.WORK, KEY, r"job|buffers(\.spans)?|\d+\.([0-9a-f]{16}\.outcome|running|rank)"),
    "locks": Shelf(Role.WORK, rf"(\w+-)?{KEY}\.lock"),
    "partial": Shelf(Role.WORK, rf"{KEY}-[0-9a-f]{{8}}(\.json)?"),
    "leases": Shelf(Role.OWNED, rf"{OWNER}\.lease"),
    "prunes": Shelf(Role.OWNED, rf"{OWNER}\.(prune|sweep)"),
}
