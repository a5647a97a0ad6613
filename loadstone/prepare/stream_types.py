"""The types of a stream. Rows that were handed out cannot be converted again, so the first ones decide."""

from collections.abc import Mapping

from loadstone.errors import DataError
from loadstone.features import Feature, Features, Json, List
from loadstone.features.infer import NULL, settled, unify

_JSON = Json()


def admitting(fixed: Features, own: Mapping[str, Feature], place: str, mixed: Feature = _JSON) -> Features:
    """`fixed` if it holds values of the types `own`. Only where all values so far were missing does it gain a type."""
    if own == fixed:
        return fixed
    wider = unify(fixed, own, mixed)
    for name, feature in wider.items():
        if name not in fixed:
            change = f"has the column {name!r}, which the first rows lack"
        elif not _keeps(fixed[name], feature):
            before, now = (settled(features)[name] for features in (fixed, own))
            change = f"has {now!r} in the column {name!r}, where the first rows have {before!r}"
        else:
            continue
        raise DataError(f"{place} {change}. A stream's types cannot change midway, so declare them with features=.")
    return wider


def _keeps(old: Feature, new: Feature) -> bool:
    if old == NULL:
        return True
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_keeps(old[name], new[name]) for name in old)
    if isinstance(old, List) and isinstance(new, List):
        return old.length == new.length and _keeps(old.feature, new.feature)
    return settled({"": old}) == settled({"": new})
