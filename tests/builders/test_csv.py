import csv
import gzip
import io
import random
from datetime import date
from functools import partial

import pytest

from loadstone import ClassLabel, Features, List, load_dataset
from loadstone.builders.common import blocks
from loadstone.builders.csv import CsvBuilder, cells, long_cells, number_grid, reader
from loadstone.builders.csv.layout import find_dialect
from loadstone.errors import DataError, LimitError, UsageError
from loadstone.fetch.file import File

CLEAN = "tree,height,rings\nÅsp,2.5,12\nyew,14.25,300\nbox elm,3.0,7\n"
ROWS = [
    {"tree": "Åsp", "height": 2.5, "rings": 12},
    {"tree": "yew", "height": 14.25, "rings": 300},
    {"tree": "box elm", "height": 3.0, "rings": 7},
]
BODY = CLEAN.partition("\n")[2]
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def load(tmp_path):
    def load(*contents, suffix=".csv", **options):
        paths = [tmp_path / f"part{number}{suffix}" for number in range(len(contents))]
        for path, data in zip(paths, contents, strict=True):
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        return list(load_dataset("csv", data_files=paths, split="train", **options))

    return load


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(reader, "line_blocks", partial(blocks.line_blocks, size=200))


def assert_same(found, expected):
    """With their types, which == would overlook."""
    assert repr(found) == repr(expected)


SAVED = {
    "clean": CLEAN,
    "no last line end": CLEAN.strip(),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "BOM": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled CR": CLEAN.replace("\n", "\r\r\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "sep line": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in the body": "tree,height,rings\n" + BODY.replace("\n", ",\n"),
    "title": "Tree survey\n" + CLEAN,
    "padded title": "Tree survey,,\n,,\n" + CLEAN,
    "notes": "Tree survey\nExported:,3 May\n\n" + CLEAN,
    "title with a comma": "Tree survey, spring\n\n" + SEMICOLONS,
    "spaces around names": " tree ,height , rings\n" + BODY,
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "Hive's separator": CLEAN.replace(",", "\x01"),
    "a DOS end mark": CLEAN + "\x1a",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(load, form):
    assert_same(load(SAVED[form]), ROWS)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (CLEAN.replace(",", "~"), {"sep": "~"}),
        (CLEAN.replace(",", "::"), {"delimiter": "::"}),
        (CLEAN.replace(",", "§"), {"sep": "§"}),
        (CLEAN.replace(",", "\t"), {"sep": r"\t"}),
        (CLEAN.replace("box elm", '"box elm"').replace(",", " \t "), {"sep": r"\s+"}),
        (CLEAN.replace("yew", '"yew"').replace(",", ", "), {"skipinitialspace": True}),
        (BODY, {"column_names": ["tree", "height", "rings"]}),
        (BODY, {"names": ["tree", "height", "rings"], "header": None}),
        ("a,b,c\n" + BODY, {"names": ["tree", "height", "rings"], "header": 0}),
        (BODY, {"header": False, "features": Features(tree="string", height="float64", rings="int64")}),
        ("a,b,c\n\nd,e,f\n" + CLEAN, {"header": 2}),
        ('a "b\n\n' + CLEAN, {"skiprows": 2}),
        ("tree,height,rings\n,m,years\n" + BODY, {"skiprows": [1]}),
        (CLEAN.replace("\n", ",x\n"), {"usecols": ["rings", " TREE", "height"]}),
        (CLEAN.replace("\n", ",x\n"), {"usecols": [0, 1, 2]}),
        (CLEAN.replace("yew", "'yew'"), {"quotechar": "'"}),
        (CLEAN.replace("box elm", "box\\ elm"), {"escapechar": "\\"}),
        ("# a; b; c; d\n" * 40 + CLEAN.replace("300\n", '300# "old\n# more\n'), {"comment": "#"}),
        (CLEAN.replace(",", "\t").replace(".", ","), {"decimal": ","}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-8-sig"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "latin-1"}),
        (CLEAN + "oak,1,2,3\n", {"on_bad_lines": "skip"}),
    ],
)
def test_options_that_describe_the_file(load, data, options):
    assert_same(load(data, **options), ROWS)


