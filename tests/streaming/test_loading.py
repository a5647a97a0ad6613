import gzip
import itertools
import json
import os
import random
import tarfile
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from loadstone import IterableDatasetDict, Value, load_dataset, load_dataset_builder
from loadstone.authoring.lock import lock_spec
from loadstone.cli import main
from loadstone.errors import ChecksumError, DataError, UsageError
from tests.streaming.conftest import numbers, write_lines, write_shards
from tests.support.server import Fault
from tests.support.specs import write_spec

MB = 1 << 20


def stream(builder, files, split="train", **options):
    return load_dataset(builder, data_files=files, split=split, streaming=True, **options)


def noise(count, size=200):
    """Rows that compress only to half."""
    draw = random.Random(0)
    return pa.table({"n": range(count), "word": [f"x{draw.randbytes(size // 2).hex()}" for _ in range(count)]})


def lines_of(table):
    return "".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode()


def locked_spec(tmp_path, server, names, builder="json", more="features: {n: int64, word: string}"):
    """A spec with its lock, and nothing of its files in the cache."""
    path = write_spec(tmp_path, f"builder: {builder}\nfiles: {{train: {[server.url(n) for n in names]}}}\n{more}\n")
    lock_spec(path, cache_dir=tmp_path / "locking")
    server.requests.clear()
    return path


