"""The metrics of text, tags and answers, against their reference libraries on all the rows at once."""

import jiwer
import numpy as np
import pytest
import sacrebleu
import seqeval.metrics
import seqeval.scheme
from rouge_score.rouge_scorer import RougeScorer
from torchmetrics.functional.text import squad as peer_squad

from loadstone.errors import DataError, UsageError
from loadstone.metrics import load_metric, rounds
from tests.support.metrics import TAGS, answered, assert_same, feed, sentences, tagged

PREDICTIONS, FIRSTS, SECONDS = (sentences(seed, 50, shortest=seed > 0) for seed in range(3))
# Every other row has two references.
REFERENCES = [[FIRSTS[row], SECONDS[row]] if row % 2 else FIRSTS[row] for row in range(50)]
STREAMS = [FIRSTS, [SECONDS[row] if row % 2 else None for row in range(50)]]


def ours(name, predictions, references, **options):
    return feed(load_metric(name), predictions, references).compute(**options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lowercase": True, "tokenize": "char"},
        {"smooth_method": "add-k", "smooth_value": 2, "use_effective_order": True},
    ],
)
def test_sacrebleu(options):
    expected = vars(sacrebleu.corpus_bleu(PREDICTIONS, STREAMS, **options))
    keys = ["score", "counts", "totals", "precisions", "bp", "sys_len", "ref_len"]
    assert ours("sacrebleu", PREDICTIONS, REFERENCES, **options) == {key: expected[key] for key in keys}


@pytest.mark.parametrize("tokenize", ["spm", "flores101", "flores200", "spBLEU-1K"])
def test_sacrebleu_refuses_tokenizers_that_download(tokenize):
    with pytest.raises(UsageError, match="needs no download"):
        ours("sacrebleu", PREDICTIONS, REFERENCES, tokenize=tokenize)


@pytest.mark.parametrize(
    "options", [{}, {"word_order": 2, "lowercase": True}, {"char_order": 3, "beta": 1, "whitespace": True}]
)
def test_chrf(options):
    expected = vars(sacrebleu.CHRF(**options).corpus_score(PREDICTIONS, STREAMS))
    keys = ["score", "char_order", "word_order", "beta"]
    assert ours("chrf", PREDICTIONS, REFERENCES, **options) == {key: expected[key] for key in keys}


@pytest.mark.parametrize("use_stemmer", [False, True])
def test_rouge(use_stemmer):
    kinds = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
    scorer = RougeScorer(kinds, use_stemmer)
    predictions = [text.replace(" on ", "\n") for text in PREDICTIONS]
    scores = [
        scorer.score(reference, text) if isinstance(reference, str) else scorer.score_multi(reference, text)
        for text, reference in zip(predictions, REFERENCES, strict=True)
    ]
    each = {kind: [score[kind].fmeasure for score in scores] for kind in kinds}
    assert ours("rouge", predictions, REFERENCES, use_stemmer=use_stemmer, use_aggregator=False) == each
    means = {kind: np.mean(values) for kind, values in each.items()}
    assert_same(ours("rouge", predictions, REFERENCES, use_stemmer=use_stemmer), means)


def test_rouge_does_not_score_other_scripts_as_zero():
    texts = ["кошка сидит на ковре"]
    with pytest.raises(DataError, match="Give a tokenizer"):
        ours("rouge", texts, texts)
    assert ours("rouge", texts, texts, tokenizer=str.split, rouge_types=["rouge3"]) == {"rouge3": 1.0}


@pytest.mark.parametrize("name", ["wer", "cer"])
def test_error_rates(monkeypatch, name):
    monkeypatch.setattr(rounds, "TALLY_AT", 1)
    references = sentences(5, 50, shortest=0)
    expected = getattr(jiwer, name)(references, PREDICTIONS)
    assert ours(name, PREDICTIONS, references) == expected
    with pytest.raises(UsageError, match="join the texts"):
        ours(name, PREDICTIONS, references, concatenate_texts=True)
    assert ours(name, ["a b", ""], ["", ""]) == getattr(jiwer, name)(["", ""], ["a b", ""])


@pytest.mark.parametrize(
    ("options", "matches"),
    [
        ({}, 1),
        ({"ignore_case": True}, 2),
        ({"ignore_punctuation": True}, 2),
        ({"ignore_numbers": True}, 2),
        ({"regexes_to_ignore": ["^an? "]}, 2),
        ({"regexes_to_ignore": ["OWL"], "ignore_case": True}, 1),
    ],
)
def test_exact_match(options, matches):
    result = ours(
        "exact_match", ["hen", "OWL", "jay!", "emu2", "an ibis"], ["hen", "owl", "jay", "emu", "ibis"], **options
    )
    assert result == {"exact_match": matches / 5}


@pytest.mark.parametrize(
    ("tags", "options"),
    [
        (TAGS, {}),
        (TAGS, {"scheme": "IOB2"}),
        (TAGS, {"mode": "strict"}),
        (TAGS, {"mode": "strict", "scheme": "IOB2"}),
        (["O", "PER-B", "PER-I", "LOC-B"], {"suffix": True}),
        (["O", "PER-I", "PER-E", "LOC-E"], {"suffix": True, "mode": "strict", "scheme": "IOE2"}),
        (["O", "B-X", "L-X", "U-X", "U-Y"], {"mode": "strict", "scheme": "BILOU"}),
    ],
)
def test_seqeval(tags, options):
    predictions, references = tagged(0, 50, tags)
    result = ours("seqeval", predictions, references, **options)
    # Without a scheme, seqeval's report detects one, while its single scores quietly stop being strict.
    options = options | {"scheme": getattr(seqeval.scheme, options.get("scheme", "IOB2"))}
    for name in ("precision", "recall", "f1"):
        score = getattr(seqeval.metrics, f"{name}_score")
        assert result.pop(f"overall_{name}") == score(references, predictions, **options)
    assert result.pop("overall_accuracy") == seqeval.metrics.accuracy_score(references, predictions)
    report = seqeval.metrics.classification_report(references, predictions, output_dict=True, **options)
    assert result == {
        entity: {
            "precision": line["precision"],
            "recall": line["recall"],
            "f1": line["f1-score"],
            "number": line["support"],
        }
        for entity, line in report.items()
        if not entity.endswith(" avg")
    }


