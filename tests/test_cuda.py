"""All that touches CUDA, against the same work on the CPU. CI has no GPU, so run this file on one after a change."""

import json
import os
import subprocess
import sys
from itertools import islice

import numpy as np
import PIL.Image
import pytest
import torch
from torch.utils.data import DataLoader

from loadstone import Array2D, ClassLabel, Dataset, Features, Image, IterableDataset, load_from_disk, load_metric
from loadstone.metrics import EpochMetric
from loadstone.metrics.nesting import leaves

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

ROWS = 48
STACKING = ["n", "x", "flag", "vector", "grid", "image", "text"]
DTYPES = [torch.bool, torch.int64, torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float32, torch.float64]


@pytest.fixture
def ds(tmp_path):
    """Stored, so that `map` keeps its results."""
    draw = np.random.default_rng(0)
    columns = {
        "n": list(range(ROWS)),
        "x": draw.random(ROWS),
        "flag": [n % 3 == 0 for n in range(ROWS)],
        "vector": draw.random((ROWS, 4), np.float32),
        "grid": draw.random((ROWS, 2, 3), np.float32),
        "input_ids": [[n + 1] * (n % 5 + 1) for n in range(ROWS)],
        "nested": [{"at": n, "spans": [[n], [n, n]]} for n in range(ROWS)],
        "image": [PIL.Image.fromarray(draw.integers(0, 256, (5, 6, 3), np.uint8)) for _ in range(ROWS)],
        "text": [f"row {n}" for n in range(ROWS)],
    }
    Dataset.from_dict(columns).cast_column("grid", Array2D((2, 3), "float32")).save_to_disk(tmp_path / "ds")
    return load_from_disk(tmp_path / "ds")


def tensors(tree):
    found = [leaf for leaf in leaves(tree) if torch.is_tensor(leaf)]
    assert found
    return found


def assert_same(actual, expected, where):
    for one, other in zip(leaves(actual), leaves(expected), strict=True):
        if torch.is_tensor(other):
            assert where(one)
            torch.testing.assert_close(one.cpu(), other, rtol=0, atol=0)
        else:
            assert one == other


def on_gpu(tensor):
    return tensor.is_cuda


def pinned(tensor):
    return tensor.is_pinned()


def keep_gpu_busy():
    """What is queued next on this stream waits for about a quarter of a second."""
    torch.cuda._sleep(500_000_000)


