"""Python values to Arrow arrays, exactly. Arrow's own inference would turn True into 1.0 and text into bytes."""

import datetime
import decimal
import json
from collections.abc import Callable, Collection, Mapping, Sequence, Set, ValuesView
from contextlib import suppress
from functools import reduce
from itertools import chain, compress, repeat
from operator import attrgetter, iadd, is_, is_not, itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from loadstone.errors import LimitError
from loadstone.features.buffers import as_arrow
from loadstone.features.dtypes import is_text
from loadstone.features.infer import EXACT_IN_FLOAT, MAX_FIELDS
from loadstone.features.media import STORAGE, EncodedImages, Image
from loadstone.features.misfit import Misfit
from loadstone.features.nested import lists_of, rows_of_items, struct_of
from loadstone.features.number_lists import from_integer_lists, from_numbers
from loadstone.features.types import Feature, FeatureType, Json, List, Value

MAX_DEPTH = 60
"""Arrow's files hold 64 levels of nesting."""

_SCALARS = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_(), bytes: pa.binary()}
_CONTAINERS = {list, tuple, dict}
_LISTS = (Sequence, Set, ValuesView)
_BUILT_IN: dict[type, Any] = {bytes: (bytes, bytearray, memoryview), list: _LISTS, int: int, float: float}
# A datetime is also a date, so it comes first.
_INFERRED = (datetime.datetime, datetime.date, datetime.time, datetime.timedelta, decimal.Decimal)


class Spelt(float):
    """A number in a file, with the digits that a float does not keep."""

    def __init__(self, text: str) -> None:
        self.text = text

    def value_for(self, wanted: Feature | None) -> str | float:
        dtype = wanted.dtype if isinstance(wanted, Value) else ""
        needs_digits = "string" in dtype or "decimal" in dtype or ("int" in dtype and abs(self) >= EXACT_IN_FLOAT)
        return self.text if needs_digits else float(self)


def from_values(values: Sequence[Any], wanted: Feature | None = None, depth: int = 0) -> pa.Array:
    """An array of the values' own type; Json where they have none in common, or where `wanted` says so."""
    if depth > MAX_DEPTH:
        raise LimitError(f"A value is nested more than {MAX_DEPTH} levels deep. Declare its column as Json.")
    if isinstance(wanted, Json):
        return _json(values)
    if isinstance(wanted, FeatureType):
        values, wanted = wanted.encode(values), wanted.storage
    if hasattr(values, "recordmask"):  # Its hidden values are missing.
        values = values.tolist()  # type: ignore[attr-defined]
    if isinstance(values, np.ndarray) and values.dtype != object:
        return _from_numpy(values)
    if isinstance(wanted, Value) and wanted.dtype.startswith("decimal"):
        # 1.1 stands for 1.1, and not for the binary fraction that is nearest to it.
        values = [repr(each) if type(each) is float else each for each in values]
    if (array := from_numbers(values)) is not None:
        return array
    found = set(map(type, values))
    if not (kinds := found - {type(None)}):
        return pa.nulls(len(values))
    if kinds != found and kinds <= _CONTAINERS:
        return _around_nulls(values, lambda present: _of_kinds(present, kinds, wanted, depth))
    return _of_kinds(values, kinds, wanted, depth)


def _around_nulls(values: Sequence[Any], encode: Callable[[list[Any]], pa.Array]) -> pa.Array:
    flags = bytes(map(is_not, values, repeat(None)))
    valid = np.frombuffer(flags, bool)
    try:
        array = encode(list(compress(values, flags)))
    except Misfit as misfit:
        raise misfit.at(int(np.flatnonzero(valid)[misfit.row])) from None
    return array.take(as_arrow(np.cumsum(valid) - 1, valid))


def _of_kinds(values: Sequence[Any], kinds: set[type], wanted: Feature | None, depth: int) -> pa.Array:
    if Spelt in kinds:
        return from_values([each.value_for(wanted) if type(each) is Spelt else each for each in values], wanted, depth)
    if kinds <= {list, tuple}:
        return _lists(values, wanted.feature if isinstance(wanted, List) else _items_wanted(wanted), depth)
    if kinds == {dict}:
        return _structs(values, wanted, depth)
    if kinds == {int, float} and isinstance(wanted, Value) and is_text(wanted.pa_type):
        return _json(values)  # As text, 2 must not become 2.0.
    if kinds <= _SCALARS.keys():
        return _scalars(values, kinds)
    return _from_objects(values, kinds, wanted, depth)


