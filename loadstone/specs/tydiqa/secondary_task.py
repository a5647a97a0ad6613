"""SQuAD's layout, perhaps without titles. A row's language is the start of its id."""

import json
from collections.abc import Iterator
from typing import Any

from loadstone.builders.base import Builder
from loadstone.fetch.file import File


class SecondaryTask(Builder):
    def read_file(self, file: File) -> Iterator[dict[str, Any]]:
        with file.open() as stream:
            articles = json.load(stream)["data"]
        for article in articles:
            for paragraph in article["paragraphs"]:
                shared = {"title": article.get("title"), "context": paragraph["context"]}
                for question in paragraph["qas"]:
                    yield question | shared | {"language": question["id"].partition("-")[0]}
