import logging
import traceback
from base64 import b64encode

import pytest

from loadstone import load_dataset
from loadstone.errors import DownloadError, UsageError
from loadstone.plan import Resource
from tests.support.server import Fault

SECRET = "hunter2"
BASIC = b64encode(f"me:{SECRET}".encode()).decode()
HEADERS = {"headers": {"Authorization": f"Bearer {SECRET}", "X-Api-Key": SECRET, "Cookie": f"id={SECRET}"}}


def with_login(url):
    return url.replace("://", f"://me:{SECRET}@")


def tells(request):
    return any(text in f"{request.target} {request.headers}" for text in (SECRET, BASIC))


@pytest.mark.parametrize("way", ["url", "query", "headers", "headers by protocol"])
def test_credentials_do_not_follow_a_redirect_to_another_host(fetch, server, other, data, way):
    server.always = Fault(status=302, headers={"Location": other.url("a.bin")})
    url = server.url("a.bin")
    url = {"url": with_login(url), "query": f"{url}?token={SECRET}"}.get(way, url)
    options = {"headers": HEADERS, "headers by protocol": {"http": HEADERS}}.get(way)
    assert fetch(Resource(url), storage_options=options) == data
    assert tells(server.requests[0])
    assert not any(map(tells, other.requests))


def test_credentials_follow_a_redirect_within_the_host(fetch, server):
    server.script("old", Fault(status=301, headers={"Location": "/a.bin"}))
    fetch(Resource(server.url("old")), storage_options=HEADERS)
    assert server.requests[1].headers["Authorization"] == f"Bearer {SECRET}"


def test_fallbacks_and_the_mirror_get_no_credentials(fetch, server, other, data, monkeypatch):
    monkeypatch.setenv("LOADSTONE_MIRROR", other.url("mirror"))
    resource = Resource(with_login(server.url(f"gone?key={SECRET}")), (other.url("a.bin"),))
    assert fetch(resource, storage_options=HEADERS) == data
    assert len(other.requests) == 3
    assert not any(map(tells, other.requests))


@pytest.mark.parametrize("anonymous", [False, True])
def test_netrc_serves_all_but_anonymous_resources(fetch, server, tmp_path, anonymous):
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login me password {SECRET}\n")
    fetch(Resource(server.url("a.bin"), anonymous=anonymous))
    assert tells(server.requests[0]) is not anonymous


@pytest.mark.parametrize("prefix", ["", "file://"])
def test_an_anonymous_resource_reads_no_local_file(fetch, site, prefix):
    with pytest.raises(UsageError, match="remote spec"):
        fetch(Resource(f"{prefix}{site}/a.bin", anonymous=True))


def test_options_that_http_cannot_honour_are_refused(fetch, server, data):
    with pytest.raises(UsageError, match="not 'client_kwargs'"):
        fetch(Resource(server.url("a.bin")), storage_options={"client_kwargs": HEADERS})
    assert fetch(Resource(server.url("a.bin")), storage_options={"s3": {"secret": SECRET}}) == data


@pytest.mark.parametrize("through", ["data_files", "spec"])
def test_credentials_reach_neither_the_cache_nor_info_nor_a_log(server, site, cache_dir, tmp_path, caplog, through):
    (site / "a.csv").write_text("n\n1\n")
    url = with_login(server.url(f"a.csv?token={SECRET}"))
    spec = tmp_path / "private.yaml"
    spec.write_text(f"name: private\nversion: 1\nbuilder: csv\nfiles:\n  train: {url}\n")
    caplog.set_level(logging.INFO)
    request = {"path": spec} if through == "spec" else {"path": "csv", "data_files": url}
    dataset = load_dataset(**request, split="train", storage_options=HEADERS)
    assert list(dataset) == [{"n": 1}]
    stored = [str(path).encode() + path.read_bytes() for path in cache_dir.rglob("*") if path.is_file()]
    assert SECRET not in f"{stored} {dataset.info} {caplog.text}"


@pytest.mark.parametrize(
    "fault",
    [
        Fault(status=401),
        Fault(cut=10, ignore_range=True),
        Fault(status=302, headers={"Location": f"/a.bin?token={SECRET}"}),
        Fault(status=302, headers={"Location": f"nonsense://x?token={SECRET}"}),
        Fault(body=b"other bytes"),
        None,
    ],
)
def test_credentials_reach_no_error(fetch, server, fault):
    resource = Resource(with_login(server.url(f"a.bin?token={SECRET}")), digest=f"sha256:{'0' * 64}")
    server.always = fault
    if fault is None:
        server.stop()
    with pytest.raises(DownloadError, match=r"a\.bin\?token=\.\.\.") as caught:
        fetch(resource, storage_options=HEADERS)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_password_with_a_slash_is_not_quoted(fetch, server):
    with pytest.raises(DownloadError, match="not valid") as caught:
        fetch(Resource(server.url("a.bin").replace("://", f"://localhost:x/{SECRET}@")))
    assert SECRET not in str(caught.value)


def test_a_malformed_header_is_not_quoted(fetch, server):
    options = {"headers": {"Authorization": f"{SECRET}\r\nHost: elsewhere"}}
    with pytest.raises(DownloadError, match="a header") as caught:
        fetch(Resource(server.url("a.bin")), storage_options=options)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert not server.requests
