"""Load files in a new process, under limits on its heap and its open files. It needs Linux's /proc."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

MB = 1_000_000

_LOAD = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
import loadstone
from loadstone.errors import LoadstoneError
loadstone.disable_progress_bars()
try:
    loadstone.load_dataset(**json.loads(sys.argv[1]))
except LoadstoneError as error:
    sys.exit(f"{type(error).__name__}: {error}")
"""


class Refused(Exception):
    """The load failed, with this message."""


def load_capped(cap: int, **arguments: Any) -> int:
    """Run `load_dataset(**arguments)` and give its peak heap in bytes. Mapped files are not heap."""
    command = [sys.executable, "-c", _LOAD, json.dumps(arguments, default=str)]
    peak = 0
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            if found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak = max(peak, 1024 * int(found[1]))
            if peak > cap:
                process.kill()
                raise MemoryError(f"The load took over {cap // MB} MB of heap.")
            time.sleep(0.002)
        if process.returncode:
            raise Refused(process.stderr.read())
    return peak
