"""Parquet and Arrow files."""

import datetime
import gzip
import io
import random
import subprocess
import sys
import tarfile
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from loadstone import Array2D, ClassLabel, Dataset, Features, List, Translation, Value, load_dataset
from loadstone.builders.arrow import ArrowBuilder
from loadstone.builders.common import columnar
from loadstone.builders.parquet import ParquetBuilder
from loadstone.builders.parquet import reader as parquet_reader
from loadstone.errors import DataError, UsageError
from loadstone.fetch.file import File
from loadstone.registry.options import check_options

DAY = datetime.date(2024, 1, 1)
SCALARS = {
    pa.int8(): [-128, 0, 127],
    pa.int64(): [-(2**63), 2**53 + 1],
    pa.uint64(): [0, 2**64 - 1],
    pa.float32(): [0.5, float("inf")],
    pa.float64(): [0.1, -1e300],
    pa.bool_(): [True, False],
    pa.string(): ["", "007", "NA", "é🙂"],
    pa.large_string(): ["a", "数据"],
    pa.string_view(): ["short", "longer than twelve bytes"],
    pa.dictionary(pa.int32(), pa.string()): ["red", "green"],
    pa.binary(): [b"", b"\xff\0"],
    pa.binary_view(): [b"\xff", b"longer than twelve bytes"],
    pa.binary(2): [b"ab", b"\0\0"],
    pa.date32(): [DAY, datetime.date(1, 1, 1)],
    pa.timestamp("us"): [datetime.datetime(9999, 12, 31, 1, 2, 3, 4)],
    pa.time64("us"): [datetime.time(23, 59, 59, 999999)],
    pa.duration("ms"): [datetime.timedelta(days=-3)],
    pa.decimal128(22, 2): [Decimal("12345678901234567890.10")],
    pa.null(): [None],
}


def any_type(chance, nested_views, depth=0):
    if depth == 2 or chance.random() < 0.6:
        return chance.choice([kind for kind in SCALARS if nested_views or not depth or "view" not in str(kind)])
    inner = any_type(chance, nested_views, depth + 1)
    return chance.choice(
        [
            pa.list_(inner),
            pa.large_list(inner),
            pa.struct([("a", inner), ("b.c", pa.int8())]),
            pa.map_(pa.string(), inner),
        ]
    )


def any_value(chance, kind):
    if chance.random() < 0.2:
        return None
    if kind in SCALARS:
        return chance.choice(SCALARS[kind])
    if pa.types.is_struct(kind):
        return {field.name: any_value(chance, field.type) for field in kind}
    if pa.types.is_map(kind):
        return [{"key": key, "value": any_value(chance, kind.item_type)} for key in "xy"[: chance.randrange(3)]]
    return [any_value(chance, kind.value_type) for _ in range(chance.randrange(4))]


def as_parquet(table, rows=None, **options):
    buffer = io.BytesIO()
    pq.write_table(table, buffer, rows, **options)
    return buffer.getvalue()


def as_arrow(table, rows=None, new=pa.ipc.new_stream, compression=None):
    buffer = io.BytesIO()
    with new(buffer, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, rows)
    return buffer.getvalue()


def as_feather(table, rows=None):
    return as_arrow(table, rows, pa.ipc.new_file, "zstd")


FORMATS = [("parquet", as_parquet), ("arrow", as_arrow), ("arrow", as_feather)]
YEARS = pa.table(
    {
        "year": range(2000, 2100),
        "name": pa.array([None, "a", "b", "c"] * 25).dictionary_encode(),
        "view": pa.array(map(str, range(100)), pa.string_view()),
        "day": [DAY + datetime.timedelta(days) for days in range(100)],
        "size": [{"x": number} for number in range(100)],
    }
)


@pytest.fixture
def load(tmp_path):
    def load(builder, *contents, **options):
        paths = [tmp_path / f"{number}.{builder}" for number in range(len(contents))]
        for path, data in zip(paths, contents, strict=True):
            path.write_bytes(data)
        return load_dataset(builder, data_files=paths, split="train", **options)

    return load


