"""Build a spec's data, and find what is likely to be wrong with it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from loadstone.authoring.check.content import content_findings
from loadstone.authoring.check.findings import Finding, judged
from loadstone.authoring.lock import differences, measure, plans_of, requests_of
from loadstone.errors import UsageError, some, suggest
from loadstone.fetch.fetcher import Fetcher
from loadstone.load.builder import DatasetBuilder
from loadstone.plan import Plan, redact
from loadstone.registry.lock import Lock
from loadstone.registry.resolve import Request
from loadstone.registry.spec import open_spec
from loadstone.splits import parse_split
from loadstone.store.cache import Cache


class Report(NamedTuple):
    rows: dict[str, dict[str, int]]
    """The rows of each split of each config that was checked."""
    findings: list[Finding]
    locked: bool
    """Whether the spec has a lock."""

    @property
    def unexpected(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.reason is None]


def check_spec(
    path: str,
    configs: Sequence[str] = (),
    params: Mapping[str, Any] = {},
    *,
    splits: Sequence[str] = (),
    data_dir: str | None = None,
    cache_dir: str | None = None,
) -> Report:
    """Check some configs of a spec, or all, and some of their splits, or all."""
    cache = Cache.at(cache_dir)
    spec = open_spec(path, cache)
    lock = Lock.read(spec.lock_path)
    lock.check()
    asked = requests_of(spec, path, configs, params, cache)
    requests = _narrowed(asked, splits)
    found, rows, findings = Lock(lock.path, spec.version, {}, {}), {}, []
    fetcher = Fetcher(cache)
    plans = plans_of(requests, data_dir)
    for request, (plan, keys) in zip(requests, plans, strict=True):
        if lock.version is not None:
            measure(found, plan, keys, fetcher)
        views = {name: split._view for name, split in DatasetBuilder(plan, cache).as_dataset().items()}
        rows[request.name] = {name: len(view) for name, view in views.items()}
        in_rows = content_findings(views, plan.info.hidden, _made_columns(plan))
        findings += [finding._replace(config=request.name) for finding in in_rows]
    skipped: list[tuple[str, str | None]] = [
        (name, None) for config in spec.configs for name in config.names() if name not in rows and (configs or params)
    ]
    if splits:
        # A leak is found only between splits that are checked together, so nothing is known of these configs whole.
        skipped += [(each.name, None) for each in asked if each.body["splits"].keys() - set(splits)]
    whole = not (configs or params or splits) and all(config.is_finite for config in spec.configs)
    findings += [Finding("lock", message) for message in _staleness(lock, found, whole)]
    expected = spec.configs[0].body.get("expected", [])
    return Report(rows, list(judged(findings, expected, skipped)), lock.version is not None)


def _narrowed(requests: list[Request], splits: Sequence[str]) -> list[Request]:
    """Only these splits, and only the sources that they need."""
    known = dict.fromkeys(name for request in requests for name in request.body["splits"])
    if unknown := [name for name in splits if name not in known]:
        raise UsageError(f"There is no split {unknown[0]!r}. {suggest(unknown[0], known)}")
    narrowed = []
    for request in requests:
        if kept := {name: of for name, of in request.body["splits"].items() if name in (splits or known)}:
            used = {piece.name for expression in kept.values() for piece in parse_split(expression)}
            files = {name: source for name, source in request.body["files"].items() if used & {name, "all"}}
            narrowed.append(request._replace(body=request.body | {"splits": kept, "files": files}))
    return narrowed


def _made_columns(plan: Plan) -> set[str]:
    """The row numbers, and the columns that are a constant in every source: the spec says what they hold."""
    rules = [source.columns for source in plan.sources.values()]
    constants = [{dict(each.rename).get(name, name) for name, _ in each.constants} for each in rules]
    return set.intersection(*constants) | {each.row_number for each in rules if each.row_number}


def _staleness(lock: Lock, found: Lock, whole: bool) -> Iterator[str]:
    if lock.version is None:
        return
    again = "Run `loadstone lock`."
    if lock.version != found.version:
        yield f"The lock is of version {lock.version}, but the spec is at {found.version}. {again}"
        return
    changed = list(differences(lock, found, whole))
    yield from (f"{change}. If that is intended, raise the version and run `loadstone lock`." for change in changed)
    if missing := [redact(key) for key in found.files if key not in lock.files]:
        yield f"The lock lacks {some(missing, 3)}. {again}"
    uncounted = [
        f"{source} of {config}"
        for config, sources in found.rows.items()
        for source in sources
        if lock.rows_of(config, source) is None
    ]
    if uncounted and not missing:
        yield f"The lock has no row count for {some(uncounted, 3)}. {again}"
