"""Download and hash inputs on an executor's workers, so that their bytes never pass through the driver."""

import os
import platform
from collections.abc import Iterable, Sequence
from contextlib import closing
from urllib.parse import urlsplit

from loadstone.errors import NotFoundError
from loadstone.fetch import downloads, local
from loadstone.fetch.fetcher import Fetcher, Identity, Note
from loadstone.plan import Resource, is_url, redact
from loadstone.progress import Progress
from loadstone.store.leases import hold
from loadstone.tasks import Runner


def hash_on(runner: Runner, fetcher: Fetcher, resources: Iterable[Resource]) -> None:
    """Identify the large local files that were never met before."""
    on_disk = [each for each in resources if not is_url(each.location) and not each.anonymous]
    if fetcher.can_identify_quickly(on_disk):
        return
    large = (each for each in on_disk if local.stamp_of(each.location)[0] >= local.LARGE_BYTES)
    _fetch(runner, fetcher, [each for each in large if not fetcher.can_identify_quickly([each])], "Hashing")


def download_on(runner: Runner, fetcher: Fetcher, resources: Iterable[Resource]) -> None:
    """Download these, or check the cache's copies. A web server gets no more connections than from one process."""
    from loadstone.fetch.transfer import CONNECTIONS_PER_HOST

    by_host: dict[str | None, list[Resource]] = {}
    urls = [each for each in dict.fromkeys(resources) if is_url(each.location)]
    for resource, (_, current, fetched) in zip(urls, fetcher.notes(urls), strict=True):
        if not fetched:
            known = current if resource.revalidate else fetcher.identify([resource])[0]
            only_checked = fetcher.offline or (not fetcher.force and _is_downloaded(fetcher, known))
            by_host.setdefault(None if only_checked else _web_host(resource), []).append(resource)
    for host, missing in by_host.items():
        _fetch(runner, fetcher, missing, "Downloading", CONNECTIONS_PER_HOST if host else None)


def learn(fetcher: Fetcher, resources: Sequence[Resource], notes: Sequence[Note]) -> None:
    """Take over what a worker has found out, and its lease on the downloads, which ends with it."""
    fetcher.learn(resources, notes)
    hold(fetcher.cache, (f"{downloads.SHELF}/{os.path.basename(fetched.path)}" for _, _, fetched in notes if fetched))


def check_visible(resources: Iterable[Resource]) -> None:
    """Run by a worker, for inputs that the driver has found."""
    for location in (resource.location for resource in resources):
        if not is_url(location) and not os.path.exists(location):
            raise NotFoundError(
                f"A worker on {platform.node()} cannot see {location}. Every worker needs the input files at the same "
                "paths as the driver: put them on shared storage, or give their URLs."
            )


def _web_host(resource: Resource) -> str | None:
    url = urlsplit(resource.location)
    return url.hostname if url.scheme in ("http", "https") else None


def _is_downloaded(fetcher: Fetcher, identity: Identity | None) -> bool:
    return bool(identity and os.path.exists(fetcher.cache.path(downloads.SHELF, downloads.name_of(identity.digest))))


def _fetch(runner: Runner, fetcher: Fetcher, resources: list[Resource], label: str, at_once: int | None = None) -> None:
    tasks = ((resource, fetcher.only([resource])) for resource in resources)
    results = runner.run(_fetched, tasks, lambda task: redact(task[0].location), at_once)
    with Progress(label, len(resources), " files") as progress, closing(results):
        for at, notes in results:
            learn(fetcher, [resources[at]], notes)
            progress.advance(1)


def _fetched(task: tuple[Resource, Fetcher]) -> list[Note]:
    resource, fetcher = task
    check_visible([resource])
    fetcher.fetch([resource])
    return fetcher.notes([resource])
