"""From a repository's card and files to a Plan."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from loadstone.errors import SpecError, UsageError, some, suggest
from loadstone.features import Features
from loadstone.info import SplitInfo
from loadstone.plan import Plan, redact
from loadstone.registry.data_files import plan_files
from loadstone.registry.declared import listed
from loadstone.registry.hub.features import card_features
from loadstone.registry.hub.repository import Repository

EXPORT = "refs/convert/parquet"


def configs_of(repository: Repository) -> dict[str, dict[str, Any]]:
    """Each config by its name. The default one, if there is one, comes first."""
    configs = repository.card["configs"] or (_exported(repository) if repository.revision == EXPORT else []) or [{}]
    ranked = sorted(configs, key=lambda config: not _is_default(config))
    return {str(config.get("config_name", "default")): config for config in ranked}


def plan_repository(
    repository: Repository,
    name: str | None,
    data_files: Any,
    data_dir: str | os.PathLike[str] | None,
    options: Mapping[str, Any],
    features: Features | None,
) -> Plan:
    """The user's `data_files` and `data_dir` take the place of the card's, and then its counts no longer hold."""
    own_files = data_files is not None or data_dir is not None
    name, config = _chosen(repository, name, own_files)
    with _reading_card(repository):
        infos = [each for each in repository.card["dataset_info"] if each.get("config_name", "default") == name]
        about = infos[0] if infos and not own_files else {}
        if data_files is None and data_dir is None:
            data_files, data_dir = _patterns(config.get("data_files")), config.get("data_dir")
        if features is None and (fields := config.get("features") or about.get("features")):
            features = card_features(fields)
            features = Features({key: features[key] for key in options.get("columns") or features if key in features})
        counts = {
            each["name"]: int(each["num_examples"]) for each in about.get("splits") or [] if "num_examples" in each
        }
    merged = {**config.get("options", {}), **options}
    plan = plan_files(
        repository.root, data_files, data_dir, merged, features, repository.fetcher, repository.list_files
    )
    return _described(_without_extra_partitions(plan), repository, name, {} if options else counts)


def _chosen(repository: Repository, name: str | None, own_files: bool) -> tuple[str, dict[str, Any]]:
    if (script := f"{repository.name.partition('/')[2]}.py") in repository.files and not own_files:
        raise UsageError(
            f"{repository.name} is built by the script {script}, and Loadstone runs no code from the Hub. "
            f"Try its Parquet export, with revision={EXPORT!r}, or name its files in data_files."
        )
    configs = configs_of(repository)
    if name is None and own_files and len(configs) > 1:
        return "default", {}
    if name is None:
        defaults = [key for key, config in configs.items() if _is_default(config)] or list(configs)
        if len(defaults) > 1:
            error = UsageError(f"{repository.name} has no single default config. Name one of {some(configs)}.")
            raise error.with_example(f'load_dataset("{repository.name}", "{defaults[0]}")')
        name = defaults[0]
    if name not in configs and not own_files:
        raise UsageError(f"{repository.name} has no config {name!r}. {suggest(str(name), configs)}")
    return name, configs.get(name, {})


def _is_default(config: Mapping[str, Any]) -> bool:
    return config.get("config_name") == "default" or str(config.get("default")).lower() in ("true", "yes", "on")


def _patterns(declared: Any) -> dict[str, list[str]] | None:
    """A glob, a list of globs, or a list of `split` and `path` pairs."""
    splits: dict[str, list[str]] = {}
    for each in listed(declared or []):
        split, paths = ("train", each) if isinstance(each, str) else (each["split"], each["path"])
        splits.setdefault(split, []).extend(listed(paths))
    return splits or None


def _exported(repository: Repository) -> list[dict[str, Any]]:
    """The Hub's export has no card, and a folder for each config and split."""
    configs: dict[str, list[dict[str, str]]] = {}
    for path in sorted(repository.files):
        if found := re.fullmatch(r"([^/]+)/([^/]+?)(?:-part\d+)?/[^/]+\.parquet", path):
            configs.setdefault(found[1], []).append({"split": found[2], "path": path})
    return [{"config_name": name, "data_files": files} for name, files in configs.items()]


@contextmanager
def _reading_card(repository: Repository) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        reason = f"the key {error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise SpecError(
            f"The configs or dataset_info in the README of {repository.name} are invalid: {reason}. "
            "Name the files in data_files, or try another revision=."
        ) from None


def _without_extra_partitions(plan: Plan) -> Plan:
    """A folder such as `lang=de` gives no column that the declared features lack."""
    sources = dict(plan.sources)
    for name, source in sources.items():
        if plan.features is not None and "partitions" in source.options:
            kept = {column: kind for column, kind in source.options["partitions"].items() if column in plan.features}
            sources[name] = source._replace(options={**source.options, "partitions": kept})
    return plan._replace(sources=sources)


def _described(plan: Plan, repository: Repository, config: str, counts: Mapping[str, int]) -> Plan:
    info = replace(
        plan.info,
        dataset_name=repository.name.partition("/")[2],
        description=str(repository.card["pretty_name"]),
        homepage=redact(repository.page),
        license=", ".join(map(str, listed(repository.card["license"]))),
        features=plan.features,
        config_name=config,
        version=repository.commit,
        params={"repository": repository.name, "revision": repository.commit},
        splits={name: SplitInfo(name, counts.get(name)) for name in plan.splits},
        download_checksums={
            redact(resource.location): {"num_bytes": resource.size, "checksum": resource.digest}
            for resource in plan.resources
        },
    )
    return plan._replace(info=info)


def described_plan(repository: Repository, name: str | None, options: Mapping[str, Any]) -> Plan:
    """Without a name, of the default config, or else of the first."""
    return plan_repository(repository, name or next(iter(configs_of(repository))), None, None, options, None)
