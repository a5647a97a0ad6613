"""The wikipedia dataset, from a stand-in for the dump site."""

import shutil
import threading
import time

import pytest
from click.testing import CliRunner

from loadstone import load_dataset, load_dataset_builder
from loadstone.authoring.lock import lock_spec
from loadstone.cli import main
from loadstone.errors import ChecksumError, DataError, DownloadError, NotFoundError, UsageError
from loadstone.fetch import remote
from loadstone.store.cache import Cache
from tests.support.server import Fault, Server
from tests.support.specs import describe
from tests.support.wikimedia import HOST, classic, export, page, publish

EXPORTS = "other/mediawiki_content_current"


class Site(Server):
    """Also shows each folder as an HTML index."""

    def add(self, *dumps):
        for files in dumps:
            publish(self.folder, files)
        for folder in filter(lambda path: path.is_dir(), self.folder.rglob("*wiki")):
            names = ["..", "latest", *(path.name for path in folder.iterdir())]
            index = "<html><body>" + "".join(f'<a href="{name}/">{name}/</a>\n' for name in names)
            self.scripts[f"{folder.relative_to(self.folder)}/"].clear()
            self.script(f"{folder.relative_to(self.folder)}/", *[Fault(body=index.encode())] * 20)

    def expire(self, folder):
        shutil.rmtree(self.folder / HOST / folder)
        self.add()

    @property
    def downloads(self):
        return [request.path.rpartition("/")[2] for request in self.requests if request.path.endswith(".bz2")]


@pytest.fixture
def site(tmp_path, monkeypatch):
    with Site(tmp_path) as server:
        monkeypatch.setenv("LOADSTONE_MIRROR", server.url())
        monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
        monkeypatch.setattr(remote, "BACKOFF_SECONDS", 0)
        yield server


def saying(text, firsts=(1,)):
    return {first: [page(first, f"Page {first}", text)] for first in firsts}


def load(*arguments, **options):
    return load_dataset("wikipedia", *arguments, split="train", **options)


def texts(*arguments, **options):
    return [row["text"] for row in load(*arguments, **options)]


def test_a_name_and_keywords_mean_the_same_dump_and_share_a_cache(site):
    site.add(classic("kowiki", "20210401", saying("April")), classic("kowiki", "20210501", saying("May")))
    dataset = load("20210401.ko")
    assert dataset[:] == {
        "id": ["1"],
        "url": ["https://ko.wikipedia.org/wiki/Page%201"],
        "title": ["Page 1"],
        "text": ["April"],
    }
    assert load(language="ko", date="2021-04-01").cache_files == dataset.cache_files
    assert texts(language="ko", date=20210501) == ["May"]
    assert site.downloads == [f"kowiki-2021{day}-pages-articles-multistream.xml.bz2" for day in ("0401", "0501")]


@pytest.mark.parametrize("language", ["no", "simple", "zh-min-nan", "xyz", "xyz-new"])
def test_any_language(site, language):
    site.add(classic(f"{language.replace('-', '_')}wiki", "20240801", saying("text")))
    assert load(f"20240801.{language}")[0]["url"].startswith(f"https://{language}.wikipedia.org/")


def test_a_wrong_language(site):
    for language in "../en", "EN", "english":
        with pytest.raises(UsageError, match="no language code"):
            load(language=language)
    assert not site.requests
    with pytest.raises(NotFoundError, match="nothing of engwiki"):
        load(language="eng")


def test_latest_is_the_newest_finished_dump_and_holds_until_a_refresh(site):
    site.add(
        classic("dewiki", "20260901", saying("September")),
        classic("dewiki", "20260920", saying("late September")),
        classic("dewiki", "20261001", saying("unfinished"), status="in-progress"),
        export("dewiki", "2026-10-01", saying("unfinished"), done=False),
        {"dewiki/20261020/index.html": b""},
    )
    dataset = load("de")
    assert (dataset.info.config_name, dataset.info.params["date"]) == ("20260920.de", "20260920")
    site.add(export("dewiki", "2026-10-01", saying("October")))
    assert texts(language="de") == texts("20260920.de") == ["late September"]
    assert texts("latest.de", download_mode="force_redownload") == texts("de") == ["October"]


@pytest.mark.parametrize("path", ["dewiki/", "dewiki/20261001/dumpstatus.json"])
@pytest.mark.parametrize("status", [403, 503])
def test_a_failing_site_never_makes_an_older_dump_the_latest(site, path, status):
    site.add(export("dewiki", "2026-09-01", saying("old")), classic("dewiki", "20261001", saying("new")))
    site.scripts[f"{HOST}/{path}"].extendleft([Fault(status=status)] * 2)
    with pytest.raises(DownloadError, match=str(status)):
        load("de")


def test_an_expired_or_unfinished_date_lists_those_on_offer(site):
    site.add(
        classic("dewiki", "20260920", saying("a")),
        export("dewiki", "2026-10-01", saying("b")),
        classic("dewiki", "20261020", saying("c"), status="waiting"),
    )
    with pytest.raises(NotFoundError, match=r"20220301 does not exist, or has expired.* are 20261001, 20260920\."):
        load("20220301.de")
    with pytest.raises(NotFoundError, match=r"20261020 is not finished.* are 20261001, 20260920\."):
        load("20261020.de")


