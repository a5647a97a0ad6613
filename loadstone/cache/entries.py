"""Manifests, as the items that users know: a load with its parts, or the result of a verb."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec

from loadstone.cache.items import Stored


class _About(msgspec.Struct, gc=False):
    kind: str
    name: Any = None
    config: str | None = None
    source: str | None = None
    part: int | None = None
    parts: list[tuple[int, int]] = []
    origin: str | None = None
    input: str | None = None

    @property
    def title(self) -> str:
        return str(self.name or "") + f"/{self.config}" * bool(self.config) + f":{self.source}" * bool(self.source)


class _File(msgspec.Struct, gc=False):
    hash: str
    batch_rows: list[int]


class Manifest(msgspec.Struct, gc=False):
    """As much of one as a listing needs."""

    about: _About
    files: list[_File]


decode = msgspec.json.Decoder(Manifest).decode


def grouped(manifests: Iterable[tuple[str, float, Manifest]]) -> list[Stored]:
    """From each manifest's key and mtime. A part belongs to the loads that list it, since a warm load opens no part."""
    things, loads = [], []
    parts: defaultdict[tuple[Any, ...], list[Stored]] = defaultdict(list)
    for key, used, manifest in manifests:
        about, hashes = manifest.about, tuple([file.hash for file in manifest.files])
        rows = sum([sum(file.batch_rows) for file in manifest.files])
        kind = "load" if about.kind == "source" else about.kind
        paths, origin = [f"entries/{key}.json"], about.origin or ""
        thing = Stored(key, kind, about.title, used, paths, hashes, None, origin, rows, about.input)
        if kind == "part":
            parts[thing.name, about.part, hashes].append(thing)
        else:
            things.append(thing)
        if kind == "load":
            loads.append((thing, about.parts))
    absorbed = set()
    for load, listing in loads:
        rest = iter(load.hashes)
        places = [(load.name, at, tuple(islice(rest, count))) for at, count in listing]
        _absorb(load, [part for place in places for part in parts.get(place, ())], len(places))
        absorbed.update(places)
    things += [part for place, alike in parts.items() if place not in absorbed for part in alike]
    _trace(things)
    return things


def _absorb(load: Stored, parts: list[Stored], count: int) -> None:
    if parts:
        load.used = max(load.used, *(part.used for part in parts))
        load.paths += [part.paths[0] for part in parts]
        load.origin = parts[0].origin + f" and {count - 1:,} more" * (count > 1)


def _trace(things: list[Stored]) -> None:
    """Name what each verb was given, from the hash of its first file."""
    inputs = [(thing, thing.input) for thing in things if thing.input]
    wanted = {given for _, given in inputs}
    # A map that changed nothing has the very files of its load, which is the better name.
    by_rank = sorted(things, key=lambda thing: thing.kind in ("load", "part")) if inputs else []
    owner = {digest: thing for thing in by_rank for digest in thing.hashes if digest in wanted}
    for thing, given in inputs:
        if parent := owner.get(given):
            thing.origin = parent.name if parent.kind in ("load", "part") else f"{parent.kind} {parent.id[:12]}"
        else:
            thing.origin = "a removed item" if given.isalnum() else given
