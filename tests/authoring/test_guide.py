"""docs/contributing-data.md, followed in a real shell: its files are written, and its commands print what it shows."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

GUIDE = Path(__file__).parents[2] / "docs" / "contributing-data.md"
BLOCK = re.compile(r'^```(\w+)(?: title="(Add to )?(.+)")?\n((?s:.*?))^```', re.MULTILINE)
COMMAND = re.compile(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def test_the_guide(mirror, tmp_path):
    (folder := tmp_path / "empty").mkdir()
    environment = os.environ | {
        "PATH": os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]]),
        "PYTHONPATH": str(tmp_path / "installed"),
        "PIP_TARGET": str(tmp_path / "installed"),
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards.
        **dict.fromkeys(["PIP_NO_INDEX", "PIP_NO_DEPS", "PIP_NO_CACHE_DIR", "PIP_DISABLE_PIP_VERSION_CHECK"], "1"),
    }
    assignments = []
    for language, adds, name, text in BLOCK.findall(GUIDE.read_text("utf-8")):
        if name:
            (folder / name).parent.mkdir(exist_ok=True)
            with (folder / name).open("a" if adds else "x", encoding="utf-8") as file:
                file.write(text)
            continue
        assert language == "console"
        for command, shown in COMMAND.findall(text):
            if re.match(r"(export )?\w+=", command):
                assignments.append(command)
                continue
            script = "\n".join([*assignments, command])
            done = subprocess.run(["sh", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == command.endswith("# exits with 1"), (command, done.stdout, done.stderr)
            assert doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS), (command, done.stdout)
    assert sorted(path.name for path in folder.glob("*.lock.json")) == ["plays.lock.json", "restaurants.lock.json"]
