"""What each page shows. All that may be slow is a job, so a page is never held up for long."""

from dataclasses import dataclass, field
from typing import NamedTuple

from werkzeug.datastructures import MultiDict

from loadstone.dataset.views.view import View
from loadstone.errors import DownloadError, MissingExtraError, NotFoundError, brief, suggest
from loadstone.info import DatasetInfo
from loadstone.registry.find import spec_names
from loadstone.store.cache import Cache
from loadstone.viewer import listing
from loadstone.viewer.address import Address
from loadstone.viewer.jobs import Jobs, explained
from loadstone.viewer.listing import Cached, Listed
from loadstone.viewer.opening import Opened, Wanted, opened, usual_split
from loadstone.viewer.picking import Picker, pick
from loadstone.viewer.preview import preview
from loadstone.viewer.snippet import snippet
from loadstone.viewer.table import Table, Tables

WAIT_SECONDS = 0.05
REGISTRY_WAIT_SECONDS = 30.0
FRESH_SECONDS = 2.0
"""After this, the files and the cache are looked at again."""


class Problem(NamedTuple):
    heading: str
    message: str

    @classmethod
    def of(cls, error: Exception, usual: str) -> Problem:
        headings = {MissingExtraError: "A package is missing", DownloadError: "Its files could not be fetched"}
        heading = next((text for kind, text in headings.items() if isinstance(error, kind)), usual)
        return cls(heading, explained(error))


class FrontPage(NamedTuple):
    text: str
    cards: dict[str, dict[str, str]]
    cached: list[Cached]
    is_busy: bool
    problem: Problem | None

    @property
    def found(self) -> list[dict[str, str]]:
        cards = self.cards.values()
        return [card for card in cards if self._matches(card["name"], card["description"], card["license"])]

    @property
    def loads(self) -> list[Cached]:
        return [load for load in self.cached if self._matches(load.name, load.config)]

    def key_of(self, load: Cached) -> str | None:
        """The cache also has files that were loaded by their paths, and which the viewer does not serve."""
        return load.name if load.name in self.cards else None

    def _matches(self, *words: str) -> bool:
        text = " ".join(words).casefold()
        return all(word in text for word in self.text.casefold().split())


@dataclass
class DatasetPage:
    wanted: Wanted
    address: Address
    card: DatasetInfo
    pickers: list[Picker] = field(default_factory=list)
    opened: Opened | None = None
    table: Table | None = None
    problem: Problem | None = None
    working: str = ""
    """What is still being done to get the rows."""
    is_loading: bool = False

    @property
    def is_preview(self) -> bool:
        return self.opened is not None and self.opened.view is None

    @property
    def is_busy(self) -> bool:
        table = self.table
        return bool(self.working or self.is_loading or (table and (table.is_summing or table.searched is not None)))

    @property
    def snippet(self) -> str:
        return snippet(self.wanted._replace(split=self.address.split), self.is_preview)


class Pages:
    def __init__(self, cache: Cache, given: Listed | None = None) -> None:
        self.cache, self.given, self.tables = cache, given, Tables()
        self._catalog = Jobs[dict[str, dict[str, str]]](1, FRESH_SECONDS)
        self._cached = Jobs[list[Cached]](1, FRESH_SECONDS)
        self._openings = Jobs[Opened](32, FRESH_SECONDS)
        self._previews = Jobs[View](16)
        self._loads = Jobs[Opened](32)

    def front(self, text: str = "") -> FrontPage:
        catalog = self._catalog.get(None, lambda _: listing.catalog())
        cached = self._cached.get(None, lambda _: listing.cached(self.cache))
        is_done = all([catalog.wait(WAIT_SECONDS), cached.wait(WAIT_SECONDS)])
        error = catalog.error or cached.error
        problem = Problem.of(error, "The list is not complete") if error else None
        return FrontPage(text, catalog.result or {}, cached.result or [], not is_done, problem)

    def dataset(self, key: str, arguments: MultiDict[str, str]) -> DatasetPage:
        page = self._picked(key, arguments)
        if page.problem is None:
            self._open(page)
        if page.opened is None:
            return page
        page.card, page.address = page.opened.info, page.address.at(split=page.opened.split)
        view = self._preview(page, page.opened) if page.opened.view is None else page.opened.view
        page.table = None if view is None else self.tables.page(view, page.address)
        return page

    def load(self, key: str, arguments: MultiDict[str, str]) -> Address:
        """Begin to bring a whole split into the cache."""
        page = self._picked(key, arguments)
        if page.problem is None:
            if (earlier := self._loads.peek(page.wanted.key)) and earlier.error:
                self._loads.discard(page.wanted.key)
            self._loads.get(page.wanted.key, lambda _: opened(page.wanted, self.cache, is_allowed=True))
        return page.address

    def _listed(self, key: str) -> Listed:
        if self.given and key == self.given.key:
            return self.given
        if key not in (names := spec_names()):
            # Those of remote registries.
            (catalog := self._catalog.get(None, lambda _: listing.catalog())).wait(REGISTRY_WAIT_SECONDS)
            if key not in (catalog.result or ()):
                raise NotFoundError(f"There is no dataset {brief(key)}. {suggest(key, names)}")
        return Listed(key, key)

    def _picked(self, key: str, arguments: MultiDict[str, str]) -> DatasetPage:
        listed, address = self._listed(key), Address.read(key, arguments)
        config, pickers, card, problem = pick(listed, arguments, self.cache)
        # The pickers keep to the split that was shown, if the new config has it.
        split = address.split or next((name for name in card.splits if name == arguments.get("prefer")), None)
        split = usual_split(card.splits, split) if card.splits else split
        config = config if pickers else None
        page = DatasetPage(Wanted(listed, config, split), address.at(config=config, split=split), card, pickers)
        page.problem = Problem("These choices make no config", problem) if problem else None
        return page

    def _open(self, page: DatasetPage) -> None:
        wanted = page.wanted
        load = self._loads.peek(wanted.key)
        page.is_loading = load is not None and not load.wait(0)
        if load and not page.is_loading and not load.error:
            self._loads.discard(wanted.key)
            self._openings.discard(wanted.key)
        job = self._openings.get(wanted.key, lambda job: opened(wanted, self.cache, earlier=job.result))
        if not job.wait(WAIT_SECONDS / 4 if job.result else WAIT_SECONDS):
            page.working = "Checking for changes" if job.result else "Loading"
        elif job.error:
            page.problem = Problem.of(job.error, "It cannot be shown yet")
        page.opened = job.result
        if load and load.error and page.is_preview:
            page.problem = Problem.of(load.error, "It could not be loaded")

    def _preview(self, page: DatasetPage, found: Opened) -> View | None:
        if (builder := found.builder) is None:
            return None
        job = self._previews.get((page.wanted.key, found.version), lambda _: preview(builder, found.split))
        if not job.wait(WAIT_SECONDS):
            page.working = "Streaming the first rows"
        elif job.error:
            page.problem = page.problem or Problem.of(job.error, "There is no preview")
        return job.result
