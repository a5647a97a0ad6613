"""The Dataset class. Each family of verbs is declared in a module of its own."""

from loadstone.dataset.core import DatasetCore


class Dataset(DatasetCore):
    """An immutable table of rows, mapped from disk or held in memory."""
