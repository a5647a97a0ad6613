"""GLUE and SuperGLUE."""

from tests.catalog.contract import Layout
from tests.support.files import json_lines, zipped

QUOTED = '"An open quote'


def _tsv(*lines):
    return "".join("\t".join(line) + "\n" for line in lines)


def _task(config, archive, texts, label, cell, value, splits=None):
    """`texts` has each text column's heading. The files' columns lie in different places, and one line is short."""
    first, *others = texts
    cells = [QUOTED, *[""] * len(others)]
    labelled = _tsv(["id", *texts.values(), label], ["0", *cells, cell], ["1"], ["2", *cells, cell, "surplus"])
    hidden = _tsv([*texts.values(), "index"], [*cells, "0"])
    row = {first: QUOTED} | dict.fromkeys(others, "")
    members, rows = {}, {}
    for split, name in (splits or {"train": "train", "validation": "dev", "test": "test"}).items():
        is_test = split.startswith("test")
        members[f"{archive.partition(':')[0]}/{name}.tsv"] = hidden if is_test else labelled
        rows[split] = [row | {"label": -1, "idx": 0}] if is_test else [row | {"label": value, "idx": n} for n in (0, 2)]
    return Layout("glue", config, {f"{archive.rpartition(':')[2]}.zip": zipped(members)}, rows)


def _mnli(config, splits):
    return _task(
        config, "MNLI", {"premise": "sentence1", "hypothesis": "sentence2"}, "gold_label", "neutral", 1, splits
    )


def _same(*names):
    return {name: name for name in names}


def _mrpc():
    header = ["\ufeffQuality", "#1 ID", "#2 ID", "#1 String", "#2 String"]
    files = {
        "mrpc_dev_ids.tsv": "3\t4\r\n",
        "msr_paraphrase_train.txt": _tsv(header, "112ab", "034cd", ["1", "4", "3", QUOTED, "f"]),
        "msr_paraphrase_test.txt": _tsv(header, "134gh"),
    }

    def row(first, second, label, idx):
        return {"sentence1": first, "sentence2": second, "label": label, "idx": idx}

    train = [row("a", "b", 1, 0), row(QUOTED, "f", 1, 2)]
    return Layout(
        "glue", "mrpc", files, {"train": train, "validation": [row("c", "d", 0, 1)], "test": [row("g", "h", 1, 0)]}
    )


def _super(config, folder, labelled, hidden, rows, hidden_rows):
    members = {"train": json_lines(labelled), "val": json_lines(labelled, labelled), "test": json_lines(hidden)}
    archive = zipped({f"{folder}/{name}.jsonl": content for name, content in members.items()})
    splits = {"train": rows, "validation": 2 * rows, "test": hidden_rows}
    return Layout("super_glue", config, {f"{folder}.zip": archive}, splits)


def _flat(config, folder, texts, label, value, stored=None, **more):
    row = {name: f"the {name}" for name in texts.split()} | {"idx": 4} | more
    line = (stored or row) | {"version": 1.1}
    return _super(config, folder, line | {"label": label}, line, [row | {"label": value}], [row | {"label": -1}])


def _diagnostic(config, folder, texts, idx):
    line = texts | {"idx": idx, "label": "not_entailment", "logic": "Negation", "pair_id": 551638}
    archive = zipped({f"{folder}/{folder}.jsonl": json_lines(line)})
    return Layout("super_glue", config, {f"{folder}.zip": archive}, {"test": [texts | {"idx": 7, "label": 1}]})


def _multirc():
    def line(*answers):
        return {"idx": 1, "passage": {"text": "P", "questions": [{"idx": 2, "question": "Q", "answers": answers}]}}

    def row(answer, idx, label):
        where = {"paragraph": 1, "question": 2, "answer": idx}
        return {"paragraph": "P", "question": "Q", "answer": answer, "idx": where, "label": label}

    labelled = line({"idx": 3, "text": "A", "label": 1}, {"idx": 4, "text": "B", "label": 0})
    hidden = line({"idx": 5, "text": "C"})
    return _super("multirc", "MultiRC", labelled, hidden, [row("A", 3, 1), row("B", 4, 0)], [row("C", 5, -1)])


