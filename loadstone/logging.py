"""How much Loadstone logs. At INFO it tells what it builds and what it finds in the cache."""

from logging import CRITICAL, DEBUG, ERROR, INFO, WARNING, Logger, StreamHandler, getLogger

from loadstone.progress import disable_progress_bar, enable_progress_bar, is_progress_bar_enabled

__all__ = [
    "CRITICAL",
    "DEBUG",
    "ERROR",
    "INFO",
    "WARNING",
    "disable_progress_bar",
    "enable_progress_bar",
    "get_logger",
    "get_verbosity",
    "is_progress_bar_enabled",
    "set_verbosity",
    "set_verbosity_debug",
    "set_verbosity_error",
    "set_verbosity_info",
    "set_verbosity_warning",
]


def get_logger(name: str | None = None) -> Logger:
    return getLogger(name or "loadstone")


def get_verbosity() -> int:
    return get_logger().getEffectiveLevel()


def set_verbosity(verbosity: int | str) -> None:
    """Set the level. Messages go to standard error unless the program has set up logging."""
    get_logger().setLevel(verbosity)
    if not get_logger().hasHandlers():
        get_logger().addHandler(StreamHandler())


def set_verbosity_debug() -> None:
    set_verbosity(DEBUG)


def set_verbosity_info() -> None:
    set_verbosity(INFO)


def set_verbosity_warning() -> None:
    set_verbosity(WARNING)


def set_verbosity_error() -> None:
    set_verbosity(ERROR)
