"""Cold loads of image folders and WebDataset tars, and reading their rows.

`datasets` keeps only the paths of a folder's files, where Loadstone hashes and copies them. Its sounds need FFmpeg, so
none are timed. Decoding is nearly all Pillow's work, so its time alone is shown too.
"""

import io
import json
import shutil
import tarfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import PIL.Image

import loadstone
from benchmarks.harness import Case

LIBRARIES = {"loadstone": loadstone, "datasets": datasets}
SHAPES = {"300 thumbnails": (300, 32), "10,000 thumbnails": (10_000, 32), "2,000 photographs": (2000, 400)}


def cases(folder: Path) -> Iterator[Case]:
    for name, (count, side) in SHAPES.items():
        for kind, builder, write in (
            ("imagefolder", "imagefolder", _write_classes),
            ("imagefolder with metadata", "imagefolder", _write_described),
            ("WebDataset", "webdataset", _write_shards),
        ):
            yield _cold_load(f"cold {kind}, {name}", builder, folder, partial(write, count, side))
            shutil.rmtree(folder / "data", ignore_errors=True)
    yield _decoding("thumbnails", 5000, 32, target=2)
    yield _decoding("photographs", 300, 400, target=None)


@cache
def _jpegs(side: int) -> list[bytes]:
    random, files = np.random.default_rng(side), []
    for _ in range(50):
        image = PIL.Image.fromarray(random.integers(0, 256, (side // 8, side // 8, 3), np.uint8))
        image.resize((side, side)).save(buffer := io.BytesIO(), "JPEG", quality=85)
        files.append(buffer.getvalue())
    return files


def _write_classes(count: int, side: int, data: Path) -> None:
    for at in range(count):
        (data / f"class{at % 10}").mkdir(parents=True, exist_ok=True)
        (data / f"class{at % 10}/{at:06}.jpg").write_bytes(_jpegs(side)[at % 50])


def _write_described(count: int, side: int, data: Path) -> None:
    _write_classes(count, side, data)
    rows = ({"file_name": f"class{at % 10}/{at:06}.jpg", "text": f"Picture {at}"} for at in range(count))
    (data / "metadata.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def _write_shards(count: int, side: int, data: Path) -> None:
    data.mkdir()
    for shard in range(4):
        with tarfile.open(data / f"{shard}.tar", "w") as archive:
            for at in range(shard, count, 4):
                for field, content in {"jpg": _jpegs(side)[at % 50], "json": b'{"n": %d}' % at}.items():
                    member = tarfile.TarInfo(f"{at:06}.{field}")
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))


def _cold_load(name: str, builder: str, folder: Path, write: Callable[[Path], None]) -> Case:
    data, output = folder / "data", folder / "output"

    def before() -> None:
        if not data.exists():
            write(data)
        shutil.rmtree(output, ignore_errors=True)

    def load(library: Any) -> Any:
        return library.load_dataset(builder, data_dir=str(data), split="train", cache_dir=str(output))

    def sample(dataset: Any) -> Any:
        return len(dataset), [_comparable(dataset[at]) for at in range(0, len(dataset), 97)]

    runs = {key: partial(load, library) for key, library in LIBRARIES.items()}
    return Case(name, runs, 2, summary=sample, before=before, repeats=3)


def _decoding(name: str, count: int, side: int, target: float | None) -> Case:
    @cache
    def dataset(library: Any) -> Any:
        columns = {"image": [_jpegs(side)[at % 50] for at in range(count)], "label": list(range(count))}
        return library.Dataset.from_dict(columns).cast_column("image", library.Image())

    def read(library: Any) -> Any:
        rows = dataset(library)
        return [rows[at]["image"].getpixel((5, 5)) for at in range(count)]

    runs: dict[str, Callable[[], Any]] = {key: partial(read, library) for key, library in LIBRARIES.items()}
    files = [_jpegs(side)[at % 50] for at in range(count)]
    runs["Pillow alone"] = lambda: [PIL.Image.open(io.BytesIO(file)).getpixel((5, 5)) for file in files]
    return Case(f"decode {name}", runs, target, before=lambda: list(map(dataset, LIBRARIES.values())), per=count)


def _comparable(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value.tobytes() if hasattr(value, "tobytes") else value for name, value in row.items()}
