import gzip
import hashlib
import io
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from textwrap import dedent

import pytest
from click.testing import CliRunner

import loadstone
from loadstone import DownloadConfig, get_dataset_config_names, get_dataset_split_names, load_dataset
from loadstone.cli import main
from loadstone.errors import ChecksumError, DownloadError, MissingExtraError, NotFoundError, SpecError, UsageError
from tests.support.files import parquet, zipped
from tests.support.server import Fault

TOKEN = "hf_sesame1234"
CARD = """\
---
license: [mit]
pretty_name: News
configs:
- config_name: no
  data_files: nb/*.csv
  sep: "|"
  header: null
  names: [text]
- config_name: en
  default: true
  data_files:
  - {split: train, path: en/train-*}
  - {split: held_out, path: [en/other.parquet]}
dataset_info:
- config_name: en
  features:
  - {name: text, dtype: string}
  - name: label
    dtype:
      class_label:
        names: {'0': no, '1': '1.10'}
  splits:
  - {name: train, num_examples: 3}
---
# News
---
"""
TRAIN = [{"text": "a", "label": 0}, {"text": "b", "label": 1}, {"text": "c", "label": -1}]


NEWS = {
    "README.md": CARD,
    "en/train-00000-of-00002.parquet": parquet(TRAIN[:2]),
    "en/train-00001-of-00002.parquet": parquet(TRAIN[2:]),
    "en/other.parquet": parquet([{"text": "z", "label": 1}]),
    "nb/ø #1?.csv": "hei\ndu\n",
}


@pytest.fixture
def commit(hub):
    hub.page_size = 3
    return hub.push("acme/news", NEWS)


def rows(*args, **options):
    return {split: list(dataset) for split, dataset in load_dataset(*args, **options).items()}


@pytest.mark.parametrize("streaming", [False, True])
def test_the_card_gives_configs_splits_features_and_options(commit, streaming):
    assert rows("acme/news", streaming=streaming) == {"train": TRAIN, "held_out": [{"text": "z", "label": 1}]}
    assert rows("acme/news", "no", streaming=streaming) == {"train": [{"text": "hei"}, {"text": "du"}]}
    train = load_dataset("acme/news", "en", split="train", streaming=streaming)
    assert train.features["label"].names == ["no", "1.10"]
    assert (train.info.license, train.info.params) == ("mit", {"repository": "acme/news", "revision": commit})


def test_names_need_no_data_and_a_split_only_its_own(hub, commit):
    assert get_dataset_config_names("acme/news") == ["en", "no"]
    assert get_dataset_split_names("acme/news", "en") == ["train", "held_out"]
    assert not hub.cdn.requests
    info = load_dataset("acme/news", split="held_out").info
    assert len(hub.cdn.requests) == 1
    file = info.download_checksums[f"{hub.endpoint}/datasets/acme/news/resolve/{commit}/en/other.parquet"]
    assert file["checksum"] == f"sha256:{hashlib.sha256(NEWS['en/other.parquet']).hexdigest()}"


def test_the_user_may_choose_files_columns_and_features(hub, commit):
    assert rows("acme/news", data_files={"test": "./en/train-00001*"}) == {"test": TRAIN[2:]}
    assert rows("acme/news", data_dir="nb") == {"train": [{"hei": "du"}]}
    assert rows("acme/news", columns=["text"])["held_out"] == [{"text": "z"}]
    features = {"text": loadstone.Value("string"), "label": loadstone.Value("int8")}
    assert load_dataset("acme/news", split="train", features=features).features == features
    with pytest.raises(UsageError, match=r"no config 'eng'.*'en'"):
        load_dataset("acme/news", "eng")
    with pytest.raises(NotFoundError, match=r"no file that matches 'en/othr.parquet'.*other"):
        load_dataset("acme/news", data_files="en/othr.parquet")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"data/extra-00000-of-00001.csv": "a\n1\n", "data/test-00000-of-00001.csv": "a\n2\n"},
            {"test": 2, "extra": 1},
        ),
        ({"train/x.jsonl": '{"a": 1}', "dev/x.jsonl": '{"a": 2}', "README.md": "# Hi"}, {"train": 1, "validation": 2}),
        ({"my_test.csv.gz": gzip.compress(b"a\n1\n"), ".gitattributes": "*"}, {"test": 1}),
        ({"all.csv": "a\n1\n", "README.md": "---\nconfigs: [old, names]\n---"}, {"train": 1}),
        ({"data.zip": zipped({"train.csv": "a\n1\n", "test.csv": "a\n2\n"})}, {"train": 1, "test": 2}),
        ({"x/1.csv": "a\n1\n", "y/1.csv": "a\n2\n", ".huggingface.yaml": "configs: [{data_dir: y}]"}, {"train": 2}),
        (
            {
                "lang=de/0.parquet": parquet([{"a": 1}]),
                "README.md": "\ufeff---\rdataset_info:\r\n  features: [{name: a, dtype: int8}]\r\n---\r\n",
            },
            {"train": 1},
        ),
    ],
)
def test_layouts(hub, files, expected):
    hub.push("acme/plain", files)
    assert rows("acme/plain") == {split: [{"a": value}] for split, value in expected.items()}


