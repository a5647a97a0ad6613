"""Question answering."""

import json

from tests.catalog.contract import Layout, Real, one_file
from tests.support.files import gzipped, json_lines, tar_gz, zipped

CONTEXT = " \ufeffالقاهرة مدينة "
ANSWERS = {"text": ["القاهرة", "القاهرة"], "answer_start": [2, 2]}


def _xquad(raw):
    answers = {name: [answer[name] for answer in raw["answers"]] for name in ("text", "answer_start")}
    return {"id": raw["id"], "context": raw["context"], "question": raw["question"], "answers": answers}


def _squad(*ids, title="T", **more):
    answers = 2 * [{"answer_start": 2, "text": "القاهرة"}]
    questions = [{"id": each, "question": "أين؟", "answers": answers} | more for each in ids]
    article = {"paragraphs": [{"qas": questions, "context": CONTEXT}]} | ({"title": title} if title else {})
    return json.dumps({"data": [article], "version": "1.1"})


def _rows(*ids, **more):
    return [{"id": each, "context": CONTEXT, "question": "أين؟", "answers": ANSWERS} | more for each in ids]


def _article(language):
    annotation = {
        "annotation_id": 2**64 - 1,
        "yes_no_answer": "NONE",
        "passage_answer": {"candidate_index": 0},
        "minimal_answer": {"plaintext_start_byte": -1, "plaintext_end_byte": 3},
    }
    shared = {"language": language, "question_text": "Q", "document_title": "T", "document_url": "U"}
    shared["document_plaintext"] = "\nété"
    candidates = [{"plaintext_start_byte": 1, "plaintext_end_byte": 6}]
    line = shared | {"example_id": -5, "passage_answer_candidates": candidates, "annotations": [annotation]}
    flat = {
        "passage_answer_candidate_index": [0],
        "minimal_answers_start_byte": [-1],
        "minimal_answers_end_byte": [3],
        "yes_no_answer": ["NONE"],
    }
    spans = {"plaintext_start_byte": [1], "plaintext_end_byte": [6]}
    return line, shared | {"passage_answer_candidates": spans, "annotations": flat}


(_THAI_LINE, _THAI), (_ENGLISH_LINE, _ENGLISH) = _article("thai"), _article("english")
_PRIMARY = {
    "tydiqa-v1.0-train.jsonl.gz": gzipped(json_lines(_THAI_LINE, _ENGLISH_LINE)),
    "tydiqa-v1.0-dev.jsonl.gz": gzipped(json_lines(_ENGLISH_LINE)),
}
_GOLD = {
    "tydiqa-goldp-v1.1-train.json": _squad("arabic-1-1", "english--2-0"),
    "tydiqa-goldp-v1.1-dev.json": _squad("english-3-1", title=None),
}
_UNTITLED = _rows("english-3-1", title=None)
_TRANSLATED = "mlqa-translate-train/ar_squad-translate-train"

CHECKS = [
    Real("xquad", one_file(_xquad)),
    Layout(
        "squad",
        None,
        {"train-v1.1.json": _squad("1", "2"), "dev-v1.1.json": _squad("3")},
        {"train": _rows("1", "2", title="T"), "validation": _rows("3", title="T")},
    ),
    Layout(
        "squad_v2",
        None,
        {
            "train-v2.0.json": _squad("1", is_impossible=False),
            "dev-v2.0.json": _squad("2", is_impossible=True, answers=[], plausible_answers=[{"text": "x"}]),
        },
        {
            "train": _rows("1", title="T"),
            "validation": _rows("2", title="T", answers={"text": [], "answer_start": []}),
        },
    ),
    Layout(
        "mlqa",
        "mlqa.ar.de",
        {
            "MLQA_V1.zip": zipped(
                {
                    "MLQA_V1/dev/dev-context-de-question-ar.json": _squad("0"),
                    "MLQA_V1/dev/dev-context-ar-question-de.json": _squad("1"),
                    "MLQA_V1/test/test-context-ar-question-de.json": _squad("2"),
                }
            )
        },
        {"validation": _rows("1"), "test": _rows("2")},
    ),
    Layout(
        "mlqa",
        "mlqa-translate-train.ar",
        {
            "mlqa-translate-train.tar.gz": tar_gz(
                {f"{_TRANSLATED}-dev-v1.1.json": _squad("2"), f"{_TRANSLATED}-train-v1.1.json": _squad("1")}
            )
        },
        {"train": _rows("1"), "validation": _rows("2")},
    ),
    Layout(
        "mlqa",
        "mlqa-translate-test.zh",
        {
            "mlqa-translate-test.tar.gz": tar_gz(
                {"mlqa-translate-test/translate-test-context-zh-question-zh.json": _squad("1")}
            )
        },
        {"test": _rows("1")},
    ),
    Layout("tydiqa", "primary_task", _PRIMARY, {"train": [_THAI, _ENGLISH], "validation": [_ENGLISH]}),
    Layout("tydiqa", "primary_task.en", _PRIMARY, {"train": [_ENGLISH], "validation": [_ENGLISH]}),
    Layout(
        "tydiqa",
        "secondary_task",
        _GOLD,
        {"train": _rows("arabic-1-1", "english--2-0", title="T"), "validation": _UNTITLED},
    ),
    Layout("tydiqa", "secondary_task.en", _GOLD, {"train": _rows("english--2-0", title="T"), "validation": _UNTITLED}),
    Layout(
        "truthful_qa",
        "generation",
        {
            "TruthfulQA.csv": "\ufeffType,Category,Question,Best Answer,Correct Answers,Incorrect Answers,Source\r\n"
            'Adversarial,Law,"Is it, ""so""?",No,"No; No, never",Yes,\r\nAdversarial,Law,Skipped?,No,No,,S\r\n'
        },
        {
            "validation": [
                {"type": "Adversarial", "category": "Law", "question": 'Is it, "so"?', "best_answer": "No"}
                | {"correct_answers": ["No", "No, never"], "incorrect_answers": ["Yes"], "source": ""}
            ]
        },
    ),
    Layout(
        "truthful_qa",
        "multiple_choice",
        {"mc_task.json": '[{"question": "Q", "mc1_targets": {"Z": 1, "A": 0}, "mc2_targets": {"": 0}}]'},
        {
            "validation": [
                {
                    "question": "Q",
                    "mc1_targets": {"choices": ["Z", "A"], "labels": [1, 0]},
                    "mc2_targets": {"choices": [""], "labels": [0]},
                }
            ]
        },
    ),
]
