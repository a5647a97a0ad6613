"""The fault campaign: `python -m tests.faults [--quick] [--seed N] [PART...]`. See docs/reliability.md."""

import argparse
import gc
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random

from loadstone.progress import disable_progress_bars
from tests.faults import crowds, damage, disks, escapes, fuzz, kills, servers
from tests.faults.harness import CLEAR, RIGHT, WRONG, Tally, in_child
from tests.faults.world import ALL_STEPS, STEPS, served_world

# Each part, with its arguments in a quick run and in a full one.
PARTS = {
    **{f"kills/{kind}": (partial(kills.kills, kind), [4], [200]) for kind in STEPS},
    **{f"writes/{kind}": (partial(disks.failing_writes, steps), [1], [None]) for kind, steps in STEPS.items()},
    "full-disk": (disks.full_disks, [1], [15]),
    # A quick run shares its machine with other tests, so it only tells a stop from a hang.
    "ctrl-c": (kills.interrupts, [3, 30], [150, 2]),
    "servers": (servers.bad_servers, [24], [400]),
    "crowd/one-user": (partial(crowds.crowd, users=1), [4, 3], [16, 25]),
    "crowd/two-users": (partial(crowds.crowd, users=2), [4, 3], [16, 25]),
    "crowd/dead-holder": (crowds.dead_holders, [2], [40]),
    "crowd/dead-user": (crowds.dead_users, [3], [100]),
    "damage": (damage.damage, [12], [None]),
    "escapes": (escapes.escapes, [30, 1 << 20], [None, None]),
    **{f"fuzz/{name}": (partial(fuzz.fuzz, name), [full // 100], [full]) for name, full in fuzz.COUNTS.items()},
}
# These make a small dataset take the paths of a large one: several files for a part, and maps that save as they go.
SMALL_LIMITS = {
    "loadstone.store.writer": {"FILE_BYTES": 50_000, "JOINED_BATCH_BYTES": 20_000},
    "loadstone.dataset.mapping.job": {"SAVE_BYTES": 30_000, "STEP_ROWS": 400},
    "loadstone.fetch.transfer": {"BUFFER_BYTES": 30_000, "BLOCK_BYTES": 30_000},
    "loadstone.fetch.remote": {"BACKOFF_SECONDS": 0.001},
}


def _only_loopback(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise SystemExit(f"The campaign may only use loopback, not {arguments[0]}")


def _set_up(scratch):
    for name in [name for name in os.environ if name.startswith("LOADSTONE_") or name.lower().endswith("_proxy")]:
        del os.environ[name]
    os.environ["HF_HUB_OFFLINE"] = "1"
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the children are ended too.
    sys.dont_write_bytecode = True
    sys.addaudithook(_only_loopback)
    disable_progress_bars()
    scratch.chmod(0o755)
    (scratch / "tmp").mkdir()
    (scratch / "tmp").chmod(0o1777)
    tempfile.tempdir = str(scratch / "tmp")
    for module, limits in SMALL_LIMITS.items():
        for name, value in limits.items():
            assert hasattr(import_module(module), name), name
            setattr(sys.modules[module], name, value)


def _warm_up(scratch):
    """Import all that a child would, so that each costs a fork and no more."""

    def modules():
        for step in ALL_STEPS:
            step.arrange(world), step.act(world), list(step.aftermath(world))
        list(world.load(split="test", streaming=True))
        yield list(sys.modules)

    (scratch / "warm").mkdir()
    with served_world(scratch / "warm", Random(0)) as world:
        for name in in_child(modules)[0]:
            with suppress(ImportError):
                import_module(name)
    gc.collect()


def run(name, scratch, seed, quick):
    function, small, full = PARTS[name]
    folder, random, tally = Path(tempfile.mkdtemp(dir=scratch)), Random(f"{seed} {name}"), Tally()
    folder.chmod(0o755)
    with served_world(folder, random) as world:
        function(world, random, tally, *(small if quick else full))
    shutil.rmtree(folder)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"the start of any of: {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not (names := [name for name in PARTS if name.startswith(tuple(options.parts or [""]))]):
        parser.error("no part has such a name")
    total, columns = Tally(), ("injected", "landed", RIGHT, CLEAR, WRONG)

    def show(name, cells, rest=""):
        print(f"{name:<18}", *(f"{cell:>9}" for cell in cells), rest, flush=True)

    with tempfile.TemporaryDirectory(prefix="loadstone-faults-") as scratch:
        _set_up(Path(scratch))
        _warm_up(Path(scratch))
        show(f"seed {options.seed}", [*columns, "seconds"])
        for name in names:
            began, tally = time.monotonic(), run(name, scratch, options.seed, options.quick)
            show(name, [*(tally[column] for column in columns), f"{time.monotonic() - began:.1f}"], tally.note)
            total.update(tally)
    show("total", [total[column] for column in columns])
    return total[WRONG] > 0


if __name__ == "__main__":
    sys.exit(main())
