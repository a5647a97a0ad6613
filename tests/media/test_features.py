"""Image and Audio: what goes in comes out, and no row depends on a file."""

import io
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import PIL.Image
import pytest

from loadstone import Audio, Dataset, Features, Image, List, Value, load_dataset
from loadstone.errors import DataError, LimitError, MissingExtraError, UsageError
from tests.support.media import flac, picture, pixels, plain, wav, write_files


def column(values, feature):
    return Dataset.from_dict({"x": values}, {"x": feature})


def test_every_form_of_an_image_gives_its_pixels(tmp_path):
    data, path = picture(1), tmp_path / "a.png"
    path.write_bytes(data)
    forms = [data, path, str(path), {"path": path}, {"bytes": data, "path": "gone.png"}, pixels(1), pixels(1).tolist()]
    with PIL.Image.open(path) as opened:
        dataset = column([*forms, opened, PIL.Image.fromarray(pixels(1)), None], Image())
    path.unlink()
    assert plain(dataset[:]["x"]) == [pixels(1).tolist()] * 9 + [None]
    assert dataset.cast_column("x", Image(decode=False))[1] == {"x": {"bytes": data, "path": str(path)}}
    assert plain(column(np.stack([pixels(1), pixels(2)]), Image())[1]["x"]) == pixels(2).tolist()


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "I;16", "F"])
def test_pillow_images_are_inferred_and_lose_nothing(mode):
    image = PIL.Image.fromarray(pixels(2, (5, 7))).convert(mode)
    dataset = Dataset.from_list([{"one": image, "many": [image], "inner": {"x": image}}, {"many": [None]}])
    assert dataset.features == Features(one=Image(), many=List(Image()), inner={"x": Image()})
    for found in dataset[0]["one"], dataset[0]["many"][0], dataset[0]["inner"]["x"]:
        assert (found.mode, plain(found)) == (mode, plain(image))


def test_an_opened_file_is_kept_only_while_it_is_unchanged(tmp_path):
    write_files(tmp_path, {"a.jpg": picture(1, format="JPEG")})
    with PIL.Image.open(tmp_path / "a.jpg") as kept, PIL.Image.open(tmp_path / "a.jpg") as edited:
        edited.putpixel((0, 0), (1, 2, 3))
        dataset = Dataset.from_dict({"x": [kept, edited]})
    assert dataset.cast_column("x", Image(decode=False))[0]["x"]["bytes"] == picture(1, format="JPEG")
    assert dataset[1]["x"].getpixel((0, 0)) == (1, 2, 3)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF"])
def test_images_are_upright_and_in_the_mode_asked_for(format):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    image = column([picture(1, format=format, exif=exif)], Image(mode="L"))[0]["x"]
    assert (image.mode, image.size) == ("L", (4, 6))


@pytest.mark.parametrize("value", [np.full((2, 2, 3), 256), np.full((2, 2, 3), 0.5), np.zeros((3, 9, 9), np.uint8), 7])
def test_what_no_image_holds_is_refused(value):
    with pytest.raises(DataError, match=r"(?s)Row 1, column 'x'.*is not an Image"):
        column([None, value], Image())


def test_a_broken_file_fails_its_own_row():
    dataset = column([{"bytes": picture(1)[:60], "path": "cut.png"}, picture(1), b"text"], Image())
    assert plain(dataset[1]["x"]) == pixels(1).tolist()
    with pytest.raises(DataError, match=r"cut\.png cannot be decoded"):
        dataset[0]
    with pytest.raises(DataError, match="format is unknown"):
        dataset[2]
    with pytest.raises(DataError, match="A sound cannot be decoded"):
        column([b"text"], Audio())[0]


def test_bombs_are_refused_before_they_are_decoded():
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + picture(1)[24:29]
    bomb = picture(1)[:12] + header + struct.pack(">I", zlib.crc32(header)) + picture(1)[33:]
    with pytest.raises(LimitError, match="MAX_IMAGE_PIXELS"):
        column([bomb], Image())[0]
    with pytest.raises(LimitError, match="samples"):
        column([wav(np.zeros(100_000), rate=1)], Audio(16000))[0]


def test_sounds_keep_their_samples():
    floats = np.random.default_rng(0).normal(size=50).astype(np.float32)
    arrays = [{"array": array, "sampling_rate": 44100} for array in (floats, floats.tolist(), np.int16([1, -2]))]
    rows = column([*arrays, wav([3, -4]), flac([5, 6])], Audio())["x"]
    assert rows[0]["array"].tolist() == rows[1]["array"].tolist() == floats.tolist()
    assert plain(list(rows)[2:]) == [(44100, [1, -2]), (8000, [3, -4]), (16000, [5, 6])]


def test_channels():
    stereo = column([wav([[2, 4], [6, 10], [0, 2]]), wav([1, 2])], Audio())
    assert plain(stereo[:]["x"]) == [(8000, [3, 8, 1]), (8000, [1, 2])]
    assert plain(stereo.cast_column("x", Audio(mono=False))[:]["x"]) == [
        (8000, [[2, 6, 0], [4, 10, 2]]),
        (8000, [[1, 2]]),
    ]
    both = stereo.cast_column("x", Audio(num_channels=2))
    assert plain(column(both[:]["x"], Audio(num_channels=2))[1]["x"]) == (8000, [[1, 2], [1, 2]])
    with pytest.raises(DataError, match="2 channels"):
        stereo.cast_column("x", Audio(num_channels=3))[0]