@pytest.mark.parametrize(
    ("data", "options", "rows"),
    [
        ("a,1\n", {"header": None}, [{"0": "a", "1": 1}]),
        ('a,b\n"x,y"\n', {"quoting": csv.QUOTE_NONE}, [{"a": '"x', "b": 'y"'}]),
        ('a,b\n"x\\"y",p\\,q\n', {"escapechar": "\\"}, [{"a": 'x"y', "b": "p,q"}]),
        ('a\n"1,234"\n5\n', {"thousands": ","}, [{"a": 1234}, {"a": 5}]),
        ("a;b\n1.234,5;x\n", {"thousands": "."}, [{"a": 1234.5, "b": "x"}]),
        ("a,b\n?,?\n1,x\n", {"na_values": "?"}, [{"a": None, "b": None}, {"a": 1, "b": "x"}]),
        ("a,b\n-9,-9\n1,2\n", {"na_values": {"A": [-9]}}, [{"a": None, "b": -9}, {"a": 1, "b": 2}]),
        ("a\nNA\n1\n", {"keep_default_na": False}, [{"a": "NA"}, {"a": "1"}]),
        ("a\nx\n\ny\n", {"skip_blank_lines": False}, [{"a": "x"}, {"a": None}, {"a": "y"}]),
        ("a,b,c\n1\n2,x\n", {}, [{"a": 1, "b": None, "c": None}, {"a": 2, "b": "x", "c": None}]),
        ("Trees, 2024\n\na,b\nx,1\n", {}, [{"a": "x", "b": 1}]),
        ("a,b\n\nx,NA\ny,1\n", {}, [{"a": "x", "b": None}, {"a": "y", "b": 1}]),
        (",a,a\n0,1,2\n", {}, [{"Unnamed: 0": 0, "a": 1, "a.1": 2}]),
        ("id,tags\n1,a|b|c\n2,d|e|f\n", {}, [{"id": 1, "tags": "a|b|c"}, {"id": 2, "tags": "d|e|f"}]),
        ("text\nwell; no\nyes\nmaybe\n", {}, [{"text": "well; no"}, {"text": "yes"}, {"text": "maybe"}]),
        ('a,b\n5" nail,x\n2" pin,y\n', {}, [{"a": '5" nail', "b": "x"}, {"a": '2" pin', "b": "y"}]),
        ("a,b\n", {}, []),
        ('a\\b,c\nC:\\d,"\\"\\\\"\n', {"escapechar": "\\"}, [{"a\\b": "C:\\d", "c": '"\\'}]),
        ("a\n\\N\n1\n", {"escapechar": "\\", "na_values": "\\N"}, [{"a": None}, {"a": 1}]),
        ("code\nint x;\nint y;\n", {}, [{"code": "int x;"}, {"code": "int y;"}]),
        ("a;b\nc;d\n", {"names": ["text"]}, [{"text": "a;b"}, {"text": "c;d"}]),
        ("x;1\ny;2\n", {"header": None}, [{"0": "x", "1": 1}, {"0": "y", "1": 2}]),
        ("Trees,,\n,,\na,,c\nx,1,2\n", {}, [{"a": "x", "Unnamed: 1": 1, "c": 2}]),
        ("a;b;c\n1\n2;x\n", {}, [{"a": 1, "b": None, "c": None}, {"a": 2, "b": "x", "c": None}]),
    ],
)
def test_cells(load, data, options, rows):
    assert_same(load(data, **options), rows)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ('a,b\n"x\ny",1\n\nz,2,3\n', {}, r"line 5: .*more cells.*'3'"),
        ('a,b\r"x\ry",1\r\rz,2,,3\r', {}, r"line 5: .*more cells.*'3'"),
        ("junk\n#\na,b\n#\n1,2,3\n", {"skiprows": 1, "comment": "#"}, "line 5: .*more cells"),
        ("a,b\n1,2\n1,2,3\n".encode("utf-16"), {}, "line 3: .*more cells"),
        ('a,b\n1,x\n2,"cut\nshort', {}, "line 3: .*never closed"),
        ("a,b,c\n1,2,3\n4,5", {}, "line 3: .*cut short"),
        ('a,b\n1,x\n2,"no" he said\n', {}, "line 3: .*quoting=3"),
        ('a\tb\n1\t"x\n2\ty"\n', {}, "line 2: .*quoting=3"),
        (b"a,b\n1,x\n2,caf\xe9\n", {}, "line 3: .*encoding="),
        ("a;b\nx;1,234\n", {}, "line 2, column 'b'.*decimal=','"),
        ("Trees\nname,kind\noak,tall\n", {}, "skiprows=1"),
        ("Size,,Age\nwide,tall,years\n1,2,3\n4,5,6\n", {}, "two header rows.*header=1"),
        ("<!DOCTYPE html>\n<p>Sign in</p>", {}, "HTML"),
        ("", {}, "empty"),
        ('"a", "b"\n"x", "y"\n', {}, "skipinitialspace=True"),
        ("Trees,,\nBy me,,\na,b,c\nx,y,z\n", {}, "skiprows=2"),
        ("Trees,,\na,,c\nx,1,2\n", {}, "skiprows=1"),
        ("Trees, in May\n\nname,kind\noak,tall\n", {}, "skiprows=2"),
        ("a;1\nb;2\nc;3;4\n", {"header": None}, "sep=';'"),
        ("1,5;2,5\n3,5;4,5\n", {"header": None}, "sep=',' or sep=';'"),
        ("a,b;x,c\nd,e;y\nf,g;z,h\n", {"column_names": ["p", "q", "r"]}, "sep=',' or sep=';'"),
        ("1;Doe, A;\n2;Roe, B;\n", {"column_names": ["p", "q"]}, "sep=',' or sep=';'"),
        ('a;b\n1;"no" he said\n', {}, "line 2: .*quoting=3"),
        ("a,b\n1,2\n\n3,x\n", {"features": Features(a="int8", b="int8")}, "line 4, column 'b'.*'x'"),
        ("a\n1\n300\n", {"features": Features(a="int8")}, "line 3, column 'a'.*int8"),
        ("a\n03/04/2024\n", {"features": Features(a="date32")}, "line 2, column 'a'.*dayfirst="),
        ("a\ncat\ncow\n", {"features": Features(a=ClassLabel(names=["cat"]))}, "line 3, column 'a'.*'cow'"),
        ("a,b\n1,2\n", {"features": Features(a="int8")}, "'b'.*usecols"),
    ],
)
def test_errors_say_where_and_what_to_do(load, data, options, message):
    with pytest.raises(DataError, match=rf"part0\.csv.*{message}"):
        load(data, **options)


