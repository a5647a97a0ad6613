"""From the locations that an author names to a spec's builder and files."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any, NamedTuple

from loadstone.authoring.new.sniffing import format_by_content, holds_files
from loadstone.builders.common.media_names import metadata_format
from loadstone.errors import DataError, NotFoundError, UsageError, some
from loadstone.fetch.fetcher import Fetcher
from loadstone.plan import Input, is_url
from loadstone.registry import discovery
from loadstone.registry.files import NESTING, matches
from loadstone.registry.listing import Entry, list_files
from loadstone.registry.media import is_webdataset
from loadstone.registry.packed import common_start, inputs_of, members_of

IN_ORDER = ("parallel_text", "idx")
"""The builders that tell their files apart by position."""
MOST_LISTED = 3
"""More local files than this are written as a glob, where one matches them exactly."""

_SIDE = re.compile(r"(.+)\.([a-z]{2}(?:[-_][A-Z]{2})?|src|tgt|trg|source|target)(\.txt)?")
_SYNONYMS = re.compile(r"(?<![a-z])(?:(?P<dev>devel(?:opment)?|testa)|(?P<test>t10k|testb))(?![a-z])", re.IGNORECASE)
_NOT_LANGUAGES = {"db", "js", "md", "pq", "py", "rb", "sh"}


class Sources(NamedTuple):
    builder: str
    splits: dict[str, list[Entry]]
    languages: list[str]
    """For parallel text, the order of each group of files."""
    left_out: list[str]


def find_sources(
    locations: Mapping[str | None, Sequence[str]],
    builder: str | None,
    options: Mapping[str, Any],
    member: str | None,
    fetcher: Fetcher,
) -> Sources:
    """`locations` has a list for each split. Those under None are sorted into splits by their names."""
    listed = {split: _entries(given, fetcher) for split, given in locations.items()}
    opened = {split: [_opened(entry, builder, fetcher) for entry in entries] for split, entries in listed.items()}
    if member is not None and not any(files[0].member for found in opened.values() for files in found if files):
        raise UsageError("--member chooses among the files of an archive, and there is no archive here.")
    first = next(iter(opened.values()))[0]
    if not builder and first and first[0].member and _is_tar(first[0]) and is_webdataset(first):
        return find_sources(locations, "webdataset", options, member, fetcher)
    files = {split: _wanted([file for found in groups for file in found], member) for split, groups in opened.items()}
    every = [file for found in files.values() for file in found]
    languages = _languages(every) if builder in (None, "parallel_text") else []
    builder = "parallel_text" if languages else builder or _format(every, fetcher)
    if isinstance(sides := options.get("languages") or options.get("columns"), list):
        # The author's order holds: that of these names, or else that of the files.
        languages = sides if sorted(map(str, sides)) == languages else []
    splits: dict[str, list[Entry]] = {}
    for split, found in files.items():
        for name, chosen in _by_split(split, found, builder, languages, fetcher).items():
            splits.setdefault(name, []).extend(chosen)
    used = {entry.identity for entries in splits.values() for entry in entries}
    return Sources(builder, splits, languages, [entry.name for entry in every if entry.identity not in used])


def written_files(entries: Sequence[Entry], folder: str, in_order: bool) -> Any:
    """A source as a spec in `folder` has it. `in_order` gives each file its own place, with no patterns."""
    inputs = [Input(each.resource, each.member) for each in entries] if in_order else list(inputs_of(entries))
    files: list[Any] = []
    for resource, run in groupby(inputs, lambda item: item.resource):
        url = resource.location if is_url(resource.location) else _relative(resource.location, folder)
        members = [NESTING.join(item.members) for item in run if item.members]
        files.append({"url": url, "member": members if members[1:] else members[0]} if members else url)
    if not in_order and len(files) > MOST_LISTED and all(isinstance(url, str) and not is_url(url) for url in files):
        files = list(_globbed(files, folder))
    return files if files[1:] else files[0]


def _entries(locations: Sequence[str], fetcher: Fetcher) -> list[Entry]:
    """Each file once. One that was named has the folders that tell it from the others in its name."""
    listings = {location: list_files(location, fetcher) for location in locations}
    paths = [listing.entries[0].resource.location.partition("?")[0] for listing in listings.values()]
    common = len(_common_folder(paths))
    entries: dict[object, Entry] = {}
    for listing in listings.values():
        for entry in listing.entries:
            above = os.path.dirname(entry.resource.location.partition("?")[0]).removesuffix(os.path.dirname(entry.name))
            name = f"{above[common:].rstrip('/')}/{entry.name}".lstrip("/") if len(listings) > 1 else entry.name
            entries.setdefault(entry.identity, entry._replace(name=name))
    return list(entries.values())


def _common_folder(paths: list[str]) -> str:
    start = common_start(paths)
    return start[: start.rfind("/") + 1]


def _opened(entry: Entry, builder: str | None, fetcher: Fetcher) -> list[Entry]:
    """An archive's members, or else the file itself. A download link may not say that it is an archive."""
    if builder in ("webdataset", "xlsx") or discovery.format_of(entry.name):
        return [entry]
    return members_of(entry, fetcher) if discovery.is_archive(entry.name) or holds_files(entry, fetcher) else [entry]


def _is_tar(member: Entry) -> bool:
    return discovery.is_tar(member.resource.location.partition("?")[0])


