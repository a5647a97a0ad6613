import bz2
import gzip
import hashlib
import io
import lzma
import random
import tarfile
import zipfile

import pyarrow as pa
import pytest

from loadstone.errors import ChecksumError, DataError, LimitError, NotFoundError
from loadstone.fetch import compression
from loadstone.fetch.fetcher import Fetcher
from loadstone.plan import Input, Resource
from loadstone.store.cache import Cache

CODECS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}
TEXT = b"".join(b"line %d\n" % number for number in range(3000))


def zip_of(members):
    """A member whose content is text is a link to that path."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o120777 if isinstance(content, str) else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tar_of(members, link=tarfile.SYMTYPE):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, str):
                entry.type, entry.linkname, content = link, content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


ARCHIVES = {"zip": zip_of, "tar": tar_of, "tar.gz": lambda members: gzip.compress(tar_of(members))}
each_archive = pytest.mark.parametrize("kind", ARCHIVES)


def contents(files):
    found = {}
    for file in files:
        with file.open() as stream:
            found[file.path.rpartition("/site/")[2]] = stream.read()
    return found


@pytest.fixture
def read(site):
    def read(name, content, *members):
        (site / name).write_bytes(content)
        return contents(Fetcher(Cache.at()).files([Input(Resource(str(site / name)), members)]))

    return read


@pytest.mark.parametrize("codec", CODECS)
def test_compression_is_told_by_content_and_read_to_the_last_stream(read, codec):
    assert read("rows", CODECS[codec](TEXT) + CODECS[codec](b"more")) == {"rows": TEXT + b"more"}


@pytest.mark.parametrize("kind", [*CODECS, *ARCHIVES])
def test_a_cut_or_altered_file_is_an_error_and_never_fewer_bytes(read, kind):
    members = {"a": TEXT, "b": TEXT[::-1]}
    whole = CODECS[kind](TEXT) if kind in CODECS else ARCHIVES[kind](members)
    rng = random.Random(3)
    # What follows a tar's end marker is only padding.
    for size in [1, 3, *rng.sample(range(4, len(whole.rstrip(b"\0"))), 8)]:
        with pytest.raises(DataError, match=rf"cut\.{kind}"):
            read(f"cut.{kind}", whole[:size])
    if kind not in ("tar", "zst"):  # These have no checksum of their content.
        middle = len(whole) // 3
        with pytest.raises(DataError, match="damaged"):
            read(f"altered.{kind}", whole[:middle] + bytes([whole[middle] ^ 0x10]) + whole[middle + 1 :])


@each_archive
@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ((), ["d/a.csv", "d/e/b.csv", "d/[1].txt", "d/1.txt"]),
        (("d/*.csv",), ["d/a.csv"]),
        (("**/*.csv",), ["d/a.csv", "d/e/b.csv"]),
        (("d/[1].txt",), ["d/[1].txt"]),
        (("d/[0-9].t?t",), ["d/1.txt"]),
        (("./README.md",), ["README.md"]),
    ],
)
def test_patterns_pick_members(read, kind, members, expected):
    names = ["README.md", "d/a.csv", "d/e/b.csv", "d/._a.csv", "__MACOSX/d/a.csv", "d/[1].txt", "d/1.txt"]
    archive = ARCHIVES[kind]({name: name.encode() for name in names})
    assert read(f"a.{kind}", archive, *members) == {name: name.encode() for name in expected}


@pytest.mark.parametrize("method", ["files", "stream_files"])
def test_archives_nest(server, site, method):
    inner = gzip.compress(tar_of({"x.txt.bz2": bz2.compress(TEXT), "y.txt": b"y"}))
    (site / "a.zip").write_bytes(zip_of({"other.txt": b"o", "inner.tgz": inner}))
    source = Input(Resource(server.url("a.zip")), ("inner.tgz", "x*"))
    assert contents(getattr(Fetcher(Cache.at()), method)([source])) == {"x.txt.bz2": TEXT}


@each_archive
def test_a_missing_member_gets_a_suggestion(read, kind):
    with pytest.raises(NotFoundError, match=r"Did you mean 'd/train\.csv'"):
        read(f"a.{kind}", ARCHIVES[kind]({"d/train.csv": b"1"}), "d/trian.csv")


def test_two_members_of_one_name_are_ambiguous(read):
    with pytest.raises(DataError, match="two members named 'a'"):
        read("a.tar", tar_of({"a": b"1", "./a": b"2"}))


@each_archive
def test_a_members_name_is_never_a_place_on_disk(read, kind, tmp_path, site, cache_dir):
    members = {"../escaped": b"1", f"{tmp_path}/absolute": b"2"}
    assert list(read(f"a.{kind}", ARCHIVES[kind](members)).values()) == [b"1", b"2"]
    assert list(tmp_path.iterdir()) == [site]
    assert not list(cache_dir.rglob("escaped")) + list(cache_dir.parent.glob("escaped"))
    for pattern in "../site/a.bin", str(site / "a.bin"):
        with pytest.raises(NotFoundError):
            read(f"a.{kind}", ARCHIVES[kind](members), pattern)


@each_archive
def test_a_symbolic_link_is_neither_followed_nor_dropped_from_a_pattern(read, kind, site):
    archive = ARCHIVES[kind]({"a.csv": b"1", "b.csv": str(site / "a.bin")})
    assert read(f"a.{kind}", archive) == {"a.csv": b"1"}
    with pytest.raises(DataError, match=r"b\.csv is a link"):
        read(f"a.{kind}", archive, "*.csv")


def test_a_hard_link_gives_the_bytes_of_its_member_and_no_others(read, site):
    archive = tar_of({"a.csv": b"1", "b.csv": "a.csv", "c.txt": str(site / "a.bin")}, tarfile.LNKTYPE)
    assert read("a.tar", archive, "*.csv") == {"a.csv": b"1", "b.csv": b"1"}
    with pytest.raises(DataError, match="is a link"):
        read("a.tar", archive, "c.txt")


@pytest.mark.parametrize("kind", ["gz", "zip", "nested", "links"])
def test_huge_expansion_is_refused(read, kind, monkeypatch):
    monkeypatch.setattr(compression, "FREE_EXPANSION_BYTES", 1 << 20)
    zeros = bytes(4 << 20)
    bombs = {
        "gz": lambda: gzip.compress(zeros),
        "zip": lambda: zip_of({"a": zeros}),
        "nested": lambda: zip_of({f"{number}.gz": gzip.compress(zeros[: 1 << 19]) for number in range(8)}),
        "links": lambda: gzip.compress(tar_of({"a": zeros[: 1 << 19]} | dict.fromkeys("bcde", "a"), tarfile.LNKTYPE)),
    }
    with pytest.raises(LimitError, match="over 500 times"):
        read("bomb", bombs[kind]())


def test_endless_nesting_is_refused(read):
    content = b"rows"
    for _ in range(9):
        content = gzip.compress(content)
    with pytest.raises(LimitError, match="8 levels"):
        read("a.gz", content)


def test_a_saved_web_page_is_not_data(read):
    with pytest.raises(DataError, match="web page"):
        read("a.csv", b"<!doctype html><html></html>")


def test_a_local_file_is_verified_and_known_to_have_changed(site, data):
    path, fetcher = site / "a.bin", Fetcher(Cache.at())
    resource = Resource(str(path), digest=f"sha256:{hashlib.sha256(data).hexdigest()}")
    assert fetcher.fetch([resource])[0].path == str(path)
    path.write_bytes(data[::-1])
    with pytest.raises(DataError, match="changed while"):
        fetcher.check_unchanged([resource])
    with pytest.raises(ChecksumError):
        Fetcher(Cache.at()).fetch([resource])
