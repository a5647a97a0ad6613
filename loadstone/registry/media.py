"""What the names of media files say about a dataset: its labels, and which metadata goes with which files."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from loadstone.builders.common.media_names import key_and_field, metadata_format
from loadstone.errors import NotFoundError, UsageError
from loadstone.plan import redact
from loadstone.registry import discovery
from loadstone.registry.listing import Entry


def folder_sources(
    splits: Mapping[str, list[Entry]], options: Mapping[str, Any]
) -> Iterator[tuple[str, list[Entry], dict[str, Any]]]:
    """Each split's files and options. `drop_metadata` ends up true wherever the files need not be read together."""
    media = {split: [e for e in entries if not metadata_format(e.name)] for split, entries in splits.items()}
    tables = {split: [e for e in entries if metadata_format(e.name)] for split, entries in splits.items()}
    if options.get("drop_metadata"):
        tables = {split: [] for split in splits}
    options = {name: value for name, value in options.items() if value is not None}
    drop_labels = options.pop("drop_labels", None)
    if drop_labels is False or (drop_labels is None and not any(tables.values())):
        labels = options.get("labels") or _labels(media, forced=drop_labels is False)
        if drop_labels is False and not labels:
            raise UsageError("drop_labels=False needs a folder for each class, and these files lie in none.")
        options |= {"labels": labels} if labels else {}
    elif options.pop("labels", None):
        raise UsageError("labels= would not be used. Pass drop_labels=False with it.")
    for split, files in media.items():
        if not files:
            raise NotFoundError(f"The split {split!r} has a metadata file, but none of the files that it describes.")
        own = {table.identity for table in tables[split]}
        sharing = [other for other in splits if other != split and own & {table.identity for table in tables[other]}]
        elsewhere = {"elsewhere": [_full_name(entry) for other in sharing for entry in media[other]]} if sharing else {}
        yield split, tables[split] + files, {**options, **elsewhere, "drop_metadata": not own}


def is_webdataset(members: Sequence[Entry]) -> bool:
    """Whether most samples among the members of a tar have several files, one of them an image or a sound."""
    head = [entry.name for entry in members[:1000] if not discovery.is_hidden(entry.name)]
    sizes = Counter(key_and_field(name)[0] for name in head)
    kinds = {discovery.format_of(name) for name in head}
    return (
        2 * sum(size > 1 for size in sizes.values()) > len(sizes) and len(kinds) > 1 and bool(kinds & discovery.MEDIA)
    )


def _full_name(entry: Entry) -> str:
    return "/".join([redact(entry.resource.location), *entry.member])


def _classes(folders: list[str]) -> list[str]:
    """Not those that hold a split, such as `train2017`. Beside `invalid`, though, `valid` is a class."""
    split_like = {folder for folder in folders if discovery.keyword_split(posixpath.basename(folder))}
    parents = set(map(posixpath.dirname, folders))
    return [folder for folder in folders if folder not in parents] if len(split_like) < len(folders) else []


def _labels(media: Mapping[str, list[Entry]], forced: bool) -> list[str]:
    """The names of the files' folders, if there are several and each split has them at one depth."""
    labels: set[str] = set()
    for entries in media.values():
        found = {posixpath.dirname(entry.name): entry for entry in entries if "/" in entry.name}
        folders = [folder for folder, entry in found.items() if not entry.member or "/" in entry.member[-1]]
        if not found:  # Files that were named one by one.
            folders = list({posixpath.dirname(entry.resource.location) for entry in entries})
            folders *= forced or len(folders) > 1
        folders = _classes(folders)
        if len({folder.count("/") for folder in folders}) > 1 and not forced:
            return []
        labels.update(map(posixpath.basename, folders))
    return sorted(labels) if forced or len(labels) > 1 else []
