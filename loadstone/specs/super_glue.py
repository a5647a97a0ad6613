"""The SuperGLUE tasks whose lines nest their examples."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Builder
from loadstone.fetch.file import File

Row = dict[str, Any]


def _multirc(line: Row) -> Iterator[Row]:
    for question in line["passage"]["questions"]:
        for answer in question["answers"]:
            yield {
                "paragraph": line["passage"]["text"],
                "question": question["question"],
                "answer": answer["text"],
                "idx": {"paragraph": line["idx"], "question": question["idx"], "answer": answer["idx"]},
                "label": int(answer.get("label", -1)),
            }


def _record(line: Row) -> Iterator[Row]:
    text = line["passage"]["text"]
    entities = sorted({text[entity["start"] : entity["end"] + 1] for entity in line["passage"]["entities"]})
    for query in line["qas"]:
        yield {
            "passage": text,
            "query": query["query"],
            "entities": entities,
            "answers": sorted({answer["text"] for answer in query.get("answers", ())}),
            "idx": {"passage": line["idx"], "query": query["idx"]},
        }


def _wsc(line: Row) -> Iterator[Row]:
    yield {"text": line["text"], **line["target"], "idx": line["idx"], "label": int(line.get("label", -1))}


_TASKS = {"multirc": _multirc, "record": _record, "wsc": _wsc}


class SuperGlue(Builder):
    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "required": ["task"],
        "properties": {"task": {"enum": list(_TASKS)}},
    }

    def read_file(self, file: File) -> Iterator[Row]:
        with file.open() as stream:
            for line in filter(bytes.strip, stream):
                yield from _TASKS[self.options["task"]](json.loads(line))
