"""What searches return. Under L2 a score is a squared distance; under the inner product, higher is nearer."""

from typing import Any, NamedTuple

from loadstone.dataset.formats.runs import Array


class SearchResults(NamedTuple):
    scores: Array
    indices: Array


class BatchedSearchResults(NamedTuple):
    total_scores: Array | list[Array]
    total_indices: Array | list[Array]


class NearestExamplesResults(NamedTuple):
    scores: Array
    examples: Any


class BatchedNearestExamplesResults(NamedTuple):
    total_scores: list[Array]
    total_examples: list[Any]