class Counted(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        data = super().read(size)
        self.bytes_read += len(data)
        return data


@pytest.mark.parametrize(("builder", "write"), FORMATS)
@pytest.mark.parametrize("seed", range(15))
def test_any_table_loads_back_equal(load, monkeypatch, builder, write, seed):
    chance = random.Random(seed)
    if seed % 2:
        monkeypatch.setattr(parquet_reader, "CHUNK_BYTES", 2000)
        monkeypatch.setattr(columnar, "CHUNK_BYTES", 2000)
    # pyarrow cannot write nested views to Parquet.
    schema = pa.schema([(f"column {number}", any_type(chance, builder == "arrow")) for number in range(8)])
    rows = [
        {field.name: any_value(chance, field.type) for field in schema} for _ in range(chance.choice([0, 1, 200, 200]))
    ]
    data = write(pa.Table.from_pylist(rows, schema), chance.choice([None, 7, 150]))
    dataset = load(builder, gzip.compress(data) if seed % 3 == 0 else data)
    assert dataset.column_names == schema.names
    assert repr(list(dataset)) == repr(rows)


@pytest.mark.parametrize(("builder", "write"), FORMATS)
def test_features_come_from_the_metadata(load, builder, write):
    features = Features(
        label=ClassLabel(names=["no", "yes"]),
        tags=List(ClassLabel(names=["O", "B"])),
        pair=Translation(["de", "en"]),
        grid=Array2D((1, 2), "int8"),
    )
    rows = [{"label": 1, "tags": [0, 1], "pair": {"de": "ja", "en": "yes"}, "grid": [[1, 2]]}]
    dataset = load(builder, write(pa.Table.from_pylist(rows, features.arrow_schema)))
    assert (dataset.features, list(dataset)) == (features, rows)


@pytest.mark.parametrize(("builder", "write"), FORMATS)
def test_files_agree_on_types_or_are_refused(load, builder, write):
    narrow, wide = pa.table({"a": pa.array([1], pa.int8())}), pa.table({"b": ["x"], "a": [2**40]})
    assert list(load(builder, write(narrow), write(wide))) == [{"a": 1, "b": None}, {"a": 2**40, "b": "x"}]
    with pytest.raises(DataError, match=rf"1\.{builder}.*'a'"):
        load(builder, write(narrow), write(pa.table({"a": ["text"]})))
    with pytest.raises(DataError, match="more than one column named 'a'"):
        load(builder, write(pa.table([[1], [2]], ["a", "a"])))
    with pytest.raises(DataError, match=rf"0\.{builder}, row 129\b"):
        load(builder, write(pa.table({"a": range(200)}), 50), features=Features(a=Value("int8")))


@pytest.mark.parametrize(
    ("kind", "write"), [(ParquetBuilder, as_parquet), (ArrowBuilder, as_arrow), (ArrowBuilder, as_feather)]
)
@pytest.mark.parametrize("on_disk", [True, False])
def test_a_cut_anywhere_is_an_error(tmp_path, kind, write, on_disk):
    data, path = write(pa.table({"a": ["x", "y", "z"]}), 1), tmp_path / "cut"
    for length in range(0, len(data), 4):
        path.write_bytes(data[:length])
        file = File("cut", "cut", lambda: path.open("rb"), str(path) if on_disk else None)
        with pytest.raises(DataError, match="cut is cut short"):
            list(kind({}).read([file]))


def test_damage_is_found(load):
    table = pa.table({"a": ["first", "second"]})
    with pytest.raises(DataError, match="damaged"):
        load("arrow", as_arrow(table).replace(b"\5\0\0\0\x0b\0\0\0", b"\5\0\0\x70\x0b\0\0\0"))
    checked = as_parquet(table, compression=None, write_page_checksum=True, write_statistics=False)
    with pytest.raises(DataError, match="damaged"):
        load("parquet", checked.replace(b"first", b"frost"))


def test_appended_arrow_streams_are_all_read(load):
    assert list(load("arrow", as_arrow(pa.table({"a": [1]})) + as_arrow(pa.table({"a": [2]})))["a"]) == [1, 2]


def test_parquet_in_a_compressed_tar(tmp_path):
    pq.write_table(YEARS, tmp_path / "years.parquet", 10)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(tmp_path / "years.parquet", "years.parquet")
    assert list(load_dataset(str(tmp_path / "a.tgz"), split="train")) == YEARS.to_pylist()


def test_threads_share_a_compressed_file_safely(load, monkeypatch):
    monkeypatch.setattr(parquet_reader, "CHUNK_BYTES", 2)
    data = gzip.compress(as_parquet(pa.table({"n": range(3000)}), 5))
    assert list(load("parquet", data)["n"]) == list(range(3000))


def test_columns_kept_in_folder_names_come_back(tmp_path):
    rows = [
        {"v": 1, "year": 2023, "code": "007"},
        {"v": 2, "year": 2024, "code": "a/b"},
        {"v": 3, "year": None, "code": "7"},
    ]
    folder = tmp_path / "run=1"
    pq.write_to_dataset(pa.Table.from_pylist(rows), folder, ["year", "code"])

    def load(**options):
        return list(load_dataset(folder, split="train", **options))

    assert load() == rows
    assert load(filters=[("year", ">", 2023)]) == [rows[1]]
    assert load(filters=pc.field("year").is_null(), columns=["code"]) == [{"code": "7"}]
    assert load(filters=[[("v", "=", 1)], [("code", "=", "7")]], columns=["v"]) == [{"v": 1}, {"v": 3}]
    assert load(features={"v": Value("int8")}) == load(partitions={}) == [{"v": 1}, {"v": 2}, {"v": 3}]
    pq.write_table(pa.table({"v": [4], "year": [1999]}), folder / "year=2023" / "own.parquet")
    assert {"v": 4, "year": 1999, "code": None} in load()


def test_old_spark_timestamps_do_not_wrap_around(load):
    rows = [{"until": [{"at": datetime.datetime(9999, 12, 31)}]}]
    assert list(load("parquet", as_parquet(pa.Table.from_pylist(rows), use_deprecated_int96_timestamps=True))) == rows
    precise = pa.table({"at": pa.array([1], pa.timestamp("ns"))})
    dataset = load("parquet", as_parquet(precise, use_deprecated_int96_timestamps=True))
    assert dataset.features == {"at": Value("timestamp[ns]")}


def test_columns_come_in_the_order_asked_for(load):
    assert list(load("parquet", as_parquet(YEARS), columns=["view", "year"])[0].items()) == [
        ("view", "0"),
        ("year", 2000),
    ]
    with pytest.raises(UsageError, match=r"no column 'yaer'. Did you mean 'year'"):
        load("parquet", as_parquet(YEARS), columns=["yaer"])


@pytest.mark.parametrize(
    ("filters", "years"),
    [
        ([("year", ">=", 2097)], [2097, 2098, 2099]),
        ([("year", "<", 2005), ("name", "in", {"a", "c"})], [2001, 2003]),
        ([[("year", "=", 2090)], [("view", "==", "3")]], [2003, 2090]),
        ([("day", "<=", DAY)], [2000]),
        ([("day", "in", ["2024-01-03"])], [2002]),
        ([("year", ">", 3000)], []),
        (pc.field("name").is_null() & (pc.field("size", "x") > 90), [2092, 2096]),
    ],
)
def test_filters(load, filters, years):
    data = as_parquet(YEARS, 10)
    assert list(load("parquet", data, filters=filters)) == [YEARS.to_pylist()[year - 2000] for year in years]
    assert list(load("parquet", data, filters=filters, columns=["view"])) == [
        {"view": str(year - 2000)} for year in years
    ]


def test_statistics_never_hide_a_match():
    chance, nan = random.Random(2), float("nan")
    table = pa.table(
        {
            "id": range(60),
            "x": chance.choices([1.0, 5.0, nan, None], k=60),
            "n": chance.choices([1, 5, None], k=60),
            "s": chance.choices([None, {"n": None}, {"n": 5}], k=60),
        }
    )
    data = as_parquet(table, 2)
    operators = {"==": 5, "!=": 5, "<": 5, ">=": 5, "in": [5, None], "not in": [5]}
    conditions = [[(name, *condition)] for name in "xn" for condition in operators.items()]
    fields = [pc.field("x"), pc.field("n"), pc.field("s", "n")]
    expressions = [
        each for field in fields for each in (~(field <= 5), field.is_null(), field.is_valid(), field.is_nan())
    ]
    for filters in conditions + expressions:
        builder = ParquetBuilder(check_options(ParquetBuilder, {"filters": filters}))
        kept = pa.concat_tables(chunk.table for chunk in builder.read([File("a", "a", lambda: io.BytesIO(data))]))
        assert kept["id"].to_pylist() == table.filter(pq.filters_to_expression(filters))["id"].to_pylist(), filters


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ("year > 3", "list of conditions"),
        (("year", ">", 3), "list of conditions"),
        ([("year", "~", 3)], "Unknown operator"),
        ([("name", "==", None)], "is_null"),
        ([("name", "in", "abc")], "takes a list"),
        ([("yaer", ">", 3)], "Did you mean 'year'"),
        ([("name", ">", 3)], "cannot be applied"),
        (pc.field("absent") > 3, "cannot be applied"),
    ],
)
def test_bad_filters_are_explained(load, filters, message):
    with pytest.raises(UsageError, match=message):
        load("parquet", as_parquet(YEARS), filters=filters)


