"""What a registry's address and its files must be like."""

import re
from urllib.parse import urlsplit

from loadstone.errors import UsageError
from loadstone.plan import redact


def check_address(url: str, schemes: tuple[str, ...]) -> None:
    """A registry vouches for checksums, so nobody on the way may be able to change it."""
    try:
        parts = urlsplit(url)
        is_own = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
        if (parts.scheme in schemes or is_own) and not parts.query:
            return
    except ValueError:
        pass
    raise UsageError(
        f"LOADSTONE_PATH cannot have {redact(url)}. It takes folders, https://HOST/FOLDER without a query, "
        "and git+https://, git+ssh:// or git+file:// URLs that end in @REVISION."
    )


def stays_inside(path: str) -> bool:
    """Whether a relative path stays below the folder that it starts from, on any system."""
    return re.fullmatch(r"(\./)?[\w@+-][\w@+.-]*(/[\w@+-][\w@+.-]*)*", path) is not None


def script_refusal(script: str, trusted: bool) -> str | None:
    if not stays_inside(script):
        return f"The script of a remote spec must lie beside or below it, and {script!r} does not."
    if not trusted:
        return f"This remote spec runs the script {script}. Read it, and pass trust_remote_code=True if you trust it."
    return None
