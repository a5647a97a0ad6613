"""Hash the cache again, and clear out what is damaged so that the next call rebuilds it."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from loadstone.cache.holders import Holders
from loadstone.cache.items import LEFTOVER, Item, Stored, chosen
from loadstone.cache.survey import Survey, files_of, relative_path
from loadstone.errors import CacheError
from loadstone.fetch.local import digest_of
from loadstone.store.cache import Cache
from loadstone.store.records import hash_file, read_record, write_record
from loadstone.threads import ordered_map

_FILES_PER_TASK = 16


class Problem(NamedTuple):
    path: str
    fault: str
    """`missing` or `damaged`."""
    items: list[Item]
    """Those that need the file."""


class Verification(NamedTuple):
    """What `verify` found."""

    files: int
    size: int
    problems: list[Problem]


def verify(
    *names: str, kind: str | None = None, repair: bool = False, cache_dir: str | os.PathLike[str] | None = None
) -> Verification:
    """Hash every file again, or those of some items. `repair` removes what is damaged, to be made anew on next use."""
    survey = Survey(Holders(Cache.at(cache_dir)))
    things = [thing for thing in chosen(survey.things, names, kind) if thing.kind != LEFTOVER]
    data = list(dict.fromkeys(name for thing in things for name in _data_of(thing)))
    tasks = [data[at : at + _FILES_PER_TASK] for at in range(0, len(data), _FILES_PER_TASK)]
    faults = {name: fault for found in ordered_map(partial(_faults, survey), tasks) for name, fault in found.items()}
    wanted = set(map(id, things))
    faults |= {t.paths[-1]: "damaged" for t in survey.damaged if id(t) in wanted or not (names or kind)}
    users = defaultdict(list)
    for thing in survey.things:
        for name in faults.keys() & files_of(thing):
            # A prune may have removed the item meanwhile.
            if os.path.exists(survey.path(thing.paths[0 if thing.hashes else -1] if thing.paths else "")):
                users[name].append(thing)
    problems = [
        Problem(survey.path(relative_path(name)), faults[name], list(map(survey.item, affected)))
        for name, affected in users.items()
    ]
    if repair:
        with survey.cache.writing():
            _repair(survey, users)
    return Verification(len({name for thing in things for name in files_of(thing)}), survey.size_of(things), problems)


def _data_of(thing: Stored) -> list[str]:
    """The files that do not check themselves, as records do."""
    return thing.paths[:1] if thing.kind == "download" else list(thing.hashes)


def _faults(survey: Survey, names: list[str]) -> dict[str, str]:
    return {name: fault for name in names if (fault := _fault(survey, name))}


def _fault(survey: Survey, name: str) -> str | None:
    path = survey.path(relative_path(name))
    algorithm, _, digest = name.rpartition("/")[2].rpartition("-")
    try:
        return None if digest_of(path, algorithm or "xxh3").endswith(f":{digest}") else "damaged"
    except FileNotFoundError, NotADirectoryError:
        return "missing"
    except PermissionError as error:
        raise CacheError(f"Cannot verify {path}: {error.strerror}. Ask its owner to make it readable.") from None
    except OSError:
        return "damaged"


def _repair(survey: Survey, users: dict[str, list[Stored]]) -> None:
    """Leases are no bar: a job is better off with a clear error than with wrong rows."""
    for name, things in users.items():
        path = survey.path(relative_path(name))
        # Each is checked again, in case another process has just mended it.
        if name.endswith(".json"):
            if read_record(path) is None:
                _mend_record(survey, things[0], path)
        elif _fault(survey, name):
            _unlink(path)
            for thing in things:
                _forget(survey, thing, name)


def _mend_record(survey: Survey, thing: Stored, path: str) -> None:
    if thing.kind == "download" and not _fault(survey, thing.paths[0]):
        data = path.removesuffix(".json")
        write_record(path, {"url": "", "size": os.path.getsize(data), "xxh3": hash_file(data)})
    else:
        _unlink(path)


def _forget(survey: Survey, thing: Stored, name: str) -> None:
    """Remove the records that list a file. The other parts of a load stay, so that only this one is built again."""
    for path in map(survey.path, thing.paths):
        record = read_record(path) if path.endswith(".json") else None
        if not thing.hashes or (record and any(file["hash"] == name for file in record["files"])):
            _unlink(path)


def _unlink(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
