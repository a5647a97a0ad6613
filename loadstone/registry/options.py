"""Check a builder's options against its schema."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from loadstone.errors import UsageError

if TYPE_CHECKING:
    from loadstone.builders.base import Builder


def check_options(builder_class: type[Builder], options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` as JSON values, or an error that lists all that is wrong with them."""
    checked = builder_class.options_as_json(_as_json(options))
    if checked or builder_class.options_schema.get("required"):
        from loadstone.registry.schema import faults

        if messages := [fault.message for fault in faults(checked, builder_class.options_schema, "option")]:
            raise UsageError(" ".join(dict.fromkeys(messages)))
    return checked


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        # Sorted, since the options are part of the cache key.
        value = sorted(value, key=repr)
    return [_as_json(item) for item in value] if isinstance(value, list | tuple | range) else value
