"""Cut a huge file into sections that can be read on their own. The cuts depend on nothing but its bytes."""

import codecs
import os
import re
from itertools import accumulate, groupby, pairwise
from typing import BinaryIO

from loadstone.builders.common.blocks import encoding_of
from loadstone.builders.common.columnar import explained
from loadstone.fetch.file import File

WINDOW_BYTES = 64 << 10
LONGEST_GAP = 64

_LINE_END = re.compile(rb"\n")
# No string holds a line end, and a container needs a comma, so `}` and `{` meet like this only between records.
_RECORD_END = re.compile(rb"\}[ \t\r\n]{0,%d}\n(?=\{)" % LONGEST_GAP)


def of_lines(file: File, encoding: str | None, count: int) -> list[range]:
    return _byte_ranges(file, encoding, count, b"", _LINE_END)


def of_records(file: File, encoding: str | None, count: int) -> list[range]:
    return _byte_ranges(file, encoding, count, b"{", _RECORD_END)


def of_row_groups(file: File, count: int) -> list[range]:
    import pyarrow.parquet as pq

    with explained(file, "Parquet"):
        footer = pq.read_metadata(file.local_path)
    # The unit of such timestamps is chosen from all the rows of the file.
    if any(footer.schema.column(at).physical_type == "INT96" for at in range(footer.num_columns)):
        return []
    sizes = (footer.row_group(at).total_byte_size + 1 for at in range(footer.num_row_groups))
    *starts, total = accumulate(sizes, initial=0)
    runs = (list(run) for _, run in groupby(range(len(starts)), lambda at: starts[at] * count // total))
    return [range(run[0], run[-1] + 1) for run in runs]


def _byte_ranges(file: File, encoding: str | None, count: int, opening: bytes, end: re.Pattern[bytes]) -> list[range]:
    """For UTF-8 text that begins with `opening`."""
    with file.open() as stream:
        head = stream.read(WINDOW_BYTES)
        is_utf8 = _is_utf8(encoding_of(head, encoding))
        if not (is_utf8 and head.removeprefix(codecs.BOM_UTF8).lstrip().startswith(opening)):
            return []
        size, cuts = stream.seek(0, os.SEEK_END), [0]
        for target in (size * at // count for at in range(1, count)):
            if target >= cuts[-1]:
                cuts.append(_next_end(stream, end, range(target, size, WINDOW_BYTES)))
    return [range(start, stop) for start, stop in pairwise([*cuts, size]) if start < stop]


def _next_end(stream: BinaryIO, end: re.Pattern[bytes], windows: range) -> int:
    for start in windows:
        stream.seek(start)
        if match := end.search(stream.read(WINDOW_BYTES + 2 * LONGEST_GAP)):
            return start + match.end()
    return windows.stop


def _is_utf8(encoding: str) -> bool:
    try:
        return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    except LookupError:  # Reading explains this.
        return False
