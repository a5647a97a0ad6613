"""What a built-in spec is tested on. Each module in families/ lists its `CHECKS`, which are of two kinds."""

import importlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import loadstone
from loadstone.registry.find import BUILT_IN
from tests.support.files import encoded

SPECS = Path(BUILT_IN)


class Real(NamedTuple):
    """The publisher's own files."""

    dataset: str
    expect: Callable
    """From an entry of files.json to what it must give: any number of (config, split, rows, part of the first row)."""
    seen: Callable = dict
    """What is compared of a row."""
    locked: bool = True
    """Whether the files of all splits have recorded checksums."""


class Layout(NamedTuple):
    """Tiny files that are built to the documented layout."""

    dataset: str
    config: str | None
    files: dict
    """The content of each file, by the end of its URL, or by its path in data_dir."""
    rows: dict
    """Every row of every split."""
    manual: bool = False
    seen: Callable = dict

    def install(self, folder, monkeypatch):
        """Put the files in a mirror, and give the arguments that load them through a copy of the spec with no lock."""
        spec = folder / f"{self.dataset}.yaml"
        for path in SPECS.iterdir():
            if path.stem == self.dataset:
                (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
        mirror = folder / "mirror"
        monkeypatch.setenv("LOADSTONE_MIRROR", str(mirror))
        monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
        arguments = {"path": str(spec), "name": self.config} | ({"data_dir": mirror} if self.manual else {})
        urls = [] if self.manual else loadstone.load_dataset_builder(**arguments).info.download_checksums
        for end, content in self.files.items():
            (url,) = [end] if self.manual else [url for url in urls if url.endswith(f"/{end}")]
            path = mirror / url.split("://")[-1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encoded(content))
        return arguments


def checks(kind):
    names = sorted(path.stem for path in Path(__file__).with_name("families").glob("*.py"))
    modules = [importlib.import_module(f"tests.catalog.families.{name}") for name in names]
    return [check for module in modules for check in module.CHECKS if isinstance(check, kind)]


def spec_names():
    """The specs of public datasets."""
    return sorted({path.stem for path in SPECS.glob("*.yaml")} - {"demo"})


def one_file(first=dict):
    """The `expect` of a dataset that has a file for each split. `first` turns a raw row into the dataset's."""

    def expect(entry):
        if entry["split"]:
            yield entry["config"], entry["split"], entry["rows"], first(entry["first_row"])

    return expect
