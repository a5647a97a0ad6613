import gzip
import io
import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from loadstone import ClassLabel, List, Translation, Value, load_dataset
from loadstone.registry.parse import SCHEMA_PATH
from tests.support.files import encoded, json_lines, tar_gz, zipped
from tests.support.server import Server

REVIEWS = "text,label\nfine,pos\ndull,neg\ngood,pos\npoor,neg\n"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(encoded(content))
    return list(files)


def body(path="toy.yaml"):
    return yaml.safe_load(Path(path).read_text("utf-8"))


def loaded(path="toy.yaml"):
    return {name: list(split) for name, split in load_dataset(path).items()}


def png(shade):
    from PIL import Image

    Image.new("L", (2, 2), shade).save(buffer := io.BytesIO(), "png")
    return buffer.getvalue()


def test_a_short_spec_from_urls(run, tmp_path):
    write({"www/train.csv": REVIEWS, "www/dev.csv.gz": gzip.compress(b"text,label\nmeh,so-so\nnice,pos\n")})
    with Server(tmp_path / "www") as server:
        output = run("new", "toy", server.url("train.csv"), server.url("dev.csv.gz"))
        assert "4 rows in train, 2 rows in validation" in output
        assert (
            Path("toy.yaml")
            .read_text()
            .endswith(
                f"builder: csv\nfiles:\n  train: {server.url('train.csv')}\n  validation: {server.url('dev.csv.gz')}\n"
                "features:\n  text: string\n  label: {label: [neg, pos, so-so]}\n"
            )
        )
        assert server.bytes_sent == sum(file.stat().st_size for file in Path("www").iterdir())
        assert loaded()["validation"] == [{"text": "meh", "label": 2}, {"text": "nice", "label": 1}]


def test_a_second_try_sees_what_was_mended_on_the_server(run, tmp_path):
    write({"www/a.jsonl": '{"a": 1}\n{"a"\n'})
    with Server(tmp_path / "www") as server:
        assert "line 2" in run("new", "toy", server.url("a.jsonl"), code=1)
        write({"www/a.jsonl": '{"a": 1}\n{"a": 2}\n'})
        run("new", "toy", server.url("a.jsonl"))
        assert loaded() == {"train": [{"a": 1}, {"a": 2}]}


def test_editors_are_pointed_to_a_schema_that_is_there(run):
    run("new", "toy", *write({"data/a.csv": REVIEWS}), "-o", "specs")
    comment, _, schema = Path("specs/toy.yaml").read_text().splitlines()[0].partition("=")
    assert comment == "# yaml-language-server: $schema"
    assert Path("specs", schema).read_bytes() == Path(SCHEMA_PATH).read_bytes()
    assert body("specs/toy.yaml")["files"] == {"train": "../data/a.csv"}


@pytest.mark.parametrize(
    ("name", "pack"), [("all.zip", zipped), ("all.tgz", tar_gz), ("get?id=3", zipped), ("get", tar_gz)]
)
def test_archives(run, tmp_path, name, pack):
    members = {"d/README.md": "Hi", "d/train-1.csv": REVIEWS, "d/train-2.csv": REVIEWS, "d/test.csv": REVIEWS}
    write({f"www/{name.partition('?')[0]}": pack(members | {"d/everything.csv": REVIEWS, "__MACOSX/._a.csv": "\0"})})
    with Server(tmp_path / "www") as server:
        assert "everything.csv" in run("new", "toy", server.url(name)).partition("Left out")[2]
        assert {split: len(rows) for split, rows in loaded().items()} == {"train": 8, "test": 4}


@pytest.mark.parametrize(
    ("names", "files"),
    [
        (["a.csv", "b.csv"], {"train": ["a.csv", "b.csv"]}),
        (["rows.csv", "test.csv"], {"train": "rows.csv", "test": "test.csv"}),
        (["train/a.csv", "test/a.csv"], {"train": "train/a.csv", "test": "test/a.csv"}),
        (
            ["train.csv", "devel.csv", "test.gold"],
            {"train": "train.csv", "validation": "devel.csv", "test": "test.gold"},
        ),
        (["e.train", "e.testa", "e.testb"], {"train": "e.train", "validation": "e.testa", "test": "e.testb"}),
        ([f"d/part{at}.csv" for at in range(9)], {"train": "d/*.csv"}),
    ],
)
def test_splits_from_names(run, names, files):
    run("new", "toy", *write(dict.fromkeys(names, REVIEWS)))
    assert body()["files"] == files


def test_splits_builder_and_options_as_given(run):
    write({"test.txt": "a b\n1 2\n", "b.txt": "a b\n3 4\n"})
    run("new", "toy", "fit=test.txt", "held=b.txt", "--builder", "csv", "-p", "sep= ")
    assert loaded() == {"fit": [{"a": 1, "b": 2}], "held": [{"a": 3, "b": 4}]}


