"""Dumps as files, and the text of their articles."""

import bz2
import multiprocessing
import os
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import mwparserfromhell
import pytest

from loadstone import load_dataset
from loadstone.builders.mediawiki import pages
from loadstone.builders.mediawiki.links import Links
from loadstone.builders.mediawiki.wikitext import plain_text
from loadstone.errors import DataError, WorkerError
from loadstone.prepare import build
from tests.support.wikimedia import document, multistream, page

LINKS = Links({6: "Datei", 14: "Kategorie"})

TEXTS = {
    "'''Bold''' and ''italic'' and '''''both'''''": "Bold and italic and both",
    "The ''Iliad'''s hero, l''''amour'''": "The Iliad's hero, l'amour",
    "[[a]] [[b|c]]s [[Star Trek: Voyager]] [[wikt:d|e]] [[:Kategorie:F]]": "a cs Star Trek: Voyager e Kategorie:F",
    "a[[Datei:x.jpg|mini|A [[b|c]] [http://d e]]][[image:y|z]][[Bild:w.PNG|[1]]][[Media:v]]b": "ab",
    "a\n[[Kategorie:B|key]]\n[[category:C]][[Category:D]]\n[[fr:A]]": "a\nB\nC\nD",
    "[https://a.org/?b=c|d The [[e]] [[wikt:f|f]]] [//g.org] http://h.org [sic]": "The e f http://h.org [sic]",
    "a{{b|{{c|{{{1}}}}}|d=\n{|\n|e\n|}\n}}f": "af",
    "Ada ({{IPA|x}}; 1815) wrote ({{lang|y}}), and ''{{z}}'' more {{cn}}. f()": "Ada (1815) wrote, and more. f()",
    'a<ref name="x/y">{{cite|b}}</ref><ref name=x /><REF>}}</ref >c<references/>': "ac",
    "{{As of|2015}}, it grew.\n* {{site}} – a list\n* {{cite}}.\n{{a}}.NET": "it grew.\na list\n.NET",
    "a<!-- {{ <ref> -->b\n<!-- c -->\nd<!-- never closed": "ab\nd",
    "a\n{| class=x\n|b\n{|\n|c\n|}\n|d\n|}\ne<table><tr><td>f</td></tr></table>": "a\n\ne",
    "a\n{{start}}\n|-\n! b\n| c\n|}\nd\n{| x\n|-\n|e\n{{end}}\n!Kung people": "a\n\nd\n\n!Kung people",
    "{{Infobox\n| never = closed\nText ]] here}": "Infobox\nText here}",
    "a\n== B ==\nc\n===''D''=== {{anchor|d}}\n* e\n*{{f}}\n#: g\n----\n__TOC__": "a\n\nB\nc\n\nD\ne\ng",
    "<nowiki>{{a}} ''[[b]]'' &amp;lt;</nowiki> &amp;amp; &#65;&#x42; &c &no;": "{{a}} ''[[b]]'' &lt; &amp; AB &c &no;",
    "a\n<syntaxhighlight lang=c>\nif (b[[0]])\n    *c = &amp;\n</syntaxhighlight>": "a\nif (b[[0]])\n    *c = &amp;",
    "10<sup>-3</sup> H<sub>2</sub>O<br/>a <b c>d</b> x < y > z <unknown>": "10⁻³ H2O\na d x < y > z <unknown>",
    "a<math>\\frac{{b}}{c}</math><gallery>\nd.jpg|e\n</gallery> __init__": "a __init__",
    "-{zh-hans:计算机;zh-hant:電腦}-和-{乾}--{H|zh-cn:a;zh-tw:b}-": "计算机和乾",
}


@pytest.mark.parametrize("wikitext", TEXTS)
def test_plain_text(wikitext):
    assert plain_text(wikitext, LINKS) == TEXTS[wikitext]


