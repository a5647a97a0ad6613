import random

import datasets
import pytest

import loadstone
from loadstone import ReadInstruction, Split, get_dataset_split_names, load_dataset, load_dataset_builder
from loadstone.errors import UsageError
from loadstone.splits import parse_split
from tests.load.conftest import write_numbers


def test_random_expressions_have_the_rows_of_datasets(tmp_path):
    files = {"train": [], "test": []}
    for name, start, stop in (("train", 0, 70), ("train", 70, 71), ("train", 71, 250), ("test", 500, 610)):
        write_numbers(path := tmp_path / f"{start}.csv", range(start, stop))
        files[name].append(str(path))
    draw = random.Random(0)
    theirs = datasets.load_dataset_builder("csv", data_files=files, cache_dir=tmp_path / "theirs")
    theirs.download_and_prepare()

    def instruction(library, name, unit, start, stop, rounding):
        return library.ReadInstruction(name, rounding if unit == "%" else None, start, stop, unit)

    compared = 0
    for _ in range(150):
        terms = []
        for _ in range(draw.randint(1, 2)):
            unit, limit = draw.choice([("%", 100), ("abs", 270)])
            bounds = [draw.choice([None, draw.randint(-limit, limit)]) for _ in range(2)]
            terms.append((draw.choice(list(files)), unit, *bounds, "closest"))
        if len(terms) == 1 and draw.random() < 0.3:
            terms[0] = (*terms[0][:-1], "pct1_dropremainder")
        ours, other = (
            sum((instruction(library, *term) for term in terms[1:]), instruction(library, *terms[0]))
            for library in (loadstone, datasets)
        )
        try:
            expected = theirs.as_dataset(other)["n"][:]
        except ValueError:
            expected = []
        if not expected:
            with pytest.raises(UsageError, match="has no rows"):
                load_dataset("csv", data_files=files, split=ours)
        else:
            assert load_dataset("csv", data_files=files, split=str(ours), features=FEATURES)["n"] == expected, ours
            assert load_dataset("csv", data_files=files, split=ours)["n"] == expected, ours
            compared += 1
    assert compared > 100


FEATURES = {"n": "int64", "word": "string"}


def test_the_forms_of_a_request(spec):
    assert load_dataset(spec).num_rows == {"train": 300, "test": 10}
    assert [len(each) for each in load_dataset(spec, split=[Split.TEST, "all", "test[-2:]+train[:1]"])] == [10, 310, 3]
    assert load_dataset(spec, split={"dev": ReadInstruction("train", to=10, unit="%")}).num_rows == {"dev": 30}


def test_only_what_a_split_needs_is_fetched(spec, server):
    assert get_dataset_split_names(spec) == ["train", "test"]
    assert (load_dataset_builder(spec).info.license, server.paths_requested) == ("CC0-1.0", [])
    load_dataset(spec, split="test")
    assert server.paths_requested == ["test.csv"]
    assert load_dataset(spec, split="train[95:105]")["n"] == list(range(95, 105))
    assert server.paths_requested == ["test.csv", "train-0.csv", "train-1.csv"]


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("tran", "Did you mean 'train'"),
        ("train[1.5%:]", "whole rows or percents"),
        ("train[1:5%]", "both bounds in rows"),
        ("train[:101%]", "between -100 and 100"),
        ("train+", "Write a name"),
    ],
)
def test_a_bad_split_is_explained_before_any_download(spec, server, split, message):
    with pytest.raises(UsageError, match=message):
        load_dataset(spec, split=split)
    assert not server.requests


def test_any_text_parses_to_what_prints_alike_or_is_refused():
    draw, parsed = random.Random(1), 0
    pieces = ["train", "a", "[", "]", ":", "%", "+", "-", "10", "_", " ", "(", ")", "closest", "[:5]", "٣", "\0", "."]
    texts = ["".join(draw.choices(pieces, k=draw.randint(0, 7))) for _ in range(20_000)]
    for text in [*texts, *(head + piece * 100_000 for head in ("", "a[") for piece in pieces)]:
        try:
            terms = parse_split(text)
        except UsageError:
            continue
        assert parse_split("+".join(map(str, terms))) == terms
        parsed += 1
    assert parsed > 500
