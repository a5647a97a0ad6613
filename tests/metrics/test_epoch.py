import weakref
from collections import namedtuple

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from loadstone.errors import DataError
from loadstone.metrics import EpochMetric

Span = namedtuple("Span", "start end")


def gathered(add):
    """What compute_fn is given after `add(metric)`."""
    seen = []
    metric = EpochMetric(lambda *arguments: seen.extend(arguments) or 0)
    add(metric)
    metric.compute()
    return seen


def nest(values):
    return {"span": Span(values, values[..., 0].bfloat16()), "more": [values.long(), (values.detach().numpy(),)]}


def test_nested_batches_and_rows_are_joined_in_order():
    values = torch.arange(12.0).reshape(6, 2).requires_grad_()

    def add(metric):
        metric.add_batch(predictions=nest(values[:3]), references=["a", "b", "c"])
        metric.add_batch(predictions=nest(values[:0]), references=[])
        metric.add(prediction=nest(values[3]), reference="d")
        metric.add_batch(predictions=dict(reversed(nest(values[4:]).items())), references=("e", "f"))

    predictions, references = gathered(add)
    assert_close(predictions, nest(values))
    assert type(predictions["span"]) is Span
    assert type(predictions["more"][1][0]) is np.ndarray
    assert not predictions["span"].start.requires_grad
    assert references == list("abcdef")


def test_the_callers_buffers_are_neither_shared_nor_kept():
    def add(metric):
        tensor, array, rows = torch.ones(2), np.ones(2), [[1], [2, 3]]
        metric.add_batch(predictions=(tensor, array), references=rows)
        tensor.zero_(), array.fill(0), rows[1].clear()
        alive = [weakref.ref(tensor), weakref.ref(array)]
        del tensor, array
        assert [reference() for reference in alive] == [None, None]

    (tensor, array), rows = gathered(add)
    assert (tensor.tolist(), array.tolist(), rows) == ([1, 1], [1, 1], [[1], [2, 3]])


def test_rows_come_once_in_the_order_of_their_ids():
    def add(metric):
        for ids in torch.tensor([[2, 0], [1, 2]]):
            metric.add_batch(predictions={"x": ids * 10}, references=torch.full((2, 2), torch.nan), ids=ids)

    assert gathered(add)[0]["x"].tolist() == [0, 10, 20]


@pytest.mark.parametrize(
    "result",
    [
        1,
        True,
        2j,
        np.float32(3),
        np.eye(2),
        torch.ones(2, 0),
        {"a": (torch.ones(3).bfloat16(), [1.5, {"b": np.True_}])},
    ],
)
def test_results(result):
    assert repr(EpochMetric(lambda *_: result).compute(predictions=[1], references=[1])) == repr(result)


@pytest.mark.parametrize(("result", "name"), [("high", "str"), (None, "NoneType"), ({"a": [1, {2}]}, "set")])
def test_other_results_are_type_errors(result, name):
    with pytest.raises(TypeError, match=f"type {name}:"):
        EpochMetric(lambda *_: result).compute(predictions=[1], references=[1])


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ({"a": torch.ones(2, 4)}, r"tensor\[4\].* follow .*tensor\[3\]"),
        ({"b": torch.ones(2, 3)}, "must be alike"),
        ({"a": np.ones((2, 3))}, "must be alike"),
        ({"a": torch.ones(3, 3)}, "3 predictions but 2 references"),
        ({"a": torch.ones(2, 3), "b": torch.ones(1)}, "same number of rows"),
        ({"a": torch.ones(2, 3), "loss": torch.tensor(1.0)}, r"predictions\['loss'\] must be a list"),
    ],
)
def test_a_batch_that_does_not_fit_is_refused_at_once(predictions, message):
    metric = EpochMetric(lambda ours, _: len(ours["a"]))
    metric.add_batch(predictions={"a": torch.ones(2, 3)}, references=[0, 1])
    with pytest.raises(DataError, match=message):
        metric.add_batch(predictions=predictions, references=[0, 1])
    assert metric.compute() == 2