def _items_wanted(wanted: Feature | None) -> Feature | None:
    """The items' type, where a list of objects is wanted as an object of lists."""
    if not isinstance(wanted, dict):
        return None
    return {name: field.feature for name, field in wanted.items() if isinstance(field, List)}


def _scalars(values: Sequence[Any], kinds: set[type]) -> pa.Array:
    if kinds == {int, float} and not any(type(value) is int and abs(value) > EXACT_IN_FLOAT for value in values):
        kinds = {float}
    if len(kinds) > 1:
        return _json(values)
    try:
        array = pa.array(values, _SCALARS[kinds.pop()])
    except OverflowError:
        return _json(values)
    except UnicodeEncodeError as error:
        reason = "is not valid Unicode: it has half of a surrogate pair. Mend it, or declare the column as Json."
        raise Misfit(list(values).index(error.object), error.object, reason) from None
    if isinstance(array, pa.ChunkedArray):
        return array.cast(pa.large_string() if array.type == pa.string() else pa.large_binary()).combine_chunks()
    return array


def _lists(values: Sequence[Any], item: Feature | None, depth: int) -> pa.Array:
    lengths = np.fromiter(map(len, values), np.int64, len(values))
    if not isinstance(item, Json) and (array := from_integer_lists(values, lengths)) is not None:
        return array
    with rows_of_items(lengths):
        return lists_of(from_values(reduce(iadd, values, []), item, depth + 1), lengths, None)


def _structs(values: Sequence[Any], wanted: Feature | None, depth: int) -> pa.Array:
    names, values_at = by_key(values, are_dicts=True)
    if not all(isinstance(name, str) for name in names):
        row = next(row for row, value in enumerate(values) if not all(isinstance(name, str) for name in value))
        raise Misfit(row, values[row], "has a key that is not text. Convert its keys with str().")
    if len(names) > MAX_FIELDS and not isinstance(wanted, dict):
        return _json(values)
    fields = wanted if isinstance(wanted, dict) else {}
    return struct_of(names, lambda name: from_values(values_at(name), fields.get(name), depth + 1), len(values), None)


def by_key(rows: Sequence[Mapping[str, Any]], are_dicts: bool) -> tuple[Collection[str], Callable[[str], list[Any]]]:
    """The keys of some mappings, and what gives their values at one: None where it is lacking."""
    # Other mappings may make up a value for a key that they lack.
    if are_dicts and len(rows) and sum(map(len, rows)) == len(rows) * len(rows[0]):
        with suppress(KeyError):
            columns = {name: list(map(itemgetter(name), rows)) for name in rows[0]}
            return list(columns), columns.pop
    return dict.fromkeys(chain.from_iterable(rows)), lambda name: [row.get(name) for row in rows]


def _from_numpy(values: np.ndarray[Any, Any]) -> pa.Array:
    if values.dtype.kind in "UST":  # Arrow would end each at its first NUL.
        return from_values(values.tolist())
    try:
        array = pa.array(np.ascontiguousarray(values, values.dtype.newbyteorder("=")).reshape(-1))
    except pa.ArrowNotImplementedError:
        raise Misfit(0, values.dtype, "has no Arrow type. Convert the array with astype().") from None
    for axis in range(values.ndim - 1, 0, -1):
        array = lists_of(array, np.full(np.prod(values.shape[:axis], dtype=int), values.shape[axis]), None)
    return array


def _from_objects(values: Sequence[Any], kinds: set[type], wanted: Feature | None, depth: int) -> pa.Array:
    """Values other than plain JSON ones: arrays, tensors, dates, subclasses and mixtures."""
    if missing := {kind for kind in kinds if kind.__name__ in ("NaTType", "NAType")}:  # pandas' kinds of None.
        return from_values([None if type(value) in missing else value for value in values], wanted, depth)
    if any(hasattr(kind, "getbands") for kind in kinds):
        return pa.ExtensionArray.from_storage(EncodedImages(), pa.array(Image().encode(values), STORAGE))
    if all(hasattr(kind, "__array__") and not hasattr(kind, "recordmask") for kind in kinds):
        if any(map(is_, values, repeat(None))):
            return _around_nulls(values, lambda present: _from_objects(present, kinds, wanted, depth))
        arrays = values if kinds == {np.ndarray} else list(map(as_ndarray, values))
        if (array := _from_arrays(arrays)) is not None:
            return array
        if kinds == {np.ndarray}:
            are_objects = set(map(attrgetter("dtype"), values)) == {np.dtype(object)}
            listed: Any = np.ndarray.tolist if are_objects else _listed
            return from_values(list(map(listed, values)), wanted, depth)
    bases = {next((base for base in _INFERRED if issubclass(kind, base)), None) for kind in kinds}
    if len(bases) == 1 and None not in bases:
        return _inferred(values)
    plain = [_plain(value) for value in values]
    if any(new is not old for new, old in zip(plain, values, strict=True)):
        return from_values(plain, wanted, depth)
    return _json(values)