@pytest.mark.parametrize(
    ("name", "content", "builder", "options", "first"),
    [
        ("a.csv", "x;y\n1,5;a\n2,5;b\n", "csv", {"sep": ";"}, {"x": 1.5, "y": "a"}),
        ("a.txt", "x\ty\nHello, you\t1\nBye\t2\n", "csv", {"sep": "\t"}, {"x": "Hello, you", "y": 1}),
        ("a.data", "5.1,b\n4.9,a\n4.7,b\n4.6,a\n", "csv", {"header": False}, {"column_1": 5.1, "column_2": 1}),
        (
            "a.csv",
            "fine,pos\ndull,neg\ngood,pos\npoor,neg\n",
            "csv",
            {"header": False},
            {"column_1": "fine", "column_2": 1},
        ),
        ("a.csv", "land,2019,2020\nNO,1,2\nSE,3,4\n", "csv", None, {"land": "NO", "2019": 1, "2020": 2}),
        ("a.csv", "word,kind\nword,noun\ngo,verb\nred,colour\n", "csv", None, {"word": "word", "kind": "noun"}),
        ("a.tsv", "x\nx\nx\ny\ny\n", "csv", {"sep": "\t", "header": False}, {"column_1": 0}),
        ("a.txt", "x\ty\r\né\t1\r\n".encode("utf-16"), "csv", {"sep": "\t"}, {"x": "é", "y": 1}),
        ("a.txt", "One\0\nTwo\n", "text", None, {"text": "One\0"}),
        ("a.txt", "Well, well.\nYes, sir.\n", "text", None, {"text": "Well, well."}),
        ("a", '{"x": [1], "y": {"z": null}}\n{"x": []}\n', "json", None, {"x": [1], "y": {"z": None}}),
        ("a.json", '{"v": 1, "data": [{"x": 1}, {"x": 2}]}', "json", {"field": "data"}, {"x": 1}),
        (
            "dump.xml",
            "<mediawiki><siteinfo><base>https://example.org/wiki/Main</base></siteinfo><page><title>A</title><ns>0</ns>"
            "<id>1</id><revision><text>[[B]]</text></revision></page></mediawiki>",
            "mediawiki",
            None,
            {"id": "1", "url": "https://example.org/wiki/A", "title": "A", "text": "B"},
        ),
        (
            "a.txt",
            "Ann B\nran O\n\nBob B\nsat O\ndown O\n",
            "conll",
            {"column_names": ["tokens", "tags"]},
            {"tokens": ["Ann", "ran"], "tags": [0, 1]},
        ),
    ],
)
def test_builders_and_options_from_the_data(run, name, content, builder, options, first):
    run("new", "toy", *write({name: content}))
    assert (body()["builder"], body().get("options"), loaded()["train"][0]) == (builder, options, first)


def test_labels_only_where_evident(run):
    rows = [
        {"label": at % 2, "class": at % 2 + 1, "topic": f"t{at}", "city": "ab"[at % 2], "tags": ["x", "y"]}
        for at in range(8)
    ]
    run("new", "toy", *write({"a.jsonl": json_lines(*rows)}))
    assert load_dataset("toy.yaml", split="train").features == {
        "label": ClassLabel(names=["0", "1"]),
        "class": Value("int64"),
        "topic": Value("string"),
        "city": Value("string"),
        "tags": List(ClassLabel(names=["x", "y"])),
    }
    assert [row["label"] for row in loaded()["train"]] == [row["label"] for row in rows]


def test_spellings_of_one_label_do_not_become_classes(run):
    run("new", "toy", *write({"a.csv": REVIEWS + "nice,POS\nbad,neg\n"}))
    assert body()["features"]["label"] == "string"


def test_translations(run):
    sides = {
        f"c/{split}.de-{other}.{code}": f"{split} {code}\n"
        for split in ("train", "test")
        for other in ("en", "fr")
        for code in ("de", other)
    }
    write({"c.tgz": tar_gz(sides)})
    assert "--member" in run("new", "toy", "c.tgz", code=1)
    run("new", "toy", "c.tgz", "--member", "*de-en*")
    assert loaded()["test"] == [{"translation": {"de": "test de", "en": "test en"}}]
    assert load_dataset("toy.yaml", split="train").features == {"translation": Translation(["de", "en"])}


