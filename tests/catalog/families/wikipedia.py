"""Wikipedia, whose files are known only from its publisher's lists."""

from tests.catalog.contract import Layout
from tests.support.wikimedia import classic, export, page, publish


class Site(Layout):
    """Its `files` are by their paths on the dump site."""

    def install(self, folder, monkeypatch):
        publish(folder, self.files)
        monkeypatch.setenv("LOADSTONE_MIRROR", str(folder))
        monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
        return {"path": self.dataset, "name": self.config}


PAGES = {7: [page(7, "Tâi-oân & co", "'''Tâi-oân''' sī [[tó-sū|tó]].{{stub}}"), page(8, "Talk:A", "No", namespace=1)]}
URL = "https://zh-min-nan.wikipedia.org/wiki/T%C3%A2i-o%C3%A2n%20%26%20co"
ROWS = {"train": [{"id": "7", "url": URL, "title": "Tâi-oân & co", "text": "Tâi-oân sī tó."}]}

CHECKS = [
    Site("wikipedia", "20240801.zh-min-nan", classic("zh_min_nanwiki", "20240801", PAGES), ROWS),
    Site("wikipedia", "latest.zh-min-nan", export("zh_min_nanwiki", "2026-10-01", PAGES), ROWS),
]
