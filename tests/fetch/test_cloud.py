import gzip
import os
import traceback
import uuid

import boto3
import pytest
from moto.server import ThreadedMotoServer

from loadstone import load_dataset
from loadstone.errors import DownloadError, UsageError
from loadstone.fetch import cloud
from loadstone.plan import Resource

SECRET = "hunter2"


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def options(endpoint, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE":
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    return {"key": "me", "secret": SECRET, "endpoint_url": endpoint}


@pytest.fixture
def put(options):
    """Stores an object in a new bucket, and gives its URL."""
    login = {"aws_access_key_id": "me", "aws_secret_access_key": SECRET}
    client = boto3.client("s3", "us-east-1", endpoint_url=options["endpoint_url"], **login)
    client.create_bucket(Bucket=(bucket := uuid.uuid4().hex))

    def put(key, content):
        client.put_object(Bucket=bucket, Key=key, Body=content)
        return f"s3://{bucket}/{key}"

    return put


def test_an_object_is_read_in_ranges(fetch, put, options, data, monkeypatch):
    monkeypatch.setattr(cloud, "RANGE_BYTES", 120_000)
    assert fetch(Resource(put("a.bin", data)), storage_options={"s3": options}) == data


def test_a_glob_loads_follows_changes_and_serves_offline(put, options, cache_dir, monkeypatch):
    pattern = put("rows/1.csv", b"n\n1\n").replace("1.csv", "*.csv*")
    put("rows/2.csv.gz", gzip.compress(b"n\n2\n"))
    put("elsewhere/3.csv", b"n\n3\n")

    def load():
        return list(load_dataset("csv", data_files=pattern, storage_options=options, split="train")["n"])

    assert load() == [1, 2]
    put("rows/1.csv", b"n\n7\n")
    assert load() == [7, 2]
    monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
    assert load() == [7, 2]
    assert not any(SECRET.encode() in path.read_bytes() for path in cache_dir.rglob("*") if path.is_file())


def test_a_missing_object(fetch, put, options):
    with pytest.raises(DownloadError, match="gone: there is no such file") as caught:
        fetch(Resource(put("a", b"")[:-1] + "gone"), storage_options=options)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_an_unknown_protocol(fetch):
    with pytest.raises(UsageError, match="unknown protocol 's4'"):
        fetch(Resource("s4://bucket/a.csv"))
