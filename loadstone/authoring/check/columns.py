"""One pass over a split's columns, which keeps a few bytes for each row and none of its values."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadstone.authoring.check.cells import Hashes, Mask, blanks, combined, hashes
from loadstone.dataset.views.view import View
from loadstone.errors import brief
from loadstone.features import ClassLabel, Feature, Translation
from loadstone.features.media import Media

_IDENTIFIER = re.compile(r"(.*[_. ])?(id|idx|index|uid|uuid|guid|key|path|file|file_?name)_*|Unnamed: 0", re.I)


class Column(NamedTuple):
    """A column, or a field of a record in one."""

    path: tuple[str, ...]
    feature: Feature
    language: str | None = None
    """Set for a side of a translation."""

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def read(self, table: pa.Table) -> pa.Array:
        array = table[self.path[0]]
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
        # The same picture under another name is the same picture.
        for field in self.path[1:] + ("bytes",) * isinstance(self.feature, Media):
            array = pc.struct_field(array, [array.type.get_field_index(field)])
        return array

    def blanks(self, array: pa.Array) -> Mask:
        return blanks(pc.if_else(pc.less(array, 0), None, array) if isinstance(self.feature, ClassLabel) else array)

    def shown(self, view: View, row: int) -> str:
        value = self.read(view.project(self.path[:1]).read(range(row, row + 1)))[0].as_py()
        if isinstance(self.feature, ClassLabel) and value is not None and value >= 0:
            value = self.feature.names[value]
        return f"<{len(value):,} bytes>" if isinstance(value, bytes) else brief(value, 60)


def columns_of(features: Mapping[str, Feature], above: tuple[str, ...] = ()) -> Iterator[Column]:
    for name, feature in features.items():
        fields = feature.storage if isinstance(feature, Translation) else feature
        if not isinstance(fields, dict):
            yield Column((*above, name), feature)
        elif isinstance(feature, Translation) or name == "translation":
            yield from (Column((*above, name, code), side, code) for code, side in fields.items())
        else:
            yield from columns_of(fields, (*above, name))


def is_identifier(column: Column, views: Collection[View]) -> bool:
    """Whether the column only numbers or names the rows, and so would make any two of them differ."""
    if column.language or isinstance(column.feature, Media) or not _IDENTIFIER.fullmatch(column.name):
        return False
    for view in views:
        view = view.project(column.path[:1])
        found = np.empty(len(view), np.uint64)
        for span in view.spans():
            found[span.start : span.stop] = hashes(column.read(view.read(span)))
        found.sort()
        # A split that is in the data twice repeats its identifiers too, and is found with them.
        if (found[1:] == found[:-1]).any():
            return False
    return True


class Profile:
    """What a pass learns of a split. Rows are compared by `content` for duplicates, and by `inputs` for leaks."""

    def __init__(self, view: View, columns: list[Column], content: list[Column], inputs: list[Column]) -> None:
        self.view = view
        self.empty = {column.name for column in columns}
        self.constant = set(self.empty)
        self.content: Hashes = np.empty(len(view), np.uint64)
        self.inputs: Hashes = self.content if inputs == content else np.empty(len(view), np.uint64)
        self.has_input: Mask = np.zeros(len(view), bool)
        firsts: dict[str, int] = {}
        for span in view.spans():
            table, rows, found = view.read(span), slice(span.start, span.stop), {}
            for column in columns:
                array, name = column.read(table), column.name
                if name in self.constant or column in content:
                    found[name] = hashes(array)
                    if (found[name] != firsts.setdefault(name, found[name][0])).any():
                        self.constant.discard(name)
                if name in self.empty or (column in inputs and not self.has_input[rows].all()):
                    filled = ~column.blanks(array)
                    self.has_input[rows] |= filled & (column in inputs)
                    if filled.any():
                        self.empty.discard(name)
            self.content[rows] = combined((found[column.name] for column in content), len(span))
            if self.inputs is not self.content:
                self.inputs[rows] = combined((found[column.name] for column in inputs), len(span))
