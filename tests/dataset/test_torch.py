import copy
import json
import pickle
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
import torch
from torch.utils.data import DataLoader, StackDataset, Subset, default_collate

from loadstone import Dataset
from tests.support.formats import plain


@pytest.fixture
def dataset():
    columns = {"id": list(range(50)), "pair": [[n, -n] for n in range(50)], "text": list(map(str, range(50)))}
    return Dataset.from_dict(columns).with_format("torch")


def batch_of(ids):
    return {"id": list(ids), "pair": [[n, -n] for n in ids], "text": list(map(str, ids))}


def test_it_is_a_torch_dataset_while_it_has_the_format(dataset):
    for each in (dataset, dataset.shuffle(1), pickle.loads(pickle.dumps(dataset)), copy.copy(dataset)):
        assert issubclass(type(each), torch.utils.data.Dataset)
        assert isinstance(each, Dataset)
    assert (dataset + dataset)[51]["id"] == 1
    assert type(dataset.with_format("numpy")) is Dataset
    with dataset.formatted_as(None):
        assert type(dataset) is Dataset
    assert isinstance(dataset, torch.utils.data.Dataset)


def test_the_default_collator_gives_what_it_would_of_single_rows(dataset):
    ragged = dataset.add_column("records", [{"n": [n]} for n in range(50)])
    for each in (dataset, ragged, Subset(dataset, range(10, 50)), dataset.with_format("numpy"), dataset.with_format()):
        [batch] = DataLoader(each, batch_sampler=[[7, 3, 7]])
        assert type(batch) is dict
        assert repr(batch) == repr(default_collate([each[7], each[3], each[7]]))


def edit_first(rows):
    rows[0]["id"] = torch.tensor(99)


def edit_in_place(rows):
    rows[0]["id"] += 92


def edit_each(rows):
    for row in rows:
        row["id"] = row.pop("id") * 2


@pytest.mark.parametrize(
    ("edit", "ids"),
    [(edit_first, [99, 3]), (edit_in_place, [99, 3]), (edit_each, [14, 6]), (lambda rows: rows.reverse(), [3, 7])],
)
def test_a_collator_may_change_the_rows_before_the_default_one(dataset, edit, ids):
    def collate(rows):
        assert isinstance(rows, list)
        assert isinstance(rows[0], dict)
        edit(rows)
        return default_collate(rows)

    [batch] = DataLoader(dataset, batch_sampler=[[7, 3]], collate_fn=collate)
    assert batch["id"].tolist() == ids


def test_any_other_collator_gets_a_plain_list_of_dicts(dataset):
    class Reversed(Subset):
        def __getitems__(self, indices):
            return super().__getitems__(indices)[::-1]

    [rows] = DataLoader(dataset, batch_sampler=[[7, 3]], collate_fn=lambda rows: rows)
    assert [type(rows), *map(type, rows)] == [list, dict, dict]
    assert plain(rows) == [plain(dataset[at]) for at in (7, 3)]
    [batch] = DataLoader(Reversed(dataset, range(50)), batch_sampler=[[7, 3]])
    assert plain(batch) == batch_of([3, 7])
    [batch] = DataLoader(StackDataset(dataset, range(50)), batch_sampler=[[7, 3]])
    assert plain(batch) == [batch_of([7, 3]), [7, 3]]
    [batch] = DataLoader(dataset.with_format("torch", ["id"], output_all_columns=True), batch_sampler=[[7, 3]])
    assert (batch["id"].tolist(), batch["text"]) == ([7, 3], ["7", "3"])


def test_the_default_collator_need_not_stack(dataset, monkeypatch):
    monkeypatch.delattr(torch, "stack")
    for each in (dataset, Subset(dataset, range(50))):
        [batch] = DataLoader(each, batch_sampler=[[7, 3]])
        assert plain(batch) == batch_of([7, 3])


def test_forked_workers_give_each_row_once(dataset):
    batches = list(DataLoader(dataset, 8, shuffle=True, num_workers=2, multiprocessing_context="fork"))
    assert sorted(torch.cat([batch["id"] for batch in batches]).tolist()) == list(range(50))
    assert all(plain(batch) == batch_of(batch["id"].tolist()) for batch in batches)


