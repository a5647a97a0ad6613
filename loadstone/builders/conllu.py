"""CoNLL-U, the format of Universal Dependencies."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Builder, Chunk
from loadstone.features import Features, List, Value
from loadstone.fetch.file import File

FIELDS = ("ids", "tokens", "lemmas", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


class ConlluBuilder(Builder):
    """Reads a row for each sentence. The lists hold its words, so that `head` counts into them from 1."""

    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "all_lines": {"type": "boolean", "description": "Keep multiword tokens and empty nodes, and add `ids`."},
            "encoding": {
                "type": "string",
                "description": "A Python codec, such as cp1252, if the text is not Unicode.",
            },
        },
    }

    def known_features(self) -> Features:
        lists = {name: List(Value("string")) for name in FIELDS[not self.options.get("all_lines") :]}
        return Features({"idx": Value("string"), "text": Value("string"), **lists})

    def read_file(self, file: File) -> Iterator[Chunk]:
        from loadstone.builders.conll.universal import read_universal

        return read_universal(file, FIELDS, self.options.get("all_lines", False), self.options.get("encoding"))
