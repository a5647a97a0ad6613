"""The quick size of the fault campaign, and proof that it notices a broken product."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the campaign forks, and reads /proc")


def campaign(*parts, folder=ROOT):
    """In a process of its own, since it forks and this one has threads."""
    command = [sys.executable, "-m", "tests.faults", "--quick", *parts]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)


@pytest.mark.parametrize("parts", ["kills writes full-disk ctrl-c crowd", "servers damage escapes fuzz"])
def test_no_fault_gives_a_wrong_result(parts):
    run = campaign(*parts.split())
    assert run.returncode == 0, run.stdout + run.stderr
    for line in run.stdout.splitlines()[1:]:
        assert int(line.split()[2]) or "not run" in line, f"no fault landed: {line}"


def test_it_notices_a_product_that_takes_a_cut_body_for_the_file(tmp_path):
    for folder in "loadstone", "tests/faults", "tests/support":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    with open(tmp_path / "loadstone/fetch/remote.py", "a") as file:
        file.write("""
def _take(self, reply, count):
    self._position += len(block := reply.read(count))
    self.size = self.size if block else self._position
    return block
Remote._take = _take
""")
    run = campaign("servers", folder=tmp_path)
    assert run.returncode == 1
    assert "WRONG" in run.stderr
