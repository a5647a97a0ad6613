"""Change how values nest: structs into columns, and runs of rows into lists."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from loadstone.dataset.operations.derived import derived
from loadstone.dataset.views.table import Indices, Segment, Table
from loadstone.dataset.views.view import Group, View
from loadstone.errors import UsageError
from loadstone.features import Feature, Features, List, Translation, arrow_type
from loadstone.features.nested import lists_of
from loadstone.store.cache import Cache
from loadstone.store.records import key_of


class Fields(NamedTuple):
    """The fields of a segment's struct column, as a segment that shares its buffers."""

    segment: Segment
    column: int

    @property
    def batch_rows(self) -> list[int]:
        return list(self.segment.batch_rows)

    @property
    def digest(self) -> str:
        return key_of(self.segment.digest, self.column)

    @property
    def path(self) -> str | None:
        return self.segment.path

    def batch(self, index: int) -> pa.RecordBatch:
        struct = self.segment.batch(index).column(self.column)
        return pa.record_batch(struct.flatten(), struct.type.names)


def flattened(view: View, levels: int) -> View:
    for _ in range(levels):
        structs = {name: fields for name, feature in view.features.items() if (fields := _fields_of(feature))}
        if not structs:
            break
        names = [
            new for name in view.features for new in ([f"{name}.{each}" for each in structs.get(name, ())] or [name])
        ]
        if twice := next((name for name, count in Counter(names).items() if count > 1), None):
            raise UsageError(f"Flattening would give two columns the name {twice!r}. Rename one first.")
        parts = [view.project(name for name in view.features if name not in structs)]
        for name, fields in structs.items():
            parts.append(_opened(view.project([name]), Features({f"{name}.{k}": v for k, v in fields.items()})))
        features = Features({name: feature for part in parts for name, feature in part.features.items()})
        view = View(features, (group for part in parts for group in part.groups), len(view)).project(names)
    return view


def _fields_of(feature: Feature) -> dict[str, Feature] | None:
    plain = feature.storage if isinstance(feature, Translation) else feature
    return plain if isinstance(plain, dict) else None


def _opened(struct: View, fields: Features) -> View:
    [(table, rows)], every = struct.groups, tuple(range(len(fields)))
    blocks = (block._replace(segment=Fields(block.segment, *block.columns), columns=every) for block in table.blocks)
    return View(fields, [Group(Table(pa.schema(arrow_type(fields)), blocks), rows)], len(struct))


def batched(view: View, size: int | None, by: list[str], drop_last: bool, cache: Cache | None) -> View:
    """A row of lists for each `size` rows, or else for each run of rows that are equal in the columns `by`."""
    if size is None:
        from loadstone.dataset.operations.sorting import run_starts

        starts = run_starts(view.project(by).read())
        bounds = starts if drop_last else np.append(starts, len(view))
    else:
        bounds = np.arange(0, len(view) + (1 if drop_last else size), size).clip(max=len(view))
    features = Features({name: List(feature) for name, feature in view.features.items()})
    return derived(view, ("batch", size, by, drop_last), features, _lists(view, bounds), cache)


def _lists(view: View, bounds: Indices) -> Iterator[pa.Table]:
    cuts = np.searchsorted(bounds, np.arange(0, bounds.max(initial=0), view.read_size))
    for first, last in pairwise(dict.fromkeys([*cuts.tolist(), len(bounds) - 1])):
        table, lengths = view.read(range(bounds[first], bounds[last])), np.diff(bounds[first : last + 1])
        columns = [lists_of(column.combine_chunks(), lengths, None) for column in table.columns]
        yield pa.table(columns, table.column_names)
