"""All that a dataset's page shows is in its URL."""

from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from werkzeug.datastructures import MultiDict

from loadstone.errors import UsageError, brief
from loadstone.viewer.query import Filter, Query

MAX_TEXT, MAX_FILTERS = 1000, 20


class Address(NamedTuple):
    key: str
    config: str | None = None
    split: str | None = None
    query: Query = Query()
    page: int = 1
    columns: int = 1
    """The page of columns."""
    row: int | None = None
    """The one row that is shown whole."""

    @classmethod
    def read(cls, key: str, arguments: MultiDict[str, str]) -> Address:
        columns, tests, values = map(arguments.getlist, Filter._fields)
        if not len(columns) == len(tests) == len(values):
            raise UsageError("Each filter needs a column, a test and a value.")
        filters = tuple(dict.fromkeys(map(Filter, columns, tests, values, strict=True)))
        text = arguments.get("q", "")
        if len(filters) > MAX_FILTERS or max(map(len, [text, *values])) > MAX_TEXT:
            raise UsageError(f"A query may have {MAX_FILTERS} filters, and texts of {MAX_TEXT:,} characters.")
        query = Query(text, filters, arguments.get("sort"), arguments.get("order") == "descending")
        page, columns_page, row = (_number(arguments, name) for name in ("page", "columns", "row"))
        return cls(key, arguments.get("config"), arguments.get("split"), query, page or 1, columns_page or 1, row)

    @property
    def path(self) -> str:
        return f"/datasets/{quote(self.key)}"

    @property
    def arguments(self) -> list[tuple[str, Any]]:
        text, filters, sort, descending = self.query
        pairs = [
            ("config", self.config),
            ("split", self.split),
            ("q", text or None),
            *(pair for each in filters for pair in zip(Filter._fields, each, strict=True)),
            ("sort", sort),
            ("order", "descending" if descending else None),
            ("page", self.page if self.page > 1 else None),
            ("columns", self.columns if self.columns > 1 else None),
            ("row", self.row),
        ]
        return [pair for pair in pairs if pair[1] is not None]

    def __str__(self) -> str:
        return f"{self.path}?{urlencode(self.arguments)}".removesuffix("?")

    def preferring(self, split: str) -> str:
        """With this split if there is one of that name."""
        return f"{self.path}?{urlencode([*self.arguments, ('prefer', split)])}"

    def at(self, **changes: Any) -> Address:
        return self._replace(**changes)

    def asking(self, **changes: Any) -> Address:
        """With another query, from its first page."""
        return self._replace(query=self.query._replace(**changes), page=1, row=None)

    def narrowed(self, filters: tuple[Filter, ...]) -> Address:
        """With these filters in place of any on their column."""
        others = [each for each in self.query.filters if each.column != filters[0].column]
        return self.asking(filters=(*others, *filters))

    def nulls_of(self, column: str) -> Address:
        return self.narrowed((Filter(column, "is null"),))

    def without(self, unwanted: Filter) -> Address:
        return self.asking(filters=tuple(each for each in self.query.filters if each != unwanted))

    def sorted_by(self, column: str) -> Address:
        """Ascending, then descending, then not at all."""
        is_sorted = self.query.sort == column
        if is_sorted and self.query.descending:
            return self.asking(sort=None, descending=False)
        return self.asking(sort=column, descending=is_sorted)


def _number(arguments: MultiDict[str, str], name: str) -> int | None:
    if not (text := arguments.get(name)):
        return None
    if not text.isdecimal() or len(text) > 18:
        raise UsageError(f"{name} must be a whole number, not {brief(text)}.")
    return int(text)
