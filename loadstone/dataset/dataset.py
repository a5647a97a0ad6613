"""The Dataset class. Each family of verbs is declared in a module of its own."""

from loadstone.dataset.verbs.columns import ColumnVerbs
from loadstone.dataset.verbs.constructors import Constructors
from loadstone.dataset.verbs.exports import Exports
from loadstone.dataset.verbs.formatting import FormatVerbs
from loadstone.dataset.verbs.rows import RowVerbs
from loadstone.dataset.verbs.saving import Saving
from loadstone.dataset.verbs.search import SearchVerbs
from loadstone.dataset.verbs.streaming import StreamingVerbs
from loadstone.dataset.verbs.training import TrainingVerbs
from loadstone.dataset.verbs.transforms import Transforms
from loadstone.info import Card


class Dataset(
    RowVerbs,
    ColumnVerbs,
    Transforms,
    FormatVerbs,
    TrainingVerbs,
    StreamingVerbs,
    Constructors,
    Saving,
    Exports,
    SearchVerbs,
    Card,
):
    """An immutable table of rows, mapped from disk or held in memory."""
