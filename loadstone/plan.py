"""A Plan: a request resolved to exact files and a way to read them. Frozen, picklable, free of templates."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from loadstone.features import Features
    from loadstone.info import DatasetInfo

# Such as https:/host, which pathlib makes of a URL, or a login with no scheme before it.
_MISTYPED_URL = r"(?i)\bh?tt?ps?(?:[:;]/*|//+)|://|^(?=[^/\\:@]+:[^/\\]*@)"


def is_url(location: str) -> bool:
    return "://" in location and re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", location) is not None


def redact(location: str) -> str:
    """A URL or path that is safe to show or store: without user, password, query values or a web URL's fragment."""
    if not is_url(location):
        if ("@" in location or "?" in location or "#" in location) and (slip := re.search(_MISTYPED_URL, location)):
            return location[: slip.end()] + redact(f"http://{location[slip.end() :]}").removeprefix("http://")
        return location
    # After a colon that no port follows comes a password, which may have slashes of its own.
    address, mark, query = re.sub(r"://([^/]*|[^/:[]*:(?!\d*/)[^@]*)@", "://", location, count=1).partition("?")
    if location[:2].lower() == "ht" and "#" in address:  # In an object store, # is part of a key.
        return address.partition("#")[0]
    return address + mark + "&".join(f"{pair.partition('=')[0]}=..." * ("=" in pair) for pair in query.split("&"))


class Resource(NamedTuple):
    """One file, as its publisher serves it or as it lies on disk."""

    location: str
    """A URL or an absolute path."""
    mirrors: tuple[str, ...] = ()
    digest: str | None = None
    """What the bytes must hash to, as `algorithm:hex`: from the lock, or else from the publisher."""
    size: int | None = None
    locked: bool = False
    revalidate: bool = False
    """Ask the server whether it changed at each load (a bare URL), rather than pinning it on first use."""
    anonymous: bool = False
    """Send no credentials: the URL comes from a remote spec."""
    listed: bool = False
    """It comes from a publisher's list that was read once, perhaps long ago."""


class Input(NamedTuple):
    """A resource, or the members of it that match a pattern: one glob for each level of nested archives."""

    resource: Resource
    members: tuple[str, ...] = ()


class Part(NamedTuple):
    """Inputs that are read by one call of a builder, and committed together."""

    inputs: tuple[Input, ...]
    rows: int | None = None
    """The row count in the lock."""


class ColumnRules(NamedTuple):
    """Declarative edits to a builder's rows, applied in the order of these fields."""

    captures: str | None = None
    """A regular expression searched in each file's path. Its named groups become text columns."""
    constants: tuple[tuple[str, str | None], ...] = ()
    rename: tuple[tuple[str, str], ...] = ()
    join: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each new column, and the text columns that it replaces, with a space between them."""
    split: tuple[tuple[str, str], ...] = ()
    """Each text column that becomes a list, and what separates its items."""
    where: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Keep the rows in which each of these columns, as text, is one of its values."""
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] | None = None
    """Leave out every column but these."""
    row_number: str | None = None
    """The column that counts a source's rows from zero."""


class Source(NamedTuple):
    """A named, ordered list of parts. Splits are views over sources."""

    parts: tuple[Part, ...]
    options: Mapping[str, Any]
    """The builder's options, as JSON values that have passed its schema."""
    columns: ColumnRules = ColumnRules()
    rows: int | None = None
    """The row count in the lock."""


class Plan(NamedTuple):
    info: DatasetInfo
    builder: str
    """A registered name, or the absolute path of a script."""
    sources: Mapping[str, Source]
    splits: Mapping[str, str]
    """Each split as an expression over the sources, such as `train[:98%]`."""
    features: Features | None = None
    """The declared features. Without them, types are settled over every row of every source."""

    @property
    def resources(self) -> list[Resource]:
        parts = (part for source in self.sources.values() for part in source.parts)
        return list(dict.fromkeys(each.resource for part in parts for each in part.inputs))