def test_resampling_keeps_a_tone_and_drops_what_would_alias():
    def tone(pitch, rate):
        return np.sin(2 * np.pi * pitch * np.arange(rate) / rate)

    dataset = column([{"array": tone(440, 44100) + tone(15000, 44100), "sampling_rate": 44100}], Audio())
    sound = dataset.cast_column("x", Audio(sampling_rate=16000))[0]["x"]
    assert (sound["sampling_rate"], sound["array"].dtype) == (16000, np.float32)
    assert np.abs(sound["array"] - tone(440, 16000))[500:-500].max() < 1e-3


@pytest.mark.parametrize("value", [np.zeros(5), {"array": [0.5]}, {"array": np.zeros((9, 2)), "sampling_rate": 8000}])
def test_what_is_no_sound_is_refused(value):
    with pytest.raises(DataError, match="is not an Audio"):
        column([value], Audio())


def test_bad_settings():
    for make in (
        lambda: Audio(0),
        lambda: Audio("16k"),
        lambda: Image(False),
        lambda: column([picture(1)], Image("x"))[0],
    ):
        with pytest.raises(UsageError):
            make()


@pytest.mark.parametrize(
    ("wrap", "feature"), [(str, Image()), (lambda path: [path], List(Image())), (lambda path: {"path": path}, Image())]
)
def test_a_cast_of_paths_follows_the_files_and_outlives_them(tmp_path, wrap, feature):
    path = tmp_path / "a.png"
    paths, casts = Dataset.from_dict({"x": [wrap(str(path)), None]}), []
    for seed in 1, 2:
        path.write_bytes(picture(seed))
        os.utime(path, (0, 0))
        casts.append(paths.cast_column("x", feature).map(lambda row: {"sum": np.sum(plain(row["x"]) or 0)}))
    path.unlink()
    assert [cast[0]["sum"] for cast in casts] == [pixels(1).sum(), pixels(2).sum()]
    assert np.squeeze(plain(casts[0][0]["x"])).tolist() == pixels(1).tolist()
    with pytest.raises(DataError, match=r"Row 0.*is not a file"):
        paths.cast_column("x", feature)


def test_paths_that_a_map_returns_are_never_stale(tmp_path):
    source = load_dataset("text", data_files=write_files(tmp_path, {"a.txt": str(tmp_path / "a.png")}), split="train")
    for seed in 1, 2:
        (tmp_path / "a.png").write_bytes(picture(seed))
        mapped = source.map(lambda row: {"x": row["text"]}, features=Features(text="string", x=Image()))
        assert plain(mapped[0]["x"]) == pixels(seed).tolist()


def test_a_map_of_images_is_cached(tmp_path, capfd):
    source = load_dataset(write_files(tmp_path, {"a.png": picture(1)}), split="train")
    for _ in range(2):
        source.map(lambda row: print("called") or {"image": row["image"].rotate(180)})
    assert capfd.readouterr().out == "called\n"


@pytest.mark.parametrize(("name", "text"), [("a.csv", "x\n{}\n"), ("a.jsonl", '{{"x": {{"path": "{}"}}}}\n')])
def test_a_load_never_reads_the_files_that_its_data_names(tmp_path, name, text):
    write_files(tmp_path, {"a.png": picture(1), name: text.format(tmp_path / "a.png")})
    with pytest.raises(DataError, match=r"line \d.*cast_column"):
        load_dataset(str(tmp_path / name), features=Features(x=Image()))


@pytest.mark.parametrize("batched", [False, True])
def test_map_stores_what_it_is_given(batched):
    def changed(row):
        quiet = row["audio"] | {"array": row["audio"]["array"] / 2}
        return {"image": row["image"].rotate(180), "new": row["image"].convert("L"), "audio": quiet}

    def in_batches(batch):
        rows = [changed(dict(zip(batch, row, strict=True))) for row in zip(*batch.values(), strict=True)]
        return {name: [row[name] for row in rows] for name in rows[0]}

    source = Dataset.from_dict(
        {"image": [picture(1)] * 2, "audio": [wav([2, 4])] * 2}, {"image": Image(), "audio": Audio()}
    )
    result = source.map(in_batches if batched else changed, batched=batched)
    assert result.features == Features(image=Image(), audio=Audio(), new=Image())
    assert plain(result[1])["image"] == pixels(1)[::-1, ::-1].tolist()
    assert (result[1]["new"].mode, plain(result[1]["audio"])) == ("L", (8000, [1, 2]))


def test_map_sees_edits_in_place_and_may_replace_media_by_other_values():
    source = column([picture(1)], Image())
    assert source.map(lambda row: row["x"].putpixel((0, 0), (1, 2, 3)) or row)[0]["x"].getpixel((0, 0)) == (1, 2, 3)
    assert source.map(lambda row: {"x": row["x"].mode}).features["x"] == Value("string")
    assert source.map(lambda row: {"x": np.asarray(row["x"]) / 2})[0]["x"] == (pixels(1) / 2).tolist()


def test_generated_images_are_inferred():
    dataset = Dataset.from_generator(lambda: ({"x": PIL.Image.open(io.BytesIO(picture(at)))} for at in range(20)))
    assert (dataset.features["x"], plain(dataset[19]["x"])) == (Image(), pixels(19).tolist())


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "soundfile", None)
    with pytest.raises(MissingExtraError, match=r"loadstone\[media\]"):
        column([wav([1])], Audio())[0]


def test_a_cached_row_needs_only_pillow(tmp_path):
    folder = write_files(tmp_path, {"a/1.png": picture(1), "b/1.png": picture(2)})
    load_dataset(folder)
    code = f"import loadstone, sys; loadstone.load_dataset({folder!r})['train'][0]; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"pandas", "pyarrow.compute", "jsonschema", "soundfile", "PIL"}.intersection(modules) == {"PIL"}
