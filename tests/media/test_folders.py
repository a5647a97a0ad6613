"""imagefolder and audiofolder."""

import json
import unicodedata

import pytest

from loadstone import Audio, ClassLabel, Features, Image, List, load_dataset
from loadstone.errors import DataError, UsageError
from tests.support.files import json_lines, parquet, tar_gz, zipped
from tests.support.media import picture, pixels, plain, wav, write_files

SEEDS = {str(pixels(seed).tolist()): seed for seed in range(20)}
PETS = {"train/cat/1.png": picture(1), "train/dog/1.PNG": picture(2), "test/dog/1.png": picture(3)}


def rows(dataset):
    """Each row's values, with an image's seed in its place."""
    return [tuple(SEEDS.get(str(plain(value)), plain(value)) for value in row.values()) for row in dataset]


def loaded(*arguments, **options):
    return {name: rows(split) for name, split in load_dataset(*arguments, **options).items()}


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize("way", ["folder", "data_dir", "patterns", "zip", "tar", "zip for each"])
def test_labels_and_splits_come_from_folders(tmp_path, way, streaming):
    folder = write_files(tmp_path / "pets", {**PETS, "train/.DS_Store": "", "README.md": "Pets"})
    packs = {"all.zip": zipped(PETS), "all.tar.gz": tar_gz({f"pets/{name}": data for name, data in PETS.items()})}
    for split in "train", "test":
        packs[f"each/{split}.zip"] = zipped({k.partition("/")[2]: v for k, v in PETS.items() if k.startswith(split)})
    write_files(tmp_path, packs)
    arguments = {
        "folder": {"path": folder},
        "data_dir": {"path": "imagefolder", "data_dir": folder},
        "patterns": {"path": "imagefolder", "data_files": {name: f"{folder}/{name}/**" for name in ("train", "test")}},
        "zip": {"path": str(tmp_path / "all.zip")},
        "tar": {"path": "imagefolder", "data_dir": tmp_path / "all.tar.gz"},
        "zip for each": {"path": str(tmp_path / "each")},
    }[way]
    assert loaded(**arguments, streaming=streaming) == {"train": [(1, 0), (2, 1)], "test": [(3, 1)]}
    features = load_dataset(**arguments, streaming=streaming)["test"].features
    assert features == Features(image=Image(), label=ClassLabel(names=["cat", "dog"]))


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        (["a.png", "a.bmp", "dev_1.png"], {}, {"train": [(1,), (0,), (2,)]}),
        (["train/a.png", "test/a.png"], {}, {"train": [(0,)], "test": [(1,)]}),
        (["train/a/1.png", "train/b/1.png", "test/1.png"], {}, {"train": [(0, 0), (1, 1)], "test": [(2, None)]}),
        (["train2017/a.png", "val2017/a.png"], {}, {"train": [(0,)], "validation": [(1,)]}),
        (["train/invalid/a.png", "train/valid/a.png"], {}, {"train": [(0, 0), (1, 1)]}),
        (["cat/1.png", "test tube/1.png"], {}, {"train": [(0, 0), (1, 1)]}),
        (["1/a.png", "10/a.png", "2/a.png"], {}, {"train": [(0, 0), (1, 1), (2, 2)]}),
        (["a/1.png", "b/c/1.png"], {}, {"train": [(0,), (1,)]}),
        (["a/1.png", "a/2.png"], {}, {"train": [(0,), (1,)]}),
        (["a/1.png", "a/2.png"], {"drop_labels": False}, {"train": [(0, 0), (1, 0)]}),
        (["a/1.png", "b/1.png"], {"drop_labels": True}, {"train": [(0,), (1,)]}),
        (
            ["a/1.png", "b/1.png"],
            {"features": Features(image=Image(), label=ClassLabel(names=["b", "a"]))},
            {"train": [(0, 1), (1, 0)]},
        ),
    ],
)
def test_layouts(tmp_path, names, options, expected):
    assert loaded(write_files(tmp_path, {name: picture(at) for at, name in enumerate(names)}), **options) == expected


def test_a_few_figures_do_not_hide_the_data(tmp_path):
    files = {"data.zip": zipped({"a.csv": "a\nx\n"}), "figures/1.png": picture(1), "figures/2.png": picture(2)}
    with pytest.warns(UserWarning, match="not csv files"):
        assert loaded(write_files(tmp_path, files)) == {"train": [("x",)]}


def test_a_load_follows_the_files_and_outlives_them(tmp_path):
    before = load_dataset(write_files(tmp_path, PETS), split="train")
    write_files(tmp_path, {"train/cat/1.png": picture(7), "train/bird/1.png": picture(8)})
    (tmp_path / "train/dog/1.PNG").unlink()
    assert loaded(str(tmp_path)) == {"train": [(8, 0), (7, 1)], "test": [(3, 2)]}
    assert rows(before) == [(1, 0), (2, 1)]


