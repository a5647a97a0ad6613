import json
import random
import re
import time
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from loadstone import load_dataset
from loadstone.authoring.validate import validate_spec
from loadstone.errors import LimitError, LoadstoneError
from loadstone.registry.find import BUILT_IN
from loadstone.registry.parse import SCHEMA_PATH, parse_spec
from loadstone.registry.problems import InvalidSpecError
from loadstone.store.cache import Cache
from tests.support.specs import HEAD, describe, write_spec

FILES = "files: {train: 'https://example.org/a'}\n"
GOOD = f"builder: csv\n{FILES}"


def problems(text):
    with pytest.raises(InvalidSpecError) as caught:
        parse_spec("toy.yaml", text if isinstance(text, bytes) else text.encode())
    return caught.value.problems


def test_the_schema_is_a_json_schema():
    Draft202012Validator.check_schema(json.loads(Path(SCHEMA_PATH).read_text()))


def test_all_problems_come_at_once_in_order(tmp_path):
    body = """
        licence: MIT
        builder: csv
        options: {delimeter: ";"}
        files:
          train: https://example.org/${langauge}.csv
        params:
          language: {choices: [de]}
        features:
          a: strng
          a: string
        splits:
          test: trian[:5]
    """
    spec = write_spec(tmp_path, body)
    with pytest.raises(InvalidSpecError) as caught:
        load_dataset(spec)
    expected = [
        ("3:1", "'license'"),
        ("5:11", "'delimiter'"),
        ("7:10", "'language'"),
        ("11:6", "'string'"),
        ("12:3", "first given on line 11"),
        ("14:9", "'train'"),
    ]
    for line, (place, hint) in zip(str(caught.value).splitlines(), expected, strict=True):
        assert line.startswith(f"{spec}:{place}: ")
        assert hint in line


