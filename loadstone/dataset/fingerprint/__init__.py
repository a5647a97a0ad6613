"""Fingerprints: one hash of a function and all that it depends on, under which its results may be cached."""

from loadstone.dataset.fingerprint.outside import PathFinder
from loadstone.dataset.fingerprint.values import digest


def fingerprint(value: object, paths_in: PathFinder | None = None) -> str | None:
    """A hash of `value` that is the same in any process, and differs if `value` could behave differently.

    It is None where that cannot be promised, and then no result may be reused. An object with a
    `__loadstone_fingerprint__()` method is known by what that returns. If `value` can open files, `paths_in`
    is given the strings that it holds, and answers with more files that it may read.
    """
    try:
        return digest(value, paths_in=paths_in).hex()
    except Exception:
        # Looking at an object runs its own code, which may fail in any way.
        return None
