"""A registry that is a folder on a web server."""

import posixpath

from loadstone import settings
from loadstone.errors import DownloadError
from loadstone.fetch.identity import is_web_page
from loadstone.fetch.pages import read_page
from loadstone.plan import Resource, redact
from loadstone.registry.document import Document
from loadstone.registry.find import SUFFIXES
from loadstone.registry.remote.rules import check_address, stays_inside


def read(base: str, stem: str) -> dict[str, bytes]:
    """A spec, its lock and its scripts, by their paths from `base`. Nothing, if the registry has no such spec."""
    check_address(base, ("https",))
    if settings.offline() and not settings.mirror():
        return {}
    base = base.rstrip("/")
    for name in (stem + suffix for suffix in SUFFIXES):
        if (spec := _get(f"{base}/{name}")) is not None:
            paths = [
                posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
                for path in _companions(Document(redact(f"{base}/{name}"), spec))
                if stays_inside(path)
            ]
            return {name: spec} | {path: content for path in paths if (content := _get(f"{base}/{path}")) is not None}
    return {}


def _companions(document: Document) -> list[str]:
    """The spec is not checked yet, since checking it runs its scripts."""
    root = document.root if isinstance(document.root, dict) else {}
    configs = root["configs"].values() if isinstance(root.get("configs"), dict) else ()
    builders = {str(body.get("builder")) for body in (root, *configs) if isinstance(body, dict)}
    return [f"{root.get('name')}.lock.json", *sorted(name for name in builders if name.endswith(".py"))]


def _get(url: str) -> bytes | None:
    try:
        content = read_page(Resource(url))
    except DownloadError as error:
        raise DownloadError(
            f"A registry in LOADSTONE_PATH cannot be read. {error} "
            "Take it out, or set LOADSTONE_OFFLINE=1 to use only what the cache has of it."
        ) from None
    if content and is_web_page(content):
        raise DownloadError(f"{redact(url)} is a web page (HTML). LOADSTONE_PATH needs the URL of the raw files.")
    return content
