"""The commands that must feel instant, beside a process that only imports their two libraries."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import Case
from loadstone.registry.find import BUILT_IN, spec_names

SPECS = 45
FLOOR = "import click, yaml"


def cases(folder: Path) -> Iterator[Case]:
    for number in range(SPECS - len(spec_names())):
        shutil.copy(Path(BUILT_IN, "banking77.yaml"), folder / f"copy{number}.yaml")
    environment = os.environ | {"LOADSTONE_PATH": str(folder)}
    run = partial(subprocess.run, env=environment, check=True, stdout=subprocess.DEVNULL)
    for argument in "--help", "list":
        runs = {
            "loadstone": partial(run, [Path(sys.executable).with_name("loadstone"), argument]),
            FLOOR: partial(run, [sys.executable, "-c", FLOOR]),
        }
        # Half as fast is twice the time.
        yield Case(f"loadstone {argument}", runs, target=0.5, rival=FLOOR, compared=(), repeats=15)
