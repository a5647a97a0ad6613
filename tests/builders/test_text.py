import gzip
import io
import random
import tarfile
from functools import partial

import pytest

from loadstone import Features, Translation, Value, load_dataset
from loadstone.builders import text_units
from loadstone.builders.common import blocks
from loadstone.builders.text import TextBuilder
from loadstone.errors import DataError, UsageError
from loadstone.fetch.file import File


@pytest.fixture
def load(tmp_path):
    def load(builder, *contents, **options):
        paths = [tmp_path / f"{number}.txt" for number in range(len(contents))]
        for path, data in zip(paths, contents, strict=True):
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        return load_dataset(builder, data_files=paths, split="train", **options)

    return load


@pytest.fixture
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(text_units, "line_blocks", partial(blocks.line_blocks, size=5))


def test_any_text_is_cut_as_python_cuts_it(tiny_blocks):
    def read(**options):
        chunks = TextBuilder(options).read([File("a", "a", lambda: io.BytesIO(data))])
        return [value for chunk in chunks for value in chunk.table["text"].to_pylist()]

    chance = random.Random(0)
    for _ in range(150):
        pieces = chance.choices(
            ["a", " ", "é", "🙂", "\u2028", "\x0c", "\n", "\n", "\r", "\r\n"], k=chance.randrange(25)
        )
        data = "".join(pieces).encode()
        lines = list(io.TextIOWrapper(io.BytesIO(data), "utf-8"))
        assert read(keep_linebreaks=True) == lines
        assert read() == [line.removesuffix("\n") for line in lines]
        assert read(sample_by="paragraph") == list(filter(None, "".join(lines).split("\n\n")))
        assert read(sample_by="document") == ["".join(lines)]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("café\n\n NA".encode("utf-8-sig"), {}),
        ("café\r\n\r\n NA\r\n".encode("utf-16"), {}),
        ("café\r\r NA\r".encode("cp1252"), {"encoding": "cp1252"}),
        (gzip.compress("café\n\n NA\n".encode()), {}),
    ],
)
def test_files_as_people_save_them(load, data, options):
    assert list(load("text", data, **options)["text"]) == ["café", "", " NA"]


def test_rows_never_span_files(load):
    assert list(load("text", "a", "", "b\n")["text"]) == ["a", "b"]
    assert list(load("text", "a", "", "b\n", sample_by="document")["text"]) == ["a", "", "b\n"]


def test_an_empty_file_has_the_column(load):
    dataset = load("text", "")
    assert (len(dataset), dataset.features) == (0, {"text": Value("string")})


def test_one_declared_column_names_and_types_the_lines(load, tiny_blocks):
    features = Features({"count": Value("int32")})
    assert list(load("text", "1\n22\n", features=features)) == [{"count": 1}, {"count": 22}]
    with pytest.raises(DataError, match=r"0\.txt, line 5.*several"):
        load("text", "1\n2\n3\n4\nseveral\n", features=features)


def test_bad_bytes_and_options_are_explained(load):
    with pytest.raises(DataError, match=r"0\.txt, line 2.*encoding="):
        load("text", b"a\ncaf\xe9\n")
    with pytest.raises(UsageError, match="paragraph"):
        load("text", "a", sample_by="paragraphs")


def test_sides_become_translations(load, tiny_blocks):
    english, german = ["one\rline\u2028here", "", " two "], ["eins", "x" * 30, "zwei"]
    dataset = load("parallel_text", "\r\n".join(english) + "\r\n", "\n".join(german), languages=["en", "de"])
    assert dataset.features == {"translation": Translation(["en", "de"])}
    assert list(dataset["translation"]) == [{"en": en, "de": de} for en, de in zip(english, german, strict=True)]


@pytest.mark.parametrize("side", ["a\rb\r", "a\r\nb", "a\nb\n\n  \n", "\ufeffa\nb\n".encode("utf-16-le")])
def test_a_side_as_people_save_it(load, tiny_blocks, side):
    assert list(load("parallel_text", side, "1\n2\n", columns=["x", "y"])) == [
        {"x": "a", "y": "1"},
        {"x": "b", "y": "2"},
    ]


def test_sides_become_columns_and_repeat_in_order(load):
    dataset = load("parallel_text", " a\u00a0\n", "0\n", "b", "1", columns=["text", "label"], strip=True)
    assert list(dataset) == [{"text": "a", "label": "0"}, {"text": "b", "label": "1"}]
    with pytest.raises(DataError, match=r"line 2 of .*1\.txt"):
        load("parallel_text", "a\nb", "0\nx", columns=["text", "n"], features=Features(text="string", n="int8"))


@pytest.mark.parametrize(
    ("contents", "options", "error", "message"),
    [
        (["a\n" * 9, "b\n" * 30], {"columns": ["a", "b"]}, DataError, r"0\.txt has 9 lines but .*1\.txt has 30"),
        (["a", ""], {"columns": ["a", "b"]}, DataError, "has 0 lines"),
        (["a\n\nb\n", "a\nb\n"], {"columns": ["a", "b"]}, DataError, "has 3 lines"),
        (["a", "b", "c"], {"columns": ["a", "b"]}, UsageError, "a file for each"),
        (["a", "b"], {}, UsageError, "either languages or columns"),
    ],
)
def test_sides_that_do_not_fit(load, tiny_blocks, contents, options, error, message):
    with pytest.raises(error, match=message):
        load("parallel_text", *contents, **options)


def test_sides_in_one_tar(tmp_path):
    with tarfile.open(tmp_path / "corpus.tar.gz", "w:gz") as archive:
        for language in ("en", "de"):
            (tmp_path / language).write_text("".join(f"{language} {number}\n" for number in range(50_000)))
            archive.add(tmp_path / language, f"corpus.{language}")
    (tmp_path / "corpus.yaml").write_text(
        "name: corpus\nversion: 1.0.0\nlicense: MIT\nbuilder: parallel_text\noptions: {languages: [de, en]}\n"
        "files:\n  train: {url: corpus.tar.gz, member: [corpus.de, corpus.en]}\n"
    )
    dataset = load_dataset(str(tmp_path / "corpus.yaml"), split="train")
    assert list(dataset["translation"]) == [{"de": f"de {number}", "en": f"en {number}"} for number in range(50_000)]
