"""`python -m benchmarks [SUITE...] [-k TEXT]`"""

import argparse
import compileall
import importlib
import os
import pkgutil
import tempfile
from pathlib import Path

from benchmarks import harness, suites


def main() -> None:
    available = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(description="Time Loadstone beside its rivals.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of: {', '.join(available)}")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the cases whose name has this text")
    arguments = parser.parse_args()
    # An installed package comes compiled, as the rivals are.
    compileall.compile_dir(Path(__file__).parents[1] / "loadstone", quiet=1)
    for name in arguments.suites or available:
        with tempfile.TemporaryDirectory(prefix="loadstone-bench-") as folder:
            run_suite(name, Path(folder), arguments.k)


def run_suite(name: str, folder: Path, text: str) -> None:
    # `datasets` reads its settings on import, so its cache is set again below for the later suites.
    os.environ.update(
        LOADSTONE_CACHE=str(folder / "loadstone"),
        HF_DATASETS_CACHE=str(folder / "datasets"),
        HF_DATASETS_DISABLE_PROGRESS_BARS="1",
        HF_HUB_OFFLINE="1",
        HF_UPDATE_DOWNLOAD_COUNTS="0",
    )
    import datasets

    from loadstone.progress import disable_progress_bars

    datasets.config.HF_DATASETS_CACHE = folder / "datasets"
    disable_progress_bars()
    print(f"\n### {name}\n\n{harness.HEADER}")
    for case in importlib.import_module(f"benchmarks.suites.{name}").cases(folder):
        if text in case.name:
            harness.measure(case)
            print(harness.report(case), flush=True)


if __name__ == "__main__":
    main()
