"""A resolved dataset, which can tell about itself before anything is downloaded."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial
from itertools import groupby
from typing import Any

from loadstone.dataset.dataset import Dataset
from loadstone.dataset.dictionary import DatasetDict
from loadstone.dataset.views.view import View
from loadstone.errors import EmptySliceError, UsageError, brief, some, suggest
from loadstone.features import Features
from loadstone.features.codes import without_codes
from loadstone.fetch.fetcher import Fetcher
from loadstone.info import DatasetInfo, SplitInfo
from loadstone.plan import Plan, redact
from loadstone.prepare.build import Prepared, Preparer
from loadstone.prepare.selection import Piece, Selector, terms_of
from loadstone.splits import ReadInstruction, count_rows, expand_all, parse_split
from loadstone.store.cache import Cache
from loadstone.store.files import MappedFile
from loadstone.store.switch import is_caching_enabled

type OneSplit = str | ReadInstruction
type Splits = OneSplit | Sequence[OneSplit] | Mapping[str, OneSplit] | None


class DownloadMode(StrEnum):
    """How much of the cache a load may reuse."""

    REUSE_DATASET_IF_EXISTS = "reuse_dataset_if_exists"
    """Downloads and prepared rows."""
    REUSE_CACHE_IF_EXISTS = "reuse_cache_if_exists"
    """Downloads only."""
    FORCE_REDOWNLOAD = "force_redownload"
    """Nothing."""

    @classmethod
    def of(cls, mode: Any) -> DownloadMode:
        name = getattr(mode, "value", mode) or cls.REUSE_DATASET_IF_EXISTS
        if name not in list(cls):
            raise UsageError(f"Unknown download_mode {name!r}. {suggest(str(name), map(str, cls))}")
        return cls(name)


class VerificationMode(StrEnum):
    """Accepted as `verification_mode`. Whichever is given, all that can be checked is."""

    ALL_CHECKS = "all_checks"
    BASIC_CHECKS = "basic_checks"
    NO_CHECKS = "no_checks"


class DatasetBuilder:
    """What `load_dataset_builder` returns."""

    def __init__(
        self,
        plan: Plan,
        cache: Cache,
        storage_options: Mapping[str, Any] | None = None,
        download_mode: str | None = None,
        cast_to: Features | None = None,
        locked: bool = False,
        offline: bool = False,
    ) -> None:
        """`cast_to` are a user's features, which apply to the rows that a spec's own have made."""
        self.plan, self.cache = plan, cache
        self.info = replace(plan.info, features=plan.info.features and without_codes(plan.info.features))
        self._storage_options, self._mode, self._cast_to = storage_options, DownloadMode.of(download_mode), cast_to
        self._locked, self._offline = locked, offline

    @property
    def cache_dir(self) -> str:
        """The folder of the cache."""
        return self.cache.root

    def download_and_prepare(
        self, *, download_mode: str | None = None, num_proc: int | None = None, executor: Any = None
    ) -> None:
        """Bring every split into the cache."""
        self._mode = DownloadMode.of(download_mode or self._mode)
        self.as_dataset(num_proc=num_proc, executor=executor)

    def as_dataset(
        self, split: Splits = None, *, in_memory: bool = False, num_proc: int | None = None, executor: Any = None
    ) -> Any:
        """One split as a Dataset, a list of them as a list, or all as a DatasetDict. Only these are prepared."""
        # What is forced is done once, and not again by the next call.
        mode, self._mode = self._mode, DownloadMode.REUSE_DATASET_IF_EXISTS
        fetcher = Fetcher(self.cache, self._storage_options, mode is DownloadMode.FORCE_REDOWNLOAD, self._offline)
        rebuild = mode is not DownloadMode.REUSE_DATASET_IF_EXISTS or not is_caching_enabled()
        preparer = Preparer(self.plan, fetcher, rebuild, num_proc, executor)
        expressions = self._expressions(split)
        if self._locked:
            self._require_locks(expressions, reads_all=not preparer.can_skip)
        selections, sources = Selector(preparer).select(expressions)
        sources = {name: found._replace(features=without_codes(found.features)) for name, found in sources.items()}
        self.info = self._described(preparer, sources)
        datasets = [
            self._dataset(self._view(pieces, sources), expression, in_memory)
            for expression, pieces in zip(expressions, selections, strict=True)
        ]
        return self._arranged(split, datasets, DatasetDict)

    def as_streaming_dataset(self, split: Splits = None) -> Any:
        """Like `as_dataset`, but IterableDatasets, which fetch rows as they are read and keep none."""
        from loadstone.dataset.iterable.dataset import IterableDataset
        from loadstone.dataset.iterable.dictionary import IterableDatasetDict
        from loadstone.dataset.iterable.opening import stream_of
        from loadstone.prepare.stream import SourceStream

        force = self._mode is DownloadMode.FORCE_REDOWNLOAD
        new_fetcher = partial(Fetcher, self.cache, self._storage_options, force, self._offline)
        reuse = self._mode is DownloadMode.REUSE_DATASET_IF_EXISTS and is_caching_enabled()
        expressions = self._expressions(split)
        if self._locked:
            self._require_locks(expressions, reads_all=False)
        sources = {name: SourceStream(self.plan, name, new_fetcher, reuse) for name in self.plan.sources}
        streams = [
            IterableDataset(stream_of(self.plan, each, sources), self.info, each, self.cache, locked=self._locked)
            for each in expressions
        ]
        streams = streams if self._cast_to is None else [stream.cast(self._cast_to) for stream in streams]
        return self._arranged(split, streams, IterableDatasetDict)

    def _arranged(self, split: Splits, datasets: Sequence[Any], by_name: type[dict[str, Any]]) -> Any:
        if split is None or isinstance(split, Mapping):
            return by_name(zip(self.plan.splits if split is None else split, datasets, strict=True))
        return datasets[0] if isinstance(split, str | ReadInstruction) else datasets

    def _expressions(self, split: Splits) -> list[str]:
        if split is None:
            return list(self.plan.splits)
        if isinstance(split, str | ReadInstruction):
            return [str(split)]
        if not isinstance(split, Iterable):
            raise UsageError(f"split must be text such as 'train[:100]', or a list of those, not {brief(split)}.")
        return list(map(str, split.values() if isinstance(split, Mapping) else split))

    def _require_locks(self, expressions: Sequence[str], reads_all: bool) -> None:
        plan = self.plan
        views = [plan.splits[term.name] for expression in expressions for term in terms_of(plan, expression)]
        names = {term.name for view in views for term in expand_all(parse_split(view), plan.sources)}
        needed = plan._replace(
            sources={name: each for name, each in plan.sources.items() if reads_all or name in names}
        )
        if unlocked := [redact(resource.location) for resource in needed.resources if not resource.locked]:
            raise UsageError(
                f"locked=True, but no lock has a checksum for {some(dict.fromkeys(unlocked), 3)}. Name the files in a "
                "spec, and run `loadstone lock` on it. For a Hub repository, give a full commit as revision=."
            )

    def _dataset(self, view: View, expression: str, in_memory: bool) -> Dataset:
        if not len(view) and "[" in expression:
            raise EmptySliceError(f"The split {expression!r} of {self.info.dataset_name} has no rows. Widen the slice.")
        dataset = Dataset(view.copied() if in_memory else view, self.info, expression, cache=self.cache)
        return dataset if self._cast_to is None else dataset.cast(self._cast_to)

    def _view(self, pieces: Sequence[Piece], sources: Mapping[str, Prepared]) -> View:
        views = []
        # Whole parts in a row make one view; a cut part makes its own.
        for (_, is_whole), run in groupby(pieces, lambda piece: (piece.source, piece.rows is None)):
            for together in [list(run)] if is_whole else [[piece] for piece in run]:
                source, rows = sources[together[0].source], together[0].rows
                files = [MappedFile(self.cache, file) for piece in together for file in source.parts[piece.part]]
                view = View.of(source.features, files)
                views.append(view if rows is None else view.select(rows))
        return View.concatenate(views)

    def _described(self, preparer: Preparer, sources: Mapping[str, Prepared]) -> DatasetInfo:
        """The plan's info, with all that this load has found out."""
        plan = self.plan
        whole = {name: found for name, found in sources.items() if len(found.parts) == len(plan.sources[name].parts)}
        rows = {name: whole[name].rows if name in whole else source.rows for name, source in plan.sources.items()}
        sizes = {
            name: sum(file.size for part in found.parts.values() for file in part) for name, found in whole.items()
        }
        checksums = {
            redact(resource.location): {"num_bytes": identity.size, "checksum": identity.digest}
            for resource, identity in preparer.identities.items()
        }
        return replace(
            plan.info,
            features=next((found.features for found in sources.values()), self.info.features),
            splits={name: SplitInfo(name, count_rows(of, rows), sizes.get(of)) for name, of in plan.splits.items()},
            download_checksums=plan.info.download_checksums | checksums,
        )