def test_sounds(tmp_path):
    folder = write_files(tmp_path, {"no/1.wav": wav([1, 2]), "yes/1.wav": wav([3], 16000)})
    assert (
        loaded(folder) == loaded("audiofolder", data_dir=folder) == {"train": [((8000, [1, 2]), 0), ((16000, [3]), 1)]}
    )
    write_files(tmp_path, {"metadata.csv": "file_name,text\nno/1.wav,No.\nyes/1.wav,Yes.\n"})
    assert load_dataset(folder)["train"].features == Features(audio=Audio(), text="string")


RECORDS = [{"file_name": "b/é.png", "n": 5}, {"file_name": "./a/1.png", "n": 6}, {"file_name": "a\\1.png", "n": 7}]
TABLES = {
    "metadata.csv": "\ufeffFile Name;n\r\n" + "".join(f"{each['file_name']};{each['n']}\r\n" for each in RECORDS),
    "metadata.jsonl": json_lines(*RECORDS),
    "metadata.json": json.dumps(RECORDS),
    "metadata.parquet": parquet(RECORDS),
}


@pytest.mark.parametrize("table", TABLES)
def test_metadata_gives_the_rows(tmp_path, table):
    files = {"a/1.png": picture(1), unicodedata.normalize("NFD", "b/é.png"): picture(2), table: TABLES[table]}
    folder, expected = write_files(tmp_path / "loose", files), [(2, 5), (1, 6), (1, 7)]
    write_files(tmp_path, {"a.zip": zipped(files), "a.tar.gz": tar_gz(files)})
    assert loaded(folder) == loaded(folder, streaming=True) == loaded(str(tmp_path / "a.zip")) == {"train": expected}
    assert loaded(str(tmp_path / "a.tar.gz")) == {"train": [(1, 6), (1, 7), (2, 5)]}
    assert loaded(folder, drop_labels=False) == {"train": [(2, 5, 1), (1, 6, 0), (1, 7, 0)]}
    assert loaded(folder, drop_metadata=True) == {"train": [(1, 0), (2, 1)]}
    assert loaded(folder, features=Features(n="string", image=Image()))["train"][0] == ("5", 2)


def test_metadata_for_each_split_or_for_all(tmp_path):
    own = {
        "train/metadata.csv": "file_name,n\ncat/1.png,1\ndog/1.PNG,2\n",
        "test/metadata.csv": "file_name,n\ndog/1.png,007\n",
    }
    shared = {"metadata.csv": "file_name,n\ntrain/cat/1.png,1\ntest/dog/1.png,007\ntrain/dog/1.PNG,2\n"}
    for name, tables in {"own": own, "shared": shared}.items():
        folder = write_files(tmp_path / name, PETS | tables)
        assert loaded(folder) == {"train": [(1, "1"), (2, "2")], "test": [(3, "007")]}


def test_several_files_in_a_row(tmp_path):
    lines = json_lines({"file_names": ["2.png", "1.png"], "mask_file_name": "1.png"}, {"file_names": []})
    folder = write_files(tmp_path, {"1.png": picture(1), "2.png": picture(2), "metadata.jsonl": lines})
    dataset = load_dataset(folder, split="train")
    assert dataset.features == Features(images=List(Image()), mask=Image())
    assert rows(dataset) == [([pixels(2).tolist(), pixels(1).tolist()], 1), ([], None)]


def test_a_file_that_the_metadata_lacks_is_named(tmp_path):
    folder = write_files(tmp_path, {"1.png": picture(1), "2.png": picture(2), "metadata.csv": "file_name,n\n1.png,1\n"})
    with pytest.warns(UserWarning, match=r"2\.png"):
        assert loaded(folder) == {"train": [(1, 1)]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"metadata.csv": "file_name,n\none.png,1\non.png,2\n"}, r"line 3: 'on.png' is not among.*'one.png'"),
        ({"metadata.csv": "file_name,n\n../outside.png,1\n"}, "is not among"),
        ({"metadata.csv": "file_name,n\n"}, "has no rows"),
        ({"metadata.csv": "name,n\none.png,1\n"}, "needs a column 'file_name'"),
        ({"metadata.csv": "file_name,image\none.png,1\n"}, "has a column 'image'"),
        ({"metadata.csv": "file_name,n\none.png,1\n", "metadata.jsonl": "{}"}, "same folder"),
    ],
)
def test_bad_metadata(tmp_path, files, message):
    with pytest.raises(DataError, match=message):
        load_dataset(write_files(tmp_path / "in", {"one.png": picture(1), "../outside.png": picture(2)} | files))


def test_labels_that_cannot_be_had(tmp_path):
    with pytest.raises(UsageError, match="a folder for each class"):
        load_dataset(write_files(tmp_path, {"train/1.png": picture(1)}), drop_labels=False)


def test_timit_says_how_to_get_it_and_what_a_copy_lacks(tmp_path):
    with pytest.raises(UsageError, match=r"(?s)LDC93S1.*data_dir="):
        load_dataset("timit_asr")
    folder = write_files(tmp_path, {f"{split}/DR1/FCJF0/SA1.WAV": wav([1]) for split in ("TRAIN", "TEST")})
    with pytest.raises(DataError, match=r"no SA1\.TXT beside it"):
        load_dataset("timit_asr", data_dir=folder)
