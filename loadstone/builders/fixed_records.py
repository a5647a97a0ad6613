"""Binary files of fixed-size records, such as those of CIFAR."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from loadstone.builders.base import Builder, Chunk
from loadstone.errors import DataError, UsageError
from loadstone.fetch.file import File

_DTYPES = [*(f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64)), "float16", "float32", "float64"]
_FIELD = {
    "type": "object",
    "additionalProperties": False,
    "required": ["name", "dtype"],
    "properties": {
        "name": {"type": "string", "minLength": 1, "description": "The column's name."},
        "dtype": {"enum": _DTYPES, "description": "The type of its values."},
        "shape": {
            "type": "array",
            "items": {"type": "integer", "minimum": 1},
            "maxItems": 5,
            "description": "Its dimensions, if it is an array.",
        },
        "channels_first": {
            "type": "boolean",
            "description": "Whether the file has an image's channels one after the other.",
        },
    },
}


class FixedRecordsBuilder(Builder):
    """Each record is its `fields` in order, with nothing between them."""

    options_schema: ClassVar[Mapping[str, Any]] = {
        "type": "object",
        "additionalProperties": False,
        "required": ["fields"],
        "properties": {
            "fields": {
                "type": "array",
                "items": _FIELD,
                "minItems": 1,
                "description": "The fields of a record, in order.",
            },
            "header_bytes": {
                "type": "integer",
                "minimum": 0,
                "maximum": 1 << 30,
                "description": "The bytes to skip at the start of a file.",
            },
            "byte_order": {"enum": ["little", "big"], "description": "The order of a number's bytes."},
        },
    }

    @property
    def uniform(self) -> bool:
        return True

    def read_file(self, file: File) -> Iterator[Chunk]:
        import numpy as np

        from loadstone.builders.common.pixels import chunk_of, rows_at_once

        record, before = self._record(), 0
        step = rows_at_once(record.itemsize, file)
        planar = {field["name"] for field in self.options["fields"] if field.get("channels_first") and "shape" in field}
        with file.open() as stream:
            if len(stream.read(header := self.options.get("header_bytes", 0))) < header:
                raise DataError(f"{file.name} ends within its header of {header} bytes.")
            while data := stream.read(step * record.itemsize):
                if rest := len(data) % record.itemsize:
                    raise DataError(
                        f"{file.name} ends {rest} bytes into a record of {record.itemsize}. "
                        "Check the fields and header_bytes, and that the file is whole."
                    )
                rows = np.frombuffer(data, record)
                columns = {
                    name: np.moveaxis(rows[name], 1, -1) if name in planar else rows[name] for name in record.names
                }
                yield chunk_of(columns, self.wanted, file, before)
                before += len(rows)

    def _record(self) -> Any:
        import numpy as np

        order: Any = self.options.get("byte_order", "little")
        fields = [(field["name"], field["dtype"], tuple(field.get("shape", ()))) for field in self.options["fields"]]
        try:
            return np.dtype(fields).newbyteorder(order)
        except ValueError as error:
            raise UsageError(f"The fields do not make a record: {error}.") from None
