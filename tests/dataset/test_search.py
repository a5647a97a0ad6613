"""Indexes, against NumPy's brute force and against `datasets`."""

import copy
import pickle
import random
import runpy
import sys
import tracemalloc

import faiss
import numpy as np
import pyarrow as pa
import pytest
import torch

from loadstone import Dataset, concatenate_datasets, load_from_disk
from loadstone.dataset.search.digests import column_digests
from loadstone.errors import DataError, MissingExtraError, NotFoundError, UsageError
from tests.support import awkward
from tests.support.tables import random_table

ROWS, WIDTH = 700, 8
VECTORS = np.random.default_rng(0).normal(size=(ROWS, WIDTH)).astype(np.float32)
QUERIES = np.random.default_rng(1).normal(size=(20, WIDTH)).astype(np.float32)


def dataset_of(vectors=VECTORS, kind=None):
    column = pa.array(vectors.tolist(), kind or pa.list_(pa.float32()))
    table = pa.table({"id": range(len(vectors)), "text": [f"row {n}" for n in range(len(vectors))], "vector": column})
    return Dataset(pa.Table.from_batches(table.to_batches(max_chunksize=97)))


@pytest.fixture
def ds():
    return dataset_of().add_faiss_index("vector")


@pytest.fixture
def path(ds, tmp_path):
    ds.save_faiss_index("vector", tmp_path / "index.faiss")
    return tmp_path / "index.faiss"


def assert_exact(ds, vectors=VECTORS, name="vector"):
    distances = np.square(QUERIES[:, None] - vectors).sum(axis=2)
    scores, rows = ds.search_batch(name, QUERIES, 5)
    np.testing.assert_allclose(scores, np.sort(distances)[:, :5], rtol=1e-4)
    np.testing.assert_allclose(scores, np.take_along_axis(distances, rows, axis=1), rtol=1e-4)


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.list_(pa.float32(), WIDTH), pa.large_list(pa.float64()), pa.list_(pa.int8())]
)
@pytest.mark.parametrize("rows", [range(ROWS), range(130, 650), np.random.default_rng(0).integers(ROWS, size=900)])
def test_a_flat_index_is_exact_over_the_visible_rows(kind, rows):
    vectors = (VECTORS * 20).astype(kind.value_type.to_pandas_dtype())
    ds = dataset_of(vectors, kind).select(rows).with_format("numpy", columns=["id"])
    assert ds.add_faiss_index("vector") is ds
    assert_exact(ds, vectors[rows])
    found = ds.get_nearest_examples("vector", vectors[rows[7]], 1)
    assert {name: column.tolist() for name, column in found.examples.items()} == {"id": [rows[7]]}


@pytest.mark.parametrize(
    "options",
    [
        dict,
        lambda: {"metric_type": faiss.METRIC_INNER_PRODUCT},
        lambda: {"string_factory": "IVF4,Flat", "train_size": 300},
        lambda: {"string_factory": "SQ8", "train_size": 10**6, "metric_type": faiss.METRIC_INNER_PRODUCT},
        lambda: {"custom_index": faiss.IndexFlat(WIDTH, faiss.METRIC_L1)},
    ],
)
def test_results_are_those_of_datasets(options):
    import datasets

    ours = dataset_of().add_faiss_index("vector", "index", **options())
    theirs = datasets.Dataset(ours.data).add_faiss_index("vector", "index", **options())
    for single in ("search", "get_nearest_examples"):
        for method, query in ((single, QUERIES[0]), (single, QUERIES[:1]), (f"{single}_batch", QUERIES)):
            found, expected = (getattr(each, method)("index", query, k=4) for each in (ours, theirs))
            assert (type(found).__name__, found._fields) == (type(expected).__name__, expected._fields)
            assert list(map(type, found)) == list(map(type, expected))
            np.testing.assert_equal(tuple(found), tuple(expected))


def wrapped_id_map():
    return faiss.IndexPreTransform(faiss.index_factory(WIDTH, "IDMap,Flat"))


