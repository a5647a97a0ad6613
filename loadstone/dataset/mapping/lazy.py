"""The rows and batches that a function receives. A column is read and converted only once it is asked for."""

import pickle
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, MutableMapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from loadstone.dataset.copying import SCALARS
from loadstone.dataset.formats import Format
from loadstone.dataset.mapping.objects import Objects
from loadstone.dataset.views.many_rows import to_values
from loadstone.features import ClassLabel, Feature, Features, Value
from loadstone.features.dtypes import is_bytes, is_text
from loadstone.features.encode import as_ndarray
from loadstone.features.media import has_media

DELETED: Any = object()


class Input(NamedTuple):
    """A run of rows."""

    features: Features
    rows: range
    """Their numbers in the dataset."""
    read: Callable[[str], pa.ChunkedArray]
    trace: Callable[[Iterable[Any], range], Iterable[Any]] | None = None
    """Wraps the arguments of the calls, given the first row of each, to keep track of which is under way."""
    objects: Mapping[str, Objects] = {}


class Cells(dict[str, Any]):
    """For each column touched, its value in each unit. A unit is what one call gets: a row, or a batch."""

    def __init__(self, source: Input, batch_size: int | None, format: Format, watch: bool) -> None:
        """`watch` notes enough to tell later whether values were changed in place."""
        self.source, self.batch_size, self.format, self.watch = source, batch_size, format, watch
        self.names = dict.fromkeys(format.shown(source.features))
        self.edits: dict[int, dict[str, Any]] = {}
        """What was assigned to, or DELETED from, each unit."""
        self.has_only_scalar_edits = True
        self.measured: frozenset[str] = frozenset()
        """The columns of lists for which anything of the same length will do."""
        self.may_change = True
        """False if the function is known to change no value in place."""
        self.removed: Collection[str] = ()
        """The columns that the result lacks unless they are returned."""
        self._checks: list[tuple[str, Callable[[], bool]]] = []

    def __missing__(self, name: str) -> Any:
        if name not in self.names:
            raise KeyError(name)
        column, size = self.source.read(name), self.batch_size or 1
        if name in self.source.objects:
            self[name] = self._units_of(name, self.source.objects[name].values)
        elif name in self.measured:
            self[name] = _stand_ins(column, self.batch_size)
        elif has_media(self.source.features[name]):
            # They are large, and a broken file must fail its own row alone.
            self[name] = _OnDemand(lambda at: self._watched(name, column.slice(at * size, size))[0])
        else:
            self[name] = self._watched(name, column)
        return self[name]

    def units(self, count: int, kind: type[Row]) -> Iterator[Row]:
        for at in range(count):
            row = kind()  # An `__init__` would double the cost of a row.
            row._cells, row._at, row._edits = self, at, None
            yield row

    def gave(self, name: str, at: int, value: object) -> bool:
        """Whether this is the very object that a call got. Asking decodes nothing."""
        units: Any = self.get(name)
        return units is not None and value is (units.get(at) if isinstance(units, _OnDemand) else units[at])

    def changed(self, among: Collection[str]) -> list[str]:
        """Those of these columns whose values were changed in place."""
        return list(dict.fromkeys(name for name, is_intact in self._checks if name in among and not is_intact()))

    def stop_measuring(self) -> None:
        for name in self.measured:
            self.pop(name, None)
        self.measured = frozenset()

    def release(self) -> None:
        """Free decoded media at once. They are held in a cycle, and are too large to wait for the garbage collector."""
        for name in [name for name, values in self.items() if isinstance(values, _OnDemand)]:
            del self[name]
        self._checks.clear()

    def _units_of(self, name: str, objects: list[Any]) -> list[Any]:
        """An object that is changed in place is passed on so. Only the lists that make batches need watching."""
        if not (size := self.batch_size):
            return objects
        batches = [objects[start : start + size] for start in range(0, len(objects), size)]
        if self.watch:
            before = [list(map(id, batch)) for batch in batches]
            self._checks.append((name, lambda: before == [list(map(id, batch)) for batch in batches]))
        return batches

    def _watched(self, name: str, column: pa.ChunkedArray) -> list[Any]:
        values = self._convert(name, column)
        if self.watch and self.may_change:
            if name in self.removed:  # Seldom asked about, so nothing is prepared.
                self._checks.append((name, lambda: _snapshot(values) == _snapshot(self._convert(name, column))))
            elif check := self._check(values, self.source.features[name]):
                self._checks.append((name, check))
        return values

    def _convert(self, name: str, column: pa.ChunkedArray) -> list[Any]:
        feature, size = self.source.features[name], self.batch_size
        parts = [column.slice(start, size) for start in range(0, len(column), size)] if size else [column]
        if self.format.type is None:
            return [to_values(part, feature) for part in parts] if size else to_values(column, feature)
        formatter = self.format.formatter(Features({name: feature}))
        tables = [pa.table({name: part}) for part in parts]
        return [unit[name] for unit in (map(formatter.batch, tables) if size else formatter.rows(tables))]

    def _check(self, values: list[Any], feature: Feature) -> Callable[[], bool] | None:
        """What tells whether these values are still intact, unless nothing can change them."""
        if self.format.type is None and isinstance(feature, Value | ClassLabel):
            if not self.batch_size:
                return None
            if is_text(feature.pa_type) or is_bytes(feature.pa_type):
                copies = [batch.copy() for batch in values]
                return lambda: values == copies
        before = _snapshot(values)
        return lambda: _snapshot(values) == before


