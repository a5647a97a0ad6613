"""The description of a dataset's rows: groups of columns, each with its own table and its own selection of rows."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import xxhash

from loadstone.dataset.views.table import FEW_BLOCKS, SMALL_BLOCK_ROWS, InMemory, Rows, Segment, Table, as_indices, pick
from loadstone.features import Features, arrow_type
from loadstone.features.buffers import without_columns
from loadstone.store.mappings import FILES_AT_ONCE
from loadstone.store.records import key_of

FIRST_ROWS = 512
READ_BYTES = 4 << 20
MAX_READ_BYTES = 64 << 20
# A gather pays for each block that it touches, so it should take a good many rows from each.
ROWS_PER_BLOCK = 256
# A read also pays for each column, so it grows with every so many.
COLUMNS_PER_READ = 256


class Group(NamedTuple):
    table: Table
    rows: Rows


class View:
    """Immutable. Each method changes only the description, and checks nothing: its callers do."""

    def __init__(self, features: Features, groups: Iterable[Group], length: int) -> None:
        self.features = features
        self.groups = [group for group in groups if len(group.table.schema)]
        self.length = length

    @classmethod
    def of(cls, features: Features, segments: Iterable[Segment]) -> View:
        """All the rows of some segments, whose columns are `features` in order."""
        table = Table.of(pa.schema((name, arrow_type(feature)) for name, feature in features.items()), segments)
        return cls(features, [Group(table, range(len(table)))], len(table))

    @classmethod
    def in_memory(cls, table: pa.Table, features: Features) -> View:
        """A table whose columns are `features` in order, with their very types."""
        return cls.of(features, [InMemory(table.to_batches())])

    def __len__(self) -> int:
        return self.length

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.features, self.groups, self.length)

    def select(self, rows: Rows) -> View:
        return View(self.features, (Group(table, pick(old, rows)) for table, old in self.groups), len(rows))

    def project(self, names: Iterable[str] | Mapping[str, str]) -> View:
        """These columns in this order. A mapping also gives each its new name."""
        renamed = names if isinstance(names, Mapping) else {name: name for name in names}
        groups = []
        for at, places in groupby(sorted(map(self._places.__getitem__, renamed)), lambda place: place[0]):
            (table, rows), kept = self.groups[at], [name for _, _, name in places]
            groups.append(Group(table.project(kept, [renamed[name] for name in kept]), rows))
        return View(Features({new: self.features[old] for old, new in renamed.items()}), groups, self.length)

    @cached_property
    def _places(self) -> dict[str, tuple[int, int, str]]:
        """Each column's group, its position there, and its name."""
        each = enumerate(enumerate(group.table.schema.names) for group in self.groups)
        return {name: (at, position, name) for at, names in each for position, name in names}

    def join(self, other: View) -> View:
        """With the columns of a view of the same length. One that is here already is replaced in its place."""
        kept = self.project(name for name in self.features if name not in other.features)
        return View(Features(self.features | other.features), kept.groups + other.groups, self.length)

    @staticmethod
    def concatenate(views: Sequence[View]) -> View:
        """The rows of some views in turn. All have the same features."""
        if len(views) == 1:
            return views[0]
        together = defaultdict(list)
        for name in views[0].features:
            together[tuple(view._places[name][0] for view in views)].append(name)
        groups = [
            _chained([view.groups[at] for view, at in zip(views, places, strict=True)], names)
            for places, names in together.items()
        ]
        return View(views[0].features, groups, sum(map(len, views)))

    def copied(self) -> View:
        """The same rows, in memory of their own."""
        batches = [pa.concat_batches([batch]) for batch in self.read().to_batches()]
        return View.of(self.features, [InMemory(batches)])

    def read(self, rows: Rows | None = None) -> pa.Table:
        """Some rows, or all. Columns whose rows lie in order are not copied."""
        rows = range(self.length) if rows is None else rows
        tables = [table.read(pick(selected, rows)) for table, selected in self.groups]
        if not tables:
            return without_columns(len(rows))
        if self.is_one_table:
            return tables[0]
        columns = {name: column for t in tables for name, column in zip(t.column_names, t.columns, strict=True)}
        return pa.table({name: columns[name] for name in self.features})

    @cached_property
    def is_one_table(self) -> bool:
        return bool(self.groups and self.groups[0].table.schema.names == list(self.features))

    @cached_property
    def row_bytes(self) -> float:
        """The average size of a row, estimated."""
        return sum(group.table.row_bytes for group in self.groups)

    @cached_property
    def read_size(self) -> int:
        """How many rows to read at once: enough to be quick, and few enough to be light."""
        scattered = [len(table.blocks) for table, rows in self.groups if not isinstance(rows, range)]
        row_bytes = self.row_bytes + 8
        size = READ_BYTES * (1 + len(self.features) // COLUMNS_PER_READ)
        wanted = max(size / row_bytes, ROWS_PER_BLOCK * max(scattered, default=0))
        # Rows in order keep their files mapped.
        in_order = [table for table, rows in self.groups if isinstance(rows, range) and table.has_many_files]
        mappable = [FILES_AT_ONCE * len(table) / len(table.blocks) for table in in_order]
        return max(1, int(min(wanted, MAX_READ_BYTES / row_bytes, *mappable)))

    def spans(self, multiple: int = 1, first: int = FIRST_ROWS) -> Iterator[range]:
        """All rows, as ranges to `read` whose sizes are multiples of `multiple`. They start small, for a quick head."""
        start, size = 0, first
        while start < self.length:
            size = min(size, self.read_size)
            stop = min(start + max(1, size // multiple) * multiple, self.length)
            yield range(start, stop)
            start, size = stop, max(8 * size, FIRST_ROWS)

    def batches(self, size: int) -> Iterator[pa.Table]:
        """All rows in tables of `size`, but for the last."""
        for table in map(self.read, self.spans(size)):
            for start in range(0, table.num_rows, size):
                yield table if table.num_rows <= size else table.slice(start, min(size, table.num_rows - start))

    @property
    def segments(self) -> list[Segment]:
        return list({id(b.segment): b.segment for group in self.groups for b in group.table.blocks}.values())

    @cached_property
    def fingerprint(self) -> str:
        """Made from the hashes of the data itself, so that equal fingerprints mean equal rows."""
        groups = [
            (
                table.schema.names,
                [(block.segment.digest, *block[1:]) for block in table.blocks],
                (rows.start, rows.stop) if isinstance(rows, range) else xxhash.xxh3_128_hexdigest(rows.tobytes()),
            )
            for table, rows in self.groups
        ]
        return key_of(self.features.to_dict(), self.length, groups)


def _chained(groups: Sequence[Group], names: list[str]) -> Group:
    """Some columns of several groups, end to end.

    Ranges are folded into the table, so they need no indices. But each block adds to the cost of reading, so a table
    that several groups select from is there once, and many short ranges of one count as selections too.
    """
    uses = Counter(id(table) for table, _ in groups)
    tables: list[Table] = []
    selections: list[tuple[Rows, int]] = []
    starts: dict[int, int] = {}
    length = 0
    for table, rows in groups:
        if isinstance(rows, range) and (len(rows) >= SMALL_BLOCK_ROWS or uses[id(table)] <= FEW_BLOCKS):
            tables.append(table.project(names).slice(rows))
            selections.append((range(len(rows)), length))
            length += len(rows)
            continue
        if id(table) not in starts:
            tables.append(table.project(names))
            starts[id(table)] = length
            length += len(table)
        selections.append((rows, starts[id(table)]))
    whole = Table(tables[0].schema, (block for table in tables for block in table.blocks)).compacted()
    if not starts:
        return Group(whole, range(len(whole)))
    return Group(whole, np.concatenate([as_indices(rows) + start for rows, start in selections]))
