"""From a request to a Plan."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from loadstone.errors import DownloadError, SpecError, UsageError
from loadstone.info import DatasetInfo, SplitInfo
from loadstone.plan import Input, Part, Plan, Resource, Source, redact
from loadstone.registry.configs import Choice, choose
from loadstone.registry.declared import column_rules, declared_features
from loadstone.registry.files import Entry, Locator, entries_of, lock_key
from loadstone.registry.find import is_remote
from loadstone.registry.latest import dated, is_undated
from loadstone.registry.lock import Lock, total
from loadstone.registry.published import folders_of, published
from loadstone.registry.spec import Spec, open_spec
from loadstone.registry.template import TEMPLATED, fill
from loadstone.splits import count_rows, parse_split
from loadstone.store.cache import Cache


def resolve(
    path: str,
    config: str | None = None,
    params: Mapping[str, Any] = {},
    *,
    data_dir: str | None = None,
    cache: Cache,
    refresh: bool = False,
    trusted: bool = False,
) -> Plan:
    """The Plan for a spec's name or path. `refresh` asks again what `latest` is, and what a publisher lists."""
    request = Request.of(open_spec(path, cache, trusted, refresh), path, config, params, cache, refresh)
    lock = Lock.read(request.spec.lock_path)
    return request.plan(lock, request.locator(lock, data_dir))


def config_names(path: str, cache: Cache, trusted: bool = False) -> list[str]:
    """The name of each config, with every choice of its parameters."""
    return [name for config in open_spec(path, cache, trusted).configs for name in config.names()]


def described(
    path: str, config: str | None, params: Mapping[str, Any], *, cache: Cache, trusted: bool = False
) -> Request:
    """A config to tell of, with the first choices where none is made. It needs no manual file.

    Files that only their publisher can name may be left unlisted.
    """
    spec = open_spec(path, cache, trusted)
    if config is None and not params:
        usual = next((each for each in spec.configs if each.key == spec.default), spec.configs[0])
        firsts = {name: param.values()[0] for name, param in usual.params.items() if param.default is None}
        choice = Choice(usual, usual.completed(firsts))
    else:
        choice = choose(spec.configs, spec.default, path, config, params)
    # Asking would settle what `latest` means for later loads too.
    choice = dated(choice, spec.path, cache, refresh=False, ask=False)
    request = Request.chosen(spec, choice)
    if is_undated(choice):
        return request._replace(published={entry.url: [] for entry in request.entries})
    try:
        return Request.current(spec, choice, cache, refresh=False)
    except DownloadError:
        return request._replace(published={folder.url: [] for folder in folders_of(request.body["files"])})


