import json
import os
import random
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loadstone.authoring.check import check_spec
from loadstone.authoring.check.cells import hashes
from loadstone.authoring.lock import lock_spec
from loadstone.errors import UsageError
from tests.catalog.contract import Real, checks
from tests.support.server import Server
from tests.support.specs import write_spec

HINDI = ["आज मौसम बहुत अच्छा है", "मुझे किताबें पढ़ना पसंद है", "वह रोज़ सुबह टहलने जाता है", "बच्चे बगीचे में खेल रहे हैं"]
FRENCH = [
    "Le chat dort sur le canapé.",
    "Nous partons demain matin.",
    "Il pleut depuis trois jours.",
    "Où est la gare ?",
]
GERMAN = ["Der Hund schläft im Garten.", "Wir fahren morgen früh ab.", "Es regnet seit Tagen.", "Wo ist der Bahnhof?"]
ENGLISH = [
    "The dog sleeps in the garden.",
    "We are leaving tomorrow.",
    "It has rained for days.",
    "Where is the station?",
]
SERBIAN = [
    "Pas spava u bašti celog dana.",
    "Sutra ujutru krećemo na put.",
    "Kiša pada već tri dana.",
    "Gde je stanica?",
]


def rows(count, start=0, **fixed):
    return [{"text": f"text {at}", "score": at % 7} | fixed for at in range(start, start + count)]


def spec_of(folder, more="", **splits):
    files = {f"{name}.jsonl": "".join(json.dumps(row) + "\n" for row in each) for name, each in splits.items()}
    sources = ", ".join(f"{name}: {name}.jsonl" for name in splits)
    return write_spec(folder, f"builder: json\nfiles: {{{sources}}}\n{more}", files)


def found(spec, *configs, **options):
    return [(each.kind, each.split, each.column) for each in check_spec(spec, configs, **options).unexpected]


def test_clean_data_passes(run, tmp_path):
    assert "passes: 60 rows" in run("check", spec_of(tmp_path, train=rows(40), test=rows(20, 40)))


def test_a_constant_column_is_named_with_examples(run, tmp_path):
    spec = spec_of(tmp_path, train=rows(40, source="\x1b[2Jweb"))
    output = run("check", spec, code=1)
    assert "constant in train: The column 'source' has one value in all 40 rows.\n  row 0: '\\x1b[2Jweb'" in output
    (finding,) = json.loads(run("check", spec, "--json", code=1))["findings"]
    assert (finding["column"], [example["row"] for example in finding["examples"]]) == ("source", [0, 1, 2])


def test_a_column_is_judged_by_every_row_of_each_split(tmp_path):
    train = rows(3000, note="a", flag=None) + rows(1, 3000, note="b", flag=True)
    spec = spec_of(
        tmp_path, train=train, test=rows(20, 4000, note="c", flag=None), dev=rows(2, 5000, note="c", flag=True)
    )
    assert found(spec) == [("constant", "test", "note"), ("empty", "test", "flag")]


@pytest.mark.parametrize("blanks", [[None], ["", " \t", None], [[], None], [float("nan")]])
def test_empty_columns(tmp_path, blanks):
    train = [row | {"meta": {"note": blanks[at % len(blanks)], "at": at}} for at, row in enumerate(rows(12))]
    assert found(spec_of(tmp_path, train=train)) == [("empty", "train", "meta.note")]


def test_what_the_spec_itself_says_is_no_finding(tmp_path):
    more = "columns: {constants: {source: web}}\n"
    more += "features: {text: string, score: {label: [0, 1, 2, 3, 4, 5, 6]}, source: string}\n"
    splits = {"train": rows(20), "test": rows(20, 20, score=-1)}
    assert found(spec_of(tmp_path, more, **splits)) == [("empty", "test", "score")]
    assert found(spec_of(tmp_path, more + "hidden: {test: [score]}", **splits)) == []
    untrue = more + "hidden: {test: [score], train: [score]}"
    assert found(spec_of(tmp_path, untrue, **splits)) == [("declaration", "train", "score")]


def test_duplicates_are_seen_through_identifiers(tmp_path):
    train = [row | {"review_id": f"r{at}"} for at, row in enumerate(rows(30) + rows(10, 5))]
    (finding,) = check_spec(spec_of(tmp_path, "columns: {row_number: n}", train=train)).findings
    assert (finding.kind, finding.rows) == ("duplicates", 10)
    assert finding.examples[0] == (5, "text='text 5', score=5", "again in row 30")
    assert found(spec_of(tmp_path, train=rows(30) + rows(3))) == []


