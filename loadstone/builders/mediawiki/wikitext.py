"""From wikitext to plain text, in passes that each take linear time, whatever the markup.

The passes go in MediaWiki's own order. No pattern scans past a place at which it could start again.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5

from loadstone.builders.mediawiki.links import Links

GAP = "\x01"
"""Stands where something was removed, until the punctuation around it is mended. XML cannot hold this character."""

_BLOCKS = {"pre", "source", "syntaxhighlight"}
_HIDDEN = (
    "categorytree|ce|charinsert|chem|gallery|graph|hiero|imagemap|includeonly|indicator|inputbox|mapframe|maplink|"
    "math|phonos|ref|references|score|section|templatedata|templatestyles|timeline"
)
_BREAKING = "blockquote|br|center|dd|div|dl|dt|h[1-6]|hr|li|ol|p|poem|ul"
_INLINE = (
    "abbr|b|bdi|bdo|big|caption|cite|code|data|del|dfn|em|font|i|ins|kbd|langconvert|mark|noinclude|onlyinclude|q|"
    "rb|rp|rt|rtc|ruby|s|samp|small|span|strike|strong|sub|sup|tbody|td|tfoot|th|thead|time|tr|tt|u|var|wbr"
)
_OPAQUE = "|".join([_HIDDEN, "nowiki", *sorted(_BLOCKS)])
_ATTRIBUTES = r"(?=[\s/>])[^<>]*+>"

_OPAQUE_START = re.compile(rf"<(?:!--|(?ai:({_OPAQUE})){_ATTRIBUTES})")
_OPAQUE_ENDS = {name: re.compile(rf"</(?ai:{name})\s*+>") for name in _OPAQUE.split("|")}
_LITERAL = {ord(mark): f"&#{ord(mark)};" for mark in "!#&'*-:;<=>[]_{|}"}
_LITERAL_CODE = _LITERAL | {ord(space): f"&#{ord(space)};" for space in " \t\n"}

# Each matches both ends of a construct that nests. Its group matches in the opening one.
_TEMPLATE = re.compile(r"\{\{()(?:\{(?!\{))?|\}\}(?:\}(?!\}))?")
_TABLE = re.compile(rf"\n[ \t:{GAP}]*+(?:\{{\|()[^\n]*+|\|\}})")
_HTML_TABLE = re.compile(rf"<(?:/|())(?i:table){_ATTRIBUTES}")
# A template may have opened or closed the table that these belong to.
_STRAY_ROWS = re.compile(rf"\n(?:[ \t{GAP}]*+(?:\||!(?=[ !]|[^\n|]*+\|))[^\n]*+\n)++")

_POWER = re.compile(r"<sup>([-−+]?[0-9]++)</sup>")
_RAISED = str.maketrans("0123456789-−+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁺")
_TAG = re.compile(rf"</?(?i:({_BREAKING})|{_INLINE}|{_OPAQUE}){_ATTRIBUTES}")
_SWITCH = re.compile(r"__([^\W\d_]++(?:_[^\W\d_]++){0,4})__")
_VARIANTS = re.compile(r"-\{(?:([A-Za-z])\|)?([^{}]*+)\}-")
_FIRST_VARIANT = re.compile(r"\s*+[a-z]{2,3}(?:-[a-zA-Z]++)?\s*+:([^;]*+)")
_QUOTES = re.compile(r"(''+)")
_SPACES = re.compile(r"  +")
_BLANK_LINES = re.compile(r"\n\n\n+")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")

_FILLER = rf"[ ,;:，；、{GAP}]*+"
_MENDS = [
    (re.compile(rf"^ *+{GAP}[ {GAP}]*+[,.;:–—] "), ""),
    (re.compile(rf"[(（] *+{GAP}{_FILLER}[)）]"), GAP),
    (re.compile(rf"([(（]) *+{GAP}{_FILLER}"), r"\1"),
    (re.compile(rf"[,;] {GAP}[ {GAP}]*+(?=[,;)])"), ""),
    (re.compile(rf" {GAP}++(?=[,.;:)](?!\w))"), ""),
]


def plain_text(wikitext: str, links: Links) -> str:
    text = "".join(_without_opaque(f"\n{wikitext}\n"))
    text = _without_nested(text, _TEMPLATE, GAP)
    text = _without_nested(_without_nested(text, _TABLE, "\n"), _HTML_TABLE, "\n")
    text = _POWER.sub(lambda power: power[1].translate(_RAISED), text)
    text = _TAG.sub(lambda tag: "\n" if tag[1] else GAP, text)
    text = _STRAY_ROWS.sub("\n", links.visible(text))
    text = _SWITCH.sub(lambda word: "" if word[1] == word[1].upper() else word[0], text)
    if "}-" in text:
        text = _VARIANTS.sub(_first_variant, text)
    text = _BLANK_LINES.sub("\n\n", "\n".join(_lines(text)))
    return _ENTITY.sub(_character, text).strip()


def _without_opaque(text: str) -> Iterator[str]:
    """Deal with comments, and with the tags inside which nothing is markup."""
    position, unclosed = 0, set()
    while start := _OPAQUE_START.search(text, position):
        yield text[position : start.start()]
        position, name = start.end(), (start[1] or "").lower()
        if not name:
            if (position := text.find("-->", position) + 3) == 2:
                return
            if text[start.start() - 1] == "\n" == text[position : position + 1]:
                position += 1
        elif start[0].endswith("/>") or name in unclosed:
            yield GAP
        elif end := _OPAQUE_ENDS[name].search(text, position):
            yield _shown(name, text[position : end.start()])
            position = end.end()
        else:
            unclosed.add(name)
    yield text[position:]


def _shown(tag: str, content: str) -> str:
    """What shows of a tag, with its marks as entities, which only the last pass reads."""
    if tag in ("nowiki", "pre"):
        content = _ENTITY.sub(_character, content)
    if tag in _BLOCKS:
        return content.strip("\n").translate(_LITERAL_CODE)
    return content.translate(_LITERAL) if tag == "nowiki" else GAP


def _without_nested(text: str, ends: re.Pattern[str], gap: str) -> str:
    """Put `gap` in the place of each pair of ends and all between them, and of each end that has no partner."""
    kept: list[str] = []
    opened: list[int] = []
    position = 0
    for end in ends.finditer(text):
        kept.append(text[position : end.start()])
        position = end.end()
        if end.lastindex:
            opened.append(len(kept))
        elif opened:
            del kept[opened.pop() :]
    return gap.join([*kept, text[position:]])


def _first_variant(markup: re.Match[str]) -> str:
    """Wikis with several scripts write `-{zh-hans:one;zh-hant:other}-`. Some flags make that a rule, not text."""
    first = _FIRST_VARIANT.match(markup[2])
    return "" if markup[1] in ("H", "T") else first[1] if first else markup[2]


def _lines(text: str) -> Iterator[str]:
    """Lines without the marks of headings, lists and emphasis. A blank one comes before each heading."""
    for line in text.split("\n"):
        bare = line.strip(f" \t{GAP}")
        if not bare or bare.startswith("----"):
            yield _tidy(bare.lstrip("-"))
        elif bare[0] == "=" == bare[-1]:
            yield "\n" + _tidy(bare.strip("="))
        elif line := _tidy(bare.lstrip("*#:; ") if bare[0] in "*#:;" else line):
            yield line


def _tidy(line: str) -> str:
    if "''" in line:
        line = _without_emphasis(line)
    if GAP in line:
        for pattern, replacement in _MENDS:
            line = pattern.sub(replacement, line)
        line = line.replace(GAP, "")
        if not line.strip(" ,.;:"):
            return ""
    return (_SPACES.sub(" ", line) if "  " in line else line).strip()


def _without_emphasis(line: str) -> str:
    pieces = _QUOTES.split(line)
    runs = list(map(len, pieces[1::2]))
    pieces[1::2] = ["'" * (run == 4 or max(run - 5, 0)) for run in runs]
    # Where neither bold nor italics is closed, one mark of bold is an apostrophe and italics: ''Iliad'''s.
    if 3 in runs and sum(run > 2 for run in runs) % 2 and sum(run not in (3, 4) for run in runs) % 2:
        bold = [2 * at + 1 for at, run in enumerate(runs) if run == 3]
        inside_words = (at for at in bold if pieces[at - 1][-1:].strip() and pieces[at + 1][:1].isalpha())
        pieces[next(inside_words, bold[0])] = "'"
    return "".join(pieces)


def _character(entity: re.Match[str]) -> str:
    name = entity[0][1:]
    return html.unescape(entity[0]) if name[0] == "#" else html5.get(name, entity[0])
