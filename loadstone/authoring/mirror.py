"""Fill a folder for LOADSTONE_MIRROR with the files of a dataset."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from loadstone.builders.lookup import builder_class
from loadstone.errors import UsageError
from loadstone.fetch.fetcher import Fetcher
from loadstone.fetch.identity import Identity, algorithm_of, check_digest
from loadstone.fetch.local import digest_of
from loadstone.fetch.origins import mirror_name
from loadstone.plan import Resource, is_url, redact
from loadstone.registry.configs import Choice
from loadstone.registry.find import is_remote, names_repository
from loadstone.registry.hub.plans import configs_of, plan_repository
from loadstone.registry.hub.repository import Repository, open_repository, snapshot_url
from loadstone.registry.lock import Lock
from loadstone.registry.published import folders_of, page_reader
from loadstone.registry.remote.copies import published_files
from loadstone.registry.resolve import Request
from loadstone.registry.spec import Spec, open_spec
from loadstone.store.cache import Cache
from loadstone.store.records import replacing


class Mirrored(NamedTuple):
    """Paths from the mirror's folder, unless said otherwise."""

    copied: list[str]
    kept: list[str]
    """Already there, and right."""
    unlocked: list[str]
    """Among the above, those for which neither a lock nor the publisher has a checksum."""
    skipped: list[str]
    """Manual and local files, as the spec names them."""


class _Contents(NamedTuple):
    resources: list[Resource]
    pages: dict[str, bytes]
    """By URL, what a load reads in order to find the resources."""
    skipped: list[str]
    fetcher: Fetcher


def mirror_dataset(
    path: str,
    folder: str | os.PathLike[str],
    configs: Sequence[str] = (),
    params: Mapping[str, Any] = {},
    *,
    trust_remote_code: bool = False,
    cache_dir: str | None = None,
) -> Mirrored:
    """Copy the files of some configs, or all, of a spec or a Hub repository. Nothing is built."""
    cache, root = Cache.at(cache_dir), Path(folder).expanduser()
    if not names_repository(path):
        contents = _of_spec(open_spec(path, cache, trust_remote_code), path, configs, params, cache)
    elif params:
        raise UsageError(f"{path} is a Hub repository, which has no parameters. Name a config instead.")
    else:
        contents = _of_repository(open_repository(path, cache), configs)
    names = {resource: _name_of(resource.location) for resource in contents.resources}
    known = dict(zip(names, contents.fetcher.identify(list(names)), strict=True))
    missing = [resource for resource in names if not _holds(root / names[resource], known[resource])]
    for resource, fetched in zip(missing, contents.fetcher.fetch(missing), strict=True):
        with _writing(root / names[resource]) as draft:
            shutil.copyfile(fetched.path, draft)
            check_digest(str(root / names[resource]), fetched.identity, _identity_of(draft, fetched.identity))
    # Last, so that a mirror never lists what it lacks.
    for url, page in contents.pages.items():
        with _writing(root / _name_of(url)) as draft:
            Path(draft).write_bytes(page)
    copied = {names[resource] for resource in missing}
    unlocked = {name for resource, name in names.items() if not resource.digest}
    return Mirrored(sorted(copied), sorted({*names.values()} - copied), sorted(unlocked), sorted({*contents.skipped}))


def _of_repository(repository: Repository, configs: Sequence[str]) -> _Contents:
    plans = [plan_repository(repository, name, None, None, {}, None) for name in configs or configs_of(repository)]
    snapshot = json.dumps(repository.snapshot()).encode()
    pages = {snapshot_url(repository, revision): snapshot for revision in (repository.commit, repository.revision)}
    return _Contents([resource for plan in plans for resource in plan.resources], pages, [], repository.fetcher)


def _of_spec(spec: Spec, path: str, configs: Sequence[str], params: Mapping[str, Any], cache: Cache) -> _Contents:
    pages = {url: Path(copy).read_bytes() for url, copy in published_files(spec.path, cache).items()}
    contents, lock = _Contents([], pages, [], Fetcher(cache)), Lock.read(spec.lock_path)
    for request in _requests(spec, path, configs, params, cache):
        pages |= _listings(request)
        for entry in request.entries:
            if entry.manual is None and is_url(entry.url):
                contents.resources.extend(each.resource for each in request.locator(lock, None).inputs(entry))
            else:
                contents.skipped.append(redact(entry.url))
    return contents


def _requests(spec: Spec, path: str, configs: Sequence[str], params: Mapping[str, Any], cache: Cache) -> list[Request]:
    if configs or params:
        names: Sequence[str | None] = configs or [None]
        return [Request.of(spec, path, name, params, cache) for name in names]
    if not all(config.is_finite for config in spec.configs):
        raise UsageError(f"{path} has no fixed set of configs. Name those to mirror, with --config or --param.")
    choices = (Choice(config, config.completed(values)) for config in spec.configs for values in config.listed_values())
    return [Request.current(spec, choice, cache, refresh=False) for choice in choices]


def _listings(request: Request) -> dict[str, bytes]:
    """The publisher's lists of files, as the builder reads them. A mirror's folders stand for the index pages."""
    pages = {}
    for folder in folders_of(request.body["files"]):

        def read(path: str, folder: Any = folder) -> bytes | None:
            url = path if is_url(path) else folder.url + path
            if (page := page_reader(folder, is_remote(request.spec.path))(path)) is not None and url[-1] != "/":
                pages[url] = page
            return page

        builder_class(request.body["builder"]).list_files(request.values, read)
    return pages


def _name_of(url: str) -> str:
    if (name := mirror_name(url)) is None or name.endswith("/"):
        raise UsageError(f"{redact(url)} has no place in a mirror, whose files are named <host>/<url path>.")
    return name


def _holds(path: Path, identity: Identity | None) -> bool:
    return identity is not None and path.is_file() and _identity_of(str(path), identity).digest == identity.digest


def _identity_of(path: str, like: Identity) -> Identity:
    return Identity(digest_of(path, algorithm_of(like.digest)), os.path.getsize(path))


@contextmanager
def _writing(path: Path) -> Iterator[str]:
    """A draft, which gets its name only once it is whole."""
    try:
        with replacing(str(path)) as draft:
            yield draft
    except OSError as error:
        if error.errno is None:
            raise
        raise UsageError(f"Cannot write {path}: {error.strerror}. Make room, or choose another folder.") from None