# The ^ stands before the place of the problem.
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("^", "is empty"),
        ("^- a", "must be a mapping"),
        (f"^{HEAD}{FILES}", "missing key 'builder'"),
        (f"name: ^../toy\nversion: 1\n{GOOD}", "A name has letters"),
        (f"name: toy\nversion: ^one\n{GOOD}", "numbers and dots"),
        (f"{HEAD}{FILES}builder: ^cvs", "Did you mean 'csv'"),
        (f"{HEAD}{FILES}builder: ^./gone.py", "does not exist"),
        (f"{HEAD}builder: csv\nfiles:\n^\ttrain: a", "spaces, not tabs"),
        (f"{HEAD}builder: csv\nfiles: {{train: ^www.example.org/a}}", "Start it with https://"),
        (f"{HEAD}builder: csv\nfiles: {{train: ^'http://example.org:port/a'}}", "host or port"),
        (f"{HEAD}builder: csv\nfiles: {{train: ^'${{a'}}", "never closed"),
        (f"{HEAD}builder: csv\nfiles: {{^../train: a}}", "cannot be a name"),
        (f"{HEAD}builder: csv\nfiles: {{a: {{url: 'http://a.org/{{1..2}}', ^mirrors: 'http://b.org'}}}}", "single URL"),
        (f"{HEAD}builder: csv\nfiles: {{^all: a}}", "'all' is reserved"),
        (f"{HEAD}builder: csv\nfiles: {{train: {{url: a, ^mirrors: 'https://example.org'}}}}", "single URL"),
        (f"{HEAD}builder: csv\nfiles: {{train: {{url: ^../a, manual: Ask.}}}}", "lies in data_dir"),
        (f"{HEAD}builder: csv\nfiles: {{train: {{url: ^/a, manual: Ask.}}}}", "lies in data_dir"),
        *(
            (HEAD + GOOD + line, message)
            for line, message in [
                ("^```", "Markdown"),
                ("license:\xa0MIT\n^homepage: a", "no-break spaces"),
                ("hidden: {^tarin: [label]}", "Did you mean 'train'"),
                ("columns: {others: ^drop}", "Add features"),
                ("license: ^&a MIT", "anchors"),
                ("license: ^*a", "aliases"),
                ("license: ^!!python/name:int MIT", "tags"),
                ("license: ^", "must not be empty"),
                ("description: a^: b", "has ': ' in quotes"),
                ("^---\na: b", "one YAML document"),
                ("^[a]: b", "key must be text"),
                ("options: {^quote: a}", "Unknown option 'quote'"),
                ("splits: {test: ^'train[:5'}", "train[:5"),
                ("columns: {captures: ^'(a'}", "no regular expression"),
                ("columns: {captures: ^a}", "no named group"),
                ("features: {a: {label: ^[x, x]}}", "'x' twice"),
                ("features: {a: ^{array: uint8}}", "shape"),
                ("features: {a: {list: {struct: {b: ^integr}}}}", "integr"),
                ("features: {a: {list: string, ^shape: [1, 2]}}", "does not go with"),
                ("params: {^split: {choices: [a]}}", "keyword of load_dataset"),
                ("params: {^a: {}}", "missing key 'choices'"),
                ("params: {a: {choices: [^../x]}}", "Use letters"),
                ("params: {a: {choices: [de], default: ^dee}}", "Did you mean 'de'"),
                ("params: {a: {choices: [de], tables: {t: {^fr: x}}}}", "not among the choices"),
                ("params: {a: {type: date, choices: [^20210231]}}", "is no date"),
                ("params: {^a: {type: language_pair, choices: [[de, en], [en, de]]}}", "names two pairs"),
                ("params: {a: {choices: [x]}}\nconfig_name: ^fixed", "does not tell the a"),
                ("configs: {a: {}, b: {}}\nconfig_name: ^same", "names both a and b"),
                ("configs: {^../a: {}}", "cannot be a name"),
                ("configs: {a: {builder: ^cvs}}", "Did you mean 'csv'"),
                ("configs: {main: {}}\ndefault_config: ^mian", "Did you mean 'main'"),
            ]
        ),
    ],
)
def test_a_problem_has_its_place_and_advice(text, message):
    before = text.partition("^")[0].split("\n")
    [problem] = problems(text.replace("^", ""))
    assert message in problem.message
    assert problem.line == len(before)
    assert problem.column == len(before[-1]) + 1 or text.endswith("^")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_is_the_same_spec(encoding):
    text = f"{HEAD}{GOOD}description: |\n  Café\n  two\n"
    assert parse_spec("a.yaml", text.replace("\n", "\r\n").encode(encoding)) == parse_spec("a.yaml", text.encode())


def test_another_encoding_is_named():
    [problem] = problems(f"{HEAD}{GOOD}description: Café au lait".encode("latin-1"))
    assert (problem.line, "as UTF-8" in problem.message) == (5, True)


def test_validate_looks_for_the_local_files_of_every_config(tmp_path):
    spec = write_spec(
        tmp_path, "params: {a: {choices: [x, y]}}\nbuilder: csv\nfiles: {train: '${a}.csv'}", {"x.csv": ""}
    )
    [problem] = validate_spec(spec)
    assert "No file matches 'y.csv'" in problem.message


def test_a_spec_has_a_size_limit(tmp_path):
    with pytest.raises(LimitError, match="over 1 MiB"):
        load_dataset(write_spec(tmp_path, GOOD + "#" * (1 << 20)))


def many(template, count):
    return ", ".join(template.replace("#", str(number)) for number in range(count))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a: " + "[" * 500, "40 levels"),
        (f"a: [{many('#', 60_000)}]", "50,000 keys and values"),
        (f"columns: {{{many('k#: a', 20_000)}}}", "Stopped after 100 problems"),
        (f"features: {{a: {{label: [{many('{a: #}', 10_000)}]}}}}", "Stopped after 100 problems"),
        (f"params: {{p: {{type: language_pair, languages: [{many('l#', 3000)}]}}}}", "200,000 ways"),
        (f"params: {{{many('p#: {choices: [a, b, c, d]}', 12)}}}", "200,000 ways"),
        (f"description: {'a' * 500_000}\nconfigs: {{{many('c#: {}', 1000)}}}", "8,000,000 characters"),
        (f"description: ${{p}}{'a' * 500_000}\nparams: {{p: {{choices: [{many('c#', 1000)}]}}}}", "8,000,000"),
        (f"configs: {{a: {{files: {{train: '{'a' * 500_000}{{0..99999}}'}}}}}}", "8,000,000"),
    ],
    ids=["depth", "values", "keys", "unsortable items", "languages", "params", "configs", "choices", "shards"],
)
def test_a_runaway_spec_is_refused_quickly(body, message):
    start = time.process_time()
    assert any(message in problem.message for problem in problems(HEAD + GOOD + body))
    assert time.process_time() - start < 10


