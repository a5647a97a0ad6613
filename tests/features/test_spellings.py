"""Text as numbers, booleans and dates: by itself, and where a type is declared."""

import random
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from loadstone import Value
from loadstone.features.misfit import Misfit
from loadstone.features.natural import natural, naturals
from loadstone.features.parse import parse_text
from loadstone.features.spelling import Spelling

INF = float("inf")


def parsed(cells, dtype, **spelling):
    return parse_text(pa.array(cells, pa.string()), Value(dtype).pa_type, Spelling(**spelling)).to_pylist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["0", "-12", None, str(2**63 - 1)], [0, -12, None, 2**63 - 1]),
        (["NA", " 3 ", "#N/A", "NULL", "N/A"], [None, 3, None, None, None]),
        (["1", ".5", "-2.5e-3", "−4", "-inf"], [1.0, 0.5, -0.0025, -4.0, -INF]),
        (["0.30000000000000004", "1.000000000000000056e-01"], [0.1 + 0.2, 0.1]),
        (["TRUE", None, "false"], [True, None, False]),
    ],
)
def test_natural_types(cells, values):
    assert repr(natural(pa.array(cells), Spelling())[0].to_pylist()) == repr(values)


@pytest.mark.parametrize(
    "cell",
    [
        "007",
        "-01",
        "+44",
        "0x1F",
        "12E3",
        "1,234",
        "1_000",
        "1.2.3",
        "2024-01-02",
        "-",
        "None",
        "1e999",
        "true",
        str(2**63),
        "0.1234567890123456789",
    ],
)
def test_one_such_cell_keeps_a_column_as_text(cell):
    assert natural(pa.array(["1", cell]), Spelling())[0].to_pylist() == ["1", cell]


def test_a_float_never_rounds_an_integer():
    cells = ["0.5", str(2**53 + 1)]
    assert natural(pa.array(cells), Spelling())[0].to_pylist() == cells


def test_columns_typed_together_are_typed_as_alone():
    chance = random.Random(0)
    rare = ["007", "-0", "2.5", "1e5", "1e-5", "NA", "nan", "x", "1-2", " 4", str(2**53 + 1), None]
    for _ in range(300):
        cells = ["1", "-20", "0", chance.choice(["3", "0.5"])] * 5 + chance.sample(rare, 2)
        columns = [pa.array(chance.choices(cells, k=3), pa.string()) for _ in range(8)]
        alone = [natural(column, Spelling()) for column in columns]
        together = naturals(columns, Spelling())
        assert [repr((a.to_pylist(), b)) for a, b in together] == [repr((a.to_pylist(), b)) for a, b in alone]


@pytest.mark.parametrize(
    ("dtype", "cells", "value", "spelling"),
    [
        ("int32", ["1200", "+1200", " 01200 ", "1200.0", "1.2e3", "1 200", "1'200", "１２００"], 1200, {}),
        ("int32", ["-5", "−5", "(5)", "5-"], -5, {}),
        ("int32", ["", "NA", "null", "nan", "\\N"], None, {}),
        ("float64", ["1234567.5", "1,234,567.5", "12,34,567.5"], 1234567.5, {}),
        ("float64", ["1234,5", "1.234,5", "1\u00a0234,5"], 1234.5, {"decimal": ","}),
        ("decimal128(5, 2)", ["1.5", "1.50", "15e-1"], Decimal("1.5"), {}),
        ("bool", ["true", "Y", "YES", "1", "t"], True, {}),
        (
            "date32",
            ["2024-04-13", "2024/4/13", "20240413", "13.04.2024", "4/13/2024", "2024年4月13日"],
            date(2024, 4, 13),
            {},
        ),
        ("date32", ["3 Apr 2024", "April 3rd, 2024", "Wed, 03-APR-2024", "2024-04-03 00:00:00"], date(2024, 4, 3), {}),
        ("date32", ["03/04/2024"], date(2024, 3, 4), {"dayfirst": False}),
        ("date32", ["03/04/24"], date(2024, 4, 3), {"date_format": "%d/%m/%y"}),
        ("time64[us]", ["14:30", "2:30 PM", "14:30:00.000"], time(14, 30), {}),
        ("timestamp[s]", ["2024-04-13T14:30", "13/04/2024 2:30 pm"], datetime(2024, 4, 13, 14, 30), {}),
        (
            "timestamp[s, tz=UTC]",
            ["2024-04-13T14:30+02:00", "2024-04-13 12:30"],
            datetime(2024, 4, 13, 12, 30, tzinfo=UTC),
            {},
        ),
    ],
)
def test_usual_spellings(dtype, cells, value, spelling):
    for cell in cells:
        assert parsed([None, cell], dtype, **spelling) == [None, value], cell


def test_a_telling_date_settles_the_order_of_the_others():
    assert parsed(["03/04/2024", "13/04/2024"], "date32") == [date(2024, 4, 3), date(2024, 4, 13)]
    with pytest.raises(Misfit, match="dayfirst="):
        parsed(["13/04/2024", "04/13/2024"], "date32")


@pytest.mark.parametrize(
    ("dtype", "cell", "reason"),
    [
        ("int32", "2.5", "not a whole number"),
        ("int32", "0x10", "not a whole number"),
        ("uint8", "256", "does not fit"),
        ("int32", "1,234", "thousands="),
        ("float64", str(2**53 + 1), "rounded"),
        ("float32", "1e60", "too large"),
        ("decimal128(5, 2)", "1.234", "does not fit"),
        ("bool", "2", "not a boolean"),
        ("date32", "03/04/2024", "dayfirst="),
        ("date32", "13/04/24", "date_format="),
        ("date32", "2023-02-29", "calendar"),
        ("date32", "45365", "serial number"),
        ("date32", "2024-04-13 14:30", "would lose"),
        ("timestamp[s]", "2024-04-13 14:30:00.5", "finer"),
        ("timestamp[s]", "2024-04-13T14:30+02:00", "UTC offset"),
        ("timestamp[s, tz=Europe/Oslo]", "2024-10-27 02:30", "change of clocks"),
    ],
)
def test_what_would_change_is_refused(dtype, cell, reason):
    with pytest.raises(Misfit) as caught:
        parsed([None, cell], dtype)
    assert caught.value.row == 1
    assert reason in caught.value.reason
