"""Row filters as an option: pyarrow's lists of conditions or its expressions, to JSON and back."""

import json
from binascii import a2b_base64, b2a_base64
from typing import Any

import pyarrow as pa

from loadstone.errors import UsageError, brief, suggest
from loadstone.features import feature_of
from loadstone.features.dtypes import is_text

OPERATORS = ("==", "=", "!=", "<", "<=", ">", ">=", "in", "not in")
FILTERS_SCHEMA = {
    "type": ["array", "object", "null"],
    "additionalProperties": False,
    "properties": {"expression": {"type": "string", "description": "A pyarrow expression, as Loadstone encodes it."}},
    "required": ["expression"],
}


def filters_as_json(filters: Any) -> Any:
    """Conditions on plain values stay as they are. Anything else becomes an expression in Arrow's own encoding."""
    if filters is None or isinstance(filters, dict):
        return filters
    if type(filters).__name__ != "Expression":
        filters = _alternatives(filters)
        try:
            return json.loads(json.dumps(filters))
        except TypeError:
            filters = _combined(filters)
    _, (encoded,) = filters.__reduce__()
    return {"expression": b2a_base64(encoded, newline=False).decode()}


def bind(filters: Any, schema: pa.Schema) -> tuple[Any, list[str]]:
    """The option as an expression, and the columns of `schema` that it may need."""
    import pyarrow.compute as pc

    if isinstance(filters, dict):
        encoded = a2b_base64(filters["expression"])
        # An expression does not tell which fields it uses, but its encoding spells them out.
        names = [name for name in schema.names if name.encode() in encoded]
        return pc.Expression._deserialize(pa.py_buffer(encoded)), names
    alternatives = [
        [[name, operator, _typed(value, name, schema)] for name, operator, value in conditions]
        for conditions in _alternatives(filters)
    ]
    return _combined(alternatives), list({name: None for conditions in alternatives for name, _, _ in conditions})


def never_matches_nan(filters: Any) -> bool:
    """Whether it is certain that no condition holds for NaN."""
    return not isinstance(filters, dict) and all(
        operator not in ("!=", "in", "not in") for conditions in _alternatives(filters) for _, operator, _ in conditions
    )


def _alternatives(filters: Any) -> list[list[Any]]:
    """Filters as a list of alternatives, each a list of conditions that must all hold."""

    def is_condition(item: Any) -> bool:
        return isinstance(item, list) and len(item) == 3 and isinstance(item[0], str)

    def are_conditions(items: Any) -> bool:
        return isinstance(items, list) and bool(items) and all(map(is_condition, items))

    alternatives = [filters] if are_conditions(filters) else filters
    if not isinstance(alternatives, list) or not all(map(are_conditions, alternatives)):
        raise UsageError(
            "filters must be a list of conditions such as [('year', '>=', 2020)], a list of such lists, "
            f"or a pyarrow expression, not {brief(filters)}."
        )
    for name, operator, value in (condition for conditions in alternatives for condition in conditions):
        if operator not in OPERATORS:
            raise UsageError(f"Unknown operator {operator!r} in filters. Choose from {', '.join(OPERATORS)}.")
        if value is None or (operator.endswith("in") and isinstance(value, str | int | float)):
            raise UsageError(
                f"The filter {name} {operator} {value!r} can match no row. "
                "`in` takes a list, and missing values are found with pyarrow.compute.field(name).is_null()."
            )
    return alternatives


def _combined(alternatives: list[list[Any]]) -> Any:
    from pyarrow.parquet import filters_to_expression

    return filters_to_expression(alternatives)


def _typed(value: Any, name: str, schema: pa.Schema) -> Any:
    """Text as the type of the column that it is compared with: a spec has no other way to write a date."""
    if name not in schema.names:
        raise UsageError(f"filters has the unknown column {name!r}. {suggest(name, schema.names)}")
    values = value if isinstance(value, list) else [value]
    kind = getattr(feature_of(schema.field(name).type), "pa_type", pa.string())
    if is_text(kind) or not all(isinstance(each, str) for each in values):
        return value
    typed = pa.array(values, pa.string()).cast(kind)
    return typed if isinstance(value, list) else typed[0]
