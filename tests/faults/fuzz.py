"""Fuzz the parsers that Loadstone has of its own, for crashes, runaway time and, where a model can tell, wrong rows.

Most inputs are small mutations of valid ones. Some are "pumped": a short piece is repeated until the input is so long
that a parser that takes quadratic time runs out of it.
"""

import copy
import json
import os
import re
import signal
import time
from functools import cache
from pathlib import Path

import yaml

import loadstone
from loadstone.builders.mediawiki.links import Links
from loadstone.builders.mediawiki.wikitext import plain_text
from loadstone.registry.find import BUILT_IN
from loadstone.splits import parse_split
from tests.faults.harness import WRONG, Verdict, from_child, judge

PUMPED_CHARACTERS = 200_000
LIMIT_SECONDS = 10
"""Of processor time, which a busy machine does not stretch."""


def mutated(random, text, tokens, pumps=0.03):
    for _ in range(random.choice([1, 1, 2, 3, 8])):
        start = random.randint(0, len(text))
        stop = start + random.choice([0, 0, 1, 3, 20])
        copied = text[(at := random.randint(0, len(text))) : at + random.randint(1, 40)]
        text = text[:start] + random.choice(["", copied, *random.choices(tokens, k=4)]) + text[stop:]
    if random.random() < pumps:
        piece, at = "".join(random.choices(tokens, k=random.randint(1, 3))), random.randint(0, len(text))
        text = text[:at] + piece * (PUMPED_CHARACTERS // len(piece)) + text[at:]
    return text


SPEC_TOKENS = [
    *":-[]{},&*!|>#'\"?%@\\/.\n\t 0a\0\ufeff\x85é²",
    *[
        "  ",
        "\n  ",
        ": ",
        "${",
        "${p}",
        "$${",
        "{1..9}",
        "{0..99999}",
        "!/",
        "**/",
        "://",
        "---\n",
        "null",
        "<<: ",
        "(a+)",
    ],
]
SPEC_VALUES = [
    *["", "0", "-1", "9" * 5000, "1e999", "true", "null", "string", "all", "train", "train[:1%]", "latest", "²", "\0"],
    *[
        "${x}",
        "${config}",
        "(",
        "(?P<a>",
        "a{99999999999}",
        "http://[",
        "http://127.0.0.1:x/",
        "timestamp[x]",
        "\ud800",
    ],
    *[[], {}, [[]], [{}], ["a", "a"], [["a", "a"]], {"a": {}}, {"list": {}}, {"label": []}, {"url": []}, {"": ""}],
    *[{"array": "int8", "shape": ["0"]}, {"list": "int8", "length": "9" * 20}, {"audio": "0"}, {"struct": {}}],
]


@cache
def _specs():
    texts = [path.read_text("utf-8") for path in sorted(Path(BUILT_IN).glob("*.yaml"))]
    texts = [re.sub(r"builder: \S+\.py", "builder: json", text) for text in texts]
    return [(text, yaml.load(text, yaml.CBaseLoader)) for text in texts]


def _places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        if isinstance(key, str) or key < 3:
            yield node, key
            yield from _places(node[key])


def _spec(random, world):
    """Half are changed as text. The rest stay YAML, and so reach the checks behind the syntax."""
    text, tree = random.choice(_specs())
    if random.random() < 0.4:
        text = mutated(random, text, SPEC_TOKENS)
    else:
        tree = copy.deepcopy(tree)
        for _ in range(random.choice([1, 1, 2])):
            holder, key = random.choice(list(_places(tree)))
            donor, its_key = random.choice(list(_places(random.choice(_specs())[1])))
            match random.randrange(5):
                case 0:
                    del holder[key]
                case 1 if isinstance(holder, dict):
                    holder[str(its_key)] = copy.deepcopy(donor[its_key])
                case 2 | 3 if isinstance(holder[key], str):
                    holder[key] = mutated(random, holder[key], SPEC_TOKENS, pumps=0.1)
                case _:
                    holder[key] = copy.deepcopy(random.choice([*SPEC_VALUES, *[donor[its_key]] * 9]))
        text = json.dumps(tree)

    def resolve():
        (path := world.home / "fuzzed.yaml").write_text(text, "utf-8")
        names = loadstone.get_dataset_config_names(path)
        return loadstone.load_dataset_builder(path, names[0]).info.config_name is not None

    return text, resolve, [True]


SPLIT_TOKENS = [*"[]:%+-_ ()019.\n٣²", "train", "all", "100", "(closest)", "(pct1_dropremainder)", "9" * 40]


def _split(random, world):
    """A valid expression has the rows of Python's own slices, and any that parses means the same when written out."""
    rows, count = [], random.randint(0, 300)
    terms = []
    for _ in range(random.randint(1, 3)):
        unit = random.choice(["", "%"])
        bounds = [random.choice([None, random.randint(-100, 100)]) for _ in range(2)]
        terms.append("train[{}:{}]".format(*("" if bound is None else f"{bound}{unit}" for bound in bounds)))
        rows += range(count)[slice(*(round(at * count / 100) if at and unit else at for at in bounds))]
    if random.random() < 0.2:
        return (text := "+".join(terms)), lambda: [at for term in parse_split(text) for at in term.rows(count)], [rows]
    text = mutated(random, "+".join(terms), SPLIT_TOKENS)

    def round_trip():
        again = parse_split("+".join(map(str, parsed := parse_split(text))))
        return [(term.name, term.rows(count)) for term in parsed] == [(term.name, term.rows(count)) for term in again]

    return text, round_trip, [True]


CONLL = '-DOCSTART-\tO\n\nAda\tB-PER\nleft\tO\n\n#tbt\tO\n"\tO\n\n北\tB-LOC\n'
CONLLU = "# sent_id = 1\n# text = zum\n1-2\tzum" + "\t_" * 8 + "\n1\tzu" + "\tx" * 8 + "\n2\tdem" + "\t_" * 8 + "\n\n"
CONLL_TOKENS = [*'\n\n\t\t #_-.1é"\r\0\x0b\x85\xa0\u2028', "\r\n", "\n\n", "-DOCSTART-", "a\tO\n", "# text =", "3.1"]


def _sentences(text):
    """The fields of each line of each sentence."""
    sentences = [[]]
    for line in re.split(r"\r\n|\r|\n", text):
        if not line.strip() or line.startswith("-DOCSTART-"):
            sentences.append([])
        else:
            sentences[-1].append(line.rstrip(" \t\x0b").split("\t"))
    return list(filter(None, sentences))


def _loaded(world, builder, text, column=None, **options):
    (path := world.home / "fuzzed.txt").write_bytes(text.encode())
    dataset = loadstone.load_dataset(builder, data_files=str(path), split="train", **options)
    return list(dataset[column] if column else dataset)


def _conll(random, world):
    text, fill = mutated(random, CONLL, CONLL_TOKENS), random.random() < 0.5
    if random.random() < 0.3:  # What is left to be detected has no model.
        return text, lambda: _loaded(world, "conll", text) is not None, [True]
    sentences = [[[*line, "O"][:2] if fill and len(line) == 1 else line for line in each] for each in _sentences(text)]
    is_valid = all(len(line) == 2 for sentence in sentences for line in sentence)
    rows = is_valid and [dict(zip("ab", map(list, zip(*each, strict=True)), strict=True)) for each in sentences]
    options = {"column_names": ["a", "b"], "delimiter": "\t", "encoding": "utf-8"} | (
        {"default_tag": "O"} if fill else {}
    )
    return text, lambda: _loaded(world, "conll", text, **options), [rows] * is_valid


def _conllu(random, world):
    text = mutated(random, CONLLU * 2, CONLL_TOKENS)
    words = [[line[1:2] for line in each if line[0].isdecimal()] for each in _sentences(text)]
    rows = [[word for found in each for word in found] for each in words if each]
    return text, lambda: _loaded(world, "conllu", text, "tokens", encoding="utf-8"), [rows]


WIKITEXT = """{{Infobox|a={{b|[[c]]}}}}
'''Iron''' ({{IPA|x}}; ''Fe'') is a [[metal|''metal'']].<ref name=a>[http://a.example b]</ref>
== Uses ==
* 10<sup>3</sup>&nbsp;t <!-- no --> -{zh-hans:a;zh-hant:b}- <nowiki>[[x]]</nowiki> __TOC__
{| class=x
! a || b
|}
[[File:a.png|thumb|A [[b]]]][[Category:Metals]][[de:Eisen]]<pre> a</pre>
"""
WIKI_TOKENS = [
    *"[]{}|<>&;:=*#!-_'(), \n\ta/.",
    *[
        "[[",
        "]]",
        "{{",
        "}}",
        "{|",
        "|}",
        "\n{|",
        "\n|",
        "''",
        "'''",
        "<!--",
        "-->",
        "-{",
        "}-",
        "__",
        "[//",
        "[http://",
    ],
    *[
        "<ref>",
        "</ref>",
        "<ref ",
        "<nowiki>",
        "</nowiki>",
        "<pre>",
        "<table>",
        "<br>",
        "<b>",
        "<sup>",
        "</sup>",
        "{{a}}",
    ],
    *["&#", "&#0;", "&#1;", "&#xD800;", "&#9999999;", "&amp;", "[[Category:", "[[File:", "ſ", "İ", "（"],
]


def _wikitext(random, world):
    """A paragraph before any markup comes through, and the text can be stored and has no marker of the cleaner's."""
    text = mutated(random, WIKITEXT[random.randrange(len(WIKITEXT)) * random.randrange(2) :], WIKI_TOKENS)

    def clean():
        plain = plain_text(f"First words.\n\n{text}", Links({6: "Datei"})).encode()
        return plain.startswith(b"First words.") and b"\x01" not in plain

    return text, clean, [True]


MAKERS = {"spec": _spec, "split": _split, "conll": _conll, "conllu": _conllu, "wikitext": _wikitext}
COUNTS = {"spec": 4000, "split": 30_000, "conll": 2000, "conllu": 2000, "wikitext": 30_000}


class Runaway(Exception):
    pass


def _stop(*_):
    raise Runaway


def _trials(name, world, random, count):
    os.environ["LOADSTONE_OFFLINE"] = "1"
    signal.signal(signal.SIGVTALRM, _stop)
    for _ in range(count):
        text, call, answers = MAKERS[name](random, world)
        began = time.process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, LIMIT_SECONDS)
        verdict = judge(call, *answers)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        yield _shortened(text) if verdict.kind == WRONG else "", time.process_time() - began, verdict


def _shortened(text):
    return repr(re.sub(r"(?s)(.{1,60}?)\1{40,}+", lambda run: f"<{run[1]} pumped>", text))


def fuzz(name, world, random, tally, count):
    slowest = 0
    for message in from_child(_trials, name, world, random, count):
        case, seconds, verdict = ("the trials", 0, message) if isinstance(message, Verdict) else message
        tally.fault()
        tally.calls(case, verdict)
        slowest = max(slowest, seconds)
    tally.note = f"the slowest took {slowest:.2f} s"
