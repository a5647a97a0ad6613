import json

import pytest
from click.testing import CliRunner

import loadstone
from loadstone.cli import main


def export(*arguments):
    return CliRunner().invoke(main, ["export", "demo", *map(str, arguments)])


@pytest.mark.parametrize("extension", ["parquet", "jsonl", "json", "csv.gz", "tsv", "xlsx"])
def test_each_format_loads_back(tmp_path, extension):
    assert export("-o", tmp_path / f"{{split}}.{extension}").exit_code == 0
    assert {name: list(split) for name, split in loadstone.load_dataset(tmp_path).items()} == {
        name: list(split) for name, split in loadstone.load_dataset("demo").items()
    }


def test_a_saved_folder(tmp_path):
    assert "of test to" in export("-o", tmp_path, "--format", "saved").output
    assert list(loadstone.load_from_disk(tmp_path)["test"]) == list(loadstone.load_dataset("demo", split="test"))


def test_standard_output():
    expected = loadstone.load_dataset("demo", split="test[:2]").select_columns("label")
    lines = export("-o", "-", "-s", "test[:2]", "-c", "label").stdout.splitlines()
    assert list(map(json.loads, lines)) == list(expected)


@pytest.mark.parametrize(("name", "message"), [("a.csv", "several splits"), ("a.txt", "Give --format")])
def test_what_is_ambiguous(tmp_path, name, message):
    result = export("-o", tmp_path / name)
    assert (result.exit_code, message in result.output, list(tmp_path.iterdir())) == (2, True, [])


def test_a_source_file_is_not_written_over(tmp_path):
    (source := tmp_path / "train.csv").write_text(text := "a,b\n1,2\n")
    for output in (source, tmp_path / "{split}.csv"):
        result = CliRunner().invoke(main, ["export", str(source), "-c", "a", "-o", str(output)])
        assert "that the rows come from" in result.stderr
    assert source.read_text() == text
