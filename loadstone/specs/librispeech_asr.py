"""Each chapter's folder has a FLAC file for each utterance, and one transcript, which may come first or last."""

from collections.abc import Iterable, Iterator
from typing import Any

from loadstone.builders.base import Builder, Chunk
from loadstone.errors import DataError, some
from loadstone.fetch.file import File


class LibriSpeech(Builder):
    def read(self, files: Iterable[File]) -> Iterator[Chunk]:
        from itertools import chain

        from loadstone.builders.rows import chunks_of

        files = iter(files)
        for first in files:
            yield from chunks_of(_rows(chain([first], files)), first, self.wanted)


def _rows(files: Iterable[File]) -> Iterator[dict[str, Any]]:
    sounds: dict[str, dict[str, Any]] = {}
    texts: dict[str, str] = {}
    for file in files:
        with file.open() as stream:
            if file.path.endswith(".flac"):
                sounds[file.path.rpartition("/")[2].removesuffix(".flac")] = {"bytes": stream.read(), "path": file.path}
            elif file.path.endswith(".trans.txt"):
                texts.update(line.partition(" ")[::2] for line in stream.read().decode().splitlines() if line)
        for key in [key for key in sounds if key in texts]:
            audio, (speaker, chapter, _) = sounds.pop(key), key.split("-")
            row = {"file": audio["path"], "audio": audio, "text": texts.pop(key), "id": key}
            yield row | {"speaker_id": int(speaker), "chapter_id": int(chapter)}
    if sounds or texts:
        raise DataError(f"The utterances {some([*sounds, *texts])} lack their audio or their transcript.")
