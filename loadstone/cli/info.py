from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from loadstone.cli.arguments import cache_option, json_option, param_option, trust_option
from loadstone.cli.output import byte_size, echo, echo_json, echo_table
from loadstone.errors import counted, shortened
from loadstone.plan import Resource, redact

if TYPE_CHECKING:
    from loadstone.info import DatasetInfo

CONFIGS_SHOWN = 20


@click.command("info")
@click.argument("dataset")
@click.argument("config", required=False)
@param_option
@trust_option
@cache_option
@json_option
@click.option("--croissant", "as_croissant", is_flag=True, help="Print Croissant, the JSON-LD of MLCommons.")
def command(
    dataset: str,
    config: str | None,
    params: dict[str, str],
    trust_remote_code: bool,
    cache_dir: str | None,
    as_json: bool,
    as_croissant: bool,
) -> None:
    """Describe a dataset without downloading it.

    Gives its configs, splits, sizes, columns and licence. Without CONFIG, the sizes are those of the default config,
    or else of the first.
    """
    from loadstone.registry.find import names_repository

    if as_croissant and names_repository(dataset):
        raise click.UsageError(f"--croissant describes a spec, and {dataset} names a repository on the Hub.")
    if as_croissant:
        from loadstone.authoring.croissant import croissant
        from loadstone.store.cache import Cache

        echo_json(croissant(dataset, config, params, cache=Cache.at(cache_dir), trusted=trust_remote_code))
        return
    info, resources, configs = _describe(dataset, config, params, trust_remote_code, cache_dir)
    locked = {redact(resource.location) for resource in resources if resource.locked}
    files = {name: file | {"locked": name in locked} for name, file in info.download_checksums.items()}
    if as_json:
        echo_json(_record(info) | {"files": files, "configs": configs})
    else:
        _echo_info(info, list(files.values()), configs)


def _describe(
    dataset: str, config: str | None, params: dict[str, str], trusted: bool, cache_dir: str | None
) -> tuple[DatasetInfo, Iterable[Resource], list[str]]:
    from loadstone.registry.find import names_repository
    from loadstone.registry.lock import Lock
    from loadstone.registry.resolve import config_names, described
    from loadstone.store.cache import Cache

    cache = Cache.at(cache_dir)
    if not names_repository(dataset):
        request = described(dataset, config, params, cache=cache, trusted=trusted)
        lock = Lock.read(request.spec.lock_path)
        return request.describe(lock), request.resources(lock), config_names(dataset, cache, trusted)
    from loadstone.registry.hub.plans import configs_of, described_plan
    from loadstone.registry.hub.repository import open_repository

    repository = open_repository(dataset, cache)
    plan = described_plan(repository, config, params)
    return plan.info, plan.resources, list(configs_of(repository))


def _record(info: DatasetInfo) -> dict[str, Any]:
    return {
        "name": info.dataset_name,
        "version": info.version,
        "description": info.description,
        "homepage": info.homepage,
        "license": info.license,
        "citation": info.citation,
        "status": info.status,
        "hidden": info.hidden,
        "config": info.config_name,
        "params": info.params,
        "splits": {name: split.num_examples for name, split in info.splits.items()},
        "features": None if info.features is None else info.features.to_dict(),
        "download_size": info.download_size,
    }


def _echo_info(info: DatasetInfo, files: list[dict[str, Any]], configs: list[str]) -> None:
    from textwrap import wrap

    rest = f" and {len(configs) - CONFIGS_SHOWN:,} more (--json has all)" if len(configs) > CONFIGS_SHOWN else ""
    locked = sum(file["locked"] for file in files)
    published = sum(file["checksum"] is not None for file in files) - locked
    checked = f"{locked:,} locked" + f", {published:,} with the publisher's checksum" * bool(published)
    facts = {
        "licence": info.license or "not stated",
        "homepage": info.homepage,
        "status": info.status,
        "hidden": "; ".join(f"{name} withholds {' and '.join(columns)}" for name, columns in info.hidden.items()),
        "configs": ", ".join(configs[:CONFIGS_SHOWN]) + rest if len(configs) > 1 else "",
        "config": info.config_name,
        "files": f"{counted(len(files), 'file')}, {byte_size(info.download_size)}, {checked}"
        if files
        else "not listed yet",
    }
    echo(f"{info.dataset_name} {info.version}", *wrap(info.description, 100), "")
    echo_table(fact for fact in facts.items() if fact[1])
    echo("", "splits")
    echo_table(([name, counted(split.num_examples, "row")] for name, split in info.splits.items()), "  ")
    if info.features:
        echo("", "columns")
        echo_table(([name, shortened(repr(feature), 100)] for name, feature in info.features.items()), "  ")
    if info.citation:
        echo("", *info.citation.split("\n"))
