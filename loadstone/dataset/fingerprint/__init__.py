"""Fingerprints: one hash of a function and all that it depends on, under which its results may be cached."""

from loadstone.dataset.fingerprint.values import digest


def fingerprint(value: object) -> str | None:
    """A hash of `value` that is the same in any process, and differs if `value` could behave differently.

    It is None where that cannot be promised, and then no result may be reused. An object with a
    `__loadstone_fingerprint__()` method is known by what that returns.
    """
    try:
        return digest(value).hex()
    except Exception:
        # Looking at an object runs its own code, which may fail in any way.
        return None
