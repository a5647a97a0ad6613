"""What is particular to single datasets."""

import gzip
import json
import lzma
import os
import random
import sys

import pytest
from click.testing import CliRunner

import loadstone
from loadstone.cli.group import main
from loadstone.errors import ChecksumError, DataError, MissingExtraError, NotFoundError, UsageError
from tests.catalog.contract import Layout, checks
from tests.catalog.families import translation
from tests.support.server import Fault, Server


@pytest.fixture
def install(tmp_path, monkeypatch):
    """The arguments that load a dataset's first layout, or a given one."""

    def install(wanted):
        layout = next(each for each in checks(Layout) if each.dataset == wanted) if isinstance(wanted, str) else wanted
        return layout.install(tmp_path, monkeypatch)

    return install


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("layout", [translation.NEWS_COMMENTARY, translation.OPUS100], ids=lambda each: each.dataset)
def test_a_pair_in_either_order_shares_one_cache(layout, install, cache_dir):
    path = install(layout)["path"]
    loadstone.load_dataset(path, "de-en", split="train")
    files = set(cache_dir.rglob("*.arrow"))
    for arguments in {"name": "en-de"}, {"lang1": "en", "lang2": "de"}, {"lang1": "de", "lang2": "en"}:
        dataset = loadstone.load_dataset(path, split="train", **arguments)
        assert (dataset.info.config_name, list(dataset)) == ("de-en", layout.rows["train"])
    assert set(cache_dir.rglob("*.arrow")) == files != set()


@pytest.mark.parametrize(
    ("name", "first", "second", "splits"),
    [
        ("opus100", "yo", "en", ["train"]),
        ("opus100", "nl", "de", ["test"]),
        ("multi30k", "fr", "cs", ["train", "validation", "test", "test_2018_flickr"]),
    ],
)
def test_the_pair_decides_the_splits(name, first, second, splits):
    assert loadstone.get_dataset_split_names(name, lang1=first, lang2=second) == splits


def test_sides_of_unequal_length_are_an_error(install):
    with pytest.raises(DataError, match=r"de-en\.de has 1 lines but .*de-en\.en has 2"):
        loadstone.load_dataset(**install(translation.news_commentary("Gold\n")))


@pytest.mark.parametrize("name", ["news_commentary", "opus100"])
def test_a_pair_that_does_not_exist(name):
    with pytest.raises(UsageError, match="For example"):
        loadstone.load_dataset(name, lang1="ja", lang2="pt")


@pytest.mark.parametrize(
    "arguments", [{"name": "mlqa-translate-train.en"}, {"name": "mlqa-translate-train", "language": "en"}]
)
def test_mlqa_sends_english_training_to_squad(arguments):
    with pytest.raises(UsageError, match=r"does not exist\. .*SQuAD, which serves instead"):
        loadstone.load_dataset("mlqa", **arguments)


@pytest.mark.parametrize(
    ("name", "config", "reason"),
    [("gem", "xsum", "only common_gen"), ("oscar", "unshuffled_original_af", "only the deduplicated")],
)
def test_absent_configs_say_why(name, config, reason):
    with pytest.raises(UsageError, match=reason):
        loadstone.load_dataset(name, config)


def test_an_unknown_keyword_is_no_absent_config():
    with pytest.raises(UsageError, match="no parameter 'task'"):
        loadstone.load_dataset("gem", "common_gen", task="x")


def test_arabic_is_readable_in_show(install):
    arguments = install("mlqa")
    assert "القاهرة" in run("show", arguments["path"], arguments["name"])
    assert "القاهرة" in run("show", arguments["path"], arguments["name"], "--json")


def test_arabic_is_readable_in_json_exports(install, tmp_path):
    loadstone.load_dataset(**install("mlqa"), split="test").to_json(tmp_path / "export.jsonl")
    assert '"القاهرة"' in (tmp_path / "export.jsonl").read_text("utf-8")


def test_gem_says_what_is_hidden(install, tmp_path):
    hidden = {"test": ["target", "references"]}
    dataset = loadstone.load_dataset(**install("gem"), split="test")
    dataset.save_to_disk(tmp_path / "saved")
    assert dataset.info.hidden == loadstone.load_from_disk(tmp_path / "saved").info.hidden == hidden
    assert "test withholds target and references" in run("info", "gem")
    assert json.loads(run("info", "gem", "--json"))["hidden"] == hidden


def test_labels_are_hidden_only_where_the_publisher_hides_them():
    hidden = {config: loadstone.load_dataset_builder("glue", config).info.hidden for config in ("rte", "mrpc")}
    assert hidden == {"rte": {"test": ["label"]}, "mrpc": {}}


