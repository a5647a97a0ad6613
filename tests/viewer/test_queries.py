"""Queries and statistics, against plain Python over the same rows."""

import datetime
import math
import operator
import random
import threading
import time
from collections import Counter
from decimal import Decimal

import pytest

from loadstone import Array2D, ClassLabel, Dataset, Features, List, Translation, Value, concatenate_datasets
from loadstone.errors import UsageError
from loadstone.features import Json
from loadstone.viewer import jobs
from loadstone.viewer.jobs import Job, Jobs
from loadstone.viewer.query import Filter, Query, find
from loadstone.viewer.statistics import summary
from tests.support.viewer import Site

NAMES = ["Cat", "dog", "7"]
WORDS = ["Émile", "émile", "a.c", "abc", "CAT", "مرحبا", "", "50%"]
DAY = datetime.datetime(2020, 1, 1)
COLUMNS = {
    "text": (Value("string"), lambda rng: " ".join(rng.choices(WORDS, k=3))),
    "label": (ClassLabel(names=NAMES), lambda rng: rng.randrange(-1, 3)),
    "int": (Value("int8"), lambda rng: rng.randrange(-128, 128)),
    "huge": (Value("uint64"), lambda rng: 2**64 - 1 - rng.randrange(100)),
    "float": (Value("float32"), lambda rng: rng.choice([0.1, math.nan, math.inf, rng.random()])),
    "half": (Value("float16"), lambda rng: rng.randrange(100) / 4),
    "vast": (Value("float64"), lambda rng: rng.uniform(-1, 1) * 1.7e308),
    "flag": (Value("bool"), lambda rng: rng.random() < 0.2),
    "when": (Value("timestamp[us]"), lambda rng: DAY + datetime.timedelta(seconds=rng.randrange(10**7))),
    "zoned": (
        Value("timestamp[s, tz=UTC]"),
        lambda rng: datetime.datetime.fromtimestamp(rng.randrange(10**9), datetime.UTC),
    ),
    "day": (Value("date64"), lambda rng: DAY.date() + datetime.timedelta(rng.randrange(400))),
    "clock": (Value("time32[s]"), lambda rng: datetime.time(rng.randrange(24))),
    "span": (Value("duration[s]"), lambda rng: datetime.timedelta(seconds=rng.randrange(99))),
    "price": (Value("decimal128(9, 2)"), lambda rng: Decimal(rng.randrange(999)) / 100),
    "blob": (Value("binary"), lambda rng: bytes(rng.randrange(5))),
    "nothing": (Value("null"), lambda rng: None),
    "json": (Json(), lambda rng: {"k": rng.randrange(9)}),
    "grid": (Array2D((1, 2), "int32"), lambda rng: [[rng.randrange(9), 0]]),
    "tags": (List(ClassLabel(names=NAMES)), lambda rng: rng.choices(range(3), k=rng.randrange(3))),
    "deep": (List({"words": List(Value("string"))}), lambda rng: [{"words": rng.sample(WORDS, 1)}] * rng.randrange(3)),
    "pair": (Translation(["de", "en"]), lambda rng: {"de": rng.choice(WORDS), "en": "x"}),
}


@pytest.fixture(scope="module")
def dataset():
    """In several batches, and out of order."""
    rng = random.Random(0)
    features = Features({name: feature for name, (feature, _) in COLUMNS.items()})
    rows = [
        {name: make(rng) if rng.random() < 0.9 else None for name, (_, make) in COLUMNS.items()} for _ in range(900)
    ]
    whole = Dataset.from_list(rows, features=features)
    return concatenate_datasets([whole.select(range(5, 900)), whole.shuffle(seed=0).select(range(300))])


def found(dataset, *filters, **query):
    job = Job(lambda job: find(dataset._view, Query(filters=filters, **query), job))
    while not job.wait(1):
        time.sleep(0.01)
    if job.error:
        raise job.error
    return list(job.result)


def where(dataset, column, test):
    return [at for at, value in enumerate(dataset[column]) if test(value)]


@pytest.mark.parametrize("text", ["émile", "A.C", "cat", "مرح", "%", "7", "absent"])
def test_search(dataset, text):
    dataset = dataset.select_columns(["text", "label", "int", "tags", "deep", "pair"])

    def has(row):
        labels = [NAMES[at] for at in [row["label"], *(row["tags"] or [])] if at not in (None, -1)]
        deep = [word for item in row["deep"] or [] for word in item["words"]]
        texts = [row["text"] or "", *labels, *deep, *(row["pair"] or {}).values()]
        return any(text.lower() in each.lower() for each in texts) or str(row["int"]) == text

    assert found(dataset, text=text) == [at for at, row in enumerate(dataset) if has(row)]


