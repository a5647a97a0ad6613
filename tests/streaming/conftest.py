import json
from itertools import pairwise

import pytest

from tests.support.server import Server


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return str(path)


def numbers(rows):
    return [row["n"] for row in rows]


def write_shards(folder, *bounds):
    """Files of the numbers between each two bounds."""
    return [
        write_lines(folder / f"{start}.jsonl", ({"n": n, "word": f"é{n}"} for n in range(start, stop)))
        for start, stop in pairwise(bounds)
    ]


@pytest.fixture
def server(tmp_path):
    (tmp_path / "site").mkdir()
    with Server(tmp_path / "site") as server:
        yield server