@pytest.mark.parametrize(
    ("last", "message"),
    [("1;2;3\n", "more cells"), ('1;"cut\n', "never closed"), ("1;2,5\n", "decimal=','"), ("1;\udce9\n", "encoding=")],
)
def test_lines_are_counted_across_blocks(load, last, message):
    data = "a;b\r\n" + '"x\r\ny";1\r\n' * 40_000 + last
    with pytest.raises(DataError, match=f"line 80002.*{message}"):
        load(data.encode(errors="surrogateescape"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delimeter": ";"}, "delimiter"),
        ({"sep": ";", "delimiter": ","}, "same option"),
        ({"sep": r"\s*,\s*"}, "not a pattern"),
        ({"sep": '"'}, "must differ"),
        ({"usecols": ["hieght"]}, "height"),
        ({"encoding": "utf-9"}, "Unknown encoding"),
        ({"decimal": ",", "thousands": ","}, "cannot both"),
    ],
)
def test_wrong_options(load, options, message):
    with pytest.raises(UsageError, match=message):
        load(CLEAN, **options)


def test_limits(load, monkeypatch):
    with pytest.raises(LimitError, match="100,000 cells"):
        load("a," * 100_001 + "\n")
    with pytest.raises(LimitError, match=r"line 52: .*100,000 cells"):
        load("a,b\n" + "1,2\n" * 50 + "," * 100_001 + "\n")
    monkeypatch.setattr(blocks, "MAX_RECORD_BYTES", 1 << 20)
    with pytest.raises(LimitError, match="line 3: a record is longer"):
        load('a,b\n1,2\n3,"' + "word\n" * 600_000)


def test_declared_features(load):
    features = Features(
        code="string", day="date32", cost="float32", paid="bool", kind=ClassLabel(names=["2", "1"]), tags=List("int8")
    )
    data = ' Tags ,KIND,paid,Cost,day,code\n"[1, 2]",1,Yes,"1,234.50",3 Apr 2024,12\n,2,no,(2),2024/04/13,NA\n'
    assert load(data, features=features) == [
        {"code": "12", "day": date(2024, 4, 3), "cost": 1234.5, "paid": True, "kind": 1, "tags": [1, 2]},
        {"code": "NA", "day": date(2024, 4, 13), "cost": -2.0, "paid": False, "kind": 0, "tags": None},
    ]


