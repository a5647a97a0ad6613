import hashlib
import json
from pathlib import Path

import mlcroissant
import pytest
from mlcroissant._src.operation_graph.operations import extract

from loadstone import load_dataset
from loadstone.authoring.lock import lock_spec
from loadstone.registry.find import spec_names
from tests.support.files import json_lines, zipped
from tests.support.specs import write_spec


def opened(text, **options):
    Path("croissant.json").write_text(text, "utf-8")
    return mlcroissant.Dataset("croissant.json", **options)


def records(dataset, name):
    def plain(value):
        if isinstance(value, dict):
            return {key.rpartition("/")[2]: plain(item) for key, item in value.items()}
        return (
            list(map(plain, value))
            if isinstance(value, list)
            else value.decode()
            if isinstance(value, bytes)
            else value
        )

    return list(map(plain, dataset.records(name)))


@pytest.mark.parametrize("name", spec_names())
def test_every_built_in_spec_is_accepted(run, monkeypatch, caplog, name):
    monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
    metadata = opened(run("info", name, "--croissant")).metadata
    info = json.loads(run("info", name, "--json"))
    assert (metadata.name, metadata.version, metadata.issues.errors) == (name, info["version"], set())
    assert "not standard" not in caplog.text
    digests = {file["checksum"] for file in info["files"].values()} - {None}
    assert {f"sha256:{file.sha256}" for file in metadata.file_objects if file.sha256} == digests


def test_the_records_of_a_real_csv_dataset(run, mirror):
    text = run("info", "banking77", "--croissant")
    files = {file["@id"]: mirror / file["contentUrl"].split("://")[1] for file in json.loads(text)["distribution"]}
    ours = load_dataset("banking77", split="test")
    names = ours.features["label"].names
    assert records(opened(text, mapping=files), "test") == [row | {"label": names[row["label"]]} for row in ours]


def test_renamed_nested_and_archived_columns(run, tmp_path, monkeypatch):
    monkeypatch.setattr(extract, "EXTRACT_PATH", extract.epath.Path(tmp_path / "extracted"))
    rows = [{"a b": "x", "n": [1, 2], "at": {"row": 3}}, {"a b": "y", "n": [4], "at": {"row": 5}}]
    Path("all.zip").write_bytes(zipped({"d/1.jsonl": json_lines(rows[0]), "d/2.jsonl": json_lines(rows[1])}))
    body = """
        builder: json
        files:
          train: {url: all.zip, member: d/1.jsonl}
          test: {url: all.zip, member: d/2.jsonl}
          both: {url: all.zip, member: d/*.jsonl}
        columns: {rename: {a b: my text}, row_number: idx}
        features: {my text: string, n: {list: int64}, at: {struct: {row: int64}}, idx: int64}
    """
    lock_spec(spec := write_spec(tmp_path, body))
    dataset = opened(run("info", spec, "--croissant"))
    expected = [{"my_text": row["a b"], "n": row["n"], "at": row["at"]} for row in rows]
    assert (records(dataset, "train"), records(dataset, "test")) == (expected[:1], expected[1:])
    assert [each.name for each in dataset.metadata.record_sets] == ["train", "test"]
    assert [each.includes for each in dataset.metadata.file_sets] == [["d/*.jsonl"]]
    assert dataset.metadata.file_objects[0].sha256 == hashlib.sha256(Path("all.zip").read_bytes()).hexdigest()


@pytest.mark.parametrize(
    "more",
    ["options: {header: false}", "options: {sep: ;}", "columns: {where: {a: 1}}", "splits: {train: 'train[:1]'}"],
)
def test_no_record_set_would_give_other_rows(run, tmp_path, more):
    body = f"builder: csv\nfiles: {{train: 'https://me:secret@example.org/a.csv'}}\nfeatures: {{a: int64}}\n{more}"
    text = run("info", write_spec(tmp_path, body), "--croissant")
    assert opened(text).metadata.record_sets == []
    assert [column["name"] for column in json.loads(text)["variableMeasured"]] == ["a"]
    assert "secret" not in text
