"""Write a spec's lock, from its files as their publisher serves them now."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from loadstone.errors import ChecksumError, SpecError
from loadstone.fetch.fetcher import Fetched, Fetcher
from loadstone.fetch.local import digest_of
from loadstone.plan import Plan, Resource, is_url, redact
from loadstone.prepare.build import prepare
from loadstone.registry.configs import Choice
from loadstone.registry.find import is_remote
from loadstone.registry.lock import EVERY_CONFIG, Lock, Rows, total
from loadstone.registry.resolve import Request
from loadstone.registry.spec import Spec, open_spec
from loadstone.store.cache import Cache
from loadstone.store.records import replacing


class _AsServed(Lock):
    """No lock. A locked file would come from the cache, whatever its publisher has put in its place."""

    def pinned(self, key: str, resource: Resource) -> Resource:
        return resource._replace(revalidate=is_url(resource.location))


def lock_spec(
    path: str,
    configs: Sequence[str] = (),
    params: Mapping[str, Any] = {},
    *,
    data_dir: str | None = None,
    cache_dir: str | None = None,
) -> Lock:
    """Lock some configs of a spec, or all. The entries of the others stay as they are."""
    cache = Cache.at(cache_dir)
    spec = open_spec(path, cache)
    if is_remote(spec.path):
        raise SpecError(f"{path} comes from a remote registry, which keeps its lock. Lock the spec in its source.")
    old = Lock.read(spec.lock_path)
    old.check()
    requests, fetcher = requests_of(spec, path, configs, params, cache), Fetcher(cache, force=True)
    found = Lock(spec.lock_path, spec.version, {}, {})
    for plan, keys in plans_of(requests, data_dir):
        measure(found, plan, keys, fetcher)
    # With an open date, the lock may hold other dates, which no listing of the configs has.
    whole = not (configs or params) and all(config.is_finite for config in spec.configs)
    if old.version == spec.version and (changes := list(differences(old, found, whole))):
        raise ChecksumError(
            f"The data is not what version {spec.version} locked: {'; '.join(changes[:5])}"
            f"{f'; and {len(changes) - 5} more' * (len(changes) > 5)}. "
            f"If that is intended, raise the version in {spec.path} and lock again."
        )
    lock = _condensed(spec, found) if whole else _merged(old, found)
    _write(lock)
    return lock


def requests_of(
    spec: Spec, path: str, configs: Sequence[str], params: Mapping[str, Any], cache: Cache
) -> list[Request]:
    """The configs that are named, or else all, as their publisher lists them now."""
    if configs or params:
        names: Sequence[str | None] = configs or [None]
        return [Request.of(spec, path, name, params, cache, refresh=True) for name in names]
    choices = [Choice(config, config.completed(values)) for config in spec.configs for values in config.listed_values()]
    return [Request.current(spec, choice, cache, refresh=True) for choice in choices]


def plans_of(requests: list[Request], data_dir: str | None) -> Iterator[tuple[Plan, dict[str, str]]]:
    """Each request's plan, and the key in a lock of each of its files' locations."""
    some_manual = any(request.has_manual_files for request in requests)
    for request in requests:
        lock = _AsServed(request.spec.lock_path, None, {}, {})
        locator = request.locator(lock, None if some_manual and not request.has_manual_files else data_dir)
        yield request.plan(lock, locator), locator.keys


def measure(found: Lock, plan: Plan, keys: Mapping[str, str], fetcher: Fetcher) -> None:
    """Fetch and build a plan, and enter its files and rows in `found`."""
    parts = [part for source in plan.sources.values() for part in source.parts]
    resources = list(dict.fromkeys(item.resource for part in parts for item in part.inputs))
    for resource, fetched in zip(resources, fetcher.fetch(resources), strict=True):
        if (key := keys[resource.location]) not in found.files:
            found.files[key] = {"sha256": _sha256(fetched), "size": os.path.getsize(fetched.path)}
    rows: dict[str, Rows] = {}
    for name, prepared in prepare(plan, list(plan.sources), fetcher).items():
        rows[name] = list(prepared.part_rows) if len(plan.sources[name].parts) > 1 else prepared.rows
    found.rows[str(plan.info.config_name)] = rows
    fetcher.check_unchanged(resources)


def _sha256(fetched: Fetched) -> str:
    digest = fetched.identity.digest
    return (digest if digest.startswith("sha256:") else digest_of(fetched.path, "sha256")).removeprefix("sha256:")


def differences(old: Lock, found: Lock, whole: bool) -> Iterator[str]:
    digests = {entry["sha256"] for entry in found.files.values()}
    for key, entry in old.files.items():
        if key in found.files and entry["sha256"] != found.files[key]["sha256"]:
            yield f"{redact(key)} had sha256 {entry['sha256']} and now has {found.files[key]['sha256']}"
        elif whole and entry["sha256"] not in digests:
            # The same bytes at a new address are no change.
            yield f"{redact(key)} is no longer among the files"
    for config, sources in found.rows.items():
        for source, rows in sources.items():
            if (before := old.rows_of(config, source)) is not None and total(before) != total(rows):
                yield f"{source} of {config} had {total(before):,} rows and now has {total(rows):,}"


def _merged(old: Lock, found: Lock) -> Lock:
    rows = old.rows | found.rows
    usual = rows.get(EVERY_CONFIG)
    rows = {config: counts for config, counts in rows.items() if config == EVERY_CONFIG or counts != usual}
    return found._replace(files=old.files | found.files, rows=rows)


def _condensed(spec: Spec, found: Lock) -> Lock:
    """Where any two languages make a pair, thousands of configs have the same rows. Those are written once."""
    first, *others = found.rows.values()
    aligned = all(config.pair and "languages" in config.pair.declared for config in spec.configs)
    return found._replace(rows={EVERY_CONFIG: first}) if aligned and all(rows == first for rows in others) else found


def _write(lock: Lock) -> None:
    try:
        with replacing(lock.path) as draft, open(draft, "wb") as file:
            file.write(lock.text().encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise SpecError(f"Cannot write {lock.path}: {error.strerror}. Copy the spec to a folder of yours.") from None