def _record():
    entities = [{"start": 0, "end": 2}, {"start": 8, "end": 10}, {"start": 13, "end": 15}]
    hidden = {
        "idx": 1,
        "passage": {"text": "Zoë met Ann, Zoë", "entities": entities},
        "qas": [{"idx": 2, "query": "Q"}],
    }
    answers = [{"text": text, "start": 0, "end": 2} for text in ("Zoë", "Ann", "Zoë")]
    labelled = hidden | {"qas": [{"idx": 2, "query": "Q", "answers": answers}]}
    row = {"passage": "Zoë met Ann, Zoë", "query": "Q", "entities": ["Ann", "Zoë"], "idx": {"passage": 1, "query": 2}}
    return _super("record", "ReCoRD", labelled, hidden, [row | {"answers": ["Ann", "Zoë"]}], [row | {"answers": []}])


_TARGET = {"span1_index": 0, "span2_index": 3, "span1_text": "Ann", "span2_text": "she"}
_COLA = _tsv(["gj04", "1", "", QUOTED], ["gj04", "0", "*", "Him ran."])
_COLA_ROWS = [{"sentence": QUOTED, "label": 1, "idx": 0}, {"sentence": "Him ran.", "label": 0, "idx": 1}]

CHECKS = [
    Layout(
        "glue",
        "cola",
        {
            "CoLA.zip": zipped(
                {"CoLA/train.tsv": _COLA, "CoLA/dev.tsv": _COLA, "CoLA/test.tsv": "index\tsentence\n0\tHi\n"}
            )
        },
        {"train": _COLA_ROWS, "validation": _COLA_ROWS, "test": [{"sentence": "Hi", "label": -1, "idx": 0}]},
    ),
    _task("sst2", "SST-2", _same("sentence"), "label", "1", 1),
    _mrpc(),
    _task("qqp", "QQP:QQP-clean", _same("question1", "question2"), "is_duplicate", "1", 1),
    _task("stsb", "STS-B", _same("sentence1", "sentence2"), "score", "3.250", 3.25),
    _mnli(
        "mnli",
        {"train": "train", "validation_matched": "dev_matched", "validation_mismatched": "dev_mismatched"}
        | _same("test_matched", "test_mismatched"),
    ),
    _mnli("mnli_matched", {"validation": "dev_matched", "test": "test_matched"}),
    _mnli("mnli_mismatched", {"validation": "dev_mismatched", "test": "test_mismatched"}),
    _task("qnli", "QNLI:QNLIv2", _same("question", "sentence"), "label", "not_entailment", 1),
    _task("rte", "RTE", _same("sentence1", "sentence2"), "label", "entailment", 0),
    _task("wnli", "WNLI", _same("sentence1", "sentence2"), "label", "1", 1),
    Layout(
        "glue",
        "ax",
        {"AX.tsv": "index\tsentence1\tsentence2\n0\tA\tB\n"},
        {"test": [{"premise": "A", "hypothesis": "B", "label": -1, "idx": 0}]},
    ),
    _flat("boolq", "BoolQ", "question passage", True, 1),
    _flat("cb", "CB", "premise hypothesis", "contradiction", 1),
    _flat("copa", "COPA", "premise choice1 choice2 question", 1, 1),
    _multirc(),
    _record(),
    _flat("rte", "RTE", "premise hypothesis", "not_entailment", 1),
    _flat("wic", "WiC", "word sentence1 sentence2", False, 0, start1=0, start2=1, end1=2, end2=3),
    _flat("wsc", "WSC", "text", True, 1, {"text": "the text", "idx": 4, "target": _TARGET}, **_TARGET),
    _diagnostic("axb", "AX-b", {"sentence1": "A", "sentence2": "B"}, "7"),
    _diagnostic("axg", "AX-g", {"premise": "A", "hypothesis": "B"}, 7),
]
