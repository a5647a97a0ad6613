import datetime
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import loadstone
from loadstone.cli import main
from loadstone.cli.group import COMMANDS
from tests.support.server import Server
from tests.support.specs import write_spec

NASTY = "\x1b[2J\x07\x9b\u202e\r"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, code=0):
    result = CliRunner().invoke(main, arguments, prog_name="loadstone", color=True, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def run_json(*arguments, code=0):
    return json.loads(run(*arguments, "--json", code=code).stdout)


def test_help_names_every_command():
    listing = run("--help").stdout
    for name in COMMANDS:
        assert f"\n  {name} " in listing
        assert f"loadstone {name}" in run(name, "-h").stdout


def test_the_manual_has_every_command_and_option():
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text("utf-8")
    for name in COMMANDS:
        command = main.get_command(None, name)
        assert f"`{name} " in manual
        for each in [command, *getattr(command, "commands", {}).values()]:
            options = [param.opts for param in each.params if param.param_type_name == "option"]
            assert [names for names in options if not re.search(rf"[` ]({'|'.join(names)})[` ]", manual)] == []


@pytest.mark.parametrize("arguments", [["--help"], ["list"]])
def test_help_and_list_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "loadstone", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "click" in imported
    assert not {"pyarrow", "numpy", "requests", "jsonschema"} & set(imported)


def test_list_searches_and_survives_a_broken_spec(tmp_path, monkeypatch):
    write_spec(tmp_path, "license: MIT\ndescription: Zebra\n  crossings.", {"broken.yaml": "a: [\n"})
    monkeypatch.setenv("LOADSTONE_PATH", str(tmp_path))
    assert {"banking77", "broken", "demo", "toy"} <= {card["name"] for card in run_json("list")}
    assert run("list", "zebra").stdout == "toy  1.0.0  MIT  Zebra crossings.\n"
    assert run_json("list", "no such words") == []


def test_info_downloads_nothing(monkeypatch):
    monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
    info = run_json("info", "banking77")
    assert (info["splits"], info["license"]) == ({"train": 10003, "test": 3080}, "CC-BY-4.0")
    assert info["download_size"] == sum(file["num_bytes"] for file in info["files"].values()) > 0
    assert "train  10,003 rows" in (text := run("info", "banking77").stdout)
    assert "2 files, 1.1 MB, 2 locked\n" in text
    assert run_json("info", "wikipedia", "de")["config"] == "latest.de"
    assert "not listed yet" in run("info", "wikipedia", "20261001.de").stdout
    assert run_json("info", "xquad", "-p", "language=de")["config"] == "de"
    assert "more (--json has all)" in run("info", "ntrex").stdout


def test_show_gives_the_rows_of_the_library():
    demo = loadstone.load_dataset("demo")
    assert run_json("show", "demo") == list(demo["train"])[:5]
    assert run_json("show", "demo", "-s", "test[1:]", "-n", "100") == list(demo["test"])[1:]
    label = demo["train"][0]["label"]
    assert f"{label} ({['negative', 'positive'][label]})" in run("show", "demo", "-n", "1").stdout


def test_show_reads_files_with_options(tmp_path):
    (tmp_path / "a.txt").write_text("1\t2\n")
    options = ["-p", r"delimiter=\t", "-p", 'column_names=["a", "b"]']
    assert run_json("show", "csv", "-f", "test=a.txt", *options) == [{"a": 1, "b": 2}]


def test_show_tells_of_an_empty_split(tmp_path):
    spec = write_spec(tmp_path, "builder: text\nfiles: {train: a.txt}", {"a.txt": ""})
    assert run("show", spec).stdout == "train has no rows.\n"
    assert run_json("show", spec) == []


def test_an_error_that_quotes_an_example_is_shown_whole():
    assert (
        "'a For example: load_dataset(b'" in run("show", "demo", "-s", "a For example: load_dataset(b", code=1).stderr
    )


def test_json_is_strict_whatever_the_values(tmp_path):
    pq.write_table(pa.table({"f": [float("nan")], "b": [b"\xff"], "d": [datetime.date(2024, 1, 2)]}), "a.parquet")
    assert run_json("show", "a.parquet") == [{"f": "NaN", "b": "/w==", "d": "2024-01-02"}]


def test_no_data_can_drive_the_terminal(tmp_path, monkeypatch):
    row = {f"name{NASTY}": f"नेपाली{NASTY}\n", "list": [NASTY]}
    quoted = json.dumps(NASTY)
    body = f"description: {quoted}\nlicense: {quoted}\ncitation: {quoted}\nbuilder: json\nfiles: {{train: a.jsonl}}"
    write_spec(tmp_path, body, {"a.jsonl": json.dumps(row)})
    monkeypatch.setenv("LOADSTONE_PATH", str(tmp_path))
    commands = [(name, "toy", *flag) for name in ("show", "info", "list") for flag in ([], ["--json"])]
    for output in [*(run(*command).output for command in commands), run("show", f"{NASTY}/a.yaml", code=1).output]:
        assert not set(output) & set("\x1b\x07\x9b\u202e\r")
    assert r"नेपाली\x1b[2J" in run("show", "toy").stdout
    assert run_json("show", "toy") == [row]


def test_prepare_fills_the_cache_with_what_was_asked(tmp_path, cache_dir):
    with Server(tmp_path) as server:
        body = f"builder: text\nfiles:\n  train: {server.url('a.txt')}\n  test: {server.url('b.txt')}"
        spec = write_spec(tmp_path, body, {"a.txt": "1\n2\n", "b.txt": "3\n"})
        assert run("prepare", spec, "-s", "test", "--cache-dir", "mine").stdout == "test  1 row\n"
        assert run_json("prepare", spec, "--cache-dir", "mine") == {"splits": {"train": 2, "test": 1}}
        run("prepare", spec, "-s", "test", "--cache-dir", "mine", "--force")
        assert [request.path for request in server.requests] == ["b.txt", "a.txt", "b.txt"]
    assert len(loadstone.load_dataset(spec, split="all", cache_dir="mine")) == 3
    assert not list(cache_dir.iterdir())
    assert "no lock" in run("prepare", spec, "--locked", code=1).stderr


def test_validate_then_lock(tmp_path):
    spec = write_spec(tmp_path, "builder: txt\nfiles: {train: a.txt}")
    assert [(each["line"], each["column"]) for each in run_json("validate", "demo", spec, code=1)] == [(3, 10), (4, 16)]
    assert run("validate", spec, code=1).stdout.startswith(f"{spec}:3:10: Unknown builder 'txt'")
    write_spec(tmp_path, "builder: text\nfiles: {train: a.txt}", {"a.txt": "1\n"})
    assert run("validate", "toy.yaml").stdout == "toy.yaml is valid.\n"
    assert run("lock", spec).stdout == f"{tmp_path}/toy.lock.json locks 1 file of version 1.0.0.\n"
    assert run_json("lock", spec)["rows"] == {"default": {"train": 1}}


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["shwo"], 2, "Did you mean 'show'"),
        (["--nope"], 2, "--nope"),
        (["show"], 2, "Missing argument"),
        (["show", "demo", "-n", "0"], 2, "--rows"),
        (["show", "demo", "-p", "a"], 2, "NAME=VALUE"),
        (["show", "demo", "-p", "split=test"], 2, "no parameter"),
        (["show", "csv", "-f", "test=a", "-f", "b"], 2, "the split of every file"),
        (["show", "dmeo"], 1, "Did you mean 'demo'"),
        (["show", "demo", "-s", "tset"], 1, "Did you mean 'test'"),
        (["info", "xquad", "arr"], 1, "Did you mean 'ar'"),
        (["info", "owner/repo", "--croissant"], 2, "describes a spec"),
        (["prepare", "banking77"], 1, "LOADSTONE_OFFLINE is set"),
        (["prepare", "toy.yaml"], 1, "First ask. Then wait."),
        (["validate", "gone.yaml"], 1, "no spec 'gone.yaml'"),
    ],
)
def test_an_error_is_one_line(tmp_path, monkeypatch, arguments, code, message):
    monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
    write_spec(tmp_path, 'builder: text\nfiles: {train: {url: a, manual: "First ask.\\nThen wait."}}')
    result = run(*arguments, code=code)
    [line] = result.stderr.splitlines()
    assert line.startswith("Error: ")
    assert message in line
    assert not result.stdout


