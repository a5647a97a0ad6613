"""A huge file is read in sections. Here a few kilobytes count as huge."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loadstone import Value, load_dataset
from loadstone.errors import DataError
from loadstone.prepare import sections
from loadstone.prepare.parts import PartBuilder
from tests.support.server import Server

ROWS = [{"n": n, "word": f"é{n}"} for n in range(600)]


@pytest.fixture(autouse=True)
def read(monkeypatch):
    """The section of each reading."""
    monkeypatch.setattr(sections, "SECTION_BYTES", 2000)
    log, original = [], PartBuilder._read

    def logged(self, task, *others):
        log.append(task.section)
        return original(self, task, *others)

    monkeypatch.setattr(PartBuilder, "_read", logged)
    return log


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def load(format, path, **options):
    return load_dataset(format, data_files=path, split="train", **options)


@pytest.mark.parametrize("seed", range(6))
def test_lines(tmp_path, read, seed):
    pick = random.Random(seed).choice
    lines = [pick(["", "\ufeffmark", "नेपाल", "\0\0a", "x" * pick([5, 5, 5, 50, 2500])]) for _ in range(100)] + ["end"]
    ends = [pick(["\n", "\r\n"]) for _ in lines[1:]] + [pick(["", "\n"])]
    (path := tmp_path / "a.txt").write_text(
        "".join(map(str.__add__, lines, ends, strict=True)), "utf-8-sig", newline=""
    )
    assert load("text", path)["text"] == lines
    assert len(read) > 1


def test_a_mark_that_starts_a_section_is_text(tmp_path, read):
    (path := tmp_path / "a.txt").write_text("\ufeffa\n" * 2000, "utf-8-sig")
    assert (load("text", path)["text"], len(read)) == (["\ufeffa"] * 2000, 5)


@pytest.mark.parametrize(("indent", "gap"), [(None, "\n"), (None, "\r\n\r\n"), (0, "\n")])
def test_records(tmp_path, read, indent, gap):
    rows = [{"n": n, "items": [{"a": "}\n{"}, {"a": None}]} for n in range(200)]
    (path := tmp_path / "a.jsonl").write_text(gap.join(json.dumps(row, indent=indent) for row in rows), newline="")
    assert load("json", path).to_list() == rows
    assert len(read) > 3


@pytest.mark.parametrize("filters", [None, [("n", ">=", 450)]])
def test_row_groups(tmp_path, read, filters):
    pq.write_table(pa.Table.from_pylist(ROWS), path := tmp_path / "a.parquet", row_group_size=50)
    assert load("parquet", path, filters=filters).to_list() == ROWS[450 if filters else 0 :]
    assert len(read) > 3


@pytest.mark.parametrize(
    ("format", "data", "options", "rows"),
    [
        ("text", gzip.compress(b"a\n" * 9000, 0), {}, 9000),
        ("text", ("a\n" * 9000).encode("utf-16"), {}, 9000),
        ("text", b"a\r" * 9000, {}, 9000),
        ("text", b"a\nb\n\n" * 3000, {"sample_by": "paragraph"}, 3000),
        ("json", json.dumps(ROWS, indent=0).encode(), {}, 600),
        ("json", json.dumps({"data": ROWS}, indent=0).encode(), {"field": "data"}, 600),
        ("json", json.dumps({"data": ROWS}, indent=0).encode(), {}, 1),
    ],
    ids=["gzip", "utf-16", "cr", "paragraphs", "array", "field", "document"],
)
def test_what_cannot_be_cut_is_read_whole(tmp_path, read, format, data, options, rows):
    (path := tmp_path / "a").write_bytes(data)
    assert (len(load(format, path, **options)), read) == (rows, [None])


def test_a_subclass_inherits_no_cuts(tmp_path):
    (tmp_path / "a.txt").write_text("heading\n" + "line\n" * 2000)
    (tmp_path / "body.py").write_text(
        "from loadstone.builders.text import TextBuilder\n"
        "class Body(TextBuilder):\n"
        "    def read_file(self, file):\n"
        "        return ({'text': line} for line in file.open().read().decode().split()[1:])\n"
    )
    (spec := tmp_path / "body.yaml").write_text("name: body\nversion: 1.0.0\nbuilder: ./body.py\nfiles: {train: a.txt}")
    assert load_dataset(spec, split="train")["text"] == ["line"] * 2000


@pytest.mark.parametrize("late", [{"n": 0.5}, {"n": "text"}, {"extra": [1]}, {"word": {"a": 1}}])
@pytest.mark.parametrize("where", ["same file", "next file"])
def test_types_are_settled_over_all_rows(tmp_path, monkeypatch, late, where):
    groups = [[*ROWS, late]] if where == "same file" else [ROWS, [late]]
    files = {f"part{at}": write(tmp_path / f"{at}.jsonl", rows) for at, rows in enumerate(groups)}
    cut = load_dataset("json", data_files=files)
    monkeypatch.setattr(sections, "SECTION_BYTES", 1 << 40)
    whole = load_dataset("json", data_files=files, cache_dir=tmp_path / "uncut")
    for name in files:
        assert (repr(cut[name].features), cut[name].to_list()) == (repr(whole[name].features), whole[name].to_list())
    assert cut["part0"]["n"][:600] == list(range(600))


@pytest.mark.parametrize(
    ("format", "good", "bad", "options"),
    [
        ("json", b'{"n": 1}', b'{"n": oops}', {}),
        ("json", b'{"n": 1}', b'{"n": "x"}', {"features": {"n": Value("int8")}}),
        ("text", b"12345678", b"\xff", {}),
        ("text", b"12345678", b"x", {"features": {"text": Value("int32")}}),
    ],
)
def test_errors_give_physical_lines(tmp_path, read, format, good, bad, options):
    (path := tmp_path / "a").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join([*[good] * 776, bad, *[good] * 100]))
    with pytest.raises(DataError, match=r"line 777\b"):
        load(format, path, **options)
    assert len(read) > 2


def test_errors_give_the_row_of_a_parquet_file(tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS), path := tmp_path / "a.parquet", row_group_size=50)
    with pytest.raises(DataError, match=r"row 257\b"):
        load("parquet", path, features={"n": Value("uint8"), "word": Value("string")})


def test_a_stopped_load_resumes_within_the_file(tmp_path, monkeypatch, read):
    path, logged = write(tmp_path / "a.jsonl", ROWS), PartBuilder._read

    def interrupted(self, task, *others):
        if task.section.stop == path.stat().st_size:
            raise KeyboardInterrupt
        return logged(self, task, *others)

    monkeypatch.setattr(PartBuilder, "_read", interrupted)
    with pytest.raises(KeyboardInterrupt):
        load("json", path)
    monkeypatch.setattr(PartBuilder, "_read", logged)
    read.clear()
    assert load("json", path).to_list() == ROWS
    assert [section.stop for section in read] == [path.stat().st_size]


def test_a_download_is_cut_and_its_rules_hold_across_sections(tmp_path, read):
    write(tmp_path / "a.jsonl", [{"old": "first"}, *ROWS])
    write(tmp_path / "b.jsonl", [{"old": "again"}, *ROWS, {"n": "text"}])
    with Server(tmp_path) as server:
        (spec := tmp_path / "rules.yaml").write_text(
            f"name: rules\nversion: 1.0.0\nbuilder: json\nfiles: {{train: ['{server.url('a.jsonl')}', b.jsonl]}}\n"
            "columns: {rename: {old: new}, row_number: id}"
        )
        dataset = load_dataset(spec, split="train")
    assert dataset["id"] == list(range(1203))
    assert dataset["new"] == ["first", *[None] * 600, "again", *[None] * 601]
    assert None not in read


def test_a_column_that_a_rule_names_may_be_in_any_section(tmp_path):
    write(tmp_path / "a.jsonl", [*ROWS, {"old": "last"}])
    spec, head = tmp_path / "rules.yaml", "name: rules\nversion: 1.0.0\nbuilder: json\nfiles: {train: a.jsonl}\n"
    spec.write_text(head + "columns: {rename: {old: new}}")
    assert load_dataset(spec, split="train")["new"] == [*[None] * 600, "last"]
    spec.write_text(head + "columns: {rename: {olde: new}}")
    with pytest.raises(DataError, match=r"no column 'olde'.*'old'"):
        load_dataset(spec)


def test_the_workers_of_a_stream_get_a_section_each(tmp_path):
    stream = load("json", write(tmp_path / "a.jsonl", ROWS), streaming=True)
    assert stream.num_shards > 3
    assert list(stream) == [row for at in range(3) for row in stream.shard(3, at)] == ROWS