@pytest.mark.parametrize("streaming", [False, True])
def test_a_cached_date_outlives_its_dump_and_needs_no_request(site, monkeypatch, streaming):
    site.add(classic("dewiki", "20260901", saying("kept")), classic("dewiki", "20260801", saying("older")))
    load("de")
    site.expire("dewiki/20260901")
    with pytest.raises(NotFoundError, match="are 20260801"):
        load("20260901.de", download_mode="force_redownload")
    site.requests.clear()
    assert texts("20260901.de", streaming=streaming) == texts("de", streaming=streaming) == ["kept"]
    assert not site.requests
    monkeypatch.delenv("LOADSTONE_MIRROR")
    assert texts("20260901.de", streaming=streaming) == ["kept"]
    with pytest.raises(DownloadError, match="LOADSTONE_OFFLINE"):
        load("20260801.de")


def test_a_dump_that_expired_between_its_listing_and_its_download(site):
    site.add(classic("dewiki", "20260901", saying("gone")))
    load_dataset_builder("wikipedia", "de")
    site.expire("dewiki/20260901")
    with pytest.raises(DownloadError, match=r"may have expired.*force_redownload"):
        load("de")


ROUTES = {
    "sha1": lambda parts: classic("dewiki", "20261001", parts),
    "sha256": lambda parts: export("dewiki", "2026-10-01", parts),
}


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("algorithm", ROUTES)
def test_files_come_in_the_order_of_their_pages_with_their_digests(site, algorithm, streaming):
    site.add(ROUTES[algorithm](saying("text", firsts=(1000, 9, 80))))
    dataset = load("20261001.de", streaming=streaming)
    assert [row["id"] for row in dataset] == ["9", "80", "1000"]
    assert [file["checksum"].split(":")[0] for file in dataset.info.download_checksums.values()] == [algorithm] * 3


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("algorithm", ROUTES)
def test_bytes_that_fail_the_publishers_digest_give_no_rows(site, cache_dir, algorithm, streaming):
    forged = {name: content for name, content in ROUTES[algorithm](saying("fake")).items() if name.endswith(".bz2")}
    site.add(ROUTES[algorithm](saying("true")), forged)
    with pytest.raises(ChecksumError, match=f"expected {algorithm}:"):
        texts("20261001.de", streaming=streaming)
    assert not list(cache_dir.rglob("*.arrow"))


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("dewiki/20261001/dumpstatus.json", b'{"jobs": {"articlesmul'),
        (
            "dewiki/20261001/dumpstatus.json",
            b'{"jobs": {"articlesmultistreamdump": {"status": "done", "files": {"a.xml.bz2": {"size": 1}}}}}',
        ),
        (f"{EXPORTS}/dewiki/2026-10-01/xml/bzip2/SHA256SUMS", b"<html>Log in</html>"),
    ],
)
def test_a_damaged_list_of_files(site, path, content):
    site.add({path: content})
    with pytest.raises(DataError, match=f"{path} on the dump site is damaged"):
        load("20261001.de")


def test_a_head_fetches_only_the_first_file(site):
    site.add(classic("dewiki", "20261001", saying("text", firsts=(1, 5, 9))))
    assert load_dataset("wikipedia", "de", split="train[:1]")["id"] == ["1"]
    assert len(site.downloads) == 1


@pytest.mark.parametrize("num_proc", [None, 4])
def test_at_most_three_connections_and_a_contact(site, monkeypatch, num_proc):
    monkeypatch.setenv("LOADSTONE_CONTACT", "ops@example.org")
    site.add(classic("dewiki", "20261001", saying("text", firsts=range(1, 100, 10))))
    slots, refused = threading.Semaphore(3), []

    def hold():
        refused.append(not slots.acquire(blocking=False))
        time.sleep(0.03)
        slots.release()

    site.always = Fault(before=hold)
    assert len(load("de", num_proc=num_proc)) == 10
    assert not any(refused)
    assert all("(ops@example.org)" in request.headers["User-Agent"] for request in site.requests)


def test_describing_the_latest_asks_nothing_and_a_date_gives_its_size(site):
    site.add(files := classic("dewiki", "20261001", saying("text")))
    assert describe("wikipedia", cache=Cache.at(None)).config_name == "latest.en"
    assert describe("wikipedia", "de", cache=Cache.at(None)).config_name == "latest.de"
    assert not site.requests
    size = len(files["dewiki/20261001/dewiki-20261001-pages-articles-multistream.xml.bz2"])
    assert describe("wikipedia", "20261001.de", cache=Cache.at(None)).download_size == size
    assert not site.downloads
    load("de")
    shown = CliRunner().invoke(main, ["info", "wikipedia", "de"]).stdout
    assert "20261001.de" in shown
    assert "0 locked, 1 with the publisher's checksum" in shown


def test_the_lock_outranks_the_publishers_digest(site):
    site.add(classic("frrwiki", "20220301", saying("not the dump of that day")))
    with pytest.raises(ChecksumError, match="sha256:3d7c76a452d2"):
        load("20220301.frr", locked=True)


def test_a_spec_for_another_host_can_be_locked(site, tmp_path, monkeypatch):
    monkeypatch.delenv("LOADSTONE_MIRROR")
    monkeypatch.delenv("LOADSTONE_OFFLINE")
    site.add(classic("dewiki", "20261001", saying("text", firsts=(1, 5))))
    spec = tmp_path / "own.yaml"
    spec.write_text(
        f"name: own\nversion: 1.0.0\nbuilder: mediawiki\nfiles: {{train: '{site.url(HOST)}/'}}\n"
        "params: {date: {type: date, default: latest}, language: {choices: [de]}}"
    )
    assert lock_spec(str(spec)).rows == {"20261001.de": {"train": [1, 1]}}
    assert len(load_dataset(spec, "20261001.de", split="train", locked=True)) == 2
