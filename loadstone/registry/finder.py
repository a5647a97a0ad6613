"""From the locations that a user gave to the files of each split, keeping track of those that are passed over."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from loadstone.errors import NotFoundError, UsageError, brief, some
from loadstone.plan import is_url, redact
from loadstone.registry import discovery
from loadstone.registry.listing import Entry, Lister, Listing, join, list_files
from loadstone.registry.media import is_webdataset
from loadstone.registry.packed import members_of

if TYPE_CHECKING:
    from loadstone.fetch.fetcher import Fetcher


class Finder:
    """Finds the files of one request. `format` is the builder that the user named, if any."""

    def __init__(self, fetcher: Fetcher, format: str | None, lister: Lister = list_files) -> None:
        self._lister = lister
        self.fetcher = fetcher
        self.format = format
        self.left_out: dict[str, list[str]] = {}

    def discover(self, location: str) -> dict[str, list[Entry]]:
        """Splits from the names of the files at one location."""
        kind, entries = self._list(location, download=True)
        if kind == "file":
            return {discovery.keyword_split(entries[0].name) or "train": entries}
        by_name = {entry.name: entry for entry in entries}
        _refuse_saved_dataset(location, by_name)
        layout = self._checked(discovery.discover(by_name, self.format), location, entries)
        seen: dict[object, Entry] = {}
        splits = {split: self._unseen(map(by_name.__getitem__, names), seen) for split, names in layout.splits.items()}
        return {split: files for split, files in splits.items() if files}

    def gather(self, data_files: Any, base: str) -> dict[str, list[Entry]]:
        """Splits as the user gave them."""
        given = data_files if isinstance(data_files, Mapping) else {"train": data_files}
        if not given:
            raise UsageError("data_files is empty. Give a path, a list of paths, or a mapping from splits to paths.")
        splits: dict[str, list[Entry]] = {}
        claims: dict[object, tuple[str, str, str]] = {}
        for key, value in given.items():
            split = _split_name(key)
            listings = [(at, self._list(join(base, at), download=not self.format)) for at in _locations(value, split)]
            # A file that is named twice is wanted twice, but one that a pattern finds again is not.
            seen = {
                listing.entries[0].identity: listing.entries[0] for _, listing in listings if listing.kind == "file"
            }
            splits[split] = []
            for location, listing in listings:
                files = listing.entries if listing.kind == "file" else self._unseen(self._data(location, listing), seen)
                _refuse_leak(files, (split, location, listing.kind), claims)
                splits[split] += files
        return splits

    def warn(self) -> None:
        """Name the files that were passed over."""
        reasons = [f"{some(dict.fromkeys(names), 20)} ({why})" for why, names in self.left_out.items() if names]
        if reasons:
            warnings.warn(f"Left out {'; '.join(reasons)}. To choose the files, list them in data_files.", stacklevel=5)

    def _list(self, location: str, download: bool) -> Listing:
        """A location's files, with those inside its archives. Archives beside loose data are taken for its source."""
        listing = self._lister(location, self.fetcher)
        archives = {
            entry.name
            for entry in listing.entries
            if discovery.is_archive(entry.name) and not discovery.format_of(entry.name)
            if download or self.format in discovery.MEDIA or not is_url(entry.resource.location)
        }
        # Other builders may read an archive in their own way.
        if not archives or self.format not in (None, *discovery.FORMATS.values()):
            return listing
        names = [entry.name for entry in listing.entries if discovery.format_of(entry.name)]
        if sum(discovery.format_of(name) in discovery.MEDIA for name in names) <= discovery.ILLUSTRATIONS:
            names = [name for name in names if discovery.format_of(name) not in discovery.MEDIA]
        if loose := discovery.discover(names, self.format).splits:
            archives = {name for name in archives if discovery.keyword_split(name) not in (None, *loose)}
        shards = [entry for entry in listing.entries if entry.name in archives and discovery.is_tar(entry.name)]
        if shards and not self.format and is_webdataset(members_of(shards[0], self.fetcher)):
            self.format = "webdataset"
            return listing
        entries = [
            file
            for entry in listing.entries
            for file in (members_of(entry, self.fetcher) if entry.name in archives else [entry])
        ]
        return Listing("folder" if archives else listing.kind, entries)

    def _data(self, location: str, listing: Listing) -> list[Entry]:
        """The files of a folder or a glob that are meant. A glob that spells out an extension means that one."""
        names = [entry.name for entry in listing.entries]
        layout = discovery.choose(names, self.format)
        if listing.kind == "glob" and not (location.endswith("*") and layout.splits):
            visible = [name for name in names if not discovery.is_hidden(name)] or names
            chosen = [name for name in visible if not discovery.is_paperwork(name)] or visible
            layout = discovery.Layout(None, {"train": chosen}, {discovery.PAPERWORK: sorted({*visible} - {*chosen})})
        kept = set(self._checked(layout, location, listing.entries).splits["train"])
        return [entry for entry in listing.entries if entry.name in kept]

    def _checked(self, layout: discovery.Layout, location: str, entries: Sequence[Entry]) -> discovery.Layout:
        if not layout.splits:
            raise NotFoundError(
                f"{redact(location)} has no {self.format or 'data'} files, "
                f"only {some(entry.name for entry in entries)}. "
                "Name the format and the files, as in load_dataset('text', data_files='folder/*.log')."
            )
        for reason, names in layout.left_out.items():
            self.left_out.setdefault(reason, []).extend(names)
        return layout

    def _unseen(self, entries: Iterable[Entry], seen: dict[object, Entry]) -> list[Entry]:
        fresh = []
        for entry in entries:
            first = seen.setdefault(entry.identity, entry)
            if first is entry:
                fresh.append(entry)
            elif first.resource != entry.resource:
                self.left_out.setdefault("a link to a file that is read", []).append(entry.name)
        return fresh


