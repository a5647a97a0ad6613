import bz2
import csv
import datetime as dt
import gc
import gzip
import io
import json
import lzma
import math
import os
import random
import sqlite3
import struct
import zipfile
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

import loadstone
from loadstone import Dataset
from loadstone.dataset.views import view
from loadstone.errors import DataError, LimitError, UsageError
from tests.support.awkward import TEXTS, scalars, structured
from tests.support.tables import random_table

SPELT = {
    "day": ["2024-02-29", "1899-01-01"],
    "moment": ["2023-11-14T22:13:20.123456789", "1969-12-31T23:59:59.999999999", "2023-11-14T22:13:20.000000000"],
    "instant": ["2023-11-14T22:13:20.000001Z"],
    "clock": ["01:00:00.000000001"],
    "bytes": ["/wA=", ""],
}


@pytest.fixture
def many(monkeypatch):
    """Rows that are exported in many pieces."""
    monkeypatch.setattr(view, "MAX_READ_BYTES", 2000)
    rows = [{"id": at, "text": f"é{at}", "ids": list(range(at % 5))} for at in range(500)]
    order = random.Random(0).sample(range(500), 500)
    return Dataset.from_list(rows).select(order), [rows[at] for at in order]


def written(export, **options):
    size = export(file := io.BytesIO(), **options)
    assert size == len(file.getvalue())
    return file.getvalue()


def json_rows(data, **options):
    return [json.loads(line, **options) for line in data.split(b"\n")[:-1]]


def csv_columns(data, **options):
    names, *rows = csv.reader(io.StringIO(data.decode(), newline=""), **options)
    return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))


def test_json_keeps_every_scalar():
    table = scalars()
    data = written(Dataset(table).to_json)
    rows = json_rows(data)
    for name in ("text", "int", "unsigned", "float", "odd", "single", "flag", "nothing"):
        assert repr([row[name] for row in rows]) == repr(table[name].to_pylist())
    for name, texts in (SPELT | {"span": [86_400_001]}).items():
        assert [row[name] for row in rows] == texts + [None] * (len(rows) - len(texts))
    assert [row["money"] for row in json_rows(data, parse_float=Decimal)] == table["money"].to_pylist()
    assert "नेपाली".encode() in data


def test_csv_keeps_every_scalar():
    table = scalars()
    data = written(Dataset(table).to_csv)
    columns = csv_columns(data)
    assert columns["text"] == [text or "" for text in TEXTS]
    for name, parse in {"int": int, "float": float, "odd": float, "single": float, "money": Decimal}.items():
        assert repr([parse(cell) if cell else None for cell in columns[name]]) == repr(table[name].to_pylist())
    assert all(columns[name][: len(texts)] == texts for name, texts in SPELT.items())
    assert pl.read_csv(data, infer_schema=False)["text"].to_list() == TEXTS


def test_random_doubles_and_texts_read_back():
    chance = random.Random(1)
    floats = [struct.unpack("d", chance.randbytes(8))[0] for _ in range(2000)] + [10.0**n for n in range(30)]
    texts = ["".join(chance.choices('ab,"\\\n\r\t\x01é ;', k=chance.randrange(1, 6))) for _ in floats]
    dataset = Dataset(pa.table({"x": floats, 'a"\n,': texts})).skip(3)
    expected = list(zip(floats, texts, strict=True))[3:]
    assert repr([tuple(row.values()) for row in json_rows(written(dataset.to_json))]) == repr(expected)
    for sep in ",;\t.e":
        columns = csv_columns(written(dataset.to_csv, sep=sep), delimiter=sep)
        assert repr(list(zip(map(float, columns["x"]), columns['a"\n,'], strict=True))) == repr(expected)


@pytest.mark.parametrize("picked", [range(6), range(1, 5), [4, 0, 3]])
def test_nested_values_are_kept_everywhere(tmp_path, picked):
    dataset, rows = structured()
    dataset, rows = dataset.select(picked).with_format("numpy", columns="label"), [rows[at] for at in picked]
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    assert json_rows(written(dataset.to_json)) == dataset.to_list() == rows
    assert dataset.to_dict() == columns
    cells = csv_columns(written(dataset.to_csv))
    assert {name: [json.loads(cell or "null") for cell in cells[name]] for name in cells} == columns
    dataset.to_parquet(tmp_path / "a.parquet", batch_size=2)
    back = loadstone.load_dataset("parquet", data_files=str(tmp_path / "a.parquet"), split="train")
    assert (list(back), back.features) == (rows, dataset.features)
    frame = dataset.to_pandas()
    assert (list(frame), list(frame["any"])) == (list(columns), columns["any"])
    assert [None if ids is None else list(ids) for ids in frame["ids"]] == columns["ids"]
    assert dataset.to_polars().drop("any").to_dicts() == dataset.remove_columns("any").to_list()
    assert gc.isenabled()


