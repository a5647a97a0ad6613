"""Files whose lines belong together by number: the sides of a translation corpus, or texts and their labels."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar

from loadstone.builders.base import Builder, Chunk
from loadstone.errors import DataError, UsageError, some
from loadstone.features import Features, Translation, Value
from loadstone.fetch.file import File

if TYPE_CHECKING:
    import pyarrow as pa

_NAMES = {"type": "array", "items": {"type": "string"}, "minItems": 2, "uniqueItems": True}


class ParallelTextBuilder(Builder):
    """Joins one file for each of `languages` or `columns`: by the files' names, or else in turn, as a, b, a, b."""

    together = True
    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "properties": {
            "languages": {**_NAMES, "description": "The language of each file, in order, for a translation column."},
            "columns": {**_NAMES, "description": "A column for each file, in order, in place of languages."},
            "strip": {"type": "boolean", "description": "Trim white space from each line."},
            "encoding": {
                "type": "string",
                "description": "A Python codec, such as cp1252, if the text is not Unicode.",
            },
        },
    }

    @property
    def names(self) -> list[str]:
        """The name of each side."""
        if ("languages" in self.options) == ("columns" in self.options):
            raise UsageError(
                "parallel_text needs either languages or columns, with a name for each file, "
                "such as languages=['de', 'en']."
            )
        return list(self.options.get("languages") or self.options["columns"])

    def known_features(self) -> Features:
        if "languages" in self.options:
            return Features({"translation": Translation(self.names)})
        return Features({name: Value("string") for name in self.names})

    def read(self, files: Iterable[File]) -> Iterator[Chunk]:
        files = list(files)
        count = len(self.names)
        sides = _by_name(files, self.names) or [
            [file for file in files if file.input_index % count == side] for side in range(count)
        ]
        if len({len(side) for side in sides}) > 1:
            raise UsageError(
                f"parallel_text needs a file for each of {some(self.names)}, listed one by one in that order, "
                f"but was given {some(file.name for file in files)}."
            )
        for group in zip(*sides, strict=True):
            yield from self._read_sides(group)

    def _read_sides(self, files: Sequence[File]) -> Iterator[Chunk]:
        import pyarrow as pa

        features, before = self.known_features(), 0
        for arrays in _aligned(files, [self._sentences(file) for file in files]):
            if "languages" in self.options:
                table = pa.Table.from_arrays([pa.StructArray.from_arrays(arrays, self.names)], ["translation"])
            else:
                table = pa.Table.from_arrays(arrays, self.names)
            yield Chunk(table, files[0], self._locator(files, before), features)
            before += table.num_rows

    def _sentences(self, file: File) -> Iterator[pa.Array]:
        from loadstone.builders.text_units import sentences

        arrays = sentences(file, self.options.get("encoding"))
        if not self.options.get("strip"):
            return arrays
        import pyarrow.compute as pc

        return map(pc.utf8_trim_whitespace, arrays)

    def _locator(self, files: Sequence[File], before: int) -> Callable[[int, str], str]:
        others = {name: f" of {file.name}" for name, file in zip(self.names[1:], files[1:], strict=True)}
        return lambda row, column: f"line {before + row + 1}{others.get(column, '')}"


def _by_name(files: Sequence[File], names: Sequence[str]) -> list[list[File]] | None:
    """The files of each side, if every path tells one. A folder or a glob gives them in the alphabet's order."""
    told = [_side_of(file.path, names) for file in files]
    sides = [[file for file, side in zip(files, told, strict=True) if side == name] for name in names]
    return sides if all(len(side) * len(names) == len(files) for side in sides) else None


def _side_of(path: str, names: Sequence[str]) -> str | None:
    """From `news.de-en.de`, `de/train.txt` or `train_de.txt`, but not from a pair, as in `de-en.txt`."""
    for step in reversed(re.split(r"[./]", path)):
        found = [step] if step in names else [word for word in re.split(r"[-_ ]", step) if word in names]
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _aligned(files: Sequence[File], sides: Sequence[Iterator[pa.Array]]) -> Iterator[list[pa.Array]]:
    """An array from each side at a time, all of one length. Blank lines past the end of another side are left out."""
    held: list[Any] = [()] * len(sides)
    done = 0
    while True:
        held = [array if len(array) else next(side, ()) for array, side in zip(held, sides, strict=True)]
        if not (rows := min(map(len, held))):
            break
        yield [array[:rows] for array in held]
        held, done = [array[rows:] for array in held], done + rows
    counts, surplus = [done] * len(sides), False
    for side, array in enumerate(held):
        for rest in filter(len, chain([array], sides[side])):
            counts[side] += len(rest)
            surplus = surplus or any(map(str.strip, rest.to_pylist()))
    if surplus:
        lengths = " but ".join(f"{file.name} has {count} lines" for file, count in zip(files, counts, strict=True))
        raise DataError(f"The sides do not line up: {lengths}. Check that the files belong together and are whole.")
