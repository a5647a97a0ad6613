"""The Python that loads what a page shows."""

import json
from typing import Any

from loadstone.plan import redact
from loadstone.viewer.opening import Wanted


def snippet(wanted: Wanted, is_streamed: bool) -> str:
    listed, config, split = wanted
    if listed.is_saved:
        function, arguments = "load_from_disk", [_literal(listed.path)]
    else:
        keywords = {**listed.keywords, "split": split, "streaming": is_streamed or None}
        function = "load_dataset"
        arguments = [_literal(each) for each in (listed.path, config) if each is not None]
        arguments += [f"{name}={_literal(value)}" for name, value in keywords.items() if value is not None]
    return f"from loadstone import {function}\n\ndataset = {function}({', '.join(arguments)})"


def _literal(value: Any) -> str:
    """A URL loses its password and query values, since a page may be shown to others."""
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str):
        return json.dumps(redact(value), ensure_ascii=False) if value.isprintable() else ascii(redact(value))
    return repr(value)