@pytest.mark.parametrize(
    ("column", "text", "value"),
    [
        ("int", " 5", 5),
        ("int", "2.5", 2.5),
        ("int", "1000", 1000),
        ("huge", str(2**64 - 50), 2**64 - 50),
        ("float", "0.1", 0.10000000149011612),
        ("label", "7", 2),
        ("text", "abc", "abc"),
        ("when", "2020-02-01", datetime.datetime(2020, 2, 1)),
        ("zoned", "1990-02-01", datetime.datetime(1990, 2, 1, tzinfo=datetime.UTC)),
        ("day", "2020-02-01", datetime.date(2020, 2, 1)),
        ("clock", "12:00:00", datetime.time(12)),
        ("span", "50", datetime.timedelta(seconds=50)),
        ("price", "4.5", Decimal("4.5")),
        ("flag", "True", True),
    ],
)
def test_comparisons(dataset, column, text, value):
    for test, compare in {"is": operator.eq, "<": operator.lt, "≥": operator.ge}.items():
        expected = where(dataset, column, lambda each: each is not None and compare(each, value))  # noqa: B023
        assert found(dataset, Filter(column, test, text)) == expected
    assert found(dataset, Filter(column, "is not", text)) == where(dataset, column, lambda each: each != value)


def test_filters_combine_and_the_matches_are_sorted(dataset):
    filters = Filter("tags", "is", "dog"), Filter("int", "is not null")
    rows = dataset.select_columns(["tags", "int"]).to_list()
    expected = [at for at, row in enumerate(rows) if 1 in (row["tags"] or []) and row["int"] is not None]
    assert found(dataset, *filters, sort="int", descending=True) == sorted(expected, key=lambda at: -rows[at]["int"])


def test_a_value_of_another_type_is_explained(dataset):
    with pytest.raises(UsageError, match=r"Cannot filter 'when' by 'May'. .* timestamp\[us\], such as '2020-"):
        found(dataset, Filter("when", "<", "May"))


@pytest.mark.parametrize("column", COLUMNS)
def test_each_bar_counts_the_rows_that_it_finds(dataset, column):
    counted, values = summary(dataset._view, column), list(dataset[column])
    assert counted.nulls == values.count(None) == len(found(dataset, Filter(column, "is null")))
    if counted.bins:
        sides = 2 if column == "pair" else 1
        assert sum(bar.size for bar in counted.bins) + counted.not_finite == sides * (len(values) - counted.nulls)
    for bar in [*counted.bins, *(counted.classes if column != "tags" else ())]:
        assert not bar.filters or len(found(dataset, *bar.filters)) == bar.size


def test_class_balance_and_extremes(dataset):
    tags = Counter(NAMES[tag] for tags in dataset["tags"] for tag in tags or [])
    assert [bar[:2] for bar in summary(dataset._view, "tags").classes] == tags.most_common()
    lengths = [len(text) for text in dataset["text"] if text is not None]
    assert summary(dataset._view, "text")[3:6] == (str(min(lengths)), str(max(lengths)), "characters")


def test_every_type_is_shown_searched_and_sorted(dataset, tmp_path):
    dataset.save_to_disk(tmp_path / "all")
    site = Site(tmp_path / "all")
    for arguments in [{"columns": 2}, {"q": "1"}, *({"sort": name} for name in list(COLUMNS)[:15])]:
        page = site.get(**arguments)
        assert len(page.rows) == 25, arguments
        assert 'class="message"' not in page.source


def test_work_rests_while_nobody_watches_and_ends_when_forgotten(monkeypatch):
    monkeypatch.setattr(jobs, "UNWATCHED_SECONDS", -1)
    steps, kept = threading.Semaphore(0), Jobs(1)

    def endless(job):
        while True:
            steps.release()
            job.report(0.5, "some")

    job = kept.get("first", endless)
    assert steps.acquire(timeout=30)
    assert not steps.acquire(timeout=0.2)
    while not steps.acquire(blocking=False):
        assert not job.wait(0.01)
    assert job.result == "some"
    kept.get("second", lambda job: None)
    assert job.wait(30)
