"""Media through formats, streams, saved folders, exports and the command line."""

import json

import datasets
import numpy as np
import pytest
from click.testing import CliRunner

import loadstone
from loadstone import Audio, Dataset, Features, Image, load_dataset, load_from_disk
from loadstone.cli import main
from tests.support.media import picture, pixels, plain, wav, write_files

FEATURES = Features(image=Image(mode="RGB"), audio=Audio(8000))
ROWS = [{"image": pixels(at).tolist(), "audio": (8000, [at, 2])} for at in range(3)]


@pytest.fixture
def dataset():
    return Dataset.from_list([{"image": picture(at), "audio": wav([at, 2])} for at in range(3)], FEATURES)


def test_numpy_and_torch(dataset):
    stacked = np.stack([pixels(at) for at in range(3)])
    assert np.array_equal(dataset.with_format("numpy")[:]["image"], stacked)
    tensors = dataset.with_format("torch")
    assert tensors[:]["image"].tolist() == stacked.transpose(0, 3, 1, 2).tolist()
    assert (tensors[1]["audio"]["array"] * 32768).tolist() == [1, 2]
    flipped = tensors.map(lambda row: {"image": row["image"].flip(2)}).with_format(None)
    assert plain(flipped[1]["image"]) == pixels(1)[:, ::-1].tolist()


def test_streams(dataset, tmp_path):
    stream = dataset.to_iterable_dataset()
    assert plain(list(stream)) == ROWS
    assert next(iter(stream.map(lambda row: {"grey": row["image"].convert("L")})))["grey"].mode == "L"
    assert len(next(iter(stream.cast_column("audio", Audio(16000))))["audio"]["array"]) == 4
    write_files(tmp_path, {"a.png": picture(1), "a.txt": str(tmp_path / "a.png")})
    paths = load_dataset("text", data_files=tmp_path / "a.txt", split="train", streaming=True)
    assert plain(list(paths.cast_column("text", Image()))) == [{"text": pixels(1).tolist()}]


def test_each_library_opens_what_the_other_saved(dataset, tmp_path):
    dataset.save_to_disk(tmp_path / "ours")
    for peer in datasets.load_from_disk(tmp_path / "ours"), dataset.to_hf():
        assert peer.features == datasets.Features(image=datasets.Image(mode="RGB"), audio=datasets.Audio(8000))
        assert plain(peer.select_columns("image")[1]["image"]) == ROWS[1]["image"]
        assert peer.cast_column("audio", datasets.Audio(decode=False))[1]["audio"]["bytes"] == wav([1, 2])
    peer.save_to_disk(tmp_path / "theirs")
    peer.to_parquet(tmp_path / "theirs.parquet")
    for back in load_from_disk(tmp_path / "theirs"), load_dataset(str(tmp_path / "theirs.parquet"), split="train"):
        assert (back.features, plain(list(back))) == (FEATURES, ROWS)


def test_the_paths_in_a_peer_are_read_in(tmp_path):
    write_files(tmp_path, {"a.png": picture(1)})
    peer = datasets.Dataset.from_dict({"x": [str(tmp_path / "a.png")]})
    ours = loadstone.Dataset.from_hf(peer.cast_column("x", datasets.Image()))
    (tmp_path / "a.png").unlink()
    assert plain(ours[0]["x"]) == pixels(1).tolist()


def test_exports(dataset, tmp_path):
    dataset.to_parquet(tmp_path / "a.parquet")
    assert plain(list(load_dataset(str(tmp_path / "a.parquet"), split="train"))) == ROWS
    assert dataset.to_pandas()["image"][1] == {"bytes": picture(1), "path": None}
    dataset.to_json(tmp_path / "a.jsonl")
    assert plain(list(load_dataset(str(tmp_path / "a.jsonl"), split="train", features=FEATURES))) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [("a.png", picture(1), "<RGB image of 6x4>"), ("a.wav", wav([0] * 4000), "<float32 array of 4000>")],
    ids=["image", "sound"],
)
def test_show(tmp_path, name, content, shown):
    folder = write_files(tmp_path, {name: content})
    for flags in [], ["--json"]:
        result = CliRunner().invoke(main, ["show", folder, *flags], catch_exceptions=False)
        assert shown in result.output
        assert len(result.output) < 400
    assert len(json.loads(result.output)) == 1
