import hashlib
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import loadstone
from loadstone import load_dataset
from loadstone.errors import CacheError, UsageError
from loadstone.store import files, records
from tests.load.conftest import write_numbers

TRAIN = list(range(300))


def inodes(cache_dir):
    return {path: path.stat().st_ino for path in (cache_dir / "entries").iterdir()}


def test_info_records_the_sources(spec, server):
    info = load_dataset(spec, split="test").info
    data = (server.folder / "test.csv").read_bytes()
    assert (info.dataset_name, info.version, info.license, info.citation) == (
        "numbers",
        "1.2.0",
        "CC0-1.0",
        "Nobody, 2020",
    )
    assert info.download_checksums[server.url("test.csv")] == {
        "num_bytes": len(data),
        "checksum": f"sha256:{hashlib.sha256(data).hexdigest()}",
    }


@pytest.mark.parametrize(
    ("mode", "downloads", "rebuilds"),
    [
        ("reuse_dataset_if_exists", False, False),
        ("reuse_cache_if_exists", False, True),
        ("force_redownload", True, True),
    ],
)
def test_download_modes(spec, server, cache_dir, mode, downloads, rebuilds):
    load_dataset(spec)
    server.requests.clear()
    before = inodes(cache_dir)
    held = [path.open("rb") for path in before]  # Or else a new file could take an old one's inode.
    assert load_dataset(spec, download_mode=mode)["train"]["n"] == TRAIN
    assert (bool(server.requests), inodes(cache_dir) != before) == (downloads, rebuilds)
    for file in held:
        file.close()


def test_an_unknown_download_mode(spec):
    with pytest.raises(UsageError, match="Did you mean 'force_redownload'"):
        load_dataset(spec, download_mode="force")


def test_nothing_prepared_is_reused_with_caching_disabled(tmp_path):
    (tmp_path / "count.py").write_text(
        "import os, loadstone\n"
        "class Count(loadstone.Builder):\n"
        "    def read_file(self, file):\n"
        "        yield {'run': os.urandom(8).hex()}\n"
    )
    (spec := tmp_path / "runs.yaml").write_text(
        "name: runs\nversion: 1.0.0\nbuilder: ./count.py\nfiles: {train: count.py}"
    )
    first, second = (load_dataset(spec, split="train")[0] for _ in range(2))
    loadstone.disable_caching()
    try:
        assert first == second != load_dataset(spec, split="train")[0]
    finally:
        loadstone.enable_caching()


def test_cache_dir_replaces_the_whole_cache(spec, cache_dir, tmp_path):
    load_dataset(spec, cache_dir=tmp_path / "other")
    assert not list(cache_dir.iterdir())
    assert list((tmp_path / "other" / "downloads").iterdir())


def test_new_content_is_seen_though_size_and_mtime_stay(tmp_path):
    write_numbers(path := tmp_path / "a.csv", [1])
    before = path.stat()
    assert load_dataset("csv", data_files=path, split="train")["n"] == [1]
    write_numbers(path, [2])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load_dataset("csv", data_files=path, split="train")["n"] == [2]


def test_prose_is_in_no_key_but_features_are(spec):
    first = load_dataset(spec, split="test")
    Path(spec).write_text(Path(spec).read_text().replace("Nobody", "Anybody"))
    reworded = load_dataset(spec, split="test")
    assert (reworded.cache_files, reworded.info.citation) == (first.cache_files, "Anybody, 2020")
    Path(spec).write_text(Path(spec).read_text().replace("int32", "string"))
    assert load_dataset(spec, split="test")[0]["n"] == "1000"


def test_a_file_not_known_to_be_flushed_is_rehashed_after_a_reboot(spec, monkeypatch):
    path = Path(load_dataset(spec, split="test").cache_files[0]["filename"])
    before = path.stat()
    path.write_bytes(bytes(before.st_size))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    monkeypatch.setattr(files, "this_boot", lambda: "another")
    assert load_dataset(spec, split="test")["n"] == list(range(1000, 1010))


def test_a_file_lost_after_opening_is_an_error_that_a_new_load_mends(spec):
    dataset = load_dataset(spec, split="test")
    os.unlink(dataset.cache_files[0]["filename"])
    with pytest.raises(CacheError, match="Load the dataset again"):
        dataset[0]
    assert load_dataset(spec, split="test")[0] == dataset[0] == {"n": 1000, "word": "é1000"}


def test_a_newer_format_is_refused(spec, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(records, "FORMAT", records.FORMAT + 1)
        load_dataset(spec)
    with pytest.raises(CacheError, match="Upgrade Loadstone"):
        load_dataset(spec)


@pytest.mark.parametrize("umask", [0o002, 0o077])
def test_files_follow_the_umask(spec, cache_dir, umask):
    before = os.umask(umask)
    try:
        load_dataset(spec)
    finally:
        os.umask(before)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in cache_dir.rglob("*")}
    assert modes == {(True, 0o777 & ~umask), (False, 0o666 & ~umask)}


# Permissions do not bind root, so the process refuses its own writes, and any lock or connection outright.
READ_ONLY = """
import errno, os, sys
def refuse(event, arguments):
    if event in ("socket.connect", "fcntl.flock"):
        os._exit(3)
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.mkdir", "os.rename", "os.remove", "os.utime"):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
import loadstone
print(sum(loadstone.load_dataset(sys.argv[1], split=sys.argv[2])["n"]))
"""


@pytest.mark.parametrize(("split", "numbers"), [("train", TRAIN), ("train[:150]", TRAIN[:150])])
def test_a_warm_load_needs_no_write_lock_or_request(spec, cache_dir, split, numbers):
    load_dataset(spec)
    for path in cache_dir.rglob("*.arrow"):  # As after a copy to another machine.
        os.utime(path)
    assert int(subprocess.check_output([sys.executable, "-c", READ_ONLY, spec, split])) == sum(numbers)


LOADS = """
import sys, loadstone
first = loadstone.load_dataset(sys.argv[1], split="train")
for _ in range(6):
    again = loadstone.load_dataset(sys.argv[1], split="train", download_mode=sys.argv[2])
    assert again["n"] == [row["n"] for row in first] == list(range(300))
"""


def test_six_processes_share_a_cache_while_some_force(spec):
    modes = list(loadstone.DownloadMode) * 2
    processes = [subprocess.Popen([sys.executable, "-c", LOADS, spec, mode]) for mode in modes]
    assert [process.wait(120) for process in processes] == [0] * 6


def test_opening_maps_no_file(spec):
    load_dataset(spec)
    dataset = load_dataset(spec, split="train")

    def mapped():
        return [file["filename"] in Path("/proc/self/maps").read_text() for file in dataset.cache_files]

    assert mapped() == [False] * 3
    assert (dataset[150]["n"], mapped()) == (150, [False, True, False])
