"""Cache keys. A key covers all that decides a part's rows, and nothing else."""

from collections.abc import Mapping, Sequence
from typing import Any

from loadstone.fetch.identity import Identity
from loadstone.plan import Plan, Resource, redact
from loadstone.store.records import key_of

REVISION = 1
"""Raise this when the code between builders and the store gives other rows: inference, conversion or rules."""


def part_keys(
    plan: Plan, builder: list[Any], name: str, parts: Sequence[int], identities: Mapping[Resource, Identity]
) -> dict[int, str]:
    source = plan.sources[name]
    recipe = key_of(REVISION, builder, sorted(source.options.items()), source.columns, repr(plan.features))
    keys: dict[int, str] = {}
    for at in parts:
        # A file's name counts, since formats and labels are read from names.
        inputs = [
            (redact(each.resource.location), identities[each.resource].digest, *each[1:])
            for each in source.parts[at].inputs
        ]
        # Row numbers go on from the part before.
        keys[at] = key_of(recipe, inputs, keys[at - 1] if at and source.columns.row_number else None)
    return keys
