"""Progress bars on standard error. Quick jobs show none, and never pay for importing tqdm."""

import threading
import time
from typing import Any, Self

QUIET_SECONDS = 0.5

_enabled = True


def disable_progress_bars() -> None:
    """Hide all progress bars."""
    global _enabled
    _enabled = False


def enable_progress_bars() -> None:
    """Show progress bars again."""
    global _enabled
    _enabled = True


def are_progress_bars_disabled() -> bool:
    """Whether progress bars are hidden."""
    return not _enabled


def is_progress_bar_enabled() -> bool:
    """Whether progress bars are shown."""
    return _enabled


disable_progress_bar, enable_progress_bar = disable_progress_bars, enable_progress_bars


class Progress:
    """One bar, which any thread may advance. A `unit` of "B" counts bytes."""

    def __init__(self, label: str, total: int | None = None, unit: str = " rows") -> None:
        self._options = {"desc": label, "total": total, "unit": unit, "unit_scale": True}
        self._show_at = time.monotonic() + QUIET_SECONDS
        self._lock = threading.Lock()
        self._done = 0
        self._bar: Any = None

    def advance(self, amount: int) -> None:
        with self._lock:
            self._done += amount
            if self._bar is not None:
                self._bar.update(amount)
            elif _enabled and time.monotonic() >= self._show_at:
                from tqdm import auto

                bar: Any = auto.tqdm
                self._bar = bar(initial=self._done, **self._options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
