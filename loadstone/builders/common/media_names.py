"""What the name of a file says about the media in it."""

import re

_IMAGES = "apng avif bmp gif j2k jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tga tif tiff webp"
_SOUNDS = "aif aifc aiff au caf flac mp3 nist oga ogg opus rf64 sph w64 wav"
IMAGE_EXTENSIONS = frozenset(_IMAGES.split())
AUDIO_EXTENSIONS = frozenset(_SOUNDS.split())

_METADATA = re.compile(r"(?:^|/)metadata\.(csv|tsv|jsonl|json|parquet)(?:\.(?:gz|bz2|xz|zst))?$", re.IGNORECASE)


def metadata_format(path: str) -> str | None:
    """The builder for a file that describes the media in its folder and below."""
    found = _METADATA.search(path) if "metadata." in path.lower() else None
    return found and {"tsv": "csv", "jsonl": "json"}.get(found[1].lower(), found[1].lower())


def folder_name(path: str) -> str:
    return path.rpartition("/")[0].rpartition("/")[2]


def key_and_field(path: str) -> tuple[str, str]:
    """In a WebDataset, a member's sample and its field, which starts at the first dot of the file's name."""
    folder, slash, name = path.rpartition("/")
    stem, _, field = name.partition(".")
    return folder + slash + stem, field
