from datetime import date, datetime, time

import openpyxl
import pytest

from loadstone import ClassLabel, Features, load_dataset
from loadstone.builders.xlsx import reader, workbook
from loadstone.errors import DataError, LimitError, UsageError

TABLE = [["boat", "crew"], ["Tern", 4], ["Skua", 11]]
ROWS = [{"boat": "Tern", "crew": 4}, {"boat": "Skua", "crew": 11}]


@pytest.fixture
def load(tmp_path):
    def load(sheets, **options):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in (sheets if isinstance(sheets, dict) else {"Data": sheets}).items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "Hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return list(load_dataset("xlsx", data_files=tmp_path / "book.xlsx", split="train", **options))

    return load


@pytest.mark.parametrize("chunk_cells", [1, 1000])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([1, None, 3], None),
        (["007", "12", "NA"], None),
        ([True, None, False], None),
        ([date(2024, 2, 29), None], None),
        ([time(9, 30), None], None),
        ([1, 2.5], [1.0, 2.5]),
        ([1, "#N/A", "NA"], [1, None, None]),
        ([1, 2.5, "#DIV/0!", True, date(2024, 1, 2)], ["1", "2.5", "#DIV/0!", "TRUE", "2024-01-02"]),
        ([date(2024, 1, 2), datetime(2024, 1, 3, 4, 5)], [datetime(2024, 1, 2), datetime(2024, 1, 3, 4, 5)]),
    ],
)
def test_cells_keep_their_types(load, monkeypatch, chunk_cells, cells, values):
    monkeypatch.setattr(reader, "CHUNK_CELLS", chunk_cells)
    rows = load([["id", "value"], *enumerate(cells)])
    assert repr([row["value"] for row in rows]) == repr(values or cells)


@pytest.mark.parametrize(
    ("sheets", "options"),
    [
        ([["Regatta"], [], *TABLE, [], [" "]], {}),
        ([[], [], *([None, None, *row] for row in TABLE)], {}),
        ({"Read me": [["Counted in May"]], "Boats": TABLE, "Empty": [], "Hidden": TABLE}, {}),
        ({"Old": TABLE[:2], "New": TABLE}, {"sheet": "new"}),
        ({"Old": TABLE[:2], "New": TABLE}, {"sheet_name": 1}),
        ([[], ["a", "b"], *TABLE], {"skiprows": 2}),
        ([["a", "b"], *TABLE], {"header": 1}),
        (TABLE[1:], {"names": TABLE[0]}),
        ([[*row, "x"] for row in TABLE], {"usecols": ["boat", "crew"]}),
    ],
)
def test_the_table_is_found(load, sheets, options):
    assert load(sheets, **options) == ROWS


def test_declared_features(load):
    features = Features(code="string", day="date32", cost="float64", grade=ClassLabel(names=["2", "1"]))
    table = [["Grade", " cost", "DAY", "code"], [1, 2.5, date(2024, 4, 3), 12], [2, "1.234,5", "13/04/2024", "?"]]
    assert load(table, features=features, decimal=",", na_values="?") == [
        {"code": "12", "day": date(2024, 4, 3), "cost": 2.5, "grade": 1},
        {"code": None, "day": date(2024, 4, 13), "cost": 1234.5, "grade": 0},
    ]


@pytest.mark.parametrize(
    ("sheets", "options", "error", "message"),
    [
        ({"Old": TABLE, "New": TABLE}, {}, DataError, "several sheets.*sheet="),
        ({"Boats": TABLE}, {"sheet": "Baots"}, UsageError, "no sheet.*Boats"),
        ([], {}, DataError, "no visible sheet"),
        (TABLE, {"names": ["boat"]}, DataError, "row 1: 'crew' lies beyond"),
        ([[], ["n"], [1], [], ["few"]], {"features": Features(n="int8")}, DataError, "'Data', row 5, column 'n'"),
        ([["day"], [45365]], {"features": Features(day="timestamp[s]")}, DataError, "row 2.*serial number"),
    ],
)
def test_errors(load, sheets, options, error, message):
    with pytest.raises(error, match=rf"book\.xlsx.*{message}"):
        load(sheets, **options)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "fake.xlsx").write_text("boat,crew\n")
    with pytest.raises(DataError, match=r"fake\.xlsx.*csv builder"):
        load_dataset("xlsx", data_files=tmp_path / "fake.xlsx")


def test_limits(load, monkeypatch):
    with pytest.raises(LimitError, match="stray cells"):
        load([*TABLE, *[[]] * 5000, {"XFD": "stray"}])
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(LimitError, match="unpacks to over"):
        load(TABLE * 100)


def test_a_formula_without_a_result_is_not_taken_for_an_empty_cell(load):
    sums = [[None, *row, "=C2*2" if at else "double"] for at, row in enumerate(TABLE)]
    with pytest.raises(DataError, match=r"sheet 'Sums', row 2, column 4: a formula"):
        load({"Data": TABLE, "Sums": sums}, sheet="Sums")
    with pytest.raises(DataError, match="a formula"):
        load(sums, usecols=["double"])
    assert load({"Sums": sums, "Data": TABLE}, sheet="Data") == ROWS
    assert load(sums, usecols=["boat", "crew"]) == load([["=TODAY()"], *TABLE]) == ROWS
