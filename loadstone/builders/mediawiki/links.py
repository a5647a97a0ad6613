"""Replace the links in wikitext by what a reader sees of them."""

import re
from collections.abc import Mapping

MEDIA, FILE, CATEGORY = -2, 6, 14
MAX_NESTING = 4

# Most links have no namespace and hold no other, so they need no call of a function.
_PLAIN = re.compile(r"\[\[(?:[^\[\]|:\n]*+\|([^\[\]]++)|([^\[\]|:\n]*+)\|?)\]\]")
_EXTERNAL = re.compile(r"\[(?i:(?:[a-z]{3,6}:)?//|mailto:|news:)[^\s\[\]]*+ *+([^\[\]\n]*+)\]")
_INNERMOST = re.compile(r"\[\[(?!\[)((?:[^\[\]]++|\[[^\[\]]*+\](?=\]\]|[^\]])|\[(?!\[)|\](?!\]))*+)\]\]")
# A wiki may have more names for its files than its dump tells, such as `Bild`.
_MEDIA_NAME = re.compile(r"(?i)\.(?:djvu|flac|gif|jpe?g|mid|mp3|og[agv]|pdf|png|stl|svg|tiff?|wav|web[mp]|xcf)$")
_LANGUAGE = re.compile(r"(?!(?:doi|hdl|mw|rfc|voy|wmf|wp)$)[a-z]{2,3}(?:-[a-z]++)*+|simple")


class Links:
    def __init__(self, namespaces: Mapping[int, str]) -> None:
        """`namespaces` has a wiki's own names. The English ones work on every wiki."""
        self._namespaces = {"media": MEDIA, "file": FILE, "image": FILE, "category": CATEGORY}
        self._namespaces |= {_folded(name): key for key, name in namespaces.items() if name}

    def visible(self, text: str) -> str:
        for pattern in _PLAIN, _EXTERNAL:
            text = "".join(filter(None, pattern.split(text)))
        for _ in range(MAX_NESTING):
            if "[[" in text:
                text = _INNERMOST.sub(self._label, text)
        text = text.replace("[[", "").replace("]]", "")
        return "".join(_EXTERNAL.split(text))

    def _label(self, link: re.Match[str]) -> str:
        target, _, label = link[1].partition("|")
        prefix, colon, name = (piece.strip() for piece in target.partition(":"))
        if colon and prefix:
            namespace = self._namespaces.get(_folded(prefix))
            if namespace == CATEGORY:
                return _on_its_own_line(name, link)
            if namespace in (MEDIA, FILE) or _MEDIA_NAME.search(name):
                return ""
            if namespace is None and _LANGUAGE.fullmatch(prefix):
                return ""
        return label or target.strip().removeprefix(":")


def _on_its_own_line(text: str, link: re.Match[str]) -> str:
    before, after = link.string[link.start() - 1], link.string[link.end() : link.end() + 1]
    return "\n" * (before != "\n") + text + "\n" * (after not in "\n[")


def _folded(name: str) -> str:
    return name.replace("_", " ").casefold()
