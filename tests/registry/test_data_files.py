import gzip
import os
import random
from pathlib import Path

import pytest

from loadstone import Features, load_dataset
from loadstone.errors import NotFoundError, UsageError
from loadstone.fetch.fetcher import Fetcher
from loadstone.registry.data_files import PART_BYTES, PART_FILES, names_files, plan_files
from loadstone.registry.discovery import discover
from loadstone.splits import Split
from loadstone.store.cache import Cache
from tests.support.files import tar_gz, zipped

pytestmark = pytest.mark.filterwarnings("error:Left out")


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*paths):
    """Files that hold their own names."""
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(bytes(path)) if path.suffix == ".gz" else bytes(path))


def packed(name, members):
    members = members if isinstance(members, dict) else {member: member for member in members}
    Path(name).write_bytes(content := zipped(members) if name.endswith(".zip") else tar_gz(members))
    return content


def plan(path, data_files=None, data_dir=None, **options):
    return plan_files(path, data_files, data_dir, options, None, Fetcher(Cache.at()))


def found(*arguments, **options):
    """What a builder would be given to read, by split."""
    fetcher = Fetcher(Cache.at())

    def contents(file):
        with file.open() as stream:
            return stream.read().decode()

    return {
        split: [contents(file) for part in source.parts for file in fetcher.files(part.inputs)]
        for split, source in plan(*arguments, **options).sources.items()
    }


@pytest.mark.parametrize(
    "splits",
    [
        {"train": ["Train.csv"], "validation": ["DEV.CSV"], "test": ["Test.Csv.GZ"]},
        {"train": ["a.csv", "contest.csv", "latest.csv"]},
        {"train": ["my train 1.csv", "x_training2.csv"], "validation": ["val.csv"], "test": ["x-eval.csv"]},
        {"train": ["train/a.csv", "train/test_1.csv"], "test": ["test.csv"]},
        {"train": ["training_data/train.csv"], "test": ["training_data/test.csv"]},
        {"train": ["train_test_split/train.csv"], "test": ["train_test_split/test.csv"]},
        {"train": ["train_test.csv"]},
        {"train": ["data/Train-00000-of-00001.pq"], "test_hard": ["data/test_hard-00000-of-00001-1a.pq"]},
    ],
)
def test_splits_come_from_names(splits):
    layout = discover(path for paths in reversed(splits.values()) for path in reversed(paths))
    assert list(layout.splits.items()) == list(splits.items())
    assert not any(layout.left_out.values())


def test_every_visible_file_is_in_one_split_or_named():
    chance = random.Random(0)
    words = ["train", "Test", "dev", "a", "train_test", "x1"]
    for _ in range(200):
        paths = {
            "/".join(chance.choices(words, k=chance.randint(1, 3))) + chance.choice([".csv", ".csv.gz", ".json", ".md"])
            for _ in range(chance.randint(1, 6))
        } | {"b.csv"}
        layout = discover(paths)
        assert sorted(
            path for group in (*layout.splits.values(), *layout.left_out.values()) for path in group
        ) == sorted(paths)


@pytest.mark.parametrize(
    ("names", "format"),
    [
        (["a.JSONL", "b.json.zst", "c.parquet"], "json"),
        (["a.csv", "a.parquet"], "parquet"),
        (["a.tsv", "notes.txt", "a.png", "b.png"], "csv"),
        (["config.json", "dataset_infos.json", "a.txt"], "text"),
    ],
)
def test_the_commonest_format_wins(names, format):
    assert discover(names).format == format


def test_a_folder_names_what_it_leaves_out():
    left_out = ["train_test.csv", "extra.csv", "train.csv.gz", "notes.txt"]
    litter = ["README.md", ".hidden.csv", ".git/test.csv", "__MACOSX/test.csv", "_SUCCESS", "~$test.csv"]
    touch(*(f"d/{name}" for name in ["train.csv", "Test.csv", *left_out, *litter]))
    with pytest.warns(UserWarning, match="Left out") as caught:
        assert found("d") == {"train": ["d/train.csv"], "test": ["d/Test.csv"]}
    assert [name for name in left_out + litter if repr(name) in str(caught[0].message)] == left_out


def test_only_names_below_the_folder_count():
    touch("test/a.csv", "test/b.csv")
    expected = {"train": ["test/a.csv", "test/b.csv"]}
    assert (
        found("test") == found("test/*.csv") == found("csv", data_dir=Path("test")) == found("csv", "test") == expected
    )


