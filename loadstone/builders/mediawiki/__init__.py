"""MediaWiki's XML dumps: a row of plain text for each article."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar

from loadstone.builders.base import Builder, Chunk, Listed, ReadPage
from loadstone.features import Features, Value
from loadstone.fetch.file import File

COLUMNS = ("id", "url", "title", "text")


class MediaWikiBuilder(Builder):
    """Reads any wiki's dump or export. Given the root of Wikimedia's dump site, it finds a Wikipedia's files there."""

    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "url_prefix": {"type": "string", "description": "What stands before a page's title in its URL."}
        },
    }
    heavy = True

    def known_features(self) -> Features:
        return Features({name: Value("string") for name in COLUMNS})

    @classmethod
    def latest_date(cls, params: Mapping[str, str], read: ReadPage) -> str:
        from loadstone.builders.mediawiki.site import Dumps

        return Dumps.of(params, read).latest()

    @classmethod
    def list_files(cls, params: Mapping[str, str], read: ReadPage) -> list[Listed]:
        from loadstone.builders.mediawiki.site import Dumps

        return Dumps.of(params, read).files(params["date"])

    def read_file(self, file: File) -> Iterator[Chunk]:
        import pyarrow as pa

        from loadstone.builders.common.places import counted
        from loadstone.builders.mediawiki.pages import articles, open_dump
        from loadstone.features.buffers import as_texts

        wiki, pieces = open_dump(file, self.options.get("url_prefix"))
        before = 0
        for rows in filter(None, self.spread(partial(articles, wiki), pieces)):
            table = pa.Table.from_arrays([as_texts(column) for column in zip(*rows, strict=True)], COLUMNS)
            yield Chunk(table, file, counted("article", before))
            before += len(rows)