def _from_arrays(arrays: Sequence[np.ndarray[Any, Any]]) -> pa.Array | None:
    """Arrays that agree in all but their length keep their dtype, and never become Python numbers."""
    first = arrays[0]
    if first.dtype.kind in "OUST":
        return None
    rows = arrays if first.ndim else [array[None] for array in arrays]
    try:
        joined = np.concatenate(rows, dtype=first.dtype, casting="no")
    except TypeError, ValueError:
        return None
    items = _from_numpy(joined)
    return lists_of(items, np.fromiter(map(len, arrays), np.int64, len(arrays)), None) if first.ndim else items


def _inferred(values: Sequence[Any]) -> pa.Array:
    """Dates, times and decimals, whose unit, zone or precision Arrow works out."""
    first = next(value for value in values if value is not None)
    zoned = getattr(first, "tzinfo", None) is not None and isinstance(first, datetime.datetime)
    for row, value in enumerate(values):
        if value is not None and (getattr(value, "tzinfo", None) is not None) != zoned:
            raise Misfit(row, value, "cannot keep its time zone, or lack of one, in this column.")
    try:
        array = pa.array(values)
    except (pa.ArrowException, TypeError) as error:
        raise Misfit(0, first, f"and the values after it cannot be stored: {error}") from None
    if any(getattr(value, "nanosecond", 0) for value in values):
        return pa.array(values, pa.timestamp("ns", array.type.tz))
    if any(getattr(value, "nanoseconds", 0) for value in values):
        return pa.array(values, pa.duration("ns"))
    return array


def as_ndarray(value: Any) -> np.ndarray[Any, Any]:
    """Also of tensors, alone or in lists, that have gradients, are on a GPU, or have a type that NumPy lacks."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        return np.asarray(
            (value.float() if "bfloat" in (name := str(value.dtype)) or "float8" in name else value).numpy()
        )
    try:
        return np.asanyarray(value) if hasattr(value, "recordmask") else np.asarray(value)
    except RuntimeError, TypeError:
        if not isinstance(value, list | tuple):
            raise
        return np.asarray(list(map(as_ndarray, value)))


def _plain(value: Any) -> Any:
    """The built-in value that `value` stands for, or else itself."""
    if value is None or type(value) in (*_SCALARS, list, dict):
        return value
    if isinstance(value, pa.Scalar):
        return value.as_py()
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return value.to_pylist()
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return _listed(value)
    if hasattr(value, "tolist") and not isinstance(value, memoryview):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, str):
        return str.__str__(value)
    return next((kind(value) for kind, bases in _BUILT_IN.items() if isinstance(value, bases)), value)


def _listed(array: Any) -> Any:
    """NumPy's own `tolist` makes integers of times in nanoseconds."""
    if array.dtype.kind in "mM" and np.datetime_data(array.dtype)[0] == "ns":
        return _from_numpy(np.asarray(array)[None]).to_pylist()[0]
    return array.tolist()


def _json(values: Sequence[Any]) -> pa.Array:
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_json_default).encode
    texts = []
    for row, value in enumerate(values):
        try:
            # A lone surrogate is kept by its escape.
            texts.append(None if value is None else encode(value).encode(errors="backslashreplace"))
        except (TypeError, ValueError, RecursionError) as error:
            raise Misfit(row, value, f"cannot be stored: {error}") from None
    return pa.ExtensionArray.from_storage(pa.json_(), pa.array(texts, pa.binary()).view(pa.string()))


def _json_default(value: Any) -> Any:
    if (plain := _plain(value)) is value:
        raise TypeError(f"a {type(value).__name__} has no Arrow type in common with the rest of its column.")
    return plain
