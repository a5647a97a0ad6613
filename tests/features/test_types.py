import os
import pickle

import datasets
import numpy as np
import pytest

import loadstone
from loadstone import Array2D, Array3D, ClassLabel, Dataset, Features, List, Sequence, Value, load_dataset
from loadstone.errors import DataError, UsageError


def declared(library):
    return library.Features(
        {
            "when": library.Value("timestamp[us, tz=UTC]"),
            "label": library.ClassLabel(names=["no", "yes"]),
            "ids": library.List(library.Value("int32"), length=3),
            "answers": library.Sequence({"text": library.Value("string"), "start": library.Value("int32")}),
            "turns": [{"role": library.Value("string")}],
            "pair": library.Translation(["en", "de"]),
            "image": library.Array3D((2, 2, 3), "uint8"),
            "any": library.Json(),
        }
    )


def test_each_library_reads_the_other_s_description():
    ours, theirs = declared(loadstone), datasets.Features.from_dict(declared(datasets).to_dict())
    assert Features.from_dict(theirs.to_dict()) == ours == pickle.loads(pickle.dumps(ours))
    assert datasets.Features.from_dict(ours.to_dict()) == theirs
    assert Features.from_arrow_schema(ours.arrow_schema) == ours


def test_a_sequence_of_a_dict_is_a_dict_of_lists():
    answers = Sequence({"text": Value("string")})
    assert answers == {"text": List(Value("string"))}
    assert isinstance(List(Value("int8")), Sequence)
    rows = [{"a": [{"text": "x"}, {"text": "y"}]}, {"a": []}]
    assert Dataset.from_list(rows, {"a": answers})["a"] == [{"text": ["x", "y"]}, {"text": []}]


def test_labels_convert_both_ways():
    label = ClassLabel(names=["no", "yes"])
    assert (label.str2int("yes"), label.int2str([1, 0]), label.int2str(np.int64(0))) == (1, ["yes", "no"], "no")
    with pytest.raises(UsageError, match="Did you mean 'yes'"):
        label.str2int("Yes")
    with pytest.raises(UsageError, match="from 0 to 1"):
        label.int2str(-1)


def test_an_array_takes_its_raw_size_on_disk():
    images = np.random.default_rng(0).integers(0, 256, (20, 224, 224, 3), np.uint8)
    features = {"image": Array3D((224, 224, 3), "uint8")}
    dataset = Dataset.from_generator(lambda: ({"image": image} for image in images), features)
    assert images.nbytes < sum(os.path.getsize(file["filename"]) for file in dataset.cache_files) < 1.02 * images.nbytes
    assert dataset[7]["image"] == images[7].tolist()


def test_the_first_dimension_may_vary():
    rows = [[[1.0, 2.0]], [], None, [[3.0, 4.0], [5.0, 6.0]]]
    assert Dataset.from_dict({"a": rows}, {"a": Array2D((None, 2), "float32")})["a"] == rows


@pytest.mark.parametrize(
    ("feature", "good", "bad"),
    [
        (Value("int8"), 1, 128),
        (Value("int64"), 1.0, 1.5),
        (Value("uint8"), 1, -1),
        (Value("float32"), 0.1, 1e39),
        (Value("float64"), 1, 2**53 + 1),
        (Value("bool"), 1, 2),
        (ClassLabel(names=["a"]), "a", "b"),
        (ClassLabel(names=["a"]), -1, 1),
        (List(Value("int8")), [1], [1, 300]),
        (List(Value("int8"), 1), [1], [1, 2]),
        (Array2D((1, 2), "int8"), [[1, 2]], [[1]]),
        ({"a": Value("int8")}, {"a": 1}, {"a": 1, "b": 2}),
    ],
)
def test_a_value_that_would_change_is_refused(feature, good, bad):
    assert len(Dataset.from_dict({"c": [good, None]}, {"c": feature})) == 2
    with pytest.raises(DataError, match=r"Row 2, column 'c"):
        Dataset.from_dict({"c": [good, None, bad]}, {"c": feature})


def test_a_misfit_in_a_file_has_its_place(tmp_path):
    (path := tmp_path / "ages.csv").write_text('name,age\n"two\nlines",3\nb,300\n')
    with pytest.raises(DataError, match=r"ages\.csv, line 4, column 'age': '?300"):
        load_dataset("csv", data_files=path, features={"name": "string", "age": "int8"})


@pytest.mark.parametrize(
    "values",
    [[True, 1], [1.5, 2**60], [2**70, 1], ["a", 1], [[1], "a"], [{"a": 1}, [1]], [[True], [1]], [[1, 2**40], [], None]],
)
def test_python_values_come_back_as_they_were(values):
    assert repr(Dataset.from_dict({"c": values})["c"][:]) == repr(values)
