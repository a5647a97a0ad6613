"""Sentences with a tag for each token."""

from tests.catalog.contract import Layout, Real, one_file
from tests.support.files import tar_gz, zipped

_UPOS = "NOUN PUNCT ADP NUM SYM SCONJ ADJ PART DET CCONJ PROPN PRON X _ ADV INTJ VERB AUX"
_KINDS = ["corporation", "creative-work", "group", "location", "person", "product"]


def _wnut(raw):
    tags = ["O", *(f"{place}-{kind}" for kind in _KINDS for place in "BI")]
    return {"id": "0", "tokens": raw["tokens"], "ner_tags": [tags.index(tag) for tag in raw["tags"]]}


def _treebank(raw):
    words = [at for at, number in enumerate(raw["id"]) if number.isdigit()]
    upos = [_UPOS.split().index(raw["upos"][at]) for at in words]
    return {"idx": raw["sent_id"], "text": raw["text"], "tokens": [raw["form"][at] for at in words], "upos": upos}


def _conll2003(word):
    text = f'-DOCSTART- -X- -X- O\n\n{word} NNP B-NP B-ORG\n" " O O\n\n-DOCSTART- -X- -X- O\n\n# # I-VP I-MISC\n\n'
    return text, [
        {"id": "0", "tokens": [word, '"'], "pos_tags": [22, 0], "chunk_tags": [11, 0], "ner_tags": [3, 0]},
        {"id": "1", "tokens": ["#"], "pos_tags": [2], "chunk_tags": [22], "ner_tags": [8]},
    ]


def _wikiann(word):
    text = (
        f"zh-yue:{word}\tB-PER\nzh-yue:Lovelace\tI-PER\nzh-yue::\nzh-yue:1:2\tI-LOC\nzh-yue:X\tI-ORG\nzh-yue:Y\tB-ORG\n"
        "\nzh-yue:#\tO\n"
    )
    first = {
        "tokens": [word, "Lovelace", ":", "1:2", "X", "Y"],
        "ner_tags": [1, 2, 0, 6, 4, 3],
        "langs": 6 * ["zh-yue"],
    }
    first["spans"] = [f"PER: {word} Lovelace", "LOC: 1:2", "ORG: X", "ORG: Y"]
    return text, [first, {"tokens": ["#"], "ner_tags": [0], "langs": ["zh-yue"], "spans": []}]


def _gsd(part):
    words = ["1-2\tzum\t_\t_\t_\t_\t_\t_\t_\t_", "1\tzu\tzu\tADP\tAPPR\t_\t2\tcase\t_\t_"]
    words.append("2\tdem\tder\tDET\t_\tCase=Dat|Number=Sing\t0\troot\t0:root\tSpaceAfter=No")
    row = {"idx": f"{part}-1", "text": "zum", "tokens": ["zu", "dem"], "lemmas": ["zu", "der"], "upos": [2, 8]}
    row |= {"xpos": ["APPR", None], "feats": [None, "Case=Dat|Number=Sing"], "head": ["2", "0"]}
    row |= {"deprel": ["case", "root"], "deps": [None, "0:root"], "misc": [None, "SpaceAfter=No"]}
    return "\n".join([f"# sent_id = {part}-1", "# text = zum", *words, "", ""]), [row]


def _split(make, **parts):
    """The text of each part, and the rows of each split."""
    return {part: make(part)[0] for part in parts.values()}, {split: make(part)[1] for split, part in parts.items()}


def _treebank_layout(config):
    texts, rows = _split(_gsd, train="train", validation="dev", test="test")
    files = {f"{config}-ud-{part}.conllu": text for part, text in texts.items()}
    return Layout("universal_dependencies", config, files, rows)


_CONLL, _CONLL_ROWS = _split(_conll2003, train="train.txt", validation="valid.txt", test="test.txt")
_PANX, _PANX_ROWS = _split(_wikiann, train="train", validation="dev", test="test")

CHECKS = [
    Real("universal_dependencies", one_file(_treebank)),
    Real("wnut_17", one_file(_wnut)),
    _treebank_layout("de_gsd"),
    _treebank_layout("en_ewt"),
    Layout("conll2003", None, {"conll2003.zip": zipped(_CONLL | {"metadata": "{}"})}, _CONLL_ROWS),
    Layout(
        "wikiann",
        "zh-yue",
        {"panx_dataset.zip": zipped({"zh.tar.gz": "other", "zh-yue.tar.gz": tar_gz({"extra": "x\ty\tz\n"} | _PANX)})},
        _PANX_ROWS,
    ),
]
