"""Datasets of more files than a process may map."""

import gc
import pickle
from pathlib import Path

import numpy as np
import pytest

from loadstone import Dataset, load_dataset, load_from_disk
from loadstone.dataset.views import table, view
from loadstone.dataset.views.view import View
from loadstone.errors import DataError
from loadstone.store import mappings
from loadstone.store.files import MappedFile

MAPS, KERNEL_LIMIT = Path("/proc/self/maps"), Path("/proc/sys/vm/max_map_count")
FILES, LIMIT = 100, 40

pytestmark = pytest.mark.skipif(not KERNEL_LIMIT.exists(), reason="only Linux has the limit")


def rows(numbers):
    return [{"n": n, "list": [n, -n]} for n in numbers]


def loaded(folder, files):
    for at in range(files):
        (folder / f"{at:03}.jsonl").write_text("\n".join(map(str, rows(range(3 * at, 3 * at + 3)))).replace("'", '"'))
    return load_dataset("json", data_files=str(folder / "*.jsonl"), split="train")


def test_more_files_than_the_kernel_allows(tmp_path):
    if (count := int(KERNEL_LIMIT.read_text()) + 1000) > 100_000:
        pytest.skip("this kernel's limit would take too long to reach")
    one = loaded(tmp_path, 1)._view
    [file] = one.segments
    # Each of these maps the file anew.
    dataset = Dataset(View.of(one.features, [MappedFile(file.cache, file.file) for _ in range(count)]))
    assert dataset.data["n"].to_pylist() == [0, 1, 2] * count


@pytest.fixture
def crowded(monkeypatch):
    """A limit that few files reach, and that is checked at each mapping."""
    before, open_file = MAPS.read_text().count(".arrow"), mappings.pa.memory_map

    def share():
        return (MAPS.read_text().count(".arrow") - before) / LIMIT

    def limited(path):
        assert share() < 1
        return open_file(path)

    monkeypatch.setattr(mappings, "_share_in_use", share)
    monkeypatch.setattr(mappings, "_is_full", False)
    monkeypatch.setattr(mappings, "_keepers", type(mappings._keepers)())
    monkeypatch.setattr(mappings.pa, "memory_map", limited)
    for module in (mappings, table, view):
        monkeypatch.setattr(module, "FILES_AT_ONCE", 4)


@pytest.fixture
def no_copies(crowded, monkeypatch):
    monkeypatch.setattr(mappings.pa, "OSFile", lambda path: pytest.fail("a file was copied"))


@pytest.mark.parametrize("home", ["cache", "saved", "foreign"])
def test_reading_keeps_few_files_mapped(tmp_path, request, home):
    dataset, numbers = loaded(tmp_path, FILES), np.random.default_rng(0).permutation(3 * FILES).tolist()
    if home != "cache":
        dataset.save_to_disk(tmp_path / "saved", num_shards=FILES)
    dataset = pickle.loads(pickle.dumps(dataset)) if home == "cache" else None
    gc.collect()
    request.getfixturevalue("no_copies")
    if home == "saved":
        dataset = load_from_disk(tmp_path / "saved")
    if home == "foreign":
        files = [Dataset.from_file(str(path))._view for path in sorted(tmp_path.glob("saved/*.arrow"))]
        dataset = Dataset(View.concatenate(files))
    dataset = pickle.loads(pickle.dumps(dataset))
    assert [dataset[n] for n in numbers] == list(dataset.select(numbers)) == rows(numbers)
    assert list(dataset) == rows(range(3 * FILES))
    arrays = dataset.with_format("numpy")
    assert [arrays[n]["list"][0] for n in numbers] == arrays[numbers]["n"].tolist() == numbers
    assert dataset.select(numbers).map(lambda row: {"m": row["n"] + 1})["m"] == [n + 1 for n in numbers]


def test_a_table_of_all_files_at_once_copies_those_past_the_limit(tmp_path, crowded):
    assert loaded(tmp_path, FILES).data.to_pylist() == rows(range(3 * FILES))


def test_a_saved_file_replaced_while_unmapped_is_an_error(tmp_path, request):
    Dataset.from_dict({"n": range(FILES)}).save_to_disk(tmp_path, num_shards=FILES)
    request.getfixturevalue("crowded")
    dataset = load_from_disk(tmp_path)
    Dataset.from_dict({"n": range(1, FILES + 1)}).save_to_disk(tmp_path, num_shards=FILES)
    with pytest.raises(DataError, match="Load the dataset again"):
        dataset[0]
