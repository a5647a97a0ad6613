"""Images to bytes and back, with Pillow."""

import io
from typing import Any

import numpy as np

from loadstone.errors import DataError, LimitError, UsageError
from loadstone.extras import require
from loadstone.features.encode import as_ndarray

_pillow = require("PIL.Image", "media")
_PNG_MODES = {"1", "L", "LA", "P", "RGB", "RGBA", "I;16"}
_TIFF_MODES = {"CMYK", "F", "I", "I;16B", "LAB", "PA", "YCbCr"}
_MAY_TURN = {"exif", "xmp", "XML:com.adobe.xmp", "Raw profile type exif"}


def decode(data: bytes, name: str, mode: str | None) -> Any:
    try:
        image = _pillow.open(io.BytesIO(data))
        if image.format == "EPS":
            raise OSError("EPS is a program, and is never run")
        image.load()
        if not _MAY_TURN.isdisjoint(image.info):
            require("PIL.ImageOps", "media").exif_transpose(image, in_place=True)
    except _pillow.DecompressionBombError as error:
        raise LimitError(f"{name}: {error} If you trust it, raise PIL.Image.MAX_IMAGE_PIXELS.") from None
    except Exception as error:  # Each of Pillow's readers fails in its own way.
        cause = "its format is unknown" if isinstance(error, _pillow.UnidentifiedImageError) else error
        raise DataError(f"{name} cannot be decoded: {cause}. Image(decode=False) gives its bytes.") from error
    try:
        return image if mode in (None, image.mode) else image.convert(mode)
    except ValueError as error:
        raise UsageError(f"{name} cannot be given the mode {mode!r}: {error}.") from None


def encode(value: Any) -> dict[str, Any]:
    """The image's own file if its pixels were never loaded, and so never changed. Otherwise a lossless one."""
    image = value if isinstance(value, _pillow.Image) else _pillow.fromarray(_pixels(value))
    if getattr(image, "filename", "") and image.tile and not image.tell() and not image.decoderconfig:
        return {"path": image.filename}
    if image.mode not in _PNG_MODES | _TIFF_MODES:
        raise ValueError(f"no file format keeps the mode {image.mode}")
    buffer = io.BytesIO()
    if image.mode in _PNG_MODES:
        image.save(buffer, "PNG", compress_level=1)
    else:
        image.save(buffer, "TIFF", compression="raw")
    return {"bytes": buffer.getvalue()}


def _pixels(value: Any) -> np.ndarray[Any, Any]:
    """In a type that Pillow holds, and which keeps every value."""
    pixels = as_ndarray(value)
    if hasattr(value, "detach") and pixels.ndim == 3 and len(pixels) <= 4:  # Tensors have their channels first.
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if not pixels.size or not (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)):
        raise ValueError(f"its shape is {pixels.shape}, not a height, a width and up to 4 channels")
    kinds = (np.uint8, np.uint16, np.int32, np.float32, np.bool_) if pixels.ndim == 2 else (np.uint8,)
    if pixels.dtype in kinds:
        return pixels
    for kind in kinds[:3] if pixels.dtype.kind in "iu" else ():
        if ((narrow := pixels.astype(kind)) == pixels).all():
            return narrow
    raise ValueError(f"no image format keeps these {pixels.dtype} values")
