"""Read a CSV file: lay it out from its first lines, then split and type its blocks in parallel."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from loadstone.builders.base import Chunk
from loadstone.builders.common.blocks import Block, check_utf8, line_at, line_blocks
from loadstone.builders.common.tabular import TableBuilder, skipped_rows
from loadstone.builders.common.text_columns import Columns
from loadstone.builders.csv.cells import Cells, Crowded, in_pieces
from loadstone.builders.csv.dialect import Dialect
from loadstone.builders.csv.layout import SAMPLE_BYTES, Layout, find_dialect, find_layout, refuse_other_formats
from loadstone.builders.csv.number_grid import number_columns
from loadstone.builders.csv.records import broken_quotes, check_row_ends, record_blocks, without_lines, without_start
from loadstone.fetch.file import File
from loadstone.threads import ordered_map


def read_csv(builder: TableBuilder, file: File) -> Iterator[Chunk]:
    encoding, terminator = builder.options.get("encoding"), builder.options.get("lineterminator")
    # The second block is whole, so that a small file starts no threads.
    lines = without_lines(line_blocks(file, encoding, growth=16), skipped_rows(builder.options))
    head = _head(lines)
    layout = _lay_out(head, builder, file)
    blocks = record_blocks(without_start(chain(head, lines), layout.start), layout.dialect, file, encoding)
    columns = Columns(layout.header, builder, file)

    def split(block: Block) -> Iterator[Cells]:
        if terminator:
            check_row_ends(block, terminator, layout.dialect, file, encoding)
        try:
            return iter([Cells(block, layout, builder, file)])
        except Crowded:
            return (Cells(piece, layout, builder, file) for piece in in_pieces(block, layout))

    def typed(cells: Cells) -> Chunk:
        return columns.chunk(cells.columns, cells.locate)

    def convert(block: Block) -> Iterator[Chunk]:
        """Only the first piece is converted ahead of its turn."""
        if may_be_numbers and (numbers := number_columns(block.data, layout.dialect.separator, layout.header.width)):
            place = partial(_line_of, file, encoding, block.offset)
            return iter([columns.of_numbers(numbers, place)])
        chunks = map(typed, split(block))
        return chain([next(chunks)], chunks)

    first = next(pieces := split(next(blocks, Block(bytearray(), 0))))
    columns.learn_spelling(first.columns, layout.dialect.separator, first.locate)
    is_plain = layout.dialect == Dialect(layout.dialect.separator) and layout.dialect.native and terminator != "\r"
    may_be_numbers = is_plain and columns.takes_numbers and columns.spelling.decimal != ","
    yield from map(typed, chain([first], pieces))
    yield from chain.from_iterable(ordered_map(convert, blocks))


def _line_of(file: File, encoding: str | None, offset: int, row: int, _: str) -> str:
    return f"line {line_at(file, encoding, offset) + row}"


def _head(lines: Iterator[Block]) -> list[Block]:
    """Enough blocks to hold the header and some rows."""
    head: list[Block] = []
    while sum(len(block.data) for block in head) < SAMPLE_BYTES and (block := next(lines, None)):
        head.append(block)
    return head


def _lay_out(head: list[Block], builder: TableBuilder, file: File) -> Layout:
    encoding = builder.options.get("encoding")
    data = b"".join(block.data for block in head)
    refuse_other_formats(data, file)
    for block in head:
        check_utf8(file, encoding, block)
    dialect, start = find_dialect(data, builder.options, file)
    if data[start:] and not next(dialect.records(data[start:]), None):
        raise broken_quotes(Block(bytearray(data[start:]), head[0].offset + start), dialect, file, encoding)
    return find_layout(data, dialect, start, builder, file)
