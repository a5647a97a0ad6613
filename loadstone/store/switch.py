"""The switch that turns off the reuse of results."""

_enabled = True


def enable_caching() -> None:
    """Reuse prepared datasets and the results of transforms. This is the default."""
    global _enabled
    _enabled = True


def disable_caching() -> None:
    """Prepare and transform afresh each time. Verified downloads are still reused."""
    global _enabled
    _enabled = False


def is_caching_enabled() -> bool:
    """Whether prepared datasets and the results of transforms are reused."""
    return _enabled