@pytest.mark.parametrize(
    ("predictions", "references", "options", "message"),
    [
        ([["O"]], [["O", "O"]], {}, "Row 0 has 1 predicted tags but 2"),
        ([["NOUN"]], [["NOUN"]], {}, "'NOUN' do not start"),
        ([["PER-B"]], [["PER-B"]], {}, "Check suffix"),
        ([["U-PER"]], [["U-PER"]], {}, "need mode='strict'"),
        ([["S-PER"]], [["S-PER"]], {"scheme": "IOB2"}, "'S-PER' do not start"),
        ([["O"]], [["O"]], {"scheme": "iob2"}, "Did you mean 'IOB2'"),
        ([["O"]], [["O"]], {"mode": "Strict"}, "mode must be"),
        ([[]], [[]], {}, "no tags"),
        ([[1]], [[1]], {}, "must hold strings"),
        (["O"], ["O"], {}, "Each row of predictions must be a list"),
    ],
)
def test_seqeval_refuses_what_it_would_misread(predictions, references, options, message):
    with pytest.raises((DataError, UsageError), match=message):
        ours("seqeval", predictions, references, **options)


def peer_scores(text, answers):
    """One question's exact match and F1, by torchmetrics."""
    result = peer_squad({"id": "q", "prediction_text": text}, {"id": "q", "answers": {"text": answers}})
    return np.array([result["exact_match"], result["f1"]])


def has_words(text):
    return not peer_scores(text, [""])[0]


@pytest.mark.parametrize("threshold", [1.0, 0.4])
def test_squad_v2(threshold):
    predictions, references = answered(120, unanswerable=True)
    doubts = np.random.default_rng(0).random(120)
    answers = [row["answers"]["text"] for row in references]
    for prediction, texts, doubt in zip(predictions, answers, doubts, strict=True):
        prediction["no_answer_probability"] = doubt
        if doubt < 0.3:
            prediction["prediction_text"] = " ".join(texts[:1]).upper()
    texts = [row["prediction_text"] for row in predictions]
    scores = np.array([peer_scores(t, list(filter(has_words, a)) or [""]) for t, a in zip(texts, answers, strict=True)])
    answerable = np.array(list(map(bool, answers)))
    abstaining = 100.0 * ~answerable[:, None]

    expected = {}
    for prefix, rows in {"": slice(None), "HasAns_": answerable, "NoAns_": ~answerable}.items():
        chosen = np.where(doubts[:, None] > threshold, abstaining, scores)[rows]
        expected |= dict(zip([f"{prefix}exact", f"{prefix}f1"], chosen.mean(axis=0), strict=True))
        expected[f"{prefix}total"] = len(chosen)
    # In SQuAD's search for a threshold, any text at all is wrong for a question without an answer.
    scores[~answerable] = [[0.0 if text else 100.0] for text in np.array(texts)[~answerable]]
    limits = [0.0, *sorted(doubts)]
    tried = np.array([np.where(doubts[:, None] > limit, abstaining, scores).mean(axis=0) for limit in limits])
    for name, results in zip(["exact", "f1"], tried.T, strict=True):
        expected |= {f"best_{name}": results.max(), f"best_{name}_thresh": limits[results.argmax()]}
    assert ours("squad_v2", predictions[::-1], references, no_answer_threshold=threshold) == pytest.approx(expected)


def test_squad_v2_reports_only_a_best_score_that_a_threshold_gives():
    predictions = [{"id": key, "prediction_text": "x", "no_answer_probability": 0.0} for key in "ab"]
    references = [{"id": "a", "answers": {"text": ["x"]}}, {"id": "b", "answers": {"text": []}}]
    assert ours("squad_v2", predictions, references)["best_exact"] == 50


def test_squad():
    predictions, references = answered(100, unanswerable=False)
    # The two versions differ where an answer is only articles and punctuation.
    rows = [row for row in zip(predictions, references, strict=True) if has_words(row[0]["prediction_text"])]
    predictions, references = map(list, zip(*rows, strict=True))
    expected = {name: float(score) for name, score in peer_squad(predictions, references).items()}
    assert ours("squad", predictions, references) == pytest.approx(expected)
    result = ours("squad", [{"id": 1, "prediction_text": "the"}], [{"id": "1", "answers": [{"text": "a"}]}])
    assert result == {"exact_match": 100, "f1": 0}


@pytest.mark.parametrize(
    ("references", "message"),
    [
        ([("a", ["x"]), ("b", ["x"])], "lack either a prediction or a reference: 'b'"),
        ([("a", ["x"]), ("a", ["y"])], "different answers"),
        ([("a", []), ("a", [])], "Use squad_v2"),
        ([("a", "x"), ("a", "x")], "must be a list"),
    ],
)
def test_squad_refuses_references_that_do_not_fit(references, message):
    references = [{"id": key, "answers": {"text": texts}} for key, texts in references]
    with pytest.raises(DataError, match=message):
        ours("squad", [{"id": "a", "prediction_text": "x"}] * 2, references)