MARKS = [
    *"{}[]|<>'=*:;!-_&#(), \n\ta/é",
    *("{{", "}}", "{{x}}", "[[", "]]", "\n{|", "\n|}", "\n|", "\n!", "''", "'''", "<!--", "-->", "-{", "}-", "__"),
    *("<ref>", "</ref>", "<ref ", "</ref", "<ref/>", "<nowiki>", "</nowiki>", "<pre>", "</pre>", "<table>", "<sup>1"),
    *("[http://a", "[[Datei:", "[[Category:", "[[de", "&#", "&#xD800;", "&#0;", "9", "<ſource>", "<İ>", "<b ", "<br>"),
]


def test_no_markup_makes_it_fail():
    rng = random.Random(6)
    for _ in range(4000):
        wikitext = "".join(rng.choices(MARKS, k=rng.randrange(40)))
        text = plain_text(wikitext, LINKS)
        assert b"\x01" not in text.encode(), wikitext
        assert len(text) <= len(wikitext), wikitext


def test_no_markup_makes_it_run_away():
    """Each of these takes some milliseconds. In quadratic time it would take tens of seconds."""
    rng = random.Random(7)
    for unit in [*MARKS, *("".join(rng.choices(MARKS, k=rng.randint(2, 4))) for _ in range(60))]:
        start, end = rng.choices(MARKS, k=2)
        before = time.thread_time()
        plain_text(start + unit * (60_000 // len(unit)) + end, LINKS)
        assert time.thread_time() - before < 1.5, (start, unit, end)


def load(path, **options):
    return load_dataset("mediawiki", data_files=str(path), split="train", **options)


RESIDUE = re.compile(
    r"(?m)\{\{|\}\}|\[\[|\]\]|\{\||\|\}|\|-|\|\||</?[a-z]+[ />]|<!--|''|&#?\w+;|==|__[A-Z]+__|^[*#|!]|\[http"
    r"|thumb\||\dpx|(File|Image|Category|Файл|Картинка|Категория):|(style|class|name|title|url) ?=|\( *[,;)]"
)


@pytest.mark.parametrize("language", ["bg", "en"])
def test_the_samples_give_every_article_and_no_residue(shared, language):
    [path] = (shared / "sources" / "samples").glob(f"{language}wiki-*")
    root = ElementTree.fromstring(bz2.decompress(path.read_bytes()))
    articles = [each for each in root.iterfind("{*}page[{*}ns='0']") if each.find("{*}redirect") is None]
    rows = list(load(path))
    assert [(row["id"], row["title"]) for row in rows] == [
        (each.findtext("{*}id"), each.findtext("{*}title")) for each in articles
    ]
    # The article on ASCII lists the punctuation marks.
    assert [found for row in rows if (found := RESIDUE.search(row["text"].replace("&'()", "")))] == []
    for row, article in list(zip(rows, articles, strict=True))[::20]:
        ours, theirs = (Counter(re.findall(r"[^\W\d]{2,}", text)) for text in (row["text"], _by_a_parser(article)))
        assert max((ours - theirs).total(), (theirs - ours).total()) <= 0.02 * theirs.total() + 3, row["title"]


def _by_a_parser(article):
    code = mwparserfromhell.parse(article.findtext("{*}revision/{*}text"), skip_style_tags=True)
    for at, node in enumerate(code.nodes):
        title = str(getattr(node, "title", "")) if isinstance(node, mwparserfromhell.nodes.Wikilink) else ""
        if str(getattr(node, "tag", "")) in ("ref", "table") or re.match("File:|Image:|Файл:|Картинка:", title):
            code.nodes[at] = mwparserfromhell.nodes.Text("")
        elif re.match("Category:|Категория:", title):
            node.text = title.partition(":")[2]
    return code.strip_code()


PAGES = [
    page(1, "A/b c?", "Text [[Datei:x|y]]\n[[Kategorie:Z]]"),
    page(2, "Redirect", "#WEITERLEITUNG [[A]]", redirect=True),
    page(3, "Kategorie:Z", "Text", namespace=14),
    page(4, "Only a template", "{{a}}"),
    page(5, "Empty", ""),
    page(6, "History", "new").replace("<id>9001</id>", "<timestamp>2020</timestamp>").replace(
        "</page>", "<revision><timestamp>2010</timestamp><text>old</text></revision></page>"
    ),
    page(7, "Unmarked redirect", "#REDIRECT [[A]]"),
]  # fmt: skip
FORMS = {
    "plain": lambda: document(*PAGES).encode(),
    "multistream": lambda: multistream(PAGES),
    "declared, with CRLF": lambda: ('\ufeff<?xml version="1.0"?>\n' + document(*PAGES)).replace("\n", "\r\n").encode(),
    "utf-16": lambda: ('<?xml version="1.0" encoding="UTF-16"?>' + document(*PAGES)).encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_only_articles_with_text_are_rows(tmp_path, form):
    (path := tmp_path / "dump").write_bytes(FORMS[form]())
    assert load(path).to_list() == [
        {"id": "1", "url": "https://de.wikipedia.org/wiki/A/b%20c%3F", "title": "A/b c?", "text": "Text\nZ"},
        {"id": "6", "url": "https://de.wikipedia.org/wiki/History", "title": "History", "text": "new"},
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (document(*PAGES)[:-40], "is cut short"),
        (document(*PAGES).removesuffix("</mediawiki>\n"), "is cut short"),
        (document(*PAGES).replace("<title>Empty", "<title>&"), "line 52: the XML is broken"),
        (document(*PAGES) * 2, "line 82: the XML is broken"),
        (document(*PAGES).replace("<ns>0</ns>", ""), "'A/b c.*lacks its <title>, <ns>"),
        (document(*PAGES).replace("base>", "other>"), "Give url_prefix"),
        ("id,text\n1,a\n", "not a MediaWiki XML dump"),
    ],
)
def test_a_broken_dump(tmp_path, content, message):
    (path := tmp_path / "dump.xml").write_text(content)
    with pytest.raises(DataError, match=message):
        load(path)


@pytest.fixture
def many_pieces(tmp_path, monkeypatch):
    """A dump whose text is the id of the process that cleaned it."""
    monkeypatch.setattr(pages, "PIECE_BYTES", 4096)
    monkeypatch.setattr(pages, "plain_text", lambda text, links: str(os.getpid()))
    monkeypatch.setattr(build, "thread_count", lambda: 2)
    monkeypatch.setattr("loadstone.tasks.processes.can_fork", lambda: True)
    (path := tmp_path / "dump.bz2").write_bytes(multistream([page(at, "Title", "text") for at in range(1, 1001)]))
    return path


def test_one_file_is_spread_over_processes_unless_told_otherwise(many_pieces):
    with ThreadPoolExecutor(2) as executor:
        for options, spread in ({}, True), ({"num_proc": 3}, True), ({"num_proc": 1}, 0), ({"executor": executor}, 0):
            dataset = load(many_pieces, download_mode="reuse_cache_if_exists", **options)
            assert list(dataset["id"]) == [str(at) for at in range(1, 1001)]
            assert (set(dataset["text"]) != {str(os.getpid())}) == spread


def test_an_interrupt_ends_the_workers(many_pieces, monkeypatch):
    others = set(multiprocessing.active_children())

    def interrupt_once_they_run(*_):
        if set(multiprocessing.active_children()) - others:
            raise KeyboardInterrupt

    monkeypatch.setattr("loadstone.progress.Progress.advance", interrupt_once_they_run)
    with pytest.raises(KeyboardInterrupt) as kept:
        load(many_pieces)
    assert kept.tb
    assert set(multiprocessing.active_children()) <= others


def test_a_worker_that_dies_is_reported(many_pieces, monkeypatch):
    driver = os.getpid()
    monkeypatch.setattr(pages, "plain_text", lambda text, links: text if os.getpid() == driver else os._exit(1))
    with pytest.raises(WorkerError, match="A worker died"):
        load(many_pieces)
