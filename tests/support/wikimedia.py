"""MediaWiki dumps, and a stand-in for Wikimedia's dump site, built to their documented layout."""

import bz2
import hashlib
import json
from pathlib import Path
from xml.sax.saxutils import escape

HOST = "dumps.wikimedia.org"
HEAD = """\
<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="de">
  <siteinfo>
    <base>https://de.wikipedia.org/wiki/Wikipedia:Hauptseite</base>
    <namespaces>
      <namespace key="0" case="first-letter" />
      <namespace key="6" case="first-letter">Datei</namespace>
      <namespace key="14" case="first-letter">Kategorie</namespace>
    </namespaces>
  </siteinfo>
"""
TAIL = "</mediawiki>\n"


def page(number, title, text, namespace=0, redirect=False):
    return f"""\
  <page>
    <title>{escape(title)}</title>
    <ns>{namespace}</ns>
    <id>{number}</id>{'<redirect title="Other" />' * redirect}
    <revision>
      <id>9001</id>
      <contributor><id>9002</id></contributor>
      <text xml:space="preserve">{escape(text)}</text>
    </revision>
  </page>
"""


def document(*pages):
    return HEAD + "".join(pages) + TAIL


def multistream(pages, head=HEAD):
    streams = [head, *("".join(pages[at : at + 100]) for at in range(0, len(pages), 100)), TAIL]
    return b"".join(bz2.compress(stream.encode()) for stream in streams)


def classic(wiki, date, parts, status="done"):
    """The files of a classic dump, by their paths. `parts` has each data file's pages, by its first page's id."""
    prefix, data = f"{wiki}-{date}-pages-articles-multistream", {}
    for first, pages in parts.items():
        number, span = ("1", f"-p{first}p{first + len(pages)}") if len(parts) > 1 else ("", "")
        data[f"{prefix}{number}.xml{span}.bz2"] = multistream(pages)
        data[f"{prefix}-index{number}.txt{span}.bz2"] = bz2.compress(b"600:1:An index, which no load needs\n")
    files = {
        name: {"size": len(content), "url": f"/{wiki}/{date}/{name}", "sha1": hashlib.sha1(content).hexdigest()}
        for name, content in sorted(data.items())
    }
    jobs = {
        "articlesmultistreamdump": {"status": status} | ({"files": files} if status == "done" else {}),
        "articlesmultistreamdumprecombine": {"status": "done", "files": {f"{prefix}-all.xml.bz2": {}}},
    }
    data["dumpstatus.json"] = json.dumps({"jobs": jobs, "version": "0.8"}).encode()
    return {f"{wiki}/{date}/{name}": content for name, content in data.items()}


def export(wiki, day, parts, done=True):
    """The same for a monthly export, whose `day` is written YYYY-MM-DD."""
    data = {
        f"{wiki}-{day}-p{first}p{first + len(pages)}.xml.bz2": bz2.compress(document(*pages).encode())
        for first, pages in parts.items()
    }
    sums = "".join(f"{hashlib.sha256(content).hexdigest()}  {name}\n" for name, content in sorted(data.items()))
    data |= {"SHA256SUMS": sums.encode()} if done else {}
    return {f"other/mediawiki_content_current/{wiki}/{day}/xml/bzip2/{name}": content for name, content in data.items()}


def publish(mirror, files):
    for name, content in files.items():
        path = Path(mirror, HOST, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
