"""A registry that is one revision of a git repository. Nothing is checked out, so no link or filter takes effect."""

import io
import os
import re
import subprocess
from tempfile import TemporaryDirectory

from loadstone import settings
from loadstone.errors import DownloadError, LimitError, UsageError
from loadstone.plan import redact
from loadstone.registry.find import SUFFIXES
from loadstone.registry.remote.rules import check_address, stays_inside

TIMEOUT_SECONDS = 300
MAX_BYTES = 64 << 20

_ADDRESS = r"(?:git\+)?(\w+://[^/]*/[^@#]*)@(\w[\w./+-]*)(?:#subdirectory=([\w./-]+))?"
_FILE = r"100\d+ blob (\w+) +(\d+)\t([^\0]*)\0"


def read(address: str) -> dict[str, bytes]:
    """The specs, locks and scripts, by their paths."""
    if not (found := re.fullmatch(_ADDRESS, address)):
        raise UsageError(
            f"LOADSTONE_PATH has the git URL {redact(address)}, which needs a branch, tag or full commit. "
            "Write it as git+https://HOST/REPOSITORY.git@REVISION, and add #subdirectory=FOLDER if need be."
        )
    url, revision, folder = found.groups("")
    check_address(url, ("https", "ssh", "file"))
    if settings.offline():
        return {}
    with TemporaryDirectory(prefix="loadstone-git-") as clone:
        _git(url, clone, "init", "--bare", "--quiet", "--template=")
        _git(url, clone, "fetch", "--quiet", "--depth=1", "--no-tags", "--", url, revision)
        tree = _git(url, clone, "ls-tree", "-rlz", f"FETCH_HEAD:{folder}").decode(errors="replace")
        files = {
            path: (blob, int(size))
            for blob, size, path in re.findall(_FILE, tree)
            if path.endswith((*SUFFIXES, ".lock.json", ".py")) and stays_inside(path)
        }
        if sum(size for _, size in files.values()) > MAX_BYTES:
            raise LimitError(f"The specs, locks and scripts of {redact(url)} are over {MAX_BYTES >> 20} MiB.")
        wanted = "".join(f"{blob}\n" for blob, _ in files.values()).encode()
        blobs = io.BytesIO(_git(url, clone, "cat-file", "--batch=", feed=wanted))
    # Each comes between two line breaks.
    return {path: blobs.read(size + 2)[1:-1] for path, (_, size) in files.items()}


def _git(url: str, clone: str, *arguments: str, feed: bytes = b"") -> bytes:
    try:
        done = subprocess.run(
            ["git", f"--git-dir={clone}", *arguments],
            input=feed,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0"},
        )
    except FileNotFoundError:
        raise UsageError(f"LOADSTONE_PATH has {redact(url)}, which needs git. Install it.") from None
    except subprocess.TimeoutExpired:
        raise DownloadError(f"git took over {TIMEOUT_SECONDS} seconds to fetch {redact(url)}.") from None
    if done.returncode:
        said = " ".join(map(redact, done.stderr.decode(errors="replace").replace("'", " ").split()))
        raise DownloadError(f"The registry {redact(url)} in LOADSTONE_PATH cannot be read. git said: {said}")
    return done.stdout
