import json
import lzma
import os
import random
import re
import socket
import sys
import tarfile
from html import unescape

import pytest
import requests
from click.testing import CliRunner

import loadstone
import loadstone.cache
from loadstone import Audio, Dataset, DatasetDict, Features, Image, List
from loadstone.cli import main
from loadstone.registry.find import spec_names
from loadstone.viewer import jobs, opening, pages, preview
from tests.support.media import picture, wav
from tests.support.server import Fault, Server
from tests.support.specs import write_spec
from tests.support.viewer import Site, serving

CC100 = "data.statmt.org/cc-100/af.txt.xz"


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setenv("LOADSTONE_OFFLINE", "1")


@pytest.fixture
def server(tmp_path, monkeypatch):
    with Server(tmp_path) as server:
        monkeypatch.setenv("LOADSTONE_MIRROR", server.url())
        yield server


def snippet_of(page):
    return unescape(re.search(r"<pre>(.*?)</pre>", page.source, re.DOTALL)[1])


def run_snippet(page):
    exec(snippet_of(page), names := {})
    return names["dataset"]


def test_the_front_page_has_the_catalog_and_the_cache(tmp_path):
    (tmp_path / "mine.csv").write_text("a\n1\n")
    loadstone.load_dataset(tmp_path / "mine.csv")
    loadstone.load_dataset("demo", split="test")
    site = Site()
    page = site.get()
    assert {f"/datasets/{name}" for name in spec_names()} <= set(page.urls("a"))
    assert "mine.csv" in page.text
    (link,) = [url for url in page.urls("a") if "prefer" in url]
    assert 'split="test"' in site.get(link).text
    found = [url for url in site.get(q="BANKING intents").urls("a") if url != "/"]
    assert found == ["/datasets/banking77"]


def test_every_dataset_of_the_catalog_has_rows_or_an_explanation(mirror):
    site = Site()
    for name in spec_names():
        page = site.get(f"/datasets/{name}")
        assert page.status == 200, name
        assert page.rows or 'class="message"' in page.source, name
        assert "The terminal that runs" not in page.text, name


def test_a_card_and_its_call(mirror):
    page = Site().get("/datasets/banking77?split=test&page=2")
    assert page.rows == list(range(25, 50))
    for words in "CC-BY-4.0", "@inproceedings", "26–50 of 3,080 rows", "card_arrival", "77 classes":
        assert words in page.text
    assert run_snippet(page)[25]["text"] in page.text


def test_pickers_choose_the_config(mirror):
    site = Site("ntrex", lang1="eng", lang2="arb")
    assert site.start == "/datasets/ntrex?config=arb-eng"
    page = site.get("/datasets/ntrex?p.lang1=eng&p.lang2=arb")
    assert run_snippet(page)[0]["translation"]["arb"] in page.text
    page = site.get("/datasets/ntrex?p.lang1=eng&p.lang2=eng")
    assert "These choices make no config" in page.text
    assert 'name="p.lang2"' in page.source
    assert "studyName" in site.get("/datasets/penguins?config=raw").text


def test_a_hub_repository_has_its_configs(hub, monkeypatch):
    monkeypatch.delenv("LOADSTONE_OFFLINE")
    configs = [{"config_name": name, "data_files": f"{name}.csv"} for name in ("en", "nb")]
    card = f"---\n{json.dumps({'configs': configs})}\n---\n"
    hub.push("acme/words", {"README.md": card, "en.csv": "word\nhello\n", "nb.csv": "word\nheisann\n"})
    site = Site("acme/words")
    assert "hello" in site.get().text
    assert run_snippet(page := site.get(config="nb"))[0] == {"word": "heisann"}
    assert "heisann" in page.text
    assert site.get(config="de").status == 404


def test_a_saved_dataset_has_its_splits_and_pages_of_columns(tmp_path):
    wide = Dataset.from_dict({f"c{at}": [f"cell {at}."] for at in range(45)})
    DatasetDict(a=wide, b=wide.select([])).save_to_disk(tmp_path / "saved")
    site = Site(tmp_path / "saved")
    assert re.findall(r"cell (\d+)\.", site.get(columns=3).text) == ["40", "41", "42", "43", "44"]
    assert "This split has no rows." in site.get(split="b").text
    assert list(run_snippet(site.get())) == ["a", "b"]


def test_a_long_value_is_whole_on_its_rows_page(tmp_path):
    (tmp_path / "long.txt").write_text("short\n" + "word " * 2000 + "ending\n")
    site = Site(tmp_path / "long.txt")
    assert "ending" not in site.get().text
    assert "word ending" in site.get(row=1).text


