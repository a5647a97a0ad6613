"""Each utterance is a .WAV file (in NIST SPHERE), with .TXT, .PHN and .WRD files of the same stem."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from loadstone.builders.base import Builder, Chunk
from loadstone.errors import DataError
from loadstone.fetch.file import File


class Timit(Builder):
    together = True

    def read(self, files: Iterable[File]) -> Iterator[Chunk]:
        from loadstone.builders.rows import chunks_of

        files = list(files)
        by_path = {file.path.lower(): file for file in files}
        # Some copies add a second version of each sound, as SA1.WAV.wav.
        sounds = [file for file in files if re.search(r"/[^/.]+\.wav$", file.path, re.IGNORECASE)]
        return chunks_of((_row(sound, by_path) for sound in sounds), files[0], self.wanted)


def _row(sound: File, by_path: Mapping[str, File]) -> dict[str, Any]:
    *_, region, speaker, stem = sound.path[:-4].split("/")

    def units(extension: str) -> list[dict[str, Any]]:
        if (file := by_path.get(f"{sound.path[:-4]}.{extension}".lower())) is None:
            raise DataError(f"{sound.name} has no {stem}.{extension} beside it. Unpack the corpus again.")
        with file.open() as stream:
            lines = filter(None, map(str.strip, stream.read().decode(errors="replace").splitlines()))
        found = [re.fullmatch(r"(\d+) (\d+) ([^\ufffd]+)", line) for line in lines]
        if not found or None in found:
            raise DataError(f"{file.name} must have lines of a first sample, a last sample and some text.")
        return [{"start": int(each[1]), "stop": int(each[2]), "utterance": each[3]} for each in found if each]

    with sound.open() as stream:
        audio = {"bytes": stream.read(), "path": sound.path}
    row = {"file": sound.path, "audio": audio, "text": units("TXT")[0]["utterance"]}
    row |= {"phonetic_detail": units("PHN"), "word_detail": units("WRD"), "dialect_region": region}
    return row | {"sentence_type": stem[:2], "speaker_id": speaker[1:], "id": stem}
