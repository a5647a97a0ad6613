"""The files that a builder finds in its publisher's own lists. What it found holds until a refresh."""

from collections.abc import Iterator, Mapping
from typing import Any

from loadstone.builders.base import Listed, ReadPage
from loadstone.builders.lookup import builder_class, builder_identity
from loadstone.errors import DataError
from loadstone.plan import Resource, is_url, redact
from loadstone.registry.files import Entry, written_entries
from loadstone.store.cache import Cache
from loadstone.store.records import key_of


def folders_of(files: Mapping[str, Any]) -> Iterator[Entry]:
    entries = (entry for source in files.values() for entry in written_entries(source))
    return (entry for entry in entries if is_url(entry.url) and entry.url.endswith("/") and entry.manual is None)


def page_reader(folder: Entry | None, anonymous: bool) -> ReadPage:
    def read(path: str) -> bytes | None:
        from loadstone.fetch.pages import read_page

        entry = Entry(path, [], [], None) if folder is None or is_url(path) else _inside(folder, path)
        return read_page(Resource(entry.url, tuple(entry.mirrors), anonymous=anonymous))

    return read


def published(
    folder: Entry, builder: str, params: Mapping[str, str], cache: Cache, refresh: bool, anonymous: bool
) -> list[Entry]:
    """The entries that stand for `folder`. The list is kept, so that a release loads after its publisher removed it."""
    # An upgrade must not lose a list that can no longer be had, so only a script's text counts.
    key = key_of(folder.url, builder_identity(builder)[0], params)
    files = None if refresh else cache.read("published", key)
    if files is None:
        if (files := builder_class(builder).list_files(params, page_reader(folder, anonymous))) is None:
            return [folder]
        if not files or any(".." in file[0].split("/") for file in files):
            raise DataError(f"The builder {builder} must list some files, all inside {redact(folder.url)}.")
        cache.remember("published", key, files)
    return [_inside(folder, file[0])._replace(listed=Listed(*file)) for file in files]


def _inside(folder: Entry, path: str) -> Entry:
    return folder._replace(url=folder.url + path, mirrors=[f"{url.rstrip('/')}/{path}" for url in folder.mirrors])
