"""Columns that Spark, Hive and pyarrow keep in the names of folders, as in `year=2024/part-0.parquet`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

    from loadstone.builders.base import Builder, Chunk
    from loadstone.fetch.file import File

PARTITIONS_OPTION = {
    "type": "object",
    "additionalProperties": {"enum": ["string", "int64"]},
    "description": "The types of the columns that are kept in folder names, as in year=2024/part-0.parquet.",
}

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


def partition_values(file: File, types: Mapping[str, str]) -> dict[str, pa.Scalar]:
    import pyarrow as pa

    values = partitions_in(file.name)
    return {name: pa.scalar(values.get(name), pa.string()).cast(kind) for name, kind in types.items()}


def with_partitions(chunks: Iterable[Chunk], builder: Builder, file: File) -> Iterator[Chunk]:
    """Add the columns of the builder's `partitions` option that the file lacks, unless features leave them out."""
    import pyarrow as pa

    from loadstone.features.convert import match_names

    values = partition_values(file, builder.options.get("partitions", {}))
    shown = values if builder.wanted is None else match_names(values, builder.wanted).values()

    def widened(chunk: Chunk) -> Chunk:
        table = chunk.table
        for name in shown:
            if name not in table.column_names:
                table = table.append_column(name, pa.repeat(values[name], table.num_rows))
        return chunk._replace(table=table)

    return map(widened, chunks)
