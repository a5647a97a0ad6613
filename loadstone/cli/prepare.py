from contextlib import nullcontext
from typing import Any

import click

from loadstone.cli.arguments import dataset_arguments, json_option
from loadstone.cli.output import echo_json, echo_table
from loadstone.errors import counted


@click.command("prepare")
@dataset_arguments
@click.option("-s", "--split", "splits", multiple=True, help="Only this split or expression. Repeat for more.")
@click.option("--force", is_flag=True, help="Download and build again, whatever the cache holds.")
@click.option("--locked", is_flag=True, help="Refuse any file that has no checksum in a lock.")
@click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, whose workers must see the cache.")
@json_option
def command(
    request: dict[str, Any], splits: tuple[str, ...], force: bool, locked: bool, scheduler: str | None, as_json: bool
) -> None:
    """Download, verify and build a dataset into the cache.

    DATASET is a name, a spec's path, a file, a folder, or a format with --data-files.
    """
    from loadstone.load import load_dataset
    from loadstone.tasks.executors import connect

    mode = "force_redownload" if force else "reuse_dataset_if_exists"
    with nullcontext() if scheduler is None else connect(scheduler) as executor:
        loaded = load_dataset(
            **request, split=list(splits) or None, download_mode=mode, locked=locked, executor=executor
        )
    rows = {name: len(dataset) for name, dataset in (zip(splits, loaded, strict=True) if splits else loaded.items())}
    if as_json:
        echo_json({"splits": rows})
    else:
        echo_table([name, counted(count, "row")] for name, count in rows.items())
