"""Functions that run a model. tests/test_cuda.py has the same on a GPU."""

import weakref
from collections import OrderedDict, UserDict, deque, namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from loadstone import Dataset, IterableDataset
from loadstone.dataset.fingerprint.modes import torch_modes, working_in
from loadstone.errors import LimitError

NESTINGS = {
    "bare": lambda value: value,
    "in a dict": lambda value: {"name": "x", "value": value},
    "in a list": lambda value: [None, value],
}


@pytest.mark.parametrize("streaming", [False, True], ids=["dataset", "stream"])
@pytest.mark.parametrize("batched", [False, True], ids=["rows", "batches"])
@pytest.mark.parametrize("assigns", [False, True], ids=["returned", "assigned"])
@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
@pytest.mark.parametrize("library", [np, torch], ids=["numpy", "torch"])
def test_a_function_may_fill_one_buffer_again(library, nest, assigns, batched, streaming):
    buffer = library.zeros(2)

    def fill(row):
        buffer[:] = row["n"][0] if batched else row["n"]
        result = row if assigns else {}
        result["out"] = [nest(buffer)] if batched else nest(buffer)
        return result

    rows = Dataset.from_dict({"n": range(20)})
    mapped = (rows.to_iterable_dataset() if streaming else rows).map(fill, batched=batched, batch_size=1)
    assert mapped.to_dict()["out"] == [nest([n, n]) for n in range(20)]


@pytest.mark.parametrize("batched", [False, True], ids=["rows", "batches"])
@pytest.mark.parametrize(
    "nest",
    [
        lambda cells: cells,
        lambda cells: [[0], cells, None],
        lambda cells: [{"a": cells}],
        lambda cells: OrderedDict(a=cells),
        lambda cells: UserDict(a=cells),
        lambda cells: deque([cells]),
        lambda cells: namedtuple("Pair", "a b")(cells, cells),
    ],
)
def test_a_function_may_fill_one_list_again(nest, batched):
    cells = [0]

    def fill(row):
        cells[:] = row["n"] if batched else [row["n"]]
        return {"out": [nest(cells)] if batched else nest(cells)}

    mapped = Dataset.from_dict({"n": range(20)}).map(fill, batched=batched, batch_size=1)
    assert mapped["out"] == Dataset.from_dict({"out": [nest([n]) for n in range(20)]})["out"][:]


@pytest.mark.parametrize("kind", [Dataset, IterableDataset])
@pytest.mark.parametrize("nest", NESTINGS.values(), ids=NESTINGS)
def test_a_generator_may_fill_one_buffer_again(kind, nest):
    def rows():
        buffer = torch.zeros(2)
        return ({"out": nest(buffer.fill_(n))} for n in range(20))

    assert kind.from_generator(rows).to_dict()["out"] == [nest([n, n]) for n in range(20)]


@pytest.mark.parametrize("batched", [False, True], ids=["rows", "batches"])
def test_results_do_not_hold_the_activations(batched):
    weight, earlier = torch.ones(3, requires_grad=True), []

    def run(_):
        earlier.append(weakref.ref(hidden := (weight * 2).exp()))
        return {"first": hidden[:1], "alive": [sum(each() is not None for each in earlier)]}

    mapped = Dataset.from_dict({"n": range(50)}).map(run, batched=batched, batch_size=1)
    assert np.max(mapped["alive"][:]) <= 2


@pytest.mark.parametrize("format", ["numpy", "torch"])
@pytest.mark.parametrize("batched", [False, True], ids=["rows", "batches"])
def test_columns_that_are_handed_back_stay_as_stored(format, batched):
    rows = Dataset.from_dict({"x": [[0.1, None], [0.2, 0.3]]}).with_format(format)
    mapped = rows.map(lambda row: {**row, "y": row["x"] * 2}, batched=batched)
    assert mapped.to_dict()["x"] == [[0.1, None], [0.2, 0.3]]


@pytest.mark.parametrize("kind", [list, dict])
def test_a_result_that_holds_itself_is_refused(kind):
    def cyclic(_):
        value = kind()
        value.append(value) if kind is list else value.update(again=value)
        return {"value": value}

    with pytest.raises(LimitError, match="nested"):
        Dataset.from_dict({"n": range(3)}).map(cyclic)


def test_tensors_of_eight_bits():
    values = torch.tensor([[0.5, -3]]).to(torch.float8_e4m3fn)
    assert Dataset.from_dict({"v": values})["v"] == Dataset.from_list([{"v": values[0]}])["v"] == [[0.5, -3]]


@pytest.mark.parametrize("workers", ["none", "threads", "new processes"])
def test_torchs_modes_reach_the_workers_and_the_cache_key(workers, monkeypatch):
    monkeypatch.setattr("loadstone.tasks.processes.can_fork", lambda: False)
    rows = Dataset.from_generator(lambda: [{"n": 1}])

    def multiply(_):
        return {"dtype": str((torch.ones(2, 2) @ torch.ones(2, 2)).dtype)}

    with ThreadPoolExecutor(1) as threads:
        options = {"threads": {"executor": threads}, "new processes": {"num_proc": 2}}.get(workers, {})
        assert rows.map(multiply)["dtype"] == ["torch.float32"]
        with torch.autocast("cpu", torch.bfloat16):
            assert rows.map(multiply, **options)["dtype"] == ["torch.bfloat16"]
    assert rows.map(multiply)["dtype"] == ["torch.float32"]


def test_a_borrowed_worker_gets_its_own_modes_back():
    modes = {"dtype": torch.float64, "device": "meta", "cpu": torch.float16, "cuda.matmul.allow_tf32": True}
    with working_in(modes):
        assert (torch.ones(1).dtype, torch.ones(1).is_meta) == (torch.float64, True)
        assert torch.backends.cuda.matmul.allow_tf32
        assert torch_modes().items() >= modes.items()
    assert torch_modes().keys().isdisjoint(modes)
