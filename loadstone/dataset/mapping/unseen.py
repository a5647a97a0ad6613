"""What decides a function's results, and does not show in the function itself."""

import os
import pickle
import sys
from collections.abc import Iterator

import pyarrow as pa

from loadstone.dataset.fingerprint.files import looks_like_path
from loadstone.dataset.views.view import View
from loadstone.features import arrow_type
from loadstone.features.dtypes import is_list, is_text

PROBED_ROWS = 32


def paths_in_rows(view: View, mentioned: set[str]) -> Iterator[str]:
    """The paths in each mentioned column whose first rows name a file that exists."""
    for name, feature in view.features.items():
        if name in mentioned and "string" in str(arrow_type(feature)):
            column = view.project([name])
            if any(map(os.path.isfile, _paths(column.read(range(min(len(view), PROBED_ROWS))).column(0)))):
                for span in column.spans():
                    yield from _paths(column.read(span).column(0))


def _paths(column: pa.ChunkedArray) -> Iterator[str]:
    texts = (text for chunk in column.chunks for text in _texts(chunk))
    return (text for text in texts if text and looks_like_path(text) and text.strip("./\\"))


def _texts(array: pa.Array) -> list[str | None]:
    if pa.types.is_struct(array.type):
        return [text for field in array.flatten() for text in _texts(field)]
    if is_list(array.type):
        return _texts(array.flatten())
    return list(array.to_pylist()) if is_text(array.type) else []


def _random_states() -> dict[str, object]:
    """The states of the global generators in use. A library's dropout, sampling or augmenting draws from them."""
    states: dict[str, object] = {"cuda": []}
    if getstate := getattr(sys.modules.get("random"), "getstate", None):
        states["random"] = getstate()
    if get_state := getattr(sys.modules.get("numpy.random"), "get_state", None):
        states["numpy"] = pickle.dumps(get_state(legacy=False))
    if (torch := sys.modules.get("torch")) and hasattr(torch, "default_generator"):
        states["torch"] = torch.default_generator.get_state().numpy().tobytes()
        # These exist only once CUDA has started, which the function may do. Each then counts its draws from 0.
        cuda = torch.cuda.default_generators if torch.cuda.is_initialized() else ()
        states["cuda"] = [(each.initial_seed(), each.get_offset()) for each in cuda if each.get_offset()]
    return states


class Chance:
    """Watches for draws from those generators."""

    def __init__(self) -> None:
        self._before = _random_states()

    def has_drawn(self) -> bool:
        """A generator that has been imported meanwhile is watched from now on."""
        now = _random_states()
        self._before = now | self._before
        return self._before != now
