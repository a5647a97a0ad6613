"""What `_repr_html_` gives. A notebook saves it, so it is small and needs no other file."""

from base64 import b64encode
from collections.abc import Mapping
from importlib.resources import files
from xml.etree.ElementTree import Element

import pyarrow as pa

from loadstone.dataset.display.cells import Place, rows_of, type_name
from loadstone.dataset.display.elements import element, html
from loadstone.dataset.display.media import as_png, for_browser
from loadstone.dataset.views.view import View
from loadstone.errors import LoadstoneError, counted
from loadstone.features import Features, Image
from loadstone.features.media import Media

ROWS, COLUMNS, SPLITS = 10, 30, 10
MEDIA_BYTES = 2 << 20
"""For all the images and sounds of one output."""
SMALL_IMAGE_BYTES, THUMBNAIL_SIDE = 32 << 10, 160


def style() -> str:
    return files(__package__).joinpath("cells.css").read_text("utf-8")


def of_view(view: View) -> str:
    return _output(element("p", f"Dataset: {_shape(view)}"), _table(view, _Embedder()))


def of_splits(views: Mapping[str, View]) -> str:
    embed = _Embedder()
    sections: list[Element] = []
    for name, view in list(views.items())[:SPLITS]:
        heading = element("summary", element("b", str(name)), f": {_shape(view)}")
        sections.append(element("details", heading, _table(view, embed), **({} if sections else {"open": ""})))
    rest = [element("p", f"and {len(views) - SPLITS:,} more splits")] if len(views) > SPLITS else []
    return _output(element("p", "DatasetDict"), *sections, *rest)


def of_stream(features: Features | None, shards: int) -> str:
    """Without rows, since reading a stream may take long or have effects."""
    heading = f"IterableDataset: {counted(shards, 'shard')}. Its rows are read only when you iterate."
    columns = [] if features is None else [element("table", _head(features))]
    return _output(element("p", heading), *columns)


def _output(*parts: Element) -> str:
    return html(element("div", element("style", style()), *parts, kind="loadstone tex2jax_ignore mathjax_ignore"))


def _shape(view: View) -> str:
    return " × ".join(
        counted(count, noun) + f" (the first {shown} shown)" * (count > shown)
        for count, noun, shown in ((len(view), "row", ROWS), (len(view.features), "column", COLUMNS))
    )


def _head(features: Features, *corner: Element) -> Element:
    cells = [element("th", name, element("br"), element("small", type_name(each))) for name, each in features.items()]
    return element("thead", element("tr", *corner, *cells[:COLUMNS]))


def _table(view: View, embed: _Embedder) -> Element:
    view = view.project(list(view.features)[:COLUMNS])
    rows = rows_of(view.read(range(min(ROWS, len(view)))), view.features, embed)
    lines = [
        element("tr", element("th", str(number)), *(element("td", cell) for cell in row))
        for number, row in enumerate(rows)
    ]
    return element("table", _head(view.features, element("th")), element("tbody", *lines))


class _Embedder:
    def __init__(self) -> None:
        self._room = MEDIA_BYTES

    def __call__(self, place: Place, file: pa.Buffer, feature: Media) -> str | None:
        try:
            if isinstance(feature, Image) and file.size > SMALL_IMAGE_BYTES:
                data, media_type = as_png(file.to_pybytes(), THUMBNAIL_SIDE), "image/png"
            elif file.size <= self._room:
                data, media_type = for_browser(file.to_pybytes(), feature)
            else:
                return None
        except LoadstoneError:
            return None
        if len(data) > self._room:
            return None
        self._room -= len(data)
        return f"data:{media_type};base64,{b64encode(data).decode()}"
