"""Images and sounds."""

import hashlib
import re

import numpy as np

from tests.catalog.contract import Layout, Real
from tests.support.files import gzipped, tar_gz, zipped
from tests.support.media import flac, idx, picture, pixels, plain, wav


def _idx_layout(name):
    files, rows = {}, {}
    for seed, (split, prefix) in enumerate({"train": "train", "test": "t10k"}.items()):
        images, labels = pixels(seed, (3, 28, 28)), [9, seed, 5]
        files[f"{prefix}-images-idx3-ubyte.gz"] = gzipped(idx(images))
        files[f"{prefix}-labels-idx1-ubyte.gz"] = gzipped(idx(np.array(labels, np.uint8)))
        rows[split] = [{"image": image.tolist(), "label": label} for image, label in zip(images, labels, strict=True)]
    return Layout(name, None, files, rows, seen=plain)


def _cifar():
    names = {**{f"data_batch_{at}.bin": at for at in (4, 1, 5, 3, 2)}, "test_batch.bin": 9}
    members = {"cifar-10-batches-bin/batches.meta.txt": "airplane\n"}
    for name, label in names.items():
        planes = (pixels(label, (32, 32, 3))[:, :, colour].tobytes() for colour in range(3))
        members[f"cifar-10-batches-bin/{name}"] = 2 * (bytes([label]) + b"".join(planes))
    labels = {"train": [1, 1, 2, 2, 3, 3, 4, 4, 5, 5], "test": [9, 9]}
    rows = {split: [{"img": pixels(at, (32, 32, 3)).tolist(), "label": at} for at in labels[split]] for split in labels}
    return Layout("cifar10", None, {"cifar-10-binary.tar.gz": tar_gz(members)}, rows, seen=plain)


def _omniglot():
    files, rows = {}, {}
    names = {"train": "background", "test": "evaluation", "small1": "background_small1", "small2": "background_small2"}
    for seed, (split, name) in enumerate(names.items()):
        member = f"images_{name}/Mkhedruli_(Georgian)/character10/090{seed}_20.png"
        files[f"images_{name}.zip"] = zipped({f"images_{name}/": "", member: picture(seed)})
        row = {"alphabet": "Mkhedruli_(Georgian)", "character": 10, "character_id": 900 + seed, "drawer": 20}
        rows[split] = [{"image": pixels(seed).tolist(), **row}]
    return Layout("omniglot", None, files, rows, seen=plain)


def _spoken_digit():
    folder = "free-spoken-digit-dataset-1.0.9"
    members = {f"{folder}/recordings/7_theo_{at}.wav": wav([at, -at]) for at in (0, 10, 4, 49, 5)}
    rows = {
        split: [{"audio": (8000, [at, -at]), "label": 7, "speaker": "theo", "index": at} for at in indices]
        for split, indices in {"train": (5, 10, 49), "test": (0, 4)}.items()
    }
    files = {"v1.0.9.tar.gz": tar_gz({f"{folder}/metadata.py": "", **members})}
    return Layout("spoken_digit", "v1.0.9", files, rows, seen=plain)


