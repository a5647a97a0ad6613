"""Python's garbage collector."""

import gc
from contextlib import ContextDecorator


class collector_paused(ContextDecorator):
    """Millions of new lists and dicts set it off over and over, and none of them is garbage.

    Leaving allocates nothing, as a generator's would. A loop that then frees its previous batch never sets it off.
    """

    def __init__(self) -> None:
        self._was_enabled: list[bool] = []

    def __enter__(self) -> None:
        self._was_enabled.append(gc.isenabled())
        gc.disable()

    def __exit__(self, *_: object) -> None:
        if self._was_enabled.pop():
            gc.enable()
