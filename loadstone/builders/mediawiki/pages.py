"""Cut a dump into runs of pages, each of which can be parsed and cleaned alone."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple
from urllib.parse import quote
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

from loadstone.builders.common.blocks import line_blocks
from loadstone.builders.mediawiki.links import Links
from loadstone.builders.mediawiki.wikitext import plain_text
from loadstone.errors import DataError
from loadstone.fetch.file import File

PIECE_BYTES = 1 << 20
_PAGE_END, _END = b"</page>", b"</mediawiki>"
_REDIRECT = re.compile(r"(?i)\s*+#redirect[\s:]*+\[\[")


class Wiki(NamedTuple):
    """What the head of a dump tells of all its pages."""

    file_name: str
    url_prefix: str
    links: Links


class Piece(NamedTuple):
    """Whole <page> elements, and the line on which they start."""

    xml: bytes | bytearray
    line: int


def open_dump(file: File, url_prefix: str | None) -> tuple[Wiki, Iterator[Piece]]:
    pieces = _pieces(file)
    head = _parsed(file.name, next(pieces), b"", _END)
    names = {
        int(key): each.text or ""
        for each in head.iterfind("{*}siteinfo/{*}namespaces/{*}namespace")
        if re.fullmatch(r"-?[0-9]{1,9}", key := each.get("key", ""))
    }
    main_page = head.findtext("{*}siteinfo/{*}base", "")
    url_prefix = url_prefix or re.sub(r"(?<=[/=])[^/=]*+$", "", main_page)
    if not url_prefix:
        raise DataError(f"{file.name} has no <base> to tell where its articles are. Give url_prefix=.")
    return Wiki(file.name, url_prefix, Links(names)), pieces


def articles(wiki: Wiki, piece: Piece) -> list[tuple[str, str, str, str]]:
    """The id, URL, title and text of each article that has some text."""
    rows = []
    for page in _parsed(wiki.file_name, piece, b"<mediawiki>", _END).iterfind("page"):
        number, title, namespace = page.findtext("id"), page.findtext("title"), page.findtext("ns")
        if not (number and title and namespace):
            raise DataError(
                f"{wiki.file_name}: the page {title or number!r}, after line {piece.line}, lacks its <title>, <ns> "
                "or <id>. Dumps have had them since 2012, so use a newer one."
            )
        if namespace == "0" and page.find("redirect") is None:
            revisions = page.findall("revision")
            newest = max(reversed(revisions), key=lambda each: each.findtext("timestamp", ""), default=page)
            wikitext = newest.findtext("text", "")
            if not _REDIRECT.match(wikitext) and (text := plain_text(wikitext, wiki.links)):
                rows.append((number, f"{wiki.url_prefix}{quote(title)}", title, text))
    return rows


def _pieces(file: File) -> Iterator[Piece]:
    """All that comes before the first page, and then the pages."""
    blocks = (block.data for block in line_blocks(file, size=PIECE_BYTES, cut=_after_last_page))
    first = next(blocks, bytearray())
    if not re.match(rb"\s*+(?:<[?!][^<>]*+>\s*+)*+<mediawiki[\s>]", first):
        raise DataError(f"{file.name} is not a MediaWiki XML dump: it does not start with <mediawiki>.")
    end = re.search(rb"<page>|</mediawiki>|\Z", first)
    head, first = first[: end and end.start()], first[end and end.start() :]
    yield Piece(head, 1)
    line = 1 + head.count(b"\n")
    for block in chain([first], blocks):
        if not block.endswith(_PAGE_END):
            if not (block := block.rstrip()).endswith(_END):
                break
            yield Piece(block.removesuffix(_END), line)
            return
        yield Piece(block, line)
        line += block.count(b"\n")
    raise DataError(f"{file.name} is cut short: it does not end with </mediawiki>. Get a complete copy of it.")


def _after_last_page(data: bytearray, start: int) -> int:
    found = data.rfind(_PAGE_END, max(start - len(_PAGE_END), 0))
    return found + len(_PAGE_END) if found >= 0 else 0


def _parsed(name: str, piece: Piece, before: bytes, after: bytes) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(before + piece.xml + after, ElementTree.XMLParser(encoding="utf-8"))
    except ElementTree.ParseError as error:
        place = f"{name}, line {piece.line + error.position[0] - 1}"
        raise DataError(f"{place}: the XML is broken ({ErrorString(error.code)}). Get an intact copy of it.") from None
