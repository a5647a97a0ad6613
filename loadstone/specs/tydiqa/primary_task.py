"""JSON Lines whose annotations are made flat."""

from collections.abc import Iterator
from typing import Any

from loadstone.builders.base import Builder
from loadstone.fetch.file import File


class PrimaryTask(Builder):
    def read_file(self, file: File) -> Iterator[dict[str, Any]]:
        import msgspec

        with file.open() as stream:
            for record in map(msgspec.json.decode, filter(bytes.strip, stream)):
                record["annotations"] = list(map(_flat, record["annotations"]))
                yield {name: record[name] for name in self.wanted or record}


def _flat(annotation: dict[str, Any]) -> dict[str, Any]:
    return {
        "passage_answer_candidate_index": annotation["passage_answer"]["candidate_index"],
        "minimal_answers_start_byte": annotation["minimal_answer"]["plaintext_start_byte"],
        "minimal_answers_end_byte": annotation["minimal_answer"]["plaintext_end_byte"],
        "yes_no_answer": annotation["yes_no_answer"],
    }
