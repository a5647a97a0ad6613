"""Lines that stand at the top of many programs written for `datasets`."""

import inspect

import pytest

import loadstone as datasets


def test_verbosity_decides_what_is_logged(caplog):
    datasets.utils.logging.set_verbosity_info()
    try:
        datasets.load_dataset("demo", split="test", verification_mode=datasets.VerificationMode.NO_CHECKS)
        datasets.load_dataset("demo", split="test")
    finally:
        datasets.logging.set_verbosity(datasets.logging.WARNING)
    assert [message.split()[0] for message in caplog.messages] == ["Built", "Found"]
    datasets.load_dataset("demo", split="test")
    assert len(caplog.messages) == 2


def test_infos_need_no_download():
    infos = datasets.get_dataset_infos("xquad")
    assert {info.splits["validation"].num_examples for info in infos.values()} == {1190}
    assert len(infos) >= 12


def test_features_encode_a_row():
    features = datasets.Features(y=datasets.ClassLabel(names=["a", "b"]), x=datasets.Value("float32"))
    assert features.encode_example({"y": "b", "x": 1}) == {"y": 1, "x": 1.0}


@pytest.mark.parametrize("name", datasets.__all__)
def test_signatures_can_be_inspected(name):
    value = getattr(datasets, name)
    for _, function in [(name, value), *inspect.getmembers(value)]:
        if inspect.isfunction(function):
            assert str(inspect.signature(function)).startswith("(")