def test_a_folder_of_images(hub):
    from PIL import Image

    Image.new("L", (2, 3)).save(png := io.BytesIO(), "png")
    hub.push("acme/pets", {"train/cat/1.png": png.getvalue(), "train/big dog/1.png": png.getvalue()})
    pets = load_dataset("acme/pets", split="train")
    assert [(row["image"].size, pets.features["label"].int2str(row["label"])) for row in pets] == [
        ((2, 3), "big dog"),
        ((2, 3), "cat"),
    ]


def test_features_are_read_as_datasets_writes_them(hub):
    import datasets as peer
    import yaml

    def declare(library):
        text = library.Value("string")
        return library.Features(
            label=library.ClassLabel(names=["no", "007", "null"]),
            tags=library.List(library.ClassLabel(names=["O", "B"])),
            grid=library.List(library.List(library.Value("float32"), length=2)),
            answers={"text": library.List(text), "inner": {"list": library.Value("timestamp[s]")}},
            turns=library.List({"name": text, "dtype": text}),
            long=library.LargeList(text),
            pair=library.Translation(["en", "no"]),
            array=library.Array3D((None, 2, 3), "int8"),
            image=library.Image(mode="RGB", decode=False),
            plain=library.Image(),
            audio=library.Audio(sampling_rate=8000),
            nothing=library.Value("null"),
            anything=library.Json(),
        )

    fields = declare(peer)._to_yaml_list()
    old = [{"name": "old", "sequence": [{"name": "a", "dtype": "int8"}]}]
    card = yaml.safe_dump({"dataset_info": {"features": fields + old}})
    hub.push("acme/typed", {"README.md": f"---\n{card}---\n", "a.parquet": parquet([{"a": 1}])})
    expected = declare(loadstone) | {"old": {"a": loadstone.List(loadstone.Value("int8"))}}
    assert loadstone.load_dataset_builder("acme/typed").info.features == expected


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)) + "license: *a12"


