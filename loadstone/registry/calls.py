"""Calls as Python text, for a user to copy."""

import json
import os
from typing import Any

from loadstone.plan import redact


def call_text(function: str, /, *arguments: Any, **keywords: Any) -> str:
    """The call without its arguments that are None, and without the secrets of its URLs."""
    texts = [_literal(value) for value in arguments if value is not None]
    texts += [f"{name}={_literal(value)}" for name, value in keywords.items() if value is not None]
    return f"{function}({', '.join(texts)})"


def _literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str | os.PathLike):
        text = redact(os.fspath(value))
        return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)
    return repr(value) if isinstance(value, int | float | None) else "..."