def test_identifiers_that_repeat_are_content(tmp_path):
    ratings = [{"user_id": at // 10, "film_id": at % 10, "stars": at % 3} for at in range(100)]
    assert found(spec_of(tmp_path, train=ratings[:80], test=ratings[80:])) == []


def test_one_leaked_row_is_found_whatever_its_label(tmp_path):
    def labelled(some, shift):
        return [{"id": at, "text": row["text"], "label": "ab"[(at + shift) % 2]} for at, row in enumerate(some)]

    features = "features: {id: int64, text: string, label: {label: [a, b]}}"
    spec = spec_of(tmp_path, features, train=labelled(rows(2000), 0), test=labelled(rows(20, 3000) + rows(1, 1500), 1))
    (finding,) = check_spec(spec).findings
    assert finding[:5] == ("overlap", "1 of 21 rows are also in train, by 'text'.", "test", None, 1)
    assert finding.examples == [(20, "text='text 1500'", "row 1500 of train")]


def test_slices_that_overlap(tmp_path):
    spec = spec_of(tmp_path, "splits: {train: 'data[:80%]', validation: 'data[70%:]'}", data=rows(100))
    assert [(each.kind, each.split, each.rows) for each in check_spec(spec).findings] == [("overlap", "validation", 10)]


@pytest.mark.parametrize("seed", range(4))
def test_counts_agree_with_sets(tmp_path, seed):
    rng = random.Random(seed)

    def row():
        return {"a": rng.choice(["x", "y", "xy"]), "b": [rng.choice([1, 2, None]) for _ in range(rng.randrange(6))]}

    train, test = [row() for _ in range(900)], [row() for _ in range(700)]
    counts = {each[::2][:2]: each.rows for each in check_spec(spec_of(tmp_path, train=train, test=test)).findings}
    known = set(map(repr, train))
    assert counts == {
        ("duplicates", "train"): 900 - len(known),
        ("duplicates", "test"): 700 - len(set(map(repr, test))),
        ("overlap", "test"): sum(repr(each) in known for each in test),
    }


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([True, False], None),
        ([0, 1, -1], pa.int8()),
        ([0.5, 1.5], pa.float32()),
        ([Decimal("1.10"), Decimal("1.11")], None),
        ([1, 2], pa.timestamp("s")),
        (["", "a", "b"], pa.string_view()),
        (["", "a"], pa.dictionary(pa.int8(), pa.string())),
        ([b"ab", b"ba"], pa.binary(2)),
        ([[], [None], [1], [1, 2], [2, 1], [0], [0, 0]], None),
        ([[[1], [2]], [[1, 2]], [[], [1, 2]], [[2], [1]]], None),
        ([[[1, 2], [3, 4]], [[1, 3], [2, 4]], [[1, 4], [3, 2]]], pa.list_(pa.list_(pa.int8(), 2), 2)),
        ([{"a": 1, "b": 2}, {"a": 2, "b": 1}, {"a": None, "b": None}], None),
        ([[("a", 1)], [("a", 2)], []], pa.map_(pa.string(), pa.int8())),
    ],
)
def test_hashes_are_equal_just_where_values_are(values, kind):
    values = [*values, None]
    array = pa.array(values * 3, kind)
    first, later = hashes(array.slice(0, len(values))).tolist(), hashes(array.slice(len(values))).tolist()
    assert len(set(first)) == len(values)
    assert later == first * 2


def test_the_same_picture_under_another_name(tmp_path):
    for split, numbers in ("train", range(12)), ("test", range(11, 23)):
        images = [{"bytes": bytes([at]), "path": f"{split}{at}.png"} for at in numbers]
        pq.write_table(pa.table({"image": images}), tmp_path / f"{split}.parquet")
    body = "builder: parquet\nfiles: {train: train.parquet, test: test.parquet}\nfeatures: {image: image}"
    assert found(write_spec(tmp_path, body)) == [("overlap", "test", None)]


def translations(folder, **sides):
    body = f"builder: parallel_text\noptions: {{languages: {list(sides)}}}\nfiles: {{train: {list(sides)}}}"
    return write_spec(folder, body, {code: "\n".join(lines) for code, lines in sides.items()})


def test_hindi_under_en(run, tmp_path):
    output = run("check", translations(tmp_path, en=HINDI, de=GERMAN), code=1)
    assert "'translation.en' is in the wrong script for 'en' in 4 of 4 rows examined, mostly Devanagari" in output
    assert f"row 1: '{HINDI[1]}'" in output


