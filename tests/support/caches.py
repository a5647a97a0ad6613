"""Helpers for the tests of the cache."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from loadstone import cache

DAY = 86400


def snapshot(folder):
    """The bytes of each file, but for the leases."""
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".lease"}


def age(paths, days):
    then = time.time() - days * DAY
    for path in paths:
        os.utime(path, (then, then))


def names(items, *kinds):
    return sorted(item.name for item in items if item.kind in (kinds or ["load"]))


def prune_all(**options):
    return cache.prune(max_size=0, leftovers=True, grace="0s", **options)


@contextmanager
def job(code, *arguments, **options):
    """A process that has run `code` up to its call of `pause()`. `finish` lets it go on."""
    start = "import sys, loadstone\ndef pause(): print('paused', flush=True); input()\n"
    command = [sys.executable, "-c", start + code, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            assert process.stdout.readline() == "paused\n"
            yield process
        finally:
            process.kill()


def finish(process):
    output = process.communicate("\n", timeout=120)[0]
    assert process.returncode == 0
    return output.strip()