def test_an_invalid_spec_has_a_line_for_each_problem(tmp_path):
    spec = write_spec(tmp_path, "builder: txt\nfiles: {train: a}\nlicence: MIT")
    lines = run("show", spec, code=1).stderr.splitlines()
    assert [line.split()[1] for line in lines] == [f"{spec}:3:10:", f"{spec}:5:1:"]


def test_a_bug_shows_its_traceback_only_on_request(monkeypatch):
    monkeypatch.setattr("loadstone.registry.catalog.cards", lambda text: 1 / 0)
    assert "ZeroDivisionError: division by zero (`loadstone --traceback" in run("list", code=1).stderr
    with pytest.raises(ZeroDivisionError):
        run("--traceback", "list")


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([sys.executable, "-m", "loadstone", "list"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.stderr == b""


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("info mine.csv", "`loadstone new NAME mine.csv`"),
        ("lock mine", "Did you mean 'mine.yaml'?"),
        ("show mine.cvs", "Did you mean 'mine.csv'?"),
        ("show glue", "more. See `loadstone show --help`."),
        ("prune", "'cache prune'"),
    ],
)
def test_a_newcomers_slip_gets_the_next_step(arguments, advice):
    Path("mine.csv").write_text("a\n1\n")
    run("new", "mine", "mine.csv")
    assert advice in CliRunner().invoke(main, arguments, prog_name="loadstone").stderr


def test_a_locked_file_that_changed_gets_the_next_step():
    Path("mine.csv").write_text("a\n1\n")
    run("new", "mine", "mine.csv")
    run("lock", "mine.yaml")
    Path("mine.csv").write_text("a\n1\n2\n")
    assert "raise the spec's version and run `loadstone lock`" in run("show", "mine.yaml", code=1).stderr
