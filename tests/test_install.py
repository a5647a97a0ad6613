"""The package works outside the checkout, with its core dependencies alone."""

import json
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]


def link_dependencies(name, site):
    """Tests have no network, so they borrow what pip would fetch from this environment."""
    for requirement in map(Requirement, distribution(name).requires or ()):
        if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
            needed = distribution(requirement.name)
            for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"}:
                if not (site / top).exists():
                    (site / top).symlink_to(needed.locate_file(top))
            link_dependencies(requirement.name, site)


def pip(*arguments):
    options = ["-q", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([sys.executable, "-m", "pip", *arguments, *options], check=True)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_demo_runs_from_an_install(tmp_path, route):
    source, site = f"git+{ROOT.as_uri()}", tmp_path / "site"
    if route == "wheel":
        pip("wheel", ROOT, "-w", tmp_path)
        [source] = tmp_path.glob("*.whl")
    pip("install", source, "--target", site, "--no-compile")
    link_dependencies("loadstone", site)
    program = "import sys; sys.path.insert(0, sys.argv.pop(1)); from loadstone.cli import main; main()"
    command = [sys.executable, "-I", "-S", "-c", program, site, "show", "demo", "--json"]
    shown = subprocess.check_output(command, cwd=tmp_path, text=True)
    first_text = (ROOT / "loadstone/specs/demo/train.csv").read_text(encoding="utf-8").splitlines()[1].lstrip('"')[:12]
    assert json.dumps(first_text, ensure_ascii=False)[:-1] in shown
    assert (site / "loadstone" / "py.typed").exists()
    pages = [
        file.relative_to(ROOT) for kind in ("html", "css", "js", "svg") for file in ROOT.glob(f"loadstone/**/*.{kind}")
    ]
    assert route == "git" or (pages and all((site / file).exists() for file in pages))
