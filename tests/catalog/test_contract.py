"""One contract for every built-in spec: its files give exactly the expected rows."""

import json

import pytest

import loadstone
from tests.catalog import page
from tests.catalog.contract import Layout, Real, checks, spec_names


def test_every_spec_is_checked():
    assert sorted({check.dataset for check in checks(Real | Layout)}) == spec_names()


def test_the_catalog_page_is_current():
    assert page.PATH.read_text("utf-8") == page.text(), "Run `python -m tests.catalog.page`."


@pytest.mark.parametrize("real", checks(Real), ids=lambda real: real.dataset)
def test_real_files(real, shared, mirror):
    entries = json.loads((shared / "sources" / "files.json").read_bytes())["files"]
    expected = [each for entry in entries if entry["dataset"] == real.dataset for each in real.expect(entry)]
    assert expected
    for config, split, rows, first in expected:
        dataset = loadstone.load_dataset(real.dataset, config, split=split, locked=real.locked)
        row = real.seen(dataset[0])
        assert (len(dataset), {name: row[name] for name in first}) == (rows, first), (config, split)


@pytest.mark.parametrize("layout", checks(Layout), ids=lambda layout: f"{layout.dataset} {layout.config}")
def test_documented_layout(layout, tmp_path, monkeypatch):
    arguments = layout.install(tmp_path, monkeypatch)
    for streaming in True, False:
        splits = loadstone.load_dataset(**arguments, streaming=streaming)
        assert {name: list(map(layout.seen, split)) for name, split in splits.items()} == layout.rows
    for name, columns in next(iter(splits.values())).info.hidden.items():
        assert all(row[column] in (-1, "", []) for row in splits[name] for column in columns)
