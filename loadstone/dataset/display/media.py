"""Images and sounds as files that a browser shows and never runs. Only the bytes decide a type, never a name."""

import io
import re

from loadstone.features import Image
from loadstone.features.media import Media

_IMAGES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_SOUNDS = {
    "audio/wav": rb"RIFF....WAVEfmt ....[\x01\x03]\x00",
    "audio/flac": rb"fLaC",
    "audio/ogg": rb"OggS",
    "audio/mpeg": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "audio/mp4": rb"....ftyp",
}


def native_type(head: bytes, feature: Media) -> str | None:
    """The media type of a file that starts so, if browsers read it as it is."""
    starts = _IMAGES if isinstance(feature, Image) else _SOUNDS
    return next((media_type for media_type, start in starts.items() if re.match(start, head, re.DOTALL)), None)


def for_browser(data: bytes, feature: Media) -> tuple[bytes, str]:
    """The file and its media type. Other formats, such as TIFF and SPHERE, are converted with the `media` extra."""
    if media_type := native_type(data, feature):
        return data, media_type
    if isinstance(feature, Image):
        return as_png(data), "image/png"
    from loadstone.features import sounds

    return sounds.encode(*sounds.decode(data, "The sound", None, 1)), "audio/wav"


def as_png(data: bytes, longest_side: int | None = None) -> bytes:
    from loadstone.features.images import decode

    image, file = decode(data, "The image", "RGBA"), io.BytesIO()
    if longest_side:
        image.thumbnail((longest_side, longest_side))
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()