def test_only_the_needed_bytes_are_read():
    chance = random.Random(0)
    data = as_parquet(pa.table({"id": range(100), "blob": [chance.randbytes(20_000) for _ in range(100)]}), 10)
    for options, ids in [({"filters": [["id", ">", 94]]}, range(95, 100)), ({"columns": ["id"]}, range(100))]:
        stream = Counted(data)
        chunks = ParquetBuilder(options).read([File("a", "a", lambda stream=stream: stream)])
        assert [value for chunk in chunks for value in chunk.table["id"].to_pylist()] == list(ids)
        assert stream.bytes_read < len(data) / 4


def test_a_new_process_has_the_same_key_and_needs_no_pandas(tmp_path):
    pq.write_table(YEARS, tmp_path / "a.parquet")
    program = """
import datetime, sys, loadstone
from loadstone.builders.parquet import ParquetBuilder
from loadstone.registry.options import check_options
print(loadstone.load_dataset("a.parquet", split="train")[1]["name"], "pandas" in sys.modules)
print(check_options(ParquetBuilder, {"filters": [("day", "in", {datetime.date(2024, 1, n) for n in range(1, 9)})]}))
"""
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    days = {DAY.replace(day=number) for number in range(1, 9)}
    assert output.splitlines() == ["a False", str(check_options(ParquetBuilder, {"filters": [("day", "in", days)]}))]


