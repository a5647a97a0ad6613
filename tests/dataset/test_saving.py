import json
import os
import pickle
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import datasets
import pyarrow as pa
import pytest

import loadstone
from loadstone import Dataset, DatasetDict, DatasetInfo, SplitInfo, load_from_disk
from loadstone.dataset.folders import Folder
from loadstone.dataset.saved import files
from loadstone.errors import DataError, NotFoundError, UsageError
from tests.support.awkward import scalars, structured

SHARD = "data-00000-of-00001.arrow"


@pytest.fixture(autouse=True)
def peer_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path_factory.mktemp("peer"))


def rows(count=20, tag="a"):
    return [{"id": at, "text": f"{tag}{at}"} for at in range(count)]


def numbered(count=20, tag="a"):
    return Dataset.from_list(rows(count, tag))


def cached(folder, count=3000):
    for half in (0, 1):
        lines = map(json.dumps, rows(count)[half * count // 2 :][: count // 2])
        (folder / f"{half}.jsonl").write_text("\n".join(lines))
    parts = [loadstone.load_dataset("json", data_files=str(folder / f"{half}.jsonl"), split="train") for half in (0, 1)]
    return loadstone.concatenate_datasets(parts)


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_every_type_goes_to_datasets_and_comes_back(tmp_path):
    ours, expected = structured()
    ours.select([5, 0, 3, 1]).save_to_disk(tmp_path / "a", num_shards=2)
    expected = [expected[at] for at in (5, 0, 3, 1)]
    for theirs in (datasets.load_from_disk(tmp_path / "a"), ours.select([5, 0, 3, 1]).to_hf()):
        assert theirs.features == datasets.Features.from_dict(ours.features.to_dict())
        assert list(theirs) == expected
    theirs.remove_columns("pair").save_to_disk(tmp_path / "b")  # It cannot save a Translation.
    assert list(load_from_disk(tmp_path / "b")) == list(load_from_disk(tmp_path / "a").remove_columns("pair"))
    for back in (load_from_disk(tmp_path / "a"), Dataset.from_hf(theirs)):
        assert (back.features, list(back)) == (ours.features, expected)
        assert list(back.to_hf()) == expected


def test_scalars_are_kept(tmp_path):
    table = scalars().drop_columns("odd")
    Dataset(table).save_to_disk(tmp_path)
    assert load_from_disk(tmp_path).data.equals(table)
    assert datasets.load_from_disk(tmp_path).data.table.equals(table)


@pytest.mark.parametrize("version", ["1.2.0", "2024-b"])
def test_info_split_and_format_are_kept(tmp_path, version):
    info = DatasetInfo("é", license="MIT", version=version, params={"a": "b"}, splits={"t": SplitInfo("t", 20, 9)})
    ours = Dataset(numbered().data, info, "t[:50%]").with_format("numpy", columns="id", dtype="float32")
    ours.save_to_disk(tmp_path / "a")
    back, theirs = load_from_disk(tmp_path / "a"), datasets.load_from_disk(tmp_path / "a")
    assert (back.info, back.split, back.format) == (ours.info, ours.split, ours.format)
    theirs.save_to_disk(tmp_path / "b")
    for other in (theirs, ours.to_hf(), load_from_disk(tmp_path / "b"), Dataset.from_hf(theirs)):
        assert (other.format, str(other.split), other.info.description) == (ours.format, "t[:50%]", "é")
        assert other.info.splits["t"].num_examples == 20
        assert other[:2]["id"].dtype == "float32"


def test_random_views_save_their_visible_rows(tmp_path):
    source, chance = cached(tmp_path), random.Random(0)
    for _ in range(12):
        view, expected = source, rows(3000)
        for _ in range(3):
            picked = chance.choice([range(3, len(view) - 2), chance.choices(range(len(view)), k=len(view) // 2)])
            view, expected = view.select(picked), [expected[at] for at in picked]
            if chance.random() < 0.3:
                view, expected = loadstone.concatenate_datasets([view, view]), expected * 2
        view.save_to_disk(tmp_path / "out", num_shards=chance.randint(1, 4))
        assert list(load_from_disk(tmp_path / "out")) == expected
        assert datasets.load_from_disk(tmp_path / "out").to_list() == expected == view.to_hf().to_list()


def test_a_slice_is_saved_without_the_rows_around_it(tmp_path):
    numbered(5000, "secret").select(range(7, 9)).save_to_disk(tmp_path)
    assert (tmp_path / SHARD).read_bytes().count(b"secret") == 2
    assert list(load_from_disk(tmp_path)) == rows(9, "secret")[7:]


def test_no_rows(tmp_path):
    numbered().select([]).save_to_disk(tmp_path / "a")
    assert datasets.load_from_disk(tmp_path / "a").shape == numbered().select([]).to_hf().shape == (0, 2)
    datasets.Dataset.from_list(rows()).select([]).save_to_disk(tmp_path / "b")
    for name in "ab":
        back = load_from_disk(tmp_path / name)
        assert (len(back), back.features) == (0, numbered().features)


def test_shards(tmp_path):
    numbered(1000).save_to_disk(tmp_path / "a", max_shard_size="4KB")
    shards = list((tmp_path / "a").glob("data-*-of-*.arrow"))
    assert len(shards) in (4, 5)
    assert max(path.stat().st_size for path in shards) < 5000
    numbered(1000).save_to_disk(tmp_path / "b", num_shards=len(shards), num_proc=2)
    assert all(path.read_bytes() == (tmp_path / "b" / path.name).read_bytes() for path in shards)
    assert list(load_from_disk(tmp_path / "b")) == rows(1000)


@pytest.mark.parametrize(
    "options",
    [{"num_shards": 0}, {"num_shards": 21}, {"max_shard_size": "big"}, {"num_shards": 1, "max_shard_size": 9}],
)
def test_bad_sharding_is_refused(tmp_path, options):
    with pytest.raises(UsageError, match="shard"):
        numbered().save_to_disk(tmp_path / "a", **options)
    assert not listing(tmp_path)


def test_splits(tmp_path):
    DatasetDict(train=numbered(), old=numbered(2), test=numbered(4)).save_to_disk(tmp_path / "a")
    DatasetDict(train=numbered(), test=numbered(3, "b")).save_to_disk(tmp_path / "a", num_shards={"train": 2})
    assert sorted(os.listdir(tmp_path / "a")) == ["dataset_dict.json", "test", "train"]
    theirs = datasets.load_from_disk(tmp_path / "a")
    theirs.save_to_disk(tmp_path / "b")
    ours = DatasetDict.load_from_disk(tmp_path / "a")
    for splits in (ours, theirs, load_from_disk(tmp_path / "b"), ours.to_hf(), DatasetDict.from_hf(theirs)):
        assert [(name, list(split)) for name, split in splits.items()] == [("train", rows()), ("test", rows(3, "b"))]
    assert list(load_from_disk(tmp_path / "a" / "test")) == rows(3, "b")
    with pytest.raises(NotFoundError, match="holds a DatasetDict"):
        Dataset.load_from_disk(tmp_path / "a")
    with pytest.raises(UsageError, match="holds a DatasetDict"):
        numbered().save_to_disk(tmp_path / "a")
    with pytest.raises(UsageError, match="cannot name a folder"):
        DatasetDict({"../x": numbered()}).save_to_disk(tmp_path / "c")
    with pytest.raises(UsageError, match="load_from_disk"):
        loadstone.load_dataset(tmp_path / "a")


def test_saving_over_the_source_keeps_open_datasets_and_other_files(tmp_path):
    datasets.Dataset.from_list(rows()).save_to_disk(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    foreign, opened = (tmp_path / SHARD).read_bytes(), []
    for size in (15, 10, 5):
        opened.append(load_from_disk(tmp_path))
        opened[-1].take(size).save_to_disk(tmp_path)
    assert list(load_from_disk(tmp_path)) == list(datasets.load_from_disk(tmp_path)) == rows(5)
    assert [list(pickle.loads(pickle.dumps(each))) for each in opened] == [rows(20), rows(15), rows(10)]
    assert ((tmp_path / SHARD).read_bytes(), (tmp_path / "notes.txt").read_text()) == (foreign, "mine")
    assert len(listing(tmp_path)) == 5


@pytest.mark.parametrize("name", ["state.json", "dataset_info.json"])
@pytest.mark.parametrize("text", ['{"step": 3}', "plain"])
def test_an_unrelated_file_is_not_replaced(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match="not part of a saved dataset"):
        numbered().save_to_disk(tmp_path)
    assert (listing(tmp_path), (tmp_path / name).read_text()) == ([name], text)


def killed_at(step, work):
    """Run `work` in a process that is killed before its `step`th change to the disk. Whether it was."""
    if not (child := os.fork()):
        calls = count()

        def deadly(call):
            return lambda *args: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == step else call(*args)

        os.fsync, os.replace, os.unlink = deadly(lambda _: None), deadly(os.replace), deadly(os.unlink)
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return bool(code)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("names", [None, ("train", "test")])
def test_a_kill_at_any_step_leaves_the_old_or_the_new(tmp_path, names):
    def version(word):
        features = {"label": loadstone.ClassLabel(names=[word]), "text": "string"}
        one = Dataset.from_dict({"label": [0], "text": [word]}, features=features, info=DatasetInfo(word))
        return DatasetDict(dict.fromkeys(names, one)) if names else one

    def splits(saved):
        return saved.values() if names else [saved]

    old, new, seen = version("old"), version("new"), []
    for step in count():
        old.save_to_disk(tmp_path)
        assert len(listing(tmp_path)) == (7 if names else 3)
        killed = killed_at(step, lambda: new.save_to_disk(tmp_path))
        ours = splits(load_from_disk(tmp_path))
        (word,) = {w for s in ours for w in (s[0]["text"], s.features["label"].names[0], s.info.description)}
        assert all(s.features["label"].names == [s[0]["text"]] for s in splits(datasets.load_from_disk(tmp_path)))
        seen.append(word)
        if not killed:
            break
    assert seen == sorted(seen, reverse=True)
    assert min(seen.count("old"), seen.count("new")) > 3


def test_all_is_flushed_before_the_commit(tmp_path, monkeypatch):
    flushed, fsync, replace = set(), os.fsync, os.replace

    def checked_replace(source, target):
        assert {os.stat(path).st_ino for path in (source, tmp_path, tmp_path / SHARD)} <= flushed
        replace(source, target)
        flushed.add("renamed")

    monkeypatch.setattr(os, "fsync", lambda file: (flushed.add(os.fstat(file).st_ino), fsync(file)))
    monkeypatch.setattr(os, "replace", checked_replace)
    numbered().save_to_disk(tmp_path)
    assert "renamed" in flushed


def test_a_full_disk_leaves_the_folder_as_it_was(tmp_path, monkeypatch):
    numbered().save_to_disk(tmp_path)
    before = listing(tmp_path)

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Folder, "write", full)
    with pytest.raises(OSError, match="No space"):
        numbered(3).save_to_disk(tmp_path)
    assert (listing(tmp_path), list(load_from_disk(tmp_path))) == (before, rows())


def test_saves_and_loads_at_the_same_time(tmp_path):
    numbered(5).save_to_disk(tmp_path)

    def work(size):
        numbered(size).save_to_disk(tmp_path)
        return list(load_from_disk(tmp_path))

    with ThreadPoolExecutor(4) as pool:
        assert all(found == rows(len(found)) for found in pool.map(work, range(1, 25)))
    assert len(listing(tmp_path)) == 3


@pytest.mark.parametrize("at_once", [0, 1 << 20])
def test_any_altered_byte_is_an_error(tmp_path, monkeypatch, at_once):
    monkeypatch.setattr(files, "CHECK_AT_ONCE_BYTES", at_once)
    numbered().save_to_disk(tmp_path)
    good, status = (tmp_path / SHARD).read_bytes(), (tmp_path / SHARD).stat()
    flipped = [good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in [*range(0, len(good), 37), len(good) - 1]]
    for bad in [b"", good[:-8], good + b"x", *flipped]:
        (tmp_path / SHARD).write_bytes(bad)
        os.utime(tmp_path / SHARD, ns=(status.st_atime_ns, status.st_mtime_ns + 1))
        with pytest.raises(DataError, match=f"{SHARD} was cut or altered"):
            list(load_from_disk(tmp_path))


def test_altered_documents_and_newer_formats_are_errors(tmp_path):
    numbered().save_to_disk(tmp_path / "good")
    for name, old, new, message in [
        ("state.json", '"format": 1', '"format": 2', "Upgrade Loadstone"),
        ("state.json", "[20]", "[19]", "cut or altered"),
        ("state.json", "}}", "", "cut or altered"),
        ("dataset_info.json", "int64", "uint64", "features .* were altered"),
    ]:
        shutil.copytree(tmp_path / "good", tmp_path / "copy", dirs_exist_ok=True)
        assert list(load_from_disk(tmp_path / "copy")) == rows()
        path = tmp_path / "copy" / name
        path.write_text(path.read_text().replace(old, new))
        with pytest.raises(DataError, match=message):
            load_from_disk(tmp_path / "copy")
    (tmp_path / "good" / SHARD).unlink()
    with pytest.raises(NotFoundError, match=SHARD):
        load_from_disk(tmp_path / "good")
    with pytest.raises(NotFoundError, match="not a folder that save_to_disk wrote"):
        load_from_disk(tmp_path / "none")


def test_a_foreign_folder_is_never_stale(tmp_path):
    datasets.Dataset.from_list(rows()).save_to_disk(tmp_path)
    first = load_from_disk(tmp_path)
    assert list(first.map(lambda row: {"copy": row["text"]})["copy"][:1]) == ["a0"]
    shipped, unread, status = pickle.dumps(first), load_from_disk(tmp_path), (tmp_path / SHARD).stat()
    with open(tmp_path / SHARD, "r+b") as file:
        file.write((tmp_path / SHARD).read_bytes().replace(b"a0a1", b"b0a1"))
    os.utime(tmp_path / SHARD, ns=(status.st_atime_ns, status.st_mtime_ns + 1))
    assert list(load_from_disk(tmp_path).map(lambda row: {"copy": row["text"]})["copy"][:1]) == ["b0"]
    for stale in (lambda: pickle.loads(shipped), lambda: unread[0]):
        with pytest.raises(DataError, match="changed after"):
            stale()


def test_a_foreign_folder_that_is_cut_or_points_outside(tmp_path):
    datasets.Dataset.from_list(rows()).save_to_disk(tmp_path)
    good = (tmp_path / SHARD).read_bytes()
    for size in (0, 30, 8 + int.from_bytes(good[4:8], "little"), len(good) - 20, len(good) - 8):
        (tmp_path / SHARD).write_bytes(good[:size])
        with pytest.raises(DataError, match="not a whole Arrow file"):
            load_from_disk(tmp_path)
    (tmp_path / "state.json").write_text(json.dumps({"_data_files": [{"filename": "../x.arrow"}]}))
    with pytest.raises(DataError, match="not a name within its folder"):
        load_from_disk(tmp_path)


@pytest.mark.parametrize("writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_from_file(tmp_path, writer):
    for name, table in {"a": numbered().data, "i": pa.table({"indices": pa.array([4, 1], pa.uint64())})}.items():
        with writer(str(tmp_path / name), table.schema) as file:
            file.write_table(table, 7)
    assert list(Dataset.from_file(tmp_path / "a")) == list(Dataset.from_file(tmp_path / "a").to_hf()) == rows()
    picked = Dataset.from_file(tmp_path / "a", indices_filename=tmp_path / "i", in_memory=True)
    assert (list(picked["id"]), picked.cache_files) == ([4, 1], [])


def test_mapped_rows_pickle_as_a_description(tmp_path):
    numbered(5000).save_to_disk(tmp_path / "a")
    datasets.load_from_disk(tmp_path / "a").save_to_disk(tmp_path / "b")
    borrowed = Dataset.from_hf(datasets.load_from_disk(tmp_path / "b"))
    for dataset in (load_from_disk(tmp_path / "a"), load_from_disk(tmp_path / "b"), borrowed):
        shipped = pickle.dumps(dataset)
        assert len(shipped) < 5000
        assert pickle.loads(shipped)[4999] == rows(5000)[-1]
    assert load_from_disk(tmp_path / "a", keep_in_memory=True).cache_files == []


def test_a_url(tmp_path):
    url = f"memory://{tmp_path.name}/saved"
    for tag in "ab":
        DatasetDict(train=numbered(tag=tag)).save_to_disk(url, num_shards={"train": 2}, storage_options={})
        assert list(load_from_disk(url)["train"]) == rows(tag=tag)
    assert list(datasets.load_from_disk(url)["train"]) == rows(tag="b")
    numbered().save_to_disk((tmp_path / "here").as_uri())
    assert list(load_from_disk(tmp_path / "here")) == rows()


def test_to_hf_copies_nothing_and_keeps_out_of_the_store(tmp_path, cache_dir):
    source = cached(tmp_path).map(lambda row: {"twice": 2 * row["id"]}).rename_column("text", "words")
    source = source.select_columns(["twice", "words", "id"])
    stored, views = listing(cache_dir / "arrow"), [source.shuffle(seed=1), source.select(range(1400, 1600)), source]
    for view in views:
        before = pa.total_allocated_bytes()
        theirs = view.to_hf()
        assert pa.total_allocated_bytes() - before < 1000
        assert {os.stat(f["filename"]).st_ino for f in theirs.cache_files} == {
            os.stat(f["filename"]).st_ino for f in view.cache_files
        }
        assert pickle.loads(pickle.dumps(theirs)).to_list() == list(view)
        assert theirs.column_names == ["twice", "words", "id"]
        assert theirs.map(lambda batch: {"n": batch["id"]}, batched=True)["n"][:] == list(view["id"])
    assert listing(cache_dir / "arrow") == stored


def test_to_hf_with_columns_in_different_orders(tmp_path):
    view = cached(tmp_path).shuffle(seed=0).map(lambda row: {"twice": 2 * row["id"]})
    assert view.to_hf().to_list() == list(view)


def test_from_hf_keeps_the_order_and_the_buffers():
    theirs = datasets.Dataset.from_list(rows())
    shuffled = theirs.shuffle(seed=3)
    assert list(Dataset.from_hf(shuffled)) == list(shuffled)
    buffers = (each.data.column("text").chunk(0).buffers()[2].address for each in (theirs, Dataset.from_hf(theirs)))
    assert len(set(buffers)) == 1
    assert Dataset.from_hf(theirs.with_transform(lambda batch: {"n": batch["id"]})).to_hf()[3] == {"n": 3}


def test_refusals(tmp_path):
    for each in (numbered(), DatasetDict(a=numbered())):
        with pytest.raises(UsageError, match=r"to_hf\(\)"):
            each.push_to_hub("a/b")
    with pytest.raises(UsageError, match=r"with_format\(None\)"):
        numbered().with_transform(dict).save_to_disk(tmp_path)
    with pytest.raises(UsageError, match="takes a datasets"):
        Dataset.from_hf(numbered())


def test_a_slice_of_arrays_with_nulls(tmp_path):
    grids = [None if at == 3 else [[at, 1], [2, at]] for at in range(6)]
    whole = Dataset.from_dict({"grid": grids}, features={"grid": loadstone.Array2D((2, 2), "int32")})
    whole.select(range(2, 5)).save_to_disk(tmp_path)
    assert list(load_from_disk(tmp_path).select([2, 1, 0] * 9)["grid"]) == grids[4:1:-1] * 9


def test_lists_of_nulls_beside_arrays(tmp_path):
    nulls, grid = loadstone.List(loadstone.Value("null")), loadstone.Array2D((1, 2), "int32")
    rows = [{"nulls": [None] * 3, "both": {"grid": [[n, 2]], "nulls": [None] * 4}} for n in range(2)]
    dataset = Dataset.from_list(rows, features=loadstone.Features(nulls=nulls, both={"grid": grid, "nulls": nulls}))
    dataset.save_to_disk(tmp_path / "saved")
    assert load_from_disk(tmp_path / "saved").to_list() == dataset.to_hf().to_list() == rows