@pytest.mark.parametrize("options", [{"dayfirst": True}, {"date_format": "%d/%m/%Y"}])
def test_options_settle_an_ambiguous_date(load, options):
    assert load("a\n03/04/2024\n", features=Features(a="date32"), **options) == [{"a": date(2024, 4, 3)}]


def test_types_are_settled_over_all_files(load):
    assert_same(
        load("a,b,c,d\n1,1.50,NA,NA\n", "d,c,b,a,e\nUK,3,x,2.5,true\n"),
        [
            {"a": 1.0, "b": "1.50", "c": None, "d": "NA", "e": None},
            {"a": 2.5, "b": "x", "c": 3, "d": "UK", "e": True},
        ],
    )


def test_one_column_of_a_tsv_file_keeps_its_commas(load):
    assert load("a\nx, y\nz\nw\n", suffix=".tsv") == [{"a": "x, y"}, {"a": "z"}, {"a": "w"}]


def test_a_cell_larger_than_a_block(load):
    cell = 'a "line", é\r\n' * 500_000
    assert load(written([["id", "text"], [1, cell], [2, "x"]])) == [{"id": 1, "text": cell}, {"id": 2, "text": "x"}]


@pytest.mark.parametrize("head", ["", "1,2,3\n" * 40])
def test_many_short_rows_are_padded_a_few_at_a_time(load, monkeypatch, head):
    monkeypatch.setattr(cells, "MAX_CELLS", 640)
    data = "a,b,c\n" + head + "".join(f'{number},"{number}"\n' for number in range(300))
    assert load(data)[-300:] == [{"a": number, "b": number, "c": None} for number in range(300)]
    with pytest.raises(DataError, match=f"line {data.count(chr(10)) + 1}: .*more cells"):
        load(data + "1,2,3,4\n")


def test_long_cells_within_the_limit_are_read(load, small_blocks, monkeypatch):
    monkeypatch.setattr(blocks, "MAX_RECORD_BYTES", 40_000)
    rows = [{"id": 1, "text": text * 3000} for text in ('"a"\n', "word ", "x\r\n", '""')] * 5
    assert load(written([["id", "text"], *(row.values() for row in rows)])) == rows


WORDS = ["the", "cat", "no", "London", "it's", "12", "3.5"]
MARKED_TEXT = [
    lambda pick: pick([", ", "; "]).join(pick(WORDS) for _ in range(pick([1, 2, 3]))) + pick(".?;"),
    lambda pick: pick(WORDS) + " x" + pick([";", ";", "|", ""]),
    lambda pick: f"https://example.org/{pick(WORDS)}" + pick(["", ";id=1", ";v=2;3", "?a=1|2", "?q=1,2"]),
    lambda pick: pick(";|").join(f"{pick(range(24))}:30" for _ in range(pick([1, 2, 3]))),
    lambda pick: ";".join("C:\\" + pick(WORDS) for _ in range(pick([1, 2, 3]))),
    lambda pick: f'"{pick(WORDS)}" he said;\t{pick(WORDS)}',
]


@pytest.mark.parametrize("width", [1, 2, 4])
def test_marks_in_text_are_not_taken_for_the_separator(width):
    """One column with a mark in most rows may be a table under a title, so it may be refused."""
    refusals = []
    for seed in range(300):
        chance = random.Random(seed)
        kinds = {f"c{at}": chance.choice(MARKED_TEXT) for at in range(width)}
        rows = [{name: kind(chance.choice) for name, kind in kinds.items()} for _ in range(chance.choice([2, 5, 40]))]
        data = written([kinds, *(row.values() for row in rows)], delimiter=chance.choice(",;\t|") if width > 1 else ",")
        try:
            chunks = list(CsvBuilder({}).read_file(File("a.csv", "a.csv", partial(io.BytesIO, data.encode()))))
        except DataError as error:
            refusals.append(str(error))
        else:
            assert [row for chunk in chunks for row in chunk.table.to_pylist()] == rows, data
    assert len(refusals) <= (100 if width == 1 else 0)
    assert all("sep=" in message for message in refusals)