class Request(NamedTuple):
    """One config of a spec, with its templates filled in."""

    spec: Spec
    name: str
    values: dict[str, str]
    body: dict[str, Any]
    published: Mapping[str, list[Entry]] = {}
    """The files in each folder that the builder lists."""

    @classmethod
    def of(
        cls, spec: Spec, path: str, config: str | None, params: Mapping[str, Any], cache: Cache, refresh: bool = False
    ) -> Request:
        return cls.current(spec, choose(spec.configs, spec.default, path, config, params), cache, refresh)

    @classmethod
    def current(cls, spec: Spec, choice: Choice, cache: Cache, refresh: bool) -> Request:
        """With what only the publisher can tell: the latest date, and the files in a folder."""
        request = cls.chosen(spec, dated(choice, spec.path, cache, refresh))
        builder, folders = request.body["builder"], folders_of(request.body["files"])
        remote = is_remote(spec.path)
        found = {folder.url: published(folder, builder, request.values, cache, refresh, remote) for folder in folders}
        return request._replace(published=found)

    @classmethod
    def chosen(cls, spec: Spec, choice: Choice) -> Request:
        config, values = choice
        variables = config.variables(values)
        body = {key: fill(value, variables) if key in TEMPLATED else value for key, value in config.body.items()}
        body.setdefault("splits", {name: name for name in body["files"]})
        used = {piece.name for expression in body["splits"].values() for piece in parse_split(expression)}
        body["files"] = {name: source for name, source in body["files"].items() if used & {name, "all"}}
        return cls(spec, config.name(values), values, body)

    @property
    def entries(self) -> list[Entry]:
        return [entry for source in self.body["files"].values() for entry in self._entries_of(source)]

    def _entries_of(self, source: Any) -> list[Entry]:
        return [
            each._replace(members=entry.members)
            for entry in entries_of(source)
            for each in self.published.get(entry.url, [entry])
        ]

    @property
    def has_manual_files(self) -> bool:
        return any(entry.manual for entry in self.entries)

    def locator(self, lock: Lock, data_dir: str | None) -> Locator:
        if data_dir is not None and not self.has_manual_files:
            raise UsageError(f"{self.spec.name} has no manual files, so it takes no data_dir. Leave that out.")
        return Locator(self.spec.path, lock, data_dir)

    def plan(self, lock: Lock, locator: Locator) -> Plan:
        sources = {name: self._source_of(name, lock, locator) for name in self.body["files"]}
        resources = [item.resource for source in sources.values() for part in source.parts for item in part.inputs]
        info = self._info(lock, resources)
        return Plan(info, self.body["builder"], sources, self.body["splits"], info.features)

    def describe(self, lock: Lock) -> DatasetInfo:
        return self._info(lock, self.resources(lock))

    def resources(self, lock: Lock) -> list[Resource]:
        """Without looking for the manual files."""
        locator, resources = Locator(self.spec.path, lock, None), []
        for entry in self.entries:
            if entry.manual is None:
                resources += [item.resource for item in locator.inputs(entry)]
            else:
                resources.append(lock.pinned(lock_key(entry.url), Resource(entry.url)))
        return resources

    def _source_of(self, name: str, lock: Lock, locator: Locator) -> Source:
        declared = self.body["files"][name]
        own = declared if isinstance(declared, dict) else {}
        inputs = [item for entry in self._entries_of(declared) for item in locator.inputs(entry)]
        groups: list[tuple[Input, ...]] = [tuple(inputs)] if self.body["together"] else [(item,) for item in inputs]
        rows = lock.rows_of(self.name, name)
        counts = rows if isinstance(rows, list) else [rows] if len(groups) == 1 else [None] * len(groups)
        if len(counts) != len(groups):
            raise SpecError(
                f"{lock.path} has {len(counts)} parts for the source {name!r}, and the spec now has {len(groups)}. "
                "Restore its files, or raise the spec's version and run `loadstone lock`."
            )
        return Source(
            parts=tuple(map(Part, groups, counts, strict=True)),
            options=self.body.get("options", {}) | own.get("options", {}),
            columns=column_rules(self.body.get("columns", {}) | own.get("columns", {}), self.body.get("features")),
            rows=None if rows is None else total(rows),
        )

    def _info(self, lock: Lock, resources: list[Resource]) -> DatasetInfo:
        body = self.body
        return DatasetInfo(
            **{key: body.get(key, "").strip() for key in ("description", "citation", "homepage", "license")},
            status=body.get("status", "").strip(),
            hidden={name: columns for name, columns in body.get("hidden", {}).items() if name in body["splits"]},
            features=declared_features(body["features"]) if "features" in body else None,
            builder_name=body["builder"],
            dataset_name=self.spec.name,
            config_name=self.name,
            version=self.spec.version,
            params=dict(self.values),
            splits={name: SplitInfo(name, self._count(lock, split)) for name, split in body["splits"].items()},
            download_checksums={
                redact(resource.location): {"num_bytes": resource.size, "checksum": resource.digest}
                for resource in resources
            },
        )

    def _count(self, lock: Lock, expression: str) -> int | None:
        names = {piece.name for piece in parse_split(expression)}
        rows = {name: lock.rows_of(self.name, name) for name in self.body["files"] if names & {name, "all"}}
        counts = {name: total(count) for name, count in rows.items() if count is not None}
        return count_rows(expression, counts) if len(counts) == len(rows) else None
