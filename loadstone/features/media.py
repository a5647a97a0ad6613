"""Images and sounds. A row keeps the encoded file, which is decoded each time that it is read."""

import os
from binascii import a2b_base64
from collections.abc import Mapping
from typing import Any, ClassVar

import pyarrow as pa

from loadstone.errors import DataError, UsageError, brief
from loadstone.features.misfit import Misfit
from loadstone.features.types import Decoder, Feature, FeatureType, List, Value

STORAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


class Media(FeatureType):
    """The base of Image and Audio, which are stored as a file's `bytes` and its `path`."""

    defaults: ClassVar[Mapping[str, Any]]
    accepts: ClassVar[str]
    decode: bool

    @property
    def storage(self) -> Feature:
        return {"bytes": Value("binary"), "path": Value("string")}

    @property
    def pa_type(self) -> pa.DataType:
        return STORAGE

    def encode(self, values: Any) -> list[dict[str, Any] | None]:
        """A path stays one here: whether its file may be read depends on where the value came from."""
        encoded = []
        for row, value in enumerate(values):
            try:
                encoded.append(self._stored(value))
            except (TypeError, ValueError, OSError) as error:
                reason = f"is not an {type(self).__name__}: {str(error).rstrip('.')}. Give {self.accepts}."
                raise Misfit(row, value, reason) from None
        return encoded

    def decoder(self) -> Decoder | None:
        return self.decode_example if self.decode else None

    def decode_example(self, value: Mapping[str, Any]) -> Any:
        """What a stored value, a dict of bytes and path, holds."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in super().settings().items() if value != self.defaults[name]}

    def _stored(self, value: Any) -> dict[str, Any] | None:
        if isinstance(value, str | os.PathLike):
            value = {"path": value or None}
        elif isinstance(value, bytes | bytearray | memoryview):
            value = {"bytes": value}
        elif value is not None and not (isinstance(value, Mapping) and value.keys() <= {"bytes", "path"}):
            value = self._encoded(value)
        data, path = (None, None) if value is None else (value.get("bytes"), value.get("path"))
        if data is None and path is None:
            return None
        if isinstance(data, str):  # As exports to JSON spell bytes.
            data = a2b_base64(data, strict_mode=True)
        if not isinstance(data, bytes | None):
            data = memoryview(data).tobytes()
        return {"bytes": data, "path": None if path is None else os.fsdecode(path)}

    def _encoded(self, value: Any) -> Mapping[str, Any]:
        raise NotImplementedError


class Image(Media):
    """An image, read as a Pillow image: upright, and in `mode` (such as "RGB") if one is given."""

    arguments = ("mode", "decode")
    defaults: ClassVar[Mapping[str, Any]] = {"mode": None, "decode": True}
    accepts = "a Pillow image, an array of pixels, a path, or a file's bytes"

    def __init__(self, mode: str | None = None, decode: bool = True, id: str | None = None) -> None:
        if not isinstance(mode, str | None):
            raise UsageError(f"An Image's mode must be one of Pillow's, such as 'RGB' or 'L', not {brief(mode)}.")
        self.mode, self.decode = mode, decode

    def decode_example(self, value: Mapping[str, Any]) -> Any:
        from loadstone.features.images import decode

        return decode(_content(value), value["path"] or "An image", self.mode)

    def _encoded(self, value: Any) -> Mapping[str, Any]:
        from loadstone.features.images import encode

        return encode(value)


class Audio(Media):
    """A sound, read as a dict of `path`, `array` (float32) and `sampling_rate`, resampled if a rate is given.

    Channels are averaged. With `mono=False`, or `num_channels` over 1, the array has a row for each.
    """

    arguments = ("sampling_rate", "decode", "num_channels", "mono")
    defaults: ClassVar[Mapping[str, Any]] = {"sampling_rate": None, "decode": True, "num_channels": None, "mono": True}
    accepts = "a dict of 'array' and 'sampling_rate', a path, or a file's bytes"

    def __init__(
        self,
        sampling_rate: int | None = None,
        decode: bool = True,
        num_channels: int | None = None,
        id: str | None = None,
        *,
        mono: bool = True,
    ) -> None:
        for name, number in ("sampling_rate", sampling_rate), ("num_channels", num_channels):
            if number is not None and not (hasattr(number, "__index__") and number > 0):
                raise UsageError(f"An Audio's {name} must be a positive integer, not {brief(number)}.")
        self.sampling_rate, self.num_channels = (each and int(each) for each in (sampling_rate, num_channels))
        self.decode, self.mono = decode, mono

    def decode_example(self, value: Mapping[str, Any]) -> dict[str, Any]:
        from loadstone.features.sounds import decode

        channels = self.num_channels or (1 if self.mono else None)
        array, rate = decode(_content(value), value["path"] or "A sound", self.sampling_rate, channels)
        return {"path": value["path"], "array": array, "sampling_rate": rate}

    def _encoded(self, value: Any) -> Mapping[str, Any]:
        from loadstone.features.sounds import encode

        if not (isinstance(value, Mapping) and {"array", "sampling_rate"} <= value.keys()):
            raise ValueError("it does not say what its samples and their rate are")
        if extra := value.keys() - {"array", "sampling_rate", "path"}:
            raise ValueError(f"its key {min(extra)!r} would be lost")
        return {"bytes": encode(value["array"], value["sampling_rate"]), "path": value.get("path")}


class EncodedImages(pa.ExtensionType):  # type: ignore[misc]
    """Marks Pillow images in a column that has no declared type, until its feature is inferred. Never stored."""

    def __init__(self) -> None:
        super().__init__(STORAGE, "loadstone.image")

    def __hash__(self) -> int:
        return hash(self.extension_name)

    def __arrow_ext_serialize__(self) -> bytes:
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: pa.DataType, serialized: bytes) -> EncodedImages:
        return cls()


def has_media(feature: Feature) -> bool:
    if isinstance(feature, dict):
        return any(map(has_media, feature.values()))
    return has_media(feature.feature) if isinstance(feature, List) else isinstance(feature, Media)


def _content(value: Mapping[str, Any]) -> bytes:
    if value["bytes"] is None:
        raise DataError(f"This row was saved with the path {value['path']!r} but without its file.")
    data: bytes = value["bytes"]
    return data