def test_uuids_are_text_unless_declared_binary(tmp_path):
    ids = [uuid.UUID(int=random.Random(seed).getrandbits(128)) for seed in range(5)]
    column = pa.array([*(each.bytes for each in ids), None], pa.uuid())
    table = pa.table({"id": column, "nested": pa.ListArray.from_arrays(range(7), column)})
    pq.write_table(table, path := tmp_path / "a.parquet", 2)
    expected = [{"id": text, "nested": [text]} for text in [*map(str, ids), None]]
    assert list(load_dataset(path, split="train")) == list(Dataset(table)) == expected
    assert list(Dataset(table.slice(3))) == expected[3:]
    for row in expected[:-1]:
        assert list(load_dataset(path, split="train", filters=[("id", "==", row["id"])])) == [row]
    assert load_dataset(path, split="train", columns=["id"], features={"id": "binary"})[0] == {"id": ids[0].bytes}


def test_pandas_periods_do_not_pass_for_numbers(tmp_path):
    import pandas as pd

    frame = pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M"), "n": [1, 2]})
    frame.to_parquet(path := tmp_path / "a.parquet")
    with pytest.raises(DataError, match="'month' holds pandas periods"):
        Dataset.from_pandas(frame)
    without_pandas = subprocess.run([sys.executable, "-m", "loadstone", "show", path], capture_output=True, text=True)
    assert "'month' holds pandas periods" in without_pandas.stderr
    assert load_dataset(path, split="train", columns=["n"])[:] == {"n": [1, 2]}


def test_a_count_since_1970_in_the_wrong_unit_is_refused_at_once(tmp_path):
    pq.write_table(pa.table({"at": [0, None, 1_700_000_000_000]}), path := tmp_path / "a.parquet")
    with pytest.raises(DataError, match=r"row 3.*outside the years 1 to 9999"):
        load_dataset(path, features={"at": "timestamp[s]"})
    rows = load_dataset(path, split="train", features={"at": "timestamp[ms]"})
    assert rows[2] == {"at": datetime.datetime(2023, 11, 14, 22, 13, 20)}


def test_maps_that_hold_lists_of_nulls(tmp_path):
    maps = pa.array([[("a", [None] * 5)], None, [], [("b", [])]], pa.map_(pa.string(), pa.list_(pa.null())))
    pq.write_table(pa.table({"m": maps}), path := tmp_path / "maps.parquet")
    rows = load_dataset("parquet", data_files=str(path), split="train")
    assert list(rows["m"]) == [[{"key": "a", "value": [None] * 5}], None, [], [{"key": "b", "value": []}]]