@pytest.mark.parametrize(
    ("card", "error", "message"),
    [
        ("configs: [", SpecError, "YAML in the README of acme/bad.*line"),
        ("- a", SpecError, "must be a mapping"),
        ("a: " + "[" * 200, SpecError, "levels deep"),
        (BOMB, SpecError, "aliases"),
        ("configs: [{data_files: [{path: a.csv}]}]", SpecError, "'split' is missing"),
        ("dataset_info: {features: [{name: a, dtype: int65}]}", SpecError, "int65"),
        ("configs: [{config_name: a}, {config_name: b}]", UsageError, r'load_dataset\("acme/bad", "a"\)'),
        ("configs: [{config_name: default}, {config_name: b, default: true}]", UsageError, "no single default"),
        ("configs: [{data_files: /absent/a.csv}]", UsageError, "paths in it"),
        ("configs: [{data_files: 'http://127.0.0.1:9/a.csv'}]", UsageError, "paths in it"),
        ("configs: [{data_files: ../../other/a.csv}]", NotFoundError, "no file that matches"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_card_is_explained(hub, monkeypatch, card, error, message):
    monkeypatch.setattr("loadstone.registry.hub.card.MAX_TOKENS", 10_000)
    hub.push("acme/bad", {"README.md": f"---\n{card}\n---\n", "a.csv": "a\n1\n"})
    with pytest.raises(error, match=message):
        load_dataset("acme/bad")


def test_a_script_is_refused_and_its_export_loads(hub):
    hub.push("acme/old", {"old.py": "raise SystemExit", "meta.json": "{}"})
    export = {"de/train/0000.parquet": parquet([{"a": 1}]), "en/dev/0000.parquet": parquet([{"a": 2}])}
    hub.push("acme/old", export, "refs/convert/parquet")
    with pytest.raises(UsageError, match="refs/convert/parquet"):
        load_dataset("acme/old", trust_remote_code=True)
    assert rows("acme/old", "en", revision="refs/convert/parquet") == {"dev": [{"a": 2}]}


def test_a_branch_is_followed_with_one_request_and_a_commit_needs_none(hub):
    first = hub.push("acme/plain", {"a.csv": "a\n1\n"})
    stream = load_dataset("acme/plain", split="train", streaming=True)
    load_dataset("acme/plain")
    hub.requests.clear()
    load_dataset("acme/plain")
    load_dataset("acme/plain", revision=first, locked=True)
    assert len(hub.requests) == 1
    hub.push("acme/plain", {"a.csv": "a\n2\n"})
    assert rows("acme/plain") == {"train": [{"a": 2}]}
    assert rows(f"acme/plain@{first}") == {"train": list(stream)} == {"train": [{"a": 1}]}
    with pytest.raises(UsageError, match="full commit"):
        load_dataset("acme/plain", locked=True)
    with pytest.raises(NotFoundError, match="no branch, tag or commit 'v9'"):
        load_dataset("acme/plain", revision="v9")


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(("name", "pack"), [("a.csv", bytes), ("a.csv.gz", lambda text: gzip.compress(text, 0))])
def test_altered_bytes_of_the_right_length_are_refused(hub, name, pack, streaming):
    commit = hub.push("acme/plain", {name: pack(b"a\n1\n")})
    hub.stored(commit, name).write_bytes(pack(b"a\n2\n"))
    with pytest.raises(ChecksumError, match="sha256" if name.endswith("gz") else "git_sha1"):
        rows("acme/plain", streaming=streaming)


@pytest.mark.parametrize("way", ["LOADSTONE_OFFLINE", "HF_HUB_OFFLINE", "HF_DATASETS_OFFLINE", "config"])
def test_offline_serves_the_cache_and_asks_nobody(hub, commit, monkeypatch, way):
    load_dataset("acme/news", split="train")
    hub.requests.clear()
    options = {"download_config": DownloadConfig(local_files_only=True)} if way == "config" else {}
    monkeypatch.setenv(way, "1")
    assert list(load_dataset("acme/news", split="train", **options)) == TRAIN
    assert get_dataset_config_names("acme/news", **options) == ["en", "no"]
    for streaming in False, True:
        with pytest.raises(DownloadError, match=r"other\.parquet.*OFFLINE"):
            rows("acme/news", streaming=streaming, **options)
    with pytest.raises(NotFoundError, match=r"Offline.*Did you mean 'xquad'"):
        load_dataset("google/xquad", **options)
    assert not hub.requests


@pytest.mark.parametrize("down", [lambda hub: hub.stop(), lambda hub: setattr(hub, "always", Fault(status=503))])
def test_the_cache_serves_when_the_hub_is_down(hub, commit, down):
    before = rows("acme/news")
    down(hub)
    assert rows("acme/news") == before
    with pytest.raises(DownloadError, match=r"503|cannot be reached"):
        load_dataset("acme/other")


def test_gated_private_and_missing_repositories_are_explained(hub, commit):
    hub.gated["acme/news"] = TOKEN
    with pytest.raises(DownloadError, match=r"gated.*/datasets/acme/news.*HF_TOKEN"):
        load_dataset("acme/news")
    with pytest.raises(DownloadError, match=r"gated.*your token is for"):
        load_dataset("acme/news", token="hf_other")
    assert rows("acme/news", token=TOKEN)["train"] == TRAIN
    hub.private["acme/news"] = TOKEN
    with pytest.raises(NotFoundError, match=r"no file or folder 'acme/news'.*If it is private, pass token="):
        load_dataset("acme/news")
    with pytest.raises(UsageError, match="no token is saved"):
        load_dataset("acme/news", token=True)


@pytest.mark.parametrize("way", ["token", "use_auth_token", "config", "environment"])
def test_a_token_goes_to_the_hub_alone_and_is_not_kept(hub, commit, cache_dir, tmp_path, monkeypatch, way):
    hub.private["acme/news"] = TOKEN
    monkeypatch.setenv("LOADSTONE_MIRROR", hub.cdn.url("mirror"))
    if way == "environment":
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        with pytest.raises(NotFoundError):
            load_dataset("acme/news", token=False)
    options = {"config": {"download_config": DownloadConfig(token=TOKEN)}, "environment": {}}.get(way, {way: TOKEN})
    assert rows("acme/news", streaming=True, **options)["train"] == TRAIN
    loaded = load_dataset("acme/news", num_proc=2 if way == "token" else None, **options)
    loaded.save_to_disk(tmp_path / "saved")
    assert {request.status for request in hub.cdn.requests} >= {200, 404}
    assert not any(TOKEN in f"{request.target}{request.headers}" for request in hub.cdn.requests)
    files = [path for folder in (cache_dir, tmp_path) for path in folder.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in path.read_bytes() for path in files)


def test_a_login_in_the_endpoint_is_neither_kept_nor_quoted(hub, commit, cache_dir, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", hub.endpoint.replace("://", f"://me:{TOKEN}@"))
    loaded = load_dataset("acme/news", split="train")
    loaded.save_to_disk(tmp_path / "saved")
    with pytest.raises(NotFoundError) as caught:
        load_dataset("acme/absent")
    stream = load_dataset("acme/news", split="train", streaming=True)
    stored = [path.read_bytes() for folder in (cache_dir, tmp_path) for path in folder.rglob("*") if path.is_file()]
    assert TOKEN not in f"{stored} {loaded.info} {stream.info} {caught.value}"


def test_the_job_that_workers_read_from_disk_has_no_token(hub, commit, cache_dir):
    hub.private["acme/news"], jobs = TOKEN, []

    class Watched(ProcessPoolExecutor):
        def submit(self, *args, **options):
            jobs.extend(path.read_bytes() for path in cache_dir.rglob("job"))
            return super().submit(*args, **options)

    with Watched(1, get_context("spawn")) as executor:
        assert rows("acme/news", token=TOKEN, executor=executor)["train"] == TRAIN
    assert jobs
    assert not any(TOKEN.encode() in job for job in jobs)


def test_the_download_config_of_datasets(hub, commit, tmp_path):
    import datasets

    config = datasets.DownloadConfig(cache_dir=tmp_path, force_download=True, max_retries=3, num_proc=2)
    for count in 1, 2:
        assert load_dataset("acme/news", split="held_out", download_config=config)["text"] == ["z"]
        assert len(hub.cdn.requests) == count
    assert (tmp_path / "downloads").is_dir()
    with pytest.raises(UsageError, match=r"'proxies'.*HTTPS_PROXY"):
        load_dataset("acme/news", download_config=datasets.DownloadConfig(proxies={"https": "x"}))


def test_an_owner_means_the_hub_unless_there_is_such_a_folder(hub, tmp_path, monkeypatch):
    hub.push("stanfordnlp/imdb", {"a.csv": "a\n1\n"})
    assert rows("stanfordnlp/imdb") == {"train": [{"a": 1}]}
    hub.requests.clear()
    monkeypatch.chdir(tmp_path)
    os.makedirs("stanfordnlp/imdb")
    (tmp_path / "stanfordnlp/imdb/a.csv").write_text("a\n2\n")
    assert rows("stanfordnlp/imdb") == {"train": [{"a": 2}]}
    for path in "data/missing.csv", "./data/missing", "data/missing/deeper", "specs/missing.yaml":
        with pytest.raises(NotFoundError):
            load_dataset(path)
    assert not hub.requests


def test_many_files_come_at_once(hub):
    hub.push("acme/many", {f"{number:02}.parquet": parquet([{"a": number}]) for number in range(12)})
    together = threading.Barrier(12, timeout=20)
    hub.cdn.always = Fault(before=together.wait)
    assert load_dataset("acme/many", split="train")["a"] == list(range(12))


def test_the_missing_extra_is_named(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(MissingExtraError, match=r"loadstone\[hub\]"):
        load_dataset("acme/news")


def test_info_and_show(hub, commit):
    info = json.loads(CliRunner().invoke(main, ["info", "acme/news", "--json"]).stdout)
    assert (info["version"], info["configs"], info["splits"]) == (commit, ["en", "no"], {"train": 3, "held_out": None})
    assert info["download_size"] == sum(len(content) for name, content in NEWS.items() if name.startswith("en/"))
    assert not hub.cdn.requests
    assert json.loads(CliRunner().invoke(main, ["show", f"acme/news@{commit}", "-n2", "--json"]).stdout) == TRAIN[:2]


def test_datasets_gives_the_same_rows_from_the_stand_in(hub):
    # It reads every config in the format of the first, and takes a bare `no` for False.
    card = (CARD[: CARD.index("- config_name: no")] + CARD[CARD.index("- config_name: en") :]).replace(" no", " 'no'")
    hub.push("acme/news", NEWS | {"README.md": card})
    script = """
        import json, datasets, loadstone
        datasets.config.USE_PARQUET_EXPORT = False
        for library in loadstone, datasets:
            loaded = library.load_dataset("acme/news", verification_mode="no_checks")
            print(json.dumps({name: [split.to_list(), split.features.to_dict()] for name, split in loaded.items()}))
    """
    environment = os.environ | {"HF_HUB_DISABLE_XET": "1", "USE_TORCH": "0"}
    done = subprocess.run([sys.executable, "-c", dedent(script)], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    ours, theirs = map(json.loads, done.stdout.splitlines())
    assert ours == theirs
    assert ours["train"][0] == TRAIN