@pytest.mark.parametrize(
    ("arguments", "row"),
    [
        (["a.de", "a.en", "-p", 'languages=["en", "de"]'], {"translation": {"en": "a.en", "de": "a.de"}}),
        (["a.en", "a.de", "-p", 'columns=["source", "target"]'], {"source": "a.en", "target": "a.de"}),
        (["z.txt", "b", "--builder", "parallel_text", "-p", 'columns=["x", "y"]'], {"x": "z.txt", "y": "b"}),
        (["a.tgt", "a.src"], {"translation": {"src": "a.src", "tgt": "a.tgt"}}),
    ],
)
def test_sides_are_never_swapped(run, arguments, row):
    write({name: name for name in arguments[:2]})
    run("new", "toy", *arguments)
    assert loaded() == {"train": [row]}


def test_a_folder_s_name_does_not_merge_splits(run, mirror):
    run("new", "toy", next(mirror.rglob("*_test_sets.tgz")), "--member", "*.ne-en.*")
    ours, theirs = loaded(), load_dataset("flores", "en-ne")
    assert ours == {"validation": list(theirs["dev"]), "test": list(theirs["test"])}


def test_real_idx_files(run, mirror):
    run("new", "toy", next(mirror.rglob("t10k-images*")).parent)
    ours, theirs = (load_dataset(name, split="test") for name in ("toy.yaml", "oracle_mnist"))
    assert (ours["label"], ours.features["label"].num_classes) == (theirs["label"], 10)


@pytest.mark.parametrize("packed", [False, True])
def test_pictures_in_folders(run, packed):
    files = {
        f"p/{split}/{kind}/{at}.png": png(at) for split in ("train", "test") for kind in ("cat", "dog") for at in (1, 2)
    }
    write({"p.zip": zipped(files)} if packed else files)
    run("new", "toy", "p.zip" if packed else "p")
    assert [(row["image"].getpixel((0, 0)), row["label"]) for row in loaded()["test"]] == [
        (1, 0),
        (2, 0),
        (1, 1),
        (2, 1),
    ]
    assert len(Path("toy.yaml").read_text().splitlines()) < 20


def test_types_are_kept(run):
    table = pa.table({"at": pa.array([1], pa.timestamp("ms", "UTC")), "v": pa.array([[1, 2]], pa.list_(pa.int8(), 2))})
    pq.write_table(table, "a.parquet")
    run("new", "toy", "a.parquet")
    assert load_dataset("toy.yaml", split="train").data.equals(table)


def test_text_from_the_data_stays_text(run):
    words = ["no", "007", "1.10", "null", "~", "a: b", "#c", "*d", "&e", "!f", "${g}", "$${h}", "[i", "j,k", "l\nm: n"]
    words += [
        "'",
        '"',
        " o ",
        "\x85",
        "\u2028",
        "\x1b",
        "ü字",
        "- p",
        "<<",
        "=",
        "q " * 90,
        "2021-01-01",
        "%r",
        "struct",
    ]
    rows = [{"label": word} | dict.fromkeys(words, "x") for word in words * 2]
    run("new", "007", *write({"${a} #[1]: b.jsonl": "".join(json.dumps(row) + "\n" for row in rows)}))
    dataset = load_dataset("007.yaml", split="train")
    assert dataset.column_names == ["label", *words]
    assert dataset.features["label"].int2str(dataset["label"]) == words * 2
    assert body("007.yaml")["name"] == "007"


@pytest.mark.parametrize("taken", ["toy.yaml", "toy.yml", "toy.lock.json"])
def test_nothing_is_overwritten(run, taken):
    write({"a.csv": REVIEWS, taken: "mine", "spec.schema.json": "mine"})
    assert f"{taken} exists already" in run("new", "toy", "a.csv", code=1)
    run("new", "other", "a.csv")
    assert Path(taken).read_text() == Path("spec.schema.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("../toy a.csv", "cannot name a dataset"),
        ("toy b.csv", "does not exist"),
        ("toy a.csv --member *", "no archive"),
        ("toy a.csv -p sepp=;", "Did you mean 'sep'"),
        ("toy broken.jsonl", "line 2"),
        ("toy page", "is a web page"),
        ("toy blob", "--builder"),
        ("toy empty.csv", "no rows"),
        ("toy http://me:secret@127.0.0.1/a.csv", "~/.netrc"),
    ],
)
def test_a_failure_leaves_nothing_behind(run, arguments, message):
    files = {
        "a.csv": REVIEWS,
        "broken.jsonl": '{"a": 1}\n{"a"\n',
        "page": "<html>",
        "blob": "\1\0",
        "empty.csv": "a,b\n",
    }
    write(files)
    output = run("new", *arguments.split(), code=1)
    assert message in output
    assert "secret" not in output
    assert sorted(os.listdir()) == sorted(files)


def test_a_real_dataset(run, mirror):
    run("new", "toy", *load_dataset("banking77", split="train").info.download_checksums)
    ours, theirs = (load_dataset(name, split="test") for name in ("toy.yaml", "banking77"))
    assert ours.features["category"].int2str(ours["category"]) == theirs.features["label"].int2str(theirs["label"])
