"""Questions whose choices are the keys of an object, and whose labels are its values."""

import json
from collections.abc import Iterator
from typing import Any

from loadstone.builders.base import Builder
from loadstone.fetch.file import File


class MultipleChoice(Builder):
    def read_file(self, file: File) -> Iterator[dict[str, Any]]:
        with file.open() as stream:
            for record in json.load(stream):
                yield {"question": record["question"]} | {
                    name: {"choices": list(record[name]), "labels": list(record[name].values())}
                    for name in ("mc1_targets", "mc2_targets")
                }
