"""The first rows of a split that is not cached. However deep they lie in an archive, little is transferred."""

from collections.abc import Callable
from functools import partial

from loadstone.dataset.iterable.keeping import kept
from loadstone.dataset.iterable.opening import stream_of
from loadstone.dataset.views.view import View
from loadstone.errors import LoadstoneError
from loadstone.fetch.fetcher import Fetcher
from loadstone.fetch.origins import Origin, Reply
from loadstone.load.builder import DatasetBuilder
from loadstone.plan import Resource
from loadstone.prepare.stream import SourceStream

ROWS = 100
MAX_BYTES = 32 << 20


def preview(builder: DatasetBuilder, split: str) -> View:
    plan, new_fetcher = builder.plan, fetchers(builder, _rationed(MAX_BYTES))
    sources = {name: SourceStream(plan, name, new_fetcher) for name in plan.sources}
    view, _ = kept(stream_of(plan, split, sources).sliced(0, ROWS), epoch=0, cache=None, locked=False)
    return view.copied()  # The rows are slices of whole blocks.


def fetchers(builder: DatasetBuilder, kind: type[Fetcher] = Fetcher) -> Callable[[], Fetcher]:
    return partial(kind, builder.cache, builder._storage_options, offline=builder._offline)


def _rationed(ration: int) -> type[Fetcher]:
    """A kind of fetcher, of which all together transfer no more than this."""
    used = 0

    class RationedOrigin(Origin):
        def get(self, start: int, stop: int | None, version: str | None) -> Reply:
            reply = super().get(start, stop, version)

            def read(count: int) -> bytes:
                nonlocal used
                if used >= ration:
                    raise LoadstoneError(f"A preview reads up to {ration >> 20} MiB, and the first rows take more.")
                block = reply.read(min(count, ration - used))
                used += len(block)
                return block

            return reply._replace(read=read)

    class RationedFetcher(Fetcher):
        def _origins(self, resource: Resource) -> list[Origin]:
            return [RationedOrigin(*origin) for origin in super()._origins(resource)]

    return RationedFetcher