@pytest.mark.parametrize("options", [{}, {"compression": "zstd"}, {"write_page_index": True}])
def test_parquet_row_groups_read_in_every_engine(tmp_path, many, options):
    dataset, rows = many
    dataset.to_parquet(path := str(tmp_path / "a.parquet"), batch_size=30, **options)
    assert (pq.read_metadata(path).num_row_groups, pq.read_metadata(path).num_rows) == (17, 500)
    assert pq.read_table(path).to_pylist() == pl.read_parquet(path).to_dicts() == rows
    assert duckdb.read_parquet(path).filter("id > 490").fetchall() == [tuple(r.values()) for r in rows if r["id"] > 490]


def test_parquet_and_frames_keep_every_scalar():
    table = scalars()
    dataset, exact = Dataset(table), table.drop_columns("odd")
    assert pq.read_table(io.BytesIO(written(dataset.to_parquet, batch_size=2))).drop_columns("odd").equals(exact)
    frame = dataset.to_pandas()
    assert pa.Table.from_pandas(frame.drop(columns="odd")).cast(exact.schema).equals(exact)
    assert math.isnan(frame["odd"][0])
    assert list(frame["odd"].isna()) == [False] * 4 + [True] * 3
    assert (
        dataset.to_polars()
        .drop("odd")
        .to_arrow()
        .drop_columns("nothing")
        .cast(exact.schema.remove(13))
        .equals(exact.drop_columns("nothing"))
    )


def described(cell):
    """A frame's cell with the types of all its parts."""
    if isinstance(cell, np.ndarray):
        return cell.dtype.str, list(map(described, cell))
    return {key: described(value) for key, value in cell.items()} if isinstance(cell, dict) else repr(cell)


@pytest.mark.parametrize("seed", range(60))
def test_nested_cells_of_a_frame_are_those_that_arrow_makes(seed):
    draw = random.Random(seed)
    table = random_table(draw, draw.choice([5, 40]))
    frame = Dataset(table).to_pandas()
    assert frame.shape == table.shape
    for name in table.column_names:
        if isinstance(frame[name].dtype, pd.ArrowDtype):
            assert pa.chunked_array(frame[name]).equals(table[name])
        elif pa.types.is_nested(table[name].type):
            expected = table[name].combine_chunks().to_pandas(integer_object_nulls=True)
            assert list(map(described, frame[name])) == list(map(described, expected))


def test_xlsx_has_no_formulas_and_changes_no_value(tmp_path):
    table = scalars().append_column("=SUM(A1)", [[[1, 2]] * 7])
    Dataset(table).to_xlsx(path := tmp_path / "a.xlsx", "a&b")
    assert b"<f" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    sheet = openpyxl.load_workbook(path)["a&b"]
    assert not any(cell.data_type == "f" for row in sheet for cell in row)
    columns = {name: list(values) for name, *values in sheet.iter_cols(values_only=True)}
    assert [
        row[0]
        for row in CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()[1:]
    ] == [text or "" for text in TEXTS]
    assert columns["int"][:5] == [str(2**63 - 1), str(-(2**63)), 0, str(2**53 + 1), 7]
    assert (columns["float"], columns["flag"]) == (table["float"].to_pylist(), table["flag"].to_pylist())
    assert columns["odd"][:4] == ["NaN", "Infinity", "-Infinity", 1.5]
    assert columns["day"][:2] == [dt.datetime(2024, 2, 29), "1899-01-01"]
    assert columns["moment"][:3] == [*SPELT["moment"][:2], dt.datetime(2023, 11, 14, 22, 13, 20)]
    assert (columns["money"][:2], columns["=SUM(A1)"][0]) == (["12345678901234567890.10", -0.5], "[1,2]")


def test_a_failed_export_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.xlsx").write_text("old")
    with pytest.raises(LimitError, match="Row 1 of the column 'a' has 32,768"):
        Dataset.from_dict({"a": ["é" * 32767, "x" * 32768]}).to_xlsx(path)
    with pytest.raises(LimitError, match="A sheet holds"):
        Dataset(pa.table({"a": pa.nulls(1 << 20)})).to_xlsx(path)
    assert (os.listdir(tmp_path), path.read_text()) == (["a.xlsx"], "old")


def test_a_time_beyond_the_calendar_is_refused():
    with pytest.raises(DataError, match="beyond the calendar"):
        written(Dataset(pa.table({"a": pa.array([2**50], pa.timestamp("s"))})).to_json)


def test_an_export_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    Dataset.from_dict({"a": [1]}).to_csv(tmp_path / "link")
    assert ((tmp_path / "real").read_text(), (tmp_path / "real").stat().st_mode & 0o777) == ("a\n1\n", 0o600)


