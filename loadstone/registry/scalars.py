"""Give a spec's text the types that a schema asks for. Where it asks for none, text stays text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from loadstone.registry.document import Plain
from loadstone.registry.schema import kinds_of

NULLS = ("null", "Null", "NULL", "~", "")


def typed(value: Any, schema: Mapping[str, Any]) -> Any:
    return _typed(value, [schema], schema)


def _typed(value: Any, schemas: list[Any], root: Mapping[str, Any]) -> Any:
    schemas = [branch for schema in schemas for branch in _branches(schema, root)]
    if isinstance(value, dict):
        return {key: _typed(item, [_of_key(each, key) for each in schemas], root) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item, [_of_item(each, at) for each in schemas], root) for at, item in enumerate(value)]
    return _scalar(value, {kind for schema in schemas for kind in kinds_of(schema)})


def _scalar(text: str, kinds: set[str]) -> Any:
    may_be_text = "string" in kinds
    if may_be_text and not isinstance(text, Plain):
        return str(text)
    booleans = {"true": True, "false": False} | ({} if may_be_text else {"yes": True, "no": False})
    if "boolean" in kinds and text.lower() in booleans:
        return booleans[text.lower()]
    if "null" in kinds and text in NULLS:
        return None
    # No leading zeros, so that 007 stays as it is.
    if kinds & {"integer", "number"} and re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,30})", text):
        return int(text)
    if "number" in kinds and re.fullmatch(r"[-+]?(0|[1-9][0-9]*)?(\.[0-9]+|(?<=[0-9]))([eE][-+]?[0-9]+)?", text):
        return float(text)
    return str(text)


def _of_key(schema: Mapping[str, Any], key: str) -> Any:
    return schema.get("properties", {}).get(key, schema.get("additionalProperties"))


def _of_item(schema: Mapping[str, Any], index: int) -> Any:
    prefix = schema.get("prefixItems", [])
    return prefix[index] if index < len(prefix) else schema.get("items")


def _branches(schema: Any, root: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """A schema and all those that it refers to or offers as alternatives."""
    if not isinstance(schema, Mapping):
        return
    yield schema
    if schema.get("$ref", "").startswith("#/$defs/"):
        yield from _branches(root["$defs"][schema["$ref"].removeprefix("#/$defs/")], root)
    for keyword in "anyOf", "oneOf", "allOf":
        for branch in schema.get(keyword, ()):
            yield from _branches(branch, root)