class _OnDemand(dict[int, Any]):
    """Each value is made when it is first asked for."""

    def __init__(self, load: Callable[[int], Any]) -> None:
        self._load = load

    def __missing__(self, at: int) -> Any:
        return self.setdefault(at, self._load(at))


def _stand_ins(lists: pa.ChunkedArray, batch_size: int | None) -> list[Any]:
    ranges = _OnDemand(lambda length: length if length is None else range(length))
    values = [ranges[length] for chunk in lists.chunks for length in chunk.value_lengths().to_pylist()]
    return [values[start : start + batch_size] for start in range(0, len(values), batch_size)] if batch_size else values


def _snapshot(values: list[Any]) -> object:
    """Equal only for values of the same content and types. `==` would take 1 for 1.0, and no NaN for itself."""
    from msgspec import msgpack

    try:
        return msgpack.encode(values, enc_hook=_contents)
    except Exception:  # Pickling runs the values' own code.
        return object()


def _contents(value: Any) -> object:
    if not (isinstance(value, np.ndarray | np.generic) or hasattr(value, "detach")):
        return pickle.dumps(value)
    array = as_ndarray(value)
    return array.shape, array.tolist() if array.dtype.hasobject else array.tobytes()


class Row(MutableMapping[str, Any]):
    """A row, or a batch as a mapping from names to lists."""

    __slots__ = ("_at", "_cells", "_edits")
    _at: int
    _cells: Cells
    _edits: dict[str, Any] | None

    def __getitem__(self, name: str) -> Any:
        if self._edits is None or name not in self._edits:
            return self._cells[name][self._at]
        if (value := self._edits[name]) is DELETED:
            raise KeyError(name)
        return value

    def __setitem__(self, name: str, value: Any) -> None:
        if type(value) not in SCALARS:
            self._cells.has_only_scalar_edits = False
        if self._edits is None:
            self._edits = self._cells.edits[self._at] = {name: value}
        else:
            self._edits[name] = value

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self[name] = DELETED

    def __contains__(self, name: Any) -> bool:
        if self._edits is not None and name in self._edits:
            return self._edits[name] is not DELETED
        return name in self._cells.names

    def __iter__(self) -> Iterator[str]:
        if self._edits is None:
            return iter(self._cells.names)
        return iter([name for name, value in (self._cells.names | self._edits).items() if value is not DELETED])

    def __len__(self) -> int:
        return len(list(iter(self)))

    def copy(self) -> dict[str, Any]:
        return dict(self)

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**other, **self}

    def __ior__(self, other: Mapping[str, Any]) -> Row:
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        return repr(dict(self))


class DictLike(Row):
    """What `filter` passes. In `datasets` that is a dict, so a function may test for one."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return dict
