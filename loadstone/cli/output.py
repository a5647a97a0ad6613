"""All that the commands print goes through here, so that no data can drive the terminal."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

# Control characters, line separators, the codes that reorder a whole line, and lone surrogates.
_UNSAFE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """`text` with its control characters as Python would write them, such as `\\n` and `\\x1b`."""
    return text if text.isprintable() else re.sub(_UNSAFE, lambda match: ascii(match[0])[1:-1], text)


def echo(*lines: str, err: bool = False) -> None:
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    for line in lines:
        click.echo(printable(line).encode(encoding, "backslashreplace").decode(encoding), err=err)


def echo_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Rows of cells, in aligned columns."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    echo(*((indent + "  ".join(map(str.ljust, row, widths, strict=True))).rstrip() for row in cells))


def echo_json(value: Any) -> None:
    """One JSON document in UTF-8, in which other scripts stay readable."""
    import json

    text = json.dumps(as_json(value), ensure_ascii=False, indent=2)
    safe = re.sub(_UNSAFE, lambda match: "\n" if match[0] == "\n" else f"\\u{ord(match[0]):04x}", text)
    click.echo(safe.encode())


def as_json(value: Any) -> Any:
    """A value in JSON's own types. What JSON lacks becomes text: bytes in base64, times in ISO 8601, NaN by name."""
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}.get(str(value), value)
    if isinstance(value, bytes):
        from base64 import b64encode

        return b64encode(value).decode()
    if hasattr(value, "getbands"):
        return f"<{value.mode} image of {value.width}x{value.height}>"
    if getattr(value, "ndim", 0):
        return f"<{value.dtype} array of {'x'.join(map(str, value.shape))}>"
    if value is None or isinstance(value, str | int):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def byte_size(size: float | None) -> str:
    if size is None:
        return "unknown size"
    units = ["B", "kB", "MB", "GB", "TB"]
    while size >= 999.95 and len(units) > 1:
        size, units = size / 1000, units[1:]
    return f"{size:.{units[0] != 'B':d}f} {units[0]}"
