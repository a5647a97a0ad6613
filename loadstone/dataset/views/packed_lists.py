"""Lists of numbers seen as bytes. Arrow gathers a list item by item, but bytes with one copy for each row."""

import numpy as np
import pyarrow as pa


def is_packable(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType) and (
        pa.types.is_integer(kind.value_type) or pa.types.is_floating(kind.value_type)
    )


def packed(batch: pa.RecordBatch) -> pa.RecordBatch | None:
    """The same memory with such lists as bytes, unless one has a null."""
    columns = batch.columns
    for at, lists in enumerate(columns):
        if is_packable(lists.type):
            items = lists.values
            if lists.null_count or items.null_count or not len(items):
                return None
            ends = np.frombuffer(lists.buffers()[1], np.int32, len(lists) + 1, 4 * lists.offset).astype(np.int64)
            buffers = [None, pa.py_buffer((ends + items.offset) * items.type.byte_width), items.buffers()[1]]
            columns[at] = pa.Array.from_buffers(pa.large_binary(), len(lists), buffers)
    return pa.record_batch(columns, names=batch.schema.names)


def unpacked(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Rows that were taken from packed batches, as lists again."""
    columns = batch.columns
    for at, kind in enumerate(schema.types):
        if is_packable(kind):
            _, offsets, data = columns[at].buffers()
            ends = np.frombuffer(offsets, np.int64, len(batch) + 1) // kind.value_type.byte_width
            if ends[-1] >= 2**31:
                raise pa.ArrowCapacityError("These lists have too many items for one array.")
            items = pa.Array.from_buffers(kind.value_type, int(ends[-1]), [None, data])
            buffers = [None, pa.py_buffer(ends.astype(np.int32))]
            columns[at] = pa.Array.from_buffers(kind, len(batch), buffers, children=[items])
    return pa.record_batch(columns, schema)
