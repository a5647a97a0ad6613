"""JSON Schema's failures, in words for people."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator, ValidationError, validators

from loadstone.errors import brief, suggest

_KINDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "null": "null",
    "array": "a list",
    "object": "a mapping",
}


class Fault(NamedTuple):
    path: tuple[str | int, ...]
    message: str
    key: bool = False
    """Whether the fault lies with the key at `path` rather than its value."""


def _unique_items(validator: Any, wanted: bool, value: Any, schema: Any) -> Iterator[ValidationError]:
    """In place of jsonschema's own, which takes quadratic time over items that cannot be sorted."""
    for item, count in Counter(map(repr, value) if wanted and isinstance(value, list) else ()).items():
        if count > 1:
            yield ValidationError(f"has {item[:80]} twice. Keep one.")


_Validator = validators.extend(Draft202012Validator, {"uniqueItems": _unique_items})  # type: ignore[no-untyped-call]


def faults(value: Any, schema: Mapping[str, Any], noun: str = "key") -> Iterator[Fault]:
    """All that is wrong with `value`. `noun` is what its own keys are called."""
    for error in _Validator(schema).iter_errors(value):
        yield from _explain(error, noun)


def kinds_of(schema: Mapping[str, Any]) -> list[str]:
    """The JSON types that a schema names, or that its listed values have."""
    named = schema.get("type", [])
    listed = [schema["const"]] if "const" in schema else schema.get("enum", [])
    names = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
    return ([named] if isinstance(named, str) else list(named)) + [names.get(type(item), "array") for item in listed]


def _explain(error: ValidationError, noun: str) -> Iterator[Fault]:
    path = tuple(error.absolute_path)
    schema: Any = error.schema
    value: Any = error.instance
    if error.validator == "additionalProperties":
        known, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
        for key in value:
            if key not in known and not any(re.search(pattern, key) for pattern in patterns):
                message = f"Unknown {'key' if path else noun} {brief(key)}. {suggest(str(key), known)}"
                yield Fault((*path, key), message, key=True)
    elif error.validator == "required":
        for key in schema["required"]:
            if key not in value:
                about = schema.get("properties", {}).get(key, {}).get("description", "")
                yield Fault((*path, key), f"Add the missing {'key' if path else noun} {key!r}. {about}".strip())
    elif "propertyNames" in error.absolute_schema_path and isinstance(value, str):
        yield Fault((*path, value), f"{brief(value)} cannot be a name here. {schema.get('description', '')}", key=True)
    elif fitting := _fitting_branch(error):
        for cause in fitting:
            yield from _explain(cause, noun)
    else:
        subject = next((step for step in reversed(path) if isinstance(step, str)), "The spec")
        item = "An item of " if path and isinstance(path[-1], int) else ""
        yield Fault(path, f"{item}{subject} {_requirement(error)}")


def _fitting_branch(error: ValidationError) -> list[ValidationError]:
    """The failures of the first alternative that at least takes the value's type."""
    by_branch: dict[Any, list[ValidationError]] = {}
    for cause in error.context or ():
        by_branch.setdefault(cause.relative_schema_path[0], []).append(cause)
    for causes in by_branch.values():
        if not any(cause.validator == "type" and not cause.relative_path for cause in causes):
            return causes
    return []


def _requirement(error: ValidationError) -> str:
    schema: Any = error.schema
    value: Any = error.instance
    containers: dict[type, str] = {dict: "a mapping", list: "a list"}
    shown = containers.get(type(value)) or ("empty" if value == "" else brief(value))
    kinds = kinds_of(schema) if error.validator == "type" else []
    if error.context:
        kinds = [kind for cause in error.context if isinstance(cause.schema, dict) for kind in kinds_of(cause.schema)]
    if error.validator == "enum":
        return f"cannot be {shown}. {suggest(str(value), map(str, schema['enum']))}"
    if error.validator in ("pattern", "not", "oneOf", "dependentSchemas") and "description" in schema:
        return f"cannot be {shown if isinstance(value, str) else 'like this'}. {schema['description']}"
    if kinds:
        expected = schema.get("title") or " or ".join(dict.fromkeys(_KINDS[kind] for kind in kinds))
        return f"must be {expected}, not {shown}."
    if error.validator in ("minLength", "minItems", "minProperties") and not value:
        return "must not be empty."
    if error.validator == "uniqueItems":
        return error.message
    return f"is invalid: {error.message}."
