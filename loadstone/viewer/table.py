"""One page of a view's rows, with whatever is known so far of its query and of its columns."""

import math
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
from markupsafe import Markup

from loadstone.dataset.display.cells import BRIEF, WHOLE, Place, rows_of
from loadstone.dataset.display.elements import html
from loadstone.dataset.views.table import Rows, as_indices
from loadstone.dataset.views.view import View
from loadstone.errors import MissingExtraError, NotFoundError
from loadstone.features import Features
from loadstone.features.media import Media
from loadstone.viewer.address import Address
from loadstone.viewer.jobs import Jobs, explained
from loadstone.viewer.media import Gallery
from loadstone.viewer.query import find
from loadstone.viewer.statistics import Summary, summaries

ROWS, COLUMNS, CLASSES = 25, 20, 120
WAIT_SECONDS = 0.015
FEW_ROWS = 200_000
"""With more, statistics are not waited for."""


@dataclass
class Table:
    features: Features
    """Of the columns that are shown."""
    all_columns: list[str]
    first_column: int
    total: int
    matches: int = 0
    page: int = 1
    rows: list[tuple[int, list[Markup]]] = field(default_factory=list)
    summaries: dict[str, Summary] = field(default_factory=dict)
    is_summing: bool = False
    searched: float | None = None
    """How far the query has come, unless it is done."""
    problems: dict[str, None] = field(default_factory=dict)

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.matches / ROWS))

    @property
    def classes_listed(self) -> int:
        """Of each column."""
        many = sum(len(summary.classes) > 10 for summary in self.summaries.values())
        return max(CLASSES // max(many, 1), 5)

    @property
    def column_page(self) -> int:
        return self.first_column // COLUMNS + 1

    @property
    def first_row(self) -> int:
        return (self.page - 1) * ROWS


class Tables:
    def __init__(self) -> None:
        self.gallery = Gallery()
        # A result takes up to eight bytes for each row.
        self._queries = Jobs[Rows](8)
        self._summaries = Jobs[dict[str, Summary]](64)

    def page(self, view: View, address: Address) -> Table:
        names = list(view.features)
        first = min(address.columns - 1, max(len(names) - 1, 0) // COLUMNS) * COLUMNS
        shown = view.project(names[first : first + COLUMNS])
        table = Table(shown.features, names, first, len(view))
        if address.row is not None:
            if address.row >= len(view):
                raise NotFoundError(f"There is no row {address.row:,}. The rows count from 0, and are {len(view):,}.")
            self._fill(table, view, shown, range(address.row, address.row + 1), is_whole=True)
            return table
        found = self._found(table, view, address)
        table.matches = len(found)
        table.page = min(address.page, table.pages) if table.searched is None else address.page
        self._fill(table, view, shown, found[table.first_row : table.first_row + ROWS])
        job = self._summaries.get((view.fingerprint, first), partial(summaries, shown))
        table.is_summing = not job.wait(WAIT_SECONDS * (len(view) <= FEW_ROWS))
        table.summaries = job.result or {}
        if job.error:
            table.problems[f"There are no statistics. {explained(job.error)}"] = None
        return table

    def _found(self, table: Table, view: View, address: Address) -> Rows:
        query = address.query
        if not query.narrows and query.sort is None:
            return range(len(view))
        job = self._queries.get((view.fingerprint, query), partial(find, view, query))
        if not job.wait(WAIT_SECONDS):
            table.searched = job.progress
        elif job.error:
            table.problems[explained(job.error)] = None
        return range(0) if (found := job.result) is None else found

    def _fill(self, table: Table, view: View, shown: View, rows: Rows, is_whole: bool = False) -> None:
        numbers = as_indices(rows).tolist()

        def locate(place: Place, file: pa.Buffer, feature: Media) -> str | None:
            row, column, *steps = place
            try:
                return self.gallery.url(view, (numbers[row], table.first_column + column, *steps), file, feature)
            except MissingExtraError as error:
                table.problems[f"Some files must be converted for a browser. {error}"] = None
                return None

        # Row by row, since a gather would copy each image and each long text.
        pieces = [rows] if isinstance(rows, range) or not numbers else [range(at, at + 1) for at in numbers]
        cells = rows_of(pa.concat_tables(map(shown.read, pieces)), shown.features, locate, WHOLE if is_whole else BRIEF)
        table.rows = [(at, [Markup(html(cell)) for cell in row]) for at, row in zip(numbers, cells, strict=True)]