def test_a_lambda_transform_reaches_the_default_workers(dataset):
    doubled = dataset.with_transform(lambda rows: {"twice": [2 * n for n in rows["id"]]})
    [batch] = DataLoader(doubled, batch_sampler=[[7, 3]], num_workers=1)
    assert plain(batch) == {"twice": [14, 6]}


@pytest.mark.filterwarnings("ignore:.*set_vital")
def test_a_stateful_dataloader_resumes(dataset):
    from torchdata.stateful_dataloader import StatefulDataLoader

    first, second = (StatefulDataLoader(dataset, 8, shuffle=True) for _ in range(2))
    batches = iter(first)
    seen = next(batches)["id"].tolist()
    second.load_state_dict(first.state_dict())
    rest = plain(list(second))
    assert rest == plain(list(batches))
    assert sorted(seen + [n for batch in rest for n in batch["id"]]) == list(range(50))


SPAWNING = """
import json, sys
import numpy as np, pyarrow as pa
import loadstone

def collate(rows):
    return [row["n"].item() for row in rows], pa.total_allocated_bytes(), mapping()

def mapping():
    from torch.utils.data import get_worker_info
    address = get_worker_info().dataset.data["n"].chunk(0).buffers()[1].address
    for line in open("/proc/self/maps"):
        low, high = (int(bound, 16) for bound in line.split()[0].split("-"))
        if low <= address < high:
            return line.split()[1]

if __name__ == "__main__":
    dataset = loadstone.Dataset(pa.table({"n": np.arange(1 << 20)})).skip(5)
    dataset[0], dataset.with_format("numpy")[:2], dataset.loader
    imported = "torch" in sys.modules
    from torch.utils.data import DataLoader
    options = {"num_workers": 1, "multiprocessing_context": "spawn", "collate_fn": collate}
    [batch] = DataLoader(dataset.with_format("torch"), batch_sampler=[[9, 1_000_000]], **options)
    print(json.dumps([imported, *batch]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_spawned_worker_maps_rows_that_lie_in_memory(tmp_path):
    (tmp_path / "job.py").write_text(SPAWNING)
    output = subprocess.run([sys.executable, "job.py"], cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout
    imported_torch, values, allocated, permissions = json.loads(output)
    assert (imported_torch, values, permissions) == (False, [14, 1_000_005], "r--s")
    assert allocated < 10_000


GUARDED = """
import functools
import numpy as np
from torch.utils.data import ChainDataset, ConcatDataset, DataLoader
from loadstone import Dataset

if __name__ == "__main__":
    @functools.cache
    def twice(n):
        return 2 * n

    def double(rows):
        return {"n": list(map(twice, rows["n"]))}

    # Each of these would take an open file to the worker, and the fork server can pass only 252.
    large = [Dataset.from_dict({"n": np.arange(1 << 17)}) for _ in range(260)]
    streams = [Dataset.from_dict({"n": [n]}).to_iterable_dataset().map(double, batched=True) for n in range(260)]
    joined = ConcatDataset([large[0].with_transform(double), *large[1:]])
    print(*(row["n"] for row in DataLoader(joined, None, sampler=[3, -1], num_workers=1)))
    print(sum(row["n"] for row in DataLoader(ChainDataset(streams), None, num_workers=1)))
"""


def test_many_datasets_and_a_function_under_the_main_guard_reach_a_worker(tmp_path):
    (tmp_path / "job.py").write_text(GUARDED)
    output = subprocess.run([sys.executable, "job.py"], cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout
    assert list(map(int, output.split())) == [6, (1 << 17) - 1, 2 * sum(range(260))]


def test_an_ordinary_pickle_of_rows_in_memory_holds_them():
    dataset = Dataset(pa.table({"n": np.arange(1 << 18)})).with_format("torch")
    assert len(pickled := pickle.dumps(dataset)) > 2 << 20
    assert pickle.loads(pickled)[-1]["n"] == (1 << 18) - 1
