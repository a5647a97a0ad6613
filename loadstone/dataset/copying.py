"""Copy what a user's code hands over. It may fill the same array again for its next row, as a CUDA graph does."""

from typing import Any

import numpy as np

SCALARS = frozenset({int, float, bool, str, bytes, type(None)})


def copied(value: Any, keep_graphs: bool = False) -> Any:
    """With its own lists, arrays, images and tensors, which hold neither a model's activations nor a larger tensor."""
    if (kind := type(value)) is list or kind is tuple:
        return value[:] if _begins_plainly(value) else kind([copied(item, keep_graphs) for item in value])
    if kind is dict:
        return {name: item if type(item) in SCALARS else copied(item, keep_graphs) for name, item in value.items()}
    if isinstance(value, np.ndarray):
        return value.copy("K")
    if hasattr(kind, "getbands"):
        return _copied_image(value)
    return (value if keep_graphs else value.detach()).clone() if hasattr(kind, "detach") else value


def _copied_image(image: Any) -> Any:
    """One that is not loaded has not been drawn on, and is stored as its file. A copy would also lose other frames."""
    if getattr(image, "tile", None) or getattr(image, "is_animated", False):
        return image
    copy = image.copy()
    copy.format = image.format
    return copy


def _begins_plainly(value: Any) -> bool:
    """A list's first item speaks for it, as looking through all token ids would take longer than storing them."""
    while (kind := type(value)) is list or kind is tuple:
        if not value:
            return False
        value = value[0]
    return all(map(_begins_plainly, value.values())) if kind is dict else value is not None and kind in SCALARS
