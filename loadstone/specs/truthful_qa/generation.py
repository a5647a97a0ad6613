"""A CSV file whose answer cells are lists with semicolons between their items."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from loadstone.builders.base import Builder
from loadstone.fetch.file import File

_LISTS = ("correct_answers", "incorrect_answers")


class Generation(Builder):
    def read_file(self, file: File) -> Iterator[dict[str, Any]]:
        with io.TextIOWrapper(file.open(), "utf-8-sig", newline="") as text:
            for record in csv.DictReader(text):
                row = {heading.lower().replace(" ", "_"): cell for heading, cell in record.items()}
                if all(row[name] for name in _LISTS):
                    yield row | {name: [item.strip() for item in row[name].split(";")] for name in _LISTS}
