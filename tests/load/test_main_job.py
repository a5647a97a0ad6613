import csv
import subprocess
import sys

import pytest

from loadstone import load_dataset
from tests.support.server import Server


@pytest.fixture(params=["folder", "http"])
def either_mirror(request, mirror, monkeypatch):
    with Server(mirror) as server:
        if request.param == "http":
            monkeypatch.setenv("LOADSTONE_MIRROR", server.url())
        yield mirror


def test_banking77(either_mirror):
    [path] = either_mirror.glob("**/banking_data/train.csv")
    with path.open(encoding="utf-8", newline="") as file:
        expected = [tuple(row) for row in csv.reader(file)][1:]
    dataset = load_dataset("banking77", split="train[:98%]")
    names = dataset.features["label"].names
    assert [(row["text"], names[row["label"]]) for row in dataset] == expected[:9803]
    assert (dataset.info.license, dataset.info.splits["train"].num_examples) == ("CC-BY-4.0", 10003)


def test_a_pair_in_either_order_shares_one_cache(either_mirror):
    dataset = load_dataset("flores", "en-ne", split="dev")
    assert (len(dataset), sorted(dataset[0]["translation"])) == (2559, ["en", "ne"])
    assert load_dataset("flores", "ne-en", split="dev").cache_files == dataset.cache_files


def test_a_warm_load_imports_nothing_heavy():
    program = (
        "import sys, loadstone; loadstone.load_dataset('demo', split='train')[0]; "
        "print(*{'pandas', 'pyarrow.compute', 'requests', 'yaml', 'jsonschema', 'click', 'torch', 'filelock', 'tqdm'}"
        " & set(sys.modules))"
    )
    cold, warm = (subprocess.check_output([sys.executable, "-c", program], text=True).split() for _ in range(2))
    assert "yaml" in cold
    assert warm == []
