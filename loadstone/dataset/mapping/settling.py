"""Settle the columns and types of a result from those of its parts, alike however the rows were divided."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from loadstone.dataset.mapping.call import Call
from loadstone.dataset.mapping.merge import Produced
from loadstone.errors import DataError, UsageError, some
from loadstone.features import ClassLabel, Feature, Features, Json, List, Value, arrow_type
from loadstone.features.convert import convert_column
from loadstone.features.dtypes import is_list, is_text
from loadstone.features.infer import family, observe, settled, unify
from loadstone.features.misfit import Misfit
from loadstone.features.nested import fields_of

# Where their values allow it, tokenizers' outputs get the narrow types that they have in `datasets`.
_NARROW = {"input_ids": "int32", "attention_mask": "int8", "token_type_ids": "int8", "special_tokens_mask": "int8"}


class Outline(NamedTuple):
    """All that must be known of one part of a result to settle the whole."""

    names: Sequence[str] | None
    features: Features
    """The types of the columns that were produced."""
    fitting: Sequence[str]
    """Those of them whose values also fit their preferred type."""


class Settled(NamedTuple):
    features: Features
    written: Features
    """The columns that are not simply the input's."""


def outline(call: Call, source: Features, produced: Produced) -> Outline:
    if call.features is not None or not produced.columns:
        return Outline(produced.names, produced.features, [])
    fitting = [
        name
        for name, own in produced.features.items()
        if (wanted := _preferred(call, source, name, own)) is not None
        and (own == wanted or _fits(produced.columns[name], wanted))
    ]
    return Outline(produced.names, observe(pa.table(produced.columns), produced.features), fitting)


def settle(call: Call, source: Features, outlines: Sequence[Outline]) -> Settled:
    if call.features is None and all(part.names is None for part in outlines):
        return Settled(source, Features())
    listed = [call.kept(source) if part.names is None else part.names for part in outlines]
    counts = Counter(chain.from_iterable(listed))
    names = list(counts)
    if min(counts.values(), default=0) < len(listed):  # A column that some parts lack keeps its place too.
        names = [name for name in dict.fromkeys([*source, *names]) if name in counts]
    features, written = Features(), Features()
    for name in names if call.features is None else _declared(call.features, names):
        making = [part for part in outlines if name in part.features]
        passing = counts[name] - len(making)
        if call.features is not None:
            features[name] = call.features[name]
        else:
            features[name] = _common(call, source, name, making, passing > 0) if making else source[name]
        if passing < len(outlines) or features[name] != source[name]:
            written[name] = features[name]
    return Settled(features, written)


def may_be_altered(column: pa.ChunkedArray, final: Feature | None) -> bool:
    """Whether values that end up as Json may have been given keys, or a decimal point, to match their neighbours."""
    kind, as_json = column.type, isinstance(final, Json)
    if is_list(kind):
        return may_be_altered(pc.list_flatten(column), final.feature if isinstance(final, List) else final)
    if pa.types.is_struct(kind):
        return any(
            (as_json and field.null_count > column.null_count)
            or may_be_altered(field, final.get(name) if isinstance(final, dict) else final)
            for name, field in zip(kind.names, column.flatten(), strict=True)
        )
    return bool(as_json and kind == pa.float64() and pc.any(pc.equal(column, pc.floor(column))).as_py())


def conform(
    names: Sequence[str] | None,
    columns: Mapping[str, pa.ChunkedArray],
    length: int,
    read: Callable[[str], pa.ChunkedArray | None],
    features: Features,
) -> pa.Table:
    """One part's columns as `features`. What it did not produce is the input's, or else null."""

    present = set(features if names is None else names)

    def column(name: str) -> pa.ChunkedArray:
        found = columns.get(name)
        if found is None and name in present:
            found = read(name)
        return convert_column(pa.chunked_array([pa.nulls(length)]) if found is None else found, features[name])

    return pa.table(fields_of(features, column))


def _declared(features: Features, names: list[str]) -> list[str]:
    if set(features) != set(names):
        raise UsageError(
            f"features= must list the columns of the result, which are {some(names, 30)}, but it lists "
            f"{some(features, 30)}. Declare the others too, or name them in remove_columns."
        )
    return list(features)


def _common(call: Call, source: Features, name: str, making: list[Outline], passing: bool) -> Feature:
    common = Features()
    for part in making:
        common = unify(common, {name: part.features[name]}, Json() if call.mixed_as_json else None)
    own: Feature = settled(common)[name]
    wanted = _preferred(call, source, name, own)
    if wanted is not None and all(name in part.fitting for part in making):
        return wanted
    if passing:
        own = settled(unify(common, {name: _stored(source[name])}, Json() if call.mixed_as_json else None))[name]
    if not call.mixed_as_json and "Json()" in repr(own):
        raise DataError(f"Column {name!r} has values of different types. Pass on_mixed_types='use_json' to keep them.")
    return own


def _stored(feature: Feature) -> Feature:
    return feature.storage if isinstance(feature, ClassLabel) else feature


def _preferred(call: Call, source: Features, name: str, own: Feature) -> Feature | None:
    """The type that a column keeps if all its values fit."""
    if name in source and call.try_original_type:
        original: Feature = source[name]
        return original
    return _narrowed(own, Value(_NARROW[name])) if name in _NARROW else None


def _narrowed(own: Feature, item: Value) -> Feature:
    return own.of(_narrowed(own.feature, item)) if isinstance(own, List) else item


def _fits(column: pa.ChunkedArray, wanted: Feature) -> bool:
    """Whether `wanted` holds these values as they are. No float fits an integer, and no text a number."""
    kind = column.type
    if column.null_count == len(column) or isinstance(wanted, Json):
        return True
    if isinstance(wanted, dict):
        fields = zip(kind.names, column.flatten(), strict=True) if pa.types.is_struct(kind) else None
        return fields is not None and all(key in wanted and _fits(field, wanted[key]) for key, field in fields)
    if isinstance(wanted, List):
        sized = is_list(kind) and (wanted.length < 0 or _all(pc.equal(pc.list_value_length(column), wanted.length)))
        return sized and _fits(pc.list_flatten(column), wanted.feature)
    if isinstance(wanted, ClassLabel) and is_text(kind):
        return _all(pc.is_in(column.drop_null(), pa.array(wanted.names, kind)))
    if not isinstance(wanted, Value | ClassLabel):
        return _fits(column, wanted.storage)
    target = arrow_type(wanted)
    if family(kind) != family(target) and (family(kind), family(target)) != ("integer", "float"):
        return False
    if getattr(kind, "tz", None) != getattr(target, "tz", None):
        return False
    try:
        converted = convert_column(column, wanted)
    except Misfit:
        return False
    rounds = pa.types.is_floating(kind) and target.bit_width < kind.bit_width
    return not rounds or _all(pc.or_(pc.equal(converted.cast(kind), column), pc.is_nan(column)))


def _all(flags: Any) -> bool:
    return pc.all(flags).as_py() is not False
