"""IDX files, fixed-size records and WebDataset tars."""

import gzip
import io
import struct
import tarfile

import numpy as np
import pytest

from loadstone import Array2D, Audio, Features, Image, load_dataset
from loadstone.errors import DataError, UsageError
from tests.support.files import tar_gz, tarred
from tests.support.media import idx, picture, pixels, plain, wav, write_files

LABELS = idx(np.uint8([3, 4]))


def load(folder, format, *contents, **options):
    files = {f"{at}.{'tar' if format == 'webdataset' else 'bin'}": content for at, content in enumerate(contents)}
    write_files(folder, files)
    return load_dataset(format, data_files=[folder / name for name in files], split="train", **options)


@pytest.mark.parametrize("shape", [(5, 7), (1, 1), (3, 1, 1), (3, 2, 2), (4, 1, 3), (2, 5, 4), (1500, 1500)])
def test_idx_images(tmp_path, shape):
    images = pixels(0, (2, *shape))
    dataset = load(tmp_path, "idx", idx(images), LABELS)
    assert (dataset.features, dataset["label"]) == (Features(image=Image(), label="uint8"), [3, 4])
    assert [row["image"].tobytes() for row in dataset] == [image.tobytes() for image in images]


def test_idx_numbers(tmp_path):
    dataset = load(tmp_path, "idx", idx(np.float32([[0.5, -2], [1, 3]])), idx(np.int16([-300, 1])), columns=["x", "y"])
    assert dataset[:] == {"x": [[0.5, -2], [1, 3]], "y": [-300, 1]}
    features = Features(image=Array2D((3, 3), "uint8"), label="int64")
    assert (
        load(tmp_path, "idx", idx(pixels(0, (2, 3, 3))), LABELS, features=features)["image"]
        == pixels(0, (2, 3, 3)).tolist()
    )


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ([idx(pixels(0, (3, 2, 2))), LABELS], "do not line up"),
        ([idx(pixels(0, (2, 2, 2)))[:-1], LABELS], "ends before the 2 items"),
        ([idx(pixels(0, (2, 2, 2))) + b"x", LABELS], "more than the 2 items"),
        ([b"a,b\n", LABELS], "not an IDX file"),
        ([LABELS[:6], LABELS], "within its header"),
        ([struct.pack(">4I", 2051, 2, 1 << 20, 1 << 20), LABELS], "The limit is"),
        ([LABELS, idx(pixels(0, (2, 2, 2)))], "images first"),
        ([LABELS], "a file for each"),
    ],
)
def test_bad_idx(tmp_path, contents, message):
    with pytest.raises((DataError, UsageError), match=message):
        load(tmp_path, "idx", *contents)


def test_fixed_records(tmp_path):
    fields = [{"name": "n", "dtype": "int16"}, {"name": "xy", "dtype": "float32", "shape": [2]}]
    data = b"head" + struct.pack(">h2fh2f", -300, 0.5, 1, 7, 2, 3)
    options = {"fields": fields, "header_bytes": 4, "byte_order": "big"}
    assert load(tmp_path, "fixed_records", data, **options)[:] == {"n": [-300, 7], "xy": [[0.5, 1], [2, 3]]}
    with pytest.raises(DataError, match="ends 9 bytes into a record of 10"):
        load(tmp_path, "fixed_records", data[:-1], **options)


def shard(*keys):
    members = {}
    for key in keys:
        np.save(array := io.BytesIO(), np.float32([key, 0.5]))
        ends = {
            "PNG": picture(key),
            "cls": f"{key}\n",
            "json": f'{{"n": {key}}}',
            "en.txt.gz": gzip.compress(b"caf\xc3\xa9"),
        }
        ends |= {"wav": wav([key]), "npy": array.getvalue(), "pkl": b"\x80."}
        members |= {f"v1.0/{key}.{end}": content for end, content in ends.items()}
    return gzip.decompress(tar_gz(members))


@pytest.mark.parametrize("streaming", [False, True])
def test_webdataset(tmp_path, streaming):
    folder = write_files(tmp_path, {"train-0.tar": shard(1, 2), "train-1.tar": shard(2), "test-0.tar": shard(3)})
    named = load_dataset("webdataset", data_files=f"{folder}/train-*.tar", split="train", streaming=streaming)
    found = load_dataset(folder, streaming=streaming)
    expected = [
        {"png": pixels(key).tolist(), "cls": key, "json": {"n": key}, "en.txt": "café", "wav": (8000, [key])}
        | {"npy": [key, 0.5], "pkl": b"\x80.", "__key__": f"v1.0/{key}", "__url__": f"{folder}/train-{at}.tar"}
        for at, key in [(0, 1), (0, 2), (1, 2)]
    ]
    assert plain(list(named)) == plain(list(found["train"])) == expected
    assert (named.features["png"], named.features["wav"], list(found)) == (Image(), Audio(), ["train", "test"])


@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_shards_with_any_names_and_sizes(tmp_path, format):
    random, members = np.random.default_rng(format), {}
    for at in range(100):
        key = random.choice(["", "é/", "x" * 94, "y" * 120 + "/"]) + f"{at:02}"
        members[key] = b"x" + random.bytes(random.choice([0, 510, 511, 512, 65_535, 65_536, 200_000]))
    plain = tarred({f"{key}.bin": content for key, content in members.items()}, format=format)
    for shard in plain, gzip.compress(plain, 1):
        assert {row["__key__"]: row["bin"] for row in load(tmp_path, "webdataset", shard)} == members
    with pytest.raises(DataError, match="damaged"):
        load(tmp_path, "webdataset", plain.replace(b"50.bin\0", b"5O.bin\0"))


def test_webdataset_keeps_fields_that_come_late(tmp_path):
    dataset = load(tmp_path, "webdataset", tar_gz({"a.txt": "x"}), tar_gz({"b.txt": "y", "b.png": picture(1)}))
    assert plain(dataset[:]["png"]) == [None, pixels(1).tolist()]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a.txt": "x", "b.txt": "y", "a.cls": "1"}, r"a\.cls lies apart"),
        ({"a.cls": "cat"}, r"a\.cls is not a valid \.cls"),
        ({"a.json": "{"}, r"a\.json is not a valid"),
        ({"a.txt": "x", "a.TXT": "y"}, "second 'txt'"),
        ({"a": "x"}, "no extension"),
    ],
)
def test_bad_webdataset(tmp_path, members, message):
    with pytest.raises(DataError, match=message):
        load(tmp_path, "webdataset", tar_gz(members))
