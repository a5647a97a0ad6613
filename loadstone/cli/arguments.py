"""The arguments that commands share."""

import os
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import click


def _read_params(ctx: click.Context, option: click.Parameter, pairs: Iterable[str]) -> dict[str, str]:
    params: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"write it as NAME=VALUE, not {pair!r}.")
        if name in params:
            raise click.BadParameter(f"{name} is given twice.")
        params[name] = value
    return params


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
cache_option = click.option("--cache-dir", metavar="FOLDER", help="Use this cache instead of the default one.")
trust_option = click.option(
    "--trust-remote-code", is_flag=True, help="Let a spec from a remote registry run its script."
)
data_dir_option = click.option(
    "--data-dir", metavar="FOLDER", help="The folder of a manual download, or of your files."
)
param_option = click.option(
    "-p",
    "--param",
    "params",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_read_params,
    help="A parameter of the spec, or a reader's option for your own files. Repeat for more.",
)
_files_option = click.option(
    "-f",
    "--data-files",
    multiple=True,
    metavar="[SPLIT=]FILE",
    help="A path, glob or URL, when DATASET is a format such as csv. Repeat for more.",
)


def dataset_arguments(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the arguments that name a dataset. It gets them as `request`: keywords for `load_dataset`."""

    @click.argument("dataset")
    @click.argument("config", required=False)
    @param_option
    @_files_option
    @data_dir_option
    @trust_option
    @cache_option
    @wraps(function)
    def command(
        dataset: str,
        config: str | None,
        params: dict[str, str],
        data_files: tuple[str, ...],
        data_dir: str | None,
        trust_remote_code: bool,
        cache_dir: str | None,
        **others: Any,
    ) -> None:
        from loadstone.registry.params import RESERVED

        if reserved := sorted(params.keys() & RESERVED):
            raise click.UsageError(f"{reserved[0]} is no parameter of a dataset, so --param cannot set it.")
        # A spec's parameters are text, where 1.10 is not 1.1.
        values = (
            params if not params or _is_spec(dataset) else {name: option_value(text) for name, text in params.items()}
        )
        request = {"name": config, "data_files": by_split(data_files), "data_dir": data_dir, "cache_dir": cache_dir}
        values = {**values, "trust_remote_code": True} if trust_remote_code else values
        function({"path": dataset, **{key: value for key, value in request.items() if value}, **values}, **others)

    return command


def _is_spec(dataset: str) -> bool:
    from loadstone.registry.data_files import names_files
    from loadstone.registry.find import find_spec, names_repository

    return find_spec(dataset) is not None or not (names_repository(dataset) or names_files(dataset))


def option_value(text: str) -> Any:
    import json

    try:
        return json.loads(text)
    except ValueError:
        # A shell makes a tab hard to type, and Python's habits die hard.
        return {"\\t": "\t", "True": True, "False": False, "None": None}.get(text, text)


def by_split(files: Iterable[str]) -> list[str] | dict[str, list[str]]:
    splits: dict[str | None, list[str]] = {}
    for file in files:
        split, equals, rest = file.partition("=")
        # A partition's folder, such as year=2024, is part of a path.
        named = equals and split.isidentifier() and not os.path.exists(file.split("/")[0])
        splits.setdefault(split if named else None, []).append(rest if named else file)
    if None in splits and len(splits) > 1:
        raise click.UsageError("Name the split of every file, as in train=FILE, or of none.")
    return splits.get(None) or {split: names for split, names in splits.items() if split}