def test_a_file_gives_its_format_and_split():
    touch("TEST.JSONL.gz", "x.tsv")
    assert (plan("TEST.JSONL.gz").builder, found("TEST.JSONL.gz")) == ("json", {"test": ["TEST.JSONL.gz"]})
    assert found("jsonl", "TEST.JSONL.gz") == {"train": ["TEST.JSONL.gz"]}
    assert plan("tsv", "x.tsv").sources["train"].options == {"sep": "\t"}


def test_lists_keep_their_order_and_the_rest_is_sorted():
    touch("d/b.csv", "d/a.csv", "d/sub/c.csv")
    assert found("csv", [Path("d/b.csv"), "d/a.csv"]) == {"train": ["d/b.csv", "d/a.csv"]}
    assert found("csv", {"d/b.csv", "d/a.csv"}) == found("csv", Path("d").glob("*.csv")) == found("csv", "d/*.csv")
    assert found("d", {Split.TRAIN: "**/[bc].csv", "extra": ["a.csv"]}) == {
        "train": ["d/b.csv", "d/sub/c.csv"],
        "extra": ["d/a.csv"],
    }
    assert found("d", "c.csv", "sub") == {"train": ["d/sub/c.csv"]}


def test_what_exists_is_not_a_glob():
    touch("a[1].csv", "a1.csv", "v[2]/x.csv", "v2/y.csv")
    assert found("csv", "a[1].csv") == {"train": ["a[1].csv"]}
    assert found("csv", "v[2]/*.csv") == found("v[2]") == {"train": ["v[2]/x.csv"]}


def test_a_file_is_read_twice_only_when_it_is_named_twice():
    touch("d/a.csv", "d/b.csv")
    assert found("csv", ["d/*.csv", "d/a*", "d/a.csv"]) == {"train": ["d/b.csv", "d/a.csv"]}
    assert found("csv", ["d/a.csv"] * 2) == {"train": ["d/a.csv"] * 2}
    os.symlink("b.csv", "d/newest.csv")
    os.symlink(".", "d/loop")
    with pytest.warns(UserWarning, match=r"newest\.csv"):
        assert found("d") == {"train": ["d/a.csv", "d/b.csv"]}


def test_a_pattern_cannot_leak_test_files_into_training():
    touch("a.csv", "test.csv")
    with pytest.raises(UsageError, match=r"test\.csv would be in both train .* and test"):
        plan("csv", {"train": "*.csv", "test": "test.csv"})
    assert found("csv", {"train": "a.csv", "test": "./a.csv"}) == {"train": ["a.csv"], "test": ["a.csv"]}
    assert found("csv", {"full": "*.csv", "test": "test.csv"})["full"] == ["a.csv", "test.csv"]


def test_a_glob_that_spells_an_extension_means_it():
    touch("d/a.txt", "d/b.csv", "d/c.log")
    assert found("csv", "d/*.txt") == found("csv", "d/a*") == {"train": ["d/a.txt"]}
    with pytest.warns(UserWarning, match=r"'a.txt', 'c.log' \(not csv"):
        assert found("csv", "d/*") == {"train": ["d/b.csv"]}


@pytest.mark.parametrize("name", ["all.zip", "all.tar.gz"])
def test_an_archive_is_searched_like_a_folder(name):
    packed(name, ["x/Train-1.csv", "x/Train-2.csv", "x/test.CSV", "x/README.txt", "x/run.py", "x/.old-train.csv"])
    with pytest.warns(UserWarning, match=r"run\.py"):
        assert found(name) == {"train": ["x/Train-1.csv", "x/Train-2.csv"], "test": ["x/test.CSV"]}
    with pytest.warns(UserWarning, match=r"run\.py"):
        assert found("csv", name) == {"train": ["x/Train-1.csv", "x/Train-2.csv", "x/test.CSV"]}


def test_nested_archives_and_archives_beside_loose_files():
    packed("outer.tar.gz", {"in/inner.zip": packed("inner.zip", ["train.csv", "test.csv"])})
    assert found("outer.tar.gz") == {"train": ["train.csv"], "test": ["test.csv"]}
    touch("d/train.csv")
    packed("d/source.zip", ["train.csv"])
    packed("d/test.zip", ["a.csv"])
    with pytest.warns(UserWarning, match=r"source\.zip"):
        assert found("d") == {"train": ["d/train.csv"], "test": ["a.csv"]}


def test_member_patterns_pick_exactly_the_chosen_members():
    chance = random.Random(1)
    for _ in range(25):
        stems = {"".join(chance.choices(["a", "b", "[", "]", "*", "?", "é", "x/"], k=3)) + "n" for _ in range(12)}
        members = [f"{stem}-{chance.choice(['train', 'test'])}.csv" for stem in sorted(stems)]
        packed("a.zip", members)
        for split, files in found("a.zip").items():
            assert sorted(files) == sorted(member for member in members if split in member)