def test_vectors_reach_faiss_without_a_copy():
    vectors = np.ones((20_000, 128), np.float32)
    ds = Dataset(pa.table({"vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), 128)}))
    tracemalloc.start()
    ds.add_faiss_index("vector")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < vectors.nbytes / 5


def test_rows_keep_their_order_when_read_on_threads(monkeypatch):
    monkeypatch.setattr("loadstone.dataset.views.view.READ_BYTES", 2000)
    assert_exact(dataset_of().add_faiss_index("vector"))


def test_a_small_dataset_gives_shorter_results():
    ds = dataset_of(VECTORS[:3]).add_faiss_index("vector")
    assert sorted(ds.search("vector", QUERIES[0], 10**12).indices) == [0, 1, 2]
    assert ds.search_batch("vector", QUERIES).total_indices.shape == (20, 3)
    assert sorted(ds.get_nearest_examples("vector", QUERIES[0]).examples["id"]) == [0, 1, 2]
    assert ds.get_nearest_examples_batch("vector", []) == ([], [])


def test_few_probes_give_only_the_rows_that_were_found():
    ds = dataset_of().add_faiss_index("vector", string_factory="IVF16,Flat")
    index = ds.get_index("vector").faiss_index
    cells, asked = (index.quantizer.assign(vectors, 1)[:, 0] for vectors in (VECTORS, QUERIES))
    batch, examples = ds.search_batch("vector", QUERIES, 200), ds.get_nearest_examples_batch("vector", QUERIES, 200)
    assert len(set(map(len, batch.total_indices))) > 1
    for at, query in enumerate(QUERIES):
        scores, rows = ds.search("vector", query, 200)
        assert sorted(rows) == np.flatnonzero(cells == asked[at]).tolist()
        np.testing.assert_allclose(scores, np.square(VECTORS[rows] - query).sum(axis=1), rtol=1e-4)
        assert rows.tolist() == batch.total_indices[at].tolist() == examples.total_examples[at]["id"]
        assert len(scores) == len(batch.total_scores[at]) == len(examples.total_scores[at])
    index.nprobe = 16
    assert_exact(ds)


def test_a_search_that_finds_nothing(ds):
    params = faiss.SearchParameters(sel=faiss.IDSelectorRange(0, 0))
    scores, examples = ds.get_nearest_examples("vector", QUERIES[0], params=params)
    assert (scores.tolist(), examples) == ([], {"id": [], "text": [], "vector": []})


@pytest.mark.parametrize(
    "convert", [np.ndarray.tolist, np.float64, np.asfortranarray, lambda array: torch.tensor(array, requires_grad=True)]
)
def test_kinds_of_queries_and_external_arrays(ds, convert):
    ds.add_faiss_index_from_external_arrays(convert(VECTORS[::-1].copy()), "reversed")
    assert_exact(ds, VECTORS[::-1], "reversed")
    assert ds.search("vector", convert(VECTORS[5]), 1).indices.tolist() == [5]
    assert ds.search_batch("vector", convert(VECTORS[5:7]), 1).total_indices.tolist() == [[5], [6]]


def test_indexes_are_listed_and_dropped_on_one_dataset_alone(ds):
    twins = [
        copy.copy(ds),
        copy.deepcopy(ds),
        ds.with_format("numpy"),
        pickle.loads(pickle.dumps(ds.with_format("torch"))),
    ]
    ds.add_faiss_index("vector", "second")
    assert ds.list_indexes() == ["vector", "second"]
    ds.drop_index("vector")
    assert (ds.is_index_initialized("vector"), ds.is_index_initialized("second")) == (False, True)
    assert dataset_of().list_indexes() == []
    for twin in twins:
        assert twin.list_indexes() == ["vector"]
        assert_exact(twin)


@pytest.mark.parametrize(
    "derive",
    [
        lambda ds: ds.shuffle(seed=0),
        lambda ds: ds.sort("text"),
        lambda ds: ds.select(range(5, 50)),
        lambda ds: ds.filter(lambda row: row["id"] % 2),
        lambda ds: ds.map(lambda row: {"vector": row["vector"][::-1]}),
        lambda ds: ds.train_test_split(0.5)["test"],
        lambda ds: concatenate_datasets([ds, ds]),
    ],
)
def test_no_index_serves_other_rows(ds, path, derive):
    other = derive(ds)
    with pytest.raises(UsageError, match="does not pass to a dataset with other rows"):
        other.search("vector", QUERIES[0])
    with pytest.raises(DataError, match="saved for other rows"):
        other.load_faiss_index("vector", path)
    assert other.list_indexes() == []


def test_a_map_that_searches_is_redone_when_the_index_changes(tmp_path):
    Dataset.from_dict({"query": QUERIES}).save_to_disk(tmp_path / "queries")
    queries, ds = load_from_disk(tmp_path / "queries"), dataset_of()

    def search(batch):
        return {"row": ds.search_batch("vector", batch["query"], 1).total_indices[:, 0]}

    def check():
        rows = list(queries.map(search, batched=True)["row"])
        assert rows == search({"query": QUERIES})["row"].tolist()
        return rows

    ds.add_faiss_index("vector", string_factory="IVF16,Flat")
    rough = check()
    ds.get_index("vector").faiss_index.nprobe = 16
    exact = check()
    ds.add_faiss_index("vector", metric_type=faiss.METRIC_INNER_PRODUCT)
    assert rough != exact != check()


def test_an_index_that_was_changed_behind_the_dataset_is_refused(ds):
    index = ds.get_index("vector").faiss_index
    index.remove_ids(np.array([0]))
    with pytest.raises(UsageError, match="699 vectors, but the dataset has 700"):
        ds.search("vector", QUERIES[0])
    index.reset()
    with pytest.raises(UsageError, match="already in use"):
        ds.shuffle(seed=0).add_faiss_index("vector", custom_index=index)


def test_a_saved_index_serves_the_same_rows_however_they_are_stored(ds, path, tmp_path):
    ds.save_to_disk(tmp_path / "saved", num_shards=3)
    for same in (
        load_from_disk(tmp_path / "saved"),
        ds.shuffle(seed=0).sort("id"),
        ds.remove_columns("vector"),
        ds.rename_column("vector", "embedding"),
        ds.map(lambda row: {"text": row["text"].upper()}),
    ):
        same.load_faiss_index("loaded", path)
        assert_exact(same, name="loaded")
    assert faiss.read_index(str(path)).ntotal == ROWS


def test_without_the_vectors_the_other_columns_decide(ds, path):
    with pytest.raises(DataError, match="values of 'text', or their order"):
        ds.remove_columns("vector").map(lambda row: {"text": row["text"] + "!"}).load_faiss_index("vector", path)
    renamed = ds.select_columns("id").rename_column("id", "number")
    with pytest.raises(DataError, match="has none of them"):
        renamed.load_faiss_index("vector", path)
    renamed.load_faiss_index("vector", path, check_rows=False)
    assert_exact(renamed)


def test_an_index_of_external_arrays_is_saved_to_a_url_with_its_settings(tmp_path):
    ds, url = dataset_of().remove_columns("vector"), f"memory://{tmp_path.name}/index.faiss"
    ds.add_faiss_index_from_external_arrays(VECTORS, "outside", string_factory="IVF8,Flat")
    ds.get_index("outside").faiss_index.nprobe = 8
    ds.save_faiss_index("outside", url)
    ds.load_faiss_index("vector", url)
    assert_exact(ds)
    with pytest.raises(DataError, match="other rows"):
        ds.shuffle(seed=0).load_faiss_index("vector", url)


def test_another_programs_index_is_taken_only_on_the_callers_word(ds, tmp_path):
    faiss.write_index(ds.get_index("vector").faiss_index, path := str(tmp_path / "plain.faiss"))
    with pytest.raises(DataError, match="does not say which rows"):
        ds.load_faiss_index("plain", path)
    with pytest.raises(DataError, match="700 of them, where this dataset has 5"):
        ds.take(5).load_faiss_index("plain", path, check_rows=False)
    ds.load_faiss_index("plain", path, check_rows=False)
    assert_exact(ds, name="plain")

    numbered = faiss.index_factory(WIDTH, "IDMap,Flat")
    numbered.add_with_ids(VECTORS, np.arange(ROWS) + 1000)
    faiss.write_index(numbered, path)
    ds.load_faiss_index("plain", path, check_rows=False)
    with pytest.raises(UsageError, match="not row numbers"):
        ds.search("plain", QUERIES[0])


@pytest.mark.parametrize("check_rows", [True, False])
def test_a_broken_file_is_refused(ds, path, check_rows):
    data = path.read_bytes()
    for broken in (b"", data[:5000], data[:5000] + bytes([data[5000] ^ 1]) + data[5001:]):
        path.write_bytes(broken)
        with pytest.raises(DataError, match=r"index\.faiss.*(damaged|cut short|not a whole)"):
            ds.load_faiss_index("broken", path, check_rows=check_rows)
    with pytest.raises(NotFoundError, match="no index file"):
        ds.load_faiss_index("absent", path.with_name("absent"))


@pytest.mark.parametrize("seed", range(40))
def test_digests_follow_the_values_and_not_their_storage(seed):
    table = random_table(random.Random(seed), 30) if seed else awkward.scalars()
    ds = awkward.structured()[0] if seed == 1 else Dataset(table)
    digests = column_digests(ds._view, ds.column_names)
    pieces = concatenate_datasets([ds.take(1), ds.select(range(1, len(ds))[::-1]).select(range(len(ds) - 1)[::-1])])
    assert column_digests(pieces._view, ds.column_names) == digests
    swapped = ds.select([1, 0, *range(2, len(ds))])
    for name, digest in column_digests(swapped._view, ds.column_names).items():
        first, second = (repr(each.data[name].slice(0, 1).to_pylist()) for each in (ds, swapped))
        assert (digest == digests[name]) == (first == second), name


@pytest.mark.parametrize(
    ("vector", "message"),
    [
        (None, "has no vector"),
        ([1.0], "has 1 numbers, where row 0 has 2"),
        ([1.0, None], "has a null"),
        ([1.0, np.nan], "has a number that is NaN"),
        ([1.0, 1e300], "infinite as a float32"),
    ],
)
def test_a_bad_vector_is_named(vector, message):
    ds, index = Dataset.from_dict({"vector": [[0.0, 1.0]] * 600 + [vector, [0.0, 1.0]]}), faiss.IndexFlatL2(2)
    with pytest.raises(DataError, match=f"Row 600 of 'vector' .*{message}"):
        ds.add_faiss_index("vector", custom_index=index)
    assert (ds.list_indexes(), index.ntotal) == ([], 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ds: ds.add_faiss_index("vectors"), "Did you mean 'vector'"),
        (lambda ds: ds.add_faiss_index("text"), "flat list of numbers"),
        (lambda ds: ds.add_faiss_index("id"), "flat list of numbers"),
        (lambda ds: ds.take(0).add_faiss_index("vector"), "without rows"),
        (lambda ds: ds.add_faiss_index("vector", device=0), "leave out device"),
        (lambda ds: ds.add_faiss_index("vector", dtype=np.uint8), "leave out dtype"),
        (lambda ds: ds.add_faiss_index("vector", metric_type="cosine"), "metric_type must be"),
        (lambda ds: ds.add_faiss_index("vector", string_factory="Flot"), "could not make the index 'Flot'"),
        (lambda ds: ds.add_faiss_index("vector", string_factory="IVF64,Flat", train_size=9), "train the index on 9"),
        (lambda ds: ds.add_faiss_index("vector", custom_index=wrapped_id_map()), "could not add"),
        (lambda ds: ds.add_faiss_index("vector", train_size=0), "train_size must be"),
        (lambda ds: ds.add_faiss_index("vector", custom_index="Flat"), "must be a faiss.Index"),
        (lambda ds: ds.add_faiss_index("vector", custom_index=faiss.IndexFlatL2(3)), "vectors of 3 numbers"),
        (lambda ds: ds.add_faiss_index("vector", custom_index=faiss.IndexFlatL2(8), metric_type=0), "cannot take 0"),
        (lambda ds: ds.add_faiss_index("vector", custom_index=faiss.IndexFlatL2(8), string_factory="Flat"), "not both"),
        (lambda ds: ds.add_faiss_index_from_external_arrays(VECTORS[1:], "short"), "each of 700 rows"),
        (lambda ds: ds.search("vector", "a question"), "Embed text"),
        (lambda ds: ds.search("vector", QUERIES), "one vector"),
        (lambda ds: ds.search("vector", [1, 2]), "queries of 8 numbers"),
        (lambda ds: ds.search("vector", QUERIES[0] * np.nan), "Query 0 has"),
        (lambda ds: ds.search("vector", QUERIES[0], k=0), "k must be"),
        (lambda ds: ds.search_batch("vector", QUERIES[0]), "one a row"),
        (lambda ds: ds.search_batch("vector", [[1], [1, 2]]), "differ in length"),
        (lambda ds: ds.drop_index("vectr"), "Did you mean 'vector'"),
    ],
)
def test_bad_arguments_are_named(ds, call, message):
    with pytest.raises(UsageError, match=message):
        call(ds)
    assert_exact(ds)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    monkeypatch.delitem(sys.modules, "loadstone.dataset.search.index", raising=False)
    with pytest.raises(MissingExtraError, match=r"loadstone\[search\]"):
        dataset_of().add_faiss_index("vector")


def test_the_semantic_search_example(request, mirror, pretrained, monkeypatch, capsys):
    model = pretrained("sentence-transformers/all-MiniLM-L6-v2")
    queries = {"my plastic is still not in the mail": "card_arrival", "how is currency converted": "exchange_rate"}
    monkeypatch.setattr(sys, "argv", ["semantic_search.py", *queries, "--model", model, "--split", "test[:200]", "-k3"])
    runpy.run_path(f"{request.config.rootpath}/examples/semantic_search.py", run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert lines[::4] == list(queries)
    for at, intent in enumerate(queries.values()):
        assert all(intent in line.split()[1] for line in lines[4 * at + 1 : 4 * at + 4]), lines


@pytest.mark.parametrize("factory", ["IDMap,Flat", "IDMap2,Flat", "NSG16", "PCA8,NSG16", "NSG16,RFlat"])
def test_indexes_that_take_ids_or_all_vectors_at_once(factory):
    vectors = np.random.default_rng(0).random((400, 8), np.float32)
    halves = [Dataset.from_dict({"vector": half}) for half in np.split(vectors, 2)]
    dataset = concatenate_datasets(halves).add_faiss_index("vector", string_factory=factory)
    assert dataset.search_batch("vector", vectors[[3, 399]], k=1).total_indices.tolist() == [[3], [399]]


def test_queries_may_be_a_list_of_tensors_with_gradients():
    dataset = Dataset.from_dict({"vector": np.eye(3)}).add_faiss_index("vector")
    queries = list(torch.eye(3, dtype=torch.bfloat16, requires_grad=True))
    assert dataset.search_batch("vector", queries[::-1], k=1).total_indices.tolist() == [[2], [1], [0]]


@pytest.mark.parametrize("odd", [[1.0], [1.0, float("nan")], [1.0, None], None])
def test_a_bad_vector_among_scattered_rows_is_named(odd):
    dataset = Dataset.from_dict({"vector": [[0.0, 1.0], odd, [2.0, 3.0], [4.0, 5.0]]})
    with pytest.raises(DataError, match="Row 2 of 'vector'"):
        dataset.select([3, 0, 1]).add_faiss_index("vector")
    assert dataset.select([3, 0, 2]).add_faiss_index("vector").search("vector", [4, 5]).indices.tolist() == [0, 2, 1]
