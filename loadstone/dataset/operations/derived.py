"""Keep the columns that a verb computes: in the cache, or in memory where they are small or came from there."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa

from loadstone.dataset.views.table import InMemory
from loadstone.dataset.views.view import View
from loadstone.features import Features
from loadstone.features.misfit import Misfit
from loadstone.store.cache import Cache
from loadstone.store.entries import Entry, open_or_build
from loadstone.store.files import first_input
from loadstone.store.records import key_of
from loadstone.store.switch import is_caching_enabled
from loadstone.threads import ordered_map
from loadstone.version import __version__

# Up to this size, computing again takes less time than writing once.
SMALL_BYTES = 16 << 20


def derived(
    source: View,
    verb: tuple[Any, ...],
    features: Features,
    tables: Iterable[pa.Table],
    cache: Cache | None,
    in_memory: bool = False,
) -> View:
    """The rows of `tables`, which is lazy. `source`, `features` and `verb` (a name and JSON values) decide them."""
    if in_memory or source.row_bytes * len(source) < SMALL_BYTES or not any(part.path for part in source.segments):
        return View.of(features, [InMemory(batch for table in tables for batch in table.to_batches())])
    from loadstone.store.writer import Writer

    cache, key = cache or Cache.at(), key_of(__version__, verb, source.fingerprint, repr(features))

    def build() -> Entry:
        with Writer(cache, key) as writer:
            for table in tables:
                writer.write(table, features)
            return Entry(features, writer.finish(features), {"kind": verb[0], "input": first_input(source.segments)})

    return View.of(features, open_or_build(cache, key, build, rebuild=not is_caching_enabled()).mapped(cache))


def computed(source: View, compute: Callable[[pa.Table], pa.Table]) -> Iterator[pa.Table]:
    """`compute` of each span of rows in turn, on threads."""

    def of_span(span: range) -> pa.Table:
        try:
            return compute(source.read(span))
        except Misfit as misfit:
            raise misfit.at(span.start + misfit.row) from None

    rows, size = range(len(source)), source.read_size
    return ordered_map(of_span, (rows[start : start + size] for start in rows[::size]))
