"""CommonGen as GEM presents it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Builder
from loadstone.fetch.file import File

Row = dict[str, Any]


class CommonGen(Builder):
    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "required": ["split"],
        "properties": {"split": {"type": "string"}},
    }

    def read_file(self, file: File) -> Iterator[Row]:
        split = self.options["split"]
        with file.open() as stream:
            text = stream.read().decode()
        for number, row in enumerate(_challenges(text) if split.startswith("challenge") else _scenes(text, split)):
            if row:
                own = f"common_gen-{split}-{number}"
                yield {**row, "gem_id": own, "gem_parent_id": row.get("gem_id", own)}


def _scenes(text: str, split: str) -> Iterator[Row]:
    for number, line in enumerate(text.rstrip().split("\n")):
        # The test file's objects end with a comma.
        record = json.loads(line.replace(", }", "}"))
        shared = {"concept_set_id": number, "concepts": record["concept_set"].split("#")}
        scene = record.get("scene", [])
        if split == "train":
            yield from ({**shared, "target": sentence, "references": []} for sentence in scene)
        else:
            yield {**shared, "target": scene[0] if scene else "", "references": scene}


def _challenges(text: str) -> Iterator[Row]:
    """An empty object stays, since it takes a number."""
    records = json.loads(text)
    if isinstance(records, dict):
        (records,) = records.values()
    for record in records:
        yield record and {key: record[key] for key in ("gem_id", "concept_set_id", "concepts", "target", "references")}
