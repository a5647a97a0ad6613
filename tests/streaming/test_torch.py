import itertools
import subprocess
import sys

import pytest
import torch
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

from loadstone import IterableDataset, load_dataset, split_dataset_by_node
from loadstone.errors import DataError, UsageError
from tests.streaming.conftest import numbers, write_shards

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*use of fork")


def stream_of(files):
    return load_dataset("json", data_files=files, split="train", streaming=True)


def through(loader):
    return [n for batch in loader for n in batch["n"].tolist()]


def test_a_stream_is_torchs_without_importing_it(tmp_path):
    stream = stream_of(files := write_shards(tmp_path, 0, 5))
    assert isinstance(stream, torch.utils.data.IterableDataset)
    assert isinstance(stream, torch.utils.data.Dataset)
    assert isinstance(next(iter(stream.with_format("torch")))["n"], torch.Tensor)
    code = f"""
import sys, loadstone
assert len(list(loadstone.load_dataset("json", data_files={files!r}, streaming=True)["train"].shuffle())) == 5
assert "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("bounds", [(0, 500), (0, 200, 500), (0, 1, 100, 101, 300, 500)])
def test_workers_give_each_row_once(server, bounds):
    stream = stream_of([server.url(path.rpartition("/")[2]) for path in write_shards(server.folder, *bounds)])
    assert sorted(through(DataLoader(stream.shuffle(), 16, num_workers=3))) == list(range(500))
    head = stream.shuffle().take(77).map(lambda row, at: {"n": 1000 * at + row["n"]}, with_indices=True)
    assert sorted(through(DataLoader(head, 16, num_workers=3))) == numbers(head)


def test_only_split_dataset_by_node_splits_by_rank(tmp_path, monkeypatch):
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    stream = stream_of(write_shards(tmp_path, 0, 50, 100))
    assert through(DataLoader(stream, 8)) == list(range(100))
    assert sorted(through(DataLoader(split_dataset_by_node(stream, 1, 2), 8, num_workers=2))) == list(range(50, 100))


def test_a_stream_inside_a_generator_is_not_divided_twice(tmp_path):
    inner = stream_of(write_shards(tmp_path, 0, 50, 100))
    outer = IterableDataset.from_generator(lambda: (row for row in inner))
    assert through(DataLoader(outer, 8, num_workers=2)) == list(range(100))


@pytest.mark.parametrize(("context", "workers"), [("fork", 2), ("spawn", 1)])
def test_set_epoch_reaches_workers_that_persist(tmp_path, context, workers):
    stream = stream_of(write_shards(tmp_path, 0, 100, 200)).map(lambda row: {"n": row["n"]}).shuffle(0)
    loader = DataLoader(stream, 16, num_workers=workers, persistent_workers=True, multiprocessing_context=context)
    first = through(loader)
    stream.set_epoch(1)
    assert first != through(loader) == through(DataLoader(stream, 16, num_workers=workers))


@pytest.mark.parametrize("workers", [0, 3])
def test_a_stateful_loader_resumes_exactly(tmp_path, workers):
    files = write_shards(tmp_path, 0, 700, 2000)

    def loader(epoch):
        stream = stream_of(files).shuffle(buffer_size=100).filter(lambda row: row["n"] % 7)
        stream.set_epoch(epoch)
        return StatefulDataLoader(stream, 32, num_workers=workers)

    whole = through(first := loader(2))
    head = through(itertools.islice(first, 20))
    torch.save(first.state_dict(), tmp_path / "state.pt")
    resumed = loader(2)
    resumed.load_state_dict(torch.load(tmp_path / "state.pt"))
    assert head + through(resumed) == whole
    assert sorted(whole) == [n for n in range(2000) if n % 7]


def test_a_state_of_one_process_is_refused_by_workers(tmp_path):
    stream = stream_of(write_shards(tmp_path, 0, 50))
    next(iter(stream))
    stream.load_state_dict(stream.state_dict())
    with pytest.raises(UsageError, match="StatefulDataLoader"):
        through(DataLoader(stream, num_workers=2))


def test_the_main_process_neither_gives_nor_takes_the_state_of_a_worker(tmp_path):
    stream = stream_of(write_shards(tmp_path, 0, 20))
    state, loader = stream.state_dict(), DataLoader(stream, 5, num_workers=1)
    assert through(loader) == list(range(20))
    with pytest.raises(UsageError, match="StatefulDataLoader"):
        stream.state_dict()
    stream.load_state_dict(state)  # Its worker would resume from there in every epoch.
    with pytest.raises(UsageError, match="StatefulDataLoader"):
        through(loader)


def test_workers_cannot_settle_on_different_types(tmp_path):
    stream = stream_of(write_shards(tmp_path, 0, 5, 10))
    late = stream.map(lambda row: {"x": None if row["n"] < 5 else 1})
    assert len(list(DataLoader(late, None, num_workers=2))) == 10
    mixed = stream.map(lambda row: {"x": 0.5 if row["n"] < 5 else 1})
    with pytest.raises(DataError, match=r"column 'x'.*features="):
        list(DataLoader(mixed, None, num_workers=2))


def test_streams_add_up_as_torchs_do(tmp_path):
    stream = stream_of(write_shards(tmp_path, 0, 3))
    assert through(DataLoader(stream + stream.take(1), 2)) == [0, 1, 2, 0]