@pytest.mark.parametrize(
    ("sides", "wrong"),
    [
        ({"de": FRENCH, "en": ENGLISH}, [("language", "de")]),
        ({"deu": ENGLISH, "eng_Latn": GERMAN}, [("language", "deu"), ("language", "eng_Latn")]),
        ({"hi": ENGLISH, "sr-Cyrl": SERBIAN}, [("script", "hi"), ("script", "sr-Cyrl")]),
        ({"de": GERMAN, "en": ENGLISH, "fr": FRENCH, "hi": HINDI, "sr": SERBIAN}, []),
        ({"src": HINDI, "tgt": FRENCH, "not a code": GERMAN}, []),
    ],
)
def test_languages(tmp_path, sides, wrong):
    assert found(translations(tmp_path, **sides)) == [(kind, "train", f"translation.{code}") for kind, code in wrong]


def test_a_stretch_of_real_sentences_in_another_language(tmp_path, mirror):
    deu, fra, eng = (
        next(mirror.rglob(f"*.{code}.txt")).read_text("utf-8").splitlines() for code in ("deu", "fra", "eng")
    )
    assert found(translations(tmp_path, de=deu[:1600] + fra[1600:], en=eng)) == [
        ("language", "train", "translation.de")
    ]
    assert found(translations(tmp_path, de=deu[:1950] + eng[1950:], en=eng)) == []


def test_declarations(run, tmp_path):
    def spec(entry):
        return spec_of(tmp_path, f"expected: [{{{entry}, reason: So it is.}}]", train=rows(20), test=rows(20, 18))

    assert "also in train, by 'text', 'score'. So it is." in run("check", spec("finding: overlap, rows: 2"))
    for other in "rows: 1", "split: train", "config: other", "column: text":
        assert found(spec(f"finding: overlap, {other}")) == [("overlap", "test", None), ("declaration", None, None)]
    assert "{finding: constant}, which no longer holds" in run("check", spec("finding: constant"), code=1)
    assert "Did you mean 'overlap'?" in run("check", spec("finding: overlapp"), code=1)


def test_a_declaration_is_not_judged_by_what_was_left_unchecked(tmp_path):
    more = "configs: {a: {}, b: {}}\nexpected: [{finding: overlap, config: b, reason: Once.}]"
    spec = spec_of(tmp_path, more, train=rows(20), test=rows(20, 20))
    assert found(spec, "a") == found(spec, splits=["test"]) == []
    assert found(spec, "b") == found(spec) == [("declaration", None, None)]
    with pytest.raises(UsageError, match="Did you mean 'test'"):
        check_spec(spec, splits=["tests"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.0.0", "1.1.0", "of version 1.0.0, but the spec is at 1.1.0"),
        ("builder: json", "builder: json\ncolumns: {where: {score: [1, 2]}}", "had 20 rows and now has 6"),
        (", test: test.jsonl", "", "test.jsonl is no longer among the files"),
        ("test.jsonl", "copy.jsonl", "The lock lacks 'copy.jsonl'"),
        ("test: test", "dev: test", "no row count for 'dev of default'"),
    ],
)
def test_a_lock_that_the_spec_has_left_behind(run, tmp_path, old, new, message):
    spec = Path(spec_of(tmp_path, train=rows(20), test=rows(20, 20)))
    Path("copy.jsonl").write_bytes(Path("test.jsonl").read_bytes())
    lock_spec(str(spec))
    assert run("check", spec).endswith("passes: 40 rows.\n")
    spec.write_text(spec.read_text().replace(old, new))
    assert message in run("check", spec, code=1)


def test_a_publisher_s_change_is_seen_although_the_old_file_is_cached(run, tmp_path):
    Path("a.csv").write_text("x\n1\n2\n")
    with Server(tmp_path) as server:
        spec = write_spec(tmp_path, f"builder: csv\nfiles: {{train: '{server.url('a.csv')}'}}")
        lock_spec(spec)
        sent = server.bytes_sent
        assert (found(spec), server.bytes_sent) == ([], sent)
        Path("a.csv").write_text("x\n1\n3\n")
        os.utime("a.csv", (1e9, 1e9))
        assert "a.csv had sha256" in run("check", spec, code=1)


# Of these, only some configs or splits are among the real files.
PARTS = {
    "gsm8k": ["main", "socratic -s test"],
    "mgsm": ["-s test"],
    "ntrex": ["arb-eng deu-fra jpn-zho-CN eng-spa"],
    "omniglot": ["-s small1 -s small2"],
    "oracle_mnist": ["-s test"],
    "spoken_digit": ["v1.0.10 -s test"],
    "universal_dependencies": ["wo_wtb en_pud"],
}


@pytest.mark.parametrize("name", sorted({real.dataset for real in checks(Real)}))
def test_real_datasets_pass_or_declare(run, mirror, name):
    for part in PARTS.get(name, [""]):
        assert f"{name} passes" in run("check", name, *part.split())
