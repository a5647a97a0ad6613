"""Arrow's `take` and `filter` read the wrong memory in a slice of fixed-size lists that are nested, as arrays are.

They go right when the offset is on the innermost values, so pass rows through `rebased` before either.
"""

from functools import cache
from typing import Any

import pyarrow as pa


def rebased(rows: Any) -> Any:
    """An array, batch or table with the same values in the same buffers, that is safe to take from."""
    if isinstance(rows, pa.Table | pa.RecordBatch):
        if not any(map(_at_risk, rows.schema.types)):
            return rows
        return type(rows).from_arrays(list(map(rebased, rows.columns)), schema=rows.schema)
    if not _at_risk(rows.type):
        return rows
    return pa.chunked_array(map(_moved, rows.chunks), rows.type) if isinstance(rows, pa.ChunkedArray) else _moved(rows)


@cache
def _at_risk(kind: pa.DataType, in_fixed: bool = False) -> bool:
    fixed = isinstance(kind, pa.FixedSizeListType)
    return (fixed and in_fixed) or any(_at_risk(kind.field(at).type, fixed) for at in range(kind.num_fields))


def _moved(array: pa.Array) -> pa.Array:
    kind, nulls = array.type, array.is_null() if array.null_count else None
    if isinstance(kind, pa.FixedSizeListType) and kind.list_size:
        items = array.values.slice(array.offset * kind.list_size, len(array) * kind.list_size)
        return pa.FixedSizeListArray.from_arrays(_moved(items), type=kind, mask=nulls)
    if isinstance(kind, pa.StructType) and _at_risk(kind):
        fields = [_moved(array.field(at)) for at in range(kind.num_fields)]
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=nulls)
    if isinstance(kind, pa.ListType | pa.LargeListType) and _at_risk(kind):
        return pa.Array.from_buffers(kind, len(array), array.buffers()[:2], -1, array.offset, [_moved(array.values)])
    return array
