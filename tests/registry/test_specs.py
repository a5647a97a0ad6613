import datetime
import pickle
import zipfile

import pytest

from loadstone import get_dataset_config_names, load_dataset, load_dataset_builder
from loadstone.authoring.validate import validate_spec
from loadstone.errors import NotFoundError, SpecError, UsageError
from loadstone.features import Array2D, ClassLabel, Features, List, Translation, Value
from tests.support.server import Server
from tests.support.specs import write_spec

PAIRS = """
    params:
      pair: {type: language_pair, choices: [[ar, en], [en, pt-BR]]}
    builder: parallel_text
    options: {languages: ["${pair.first}", "${pair.second}"]}
    files:
      train: ["${pair.first}.txt", "${pair.second}.txt"]
"""
DUMPS = """
    params:
      language: {choices: [de, no, zh-yue], tables: {folder: {no: norsk}}}
      date: {type: date, default: latest}
    config_name: ${date}.${language}
    builder: text
    files:
      train: https://example.org/${language.folder}/${date.year}/${date}.txt
"""
SHAPES = """
    builder: csv
    license: MIT
    options: {delimiter: ";"}
    files: {train: a.csv}
    configs:
      plain: {}
      lines: {builder: text, options: {}, license: CC0-1.0, files: {test: a.csv}}
"""


def rows(*arguments, split="train", **options):
    return list(load_dataset(*arguments, split=split, **options))


def urls(*arguments, **options):
    return list(load_dataset_builder(*arguments, **options).info.download_checksums)


def test_a_spec_is_found_by_path_and_before_a_built_in_one_by_name(tmp_path, monkeypatch):
    spec = write_spec(tmp_path, "builder: text\nfiles: {train: a.txt}", {"a.txt": " kept \n"})
    assert rows(spec) == [{"text": " kept "}]
    (tmp_path / "toy.yaml").rename(tmp_path / "demo.yml")
    monkeypatch.setenv("LOADSTONE_PATH", str(tmp_path))
    assert rows("demo") == [{"text": " kept "}]


def test_a_missing_folder_of_specs_is_not_passed_over(tmp_path, monkeypatch):
    monkeypatch.setenv("LOADSTONE_PATH", str(tmp_path / "absent"))
    with pytest.raises(NotFoundError, match=r"LOADSTONE_PATH has .*absent, which is not a folder"):
        load_dataset("demo")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("needs no spec")
    assert rows("a.txt") == [{"text": "needs no spec"}]


def test_an_unknown_name_gets_its_match_and_a_call_that_works():
    with pytest.raises(NotFoundError, match=r"""Did you mean 'xquad'.*load_dataset\("xquad", "ar"\)"""):
        load_dataset("xqaud")


def test_a_name_cannot_leave_the_search_path(tmp_path, monkeypatch):
    write_spec(tmp_path, "builder: text\nfiles: {train: a.txt}", {"a.txt": "a", "inner/b.txt": "b"})
    monkeypatch.setenv("LOADSTONE_PATH", str(tmp_path / "inner"))
    with pytest.raises(NotFoundError):
        get_dataset_config_names("../toy")


def test_every_scalar_is_text_until_a_schema_says_otherwise(tmp_path):
    body = """
        params:
          edition: {choices: [no, 1.10, 20200501, true, 007]}
        builder: csv
        options: {header: false, column_names: [yes, 1.50]}
        files: {train: a.csv}
        columns:
          constants: {edition: "${edition}", none: null, word: "null"}
    """
    spec = write_spec(tmp_path, body, {"a.csv": "a,b\n"})
    assert get_dataset_config_names(spec) == ["no", "1.10", "20200501", "true", "007"]
    assert rows(spec, "no") == [{"yes": "a", "1.50": "b", "edition": "no", "none": None, "word": "null"}]


def test_features_of_every_kind(tmp_path):
    body = """
        builder: json
        files: {train: a.jsonl}
        features:
          coded: {label: {1: World, 2: Sports}}
          named: {label: [no, yes]}
          tags: {list: string}
          point: {struct: {x: int8}}
          answers: {sequence: {text: string}}
          pair: {translation: [de, en]}
          grid: {array: uint8, shape: [1, 2]}
    """
    line = (
        '{"coded": 2, "named": "no", "tags": ["a"], "point": {"x": 1}, "answers": [{"text": "t"}], '
        '"pair": {"de": "ja", "en": "yes"}, "grid": [[1, 2]]}'
    )
    dataset = load_dataset(write_spec(tmp_path, body, {"a.jsonl": line}), split="train")
    assert (dataset[0]["coded"], dataset[0]["named"], dataset[0]["answers"]) == (1, 0, {"text": ["t"]})
    assert dataset.features == Features(
        coded=ClassLabel(names=["World", "Sports"]),
        named=ClassLabel(names=["no", "yes"]),
        tags=List(Value("string")),
        point={"x": Value("int8")},
        answers={"text": List(Value("string"))},
        pair=Translation(["de", "en"]),
        grid=Array2D((1, 2), "uint8"),
    )