SCRAPS = [
    *(
        "{}",
        "[]",
        "[[a]]",
        "{a: b}",
        "{a: {b: []}}",
        "''",
        "null",
        "-1",
        "9" * 40,
        "${",
        "${pair}",
        "${pair.first}",
        "*a",
    ),
    *("&a", "!", ":", "- ", "\n", "\n  ", "\t", "#", "'", '"\\0"', "é", "all", "latest", "../", "http://[", "a[", "**"),
    *(
        "params",
        "configs",
        "config_name",
        "files",
        "options",
        "columns",
        "splits",
        "features",
        "url",
        "member",
        "label",
    ),
    *(
        "list",
        "choices",
        "languages",
        "tables",
        "default",
        "type",
        "date",
        "language_pair",
        "builder",
        "manual",
        "x.py",
    ),
]


def mutated(rng, text):
    for _ in range(rng.choice([1, 1, 2, 3])):
        unit = rng.choice([r"[\w.-]+", r"[\w.-]+", r"(?<=: ).+", r"\w+(?=:)", r".+\n", r"\w+:\n(?:  .*\n)+", r"(?s)."])
        if spans := list(re.finditer(unit, text)):
            start, end = rng.choice(spans).span()
            scrap = rng.choice([*SCRAPS, *[rng.choice(spans)[0]] * 10])
            if text[start:end].endswith("\n") and rng.random() < 0.7:
                scrap = f"{text[start:end].partition(':')[0]}: {scrap}\n"
            text = text[:start] + scrap + text[end:]
    return text


FUZZED = f"""{HEAD}builder: csv
options: {{header: false}}
params:
  pair: {{type: language_pair, languages: [de, en, pt-BR], default: de-en, tables: {{t: {{de: x}}}}}}
  day: {{type: date, default: 20200101}}
config_name: ["${{config}}.${{pair}}.${{day}}", "${{config}}"]
files:
  train:
    url: https://example.org/${{pair.first.t}}.zip
    member: [a, b]
    options: {{delimiter: ;}}
    columns: {{drop: a}}
  test: [{{url: a.csv, manual: Ask.}}]
columns:
  captures: (?P<a>.)
  rename: {{a: b}}
  constants: {{c: null}}
features:
  a: {{list: {{label: {{1: x}}}}, length: 2}}
  b: {{array: int8, shape: [2, 2]}}
splits:
  train: train[:5%]+test
configs:
  default: {{}}
  other:
    params: {{size: {{choices: [s, m]}}}}
    config_name: ${{size}}
    files: {{train: "https://example.org/${{size}}", test: b.csv}}
"""


@pytest.mark.filterwarnings("ignore:Possible nested set")
@pytest.mark.parametrize("seed", range(3))
def test_a_mangled_spec_is_read_or_refused_and_never_crashes(tmp_path, seed):
    rng, path, outcomes = random.Random(seed), tmp_path / "toy.yaml", set()
    for _ in range(120):
        path.write_text(text := mutated(rng, FUZZED if seed else Path(BUILT_IN, "flores.yaml").read_text()), "utf-8")
        start = time.process_time()
        try:
            outcomes.add(bool(validate_spec(str(path))))
            outcomes.add(type(describe(str(path), cache=Cache.at())).__name__)
        except LoadstoneError:
            pass
        assert time.process_time() - start < 5, text
    assert {True, "DatasetInfo"} <= outcomes