def test_workers_write_the_same_bytes(many, cache_dir):
    dataset, rows = many
    with ThreadPoolExecutor(3) as pool:
        for verb in (dataset.to_json, dataset.to_csv, dataset.to_parquet):
            assert written(verb, batch_size=40, executor=pool) == written(verb, batch_size=40)
        sheet = openpyxl.load_workbook(io.BytesIO(written(dataset.to_xlsx, executor=pool))).active
    assert [row[0] for row in sheet.values] == ["id", *(row["id"] for row in rows)]
    assert json_rows(written(dataset.to_json, num_proc=2)) == rows
    assert not list(cache_dir.glob("drafts/*"))


def test_json_layouts(many):
    dataset, rows = many
    assert json.loads(written(dataset.to_json, lines=False, orient="records")) == rows
    assert (
        written(dataset.to_json, lines=False, indent=2, force_ascii=True).decode() == json.dumps(rows, indent=2) + "\n"
    )


def test_csv_options():
    dataset = Dataset.from_dict({"a": [1, None], "b": ["NA", "x"]})
    assert written(dataset.to_csv, index=False) == b"a,b\n1,NA\n,x\n"
    assert written(dataset.to_csv, na_rep="NA", header=False, lineterminator="\r\n") == b'1,"NA"\r\nNA,x\r\n'
    assert written(dataset.to_csv, columns="a", header=["c"], encoding="utf-8-sig") == b'\xef\xbb\xbfc\n1\n""\n'
    assert written(dataset.to_csv, quoting=csv.QUOTE_NONNUMERIC) == b'"a","b"\n1,"NA"\n,"x"\n'


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compression_follows_the_name(tmp_path, many, suffix):
    dataset, rows = many
    dataset.to_json(path := tmp_path / "new" / f"a.jsonl.{suffix}")
    opener = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open, "zst": pa.input_stream}[suffix]
    with opener(path) as file:
        assert json_rows(file.read()) == rows


def test_a_url(tmp_path, many):
    import fsspec

    many[0].to_json(url := f"memory://{tmp_path.name}/a.jsonl")
    assert json_rows(fsspec.filesystem("memory").cat(url)) == many[1]
    assert len(fsspec.filesystem("memory").ls(tmp_path.name)) == 1


def test_no_rows():
    dataset = Dataset.from_dict({"a": [1], "b": [["x"]]}).select([])
    assert (written(dataset.to_json), written(dataset.to_csv)) == (b"", b"a,b\n")
    assert json.loads(written(dataset.to_json, lines=False)) == dataset.to_list() == []
    assert pq.read_table(io.BytesIO(written(dataset.to_parquet))).shape == (0, 2)
    assert dataset.to_pandas().shape == dataset.to_polars().shape == pa.table(dataset).shape == (0, 2)


@pytest.mark.parametrize(
    ("verb", "options"),
    [
        ("to_json", {"orient": "split"}),
        ("to_json", {"double_precision": 3}),
        ("to_json", {"indent": 2}),
        ("to_csv", {"sep": "::"}),
        ("to_csv", {"index": True}),
        ("to_csv", {"compression": "zip"}),
        ("to_csv", {"header": ["a", "b"]}),
        ("to_parquet", {"colour": 1}),
        ("to_xlsx", {"sheet_name": "a/b"}),
    ],
)
def test_options_that_cannot_be_honoured(tmp_path, verb, options):
    with pytest.raises(UsageError):
        getattr(Dataset.from_dict({"a": [1]}), verb)(tmp_path / "a", **options)
    assert not os.listdir(tmp_path)


def test_batches(many):
    dataset, rows = many
    for verb in (dataset.to_dict, dataset.to_pandas, dataset.to_polars):
        assert [list(batch["id"]) for batch in verb(300, batched=True)] == [
            [row["id"] for row in part] for part in (rows[:300], rows[300:])
        ]


def test_duckdb_and_polars_read_a_dataset(many):
    shuffled, rows = many
    for dataset in (shuffled, Dataset.from_list(rows)):
        assert duckdb.sql("select id from dataset").fetchall() == [(row["id"],) for row in rows]
        assert pl.DataFrame(dataset).to_dicts() == pa.table(dataset).to_pylist() == rows


def test_sql():
    connection = sqlite3.connect(":memory:")
    dataset = Dataset.from_dict({"n": [2**60 + 1, None], 'a"; --': [[1], None], "t": ["'); --", ""]})
    assert dataset.to_sql("rows", connection) == 2
    assert connection.execute("select * from rows").fetchall() == [(2**60 + 1, "[1]", "'); --"), (None, None, "")]
    connection.close()
