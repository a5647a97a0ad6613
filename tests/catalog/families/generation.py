"""Corpora of running text, and tasks of writing it."""

import json
import lzma

from tests.catalog.contract import Layout, Real
from tests.support.files import gzipped, json_lines, zipped


def _shakespeare(entry):
    yield "lines", "train", entry["rows"], {"text": entry["first_row"]}
    for split, characters in {"train": 1003854, "validation": 55770, "test": 55770}.items():
        yield "default", split, 1, {"characters": characters}


def _wikitext(config, extension):
    parts = {"train": "train", "validation": "valid", "test": "test"}
    members = {f"{config[:-3]}/wiki.{part}.{extension}": f" \n = {part} = \n\n Text . \n" for part in parts.values()}
    rows = {
        split: [{"text": text} for text in ("", f" = {part} = \n", "", " Text . \n")] for split, part in parts.items()
    }
    return Layout("wikitext", config, {f"{config}.zip": zipped(members)}, rows)


def _papers(corpus):
    members, rows = {f"{corpus}-dataset/vocab": "the 1\n"}, {}
    for split, part in {"train": "train", "validation": "val", "test": "test"}.items():
        paper = {"article_id": "1", "article_text": [part, "b ."], "abstract_text": ["<S> c . </S>", "<S> d </S>"]}
        paper |= {"labels": None, "section_names": ["one", "two"], "sections": [[part], ["b ."]]}
        members[f"{corpus}-dataset/{part}.txt"] = json_lines(paper)
        rows[split] = [{"article": f"{part}\nb .", "abstract": " c . \n d ", "section_names": "one\ntwo"}]
    return Layout("scientific_papers", corpus, {f"{corpus}-dataset.zip": zipped(members)}, rows)


def _gem():
    def row(name, number, concepts, target, references, parent=None):
        ids = {"gem_id": f"common_gen-{name}", "gem_parent_id": f"common_gen-{parent or name}"}
        return ids | {"concept_set_id": number, "concepts": concepts, "target": target, "references": references}

    scenes = json_lines({"concept_set": "dog#run", "scene": ["A", "B"]}, {"concept_set": "cat", "scene": ["C"]})
    data = {"train": scenes, "dev": scenes, "test_noref": '{"concept_set": "a#b", }\n'}
    stored = {
        "concept_set_id": 9,
        "concepts": ["x"],
        "gem_id": "common_gen-train-5",
        "target": "T",
        "references": ["T"],
    }
    challenges = {
        "common_gen/train_common_gen_RandomSample500.json": json.dumps([stored]),
        "common_gen/validation_common_gen_RandomSample500.json": json.dumps({"common_gen": [stored]}),
        "common_gen/test_common_gen_ScrambleInputStructure500.json": json.dumps([{}, stored]),
    }
    files = {
        "commongen_data.zip": zipped({f"commongen.{part}.jsonl": text for part, text in data.items()}),
        "common_gen.zip": zipped(challenges),
    }
    dog = ["dog", "run"]
    rows = {
        "train": [
            row("train-0", 0, dog, "A", []),
            row("train-1", 0, dog, "B", []),
            row("train-2", 1, ["cat"], "C", []),
        ],
        "validation": [row("validation-0", 0, dog, "A", ["A", "B"]), row("validation-1", 1, ["cat"], "C", ["C"])],
        "test": [row("test-0", 0, ["a", "b"], "", [])],
    }
    for name in "challenge_train_sample-0", "challenge_validation_sample-0", "challenge_test_scramble-1":
        rows[name[:-2]] = [row(name, 9, ["x"], "T", ["T"], "train-5")]
    return Layout("gem", "common_gen", files, rows)


CHECKS = [
    Real("tiny_shakespeare", _shakespeare, lambda row: row | {"characters": len(row["text"])}),
    Layout(
        "cc100",
        "zh-Hans",
        {"zh-Hans.txt.xz": lzma.compress("一\n 二\n\n三\n".encode())},
        {"train": [{"id": str(number), "text": text} for number, text in enumerate(["一\n", " 二\n", "\n", "三\n"])]},
    ),
    _gem(),
    Layout(
        "oscar",
        "unshuffled_deduplicated_ca",
        {
            "ca_part_1.txt.gz": gzipped("\n Un \ndos \n \t\n\ntres"),
            "ca_part_2.txt.gz": gzipped("quatre\n\n"),
            "ca_part_3.txt.gz": gzipped("cinc\u00a0\n\u3000\nsis\n"),
        },
        {"train": [{"id": n, "text": text} for n, text in enumerate([" Un \ndos", "tres", "quatre", "cinc", "sis"])]},
    ),
    Layout("oscar", "af", {"af_dedup.txt.gz": gzipped("Een\n")}, {"train": [{"id": 0, "text": "Een"}]}),
    _papers("arxiv"),
    _papers("pubmed"),
    _wikitext("wikitext-2-raw-v1", "raw"),
    _wikitext("wikitext-103-v1", "tokens"),
]