def test_an_edited_file_shows_its_new_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "FRESH_SECONDS", 0)
    (file := tmp_path / "a.csv").write_text("word\nbefore\n")
    site = Site(file)
    site.get(until=lambda page: "before" in page.text)
    file.write_text("word\nafterwards\nmore\n")
    assert site.get(until=lambda page: "afterwards" in page.text).rows == [0, 1]


def test_a_huge_dataset_is_previewed_from_its_head(server, tmp_path, cache_dir):
    rng = random.Random(0)
    lines = [rng.randbytes(100).hex() for _ in range(20_000)]
    (file := tmp_path / CC100).parent.mkdir(parents=True)
    file.write_bytes(lzma.compress("\n".join(lines).encode(), preset=0))
    server.always = Fault(stall=file.stat().st_size - 1)
    os.truncate(file, 1 << 30)
    page = Site().get("/datasets/cc100?p.lang=af&page=4")
    assert page.rows == list(range(75, 100))
    assert lines[99] in page.text
    assert "streaming=True" in snippet_of(page)
    assert server.bytes_sent < 4 << 20
    assert not loadstone.cache.ls(kind="download").items


def test_a_download_takes_a_click_and_may_be_tried_again(server, tmp_path):
    (file := tmp_path / CC100).parent.mkdir(parents=True)
    file.write_bytes(lzma.compress(b"line\n" * 300))
    site = Site()
    page = site.get("/datasets/cc100")
    assert "of 100 rows" in page.text
    server.always = Fault(status=404)
    page = site.click(page)
    assert "Its files could not be fetched" in page.text
    server.always = Fault()
    assert "of 300 rows" in site.click(page).text
    server.stop()
    assert "of 300 rows" in Site().get("/datasets/cc100").text


def test_a_large_local_file_is_loaded_on_a_click(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "SMALL_BYTES", 100)
    (tmp_path / "a.csv").write_text("n\n" + "1\n" * 500)
    site = Site(tmp_path / "a.csv")
    page = site.get()
    assert "Load all (1.0 kB)" in page.text
    assert not loadstone.cache.ls(kind="load").items
    assert "of 500 rows" in site.click(page).text


def test_a_preview_gives_up_on_rows_deep_in_an_archive(server, tmp_path, monkeypatch):
    monkeypatch.setattr(preview, "MAX_BYTES", 1 << 20)
    (tmp_path / "filler").write_bytes(random.Random(0).randbytes(12 << 20))
    (tmp_path / "rows.txt").write_text("the one row\n")
    (tmp_path / "example.org").mkdir()
    with tarfile.open(tmp_path / "example.org/all.tar.gz", "w:gz", compresslevel=0) as archive:
        for name in "filler", "rows.txt":
            archive.add(tmp_path / name, name)
    body = "builder: text\nfiles:\n  train: {url: 'https://example.org/all.tar.gz', member: rows.txt}"
    site = Site(write_spec(tmp_path, body))
    page = site.get()
    assert "There is no preview A preview reads up to 1 MiB" in page.text
    assert server.bytes_sent < 3 << 20
    assert "the one row" in site.click(page).text


def test_a_dead_source_is_explained_and_tried_again(server, tmp_path, monkeypatch):
    site = Site()
    page = site.get("/datasets/cc100")
    assert "Its files could not be fetched" in page.text
    assert "404" in page.text
    (file := tmp_path / CC100).parent.mkdir(parents=True)
    file.write_bytes(lzma.compress(b"back\n"))
    monkeypatch.setattr(jobs, "POLLED_SECONDS", 0)
    assert site.get("/datasets/cc100").rows == [0]


def test_a_manual_download_is_explained():
    page = Site().get("/datasets/timit_asr")
    for words in "must be downloaded by hand", "Obtain LDC93S1", "--data-dir", "LDC User Agreement":
        assert words in page.text


@pytest.fixture
def media(tmp_path):
    row = {
        "png": picture(0),
        "nested": [{"tiff": picture(1, format="TIFF")}],
        "sound": wav(range(800)),
        "svg": b"<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>",
    }
    features = Features(png=Image(), nested=List({"tiff": Image()}), sound=Audio(), svg=Image())
    Dataset.from_list([row], features=features).save_to_disk(tmp_path / "media")
    return Site(tmp_path / "media")


def test_media_is_served_by_what_its_bytes_are(media):
    page = media.get()
    png, tiff, svg = (media.client.get(url) for url in page.urls("img")[1:])
    assert (png.data, png.mimetype, tiff.mimetype) == (picture(0), "image/png", "image/png")
    assert svg.status_code == 422
    assert b"onload" not in svg.data
    (url,) = page.urls("audio")
    assert media.client.get(url, headers={"Range": "bytes=4-9"}).data == wav(range(800))[4:10]
    for place in "1.0", "0.9", "0.1", "0.1.5.0", "0.0.0", "0", "x", "0.0.0.0":
        assert media.client.get(f"{url.rpartition('/')[0]}/{place}").status_code == 404


