import gzip
import hashlib
import random
import shutil
import threading
import time
from email.utils import formatdate
from pathlib import Path
from types import SimpleNamespace

import pytest

from loadstone import progress
from loadstone.errors import CacheError, ChecksumError, DownloadError, LimitError
from loadstone.fetch import compression, remote, transfer, web
from loadstone.fetch.fetcher import Fetcher
from loadstone.plan import Resource
from loadstone.store.cache import Cache
from tests.support.server import Fault

NO_VERSION = {"ETag": None, "Last-Modified": None}
PAGE = b"\n<!DOCTYPE html>\n<html><body>Please sign in</body></html>"


def sha256(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def locked(url, content):
    return Resource(url, digest=sha256(content), size=len(content), locked=True)


def finished(cache_dir):
    return list(cache_dir.glob("downloads/*"))


@pytest.fixture(params=["locked", "unlocked"])
def resource(request, server, data):
    return locked(server.url("a.bin"), data) if request.param == "locked" else Resource(server.url("a.bin"))


@pytest.fixture
def waits(monkeypatch):
    waits = []
    monkeypatch.setattr(remote, "time", SimpleNamespace(sleep=waits.append))
    return waits


def test_a_file_takes_one_request_and_then_none(fetch, server, resource, data):
    assert fetch(resource) == fetch(resource) == data
    [request] = server.requests
    assert request.headers["User-Agent"].startswith("loadstone/")
    assert Fetcher(Cache.at()).identify([resource]) == [(sha256(data), len(data))]


def test_an_empty_file(fetch, server, site):
    (site / "empty").touch()
    assert fetch(Resource(server.url("empty"))) == b""


def test_a_cut_download_resumes_where_it_stopped(fetch, server, resource, data):
    server.script("a.bin", Fault(cut=100_000))
    assert fetch(resource) == data
    second = server.requests[1]
    assert (second.headers["Range"], second.status) == ("bytes=100000-", 206)
    assert second.headers["If-Range"].startswith('"')
    assert server.bytes_sent == len(data)


@pytest.mark.parametrize("damage", [False, True])
def test_the_next_load_resumes_unless_the_first_bytes_were_damaged(fetch, server, resource, data, cache_dir, damage):
    server.script("a.bin", Fault(cut=250_000), Fault(status=404))
    with pytest.raises(DownloadError):
        fetch(resource)
    [partial] = [path for path in cache_dir.glob("partial/*") if path.suffix != ".json"]
    if damage:
        partial.write_bytes(b"x" * 10 + partial.read_bytes()[10:])
    assert fetch(resource) == data
    assert server.requests[-1].sent == len(data) if damage else server.requests[-1].sent < 120_000
    assert not list(cache_dir.glob("partial/*"))


@pytest.mark.parametrize(
    "faults",
    [
        [Fault(cut=0)],
        [Fault(cut=20_000)] * 12,
        [Fault(cut=100_000), Fault(ignore_range=True)],
        [Fault(cut=100_000, headers=NO_VERSION), Fault(headers=NO_VERSION)],
        [Fault(cut=100_000, headers={"ETag": 'W/"weak"'}), Fault(headers={"ETag": 'W/"weak"'})],
        [Fault(ignore_range=True, headers={"Content-Length": None})] * 3,
        [Fault(ignore_range=True, cut=100_000, headers={"Content-Length": None})],
        [Fault(headers={"Content-Length": 400_000})],
        [Fault(compress=True)] * 3,
        [Fault(compress=True, ignore_range=True, cut=100_000), Fault(compress=True, ignore_range=True)],
        [Fault(headers={"Content-Encoding": "utf-8"})],
        [Fault(status=503), Fault(status=429), Fault(status=500), Fault(status=502)],
        [Fault(status=302, headers={"Location": "/a.bin"})],
    ],
    ids=[
        *("no body", "cut often", "ignores Range", "no validator", "weak validator", "no length", "no length, cut"),
        *("overstates", "compresses", "compresses, cut", "false encoding", "busy", "redirects"),
    ],
)
def test_a_bad_server_still_gives_the_right_bytes(fetch, server, resource, data, faults):
    server.script("a.bin", *faults)
    assert fetch(resource) == data


def test_random_runs_of_faults_give_the_right_bytes_or_an_error(fetch, server, site, data):
    rng, right = random.Random(1), 0
    for turn in range(40):
        name, content = f"{turn}.bin", data[turn : 150_000 + turn]
        (site / name).write_bytes(content)
        for _ in range(rng.randint(1, 6)):
            fault = Fault(
                status=rng.choice([None, None, None, 503]),
                headers=rng.choice([{}, {}, NO_VERSION, {"Content-Length": None}, {"Content-Length": 999_999}]),
                cut=rng.choice([None, rng.randrange(len(content))]),
                ignore_range=rng.random() < 0.3,
                compress=rng.random() < 0.1,
            )
            server.script(name, fault)
        try:
            assert fetch(locked(server.url(name), content) if turn % 2 else Resource(server.url(name))) == content
            right += 1
        except DownloadError:
            pass
    assert right >= 30


def test_a_length_that_is_too_small_never_gives_a_short_file(fetch, server, data):
    server.script("a.bin", Fault(headers={"Content-Length": 1000}))
    assert fetch(Resource(server.url("a.bin"))) == data
    server.always = Fault(headers={"Content-Length": 1000})
    with pytest.raises(DownloadError, match="more bytes than its Content-Length"):
        fetch(locked(server.url("a.bin"), data + b"!"))
    for length in 1, 1000, len(data) - 20:
        server.always = Fault(ignore_range=True, headers={"Content-Length": length})
        with pytest.raises(DownloadError, match="more bytes than its Content-Length"):
            fetch(Resource(server.url("a.bin"), revalidate=True))


def test_a_server_that_refuses_every_range_is_asked_for_the_whole_file(fetch, server, data):
    server.script("a.bin", Fault(status=416))
    assert fetch(Resource(server.url("a.bin"))) == data


def test_a_gzip_file_that_is_labelled_as_encoded_stays_as_published(fetch, server, site):
    content = gzip.compress(b"rows\n")
    (site / "a.gz").write_bytes(content)
    server.always = Fault(headers={"Content-Encoding": "gzip"})
    assert fetch(locked(server.url("a.gz"), content)) == content


def test_compression_in_transit_may_not_expand_without_limit(fetch, server, monkeypatch, cache_dir):
    monkeypatch.setattr(compression, "FREE_EXPANSION_BYTES", 1 << 20)
    server.always = Fault(body=gzip.compress(bytes(8 << 20)), headers={"Content-Encoding": "gzip"})
    with pytest.raises(LimitError, match="expands"):
        fetch(Resource(server.url("a.bin")))
    assert not finished(cache_dir)


@pytest.mark.parametrize("headers", [{}, NO_VERSION], ids=["with validator", "without"])
@pytest.mark.parametrize("size", [50_000, 300_000, 400_000])
def test_two_versions_of_a_file_are_never_joined(fetch, server, site, headers, size):
    newer = random.Random(2).randbytes(size)
    server.always = Fault(headers=headers)
    change = Fault(headers=headers, before=lambda: (site / "a.bin").write_bytes(newer))
    server.script("a.bin", Fault(cut=100_000, headers=headers), change)
    assert fetch(Resource(server.url("a.bin"))) == newer


def test_a_stalled_connection_times_out_and_resumes(fetch, server, data, monkeypatch):
    monkeypatch.setattr(web, "TIMEOUT_SECONDS", (10, 0.3))
    server.script("a.bin", Fault(stall=100_000))
    assert fetch(Resource(server.url("a.bin"))) == data
    assert server.requests[-1].status == 206


def test_a_server_that_only_stalls_is_given_up(fetch, server, monkeypatch):
    monkeypatch.setattr(web, "TIMEOUT_SECONDS", (10, 0.02))
    server.always = Fault(stall=0)
    with pytest.raises(DownloadError, match=r"a\.bin.*timed out.*5 attempts"):
        fetch(Resource(server.url("a.bin")))


def test_waits_double_and_honour_retry_after(fetch, server, waits, monkeypatch):
    monkeypatch.setattr(remote, "BACKOFF_SECONDS", 1)
    in_seconds = Fault(status=429, headers={"Retry-After": "30"})
    as_date = Fault(status=503, headers={"Retry-After": formatdate(time.time() + 100, usegmt=True)})
    server.script("a.bin", in_seconds, as_date, Fault(status=503), Fault(status=503))
    fetch(Resource(server.url("a.bin")))
    assert waits[0] == 30
    assert 40 < waits[1] <= 100
    assert 3 <= waits[2] <= 4 < 7 <= waits[3] <= 8


@pytest.mark.parametrize(
    ("fault", "message", "requests"),
    [
        (Fault(status=404), "404 Not Found", 1),
        (Fault(status=403), "403 Forbidden. If it needs a login", 1),
        (Fault(status=503), "503 Service Unavailable. Gave up after 5 attempts", 5),
        (Fault(status=429, headers={"Retry-After": "3600"}), "wait 3,600 seconds", 1),
        (Fault(status=302, headers={"Location": "/a.bin"}), "redirects in a loop", 31),
        (Fault(status=302, headers={"Location": "file:///a.bin"}), "a redirect.* is not valid", 1),
        (Fault(cut=1000, ignore_range=True), "Expected 300,000 bytes, and 1,000 came", 5),
        (Fault(body=PAGE), r"web page \(HTML\)", None),
    ],
)
def test_a_failure_names_the_url_and_caches_nothing(fetch, server, resource, cache_dir, fault, message, requests):
    server.always = fault
    with pytest.raises(DownloadError, match=message) as caught:
        fetch(resource)
    assert resource.location in str(caught.value)
    assert requests is None or requests <= len(server.requests) <= requests + 1
    assert not finished(cache_dir)


def test_a_wrong_hash_gives_both_digests(fetch, server, data, cache_dir):
    with pytest.raises(ChecksumError) as caught:
        fetch(locked(server.url("a.bin"), data[::-1]))
    assert all(text in str(caught.value) for text in (server.url("a.bin"), sha256(data), sha256(data[::-1])))
    assert not finished(cache_dir) + list(cache_dir.glob("partial/*"))


def test_a_publishers_md5_is_checked(fetch, server, data):
    assert fetch(Resource(server.url("a.bin"), digest=f"md5:{hashlib.md5(data).hexdigest()}")) == data
    with pytest.raises(ChecksumError):
        fetch(Resource(server.url("a.bin"), digest=f"md5:{'0' * 32}"))


def test_a_web_page_is_data_when_it_is_named_so(fetch, server, site):
    (site / "page.html").write_bytes(PAGE)
    assert fetch(Resource(server.url("page.html"))) == PAGE


@pytest.mark.parametrize("fault", [Fault(status=404), Fault(status=503), Fault(body=PAGE)])
def test_a_fallback_url_stands_in(fetch, server, other, resource, data, fault):
    server.always = fault
    assert fetch(resource._replace(mirrors=(other.url("gone"), other.url("a.bin")))) == data


def test_an_error_tells_what_each_url_gave(fetch, server, other):
    server.always = Fault(status=403)
    with pytest.raises(DownloadError, match=r"a\.bin: .*403.*gone: .*404"):
        fetch(Resource(server.url("a.bin"), (other.url("gone"),)))


def test_an_unlocked_file_is_pinned_on_first_use(fetch, server, site, data, cache_dir):
    resource = Resource(server.url("a.bin"))
    fetch(resource)
    (site / "a.bin").write_bytes(b"newer")
    assert fetch(resource) == data
    shutil.rmtree(cache_dir / "downloads")
    with pytest.raises(ChecksumError, match="force_redownload"):
        fetch(resource)
    assert fetch(resource, force=True) == fetch(resource) == b"newer"


def test_a_bare_url_follows_its_server_while_that_can_be_reached(fetch, server, site, data):
    resource = Resource(server.url("a.bin"), revalidate=True)
    assert fetch(resource) == fetch(resource) == data
    assert server.bytes_sent == len(data)
    (site / "a.bin").write_bytes(b"newer")
    assert fetch(resource) == b"newer"
    server.always = Fault(status=404)
    with pytest.raises(DownloadError, match="404"):
        fetch(resource)
    server.stop()
    assert fetch(resource) == b"newer"


def test_a_damaged_download_is_fetched_again(fetch, resource, data):
    [fetched] = Fetcher(Cache.at()).fetch([resource])
    Path(fetched.path).write_bytes(data[::-1])
    assert fetch(resource) == data


def test_files_come_side_by_side_but_three_at_most_from_a_host(server, other, site):
    names = [str(number) for number in range(4)]
    for name in names:
        (site / name).write_text(name)
    arrived, release = threading.Semaphore(0), threading.Event()
    server.always = other.always = Fault(before=lambda: (arrived.release(), release.wait(60)))
    at_once = []

    def watch():
        for _ in range(6):
            arrived.acquire(timeout=20)
        arrived.acquire(timeout=0.2)
        at_once.extend([len(server.requests), len(other.requests)])
        release.set()

    threading.Thread(target=watch).start()
    fetched = Fetcher(Cache.at()).fetch([Resource(host.url(name)) for host in (server, other) for name in names])
    assert [Path(each.path).read_text() for each in fetched] == names * 2
    assert at_once == [3, 3]


def test_a_failure_does_not_wait_for_a_stalled_download(server):
    server.script("a.bin", Fault(stall=10))
    server.script("gone", Fault(before=lambda: server.stalled.wait(20)))
    with pytest.raises(DownloadError, match="404"):
        Fetcher(Cache.at()).fetch([Resource(server.url("a.bin")), Resource(server.url("gone"))])
    assert len(server.requests) == 2


def test_a_file_that_will_not_fit_is_refused_at_its_start(fetch, resource, monkeypatch, cache_dir):
    monkeypatch.setattr(transfer, "shutil", SimpleNamespace(disk_usage=lambda _: SimpleNamespace(free=1000)))
    with pytest.raises(CacheError, match=r"needs 300,000 bytes.*1,000 free"):
        fetch(resource)
    assert not finished(cache_dir)


def test_a_proxy_is_used_unless_the_host_is_exempt(fetch, server, other, data, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", other.url())
    assert fetch(Resource(server.url("a.bin"))) == data
    assert ([request.target for request in other.requests], server.requests) == ([server.url("a.bin")], [])
    other.stop()
    with pytest.raises(DownloadError, match="connection"):
        fetch(Resource(server.url("a.bin")), force=True)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert fetch(Resource(server.url("a.bin")), force=True) == data


def test_progress_counts_bytes(fetch, server, data, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_enabled", True)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    fetch(locked(server.url("a.bin"), data))
    assert "300k/300k" in capsys.readouterr().err