def _librispeech(config, **subsets):
    files, rows = {}, {}
    for speaker, (subset, split) in enumerate(subsets.items(), 19):
        subset = subset.replace("_", "-")
        folder = f"LibriSpeech/{subset}/{speaker}"
        sounds = {
            f"{speaker}-{end}": f"{folder}/{end[0]}/{speaker}-{end}.flac" for end in ("1-0001", "1-0000", "2-0000")
        }
        first, second, third = ({path: flac([speaker, len(key), at])} for at, (key, path) in enumerate(sounds.items()))
        one = {f"{folder}/1/{speaker}-1.trans.txt": f"{speaker}-1-0000 IT'S NO 1\n{speaker}-1-0001 IT'S NO 0\n"}
        two = {f"{folder}/2/{speaker}-2.trans.txt": f"{speaker}-2-0000 IT'S NO 2\n"}
        files[f"{subset}.tar.gz"] = tar_gz({"LibriSpeech/BOOKS.TXT": "x"} | first | second | one | two | third)
        rows[split] = [
            {"file": path, "audio": (16000, [speaker, len(key), at]), "text": f"IT'S NO {at}"}
            | {"speaker_id": speaker, "chapter_id": 1 + at // 2, "id": key}
            for at, (key, path) in enumerate(sounds.items())
        ]
    return Layout("librispeech_asr", config, files, rows, seen=plain)


def _sphere(samples):
    fields = ["channel_count -i 1", f"sample_count -i {len(samples)}", "sample_rate -i 16000", "sample_n_bytes -i 2"]
    header = "\n".join(["NIST_1A", "   1024", *fields, "sample_byte_format -s2 01", "end_head", ""])
    return header.encode().ljust(1024) + np.array(samples, "<i2").tobytes()


def _timit(spelt):
    files, rows = {}, {"train": [], "test": []}
    for at, stem in enumerate(
        ["TRAIN/DR1/FCJF0/SA1", "TRAIN/DR1/FCJF0/SX37", "TRAIN/DR2/MRVG0/SA1", "TEST/DR8/MPAM0/SI9"]
    ):
        ends = {"WAV": _sphere([at, 7]), "TXT": f"0 2 Text {at}, its own.\n", "PHN": f"0 1 h#\n1 2 s{at}\n"}
        ends |= {"WRD": f"0 2 w{at}\n", "WAV.wav": wav([0])}
        files |= {spelt(f"LDC/TIMIT/{stem}.{end}"): content for end, content in ends.items()}
        split, region, speaker, name = spelt(stem).split("/")
        row = {"file": spelt(f"{stem}.WAV"), "audio": (16000, [at, 7]), "text": f"Text {at}, its own."}
        row["phonetic_detail"] = {"start": [0, 1], "stop": [1, 2], "utterance": ["h#", f"s{at}"]}
        row["word_detail"] = {"start": [0], "stop": [2], "utterance": [f"w{at}"]}
        row |= {"dialect_region": region, "sentence_type": name[:2], "speaker_id": speaker[1:], "id": name}
        rows[split.lower()].append(row)
    return Layout("timit_asr", None, files, rows, True, lambda row: plain(row) | {"file": _last(row["file"], 4)})


def _last(path, count):
    return "/".join(path.split("/")[-count:])


def _oracle_first(entry):
    raw = entry["first_row"]
    yield None, "test", entry["rows"], {"image": raw["pixels_sha256"]} if isinstance(raw, dict) else {"label": raw}


def _omniglot_first(entry):
    raw = entry["first_row"]
    numbers = map(int, re.findall(r"\d+", _last(raw["member"], 2)))
    row = dict(zip(("character", "character_id", "drawer"), numbers, strict=True))
    row |= {"alphabet": raw["member"].split("/")[1], "image": (raw["width"], raw["height"], "1")}
    yield None, entry["split"], entry["rows"], row


def _digit_first(entry):
    if entry["url"].endswith("/0_george_0.wav"):
        yield None, "test", 300, {"audio": entry["first_row"]["frames"], "label": 0, "speaker": "george", "index": 0}


CHECKS = [
    Real(
        "oracle_mnist",
        _oracle_first,
        lambda row: row | {"image": hashlib.sha256(row["image"].tobytes()).hexdigest()},
        False,
    ),
    Real("omniglot", _omniglot_first, lambda row: row | {"image": (*row["image"].size, row["image"].mode)}),
    Real("spoken_digit", _digit_first, lambda row: row | {"audio": len(row["audio"]["array"])}, False),
    *map(_idx_layout, ("fashion_mnist", "mnist", "oracle_mnist")),
    _cifar(),
    _omniglot(),
    _spoken_digit(),
    _librispeech(
        "clean", train_clean_100="train.100", train_clean_360="train.360", dev_clean="validation", test_clean="test"
    ),
    _librispeech("other", train_other_500="train.500", dev_other="validation", test_other="test"),
    _timit(str),
    _timit(str.lower),
]