def _split_name(key: object) -> str:
    name = str(key)
    if not re.fullmatch(r"\w[\w.-]*", name) or name == "all":
        raise UsageError(f"{name!r} cannot name a split. Use letters, digits and underscores, and not 'all'.")
    return name


def _locations(value: Any, split: str) -> list[str]:
    items = list(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else [value]
    if not items or not all(isinstance(item, str | os.PathLike) and os.fspath(item) for item in items):
        # A URL among them may hold a login.
        found = brief(value) if "://" not in repr(value) else f"this {type(value).__name__}"
        raise UsageError(f"data_files for {split!r} must be a path, glob or URL, or a list of them, not {found}.")
    locations = [os.fspath(item) for item in items]
    # Sets, and what Path.glob yields, come in another order on each machine.
    return locations if isinstance(value, Sequence) or hasattr(value, "__getitem__") else sorted(locations)


def _refuse_leak(
    files: Sequence[Entry], claim: tuple[str, str, str], claims: dict[object, tuple[str, str, str]]
) -> None:
    """Stop a pattern from putting one file in, say, both train and test. Naming it in both is a choice."""
    split, location, kind = claim
    if not (role := discovery.keyword_split(split)):
        return
    for entry in files:
        other_split, other_location, other_kind = claims.setdefault(entry.identity, claim)
        if (
            other_location != location
            and {kind, other_kind} != {"file"}
            and discovery.keyword_split(other_split) != role
        ):
            raise UsageError(
                f"{entry.name} would be in both {other_split} (through {redact(other_location)!r}) and {split} "
                f"(through {redact(location)!r}). Narrow the pattern, or list the files if that is meant."
            )


def _refuse_saved_dataset(location: str, names: Mapping[str, Entry]) -> None:
    # Beside its rows, such a folder may hold the results of transforms, which would pass for more rows.
    if "dataset_dict.json" in names or ("state.json" in names and "dataset_info.json" in names):
        raise UsageError(f"{redact(location)} was written by save_to_disk. Open it with load_from_disk.")
