"""Papers as lists of sentences, joined into texts."""

from collections.abc import Iterator
from typing import TypedDict

from loadstone.builders.base import Builder
from loadstone.fetch.file import File


class _Paper(TypedDict):
    """The decoder passes over the other keys, one of which repeats the whole article."""

    article_text: list[str]
    abstract_text: list[str]
    section_names: list[str]


class Papers(Builder):
    def read_file(self, file: File) -> Iterator[dict[str, str]]:
        import msgspec

        with file.open() as stream:
            for paper in map(msgspec.json.Decoder(_Paper).decode, filter(bytes.strip, stream)):
                yield {
                    "article": "\n".join(paper["article_text"]),
                    "abstract": "\n".join(paper["abstract_text"]).replace("<S>", "").replace("</S>", ""),
                    "section_names": "\n".join(paper["section_names"]),
                }
