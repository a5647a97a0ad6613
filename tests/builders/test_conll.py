import json
import random

import pytest

import loadstone
from loadstone import ClassLabel, List, Value
from loadstone.builders import runs
from loadstone.builders.common import blocks
from loadstone.errors import DataError, LimitError

TWO = "Ann\tB-PER\n#\tO\n\nNew York\tB-LOC\n"
TWO_ROWS = [{"tokens": ["Ann", "#"], "tags": ["B-PER", "O"]}, {"tokens": ["New York"], "tags": ["B-LOC"]}]
TREE = """\
# newdoc
# text_en = to the 1 = 1
# sent_id = s1
# text = zum 1 = 1
1-2\tzum\t_\t_\t_\t_\t_\t_\t_\t_
1\tzu\tzu\tADP\t_\t_\t2\tcase\t_\t_
2\t10 000\t_\tNUM\tN\tA=b|C=d\t0\troot\t0:root\tX=y
2.1\t_\t_\t_\t_\t_\t_\t_\t2:conj\t_

1\t#\t#\tSYM\t_\t_\t0\troot\t_\t_

"""


@pytest.fixture
def load(tmp_path):
    def load(text, builder="conll", **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.txt"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return list(loadstone.load_dataset(builder, data_files=str(path), split="train", **options))

    return load


@pytest.mark.parametrize(
    "saved",
    [
        TWO,
        TWO.rstrip(),
        "\ufeff" + TWO.replace("\n", "\r\n"),
        TWO.replace("\n", "\r"),
        TWO.encode("utf-16"),
        "\n\n" + TWO.replace("\n\n", "\n\t\n \n") + "\n\n",
        TWO.replace("\n", " \t\n"),
        "-DOCSTART- -X- -X- O\n\n" + TWO.replace("\n\n", "\n-DOCSTART-\n"),
    ],
)
def test_files_as_people_save_them(load, saved):
    assert load(saved) == TWO_ROWS


def test_names_follow_the_number_of_fields(load):
    assert load("a\nb\n") == [{"tokens": ["a", "b"]}]
    assert load(" a  N   x\n") == [{"tokens": ["a"], "tags_1": ["N"], "tags_2": ["x"]}]
    assert list(load("a N B-NP O\n")[0]) == ["tokens", "pos_tags", "chunk_tags", "ner_tags"]
    assert load("a|N\n", column_names=["word", "pos"], delimiter="|") == [{"word": ["a"], "pos": ["N"]}]


def test_declared_lists_name_the_fields_and_bad_labels_are_located(load):
    features = {"words": List(Value("string")), "ner": List(ClassLabel(names=["O", "B-PER", "B-LOC"]))}
    assert [row["ner"] for row in load(TWO, features=features)] == [[1, 0], [2]]
    with pytest.raises(DataError, match=r"line 4.*B-LCO"):
        load(TWO.replace("LOC", "LCO"), features=features)


def test_comments_and_document_marks_are_options(load):
    assert load("% a b c\n" + TWO.replace("#\t", "% mid\n#\t"), comment_prefix="%") == TWO_ROWS
    assert load("-DOCSTART- O\n", skip_docstart=False) == [{"tokens": ["-DOCSTART-"], "tags": ["O"]}]


def test_a_line_of_another_width_is_an_error(load):
    with pytest.raises(DataError, match=r"line 5: 'York' has 1 field, not the 2 .*default_tag="):
        load(TWO + "York\n")
    assert load(TWO + "York\n", default_tag="O")[1]["tags"] == ["B-LOC", "O"]
    with pytest.raises(DataError, match=r"line 1: .* has 2 fields, not the 1"):
        load(TWO, column_names=["tokens"], default_tag="O")


def test_a_sentence_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(runs, "MAX_RECORD_BYTES", 100)
    with pytest.raises(LimitError, match="no blank line"):
        load("a O\n" * 100)


def test_conllu_keeps_the_words(load):
    first, second = load(TREE, "conllu")
    assert first == {
        "idx": "s1",
        "text": "zum 1 = 1",
        "tokens": ["zu", "10 000"],
        "lemmas": ["zu", "_"],
        "upos": ["ADP", "NUM"],
        "xpos": [None, "N"],
        "feats": [None, "A=b|C=d"],
        "head": ["2", "0"],
        "deprel": ["case", "root"],
        "deps": [None, "0:root"],
        "misc": [None, "X=y"],
    }
    assert (second["idx"], second["text"], second["tokens"]) == (None, None, ["#"])


@pytest.mark.parametrize(
    "saved",
    [TREE.replace("\n", " \r\n"), TREE.replace("# text = ", "#\u00a0text\u00a0=\u00a0"), TREE.replace("d = ", "d=")],
)
def test_conllu_as_people_save_it(load, saved):
    assert load(saved, "conllu") == load(TREE, "conllu")


def test_conllu_keeps_all_lines_on_request(load):
    row = load(TREE, "conllu", all_lines=True)[0]
    assert (row["ids"], row["head"]) == (["1-2", "1", "2", "2.1"], [None, "2", "0", None])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("1\tzu\tzu", "1 zu zu", "line 6: .* has 8 fields, where CoNLL-U has 10"), ("2.1", "x", "line 8: .* no ID")],
)
def test_bad_conllu_is_located(load, old, new, message):
    with pytest.raises(DataError, match=message):
        load(TREE.replace(old, new), "conllu")


