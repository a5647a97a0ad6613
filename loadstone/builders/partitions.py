"""Columns that Spark, Hive and pyarrow keep in the names of folders, as in `year=2024/part-0.parquet`."""

import re
from collections.abc import Iterable

_NULL = "__HIVE_DEFAULT_PARTITION__"


def partitions_in(path: str) -> dict[str, str | None]:
    if "=" not in path:
        return {}
    from urllib.parse import unquote

    pairs = re.findall(r"(?:^|/)([^/=]+)=([^/]*)(?=/)", path)
    return {unquote(name): None if value == _NULL else unquote(value) for name, value in pairs}


def partition_types(paths: Iterable[str]) -> dict[str, str]:
    """Integers where all the values are spelt as integers are, and otherwise text."""
    types: dict[str, str] = {}
    for path in paths:
        for name, value in partitions_in(path).items():
            is_integer = value is None or re.fullmatch(r"0|-?[1-9][0-9]{0,17}", value)
            types[name] = types.get(name, "int64") if is_integer else "string"
    return types
