"""Small images, sounds and arrays, written by other code than the code under test."""

import io
import struct
import wave

import numpy as np
import PIL.Image
import soundfile


def pixels(seed, shape=(4, 6, 3)):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def picture(seed, shape=(4, 6, 3), format="PNG", **options):
    buffer = io.BytesIO()
    PIL.Image.fromarray(pixels(seed, shape)).save(buffer, format, **options)
    return buffer.getvalue()


def wav(samples, rate=8000):
    """From 16-bit integers, with a column for each channel."""
    samples, buffer = np.asarray(samples, "<i2"), io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((samples[0].size, 2, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())
    return buffer.getvalue()


def flac(samples, rate=16000):
    buffer = io.BytesIO()
    soundfile.write(buffer, np.asarray(samples, np.int16), rate, format="FLAC")
    return buffer.getvalue()


def idx(array):
    code = {"uint8": 8, "int16": 11, "float32": 13}[array.dtype.name]
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + (
        array.astype(array.dtype.newbyteorder(">")).tobytes()
    )


def plain(value):
    """Decoded media as lists: pixels, or a rate and 16-bit samples."""
    if isinstance(value, PIL.Image.Image):
        return np.asarray(value).tolist()
    if isinstance(value, dict) and "array" in value:
        return value["sampling_rate"], (value["array"] * 32768).tolist()
    if isinstance(value, dict):
        return {name: plain(field) for name, field in value.items()}
    return list(map(plain, value)) if isinstance(value, list) else value


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return str(folder)