def test_amazon_says_that_it_was_withdrawn(tmp_path):
    with pytest.raises(UsageError, match=r"(?s)withdrawn.*amazon_reviews_us_Baby_v1_00\.tsv\.gz.*data_dir"):
        loadstone.load_dataset("amazon_us_reviews", "Baby_v1_00")
    with pytest.raises(NotFoundError, match="withdrawn"):
        loadstone.load_dataset("amazon_us_reviews", "Baby_v1_00", data_dir=tmp_path)
    assert "Withdrawn by the publisher" in run("info", "amazon_us_reviews")


def test_a_copy_of_the_amazon_reviews_is_verified(install):
    with pytest.raises(ChecksumError):
        loadstone.load_dataset(**install("amazon_us_reviews") | {"path": "amazon_us_reviews"})


def test_fake_news_names_the_missing_extra(install, monkeypatch):
    arguments = install("fake_news_english")
    for module in [name for name in sys.modules if name.startswith("loadstone.builders.xlsx.")]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(MissingExtraError, match=r"pip install ['\"]loadstone\[xlsx\]['\"]"):
        loadstone.load_dataset(**arguments)


def test_tydiqa_reads_the_publishers_excerpt(install, mirror):
    excerpt = next(mirror.glob("*/google-research-datasets/tydiqa/*/tiny_dev.jsonl.gz")).read_bytes()
    records = [json.loads(line) for line in gzip.decompress(excerpt).splitlines()]
    path = install(Layout("tydiqa", "primary_task", {"tydiqa-v1.0-dev.jsonl.gz": excerpt}, {}))["path"]
    mixed = loadstone.load_dataset(path, "primary_task", split="validation")
    assert list(mixed["document_plaintext"]) == [record["document_plaintext"] for record in records]
    starts = [[each["minimal_answer"]["plaintext_start_byte"] for each in record["annotations"]] for record in records]
    assert [row["annotations"]["minimal_answers_start_byte"] for row in mixed] == starts
    thai = loadstone.load_dataset(path, "primary_task.th", split="validation")
    assert list(thai) == [row for row in mixed if row["language"] == "thai"] != []


def test_offsets_point_at_the_answers(mirror):
    for row in loadstone.load_dataset("xquad", "ar", split="validation"):
        assert row["context"].startswith(row["answers"]["text"][0], row["answers"]["answer_start"][0])


def test_the_splits_of_tiny_shakespeare_make_the_whole_text(mirror):
    whole = "".join(split[0]["text"] for split in loadstone.load_dataset("tiny_shakespeare").values())
    assert whole == next(mirror.glob("*/karpathy/**/input.txt")).read_text()


def test_a_slice_of_oscar_needs_only_the_first_shard(install, tmp_path):
    arguments = install("oscar")
    for shard in tmp_path.rglob("ca_part_[23].txt.gz"):
        shard.unlink()
    assert loadstone.load_dataset(**arguments, split="train[:2]")[1] == {"id": 1, "text": "tres"}


@pytest.mark.parametrize(
    ("name", "config", "file", "compress", "end"),
    [
        ("cc100", "af", "data.statmt.org/cc-100/af.txt.xz", lambda data: lzma.compress(data, preset=0), "\n"),
        ("oscar", "en", "en/en_part_1.txt.gz", lambda data: gzip.compress(data, 1), "\n\n"),
    ],
    ids=["cc100", "oscar"],
)
def test_a_head_is_kept_without_the_rest(name, config, file, compress, end, tmp_path, monkeypatch):
    """The server never sends the end of the first file, and has no other."""
    rng = random.Random(0)
    texts = [rng.randbytes(500).hex() for _ in range(6000)]
    (url, locked), *_ = loadstone.load_dataset_builder(name, config).info.download_checksums.items()
    assert url.endswith(file)
    path = tmp_path / url.removeprefix("https://")
    path.parent.mkdir(parents=True)
    path.write_bytes(compress(end.join(texts).encode()))
    start = path.stat().st_size
    # Sparse, and as long as the lock says.
    os.truncate(path, locked["num_bytes"] or 1 << 29)
    with Server(tmp_path) as server:
        server.always = Fault(stall=start - 1)
        monkeypatch.setenv("LOADSTONE_MIRROR", server.url())
        monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
        head = loadstone.load_dataset(name, config, split="train", streaming=True).take(3).to_dataset()
        assert {request.path for request in server.requests} == {url.removeprefix("https://")}
    assert [(int(row["id"]), row["text"].rstrip()) for row in head] == list(enumerate(texts[:3]))
    assert not head.info.verified
    assert server.bytes_sent < 16 << 20
