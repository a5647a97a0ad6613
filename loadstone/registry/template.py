"""`${name}` substitution, the only logic that a spec has. `$${` stands for a literal `${`."""

import re
from collections.abc import Mapping
from typing import Any

TEMPLATED = ("description", "options", "files", "columns", "features", "splits")
"""The keys whose texts are templates."""

_PLACEHOLDER = re.compile(r"\$\$\{|\$\{([^{}]*)\}?")


def placeholders(text: str) -> list[str]:
    """The names in a template. One whose brace is never closed keeps its opening, and so is no variable's name."""
    return [
        match[1] if match[0][-1] == "}" else match[0] for match in _PLACEHOLDER.finditer(text) if match[1] is not None
    ]


def pieces(text: str) -> list[str]:
    """A template as text, name, text, ..., text."""
    return re.split(r"\$\{([^{}]*)\}", text)


def fill(value: Any, variables: Mapping[str, str]) -> Any:
    """A JSON value with its texts and keys filled in. Unknown names stay as they are."""
    if isinstance(value, str) and "${" in value:
        return _PLACEHOLDER.sub(lambda match: "${" if match[1] is None else variables.get(match[1], match[0]), value)
    if isinstance(value, list):
        return [fill(item, variables) for item in value]
    if isinstance(value, dict):
        return {fill(key, variables): fill(item, variables) for key, item in value.items()}
    return value