@pytest.mark.parametrize(("name", "text"), [("train.conll", TWO), ("train.conllu", TREE)])
def test_the_extension_tells_the_format(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert len(loadstone.load_dataset(tmp_path, split="train")["tokens"]) == 2


def test_real_files_keep_every_line(shared, mirror):
    entries = json.loads((shared / "sources" / "files.json").read_bytes())["files"]
    for entry in (entry for entry in entries if entry["format"] in ("conll", "conllu")):
        path, counts = str(mirror / entry["url"].removeprefix("https://")), entry["counts"]
        dataset = loadstone.load_dataset(entry["format"], data_files=path, split="train")
        assert sum(map(len, dataset["tokens"])) == counts.get("word_lines", counts.get("token_lines"))


def word(rng):
    return "".join(
        rng.choices(["a", "é", "語", "#", '"', "_", ":", "\u00a0", "\u2028", "\\", "0"], k=rng.randint(1, 4))
    )


@pytest.mark.parametrize("seed", range(12))
def test_random_sentences_survive_any_block_size(load, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "FIRST_BLOCK_BYTES", rng.choice([1, 7, 64]))
    end, gap = rng.choice(["\n", "\r\n"]), rng.choice(["\t", " ", "  "])
    sentences = [[(word(rng), f"T{word(rng)}") for _ in range(rng.randint(1, 30))] for _ in range(rng.randint(1, 40))]

    def text(lines_of):
        blank = ["", " ", "\t", end]
        return "".join(end.join([*lines_of(n, each), rng.choice(blank), ""]) for n, each in enumerate(sentences))

    def tree(number, sentence):
        lines = [f"{n + 1}\t{form}\t_\t{tag}" + "\t_" * 6 for n, (form, tag) in enumerate(sentence)]
        return [f"# sent_id = {number}"] * (number % 2) + ["1-2" + "\t_" * 9] * (number % 3 == 0) + lines

    expected = [([form for form, _ in each], [tag for _, tag in each]) for each in sentences]
    assert [(row["tokens"], row["tags"]) for row in load(text(lambda _, each: map(gap.join, each)))] == expected
    trees = load(text(tree), "conllu")
    assert [(row["tokens"], row["upos"]) for row in trees] == expected
    assert [row["idx"] for row in trees] == [str(n) if n % 2 else None for n in range(len(sentences))]


@pytest.mark.parametrize(("builder", "text"), [("conll", TWO), ("conllu", TREE)], ids=["conll", "conllu"])
def test_damaged_files_load_evenly_or_say_why(load, builder, text):
    rng = random.Random(0)
    for _ in range(80):
        data = bytearray(text.encode())
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 40])] = rng.choice(
                [b"", b"\t", b"\n", b"\n\n", b" ", b"#", b"\xff", b"\0"]
            )
        try:
            rows = load(bytes(data), builder)
        except DataError as error:
            rows, message = [], str(error)
            assert ".txt" in message
        for row in rows:
            assert len({len(value) for value in row.values() if isinstance(value, list)}) == 1


@pytest.mark.parametrize("all_lines", [False, True])
def test_sentences_without_a_blank_line_between_them_are_refused(tmp_path, all_lines):
    (path := tmp_path / "joined.conllu").write_text(TREE.replace("\n\n", "\n", 1))
    with pytest.raises(DataError, match=r"line 9: .* Put a blank line between sentences"):
        loadstone.load_dataset(str(path), all_lines=all_lines)
