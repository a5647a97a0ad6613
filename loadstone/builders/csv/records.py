"""Cut a file into blocks of whole records."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

from loadstone.builders.common.blocks import Block, Scout, count_lines, line_at
from loadstone.builders.csv.dialect import Dialect
from loadstone.errors import DataError
from loadstone.fetch.file import File

_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)|.+")


def without_lines(blocks: Iterator[Block], numbers: Sequence[int]) -> Iterator[Block]:
    """Leave out the physical lines with these numbers, which count from 0 and are in order."""
    pending, number = iter(numbers), 0
    skip = next(pending, None)
    while skip is not None and (block := next(blocks, None)):
        start = 0
        for line in _LINE.finditer(block.data):
            if number == skip:
                if start < line.start():
                    yield Block(block.data[start : line.start()], block.offset + start)
                start, skip = line.end(), next(pending, None)
            number += 1
            if skip is None:
                break
        if start < len(block.data):
            yield Block(block.data[start:], block.offset + start)
    yield from blocks


def without_start(blocks: Iterable[Block], count: int) -> Iterator[Block]:
    """Leave out the first `count` bytes."""
    for data, offset in blocks:
        dropped = min(count, len(data))
        del data[:dropped]
        count -= dropped
        if data:
            yield Block(data, offset + dropped)


def record_blocks(blocks: Iterable[Block], dialect: Dialect, file: File, encoding: str | None) -> Iterator[Block]:
    """From blocks that end with a line to blocks that end with a record. Wrong quoting is an error."""
    held, offset, due = bytearray(), 0, 0
    quote = dialect.quote.encode()
    with closing(Scout(file, encoding)) as scout:
        for block in blocks:
            if held:
                held += block.data
            else:
                held, offset = block
            if len(held) < due or dialect.ends_in_escape(held):
                continue
            if length := dialect.sound_length(held):
                data, held = held, held[length:]
                del data[length:]
                yield Block(data, offset)
                offset += length
            if held and not dialect.ends_in_quotes(held):
                raise broken_quotes(Block(held, offset), dialect, file, encoding)
            scout.check(offset, offset + len(held), lambda window: not dialect.ends_in_quotes(quote + window))
            # To keep the time linear, a long record is scanned again only where it may end, or once it has doubled.
            due = scout.offset - offset if scout.offset > offset + len(held) else 2 * len(held)
    if held:
        if dialect.sound_length(held) < len(held):
            raise broken_quotes(Block(held, offset), dialect, file, encoding)
        yield Block(held, offset)


def broken_quotes(block: Block, dialect: Dialect, file: File, encoding: str | None) -> DataError:
    """The error for the first record of a block that is not sound."""
    start = dialect.sound_length(block.data)
    where = f"{file.name}, line {line_at(file, encoding, block.offset) + count_lines(block.data, start)}"
    if dialect.ends_in_quotes(block.data, start):
        return DataError(
            f"{where}: a quoted cell is never closed, so the file may have been cut short. "
            "If quote marks are ordinary text in this file, set quoting=3."
        )
    return DataError(
        f"{where}: a quoted cell goes on after its closing quote. If quote marks are ordinary text in this file, "
        "set quoting=3. If they are escaped with a backslash, set escapechar='\\\\'. Or else check sep=."
    )


def check_row_ends(block: Block, terminator: str, dialect: Dialect, file: File, encoding: str | None) -> None:
    """Whoever names a terminator takes the other line ends for text, but here they would cut a row in two."""
    other = re.compile(rb"\n" if terminator == "\r" else rb"\r(?!\n)")
    for _, end in dialect.records(block.data) if other.search(block.data) else ():
        if found := other.match(block.data, end - 1):
            raise DataError(
                f"{file.name}, line {line_at(file, encoding, block.offset + end - 1)}: {found[0].decode()!r} outside "
                f"quotes would end a row, though lineterminator is {terminator!r}. Quote that cell, or leave the "
                "option out if the row does end there."
            )