def test_a_missing_extra_is_explained(media, tmp_path, monkeypatch):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["a"])
    book.save(tmp_path / "a.xlsx")
    for module in "PIL", "python_calamine", "flask":
        monkeypatch.setitem(sys.modules, module, None)
    page = media.get()
    assert 'pip install "loadstone[media]"' in page.text
    assert len(page.urls("img")[1:]) == 1
    assert 'pip install "loadstone[xlsx]"' in Site(tmp_path / "a.xlsx").get().text
    assert 'pip install "loadstone[viewer]"' in CliRunner().invoke(main, ["view"]).output


@pytest.mark.parametrize(
    ("url", "status", "words"),
    [
        ("/datasets/demoo", 404, "Did you mean 'demo'?"),
        ("/datasets/demo?split=tset", 404, "Did you mean 'test'?"),
        ("/datasets/demo?config=x", 400, "there is no config 'x'"),
        ("/datasets/demo?page=two", 400, "page must be a whole number"),
        ("/datasets/demo?row=99999", 404, "There is no row 99,999"),
        ("/datasets/demo?column=text", 400, "Each filter needs"),
        ("/datasets/demo?q=" + "x" * 1001, 400, "1,000 characters"),
        ("/datasets/demo?sort=txt", 200, "Did you mean 'text'?"),
        ("/datasets/demo?column=label&test=is&value=positiv", 200, "Did you mean 'positive'"),
        ("/nowhere", 404, "no such page"),
    ],
)
def test_a_wrong_address_is_explained(url, status, words):
    page = Site().get(url)
    assert page.status == status
    assert words in page.text


def test_only_listed_datasets_are_served(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = write_spec(tmp_path, "builder: csv\nfiles: {train: a.csv}", {"a.csv": "a\nprivate\n", "b.csv": "b\n1\n"})
    site = Site("b.csv")
    for key in "a.csv", "~a.csv", "toy.yaml", "./a.csv", "csv", "owner/repo", spec.replace("/", "%2F"), "../a.csv":
        assert site.client.get(f"/datasets/{key}", follow_redirects=True).status_code == 404
    assert "private" not in site.get(data_files="a.csv", path="a.csv", **{"p.data_files": "a.csv"}).text
    assert site.client.get("/static/../app.py").status_code == 404


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {"Host": "127.0.0.1:9"}, 200),
        ("GET", {"Host": "example.org"}, 403),
        ("GET", {"Host": "localhost.example.org"}, 403),
        ("GET", {"Origin": "http://example.org"}, 403),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, 403),
        ("GET", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ("POST", {}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("POST", {"Origin": "http://localhost:9"}, 403),
        ("POST", {"Origin": "http://localhost"}, 303),
    ],
)
def test_host_and_origin_are_checked(method, headers, status):
    response = Site().client.open("/datasets/timit_asr", method=method, headers=headers)
    assert response.status_code == status
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_a_urls_password_is_not_shown(server, tmp_path, monkeypatch):
    monkeypatch.delenv("LOADSTONE_OFFLINE")
    monkeypatch.delenv("LOADSTONE_MIRROR")
    (tmp_path / "a.jsonl").write_text(json.dumps({"a": 1}))
    site = Site(server.url("a.jsonl?key=hunter2").replace("//", "//me:hunter2@"))
    page = site.get()
    assert page.rows == [0]
    assert "hunter2" not in site.click(page).source + page.source + site.get("/").source


def test_the_command_listens_on_loopback_and_ends_within_a_download(server, tmp_path):
    for name in "a.txt", "b.txt":
        (tmp_path / name).write_bytes(b"line\n" * 100_000)
    server.always = Fault(stall=100_000)
    with serving("text", "-f", server.url("a.txt"), "-f", server.url("b.txt"), LOADSTONE_OFFLINE=0) as url:
        assert url.startswith("http://127.0.0.1:")
        requests.post(url, headers={"Origin": url.partition("/datasets")[0]}, allow_redirects=False)
        assert server.stalled.wait(60)


def test_the_command_explains_a_slip():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        slips = {
            "Did you mean 'demo'?": ["demoo"],
            "absent.csv": ["absent.csv"],
            "Name the dataset": ["--data-dir", "."],
            "Choose another with --port": ["--port", str(taken.getsockname()[1])],
        }
        for words, arguments in slips.items():
            result = CliRunner().invoke(main, ["view", *arguments, "--no-browser"])
            assert result.exit_code
            assert words in result.output