def test_column_rules_and_a_sources_own(tmp_path):
    body = r"""
        builder: csv
        files:
          train: data/*.csv
          test: {url: data/de.csv, columns: {where: {kind: b}}}
        columns:
          captures: '(?P<language>\w+)\.csv'
          constants: {price: "$${literal}"}
          rename: {t: text}
          where: {kind: [a, c]}
          drop: kind
          row_number: idx
    """
    spec = write_spec(tmp_path, body, {"data/en.csv": "t,kind\nx,c\n", "data/de.csv": "t,kind\ny,a\nz,b\n"})
    assert rows(spec) == [
        {"text": "y", "language": "de", "price": "${literal}", "idx": 0},
        {"text": "x", "language": "en", "price": "${literal}", "idx": 1},
    ]
    assert [row["text"] for row in rows(spec, split="test")] == ["z"]


def test_derived_splits_download_only_their_sources(tmp_path):
    with Server(tmp_path) as server:
        body = f"""
            builder: text
            files: {{big: "{server.url("a.txt")}", extra: "{server.url("b.txt")}"}}
            splits:
              train: big[:75%]
              validation: big[75%:]
              test: extra+big[:1]
        """
        spec = write_spec(tmp_path, body, {"a.txt": "1\n2\n3\n4\n", "b.txt": "5\n"})
        assert rows(spec, split="validation") == [{"text": "4"}]
        assert [request.path for request in server.requests] == ["a.txt"]
        found = {name: "".join(split["text"]) for name, split in load_dataset(spec).items()}
    assert found == {"train": "123", "validation": "4", "test": "51"}


def test_members_nested_archives_and_fallback_urls(tmp_path):
    with zipfile.ZipFile(tmp_path / "inner.zip", "w") as inner:
        inner.writestr("b.txt", "nested")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as outer:
        outer.writestr("a.txt", "plain")
        outer.write(tmp_path / "inner.zip", "inner.zip")
    with Server(tmp_path) as server:
        body = f"""
            builder: text
            files:
              train:
                url: {server.url("gone.zip")}
                mirrors: {server.url("all.zip")}
                member: ["inner.zip!/*.txt", a.txt]
        """
        assert rows(write_spec(tmp_path, body)) == [{"text": "nested"}, {"text": "plain"}]


def test_numbered_files_come_in_order(tmp_path):
    spec = write_spec(tmp_path, "builder: text\nfiles: {train: '{09..10}.txt'}", {"09.txt": "a", "10.txt": "b"})
    assert (rows(spec), validate_spec(spec)) == ([{"text": "a"}, {"text": "b"}], [])


def test_a_manual_file_comes_from_data_dir(tmp_path):
    body = "builder: text\nfiles:\n  train: {url: 'https://example.org/x/a.txt', manual: Sign the form.}"
    spec = write_spec(tmp_path, body, {"mine/a.txt": "signed"})
    with pytest.raises(UsageError, match=r"(?s)Sign the form.*'a\.txt' as data_dir"):
        load_dataset(spec)
    assert rows(spec, data_dir=tmp_path / "mine") == [{"text": "signed"}]
    with pytest.raises(UsageError, match="takes no data_dir"):
        load_dataset("demo", data_dir=tmp_path)


def test_a_pair_is_one_dataset_however_it_is_spelled(tmp_path, cache_dir):
    spec = write_spec(tmp_path, PAIRS, {"en.txt": "yes\n", "pt-BR.txt": "sim\n"})
    spellings = [
        {"name": "en-pt-BR"},
        {"name": "pt-BR-en"},
        {"pair": ("pt-BR", "en")},
        {"lang1": "pt-BR", "lang2": "en"},
    ]
    for spelling in spellings:
        dataset = load_dataset(spec, split="train", **spelling)
        assert dataset[0] == {"translation": {"en": "yes", "pt-BR": "sim"}}
        assert (dataset.info.config_name, dataset.info.params) == ("en-pt-BR", {"pair": "en-pt-BR"})
    assert len(list(cache_dir.rglob("*.arrow"))) == 1


@pytest.mark.parametrize(
    "request_",
    [
        {"name": "20210401.no"},
        {"language": "no", "date": "2021-04-01"},
        {"language": "no", "date": datetime.date(2021, 4, 1)},
    ],
)
def test_params_fill_templates(tmp_path, request_):
    assert urls(write_spec(tmp_path, DUMPS), **request_) == ["https://example.org/norsk/2021/20210401.txt"]


def test_an_alias_names_the_same_config():
    assert urls("xquad", "xquad.ar") == urls("xquad", "ar") != urls("xquad", "de")


