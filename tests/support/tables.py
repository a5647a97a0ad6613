"""Seeded tables of any type, with nulls at every level."""

import datetime
import decimal

import pyarrow as pa

SCALARS = {
    pa.int8(): lambda draw: draw.randint(-128, 127),
    pa.int64(): lambda draw: draw.randint(-(2**63), 2**63 - 1),
    pa.uint32(): lambda draw: draw.getrandbits(32),
    pa.float32(): lambda draw: draw.randint(-99, 99) / 4,
    pa.float64(): lambda draw: draw.gauss(0, 1e9),
    pa.bool_(): lambda draw: draw.random() < 0.5,
    pa.string(): lambda draw: "".join(draw.choices("aé数🙂 \0", k=draw.randint(0, 9))),
    pa.large_string(): lambda draw: "ü" * draw.randint(0, 3),
    pa.binary(): lambda draw: draw.randbytes(draw.randint(0, 5)),
    pa.date32(): lambda draw: datetime.date(2020, 1, draw.randint(1, 31)),
    pa.timestamp("us"): lambda draw: datetime.datetime(2020, 1, 1, microsecond=draw.randint(0, 999)),
    pa.decimal128(5, 2): lambda draw: decimal.Decimal(draw.randint(-999, 999)) / 100,
    pa.null(): lambda _: None,
}


def random_type(draw, depth=3):
    shape = draw.choice(["scalar", "scalar", "list", "struct"]) if depth else "scalar"
    if shape == "list":
        return draw.choice([pa.list_, pa.large_list, lambda item: pa.list_(item, 2)])(random_type(draw, depth - 1))
    if shape == "struct":
        return pa.struct({name: random_type(draw, depth - 1) for name in draw.sample(["a", "b c", "'}"], 2)})
    return draw.choice(list(SCALARS))


def random_value(draw, kind, nulls):
    if draw.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {field.name: random_value(draw, field.type, nulls) for field in kind}
    if kind in SCALARS:
        return SCALARS[kind](draw)
    length = getattr(kind, "list_size", draw.choice([0, 1, 2, 3, 17]))
    return [random_value(draw, kind.value_type, nulls) for _ in range(length)]


def random_table(draw, rows):
    """In several batches, which begin in the middle of their buffers."""
    columns = {}
    for at in range(draw.randint(1, 4)):
        kind, nulls = random_type(draw), draw.choice([0, 0.3])
        columns[f"c{at}"] = pa.array([random_value(draw, kind, nulls) for _ in range(rows + 3)], kind)
    return pa.Table.from_batches(pa.table(columns).slice(3).to_batches(11), pa.table(columns).schema)