def write_any(path, table):
    kind = path.name.partition(".")[2]
    if kind in ("jsonl", "txt", "jsonl.gz"):
        path.write_bytes(gzip.compress(lines_of(table), 1) if kind.endswith("gz") else lines_of(table))
    elif kind == "csv":
        pyarrow.csv.write_csv(table, path)
    elif kind == "parquet":
        pq.write_table(table, path, row_group_size=2000, compression="none")
    elif kind == "arrow":
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table, 500)
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in [table.column_names, *zip(*table.to_pydict().values(), strict=True)]:
            book.active.append(row)
        book.save(path)
    elif kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            for at, batch in enumerate(table.to_batches(len(table) // 4)):
                archive.writestr(f"{at}.jsonl", lines_of(batch))
    else:
        (inner := path.with_name("inner.jsonl")).write_bytes(lines_of(table))
        with tarfile.open(path, "w:gz", compresslevel=1) as archive:
            archive.add(inner, inner.name)


BUILDERS = {"jsonl": "json", "jsonl.gz": "json", "zip": "json", "tar.gz": "json", "txt": "text"}


@pytest.mark.parametrize("kind", [*BUILDERS, "csv", "parquet", "arrow", "xlsx"])
def test_every_format_streams_the_rows_that_it_loads_and_keeps_nothing(server, cache_dir, kind):
    write_any(server.folder / f"a.{kind}", noise(800))
    builder, url = BUILDERS.get(kind, kind), server.url(f"a.{kind}")
    streamed = stream(builder, url)
    rows, features = list(streamed), streamed.features
    assert sum(file.stat().st_size for file in cache_dir.rglob("*") if file.is_file()) < 5000
    loaded = load_dataset(builder, data_files=url, split="train")
    assert (len(rows), rows, features) == (800, list(loaded), loaded.features)


def test_specs_stream_with_their_rules_and_splits(tmp_path, server):
    write_shards(server.folder, 0, 100, 130, 300)
    spec = write_spec(
        tmp_path,
        f"""
        builder: json
        files: {{all_rows: {[server.url(f"{n}.jsonl") for n in (0, 100, 130)]}}}
        columns: {{row_number: id, rename: {{word: text}}}}
        splits: {{train: "all_rows[:90%]", test: "all_rows[90%:]"}}
        """,
    )
    splits = load_dataset(spec, streaming=True)
    assert isinstance(splits, IterableDatasetDict)
    assert list(splits["test"]) == [{"id": n, "n": n, "text": f"é{n}"} for n in range(270, 300)]
    assert numbers(splits.filter(lambda row: row["id"] % 2).rename_column("text", "t")["train"]) == [*range(1, 270, 2)]
    head, tail = load_dataset_builder(spec).as_streaming_dataset(["train[95:105]", "test[-2:]+train[:1]"])
    assert (numbers(head), numbers(tail)) == ([*range(95, 105)], [298, 299, 0])
    wanted = {"id": Value("int16"), "n": Value("float32"), "text": Value("string")}
    assert load_dataset(spec, split="test", streaming=True, features=wanted).features == wanted
    with pytest.raises(UsageError, match="no split 'tset'"):
        load_dataset(spec, split="tset", streaming=True)
    with pytest.raises(UsageError, match="num_workers"):
        load_dataset(spec, streaming=True, num_proc=2)


def test_a_finished_cache_is_read_in_the_same_order(tmp_path, server):
    write_shards(server.folder, 0, 100, 130, 300)
    spec = locked_spec(tmp_path, server, ["0.jsonl", "100.jsonl", "130.jsonl"])
    before = load_dataset(spec, split="train", streaming=True).shuffle(1, buffer_size=20)
    rows, head = numbers(before), numbers(itertools.islice(before, 150))
    load_dataset(spec)
    for download in (tmp_path / os.environ["LOADSTONE_CACHE"] / "downloads").rglob("*"):
        if download.is_file():
            download.unlink()
    server.requests.clear()
    after = load_dataset(spec, split="train", streaming=True, locked=True).shuffle(1, buffer_size=20)
    after.load_state_dict(before.state_dict())
    assert head + numbers(after) == rows
    assert after.take(3).to_dataset().info.verified
    assert not server.requests


def test_the_cache_gives_its_settled_types_but_never_stale_rows(tmp_path):
    files = [
        write_lines(tmp_path / "a.jsonl", [{"n": 1, "pad": "p" * 2 * MB}]),
        write_lines(tmp_path / "b.jsonl", [{"n": 0.5}]),
    ]
    with pytest.raises(DataError, match=r"b\.jsonl has .*float64.* 'n'.*features="):
        list(stream("json", files))
    load_dataset("json", data_files=files)
    assert numbers(stream("json", files)) == [1.0, 0.5]
    write_lines(tmp_path / "b.jsonl", [{"n": 777}])
    assert numbers(stream("json", files)) == [1, 777]


@pytest.mark.parametrize(
    ("builder", "first", "later", "values"),
    [
        ("json", '{"x": 0.5}', '{"x": 2}', [0.5, 2.0]),
        ("json", '{"x": null}', '{"x": "a"}', [None, "a"]),
        ("json", '{"x": []}', '{"x": [1]}', [[], [1]]),
        ("json", '{"x": 1}\n{"x": "a"}', '{"x": 2.0}\n{"x": 3}', [1, "a", 2.0, 3]),
        ("json", '{"x": 1}', '{"x": "1"}', DataError),
        ("json", '{"x": "a"}', '{"x": 1}', DataError),
        ("json", '{"x": 0.5}', '{"x": 9007199254740993}', DataError),
        ("json", '{"x": 1}', '{"x": 1, "y": 2}', DataError),
        ("json", '{"x": {"a": 1}}', '{"x": {"b": 1}}', DataError),
        ("csv", "x,y\na,1", "x,y\n1.50,1", ["a", "1.50"]),
        ("csv", "x,y\n1,1", "x,y\nNA,1", [1, None]),
        ("csv", "x,y\n1,1", "x,y\n007,1", DataError),
        ("csv", "x,y\nNA,1", "x,y\n5,1", DataError),
    ],
)
def test_a_later_file_gives_the_values_of_a_load_or_an_error(server, builder, first, later, values):
    (server.folder / "a").write_text(first + "\n")
    (server.folder / "b").write_text(later + "\n")
    files = [server.url("a"), server.url("b")]
    if values is DataError:
        with pytest.raises(DataError, match="cannot change midway"):
            list(stream(builder, files))
    else:
        assert repr(list(stream(builder, files)["x"])) == repr(values)
        assert repr(list(stream(builder, files).shard(2, 1)["x"])) == repr(values[len(values) // 2 :])
        assert list(stream(builder, files).to_dataset()) == list(load_dataset(builder, data_files=files)["train"])


def test_text_that_turns_to_digits_deep_in_a_file_keeps_its_spelling(tmp_path):
    values = ["word" * 25] * 20_000 + ["1.50"] * 90_000
    (tmp_path / "a.csv").write_text("x,pad\n" + "".join(f"{value},{'p' * 90}\n" for value in values))
    assert list(stream("csv", str(tmp_path / "a.csv"))["x"]) == values


def test_it_reconnects_after_cuts(server):
    write_any(server.folder / "a.jsonl.gz", table := noise(5000))
    server.script("a.jsonl.gz", Fault(cut=1000), Fault(), Fault(cut=30_000), Fault(status=503), Fault(cut=5))
    assert list(stream("json", server.url("a.jsonl.gz"))) == table.to_pylist()
    assert not server.scripts["a.jsonl.gz"]


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "zip"])
def test_a_locked_file_is_checked_at_its_end_without_a_second_transfer(tmp_path, server, kind):
    write_any(path := server.folder / f"a.{kind}", table := noise(20_000))
    spec = locked_spec(tmp_path, server, [path.name], BUILDERS.get(kind, kind))
    assert load_dataset(spec, split="train", streaming=True, locked=True).to_dataset().data == table
    assert server.bytes_sent < 1.3 * path.stat().st_size

    data = bytearray(path.read_bytes())
    # In a zip, a date that no other check covers.
    data[10 if kind == "zip" else data.index(table["word"][9000].as_py().encode())] ^= 1
    path.write_bytes(data)
    with pytest.raises(ChecksumError, match=path.name):
        list(load_dataset(spec, split="train", streaming=True))


def test_rows_from_an_unfinished_file_are_unverified_and_serve_no_load(tmp_path, server):
    write_any(path := server.folder / "a.jsonl", noise(30_000))
    spec = locked_spec(tmp_path, server, [path.name])
    path.write_bytes(path.read_bytes().replace(b'{"n": 0,', b'{"n": 7,'))
    head = load_dataset(spec, split="train", streaming=True).take(3).to_dataset()
    assert (numbers(head), head.info.verified) == ([7, 1, 2], False)
    assert not head.shuffle().to_iterable_dataset().to_dataset().info.verified
    with pytest.raises(ChecksumError):
        load_dataset(spec, split="train[:3]")
    with pytest.raises(ChecksumError, match="locked=True"):
        load_dataset(spec, split="train", streaming=True, locked=True).map(dict).take(3).to_dataset()


def test_a_skip_opens_no_file_that_a_lock_lets_it_pass_and_a_state_knows_its_files(tmp_path, server):
    files = write_shards(server.folder, 0, 100, 200)
    spec = locked_spec(tmp_path, server, ["0.jsonl", "100.jsonl"])
    rest = load_dataset(spec, split="train", streaming=True).select_columns("n").map(dict).skip(150)
    assert (numbers(rest), server.paths_requested) == ([*range(150, 200)], ["100.jsonl"])

    state = stream("json", files).state_dict()
    write_shards(server.folder, 0, 99)
    with pytest.raises(UsageError, match="same files"):
        stream("json", files).load_state_dict(state)


def test_a_wrong_row_count_is_refused(tmp_path, server):
    write_shards(server.folder, 0, 77)
    spec, lock = locked_spec(tmp_path, server, ["0.jsonl"]), tmp_path / "toy.lock.json"
    lock.write_text(lock.read_text().replace('"train": 77', '"train": 78'))
    with pytest.raises(ChecksumError, match="77 rows"):
        list(load_dataset(spec, split="train", streaming=True))


def test_the_head_of_a_2_gb_compressed_file_takes_a_few_megabytes(server):
    member = gzip.compress(lines_of(table := noise(10_000)), 1)
    with open(server.folder / "big.jsonl.gz", "wb") as file:
        file.write(member * 40)
        file.truncate(2 << 30)  # Padding, which costs no disk, and which a whole read would have to fetch.
    url = server.url("big.jsonl.gz")
    big = stream("json", url)
    assert not server.bytes_sent
    assert list(big.take(1000)) == table[:1000].to_pylist()
    assert server.bytes_sent < 6 * MB

    server.requests.clear()
    shown = CliRunner().invoke(main, ["show", url, "-n", "2", "--json"], catch_exceptions=False)
    assert json.loads(shown.stdout) == table[:2].to_pylist()
    assert server.bytes_sent < 6 * MB


def test_zip_and_parquet_are_read_by_ranges(tmp_path, server):
    table = noise(20_000, 2000)
    write_any(server.folder / "a.parquet", table)
    assert numbers(stream("parquet", server.url("a.parquet"), columns=["n"])) == list(range(20_000))
    assert server.bytes_sent < 2 * MB

    with zipfile.ZipFile(server.folder / "a.zip", "w") as archive:
        archive.write(server.folder / "a.parquet", "other.bin")
        archive.writestr("last.jsonl", lines_of(table[:100]))
    spec = write_spec(
        tmp_path, f"builder: json\nfiles: {{train: {{url: '{server.url('a.zip')}', member: last.jsonl}}}}"
    )
    server.requests.clear()
    assert numbers(load_dataset(spec, split="train", streaming=True)) == list(range(100))
    assert server.bytes_sent < MB


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("split", "is_locked", "rows", "files"),
    [
        ("train[:1000]", False, range(1000), [0, 600]),
        ("train[1300:1900]", True, range(1300, 1900), [1200, 1800]),
        ("train[-10:]", True, range(2990, 3000), [2400]),
        ("train[40%:60%]", True, range(1200, 1800), [1200]),
    ],
)
def test_a_slice_transfers_only_the_files_that_it_needs(tmp_path, server, streaming, split, is_locked, rows, files):
    names = [os.path.basename(path) for path in write_shards(server.folder, *range(0, 3001, 600))]
    spec = locked_spec(tmp_path, server, names)
    if not is_locked:
        (tmp_path / "toy.lock.json").unlink()
    assert numbers(load_dataset(spec, split=split, streaming=streaming)) == list(rows)
    assert server.paths_requested == sorted(f"{start}.jsonl" for start in files)
    assert server.bytes_sent == sum((server.folder / name).stat().st_size for name in server.paths_requested)


def test_an_unlocked_url_resumes_only_if_it_is_unchanged(server):
    write_lines(server.folder / "a.jsonl", ({"n": n} for n in range(10, 30)))
    first, resumed = (stream("json", server.url("a.jsonl")) for _ in range(2))
    list(itertools.islice(first, 5))
    resumed.load_state_dict(state := json.loads(json.dumps(first.state_dict())))
    assert numbers(resumed) == list(range(15, 30))
    write_lines(server.folder / "a.jsonl", ({"n": n} for n in range(11, 31)))
    resumed.load_state_dict(state)
    with pytest.raises(DataError, match=r"a\.jsonl has changed"):
        list(resumed)