@pytest.mark.parametrize(
    ("body", "request_", "message"),
    [
        (PAIRS, {}, "choose a value for pair, from 'ar-en', 'en-pt-BR'"),
        (PAIRS, {"name": "en-pt"}, r"""Did you mean 'en-pt-BR'.*toy.yaml", "en-pt-BR"\)"""),
        (PAIRS, {"lang1": "ar"}, "lang2 is missing"),
        (PAIRS, {"lang1": "ar", "lang2": "eng"}, "no language 'eng'. Did you mean 'en'"),
        (PAIRS, {"lang1": "ar", "lang2": "pt-BR"}, "no choice of pair"),
        (PAIRS, {"name": "ar-en", "pair": "en-pt-BR"}, "given twice"),
        (PAIRS, {"pairs": "ar-en"}, "no parameter 'pairs'. Did you mean 'pair'"),
        (DUMPS, {"language": "de", "date": "20210231"}, "must be a date"),
        (DUMPS, {"language": "de", "date": "../20210401"}, "must be a date"),
        (DUMPS, {"language": "../../de", "date": "20210401"}, "no choice of language"),
        (DUMPS, {"name": "20210401.de/../x"}, "no config"),
        (DUMPS, {"language": "de"}, "knows of no latest date"),
        (SHAPES, {}, "choose a config, from 'plain', 'lines'"),
    ],
)
def test_a_wrong_request_is_explained(tmp_path, body, request_, message):
    with pytest.raises(UsageError, match=message):
        load_dataset(write_spec(tmp_path, body), **request_)


def test_an_error_never_lists_hundreds_of_configs():
    for name in None, "eng-fre", "?":
        with pytest.raises(UsageError, match=r'load_dataset\("ntrex", "') as caught:
            load_dataset("ntrex", name)
        assert len(str(caught.value)) < 300


def test_a_config_replaces_whole_keys(tmp_path):
    spec = write_spec(tmp_path, SHAPES + "    default_config: plain", {"a.csv": "a;b\n1;2\n"})
    assert rows(spec) == [{"a": 1, "b": 2}]
    lines = load_dataset(spec, "lines")
    assert (list(lines), lines["test"][0], lines["test"].info.license) == (["test"], {"text": "a;b"}, "CC0-1.0")


def test_an_edited_spec_or_script_is_never_stale(tmp_path):
    script = """
from loadstone import Builder

class Words(Builder):
    options_schema = {"type": "object", "properties": {"count": {"type": "integer"}}}

    def read_file(self, file):
        with file.open() as stream:
            for word in stream.read().decode().split()[: self.options["count"]]:
                yield {"word": word.upper()}
"""
    body = "builder: ./words.py\noptions: {count: 2}\nfiles: {train: a.txt}"
    spec = write_spec(tmp_path, body, {"words.py": script, "a.txt": "a B c"})
    assert rows(spec) == [{"word": "A"}, {"word": "B"}]
    write_spec(tmp_path, body, {"words.py": script.replace("upper", "lower")})
    assert rows(spec) == [{"word": "a"}, {"word": "b"}]
    write_spec(tmp_path, body.replace("2", "1"))
    assert rows(spec) == [{"word": "a"}]
    write_spec(tmp_path, body.replace("2", "1"), {"words.py": script.replace("integer", "boolean")})
    with pytest.raises(SpecError, match=r"toy\.yaml:4:18: count must be true or false"):
        load_dataset(spec)


def test_latest_is_a_real_date_that_holds_until_a_refresh(tmp_path):
    with Server(tmp_path) as server:
        script = f"""
from loadstone.builders.text import TextBuilder

class Dumps(TextBuilder):
    @classmethod
    def latest_date(cls, params, read):
        return read("{server.url("newest")}").decode()
"""
        body = "params: {date: {type: date, default: latest}}\nbuilder: dumps.py\nfiles: {train: '${date}.txt'}"
        files = {"dumps.py": script, "newest": "20240101", "20240101.txt": "old", "20240201.txt": "new"}
        spec = write_spec(tmp_path, body, files)
        assert load_dataset(spec, split="train").info.params == {"date": "20240101"}
        (tmp_path / "newest").write_text("2024-02-01")
        assert rows(spec) == [{"text": "old"}]
        assert rows(spec, download_mode="force_redownload") == rows(spec, "latest") == [{"text": "new"}]


def test_prose_rebuilds_nothing(tmp_path, cache_dir):
    body = "builder: text\nfiles: {train: a.txt}"
    rows(write_spec(tmp_path, body, {"a.txt": "a"}))
    built = {path: path.stat().st_mtime_ns for path in cache_dir.rglob("*.arrow")}
    assert load_dataset(write_spec(tmp_path, f"{body}\nlicense: MIT"), split="train").info.license == "MIT"
    assert {path: path.stat().st_mtime_ns for path in cache_dir.rglob("*.arrow")} == built != {}


def test_a_plan_pickles_and_has_no_template():
    plan = load_dataset_builder("flores", "en-ne").plan
    assert pickle.loads(pickle.dumps(plan)) == plan
    assert "${" not in repr(plan)
