"""A table of every type, with the values that writers tend to lose."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa

from loadstone import Array2D, Array3D, Array5D, ClassLabel, Dataset, Features, Json, LargeList, List, Translation

TEXTS = ['a "b", \\c', "línea\r\nनेपाली\t😀\x00\x1f\u2028", "", None, "=1+1", " NaN ", "_x000D_x0041_<r>&amp;"]


def scalars():
    def column(values, kind=None):
        return pa.array([*values, *[None] * (len(TEXTS) - len(values))], kind)

    return pa.table(
        {
            "text": TEXTS,
            "int": column([2**63 - 1, -(2**63), 0, 2**53 + 1, 7]),
            "unsigned": column([2**64 - 1, 1], pa.uint64()),
            "float": column([0.1 + 0.2, 1.0, -0.0, 5e-324, 1e22, 123456789012345680.0]),
            "odd": column([float("nan"), float("inf"), -float("inf"), 1.5]),
            "single": column([0.1, 16777216.0], pa.float32()),
            "flag": column([True, False]),
            "day": column([dt.date(2024, 2, 29), dt.date(1899, 1, 1)]),
            "moment": column([1_700_000_000_123_456_789, -1, 1_700_000_000 * 10**9], pa.timestamp("ns")),
            "instant": column([1_700_000_000_000_001], pa.timestamp("us", "Asia/Kathmandu")),
            "clock": column([3_600_000_000_001], pa.time64("ns")),
            "span": column([86_400_001], pa.duration("ms")),
            "money": column([Decimal("12345678901234567890.10"), Decimal("-0.50")], pa.decimal128(30, 2)),
            "bytes": column([b"\xff\x00", b""]),
            "nothing": pa.nulls(len(TEXTS)),
        }
    )


def structured():
    features = Features(
        label=ClassLabel(names=["no", "sí"]),
        pair=Translation(["fr", "en"]),
        any=Json(),
        grid=Array2D((2, 2), "float32"),
        ragged=Array3D((None, 1, 2), "int8"),
        deep={"cubes": List(Array5D((1, 1, 1, 1, 2), "int64"))},
        ids=LargeList("int64"),
        two=List("string", 2),
        turns=List({"say": "string", "n": "int64"}),
    )
    rows = [
        {
            "label": at % 2,
            "pair": {"en": f"tea {at}", "fr": 'th"é'},
            "any": [{"a": [1, None]}, "x", 2.5][at % 3],
            "grid": [[at, 0.5], [2.0, 3.0]],
            "ragged": [[[1, at]]] * (at % 3 + 1),
            "deep": {"cubes": [[[[[[at, 2**60]]]]]] * (at % 2)},
            "ids": [list(range(2000)), None, [], [2**60 + 1, None]][at % 4],
            "two": ["a", f"b\n{at}"] if at else None,
            "turns": [{"say": None, "n": at}, None, {"say": "hi\\", "n": None}][: at % 4],
        }
        for at in range(6)
    ]
    return Dataset.from_list(rows, features=features), rows
