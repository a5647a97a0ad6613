"""Where programs written for `datasets` look for logging and progress bars."""

from loadstone import logging
from loadstone.progress import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

__all__ = ["are_progress_bars_disabled", "disable_progress_bars", "enable_progress_bars", "logging"]