def test_many_members_are_one_pass():
    packed("a.tar.gz", [f"{split}/{number}.txt" for split in ("train", "test") for number in range(50)])
    assert [len(source.parts) for source in plan("a.tar.gz").sources.values()] == [1, 1]


def test_small_files_share_a_part():
    touch(*(f"d/{number:03}.txt" for number in range(PART_FILES + 5)))
    os.truncate(f"d/{PART_FILES + 2}.txt", PART_BYTES)
    assert [len(part.inputs) for part in plan("d").sources["train"].parts] == [PART_FILES, 2, 1, 2]
    sides = plan("parallel_text", "d/*", columns=["a", "b"])
    assert len(sides.sources["train"].parts) == 1


def test_urls_are_revalidated_and_never_globs():
    url = "http://127.0.0.1:9/x/Dev.parquet?token=a*b"
    ((split, source),) = plan(url).sources.items()
    ((resource, members),) = source.parts[0].inputs
    assert (split, resource.location, resource.revalidate, members) == ("validation", url, True, ())
    assert "token" not in plan(url).info.dataset_name


def test_fsspec_files_folders_and_globs(tmp_path):
    touch("d/train.csv", "d/test/a.csv")
    root = f"file://{tmp_path}/d"
    assert found(root) == found(f"{root}/**/*.csv") == {"train": ["d/train.csv"], "test": ["d/test/a.csv"]}
    assert found("csv", "train.csv", root) == {"train": ["d/train.csv"]}
    with pytest.raises(NotFoundError, match="matches no files"):
        plan("csv", f"{root}/*.tsv")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (["csv"], UsageError, "data_files="),
        (["csv", "d/trian.csv"], NotFoundError, "does not exist. Did you mean 'train.csv'"),
        (["csv", "d/*.tsv"], NotFoundError, "matches no files"),
        (["csv", []], UsageError, "must be a path"),
        (["csv", {}], UsageError, "empty"),
        (["csv", {"train": 3}], UsageError, "must be a path"),
        (["csv", {"my split": "d/train.csv"}], UsageError, "cannot name a split"),
        (["pictures"], NotFoundError, "no data files, only 'a.bin'"),
        (["pictures/a.bin"], UsageError, "Name the format"),
        (["d", ["train.csv", "b.json"]], UsageError, "Name the format"),
        (["saved"], UsageError, "load_from_disk"),
        (["csv", os.devnull], UsageError, "pipe or a device"),
    ],
)
def test_mistakes_are_explained(arguments, error, message):
    touch("d/train.csv", "d/b.json", "pictures/a.bin", "saved/state.json", "saved/dataset_info.json", "saved/a.arrow")
    with pytest.raises(error, match=message):
        plan(*arguments)


def test_names_files():
    touch("folder/spec.yaml")
    assert all(map(names_files, ["csv", "jsonl", "folder", "absent.csv.gz", "x/*", "s3://bucket/x"]))
    assert not any(map(names_files, ["banking77", "owner/name", "folder/spec.yaml", "https://a.example/b.yml?v=1"]))


@pytest.mark.parametrize("form", ["{}Data.csv", "{}set.csv", "data({}).csv", "split={}/a.csv", "my{}.csv"])
def test_keywords_that_are_barely_set_off_still_keep_test_out_of_train(form):
    train, test = form.format("Train"), form.format("Test")
    assert discover([train, test]).splits == {"train": [train], "test": [test]}


@pytest.mark.parametrize("names", [["HumanEval.csv", "mbpp.csv"], ["contest.csv", "trains.csv"]])
def test_a_keyword_inside_a_name_makes_no_split(names):
    assert discover(names).splits == {"train": names}


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(("format", "text"), [("csv", "a\n1\n"), ("json", '{"a": 1}')])
def test_columns_in_folder_names_are_kept(tmp_path, format, text, streaming):
    for folder in ("year=2023/city=S%C3%A8te", "year=2024/city=__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / "out" / folder).mkdir(parents=True)
        (tmp_path / "out" / folder / f"part-0.{format}").write_text(text)

    def rows(**options):
        return list(load_dataset(tmp_path / "out", split="train", streaming=streaming, **options))

    assert rows() == [{"a": 1, "year": 2023, "city": "Sète"}, {"a": 1, "year": 2024, "city": None}]
    assert rows(partitions={}) == rows(features=Features(a="int8")) == [{"a": 1}] * 2
