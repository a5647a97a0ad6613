"""Images and sounds have URLs of their own, so that a page is sent without them."""

import threading

import pyarrow as pa

from loadstone.dataset.display.cells import Place
from loadstone.dataset.display.media import for_browser, native_type
from loadstone.dataset.views.view import View
from loadstone.errors import NotFoundError
from loadstone.extras import require
from loadstone.features import Image, List
from loadstone.features.media import Media

VIEWS_KEPT = 64


class Gallery:
    """The views whose rows were last shown. A URL has its view's fingerprint, so its file never changes."""

    def __init__(self) -> None:
        self._views: dict[str, View] = {}
        self._lock = threading.Lock()

    def url(self, view: View, place: Place, file: pa.Buffer, feature: Media) -> str:
        """Raises MissingExtraError if the file could not be converted for a browser."""
        if not native_type(file[:64].to_pybytes(), feature):
            require("PIL" if isinstance(feature, Image) else "soundfile", "media")
        with self._lock:
            self._views[view.fingerprint] = self._views.pop(view.fingerprint, view)
            if len(self._views) > VIEWS_KEPT:
                del self._views[next(iter(self._views))]
        return f"/media/{view.fingerprint}/{'.'.join(map(str, place))}"

    def file(self, fingerprint: str, place: str) -> tuple[bytes, str]:
        """Its bytes and media type."""
        try:
            view = self._views[fingerprint]
            row, column, *steps = map(int, place.split("."))
            name, feature = list(view.features.items())[column]
            row = range(len(view))[row]
            value = view.project([name]).read(range(row, row + 1))[0][0]
            for step in steps:
                value = value[step]
                feature = feature.feature if isinstance(feature, List) else list(dict(feature).values())[step]
            data = value["bytes"].as_py()
        except LookupError, TypeError, ValueError, OverflowError:
            data = None
        if data is None or not isinstance(feature, Media):
            raise NotFoundError("There is no such image or sound. Reload the page that showed it.")
        return for_browser(data, feature)
