"""Read a publisher's index or list of files, afresh, telling one that does not exist from one that cannot be had."""

import os
from contextlib import closing

from loadstone.errors import DownloadError, LimitError
from loadstone.fetch.origins import AbsentError, Origin, origins_of
from loadstone.fetch.remote import Remote
from loadstone.fetch.streams import BLOCK_BYTES
from loadstone.fetch.transfer import failure
from loadstone.plan import Resource

MAX_BYTES = 64 << 20


def read_page(resource: Resource) -> bytes | None:
    origins, errors = origins_of(resource, {}), []
    for origin in origins:
        try:
            return _index_of(origin.location) if os.path.isdir(origin.location) else _whole(origin)
        except DownloadError as error:
            errors.append(error)
    # A mirror may lack what its publisher has, so its word counts only where no other is asked.
    decisive = [error for origin, error in zip(origins, errors, strict=True) if not origin.is_mirror] or errors
    if decisive and all(isinstance(error, AbsentError) for error in decisive):
        return None
    raise failure(resource, errors)


def _whole(origin: Origin) -> bytes:
    page = bytearray()
    with closing(Remote(origin, checked=False, lazy=False)) as remote:
        while block := remote.read_at(len(page), BLOCK_BYTES):
            page += block
            if len(page) > MAX_BYTES:
                raise LimitError(f"{origin.name} is over {MAX_BYTES >> 20} MiB, the limit for a list of files.")
    return bytes(page)


def _index_of(folder: str) -> bytes:
    """A folder of a mirror on disk, as a web server would show it."""
    with os.scandir(folder) as entries:
        return b"\n".join(b'<a href="%s%s"></a>' % (os.fsencode(each.name), b"/" * each.is_dir()) for each in entries)
