"""Sounds to bytes and back, with soundfile and soxr."""

import io
import struct
from typing import Any

import numpy as np

from loadstone.errors import DataError, LimitError
from loadstone.extras import require
from loadstone.features.encode import as_ndarray

MAX_SAMPLES = 1 << 30
"""Over all channels, before and after resampling: 4 GiB of float32, or over 18 hours at 16 kHz."""

type Samples = np.ndarray[Any, Any]

_PCM, _FLOAT = 1, 3


def decode(data: bytes, name: str, rate: int | None, channels: int | None) -> tuple[Samples, int]:
    """The samples, with a row for each channel unless just one is asked for, and their rate."""
    soundfile = require("soundfile", "media")
    try:
        with soundfile.SoundFile(io.BytesIO(data)) as sound:
            own_rate, rate = sound.samplerate, rate or sound.samplerate
            count = sound.frames * max(sound.channels, channels or 1) * max(rate, own_rate) // own_rate
            if count > MAX_SAMPLES:
                raise LimitError(f"{name} would decode to {count:,} samples. The limit is {MAX_SAMPLES:,}.")
            frames = sound.read(dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise DataError(
            f"{name} cannot be decoded: {error.error_string} Audio(decode=False) gives its bytes."
        ) from None
    frames = _mixed(frames, channels, name)
    if rate != own_rate:
        frames = require("soxr", "media").resample(frames, own_rate, rate)
    return np.ascontiguousarray(frames[:, 0] if channels == 1 else frames.T), rate


def _mixed(frames: Samples, channels: int | None, name: str) -> Samples:
    if channels is None or channels == (own := frames.shape[1]):
        return frames
    if channels > 1 and own > 1:
        raise DataError(f"{name} has {own} channels, which cannot be mixed to {channels}. Ask for 1, or for all.")
    return frames.repeat(channels, axis=1) if own == 1 else frames @ np.full((own, 1), 1 / own, np.float32)


def encode(array: Any, rate: Any) -> bytes:
    """A WAV file. libsndfile would put the time in one of floats, so that equal sounds had different bytes."""
    samples = as_ndarray(array)
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and not 0 < len(samples) <= max(samples.shape[1], 2)):
        raise ValueError(f"its shape is {samples.shape}, not (samples,) or (channels, samples)")
    if samples.dtype.kind != "f" and samples.dtype not in (np.int16, np.int32):
        raise ValueError(f"its samples are {samples.dtype}, not floats, int16 or int32")
    if not 0 < rate < 1 << 24 or rate != int(rate):
        raise ValueError(f"its sampling rate is {rate!r}")
    tag, kind = (_FLOAT, np.dtype("<f4")) if samples.dtype.kind == "f" else (_PCM, samples.dtype.newbyteorder("<"))
    channels = len(np.atleast_2d(samples))
    data, frame = samples.T.astype(kind, copy=False).tobytes(), channels * kind.itemsize
    if len(data) >= 1 << 31:
        raise ValueError("it takes 2 GiB or more")
    layout = struct.pack("<IHHIIHH", 16, tag, channels, int(rate), int(rate) * frame, frame, 8 * kind.itemsize)
    return b"RIFF%bWAVEfmt %bdata%b%b" % (struct.pack("<I", 36 + len(data)), layout, struct.pack("<I", len(data)), data)
