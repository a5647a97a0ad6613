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
        # Another thread may end its pause between these steps, and then this one must not leave the collector off.
        if was_enabled := gc.isenabled():
            gc.disable()
        self._was_enabled.append(was_enabled)

    def __exit__(self, *_: object) -> None:
        if self._was_enabled.pop():
            gc.enable()