def _wanted(files: list[Entry], member: str | None) -> list[Entry]:
    kept = [
        file
        for file in files
        if not (discovery.is_hidden(file.name) or discovery.is_paperwork(file.name)) or len(files) == 1
        if member is None or not file.member or fnmatchcase("/".join(file.member), member)
    ]
    if not kept:
        wanted = "data files" if member is None else f"members that match {member!r}"
        raise NotFoundError(f"There are no {wanted} among {some(file.name for file in files) or 'none'}.")
    return kept


def _side(entry: Entry) -> tuple[str, str] | None:
    """`train` and `de`, for `train.de.gz`."""
    match = _SIDE.fullmatch(discovery.plain_name(entry.name))
    return (match[1], match[2]) if match and match[2] not in _NOT_LANGUAGES else None


def _languages(files: Sequence[Entry]) -> list[str]:
    """The languages in which each text comes, if the files are mostly the sides of translations."""
    texts: dict[str, set[str]] = {}
    for stem, language in filter(None, map(_side, files)):
        texts.setdefault(stem, set()).add(language)
    groups = {tuple(sorted(languages)) for languages in texts.values() if len(languages) > 1}
    if 2 * sum(len(languages) for languages in texts.values() if len(languages) > 1) < len(files):
        return []
    if len(groups) > 1:
        pairs = some("-".join(group) for group in sorted(groups))
        raise UsageError(f"There are translations in {pairs}. Choose one: name its files, or give --member GLOB.")
    return list(*groups)


def _format(files: Sequence[Entry], fetcher: Fetcher) -> str:
    by_name = discovery.choose(file.name for file in files).format
    if by_name not in (None, "text"):
        return str(by_name)
    # What has no telling extension is judged by its largest file, as the others may only describe that.
    vague = [file for file in files if discovery.format_of(file.name) == by_name] or list(files)
    return format_by_content(max(vague, key=lambda file: file.size or 0), fetcher)


def _by_split(
    split: str | None, files: list[Entry], builder: str, languages: list[str], fetcher: Fetcher
) -> dict[str, list[Entry]]:
    by_name = {file.name: file for file in files}
    if languages:
        sides = {side: file for file in files if (side := _side(file))}
        stems = {stem: 0 for stem, _ in sides if all((stem, language) in sides for language in languages)}
        groups = {stem: [sides[stem, language] for language in languages] for stem in stems}
        return {
            name: [file for stem in chosen for file in groups[stem]]
            for name, chosen in _named(split, list(groups)).items()
        }
    if builder in discovery.MEDIA and split is None:
        chosen = discovery.discover(by_name, builder).splits
    elif builder in IN_ORDER:
        chosen = _named(split, list(by_name))
    else:
        names = discovery.choose(by_name, builder).splits.get("train", [])
        others = sorted(by_name.keys() - names)
        chosen = _named(split, names + [name for name in others if _is_in_disguise(by_name[name], builder, fetcher)])
    if not any(chosen.values()):
        raise NotFoundError(f"There are no {builder} files among {some(by_name)}.")
    return {name: [by_name[path] for path in paths] for name, paths in chosen.items()}


def _is_in_disguise(file: Entry, builder: str, fetcher: Fetcher) -> bool:
    """Whether a split's file is in the format under another extension, as `test.annotated` beside `dev.conll`."""
    if discovery.format_of(file.name) or not discovery.keyword_split(os.path.basename(file.name)) or builder == "text":
        return False
    with suppress(DataError):
        return format_by_content(file, fetcher) == builder
    return False


def _named(split: str | None, names: list[str]) -> dict[str, list[str]]:
    """Each name under its split. Beside a `train`, those that tell none are left out: they may hold all the rows."""
    if split is not None:
        return {split: names}
    spelt = {name: _SYNONYMS.sub(lambda word: word.lastgroup or "", name) for name in names}
    # A folder that they share, such as `test_sets`, counts only where nothing below it names a split.
    shared = len(_common_folder(list(spelt.values()))) if names else 0
    if not any(discovery.keyword_split(step) for path in spelt.values() for step in path[shared:].split("/")):
        shared = 0
    # Discovery sorts distinct files of one format, and these are known to be.
    paths = [f"{spelt[name][shared:]}.{at}.jsonl" for at, name in enumerate(names)]
    places = {path: at for at, path in enumerate(paths)}
    splits = discovery.discover(paths).splits
    found = {split: [names[at] for at in sorted(map(places.__getitem__, chosen))] for split, chosen in splits.items()}
    unnamed = set(names).difference(*found.values())
    if "train" not in found and (rest := [name for name in names if name in unnamed and not _is_mixed(name)]):
        found = {"train": rest, **found}
    return found


def _is_mixed(name: str) -> bool:
    return re.search("all|full|test", os.path.basename(name), re.IGNORECASE) is not None


def _relative(path: str, folder: str) -> str:
    relative = os.path.relpath(path, folder).replace(os.sep, "/")
    # A path that shares only the root with the spec's is easier to read whole.
    if os.path.dirname(shared := os.path.commonpath([path, folder])) == shared:
        return path
    return f"./{relative}" if relative.startswith("~") else relative


def _globbed(paths: list[str], folder: str) -> Iterator[str]:
    """A glob for each extension, where it matches the same files in the same order."""
    tables = [path for path in paths if metadata_format(path)]
    yield from tables
    by_extension: dict[str, list[str]] = {}
    for path in paths:
        if not metadata_format(path):
            by_extension.setdefault(os.path.splitext(path)[1], []).append(path)
    for extension, group in by_extension.items():
        start, above = common_start(group), _common_folder(group)
        globs = (f"{above}*{extension}", f"{start}*{extension}", f"{above}**/*{extension}")
        yield from next(([glob] for glob in globs if group[1:] and list(matches(folder, glob)) == group), group)