@pytest.mark.parametrize("named", [False, True])
def test_without_a_header_the_separator_is_right_or_asked_for(named):
    even = [lambda pick: f"{pick(range(9))},5", lambda pick: f"Doe, {pick(WORDS)}", lambda pick: f"{pick(WORDS)};x"]
    refusals = []
    for seed in range(400):
        chance = random.Random(seed)
        kinds = chance.choices([*even, *MARKED_TEXT], k=chance.choice([2, 3, 5]))
        rows = [[kind(chance.choice) for kind in kinds] for _ in range(chance.choice([1, 3, 40]))]
        data = written(rows, delimiter=(separator := chance.choice(",;\t|"))).encode()
        options = {"column_names": list("abcde"[: len(kinds)])} if named else {"header": None}
        try:
            assert find_dialect(data, options, File("a.csv", "a.csv", None))[0].separator == separator, data
        except DataError as error:
            refusals.append((separator, str(error)))
    assert len(refusals) <= (60 if named else 80)
    assert all(f"sep={separator!r}" in message for separator, message in refusals)


def test_names_or_an_extension_settle_two_even_separators(load):
    assert load("1,5;2,5\n3,5;4,5\n", column_names=["a", "b"]) == [{"a": 1.5, "b": 2.5}, {"a": 3.5, "b": 4.5}]
    assert load("Doe, A\tx\n", header=None, suffix=".tsv") == [{"0": "Doe, A", "1": "x"}]


def chunks_or_error(data, options):
    try:
        chunks = list(CsvBuilder(options).read_file(File("a.csv", "a.csv", partial(io.BytesIO, data.encode()))))
    except DataError as error:
        return str(error)
    return [(chunk.table.schema, repr(chunk.table.to_pylist()), chunk.locate(0, "")) for chunk in chunks if chunk.table]


def results_of(monkeypatch, module, name):
    """All that a function gives from now on."""
    results, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: results.append(result := function(*given)) or result)
    return results


def test_long_cells_are_split_as_arrow_splits_them(small_blocks, monkeypatch):
    results = results_of(monkeypatch, cells, "split_long_cells")
    for seed in range(250):
        chance = random.Random(seed)
        width, separator, end = chance.choice([2, 3, 5]), chance.choice(",\t"), chance.choice(["\n", "\r\n"])
        bits = ["word", "é", " ", "7", separator, '"', '""', "\n", "\r\n", "\r", "\ufeff", "\0"]
        rows = [["".join(chance.choices(bits, k=chance.randrange(4))) for _ in range(width)] for _ in range(30)]
        lines = [written([row], delimiter=separator, quoting=chance.randrange(2))[:-2] + end for row in rows]
        odd = ["\n", "short\n", '5" disk' + separator * (width - 1) + end, "a\rb" + separator * (width - 1) + end]
        lines.insert(chance.randrange(30), chance.choice([*odd, f"a{separator}" * width + "long\n", "", ""]))
        data = separator.join("abcde"[:width]) + end + "".join(lines)
        options = {"sep": separator, "header": 0, "quoting": chance.choice([0, 0, 0, 3])}
        monkeypatch.setattr(long_cells, "is_sparse", lambda *_: False)
        expected = chunks_or_error(data, options)
        monkeypatch.setattr(long_cells, "is_sparse", lambda *_: True)
        assert chunks_or_error(data, options) == expected, data
    assert sum(map(bool, results)) > 250


def test_a_grid_of_numbers_is_typed_as_its_columns_are(small_blocks, monkeypatch):
    results = results_of(monkeypatch, reader, "number_columns")
    kinds = [["0", "17", "-3"], ["1.5", "2", "-0.25", ".5"], ["3.0", "4"], [str(2**53), "1"]]
    odd = ["", "-0", "007", "+1", "1e3", "-", ".", "1.2.3", " 1", '"1"', "1,2", "1\r2", "NA", "0x1F", "1-2", "5."]
    odd += [
        str(2**53 + 1),
        str(2**63),
        "0.1234567890123456789",
        "nan",
        "inf",
        "2e-3",
        "1.5E+3",
        "1,-90817263",
        "123456789",
    ]
    monkeypatch.setattr(number_grid, "SAMPLE_BYTES", 4)
    for seed in range(150):
        chance = random.Random(seed)
        columns = chance.choices(kinds[: chance.choice([1, 4])], k=4)
        rows = [[chance.choice(column) for column in columns] for _ in range(60)]
        chance.choice(rows)[chance.randrange(4)] = chance.choice(odd)
        data = "".join(",".join(row) + ("\n", "\r\n")[seed % 2] for row in ["abcd", *rows])
        options = chance.choice([{}, {}, {"usecols": ["b", "d"]}, {"na_values": ["17"]}, {"decimal": ","}])
        monkeypatch.setattr(number_grid, "MIN_WIDTH", 5)
        expected = chunks_or_error(data, options)
        monkeypatch.setattr(number_grid, "MIN_WIDTH", 4)
        assert chunks_or_error(data, options) == expected, data
    assert sum(map(bool, results)) > 100


