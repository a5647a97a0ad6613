import pytest

from tests.support.server import Server

SPEC = """\
name: numbers
version: 1.2.0
license: CC0-1.0
citation: Nobody, 2020
builder: csv
files:
  train: [{base}train-0.csv, {base}train-1.csv, {base}train-2.csv]
  test: {base}test.csv
features: {{n: int32, word: string}}
"""


def write_numbers(path, numbers):
    path.write_text("n,word\n" + "".join(f"{n},é{n}\n" for n in numbers), encoding="utf-8")


@pytest.fixture
def server(tmp_path):
    """Serves the numbers below 300 as `train`, in three files, and those from 1000 to 1009 as `test`."""
    (folder := tmp_path / "site").mkdir()
    for at in range(3):
        write_numbers(folder / f"train-{at}.csv", range(100 * at, 100 * at + 100))
    write_numbers(folder / "test.csv", range(1000, 1010))
    with Server(folder) as server:
        yield server


@pytest.fixture
def spec(tmp_path, server):
    (path := tmp_path / "numbers.yaml").write_text(SPEC.format(base=server.url()))
    return str(path)