def run_script(text, folder, *arguments):
    """In a process that has not used CUDA yet."""
    (folder / "script.py").write_text(text)
    done = subprocess.run([sys.executable, folder / "script.py", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


READS = {
    "row": lambda ds: ds[3],
    "slice": lambda ds: ds[2:9],
    "scattered": lambda ds: ds.shuffle(seed=0)[[5, 1, 40]],
    "rows": list,
    "iter": lambda ds: list(ds.iter(7)),
    "columns": lambda ds: [[ds[name][:], ds[name][2], list(ds[name])] for name in ds.column_names],
    "field": lambda ds: ds["nested"]["at"][:],
    "stream": lambda ds: list(ds.to_iterable_dataset(3).with_format("torch", **ds.format["format_kwargs"])),
    "stream iter": lambda ds: list(ds.to_iterable_dataset().with_format("torch", **ds.format["format_kwargs"]).iter(5)),
    "mapped stream": lambda ds: list(
        ds.with_format(None).to_iterable_dataset().map(with_tensor).with_format("torch", **ds.format["format_kwargs"])
    ),
    "DataLoader": lambda ds: list(DataLoader(ds.select_columns(["n", "vector", "grid", "text"]), 8)),
    "own collator": lambda ds: list(DataLoader(ds, 8, collate_fn=list)),
    "loader": lambda ds: list(ds.loader(5, shuffle=True)),
    "packed": lambda ds: list(ds.loader(2, pack=8, columns=["input_ids"])),
}


def with_tensor(row):
    return {"made": torch.full((2,), float(row["n"]))}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
@pytest.mark.parametrize(
    ("options", "where"),
    [({"device": "cuda"}, on_gpu), ({"pin_memory": True}, pinned), ({"device": 0, "pin_memory": True}, on_gpu)],
    ids=["device", "pinned", "both"],
)
def test_the_format_places_every_tensor(ds, read, options, where):
    assert_same(read(ds.with_format("torch", **options)), read(ds.with_format("torch")), where)


def test_dtype_and_gradients_on_the_device(ds):
    options = {"columns": ["x", "vector"], "dtype": torch.bfloat16, "requires_grad": True}
    batch = ds.with_format("torch", device="cuda", **options)[:4]
    assert_same(batch, ds.with_format("torch", **options)[:4], on_gpu)
    batch["vector"].sum().backward()
    assert batch["vector"].grad.tolist() == [[1] * 4] * 4


def test_cuda_as_torchs_default_device(ds):
    expected = list(ds.loader(8))
    with torch.device("cuda"):
        assert_same(list(ds.loader(8, pin_memory=True)), expected, pinned)
        assert load_metric("mae").compute(predictions=torch.ones(3), references=torch.zeros(3)) == {"mae": 1}


@pytest.mark.parametrize("streaming", [False, True], ids=["dataset", "stream"])
@pytest.mark.parametrize(
    ("options", "loading", "where"),
    [
        ({}, {"pin_memory": True}, pinned),
        ({}, {"pin_memory": True, "num_workers": 2}, pinned),
        ({"pin_memory": True}, {"pin_memory": True, "num_workers": 2}, pinned),
        ({"device": "cuda"}, {}, on_gpu),
        (
            {"device": "cuda"},
            {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True},
            on_gpu,
        ),
    ],
    ids=["pinned", "pinned by workers", "pinned twice", "device", "device in workers"],
)
def test_the_stock_dataloader(ds, streaming, options, loading, where):
    torch.cuda.init()
    rows = ds.select_columns(STACKING)
    rows = rows.to_iterable_dataset(2) if streaming else rows
    loader = DataLoader(rows.with_format("torch", **options), 8, **loading)
    expected = list(DataLoader(rows.with_format("torch"), 8))
    assert_same(sorted(loader, key=lambda batch: int(batch["n"][0])), expected, where)


@pytest.mark.parametrize("prefetch", [0, 1, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 5},
        {"max_tokens": 20, "group_by_length": True},
        {"batch_size": 2, "pack": 8, "columns": "input_ids"},
    ],
    ids=["plain", "budget", "packed"],
)
def test_the_loader_pins_and_resumes(ds, prefetch, options):
    expected = list(ds.loader(shuffle=True, **options))
    first, second = (ds.loader(shuffle=True, pin_memory=True, prefetch=prefetch, **options) for _ in range(2))
    batches = list(islice(first, 3))
    second.load_state_dict(first.state_dict())
    batches += second
    assert_same(batches, expected, pinned)
    assert_same([batch.to("cuda", non_blocking=True) for batch in batches], expected, on_gpu)


def test_the_loader_pins_what_a_transform_returns(ds):
    def transform(rows):
        n = torch.tensor(rows["n"])
        return {"n": n, "pairs": [(one, -one) for one in n]}

    transformed = ds.with_transform(transform)
    batches = list(transformed.loader(8, pin_memory=True))
    assert_same(batches, list(transformed.loader(8)), pinned)
    assert all(map(on_gpu, tensors(batches[0].to("cuda"))))


@pytest.fixture
def large():
    """Enough for the loader to use its threads."""
    return torch.arange(1 << 24).reshape(1024, -1)


@pytest.mark.parametrize("prefetch", [0, 2])
def test_a_batch_in_flight_is_not_overwritten(large, prefetch):
    loader = Dataset.from_dict({"ids": large}).loader(8, pin_memory=True, prefetch=prefetch)
    for _ in range(2):  # The second time, memory is reused and nothing waits for an allocation.
        arrived = []
        keep_gpu_busy()
        arrived += (batch.to("cuda", non_blocking=True)["ids"] for batch in loader)
        assert torch.equal(torch.cat(arrived).cpu(), large)


def test_batches_on_the_device_belong_to_the_callers_stream(large):
    loader = Dataset.from_dict({"ids": large}).with_format("torch", device="cuda").loader(8, prefetch=2)
    with torch.cuda.stream(torch.cuda.Stream()):
        copies = torch.empty_like(large, device="cuda")
        for _ in range(2):
            keep_gpu_busy()
            for copy, batch in zip(copies.split(8), loader, strict=True):
                copy.copy_(batch["ids"])
            assert torch.equal(copies.cpu(), large)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_tensors_are_stored_as_their_values(ds, dtype):
    values = (torch.arange(ROWS * 2, device="cuda").reshape(ROWS, 2) % 7 / 2).to(dtype)
    values.requires_grad_(dtype.is_floating_point)
    expected = values.tolist()
    made = {
        "from_dict": Dataset.from_dict({"v": values}),
        "from_dict of rows": Dataset.from_dict({"v": list(values)}),
        "from_dict of scalars": Dataset.from_dict({"v": [list(row) for row in values]}),
        "from_list": Dataset.from_list([{"v": row} for row in values]),
        "from_generator": Dataset.from_generator(lambda: ({"v": row} for row in values)),
        "add_column": ds.add_column("v", values),
        "add_item": Dataset.from_dict({"v": values[:-1]}).add_item({"v": values[-1]}),
        "map": ds.map(lambda row: {"v": values[row["n"]]}),
        "batched map": ds.map(lambda rows: {"v": values[rows["n"][0] :][:5]}, batched=True, batch_size=5),
        "stream": IterableDataset.from_generator(lambda: ({"v": row} for row in values)).with_format("numpy"),
        "mapped stream": ds.to_iterable_dataset().map(lambda row: {"v": values[row["n"]]}).with_format("numpy"),
    }
    for name, rows in made.items():
        assert [np.asarray(row["v"]).tolist() for row in rows] == expected, name


def test_tensors_as_images_and_labels():
    pixels = torch.arange(90, dtype=torch.uint8, device="cuda").reshape(1, 3, 5, 6)
    label = ClassLabel(names=["no", "yes"])
    rows = Dataset.from_dict(
        {"image": list(pixels), "label": torch.ones(1, dtype=torch.int64, device="cuda")},
        Features(image=Image(), label=label),
    )
    assert torch.equal(rows.with_format("torch", device="cuda")[:]["image"], pixels)
    assert label.int2str(rows.with_format("torch", device="cuda")[0]["label"]) == "yes"
    assert label.int2str(torch.tensor([1, 0], device="cuda")) == ["yes", "no"]


def test_tensors_pick_rows(ds):
    rows = torch.tensor([7, 2, 40], device="cuda")
    assert ds[rows]["n"] == ds["n"][rows] == ds.select(rows)["n"] == ds.select(list(rows))["n"] == [7, 2, 40]
    assert ds[rows[0]]["n"] == ds["n"][rows[0]] == 7
    on_device = ds.with_format("torch", device="cuda")
    for options in ({}, {"batched": True}):
        assert on_device.filter(lambda row: row["n"] > 45, **options)["n"].tolist() == [46, 47]


def test_a_column_on_the_device_is_still_an_array(ds):
    column = ds.with_format("torch", device="cuda")["n"]
    assert np.asarray(column).tolist() == list(range(ROWS))
    assert load_metric("accuracy").compute(predictions=column, references=ds["n"]) == {"accuracy": 1}


def embed(model):
    return lambda rows: {"out": model(torch.tensor(rows["vector"], device="cuda"))}


@pytest.mark.parametrize("num_proc", [None, 2])
def test_map_with_a_model(ds, num_proc):
    model = torch.nn.Linear(4, 3).cuda()

    def run(rows, rank):
        model.to(f"cuda:{(rank or 0) % torch.cuda.device_count()}")
        return {"out": model(rows["vector"].to(model.weight.device)), "pid": [os.getpid()] * len(rows["vector"])}

    rows = ds.with_format("torch", device="cuda")
    mapped = rows.map(run, batched=True, batch_size=4, with_rank=True, num_proc=num_proc)
    torch.testing.assert_close(mapped["out"][:], model(rows["vector"][:]))
    assert (os.getpid() in mapped["pid"].tolist()) == (num_proc is None)


@pytest.mark.parametrize("before", ["pass", "torch.cuda.is_available()", "torch.cuda.device_count()"])
def test_workers_start_cuda_and_draw_their_own_numbers(tmp_path, before):
    script = f"""
import json, os, time, torch, loadstone
torch.manual_seed(0)
{before}

def draw(row):
    time.sleep(0.2)
    return {{"noise": torch.rand(2, device="cuda"), "pid": os.getpid()}}

print(json.dumps(loadstone.Dataset.from_dict({{"n": range(24)}}).map(draw, num_proc=2).to_dict()))
"""
    drawn = run_script(script, tmp_path)
    assert len(set(drawn["pid"])) == 2
    assert len(set(map(tuple, drawn["noise"]))) == 24


@pytest.mark.parametrize("streaming", [False, True], ids=["dataset", "stream"])
@pytest.mark.parametrize("size", [None, 4], ids=["rows", "batches"])
def test_a_cuda_graph_returns_one_tensor_again_and_again(ds, streaming, size):
    given = torch.zeros(size or (), dtype=torch.int64, device="cuda")
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        doubled = given * 2

    def replay(rows):
        given.copy_(torch.tensor(rows["n"]))
        graph.replay()
        return {"doubled": doubled}

    mapped = (ds.to_iterable_dataset() if streaming else ds).map(replay, batched=bool(size), batch_size=size)
    assert [int(row["doubled"]) for row in mapped] == list(range(0, 2 * ROWS, 2))


@pytest.mark.parametrize("options", [{}, {"batched": True, "batch_size": 1}], ids=["rows", "batches"])
def test_map_does_not_hold_the_activations_of_earlier_calls(options):
    weight, size = torch.ones(1, device="cuda", requires_grad=True), 16 << 20

    def first_token(rows):
        return {"first": (weight.expand(size // 4) * 2).exp()[:1]}

    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    assert len(Dataset.from_dict({"n": range(300)}).map(first_token, **options)) == 300
    assert torch.cuda.max_memory_allocated() - before < 4 * size


def train_a_step(model):
    model(torch.ones(4, device="cuda")).sum().backward()
    torch.optim.AdamW(model.parameters(), 0.1, fused=True).step()


CHANGES = {
    "a step": train_a_step,
    "one weight": lambda model: model.weight.data[2, 3].add_(1),
    "behind other work": lambda model: (keep_gpu_busy(), model.bias.data.add_(1)),
    "a checkpoint": lambda model: model.load_state_dict(torch.nn.Linear(4, 3).state_dict()),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("wrap", [lambda model: model, torch.nn.DataParallel], ids=["plain", "DataParallel"])
def test_changed_weights_give_a_new_result(ds, wrap, change):
    model = torch.nn.Linear(4, 3).cuda()
    function = embed(wrap(model))
    first = ds.map(function, batched=True)
    assert ds.map(function, batched=True)._fingerprint == first._fingerprint
    change(model)
    assert ds.map(function, batched=True)["out"] == function(ds[:])["out"].tolist() != first["out"]


def test_an_equal_model_reuses_the_result(ds, cache_dir):
    model, twin = torch.nn.Linear(4, 3).cuda(), torch.nn.Linear(4, 3).cuda()
    twin.load_state_dict(model.state_dict())
    ds.map(embed(model), batched=True)
    stored = {path: path.stat().st_ino for path in cache_dir.glob("entries/*.json")}
    ds.map(embed(twin), batched=True)
    assert {path: path.stat().st_ino for path in cache_dir.glob("entries/*.json")} == stored != {}


@pytest.fixture
def wide_model():
    yield torch.nn.Sequential(torch.nn.Linear(4, 256), torch.nn.Linear(256, 256)).cuda()
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("num_proc", [None, 2])
def test_autocast_and_precision_give_their_own_results(ds, wide_model, num_proc):
    function = embed(wide_model)

    def checked():
        found = ds.map(function, batched=True, num_proc=num_proc)["out"]
        assert found == function(ds[:])["out"].tolist()
        return str(found[:])

    results = {checked()}
    for dtype in (torch.bfloat16, torch.float16):
        with torch.autocast("cuda", dtype):
            results.add(checked())
    torch.set_float32_matmul_precision("high")
    assert len(results | {checked()}) == 4


def test_dropout_is_never_reused(ds):
    function = embed(torch.nn.Dropout())
    assert ds.map(function, batched=True)["out"] != ds.map(function, batched=True)["out"]


def test_dropout_is_not_reused_where_the_function_starts_cuda(ds, tmp_path):
    script = """
import json, sys, torch, loadstone
model = torch.nn.Dropout()
ds = loadstone.load_from_disk(sys.argv[1])
runs = [ds.map(lambda rows: {"out": model(torch.tensor(rows["x"]).cuda())}, batched=True) for _ in range(2)]
print(json.dumps([run["out"][:] for run in runs]))
"""
    first, second = run_script(script, tmp_path, tmp_path / "ds")
    assert first != second


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_search_takes_tensors(ds, dtype):
    vectors = torch.randn(ROWS, 16, device="cuda", dtype=dtype, requires_grad=True)
    ds.add_faiss_index_from_external_arrays(vectors, "index")
    assert ds.get_nearest_examples("index", vectors[7], 1).examples["n"] == [7]
    for queries in (vectors[3:5], list(vectors[3:5]), [list(row) for row in vectors[3:5]]):
        assert [rows["n"] for rows in ds.get_nearest_examples_batch("index", queries, 1).total_examples] == [[3], [4]]
    found = ds.with_format("torch", device="cuda").get_nearest_examples_batch("index", vectors[3:5], 1)
    assert all(map(on_gpu, tensors(found.total_examples)))


@pytest.mark.parametrize("name", ["accuracy", "f1", "mse", "roc_auc"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_metrics_take_tensors(name, dtype):
    scores, truth, weights = torch.rand(3, 64, device="cuda", dtype=dtype, requires_grad=True)
    rows = {"references": truth.round(), "sample_weight": weights, "ids": torch.arange(64, device="cuda")}
    rows |= {"prediction_scores": scores} if name == "roc_auc" else {"predictions": scores.round()}
    metric = load_metric(name)
    metric.add_batch(**{key: column[:40] for key, column in rows.items()})
    metric.add_batch(**{key: list(column[40:63]) for key, column in rows.items()})
    metric.add(**{key: column[63] for key, column in rows.items()})
    assert metric.compute() == load_metric(name).compute(**{key: column.tolist() for key, column in rows.items()})


def test_a_metric_keeps_nothing_on_the_gpu():
    metric, buffer = EpochMetric(lambda ours, theirs: (ours.cuda() + theirs.cuda()).sum()), torch.zeros(4).cuda()
    before = torch.cuda.memory_allocated()
    for value in (1, 2):
        keep_gpu_busy()
        metric.add_batch(predictions=buffer.fill_(value), references=buffer * 10)
    assert torch.cuda.memory_allocated() == before
    assert_same(metric.compute(), torch.tensor(132.0), lambda tensor: tensor.is_cpu)


RANK = """
import json, sys, torch, loadstone
import torch.distributed as dist
from loadstone.metrics import EpochMetric

rank, world, folder = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
torch.cuda.set_device(rank % torch.cuda.device_count())
dist.init_process_group("nccl", f"file://{folder}/store", rank=rank, world_size=world)
mae, seen = loadstone.load_metric("mae"), EpochMetric(lambda ours, theirs: ours)
for batch in loadstone.Dataset.from_dict({"n": range(101)}).loader(1, shuffle=True, pin_memory=True):
    n = batch.to("cuda", non_blocking=True)["n"]
    for metric in (mae, seen):
        metric.add_batch(predictions=n.bfloat16(), references=n * 0, ids=batch.indices)
found = {**mae.compute(), "seen": seen.compute().tolist()}
try:
    mae.compute(predictions=n.repeat(1 + (rank == world - 1)), references=n)
except loadstone.errors.DataError as error:
    found["error"] = error.__notes__[0].partition(":")[0]
json.dump(found, open(f"{folder}/{rank}.json", "w"))
dist.destroy_process_group()
"""


@pytest.mark.parametrize("world", [1, 2])
def test_ranks_on_nccl(tmp_path, world):
    # NCCL lets ranks share a card only if it takes them to be on different hosts.
    loopback = os.environ | {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", RANK, str(rank), str(world), tmp_path], env=loopback | {"NCCL_HOSTID": str(rank)}
        )
        for rank in range(world)
    ]
    try:
        assert [rank.wait(100) for rank in ranks] == [0] * world
    finally:
        for rank in ranks:
            rank.kill()
    expected = {"mae": 50, "seen": list(range(101)), "error": f"Raised on rank {world - 1}"}
    assert [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(world)] == [expected] * world