def test_a_grid_of_numbers_is_held_to_its_line_terminator(small_blocks, monkeypatch):
    monkeypatch.setattr(number_grid, "MIN_WIDTH", 2)
    data = "a,b\r" + "1,2\r" * 48 + "10,20\n" * 200
    assert "line 50: '\\n' outside quotes" in chunks_or_error(data, {"lineterminator": "\r"})


def test_short_rows_of_long_cells_are_padded_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 1000)
    data = ",".join(f"c{at}" for at in range(100)) + "\n" + f"{'a' * 200},{'b' * 200}\n" * 30
    file = File("a.csv", "a.csv", partial(io.BytesIO, data.encode()))
    assert [len(chunk.table) for chunk in CsvBuilder({"header": 0}).read_file(file)] == [10, 10, 10]


@pytest.mark.parametrize("end", ["\\\r\n", "\\\n\n", "\\\\\r\n", "\\\r", "\\\n"])
def test_a_short_row_keeps_an_escaped_line_end(load, end):
    data = "a,b\n" + "x,y\n" * 4 + "p\\\r\nq\nr" + end
    expected = list(csv.DictReader(io.StringIO(data + "\n", newline=""), escapechar="\\"))
    assert load(data, escapechar="\\") == expected


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def random_column(chance, count):
    def text():
        pieces = chance.choices([*"ab é🙂,;|\t\"'\\#\n\r", "\r\n", "\ufeff", "NA", "007", "1.5"], k=chance.randrange(8))
        return "".join(pieces) + "z" + "".join(pieces[:2])

    make = chance.choice(
        [
            text,
            text,
            lambda: chance.randint(-(2**63), 2**63 - 1),
            lambda: chance.randint(-9, 99),
            lambda: chance.uniform(-1, 1) * 10 ** chance.randint(-30, 30),
            lambda: chance.randint(-999, 999) / 4,
            lambda: chance.random() < 0.5,
            lambda: f"0{chance.randrange(999)}",
            lambda: f"2024-01-{chance.randint(10, 28)}",
        ]
    )
    gaps = chance.choice([0, 0, 0.3, 0.95])
    return [None if chance.random() < gaps else make() for _ in range(count)]


@pytest.mark.parametrize("seed", [*range(80), 327, 1313])
def test_any_table_loads_back_equal(load, small_blocks, seed):
    chance = random.Random(seed)
    count, width = chance.choice([1, 3, 60]), chance.choice([0, 1, 3, 12])
    columns = {"id": list(range(count)), **{f"c {at}": random_column(chance, count) for at in range(width)}}
    rows = list(zip(*columns.values(), strict=True))
    options = chance.choice([{}, {}, {}, {"quotechar": "'"}, {"escapechar": "\\"}])
    quoting = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    if "escapechar" in options and chance.random() < 0.6:
        options["quoting"] = quoting = csv.QUOTE_NONE
    data = written([columns, *rows], **{"delimiter": chance.choice(",,;\t|"), "quoting": quoting, **options})
    found = load(data.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"])), **options)
    assert_same(found, [dict(zip(columns, row, strict=True)) for row in rows])


def test_harmless_options_of_pandas_change_nothing(load):
    assert load(CLEAN, engine="python", low_memory=False, index_col=False, lineterminator="\n", nrows=None) == ROWS
    assert load(CLEAN.replace("\n", "\r"), index_col=None, lineterminator="\r") == ROWS
    assert load('a,b\r\n"x\ry",1\r\n', lineterminator="\n") == [{"a": "x\ry", "b": 1}]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"dtype": str}, "in features"), ({"nrows": 0}, r"train\[:1000\]"), ({"index_col": 0}, "usecols")],
)
def test_other_options_of_pandas_name_their_replacement(load, options, message):
    with pytest.raises(UsageError, match=message):
        load(CLEAN, **options)


def test_a_line_end_that_lineterminator_rules_out_cuts_no_row(load):
    with pytest.raises(DataError, match=r"line 3: '\\r' outside quotes"):
        load("a,b\nw,0\nx\ry,1\n", lineterminator="\n")
